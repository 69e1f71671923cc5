"""The compiled kernel of `Vortices`: the peak wind of each storm at each point.

Points lie in compact tiles, and a vortex visits only the tiles within its radius of significant wind.
"""

import math
from typing import NamedTuple

import numpy as np

from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.wind.fast_math import (
    approximate_exp2,
    approximate_log2,
    interpolate_sectors,
    jit_entry_point,
    jit_inline,
    wrap_degrees,
)
from tctoolkit.wind.points import PLANAR_KM_PER_DEGREE, SLOT_COUNT, Float32Array, Tiles
from tctoolkit.wind.simd import Vector, load_vector, store_vector
from tctoolkit.wind.surface import SurfaceFactors

# The columns of a vortex; `Vortices` defines them.
LAT, LON, RMW, SHAPE, POWER, STRENGTH, CORIOLIS, EAST, NORTH, ASYMMETRY_RADIUS, SPIN = range(11)

_MAX_SUBSTEP_COUNT = 4096
_MIN_DISTANCE_KM = 1e-3
_RADIUS_FRACTIONS = np.arange(1, SLOT_COUNT + 1, dtype=np.float32) / np.float32(SLOT_COUNT)


class TiledSurface(NamedTuple):
    """`SurfaceFactors` in the layout of `Tiles`."""

    max_factor: Float32Array  # (tile, slot): over the sectors
    relative_factors: Float32Array  # (tile, sector, slot): over `max_factor`; empty if no factor varies
    min_wind_ms: Float32Array  # (tile, slot)


class KernelWorkspace(NamedTuple):
    """The buffers that the kernel reuses for each storm."""

    peak_squared: Float32Array  # (tile, slot): the highest squared speed so far
    is_visited: BoolArray  # (tile)
    tile_indices: IntArray  # (tile): those in reach of the current vortex come first
    vortex: FloatArray  # (column): a state between two rows


def tile_surface(surface: SurfaceFactors) -> TiledSurface:
    """Arrange surface factors by tile."""
    point_index = surface.points.tiles.point_index
    max_factor = surface.factors.max(axis=1)
    is_directional = (surface.factors.min(axis=1) < max_factor).any()
    directional_index = point_index if is_directional else point_index[:0]
    relative_factors = surface.factors[directional_index] / max_factor[directional_index, None]
    return TiledSurface(
        max_factor[point_index],
        np.ascontiguousarray(relative_factors.transpose(0, 2, 1)),
        surface.min_wind_ms[point_index],
    )


def create_workspace(tiles: Tiles) -> KernelWorkspace:
    """Allocate the buffers for one thread."""
    tile_count, slot_count = tiles.point_index.shape
    return KernelWorkspace(
        peak_squared=np.zeros((tile_count, slot_count), np.float32),
        is_visited=np.zeros(tile_count, bool),
        tile_indices=np.empty(tile_count, np.int64),
        vortex=np.empty(SPIN + 1),
    )


@jit_inline
def _compute_squared_profile(vortex: FloatArray, inverse_distance: Vector) -> Vector:
    """Return strength² (q e^(1 − q))^power, at distances whose reciprocals are given."""
    log2_q = vortex[SHAPE] * approximate_log2(vortex[RMW] * inverse_distance)
    log2_profile = vortex[POWER] * (log2_q + (1 / math.log(2)) * (1 - approximate_exp2(log2_q)))
    return vortex[STRENGTH] ** 2 * approximate_exp2(log2_profile)


@jit_inline
def _bound_wind_radius_km(vortex: FloatArray, min_wind_ms: float, reach_km: float) -> float:
    """Return a distance, at most `reach_km`, beyond which the vortex's wind is below `min_wind_ms`."""
    # Where the profile is weak, the motion counts twice: once by itself and once subtracted from the profile.
    twice_motion = 2 * math.sqrt(vortex[EAST] ** 2 + vortex[NORTH] ** 2)
    motion_radius = (
        vortex[ASYMMETRY_RADIUS] * twice_motion / min_wind_ms if twice_motion >= min_wind_ms else 0
    )
    if vortex[STRENGTH] < min_wind_ms:
        return min(motion_radius, reach_km)
    radii_km = vortex[RMW] + load_vector(_RADIUS_FRACTIONS) * (reach_km - vortex[RMW])
    squared_threshold = min_wind_ms * (min_wind_ms + 2 * vortex[CORIOLIS] * radii_km)
    is_below = _compute_squared_profile(vortex, 1 / radii_km) < squared_threshold
    outer = np.min(np.where(is_below, radii_km, reach_km))
    return min(max(outer, motion_radius), reach_km)


@jit_inline
def _search_sorted(ascending: FloatArray, value: float) -> np.uint64:
    """Do as `np.searchsorted`, which takes numba a second to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[np.uint64(middle)] < value else (low, middle)
    return np.uint64(low)


@jit_inline
def _find_tiles(tiles: Tiles, vortex: FloatArray, radius_km: float, tile_indices: IntArray) -> int:
    """Put the tiles within `radius_km` of the vortex into `tile_indices`, and return their count."""
    lat, lon, radius = vortex[LAT], vortex[LON], radius_km / PLANAR_KM_PER_DEGREE
    cos_lat = math.cos(math.radians(lat))
    count = 0
    for tile in range(_search_sorted(tiles.north, lat - radius), _search_sorted(tiles.south, lat + radius)):
        x = max(abs(wrap_degrees(tiles.lon[tile] - lon)) - tiles.half_width[tile], 0.0) * cos_lat
        y = max(abs(tiles.lat[tile] - lat) - tiles.half_height[tile], 0.0)
        tile_indices[np.uint64(count)] = tile
        count += x * x + y * y <= radius * radius
    return count


@jit_inline
def _accumulate_peak_wind(
    tiles: Tiles, surface: TiledSurface, vortex: FloatArray, reach_km: float, workspace: KernelWorkspace
) -> None:
    """Raise the workspace's peaks to the wind of one vortex, up to `reach_km` from its center."""
    km_per_degree_lon = PLANAR_KM_PER_DEGREE * math.cos(math.radians(vortex[LAT]))
    east, north = vortex[EAST] * vortex[SPIN], vortex[NORTH] * vortex[SPIN]
    motion = math.sqrt(east * east + north * north)
    for tile in workspace.tile_indices[: _find_tiles(tiles, vortex, reach_km, workspace.tile_indices)]:
        tile_east = wrap_degrees(tiles.lon[tile] - vortex[LON])
        x = wrap_degrees(load_vector(tiles.lon_offset[tile]) + tile_east) * km_per_degree_lon
        y = (load_vector(tiles.lat_offset[tile]) + (tiles.lat[tile] - vortex[LAT])) * PLANAR_KM_PER_DEGREE
        distance_km = np.sqrt(x * x + y * y)
        inverse_distance = 1 / np.maximum(distance_km, _MIN_DISTANCE_KM)
        c = vortex[CORIOLIS] * distance_km
        weight = np.minimum(vortex[ASYMMETRY_RADIUS] * inverse_distance, 1)
        translation = weight * motion
        rotation = np.sqrt(_compute_squared_profile(vortex, inverse_distance) + c * c) - c - translation
        tangential = weight * (x * north - y * east) * inverse_distance
        squared = rotation * (rotation + 2 * tangential) + translation * translation
        if len(surface.relative_factors):
            table = surface.relative_factors[tile]
            factor = interpolate_sectors(table, x * inverse_distance, y * inverse_distance, vortex[SPIN])
            squared = squared * factor * factor
        squared = np.where(distance_km <= reach_km, np.where(distance_km > _MIN_DISTANCE_KM, squared, 0), 0)
        peak_squared = workspace.peak_squared[tile]
        store_vector(peak_squared, np.maximum(load_vector(peak_squared), squared))
        workspace.is_visited[tile] = True


@jit_inline
def _interpolate_vortex(end: FloatArray, start: FloatArray, fraction: float, vortex: FloatArray) -> None:
    """Set `vortex` to the state at `fraction` of the way from `end` back to `start`."""
    for column in range(len(vortex)):
        vortex[column] = end[column] + (start[column] - end[column]) * fraction


@jit_inline
def _accumulate_substeps(
    tiles: Tiles,
    surface: TiledSurface,
    start: FloatArray,
    end: FloatArray,
    step_rmw: float,
    reach_km: float,
    min_wind_ms: float,
    workspace: KernelWorkspace,
) -> None:
    """Accumulate the states between two rows, halving the gaps to `step_rmw` radii of maximum wind."""
    vortex = workspace.vortex
    _interpolate_vortex(end, start, 0.5, vortex)
    x = (end[LON] - start[LON]) * math.cos(math.radians(vortex[LAT]))
    gap_km = PLANAR_KM_PER_DEGREE * math.hypot(x, end[LAT] - start[LAT]) + abs(end[RMW] - start[RMW])
    wind_radius_km = 0.0
    for state in (start, vortex, end):
        wind_radius_km = max(wind_radius_km, _bound_wind_radius_km(state, min_wind_ms, reach_km))
    if not wind_radius_km or not _find_tiles(
        tiles, vortex, wind_radius_km + gap_km / 2, workspace.tile_indices
    ):
        return
    gap_count, eyewall_km = 1, 1.25 * max(start[RMW], end[RMW])
    while gap_km > step_rmw * min(start[RMW], end[RMW]) and gap_count < _MAX_SUBSTEP_COUNT:
        # Far from the center the wind varies slowly, so a short gap matters only to points nearby.
        radius_km = min(wind_radius_km, max(gap_km / (2 * step_rmw), eyewall_km) + gap_km / 2)
        for gap in range(gap_count):
            _interpolate_vortex(end, start, (gap + 0.5) / gap_count, vortex)
            _accumulate_peak_wind(tiles, surface, vortex, radius_km, workspace)
        gap_count, gap_km = gap_count * 2, gap_km / 2


@jit_inline
def _flush_peaks(tiles: Tiles, surface: TiledSurface, workspace: KernelWorkspace, out: Float32Array) -> None:
    """Move one storm's peaks from the tiles to the points, and clear the workspace."""
    for tile in range(len(workspace.peak_squared)):
        if workspace.is_visited[tile]:
            workspace.is_visited[tile] = False
            peak = workspace.peak_squared[tile]
            wind_ms = np.sqrt(load_vector(peak)) * load_vector(surface.max_factor[tile])
            store_vector(peak, np.where(wind_ms >= load_vector(surface.min_wind_ms[tile]), wind_ms, 0))
            for slot in range(SLOT_COUNT):
                out[np.uint64(tiles.point_index[tile, slot])] = peak[slot]
            store_vector(peak, 0)


@jit_entry_point
def sweep_vortices(
    tiles: Tiles,
    surface: TiledSurface,
    vortices: FloatArray,
    offsets: IntArray,
    step_rmw: float,
    reach_km: float,
    min_wind_ms: float,
    workspace: KernelWorkspace,
    out: Float32Array,
) -> None:
    """Write peak winds into the zeros `out` (storm, point). `Vortices.peak_wind` validates the arguments.

    `min_wind_ms` is the weakest wind over the sea that `surface` raises to a reported wind at any point.
    """
    for storm in range(len(out)):
        for row in range(offsets[storm], offsets[storm + 1]):
            wind_radius_km = _bound_wind_radius_km(vortices[row], min_wind_ms, reach_km)
            if wind_radius_km:
                _accumulate_peak_wind(tiles, surface, vortices[row], wind_radius_km, workspace)
            if step_rmw and row > offsets[storm]:
                start, end = vortices[row - 1], vortices[row]
                _accumulate_substeps(tiles, surface, start, end, step_rmw, reach_km, min_wind_ms, workspace)
        _flush_peaks(tiles, surface, workspace, out[storm])
