"""The effect of hills, valleys and a site's own elevation on its wind."""

from typing import NamedTuple

import numpy as np

from tctoolkit.runtime import FloatArray
from tctoolkit.wind import SECTOR_COUNT, Float32Array

RELIEF_DISTANCES_KM = np.array([0, 0.125, 0.25, 0.5, 1, 2])
"""The upwind distances at which the ground is sampled."""

_MIN_SLOPE, _MAX_SLOPE, _MAX_SPEED_UP = 0.05, 0.3, 1.6  # EN 1991-1-4, annex A.3, at the crest
_ELEVATION_TOLERANCE_M = 28.0  # the vertical step of the bundled grid
_SHELTER_DEPTH_M = 100.0


class TopographyModel(NamedTuple):
    """The coefficients that `scripts/score_stations.py` fits to the contrasts between stations.

    Attributes
    ----------
    height_fraction : float
        A site at a height H above the elevation grid has the mean wind at this fraction of H.
    max_shelter : float
        The reduction of ln(wind) in a deep valley.
    """

    height_fraction: float
    max_shelter: float


TOPOGRAPHY_MODEL = TopographyModel(height_fraction=0.64, max_shelter=0.22)


def compute_topographic_effects(
    ground_m: Float32Array, site_elevation_m: FloatArray, model: TopographyModel
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute the arguments `added_height_m`, `speed_up` and `shelter` of `compute_terrain_factors`.

    Parameters
    ----------
    ground_m : ndarray of shape (point, sector, distance)
        The elevation of the grid at `RELIEF_DISTANCES_KM`.
    site_elevation_m : ndarray of shape (point,)
        NaN where it is that of the grid.
    model : TopographyModel

    Returns
    -------
    tuple of three ndarray, broadcastable to (point, sector)
    """
    # The height above the line from the upwind to the downwind ground is 0 on an even slope.
    downwind_m = np.roll(ground_m, SECTOR_COUNT // 2, axis=1)
    prominence_m = ground_m[..., :1] - (ground_m[..., 1:] + downwind_m[..., 1:]) / 2
    slope = (prominence_m / (1000 * RELIEF_DISTANCES_KM[1:])).max(axis=2)
    speed_up = np.interp(slope, [_MIN_SLOPE, _MAX_SLOPE], [1, _MAX_SPEED_UP])

    # A hill too small for the grid lifts a site into faster air. Small differences may be errors of the grid.
    unresolved_m = np.nan_to_num(site_elevation_m - ground_m[:, 0, 0])[:, None]
    height_m = np.maximum(unresolved_m, 0)
    added_height_m = model.height_fraction * height_m**2 / (height_m + _ELEVATION_TOLERANCE_M)

    depth_m = np.maximum(-(unresolved_m + prominence_m[..., -1]), 0)
    return added_height_m, speed_up, np.exp(-model.max_shelter * np.tanh(depth_m / _SHELTER_DEPTH_M))
