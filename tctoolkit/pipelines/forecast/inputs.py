"""Reads the inputs of a forecast run: fixes, scenes, true tracks and other models' forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tctoolkit.files.compression import cache_pipes
from tctoolkit.files.sources import is_plugin_name
from tctoolkit.geo.sphere import displace_position
from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.adeck import ADeck
from tctoolkit.pipelines.forecast.init_times import InitTimeSelection, select_active_storms
from tctoolkit.pipelines.forecast.position_errors import infer_position_errors, withhold_later_errors
from tctoolkit.pipelines.verification.truth import Truth
from tctoolkit.reading import Sources, read_forecasts, read_tracks
from tctoolkit.runtime.arrays import DatetimeArray, ensure_list
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene import Scene, SceneInput, open_scenes
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import Seasons

_DEMO_STORM_ID = "2005236N23285"
_DEMO_STORM_NAME = "KATRINA"


@dataclass(frozen=True)
class ForecastInputs:
    """The data of a forecast run.

    Attributes
    ----------
    tracks
        The fixes. With a single initial time, only those up to that time.
    scenes
        One scene for each storm, or None without imagery.
    truth
        The tracks to verify against.
    adeck
        The a-deck rows of these storms, which may be none.
    error_detection_time : ndarray of datetime64, shape (storm,)
        If `position_error_km` was inferred, the time at which each storm's errors were detected, or NaT.
    """

    tracks: Tracks
    scenes: Sequence[Scene] | None
    truth: Truth
    adeck: ADeck
    error_detection_time: DatetimeArray

    @property
    def is_simulated(self) -> bool:
        """Whether any of the imagery is simulated."""
        return any(scene.simulated for scene in self.scenes or ())

    def create_cases(self, storm_index: ArrayLike, init_time: ArrayLike) -> Cases:
        """Call `Cases.from_tracks`, and withhold inferred errors that are unknown at each `init_time`."""
        cases = Cases.from_tracks(self.tracks, storm_index, init_time, self.scenes)
        return withhold_later_errors(cases, self.error_detection_time)


@dataclass(frozen=True)
class ForecastSources:
    """The sources and the selection that were passed to `run_track`, under the same names."""

    tracks: Sources
    imagery: SceneInput
    reanalysis: SceneInput
    truth: Sources | None
    forecasts: Sources | None
    storm: str | None
    seasons: Seasons | None
    at: InitTimeSelection

    @cache_pipes()
    def read_inputs(self, needs_imagery: bool, seed: int, settings: Settings | None) -> ForecastInputs:
        """Read the sources. If imagery is needed and nothing was specified, simulate a demonstration.

        Parameters
        ----------
        needs_imagery
            Whether any predictor of the run takes frames.
        seed
            The seed of simulated imagery and fixes.
        settings
            Plugin settings, by plugin name.
        """
        if needs_imagery and self._is_default():
            return self._simulate_demo_inputs(seed, settings)
        has_scene_source = bool(ensure_list(self.imagery) or ensure_list(self.reanalysis))
        # Simulated frames follow the later fixes, which would appear as skill on a user's storm.
        if needs_imagery and not has_scene_source and not _are_bundled(ensure_list(self.tracks)):
            raise TctError(
                "this predictor needs imagery: pass files, 'gridsat' or 'simulated'; "
                "to forecast from fixes alone, pass predictor='cliper'"
            )
        tracks = read_reported_fixes(self.tracks, self.storm, self.seasons, settings)
        if isinstance(self.at, np.datetime64):
            tracks = select_active_storms(tracks, self.at)
        scenes = None
        if needs_imagery or has_scene_source:
            scenes = open_scenes(tracks, self.imagery, self.reanalysis, seed=seed, settings=settings)
            if any(scene.truth is not None for scene in scenes):
                log_warning("Simulated frames are drawn along the whole track, later fixes included.")
        adeck = self._read_adeck(tracks, settings)
        if self.truth is not None:
            truth = Truth.from_reference(tracks, read_reported_fixes(self.truth, None, None, settings))
        else:
            truth = Truth.from_inputs(tracks, scenes)
            if adeck.is_real_time[tracks.last].any():
                log_warning("Errors are measured from real-time fixes: pass the best track as truth.")
        if isinstance(self.at, np.datetime64):
            tracks = tracks.where(tracks.time <= self.at)
        tracks, error_detection_time = _add_inferred_errors(tracks)
        return ForecastInputs(tracks, scenes, truth, adeck, error_detection_time)

    def _read_adeck(self, tracks: Tracks, settings: Settings | None) -> ADeck:
        tables = [read_forecasts([*ensure_list(self.tracks), *ensure_list(self.truth)], settings=settings)]
        for source in ensure_list(self.forecasts):
            table = read_forecasts(source, settings=settings)
            if ADeck.from_rows(table, tracks).forecasts.empty:
                name = repr(fspath(source)) if isinstance(source, str | PathLike) else "<table>"
                raise TctError(f"forecasts={name}: not an a-deck or a forecast table of these storms")
            tables.append(table)
        adeck = ADeck.from_rows(pd.concat(tables), tracks)
        if len(adeck.analyses) and not adeck.is_real_time[tracks.last].any():
            log_warning(
                "A best track has hindsight that real-time models lacked: "
                "for a fair comparison, pass the a-deck as tracks."
            )
        return adeck

    def _is_default(self) -> bool:
        """Test whether all sources are bundled, and no storm, season or time is selected."""
        sources = [*ensure_list(self.tracks), *ensure_list(self.imagery), *ensure_list(self.reanalysis)]
        return _are_bundled(sources) and self.storm is None and self.seasons is None and self.at is None

    def _simulate_demo_inputs(self, seed: int, settings: Settings | None) -> ForecastInputs:
        """Add noise to the fixes, because a simulated storm lies exactly on its best track."""
        inputs = replace(self, storm=_DEMO_STORM_ID).read_inputs(True, seed, settings)
        log_warning(
            "The fixes are simulated too: the best track, with random errors of its position_error_km."
        )
        tracks = inputs.tracks.with_storms(name=[_DEMO_STORM_NAME])
        noise = np.random.default_rng(seed).standard_normal((2, len(tracks.time)))
        east_km, north_km = noise * tracks.get_column("position_error_km")
        lat, lon = displace_position(tracks.lat, tracks.lon, east_km, north_km)
        return replace(inputs, tracks=tracks.with_fixes(lat=lat, lon=lon))


def read_reported_fixes(
    source: Sources, storm: str | None, seasons: Seasons | None, settings: Settings | None
) -> Tracks:
    """Call `read_tracks`, which has the same parameters, and drop the rows that the source interpolated.

    An interpolated row depends on the next fix, so a forecast must not use it.
    """
    tracks = read_tracks(source, storm=storm, seasons=seasons, settings=settings)
    is_interpolated = tracks.get_column("interpolated", False)
    if is_interpolated.all():
        raise TctError("all fixes are marked as interpolated, so none can be used")
    return tracks.where(~is_interpolated)


def _add_inferred_errors(tracks: Tracks) -> tuple[Tracks, DatetimeArray]:
    """Add `position_error_km` if `tracks` lacks it and is noisy, and return each storm's detection time."""
    if "position_error_km" in tracks.fixes:
        return tracks, np.full(len(tracks), np.datetime64("NaT", "s"))
    error_km, detection_time = infer_position_errors(tracks)
    if not error_km.any():
        return tracks, detection_time
    log_warning(
        "The fixes have no position_error_km. From the scatter of the tracks, "
        f"{np.count_nonzero(error_km):,} of {len(error_km):,} get an error, with a median of "
        f"{np.median(error_km[error_km > 0]):.0f} km. To override this, add the column."
    )
    return tracks.with_fixes(position_error_km=error_km), detection_time


def _are_bundled(sources: list[Any]) -> bool:
    return all(is_plugin_name(source, ("bundled", "simulated")) for source in sources)
