"""Training windows centered on the storm."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit import setting
from tctoolkit.geo import displace_position
from tctoolkit.interfaces import Clips, find_consecutive_frames

if TYPE_CHECKING:
    from tctoolkit.scene import Scene
    from tctoolkit.tracks import Tracks

_EMPTY_WINDOW_DISTANCE_RANGE_KM = (900, 3000)
_EMPTY_WINDOW_CANDIDATES_PER_FIX = 16


@dataclass(frozen=True)
class StormCropper:
    """A window around the center in every frame, and negative examples away from the storm."""

    size_px: int = setting(
        96, "The side length of a window, including a margin for rotation and shifts.", ge=32, le=256
    )
    empty_share: float = setting(
        1.0,
        "The fraction of 16 random distant positions per frame to use as negative examples.",
        ge=0,
        le=1,
    )

    def crop(self, scene: Scene, storm: Tracks, km_per_px: float, rng: np.random.Generator) -> Clips:
        """Select the clips of one storm. See `tctoolkit.interfaces.Cropper.crop`."""
        rows = np.repeat(np.arange(len(storm.time)), _EMPTY_WINDOW_CANDIDATES_PER_FIX)
        rows = rows[rng.random(len(rows)) < self.empty_share]
        distance_km = rng.uniform(*_EMPTY_WINDOW_DISTANCE_RANGE_KM, len(rows))
        angle = rng.uniform(0, 2 * np.pi, len(rows))
        negative_lat, negative_lon = displace_position(
            storm.lat[rows], storm.lon[rows], distance_km * np.cos(angle), distance_km * np.sin(angle)
        )
        is_covered = scene.covers(storm.time[rows], negative_lat, negative_lon)
        return Clips(
            self.size_px,
            np.concatenate([storm.time, storm.time[rows][is_covered]]),
            np.concatenate([storm.lat, negative_lat[is_covered]]),
            np.concatenate([storm.lon, negative_lon[is_covered]]),
            find_consecutive_frames(storm.time),
        )
