"""Selects the initial times of a run, and builds a case for each."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Final, Literal

import numpy as np

from tctoolkit.interfaces.cases import Cases
from tctoolkit.runtime.arrays import HOUR, DatetimeArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.runtime.times import parse_time
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    from tctoolkit.scene import Scene

TimeLike = str | datetime | np.datetime64
InitTimeSelection = np.datetime64 | Literal["last"] | None
"""One UTC time, the last possible time of each storm, or None for all possible times."""

INPUT_FRAME_COUNT = 3
"""The number of frames that a frame predictor needs."""

_LAST: Final = "last"
_MAX_OBSERVATION_AGE = 12 * HOUR


def parse_init_time(at: TimeLike | None) -> InitTimeSelection:
    """Parse the `at` parameter of `run_track`.

    Parameters
    ----------
    at
        An ISO 8601 or ATCF (YYYYMMDDHH) time, "last", or None. A time without an offset is UTC.
    """
    if at is None:
        return None
    return _LAST if str(at).strip().lower() == _LAST else parse_time(at, "at", f", or {_LAST!r}")


def select_active_storms(tracks: Tracks, time: np.datetime64) -> Tracks:
    """Select the storms that began by `time` and did not end more than 12 hours before it.

    Raises `TctError` if `tracks` has no such storm.
    """
    start_time, end_time = tracks.time[tracks.first], tracks.time[tracks.last]
    is_active = (start_time <= time) & (time <= end_time + _MAX_OBSERVATION_AGE)
    if not is_active.any():
        raise TctError(
            f"at={time}: no storm is active then; the fixes run from {start_time.min()} to {end_time.max()}"
        )
    return tracks.select(is_active)


def build_cases(
    tracks: Tracks, scenes: Sequence[Scene] | None, at: InitTimeSelection, follow: bool = False
) -> Cases:
    """Build one case at each fix or, with imagery, at each frame.

    Parameters
    ----------
    tracks
        The fixes.
    scenes
        One scene for each storm, or None without imagery.
    at
        Unless None, keeps one case for each storm.
    follow
        Whether to add a case at the first frame after the last fix, from which following starts.
    """
    if scenes is not None:
        return _build_frame_cases(tracks, scenes, at, follow)
    if at is None:
        return Cases.from_tracks(tracks, tracks.storm_index, tracks.time)
    init_time = tracks.time[tracks.last] if isinstance(at, str) else np.full(len(tracks), at)
    return Cases.from_tracks(tracks, np.arange(len(tracks)), init_time)


def _build_frame_cases(tracks: Tracks, scenes: Sequence[Scene], at: InitTimeSelection, follow: bool) -> Cases:
    times_by_storm = [
        _select_init_times(scene.times, tracks.time[first_row], tracks.time[last_row], at, follow)
        for scene, first_row, last_row in zip(scenes, tracks.first, tracks.last, strict=True)
    ]
    case_counts = np.array([len(times) for times in times_by_storm])
    if not case_counts.any():
        deadline = at if isinstance(at, np.datetime64) else "the time of its last fix"
        raise TctError(
            f"the imagery shows no storm in {INPUT_FRAME_COUNT} frames by {deadline}: "
            "check its times and area"
        )
    if skipped_count := (case_counts == 0).sum():
        log_warning(
            f"{skipped_count:,} of {len(tracks):,} storms have too few frames in the imagery, "
            "and get no forecast."
        )
    storm_index = np.repeat(np.arange(len(tracks)), case_counts)
    return Cases.from_tracks(tracks, storm_index, np.concatenate(times_by_storm), scenes)


def _select_init_times(
    frame_times: DatetimeArray,
    first_fix_time: np.datetime64,
    last_fix_time: np.datetime64,
    at: InitTimeSelection,
    follow: bool,
) -> DatetimeArray:
    """Return the initial times of one storm, at which it has a fix and enough frames."""
    candidates = frame_times[INPUT_FRAME_COUNT - 1 :]
    if isinstance(at, np.datetime64):
        has_recent_frame = ((at - _MAX_OBSERVATION_AGE <= candidates) & (candidates <= at)).any()
        return np.array([at] if has_recent_frame else [], at.dtype)
    # Following must include the last fix, which may fall between frames or before the third frame.
    is_after_last_fix = (last_fix_time <= candidates) & (candidates <= last_fix_time + _MAX_OBSERVATION_AGE)
    end_time = candidates[is_after_last_fix][0] if follow and is_after_last_fix.any() else last_fix_time
    init_times = candidates[(first_fix_time <= candidates) & (candidates <= end_time)]
    return init_times if at is None else init_times[-1:]
