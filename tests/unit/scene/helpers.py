"""Synthetic scenes with an analytic temperature field: a cone with its minimum coordinate a known center."""

import numpy as np
import xarray as xr

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.scene import open_scenes
from tests.storms import make_storm

START_TIME = np.datetime64("2001-09-01T00:00:00")
TIME_STEP = np.timedelta64(3, "h")


def compute_cone_k(lat, lon, center):
    """Return 200 K coordinate `center`, increasing by 1 K every 10 km."""
    return 200 + np.minimum(compute_distance_km(*center, lat, lon), 1200) / 10


def create_cone_frames(center, step_deg=0.1, frame_count=2, radius_deg=8, start=START_TIME):
    lat, lon = (
        np.arange(coordinate - radius_deg, coordinate + radius_deg, step_deg) for coordinate in center
    )
    image = (
        np.repeat(compute_cone_k(lat[:, None], lon, center)[None], frame_count, 0)
        + np.arange(frame_count)[:, None, None]
    )
    times = start + TIME_STEP * np.arange(frame_count)
    return xr.Dataset(
        {"image": (("time", "lat", "lon"), image, {"units": "K"})}, {"time": times, "lat": lat, "lon": lon}
    )


def open_scene_at(center, *sources, start=START_TIME, **options):
    return open_scenes(make_storm(*center, start=start), *sources, **options)[0]


def assert_shows_cone(scene, center, time=START_TIME, offset_k=0, tolerance_k=0.5):
    """Assert that a window south-west of `center` has the cone's minimum coordinate the expected pixel."""
    lat, lon = center[0] - 0.9, center[1] - 0.5
    windows = scene.sample(time, lat, lon, 32, 25, channels=["image"])
    kelvin = -windows.values[0, 0]
    assert windows.faults.tolist() == [""]
    row, column = np.unravel_index(kelvin.argmin(), kelvin.shape)
    assert abs(row - (15.5 - 0.9 * 111.2 / 25)) <= 0.7
    assert abs(column - (15.5 + 0.5 * 111.2 * np.cos(np.radians(center[0])) / 25)) <= 0.7
    assert abs(kelvin[15:17, 15:17].mean() - compute_cone_k(lat, lon, center) - offset_k) < tolerance_k
