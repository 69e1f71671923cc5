"""The standard exposure of design codes and damage curves: flat, open land, and open water."""

from weakref import WeakKeyDictionary

import numpy as np

from tctoolkit.geo import TERRAIN_PATHS
from tctoolkit.runtime import FloatArray
from tctoolkit.wind import SECTOR_COUNT, Float32Array, Points, TerrainFactors
from tctoolkit_plugins.wind._terrain.boundary_layer import (
    FETCH_DISTANCES_KM,
    OPEN_ROUGHNESS_M,
    SEA_ROUGHNESS_M,
    compute_fetch_weights,
    compute_terrain_factors,
)
from tctoolkit_plugins.wind._terrain.rasters import (
    Raster,
    compute_upwind_positions,
    iterate_point_chunks,
    open_raster,
)

_SEA = compute_terrain_factors(np.log(SEA_ROUGHNESS_M))
_LAND = compute_terrain_factors(np.log(OPEN_ROUGHNESS_M))
OPEN_LAND_FACTOR = float(np.asarray(_LAND.one_minute))
"""The 1-minute wind over open land far from water, over that at sea."""
_NEAR_FETCH_KM, _MIN_SHORE_LAND_FRACTION = 0.3, 0.1

_land_weight_cache: WeakKeyDictionary[Points, Float32Array] = WeakKeyDictionary()


class OpenTerrain:
    """Flat, open land as design codes define it, with the transition from the sea and from lakes."""

    def __init__(self, land_factor: float | None = None, land_gust_factor: float | None = None) -> None:
        one_minute, ten_minute, gust = (float(np.asarray(value)) for value in vars(_LAND).values())
        self._land_factor = land_factor or one_minute
        self._land_gust = self._land_factor * (land_gust_factor or gust / one_minute)
        self._land_ten_minute = self._land_factor * ten_minute / one_minute

    @property
    def surface_description(self) -> str:
        """The surface, in a few words."""
        return f"open water, and flat open land at {self._land_factor:.2f} of the sea's 1-minute wind"

    def compute_factors(self, points: Points) -> TerrainFactors:
        """Blend the factors of water and of open land by the fraction of land upwind of each point."""
        if (land_weight := _land_weight_cache.get(points)) is None:
            land_weight = _land_weight_cache[points] = _compute_land_weight(points)
        sea_factors = np.array(list(vars(_SEA).values()), np.float32)
        land_factors = np.array([self._land_factor, self._land_ten_minute, self._land_gust], np.float32)
        return TerrainFactors(
            *(sea + land_weight * (land - sea) for sea, land in zip(sea_factors, land_factors, strict=True))
        )


def sample_land_fraction(land_percent: Raster, lat: FloatArray, lon: FloatArray) -> Float32Array:
    """Sample the upwind fraction of land, with shape (point, sector, fetch distance)."""
    is_near = FETCH_DISTANCES_KM < _NEAR_FETCH_KM
    fraction = np.empty((len(lat), SECTOR_COUNT, len(is_near)), np.float32)
    # The grid does not resolve the shore, and a site in a cell with some land most likely stands on it.
    near_fraction = np.minimum(land_percent.sample_values(lat, lon) / 100 / _MIN_SHORE_LAND_FRACTION, 1)
    fraction[..., is_near] = near_fraction[:, None, None]
    far_positions = compute_upwind_positions(lat, lon, FETCH_DISTANCES_KM[~is_near])
    fraction[..., ~is_near] = land_percent.sample_values(*far_positions) / 100
    return fraction


def _compute_land_weight(points: Points) -> Float32Array:
    """Return the fetch-weighted fraction of land, with shape (point, sector)."""
    land_weight = np.empty((len(points), SECTOR_COUNT), np.float32)
    with open_raster(TERRAIN_PATHS.land_percent) as land_percent:
        for index in iterate_point_chunks(points):
            fraction = sample_land_fraction(land_percent, points.lat[index], points.lon[index])
            land_weight[index] = (fraction * compute_fetch_weights()).sum(axis=2)
    return land_weight
