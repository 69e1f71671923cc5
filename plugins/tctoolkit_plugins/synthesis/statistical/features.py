"""Predictors of the 6-hour wind change that depend only on the track: ocean, terrain, season and motion.

Every predictor is scaled to order 1, so that one weight penalty suits all of them.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tctoolkit import Tracks
from tctoolkit.geo import TERRAIN_PATHS, is_land, load_land_mask, sample_sst_c
from tctoolkit.runtime import IntArray
from tctoolkit.tracks import compute_potential_intensity_kt
from tctoolkit_plugins.synthesis._network import Float32Array

_TERRAIN_CELLS_PER_DEGREE = 4
_TERRAIN_SHAPE = (180 * _TERRAIN_CELLS_PER_DEGREE, 360 * _TERRAIN_CELLS_PER_DEGREE)
_CORE_RADIUS_DEGREES, _OUTER_RADIUS_DEGREES = 0.45, 1.5
_YEAR_S = 365.2425 * 86400
_STEPS_PER_DAY = 4
_NO_LANDFALL_STEPS = 500
# The forward speed, in degrees per step (about 11 km/h), at which the cold wake has half of its effect.
_WAKE_SPEED_DEGREES = 0.6


@dataclass(frozen=True)
class TrackFeatures:
    """The environment of the step that ends at each fix."""

    values: Float32Array
    """The predictors, with shape (predictor, fix)."""
    land_fraction: Float32Array
    """The fraction of the step that is over land."""
    potential_intensity_kt: Float32Array


def compute_track_features(tracks: Tracks, reference_lon: float, is_whole_life: bool) -> TrackFeatures:
    """Compute the predictors at every fix.

    Parameters
    ----------
    tracks : Tracks
        Positions at 6-hour steps. Winds and pressures are not read.
    reference_lon : float
        The middle of the basin, in degrees east.
    is_whole_life : bool
        Whether each track runs from genesis to dissipation. Only then are the age and the remaining
        lifetime predictors.

    Returns
    -------
    TrackFeatures
    """
    steps = _Steps(tracks)
    sst_c, winter_sst_c = sample_sst_c(steps.lat, steps.lon, tracks.time)
    potential_intensity_kt = compute_potential_intensity_kt(sst_c).astype(np.float32)
    predictors = [
        *_compute_terrain_predictors(steps),
        *_compute_ocean_predictors(steps, sst_c, winter_sst_c, potential_intensity_kt),
        *_compute_climate_predictors(steps, tracks, reference_lon),
        *(np.clip(velocity, -3, 3) for velocity in (steps.poleward, steps.eastward)),
        np.minimum(steps.speed, 3) - 1,
    ]
    if is_whole_life:
        predictors += _compute_life_cycle_predictors(steps)
    return TrackFeatures(np.array(predictors, np.float32), steps.land, potential_intensity_kt)


class _Steps:
    """The geometry and land cover of the step to each fix. Velocities are in degrees of arc per step."""

    def __init__(self, tracks: Tracks) -> None:
        self.rows = np.arange(len(tracks.lat))
        self.first, self.last = np.repeat(tracks.first, tracks.sizes), np.repeat(tracks.last, tracks.sizes)
        self.previous = np.maximum(self.rows - 1, self.first)
        self.lat, self.lon = tracks.lat.astype(np.float32), tracks.unwrapped_lon.astype(np.float32)
        self.lat_change = self.lat - self.lat[self.previous]
        self.lon_change = self.lon - self.lon[self.previous]
        self.poleward = self.lat_change * np.sign(self.lat)
        self.eastward = self.lon_change * np.cos(np.radians(self.lat))
        self.speed = np.sqrt(self.poleward**2 + self.eastward**2)

        self.ends_on_land = is_land(self.lat, self.lon).astype(np.float32)
        land_samples = (self.ends_on_land + self.ends_on_land[self.previous]) / 2
        for fraction in (0.25, 0.5, 0.75):
            land_samples += is_land(*self.get_position_before(fraction))
        self.land = np.asarray(land_samples / 4, np.float32)
        self.sea = 1 - self.land
        self._cumulative_land = np.cumsum(self.land, dtype=float)
        landfall_rows = np.where(self.land > 0, self.rows, len(self.rows))
        next_landfall = np.minimum.accumulate(landfall_rows[::-1])[::-1]
        steps_to_landfall = np.where(
            next_landfall <= self.last, next_landfall - self.rows, _NO_LANDFALL_STEPS
        )
        self.steps_to_landfall = steps_to_landfall.astype(np.float32)

    def get_position_before(self, fraction: float) -> tuple[Float32Array, Float32Array]:
        """Return the latitude and longitude `fraction` of a step before each fix."""
        return self.lat - fraction * self.lat_change, self.lon - fraction * self.lon_change

    def count_land_steps(self, start_rows: IntArray, end_rows: IntArray) -> Float32Array:
        """Return the number of steps over land between two fixes of the same storm."""
        return np.asarray(self._cumulative_land[end_rows] - self._cumulative_land[start_rows], np.float32)


def _compute_terrain_predictors(steps: _Steps) -> list[Float32Array]:
    """Land and elevation under the storm, the approach to land, and the return to sea."""
    core_land, core_relief, outer_land, outer_relief = _load_terrain_maps()
    midpoint_cells = _locate_terrain_cells(*steps.get_position_before(0.5))
    end_cells = _locate_terrain_cells(steps.lat, steps.lon)
    day_after = np.minimum(steps.rows + _STEPS_PER_DAY, steps.last)
    day_before = np.maximum(steps.previous - _STEPS_PER_DAY, steps.first)
    ends_at_sea = 1 - steps.ends_on_land
    return [
        *(steps.land, steps.ends_on_land, steps.land[steps.previous], steps.ends_on_land[steps.previous]),
        *(core_land[midpoint_cells], core_relief[midpoint_cells]),
        *(outer_land[end_cells], outer_relief[end_cells]),
        ends_at_sea * steps.count_land_steps(steps.rows, np.minimum(steps.rows + 1, steps.last)),
        steps.sea * steps.count_land_steps(steps.rows, day_after) / _STEPS_PER_DAY,
        steps.sea * steps.count_land_steps(day_before, steps.previous) / _STEPS_PER_DAY,
        *(ends_at_sea * _compute_decay(steps.steps_to_landfall, scale) for scale in (3, 10)),
    ]


def _compute_ocean_predictors(
    steps: _Steps, sst_c: Float32Array, winter_sst_c: Float32Array, potential_intensity_kt: Float32Array
) -> list[Float32Array]:
    """Sea temperature and the cold wake. The winter SST is a proxy for the water below the mixed layer."""
    slowness = steps.sea / (1 + (steps.speed / _WAKE_SPEED_DEGREES) ** 2)
    return [
        steps.sea * (potential_intensity_kt - 130) / 30,
        steps.sea * np.clip((sst_c - 27) / 3, -3, 1.2),
        steps.sea * np.clip((winter_sst_c - 24) / 4, -3, 1.2),
        np.clip(sst_c - sst_c[steps.previous], -2, 2),
        slowness,
        slowness * np.minimum(sst_c - winter_sst_c, 8) / 4,
    ]


def _compute_climate_predictors(steps: _Steps, tracks: Tracks, reference_lon: float) -> list[Float32Array]:
    """Position in the basin and time of year, which are proxies for wind shear and humidity."""
    lat = np.abs(steps.lat) / 20
    lon_offset = tracks.lon.astype(np.float32) - np.float32(reference_lon)
    lon_offset -= 360 * np.rint(lon_offset / 360)
    year_angle = (tracks.time.astype(np.int64) * (2 * np.pi / _YEAR_S)).astype(np.float32)
    harmonics = [np.sign(steps.lat) * function(year_angle) for function in (np.cos, np.sin)]
    return [
        lat - 1,
        *(np.maximum(lat - degrees / 20, 0) for degrees in (15, 25, 35)),
        np.clip(lon_offset / 30, -2.5, 2.5),
        *harmonics,
        *(harmonic * lat for harmonic in harmonics),
    ]


def _compute_life_cycle_predictors(steps: _Steps) -> list[np.ndarray]:
    """Age, remaining lifetime, where the track ends, and how irregular it is."""
    age, remaining = (
        (steps.rows - steps.first).astype(np.float32),
        (steps.last - steps.rows).astype(np.float32),
    )
    remaining_on_land = steps.count_land_steps(steps.rows, steps.last)
    steps_after_landfall = np.clip(remaining - steps.steps_to_landfall, 0, 12)
    final_cells = _locate_terrain_cells(steps.lat[steps.last], steps.lon[steps.last])
    _, _, outer_land, _ = _load_terrain_maps()
    return [
        *(_compute_decay(age, scale) for scale in (2, 8, 24)),
        (remaining == 0).astype(np.float32),
        *(_compute_decay(remaining, scale) for scale in (2, 6, 16)),
        *(steps.sea * _compute_decay(remaining - remaining_on_land, scale) for scale in (3, 10)),
        _compute_decay(remaining_on_land, 4),
        (1 - steps.ends_on_land) * _compute_decay(steps.steps_to_landfall, 6) * steps_after_landfall / 6,
        outer_land[final_cells],
        np.minimum(np.abs(steps.lat[steps.last]) / 20, 2.5) - 1.3,
        _compute_irregularity(steps),
    ]


def _compute_irregularity(steps: _Steps) -> Float32Array:
    """A running mean of the relative acceleration: intense storms have distinct centers and smooth tracks."""
    changes = (velocity - velocity[steps.previous] for velocity in (steps.poleward, steps.eastward))
    acceleration = np.sqrt(sum(change**2 for change in changes)) * (steps.previous > steps.first)
    cumulative = np.cumsum(np.minimum(acceleration / (0.3 + 0.3 * steps.speed), 1.5), dtype=float)
    start, end = np.maximum(steps.rows - 3, steps.first), np.minimum(steps.rows + 4, steps.last)
    return np.asarray(2 * (cumulative[end] - cumulative[start]) / np.maximum(end - start, 1) - 1, np.float32)


def _compute_decay(step_counts: Float32Array, scale: float) -> Float32Array:
    """Return ``exp(-step_counts / scale)``, bounded below because subnormal numbers are slow."""
    return np.asarray(np.exp(np.maximum(step_counts * (-1 / scale), -20)), np.float32)


def _locate_terrain_cells(lat: Float32Array, lon: Float32Array) -> IntArray:
    row_count, column_count = _TERRAIN_SHAPE
    rows = np.minimum((lat + 90) * _TERRAIN_CELLS_PER_DEGREE, row_count - 1).astype(np.int64)
    columns = np.floor((lon + 180) * _TERRAIN_CELLS_PER_DEGREE).astype(np.int64)
    return (rows - columns // column_count) * column_count + columns


@cache
def _load_terrain_maps() -> list[Float32Array]:
    """Return flat maps of land fraction and relief, smoothed over a storm's core and then its circulation."""
    import rasterio
    from scipy.ndimage import uniform_filter

    def compute_block_means(grid: np.ndarray) -> Float32Array:
        factor = len(grid) // _TERRAIN_SHAPE[0]
        rows = grid.reshape(_TERRAIN_SHAPE[0], factor, -1).sum(axis=1, dtype=np.float32)
        return np.asarray(sum(rows[:, offset::factor] for offset in range(factor)) / factor**2)

    def smooth_map(grid: Float32Array, radius_degrees: float) -> Float32Array:
        # Two passes of a box filter approximate a Gaussian with this standard deviation.
        size = 2 * round(radius_degrees * _TERRAIN_CELLS_PER_DEGREE * np.sqrt(6) / 2) + 1
        smoothed = uniform_filter(uniform_filter(grid, size, mode="wrap"), size, mode="wrap")
        return np.maximum(smoothed, 0, dtype=np.float32).ravel()

    with rasterio.open(TERRAIN_PATHS.elevation) as raster:
        elevation_m = compute_block_means(raster.read(1))[::-1]  # the file's rows run south
    land = compute_block_means(load_land_mask())
    maps = []
    for radius_degrees in (_CORE_RADIUS_DEGREES, _OUTER_RADIUS_DEGREES):
        maps += [smooth_map(land, radius_degrees), np.sqrt(smooth_map(elevation_m, radius_degrees) / 500)]
    return maps
