"""A neutral logarithmic boundary layer, whose roughness is the average over the upwind fetch."""

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.runtime import FloatArray
from tctoolkit.wind import TerrainFactors

SEA_ROUGHNESS_M = 0.0005
"""It gives the turbulence intensity at sea of WMO/TD-1555, 0.10."""
OPEN_ROUGHNESS_M = 0.03
"""Flat grassland: exposure C of ASCE 7."""
FETCH_DISTANCES_KM = np.array([0, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32])
"""The upwind distances at which the surface is sampled."""

_HEIGHT_M = 10.0
_FRICTION_VELOCITY_EXPONENT = 0.0706  # of the roughness, under the same gradient wind (Simiu and Scanlan)
# Peaks over the 10-minute mean, in standard deviations. The first gives WMO/TD-1555's ratio of 0.93 at sea,
# and the second a gust over open land of 1.09 times the 1-minute wind at sea, where ASCE 7 has about 1.1.
_ONE_MINUTE_PEAK_FACTOR, _GUST_PEAK_FACTOR = 0.75, 2.85
_FETCH_SCALE_KM = 0.02


def compute_fetch_weights() -> FloatArray:
    """Return the weight of each of `FETCH_DISTANCES_KM` in the effective roughness.

    An internal boundary layer deepens as a power of the fetch, so each doubling of the distance governs an
    equal part of the logarithmic wind profile.
    """
    distances_km = FETCH_DISTANCES_KM[1:]
    edges_km = np.concatenate([[0], distances_km / np.sqrt(2), distances_km[-1:]])
    weights = np.diff(np.log1p(edges_km / _FETCH_SCALE_KM))
    return np.asarray(weights / weights.sum())


def compute_terrain_factors(
    log_roughness: ArrayLike,
    added_height_m: ArrayLike = 0.0,
    speed_up: ArrayLike = 1.0,
    shelter: ArrayLike = 1.0,
) -> TerrainFactors:
    """Compute the peak winds over a surface, relative to the 1-minute wind over the open sea.

    Parameters
    ----------
    log_roughness : array-like
        The natural logarithm of the effective roughness length in m.
    added_height_m : array-like
        The height above 10 m at which to take the mean wind.
    speed_up : array-like
        A factor on the mean wind. Like `added_height_m`, it leaves the turbulent fluctuations unchanged.
    shelter : array-like
        A factor on both the mean wind and its fluctuations.
    """
    # With von Kármán's constant 0.4, the standard deviation is 2.5 u*, and the mean is ln(z / z0) times that.
    sea_wind = np.log(_HEIGHT_M / SEA_ROUGHNESS_M) + _ONE_MINUTE_PEAK_FACTOR
    friction_ratio = np.exp(_FRICTION_VELOCITY_EXPONENT * np.subtract(log_roughness, np.log(SEA_ROUGHNESS_M)))
    deviation = friction_ratio * shelter / sea_wind
    mean = deviation * speed_up * (np.log(np.add(_HEIGHT_M, added_height_m)) - log_roughness)
    return TerrainFactors(
        one_minute=mean + _ONE_MINUTE_PEAK_FACTOR * deviation,
        ten_minute=mean,
        gust=mean + _GUST_PEAK_FACTOR * deviation,
    )
