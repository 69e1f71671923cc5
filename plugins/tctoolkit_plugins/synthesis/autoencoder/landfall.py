"""The extension of tracks that a perturbation has ended just short of the coast."""

from dataclasses import replace

import numpy as np

from tctoolkit import Tracks
from tctoolkit.geo import is_land, wrap_lon
from tctoolkit.interfaces import SYNOPTIC_STEP_HOURS
from tctoolkit.runtime import HOUR, BoolArray, compute_offsets, concatenate_ranges

_MAX_STEPS_TO_LAND = 4
_VELOCITY_STEP_COUNT = 3
_MAX_EXTENDED_LAT = 45.0


def extend_to_landfall(tracks: Tracks, seed_ends_on_land: BoolArray) -> Tracks:
    """Continue each track that ends at sea although its seed ended over land, if land is within a day.

    The seed dissipated because of its landfall. Without the extension, the new storm would dissipate over
    open water for no physical reason, and the catalogue would lose landfalls.

    Parameters
    ----------
    tracks
        Generated 6-hourly tracks.
    seed_ends_on_land : ndarray of shape (storm_count,)
        Whether the last fix of each track's seed is over land.

    Returns
    -------
    Tracks
        The same storms. An extension keeps the final velocity, and ends one step after reaching land.
    """
    lat, lon, last = tracks.lat, tracks.lon, tracks.last
    step_counts = np.minimum(tracks.sizes - 1, _VELOCITY_STEP_COUNT)
    lat_step = (lat[last] - lat[last - step_counts]) / step_counts
    lon_step = wrap_lon(lon[last] - lon[last - step_counts]) / step_counts
    steps_ahead = np.arange(_MAX_STEPS_TO_LAND + 1)[:, None]
    steps_to_land = is_land(lat[last] + steps_ahead * lat_step, lon[last] + steps_ahead * lon_step).argmax(
        axis=0
    )
    is_extended = seed_ends_on_land & (steps_to_land > 0) & (np.abs(lat[last]) < _MAX_EXTENDED_LAT)
    added_counts = np.where(is_extended, steps_to_land + 1, 0)

    storm_index = np.repeat(np.arange(len(tracks)), added_counts)
    step_index = concatenate_ranges(np.ones(len(tracks)), added_counts)
    rows = last[storm_index]
    added = {name: values[rows] for name, values in tracks.fixes.items()}
    added["time"] += step_index * (SYNOPTIC_STEP_HOURS * HOUR)
    added["lat"] += step_index * lat_step[storm_index]
    added["lon"] = wrap_lon(added["lon"] + step_index * lon_step[storm_index])
    fixes = {name: np.insert(values, rows + 1, added[name]) for name, values in tracks.fixes.items()}
    return replace(tracks, offsets=compute_offsets(tracks.sizes + added_counts), fixes=fixes)
