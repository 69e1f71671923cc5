"""Tracks of any length as a fixed number of points, for models that compare whole tracks."""

from typing import Literal

import numpy as np

from tctoolkit.geo import Box, compute_distance_km, wrap_lon
from tctoolkit.runtime import FloatArray
from tctoolkit.tracks import Tracks

POINT_COUNT = 20


def compute_continuous_lon(tracks: Tracks) -> FloatArray:
    """Return each fix's longitude with no 360° jump, within a storm or between the storms of a basin."""
    first_lon = tracks.lon[tracks.first]
    center_lon = Box.around(tracks.lat[tracks.first], first_lon).center_lon
    return np.asarray(
        tracks.unwrapped_lon + (wrap_lon(first_lon, center_lon) - first_lon)[tracks.storm_index]
    )


def resample_to_points(tracks: Tracks, spacing: Literal["time", "distance"] = "time") -> FloatArray:
    """Resample each storm to `POINT_COUNT` evenly spaced points.

    Parameters
    ----------
    tracks
        Tracks with a constant time step.
    spacing
        The axis on which the points are evenly spaced.

    Returns
    -------
    ndarray of shape (storm_count, 20, 3)
        Latitude and continuous longitude in degrees, and pressure in hPa.
    """
    coordinate = np.arange(len(tracks.lat), dtype=float)
    if spacing == "distance":
        step_km = compute_distance_km(np.roll(tracks.lat, 1), np.roll(tracks.lon, 1), tracks.lat, tracks.lon)
        coordinate = np.cumsum(np.maximum(step_km, 1e-3))
    targets = np.linspace(coordinate[tracks.first], coordinate[tracks.last], POINT_COUNT, axis=1)
    columns = (tracks.lat, compute_continuous_lon(tracks), tracks.pressure_hpa)
    return np.stack([np.interp(targets, coordinate, values) for values in columns], axis=-1)
