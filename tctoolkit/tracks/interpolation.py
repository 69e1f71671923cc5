"""Interpolation of tracks in time. Results depend on later fixes, so they must not be forecast inputs."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import DatetimeArray, FloatArray, IntArray, compute_offsets, concatenate_ranges
from tctoolkit.tracks.container import Tracks


def interpolate_fixes(tracks: Tracks, storms: IntArray, times: DatetimeArray) -> dict[str, NDArray[Any]]:
    """Interpolate every fix column at given storms and times.

    Parameters
    ----------
    tracks
        The tracks to interpolate.
    storms, times : ndarray of shape (query_count,)
        The storm index and the UTC time of each query.

    Returns
    -------
    dict of ndarray of shape (query_count,)
        Float columns are linear between a storm's valid values, and NaN outside them. Other columns take
        the value of the preceding fix.
    """
    # Each storm gets its own interval of one ascending axis, so that a single search serves all storms.
    start_times = tracks.time[tracks.first]
    age_s = _to_seconds(tracks.time - start_times[tracks.storm_index])
    max_age_s = age_s.max(initial=0)
    interval_s = max_age_s + 3
    fix_axis = age_s + tracks.storm_index * interval_s
    query_axis = np.clip(_to_seconds(times - start_times[storms]), -1, max_age_s + 1) + storms * interval_s
    is_in_lifetime = (fix_axis[tracks.first][storms] <= query_axis) & (
        query_axis <= fix_axis[tracks.last][storms]
    )

    @cache
    def find_preceding_rows() -> IntArray:
        return np.maximum(np.searchsorted(fix_axis, query_axis, "right") - 1, tracks.first[storms])

    def interpolate_column(values: FloatArray) -> FloatArray:
        is_valid = ~np.isnan(values)
        if not is_valid.any():
            return np.full(len(query_axis), np.nan)
        if is_valid.all():
            return np.where(is_in_lifetime, np.interp(query_axis, fix_axis, values), np.nan)
        first_valid = tracks.per_storm(np.minimum, np.where(is_valid, fix_axis, np.inf))[storms]
        last_valid = tracks.per_storm(np.maximum, np.where(is_valid, fix_axis, -np.inf))[storms]
        interpolated = np.interp(query_axis, fix_axis[is_valid], values[is_valid])
        return np.where((first_valid <= query_axis) & (query_axis <= last_valid), interpolated, np.nan)

    columns = {
        name: interpolate_column(values) if values.dtype.kind == "f" else values[find_preceding_rows()]
        for name, values in {**tracks.fixes, "lon": tracks.unwrapped_lon}.items()
        if name != "time"
    }
    return {**tracks.fixes, **columns, "time": times.astype("datetime64[s]"), "lon": wrap_lon(columns["lon"])}


def resample_tracks(tracks: Tracks, step_hours: float) -> Tracks:
    """Interpolate tracks to regular time steps.

    Parameters
    ----------
    tracks
        The tracks to resample.
    step_hours
        The time step. Steps start at each storm's first fix and end at or before its last.
    """
    step = np.timedelta64(round(step_hours * 3600), "s")
    sizes = (tracks.time[tracks.last] - tracks.time[tracks.first]) // step + 1
    storm_indices = np.repeat(np.arange(len(tracks)), sizes)
    step_indices = concatenate_ranges(np.zeros(len(tracks)), sizes)
    times = tracks.time[tracks.first][storm_indices] + step * step_indices
    return replace(
        tracks, offsets=compute_offsets(sizes), fixes=interpolate_fixes(tracks, storm_indices, times)
    )


def interpolate_missing(tracks: Tracks, values: FloatArray) -> FloatArray:
    """Fill missing values within each storm.

    Parameters
    ----------
    tracks
        The tracks that give the times and storm boundaries.
    values : ndarray of shape (fix_count,)
        Values with NaN where they are missing.

    Returns
    -------
    ndarray of shape (fix_count,)
        Linear in time between valid values, and constant before the first and after the last.
    """
    rows, is_valid = np.arange(len(values)), ~np.isnan(values)
    first_valid_row = tracks.per_storm(np.minimum, np.where(is_valid, rows, len(rows) - 1))
    last_valid_row = tracks.per_storm(np.maximum, np.where(is_valid, rows, 0))
    clipped_rows = np.clip(rows, first_valid_row[tracks.storm_index], last_valid_row[tracks.storm_index])
    columns = interpolate_fixes(
        tracks.with_fixes(filled=values), tracks.storm_index, tracks.time[clipped_rows]
    )
    return columns["filled"]


def _to_seconds(durations: NDArray[np.timedelta64]) -> FloatArray:
    return np.asarray(durations / np.timedelta64(1, "s"), float)
