"""Relative vorticity from winds on a latitude-longitude grid."""

import numpy as np

from tctoolkit.geo.sphere import EARTH_RADIUS_KM
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.scene.grid import PixelArray


def compute_vorticity(u: PixelArray, v: PixelArray, lat: FloatArray, lon: FloatArray) -> PixelArray:
    """Compute relative vorticity on the sphere: ζ = [∂v/∂λ − ∂(u cos φ)/∂φ] / (a cos φ).

    Parameters
    ----------
    u, v : ndarray of shape (len(lat), len(lon))
        Eastward and northward wind in m/s.
    lat, lon : ndarray
        1-D coordinates in degrees.

    Returns
    -------
    ndarray of shape (len(lat), len(lon))
        Vorticity in 1/s.
    """
    lat_radians = np.radians(lat)
    cos_lat = np.cos(lat_radians)[:, None]
    curl = np.gradient(v, np.radians(lon), axis=1) - np.gradient(u * cos_lat, lat_radians, axis=0)
    return np.asarray(curl / (EARTH_RADIUS_KM * 1e3 * cos_lat), np.float32)
