"""Preparation of tracks for a wind model: estimating missing values, and clipping to an area."""

import numpy as np

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import BoolArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import fill_missing_intensity

UNKNOWN_STORM_KT = 35.0
"""The wind assumed for a storm that has neither a wind nor a pressure at any fix."""

_NEAR_DISTANCE_KM = 300
_MODEL_COLUMNS = ("time", "lat", "lon", "wind_kt", "pressure_hpa", "env_pressure_hpa", "rmw_km")


def has_intensity(tracks: Tracks) -> BoolArray:
    """Return whether each storm has a wind or a pressure at any fix, with shape (storm,)."""
    return tracks.per_storm(np.logical_or, np.isfinite(tracks.wind_kt) | np.isfinite(tracks.pressure_hpa))


def prepare_tracks(tracks: Tracks) -> Tracks:
    """Keep only the columns that a wind model reads, and estimate their missing values.

    Returns
    -------
    Tracks
        The fixes have time, lat, lon, wind_kt, pressure_hpa, env_pressure_hpa and rmw_km. The storms have
        `spin`, which is -1 if most fixes lie south of the equator, and otherwise 1.
    """
    is_southern = 2 * tracks.per_storm(np.add, (tracks.lat < 0).astype(int)) > tracks.sizes
    fixes = {name: tracks.get_column(name) for name in _MODEL_COLUMNS}
    fixes["wind_kt"] = np.where(has_intensity(tracks)[tracks.storm_index], tracks.wind_kt, UNKNOWN_STORM_KT)
    fixes["rmw_km"] = np.where(fixes["rmw_km"] > 0, fixes["rmw_km"], np.nan)
    return fill_missing_intensity(Tracks(tracks.offsets, {"spin": np.where(is_southern, -1.0, 1.0)}, fixes))


def clip_to_box(tracks: Tracks, box: Box) -> Tracks:
    """Clip each storm to run from two fixes before it first enters `box` to two after it last leaves it.

    A storm that never enters keeps its last fix, so the result has the same storms as `tracks`.
    """
    rows, is_in_box = np.arange(len(tracks.lat)), find_steps_in_box(tracks, box)
    entry_row = tracks.per_storm(np.minimum, np.where(is_in_box, rows - 1, len(rows)))
    exit_row = tracks.per_storm(np.maximum, np.where(is_in_box, rows + 2, 0))
    first_row = np.clip(entry_row, tracks.first, tracks.last)
    last_row = np.clip(exit_row, first_row, tracks.last)
    return tracks.slice_rows(np.arange(len(tracks)), first_row, last_row - first_row + 1)


def passes_near(tracks: Tracks, box: Box) -> BoolArray:
    """Return whether each storm comes within 300 km of `box`, with shape (storm,)."""
    return tracks.per_storm(np.logical_or, find_steps_in_box(tracks, box.pad_by_km(_NEAR_DISTANCE_KM)))


def find_steps_in_box(tracks: Tracks, box: Box) -> BoolArray:
    """Return whether the bounding box of the step from each fix to the next overlaps `box`; shape (fix,)."""
    next_row = np.minimum(np.arange(len(tracks.lat)) + 1, tracks.last[tracks.storm_index])
    lat_step, lon_step = tracks.lat[next_row] - tracks.lat, wrap_lon(tracks.lon[next_row] - tracks.lon)
    lat_offset = tracks.lat + lat_step / 2 - (box.south + box.north) / 2
    lon_offset = wrap_lon(tracks.lon + lon_step / 2 - box.center_lon)
    overlaps_lat = 2 * abs(lat_offset) <= box.north - box.south + abs(lat_step)
    overlaps_lon = 2 * abs(lon_offset) <= box.east - box.west + abs(lon_step)
    return np.asarray(overlaps_lat & overlaps_lon)
