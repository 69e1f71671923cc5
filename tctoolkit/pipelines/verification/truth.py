"""The true tracks that forecasts are verified against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tctoolkit.geo.sphere import compute_bearing_deg, compute_distance_km
from tctoolkit.interfaces.cases import find_last_row_at
from tctoolkit.runtime.arrays import HOUR, DatetimeArray, IntArray
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.interpolation import interpolate_fixes
from tctoolkit.tracks.matching import match_storms
from tctoolkit.tracks.physics import is_tropical

if TYPE_CHECKING:
    from tctoolkit.scene import Scene

BEST_TRACK_TYPE = "best"
"""The `track_type` of a position up to the storm's last fix."""
EXTENDED_TRACK_TYPE = "extended"
"""The `track_type` of a position after the storm's last fix."""

_MAX_INTERPOLATED_GAP = 12 * HOUR
_MIN_HEADING_DISTANCE_KM = 1e-3


@dataclass(frozen=True)
class Truth:
    """True tracks, matched to the storms of a run.

    Attributes
    ----------
    tracks
        The true tracks.
    match_index : ndarray of int, shape (storm,)
        For each storm of the run, its index in `tracks`, or -1.
    """

    tracks: Tracks
    match_index: IntArray

    @classmethod
    def from_reference(cls, tracks: Tracks, reference: Tracks) -> Truth:
        """Match the run's `tracks` to the true tracks in `reference`, and warn about unmatched storms."""
        match_index = match_storms(tracks, reference)
        if unmatched_count := (match_index < 0).sum():
            log_warning(
                f"truth lacks {unmatched_count:,} of the {len(tracks):,} storms, so they are not verified."
            )
        return cls(reference, match_index)

    @classmethod
    def from_inputs(cls, tracks: Tracks, scenes: Sequence[Scene] | None) -> Truth:
        """Use the run's `tracks` or, where one of `scenes` is simulated, its centers with the remnant."""
        if scenes is not None and any(scene.truth is not None for scene in scenes):
            tracks = Tracks.concat(
                [_get_true_track(tracks.select(index), scene) for index, scene in enumerate(scenes)]
            )
        return cls(tracks, np.arange(len(tracks)))

    def get_track(self, storm_index: int) -> Tracks:
        """Return the true track of the run's storm `storm_index`, or no storm if it is unmatched."""
        return self.tracks.select(np.arange(len(self.tracks)) == self.match_index[storm_index])

    def interpolate_at(self, storm_index: IntArray, times: DatetimeArray) -> pd.DataFrame:
        """Interpolate the truth linearly between fixes that are at most 12 hours apart.

        Parameters
        ----------
        storm_index : ndarray of int, shape (query,)
            Storms of the run.
        times : ndarray of datetime64, shape (query,)
            The times, in UTC.

        Returns
        -------
        DataFrame
            One row for each query: `lat`, `lon` and `wind_kt` (NaN where unknown), `heading_deg` (from the
            previous fix), `reported` (whether a fix has exactly this time), `tropical` and `track_type`.
        """
        tracks = self.tracks
        is_matched = self.match_index[storm_index] >= 0
        track_index = np.maximum(self.match_index[storm_index], 0)
        first_row, last_row = tracks.first[track_index], tracks.last[track_index]
        row = np.maximum(find_last_row_at(tracks, track_index, times), first_row)
        next_row = np.minimum(row + 1, last_row)
        is_at_fix = tracks.time[row] == times
        is_short_gap = tracks.time[next_row] - tracks.time[row] <= _MAX_INTERPOLATED_GAP
        is_known = is_matched & (is_at_fix | is_short_gap)
        interpolated = interpolate_fixes(tracks, track_index, times)

        # The heading on arrival is the reverse of the bearing to the previous fix.
        previous_row = np.maximum(row - is_at_fix, first_row)
        segment = interpolated["lat"], interpolated["lon"], tracks.lat[previous_row], tracks.lon[previous_row]
        heading_deg = (compute_bearing_deg(*segment) + 180) % 360
        has_moved = compute_distance_km(*segment) > _MIN_HEADING_DISTANCE_KM
        return pd.DataFrame(
            {
                **{
                    name: np.where(is_known, interpolated[name], np.nan) for name in ("lat", "lon", "wind_kt")
                },
                "heading_deg": np.where(has_moved, heading_deg, np.nan),
                "reported": is_known & is_at_fix,
                "tropical": is_tropical(tracks)[row] & (times >= tracks.time[row]),
                "track_type": tracks.get_column("track_type", "")[np.where(is_at_fix, row, next_row)],
            }
        )


def _get_true_track(storm: Tracks, scene: Scene) -> Tracks:
    """Return a simulated scene's centers with a `track_type` column, or else `storm`."""
    if scene.truth is None:
        return storm
    is_after_last_fix = scene.truth.time > storm.time[-1]
    return scene.truth.with_fixes(
        track_type=np.where(is_after_last_fix, EXTENDED_TRACK_TYPE, BEST_TRACK_TYPE)
    )
