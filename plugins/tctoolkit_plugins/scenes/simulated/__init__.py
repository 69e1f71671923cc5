"""The `simulated` scene source: procedural imagery and 700 hPa fields along a track."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tctoolkit import setting

if TYPE_CHECKING:
    from tctoolkit.scene import Layer, SceneQuery
    from tctoolkit.tracks import Tracks


@dataclass(frozen=True)
class Simulated:
    """Simulated cloud and 700 hPa fields along the storm's track, and a remnant that decays after it."""

    channel: Literal["infrared", "water-vapour"] = setting("infrared", "the kind of image to render")
    blank: bool = setting(False, "omit every image, which leaves only the 700 hPa fields")
    neighbours: int = setting(2, "the number of other systems within 2,000 km", ge=0, le=8)

    def layers(self, storm: Tracks, seed: int) -> list[Layer]:
        """Return one layer that renders `storm`. It depends only on the track, the storm's id and `seed`."""
        from tctoolkit_plugins.scenes.simulated.renderer import SceneRenderer

        return [SceneRenderer.from_storm(storm, seed, self._image_channel, self.neighbours).build_layer()]

    def query_layers(self, query: SceneQuery, seed: int) -> list[Layer]:
        """Return one layer that renders the bundled storms in the region and period of `query`."""
        from tctoolkit_plugins.scenes.simulated.region import build_region_layer

        return [build_region_layer(query, seed, self._image_channel)]

    @property
    def _image_channel(self) -> str | None:
        return None if self.blank else self.channel
