"""The wind that an anemometer measures 10 m above the actual ground."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tctoolkit import setting
from tctoolkit.geo import TERRAIN_PATHS
from tctoolkit.runtime import FloatArray, TctError, create_file_error, log_warning, record_input
from tctoolkit.wind import SECTOR_COUNT, Float32Array, Points, TerrainFactors
from tctoolkit_plugins.wind._terrain.boundary_layer import (
    FETCH_DISTANCES_KM,
    SEA_ROUGHNESS_M,
    compute_fetch_weights,
    compute_terrain_factors,
)
from tctoolkit_plugins.wind._terrain.open_terrain import sample_land_fraction
from tctoolkit_plugins.wind._terrain.rasters import (
    Raster,
    compute_upwind_positions,
    iterate_point_chunks,
    open_raster,
)
from tctoolkit_plugins.wind.local_terrain.land_cover import Legend, convert_to_log_roughness
from tctoolkit_plugins.wind.local_terrain.topography import (
    RELIEF_DISTANCES_KM,
    TOPOGRAPHY_MODEL,
    TopographyModel,
    compute_topographic_effects,
)

_RAY_ROTATIONS_DEG = (-15.0, 0.0, 15.0)  # a fine raster varies within a sector
_MAX_ELEVATION_M = 9000


@dataclass(frozen=True)
class LocalTerrain:
    """What an anemometer measures: roughness by direction and upwind fetch, with hills and valleys."""

    land_cover: Path | None = setting(None, "A GeoTIFF of land cover, to replace the bundled 0.05° grid")
    legend: Legend = setting("igbp", "The classes of land_cover: igbp, worldcover, nlcd, or roughness in m")
    dem: Path | None = setting(None, "A GeoTIFF of ground elevation in m, to replace the bundled 5′ grid")

    topography: ClassVar[TopographyModel] = TOPOGRAPHY_MODEL
    surface_description: ClassVar[str] = (
        "local terrain: the roughness upwind in each direction, hills and valleys"
    )

    def compute_factors(self, points: Points) -> TerrainFactors:
        """Compute the factors at each point, from the user's rasters where they have data."""
        if self.land_cover is None and self.legend != "igbp":
            raise TctError(
                f"the setting local.legend={self.legend} applies to local.land_cover, which is not set"
            )
        factors = np.empty((3, len(points), SECTOR_COUNT), np.float32)
        with ExitStack() as stack:
            land_percent = stack.enter_context(open_raster(TERRAIN_PATHS.land_percent))
            roughness = stack.enter_context(_open_land_cover(TERRAIN_PATHS.land_cover, "igbp"))
            elevation = stack.enter_context(open_raster(TERRAIN_PATHS.elevation))
            user_roughness = user_elevation = None
            if self.land_cover is not None:
                user_roughness = stack.enter_context(_open_land_cover(self.land_cover, self.legend))
                _check_coverage(self.land_cover, user_roughness, points)
            if self.dem is not None:
                user_elevation = stack.enter_context(
                    open_raster(self.dem, partial(_validate_elevation, self.dem))
                )
                _check_coverage(self.dem, user_elevation, points)

            for index in iterate_point_chunks(points):
                lat, lon = points.lat[index], points.lon[index]
                log_roughness = _compute_log_roughness(land_percent, roughness, user_roughness, lat, lon)
                ground_m = _sample_ground(elevation, user_elevation, lat, lon)
                effects = compute_topographic_effects(ground_m, points.elevation_m[index], self.topography)
                factors[:, index] = list(vars(compute_terrain_factors(log_roughness, *effects)).values())
        return TerrainFactors(*factors)


def _open_land_cover(path: Path, legend: Legend) -> Any:
    return open_raster(path, partial(convert_to_log_roughness, path, legend))


def _validate_elevation(path: Path, elevation_m: NDArray[Any]) -> NDArray[Any]:
    """Raise bathymetry to sea level, where the wind blows."""
    if (elevation_m > _MAX_ELEVATION_M).any():
        raise create_file_error(
            path, f"an elevation of {np.nanmax(elevation_m):g} is above {_MAX_ELEVATION_M:,} m"
        )
    return np.asarray(np.maximum(elevation_m, 0))


def _check_coverage(path: Path, raster: Raster, points: Points) -> None:
    record_input(path)
    missing_count = int(np.isnan(raster.sample_values(points.lat, points.lon)).sum())
    if missing_count == len(points):
        raise create_file_error(path, f"the raster has no data at any of the {len(points):,} points")
    if missing_count:
        log_warning(
            f"{path} has no data at {missing_count:,} of {len(points):,} points, which use the bundled grid."
        )


def _compute_log_roughness(
    land_percent: Raster, roughness: Raster, user_roughness: Raster | None, lat: FloatArray, lon: FloatArray
) -> FloatArray:
    """Return the fetch-weighted logarithm of the roughness length, with shape (point, sector)."""
    land_fraction, log_sea = sample_land_fraction(land_percent, lat, lon), np.log(SEA_ROUGHNESS_M)
    log_land = roughness.sample_values(*compute_upwind_positions(lat, lon, FETCH_DISTANCES_KM))
    log_roughness = log_sea + land_fraction * (log_land - log_sea)
    if user_roughness is not None:
        rays = np.array(
            [
                user_roughness.sample_values(
                    *compute_upwind_positions(lat, lon, FETCH_DISTANCES_KM, rotation_deg)
                )
                for rotation_deg in _RAY_ROTATIONS_DEG
            ]
        )
        log_roughness = np.where(np.isnan(rays), log_roughness, rays).mean(axis=0)
    return np.asarray((log_roughness * compute_fetch_weights()).sum(axis=2))


def _sample_ground(
    elevation: Raster, user_elevation: Raster | None, lat: FloatArray, lon: FloatArray
) -> Float32Array:
    """Return the elevation in m, with shape (point, sector, distance)."""
    positions = compute_upwind_positions(lat, lon, RELIEF_DISTANCES_KM)
    ground_m = elevation.sample_values(*positions)
    if user_elevation is None:
        return ground_m
    user_ground_m = user_elevation.sample_values(*positions)
    is_covered = ~np.isnan(user_ground_m[..., :1])
    # Beyond its data, the user's ground continues level: a step to the other grid would pass for a cliff.
    for distance in range(1, len(RELIEF_DISTANCES_KM)):
        is_missing = np.isnan(user_ground_m[..., distance])
        user_ground_m[is_missing, distance] = user_ground_m[is_missing, distance - 1]
    return np.where(is_covered, user_ground_m, ground_m)
