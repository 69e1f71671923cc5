"""Analytic lows in gridded fields."""

import numpy as np
import xarray as xr

from tctoolkit.geo import compute_distance_km

START_TIME = np.datetime64("2001-09-01T00:00:00")


def create_low(lat, lon, depth_hpa=10, vorticity=2e-4, warm_core_m=20, step_deg=1.0, lon_range=(0, 360)):
    """Return ERA5 variables with one Gaussian low. Its properties broadcast over 6-hourly times."""
    properties = np.broadcast_arrays(*map(np.atleast_1d, (lat, lon, depth_hpa, vorticity, warm_core_m)))
    lat, lon, depth_hpa, vorticity, warm_core_m = (xr.DataArray(values, dims="time") for values in properties)
    grid = xr.Dataset(
        coords={
            "time": START_TIME + np.timedelta64(6, "h") * np.arange(len(lat)),
            "latitude": np.arange(40, -40.1, -step_deg),
            "longitude": np.arange(*lon_range, step_deg),
        }
    )
    profile = np.exp(
        -((xr.apply_ufunc(compute_distance_km, lat, lon, grid.latitude, grid.longitude) / 300) ** 2)
    )
    levels = xr.DataArray([850, 500, 300], dims="level")
    heights_m = [1500 - 8.5 * depth_hpa * profile, 5870 + 0 * profile, 9690 + warm_core_m * profile]
    variables = {
        "msl": 101000 - 100 * depth_hpa * profile,
        "z": 9.80665 * xr.concat(heights_m, levels),
        "vo": xr.concat([np.sign(lat) * vorticity * profile] * 3, levels),
    }
    return grid.assign(variables)
