"""Opens the `imagery` and `reanalysis` sources as scenes: one for each storm, or one for a region."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tctoolkit import registry
from tctoolkit.files.sources import is_plugin_name
from tctoolkit.runtime.arrays import DatetimeArray, ensure_list
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene.layer import (
    BEFORE_FIRST_FIX,
    CHANNELS,
    FIELD_CHANNELS,
    SIMULATED_WARNING,
    Layer,
    SceneQuery,
)
from tctoolkit.scene.reader_dispatch import Readers, create_readers, read_layers, select_channels
from tctoolkit.scene.scene import Scene
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    import xarray as xr

type SingleSceneInput = str | PathLike[str] | xr.Dataset | xr.DataArray
type SceneInput = SingleSceneInput | Sequence[SingleSceneInput] | None

# A file that starts later than this after a storm's last fix does not belong to the storm's scene.
_MAX_REMNANT_DURATION = np.timedelta64(40, "D")


def open_scenes(
    tracks: Tracks,
    imagery: SceneInput = None,
    reanalysis: SceneInput = None,
    *,
    seed: int = 0,
    settings: Settings | None = None,
    default_imagery: str = "simulated",
) -> list[Scene]:
    """Open a lazy scene for each storm.

    Parameters
    ----------
    tracks : Tracks
    imagery, reanalysis : path, glob pattern, archive name, xarray object, or a list of these
        The sources of the images and of the 700 hPa fields.
    seed : int
        The seed of simulated scenes.
    settings : mapping, optional
        Plugin settings by plugin name.
    default_imagery : str
        The archive to use if neither `imagery` nor `reanalysis` is given.

    Returns
    -------
    list of Scene
        One scene for each storm. The scene of a storm that the sources do not cover has no times.
    """
    image_inputs, field_inputs = ensure_list(imagery), ensure_list(reanalysis)
    image_sources = _SourceSet.from_inputs("imagery", image_inputs, CHANNELS, settings)
    if not (image_inputs or field_inputs):
        image_sources.add_archive(default_imagery, settings)
    if image_sources.file_layers and not select_channels(image_sources.file_layers, ["image"]):
        log_warning("imagery holds 700 hPa fields, and no images.")
    field_sources = _SourceSet.from_inputs("reanalysis", field_inputs, FIELD_CHANNELS, settings)
    scenes = []
    for storm in map(tracks.select, range(len(tracks))):
        layers = image_sources.find_storm_layers(storm, seed)
        # A storm that is absent from the imagery gets no fields, although an archive could supply them.
        if field_inputs and (layers or not image_inputs):
            layers = field_sources.find_storm_layers(storm, seed) + select_channels(layers, ["image"])
        scenes.append(Scene(layers))
    _warn_about_scenes(scenes)
    usable_scenes = [scene for scene in scenes if scene.layers or not image_inputs]
    has_fields = any(set(scene.channels) & set(FIELD_CHANNELS) for scene in usable_scenes)
    if field_inputs and usable_scenes and not has_fields:
        raise TctError("reanalysis covers none of these storms in time and space")
    return scenes


def query_scene(
    query: SceneQuery,
    imagery: SceneInput = None,
    reanalysis: SceneInput = None,
    *,
    field_channels: Sequence[str] = FIELD_CHANNELS,
    seed: int = 0,
    settings: Settings | None = None,
) -> Scene:
    """Open one lazy scene for a region and a period, without a track.

    Parameters
    ----------
    query : SceneQuery
        The region and the period. Files are selected by period; archives use both.
    imagery, reanalysis : path, glob pattern, archive name, xarray object, or a list of these
    field_channels : sequence of str
        The variables to take from `reanalysis`.
    seed : int
        The seed of simulated scenes.
    settings : mapping, optional
        Plugin settings by plugin name.

    Returns
    -------
    Scene
        The layers that have a frame in the period. A file's other frames are included too.
    """
    image_sources = _SourceSet.from_inputs("imagery", ensure_list(imagery), ["image"], settings)
    field_sources = _SourceSet.from_inputs("reanalysis", ensure_list(reanalysis), field_channels, settings)
    return Scene(field_sources.query_layers(query, seed) + image_sources.query_layers(query, seed))


@dataclass
class _SourceSet:
    """The files and archives that one parameter names. Files are opened once for all storms."""

    parameter: str
    channels: Sequence[str]
    file_layers: list[Layer] = field(default_factory=list)
    archives: list[tuple[str, Any]] = field(default_factory=list)

    @classmethod
    def from_inputs(
        cls, parameter: str, inputs: list[Any], channels: Sequence[str], settings: Settings | None
    ) -> _SourceSet:
        sources = cls(parameter, channels)
        readers: Readers = {}
        plugin_names = registry.list_plugin_names("scene-source")
        for source in inputs:
            if is_plugin_name(source, plugin_names):
                sources.add_archive(source, settings)
                continue
            if isinstance(source, str) and source.lower() in plugin_names:
                path = Path(source).resolve()
                log_warning(f"{parameter}={source!r} is read from {path}, not from the plugin of that name.")
            readers = readers or create_readers(settings)
            sources.file_layers += select_channels(
                read_layers(parameter, source, readers, channels), channels
            )
        if inputs and not (sources.file_layers or sources.archives):
            source_name = inputs[0] if isinstance(inputs[0], str | PathLike) else "the dataset"
            raise TctError(f"{parameter}: {source_name} provides none of {', '.join(channels)}")
        return sources

    def add_archive(self, name: str, settings: Settings | None) -> None:
        plugin = registry.create_plugin("scene-source", name, settings)
        if not (hasattr(plugin, "layers") or hasattr(plugin, "query_layers")):
            raise TctError(f"{self.parameter}={name!r} is a file reader: pass the files as a path or a glob")
        self.archives.append((name, plugin))

    def find_storm_layers(self, storm: Tracks, seed: int) -> list[Layer]:
        first_times, last_times = self._file_periods
        start, end = storm.time[0] - BEFORE_FIRST_FIX, storm.time[-1] + _MAX_REMNANT_DURATION
        overlapping = np.flatnonzero((last_times >= start) & (first_times <= end))
        candidates = [self.file_layers[index] for index in overlapping]
        layers = [layer for layer in candidates if layer.covers(storm.lat, storm.lon).any()]
        for name, archive in self.archives:
            if not hasattr(archive, "layers"):
                raise TctError(
                    f"{self.parameter}={name!r} cannot be queried by storm: it has no layers method"
                )
            layers += select_channels(archive.layers(storm, seed), self.channels)
        return layers

    def query_layers(self, query: SceneQuery, seed: int) -> list[Layer]:
        layers = [layer for layer in self.file_layers if query.contains_times(layer.times).any()]
        for name, archive in self.archives:
            if not hasattr(archive, "query_layers"):
                raise TctError(
                    f"{self.parameter}={name!r} cannot be queried by region: it has no query_layers method"
                )
            layers += select_channels(archive.query_layers(query, seed), self.channels)
        return layers

    @cached_property
    def _file_periods(self) -> tuple[DatetimeArray, DatetimeArray]:
        first_times = np.array([layer.times.min() for layer in self.file_layers], "datetime64[s]")
        last_times = np.array([layer.times.max() for layer in self.file_layers], "datetime64[s]")
        return first_times, last_times


def _warn_about_scenes(scenes: Sequence[Scene]) -> None:
    if duplicates := next(filter(None, map(_find_duplicate_images, scenes)), None):
        log_warning(
            f"Some times have two images, as in {' and '.join(duplicates)}. "
            "The one that covers more of the window is used, or else the first."
        )
    if any(scene.simulated for scene in scenes):
        log_warning(SIMULATED_WARNING)


def _find_duplicate_images(scene: Scene) -> tuple[str, str] | None:
    """Return the names of two files that have an image at the same time, such as two spectral bands."""
    if len(scene.layers) < 2:
        return None
    source_by_time: dict[np.datetime64, str] = {}
    for layer in select_channels(scene.layers, ["image"]):
        for time in layer.times:
            first_source = source_by_time.setdefault(time, layer.source_name)
            if first_source != layer.source_name:
                return first_source, layer.source_name
    return None
