"""Detection of fixes that imply an impossible translation speed or time gap."""

from typing import NamedTuple

import numpy as np

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.runtime.arrays import HOUR, BoolArray, IntArray, concatenate_ranges
from tctoolkit.tracks.columns import Columns
from tctoolkit.tracks.container import Tracks

MAX_SPEED_KMH = 200
"""The fastest observed storms move at 155 km/h."""
MAX_FIX_GAP = np.timedelta64(14, "D")
"""The longest gap between two fixes of a storm in the bundled tracks is just over four days."""
POSITION_TOLERANCE_KM = 50
"""Rounding alone can imply an impossible speed between fixes that are minutes apart."""

_ERROR_SIGMAS = 5
_MAX_EXCURSION_FIXES = 3


class _Segments(NamedTuple):
    """Maximal runs of fixes with no impossible step between them."""

    first_rows: IntArray
    sizes: IntArray
    starts_storm: BoolArray
    ends_storm: BoolArray


def is_reachable(fixes: Columns, rows: IntArray | slice, to_rows: IntArray | slice) -> BoolArray:
    """Test whether a storm can move between pairs of fixes, given their position errors.

    Parameters
    ----------
    fixes
        Columns `time`, `lat` and `lon` in degrees, and optionally `position_error_km`.
    rows, to_rows
        The two rows of each of n pairs, in either time order.

    Returns
    -------
    BoolArray of shape (n,)
    """
    lat, lon = fixes["lat"], fixes["lon"]
    time_gap = np.abs(fixes["time"][to_rows] - fixes["time"][rows])
    max_distance_km = np.maximum(MAX_SPEED_KMH * (time_gap / HOUR), POSITION_TOLERANCE_KM)
    if "position_error_km" in fixes:
        error_km = np.nan_to_num(fixes["position_error_km"], posinf=1e9)
        max_distance_km += _ERROR_SIGMAS * np.hypot(error_km[rows], error_km[to_rows])
    with np.errstate(invalid="ignore"):  # An infinite position is unreachable, and is reported later.
        distance_km = compute_distance_km(lat[rows], lon[rows], lat[to_rows], lon[to_rows])
    return np.asarray((distance_km <= max_distance_km) & (time_gap <= MAX_FIX_GAP))


def find_impossible_steps(tracks: Tracks) -> BoolArray:
    """Mark each fix of `tracks` that is unreachable from its storm's previous fix. Shape (n_fixes,)."""
    is_impossible = np.zeros(len(tracks.time), bool)
    is_impossible[1:] = ~is_reachable(tracks.fixes, slice(None, -1), slice(1, None))
    is_impossible[tracks.first] = False
    return is_impossible


def find_outliers(tracks: Tracks, *, include_isolated_fixes: bool) -> BoolArray:
    """Mark short excursions from an otherwise continuous track, and detached first or last fixes.

    Parameters
    ----------
    tracks
        The storms to check.
    include_isolated_fixes
        Whether to mark a fix that is unreachable from both neighbours even if the track remains
        discontinuous without it.

    Returns
    -------
    BoolArray of shape (n_fixes,)
    """
    is_outlier = np.zeros(len(tracks.time), bool)
    for size in range(1, _MAX_EXCURSION_FIXES + 1):
        remaining, remaining_rows = tracks.where(~is_outlier), np.flatnonzero(~is_outlier)
        segments = _split_into_segments(remaining)
        is_interior = ~segments.starts_storm & ~segments.ends_storm
        starts = segments.first_rows[is_interior & (segments.sizes == size)]
        if not (include_isolated_fixes and size == 1):
            starts = starts[is_reachable(remaining.fixes, starts - 1, starts + size)]
        is_outlier[remaining_rows[concatenate_ranges(starts, np.full(len(starts), size))]] = True

    segments = _split_into_segments(tracks.where(~is_outlier))
    neighbour_sizes = np.where(segments.starts_storm, np.roll(segments.sizes, -1), np.roll(segments.sizes, 1))
    is_at_one_end = segments.starts_storm != segments.ends_storm
    is_detached = is_at_one_end & (segments.sizes == 1) & (neighbour_sizes > 1)
    is_outlier[np.flatnonzero(~is_outlier)[segments.first_rows[is_detached]]] = True
    return is_outlier


def _split_into_segments(tracks: Tracks) -> _Segments:
    first_rows = np.union1d(tracks.first, np.flatnonzero(find_impossible_steps(tracks)))
    sizes = np.diff(first_rows, append=len(tracks.time))
    return _Segments(
        first_rows, sizes, np.isin(first_rows, tracks.first), np.isin(first_rows + sizes, tracks.offsets)
    )
