"""The compiled kernel of `Profiles`: the peak wind of each storm at each point, by branch and bound.

Speeds are base-2 logarithms, so a power-law profile and a surface factor are sums, and only the peak is
exponentiated. Each segment of a track, from one state to the next, is bisected into substeps. A tile of
points first takes the segment with the highest upper bound on its wind, and then skips every segment whose
bound cannot raise any of its peaks. `profile_layout` defines the arrays.
"""

import math
from typing import Any

import numpy as np

from tctoolkit.wind import profile_layout as layout
from tctoolkit.wind.fast_math import (
    approximate_exp2,
    approximate_log2,
    interpolate_sectors,
    jit_entry_point,
    jit_inline,
    wrap_degrees,
)
from tctoolkit.wind.points import PLANAR_KM_PER_DEGREE, SLOT_COUNT, Float32Array
from tctoolkit.wind.profile_layout import KernelWorkspace, PackedStorms, PackedTiles
from tctoolkit.wind.simd import Vector, find_lowest_bit, load_vector, pack_mask, store_vector
from tctoolkit.wind.size import EYEWALL_INNER_RMW, EYEWALL_OUTER_RMW, TAPER_LENGTH_KM

type _Segment = Any  # a record of `PackedStorms.segments`

_BISECTION_TABLE = layout.build_bisection_table()
_LOG_EYEWALL_WIDTH = math.log2(EYEWALL_OUTER_RMW / EYEWALL_INNER_RMW)
_LOG_TAPER_PER_KM = 1 / (TAPER_LENGTH_KM * math.log(2))
_LOG_CALM = -100.0


@jit_inline
def _interpolate_substeps(storms: PackedStorms, index: int, groups: Float32Array) -> None:
    """Write the states at the substeps of the segment `index`, and the radius that each applies to."""
    segment = storms.segments[index]
    start, end = storms.states[:, index], storms.states[:, segment.end_index]
    for group_index in range(storms.group_offsets[index + 1] - storms.group_offsets[index]):
        group, fraction = groups[group_index], load_vector(_BISECTION_TABLE[group_index, 0])
        for row in range(layout.INTERPOLATED_ROW_COUNT):
            store_vector(group[row], start[row] + fraction * (end[row] - start[row]))
        store_vector(group[layout.FRACTION], fraction)
        store_vector(group[layout.NORTH_KM], (fraction - 0.5) * segment.north_km)
        store_vector(group[layout.EAST_DEG], (fraction - 0.5) * segment.east_deg)
        store_vector(group[layout.LOG_PEAK], approximate_log2(load_vector(group[layout.PEAK_MS])))
        store_vector(group[layout.LOG_EYEWALL], approximate_log2(load_vector(group[layout.EYEWALL_KM])))
        # Far from the center the wind varies slowly, so a short gap matters only to points nearby.
        gap_km = load_vector(_BISECTION_TABLE[group_index, 1]) * segment.gap_km
        radius_km = np.maximum(gap_km * (0.5 / storms.step_rmw), segment.eyewall_km + gap_km * 0.25)
        radius_km = np.minimum(radius_km, segment.reach_km)
        squared_radius = np.where(gap_km > segment.min_gap_km, radius_km * radius_km, -1)
        store_vector(group[layout.MAX_SQUARED_RADIUS], squared_radius)


@jit_inline
def _compute_log_decay(radius_km: Vector, log_radius: Vector, eyewall_km: float, decay: float) -> Vector:
    """Return the outer profile, which is positive inside the eyewall. `log_radius` is relative to that."""
    return _LOG_TAPER_PER_KM * (eyewall_km - radius_km) - decay * log_radius


@jit_inline
def _bound_asymmetry(segment: _Segment, x: Vector, y: Vector, tile_km: Vector, distance_km: Vector) -> Vector:
    """Bound the asymmetry from above, in discs of radius `tile_km` at (x, y) from a segment's center."""
    east, north = segment.asymmetry_east, segment.asymmetry_north
    projection = east * x + north * y + math.sqrt(east * east + north * north) * tile_km
    projection = projection + abs(east * segment.east_km + north * segment.north_km) / 2
    max_distance_km = np.sqrt(x * x + y * y) + tile_km + segment.length_km / 2
    radius_km = np.where(projection > 0, np.maximum(distance_km, 1e-3), max_distance_km)
    return np.minimum(projection / radius_km + segment.asymmetry_offset, 0)


@jit_inline
def _bound_segment(segment: _Segment, extents: Float32Array) -> Vector:
    """Bound the logarithm of a segment's marine wind from above, at each tile of a block."""
    x = wrap_degrees(load_vector(extents[layout.CENTER_LON]) - segment.lon) * segment.km_per_degree_lon
    y = (load_vector(extents[layout.CENTER_LAT]) - segment.lat) * PLANAR_KM_PER_DEGREE
    along = (x * segment.east_km + y * segment.north_km) * (1 / segment.length_km**2)
    along = np.minimum(np.maximum(along, -0.5), 0.5)
    nearest_x, nearest_y = x - along * segment.east_km, y - along * segment.north_km
    half_width_km = load_vector(extents[layout.HALF_WIDTH_DEG]) * segment.km_per_degree_lon
    half_height_km = load_vector(extents[layout.HALF_HEIGHT_KM])
    tile_km = np.sqrt(half_width_km * half_width_km + half_height_km * half_height_km)
    distance_km = np.sqrt(nearest_x * nearest_x + nearest_y * nearest_y) - tile_km
    if not pack_mask(distance_km <= segment.reach_km):
        return 0 * x + _LOG_CALM
    radius_km = np.maximum(distance_km, segment.eyewall_km)
    log_radius = approximate_log2(radius_km) - segment.log_eyewall
    log_ratio = (
        _compute_log_decay(radius_km, log_radius, segment.eyewall_km, segment.decay)
        + _bound_asymmetry(segment, x, y, tile_km, distance_km)
        + max(segment.max_correction, 0)
    )
    return np.where(distance_km <= segment.reach_km, segment.log_peak + np.minimum(log_ratio, 0), _LOG_CALM)


@jit_inline
def _find_substeps(group: Float32Array, extent: Float32Array, east_deg: float, north_km: float) -> int:
    """Return a bit for each substep that reaches a tile, given its position from the segment's center."""
    x = abs(east_deg - load_vector(group[layout.EAST_DEG])) - extent[layout.HALF_WIDTH_DEG]
    y = abs(north_km - load_vector(group[layout.NORTH_KM])) - extent[layout.HALF_HEIGHT_KM]
    x, y = np.maximum(x, 0) * load_vector(group[layout.KM_PER_DEGREE_LON]), np.maximum(y, 0)
    return pack_mask(x * x + y * y <= load_vector(group[layout.MAX_SQUARED_RADIUS]))


@jit_inline
def _compute_correction(
    storms: PackedStorms, index: int, fraction: float, east: Vector, north: Vector, log_radius: Vector
) -> Vector:
    """Sum each quadrant's piecewise-linear correction, weighted by cos² of the angle from its center."""
    start_knots, end_knots = storms.knots[index], storms.knots[storms.segments[index].end_index]
    total = 0 * log_radius
    for quadrant in range(4):
        axis_east = math.sqrt(0.5) if quadrant < 2 else -math.sqrt(0.5)
        axis_north = math.sqrt(0.5) if quadrant % 3 == 0 else -math.sqrt(0.5)
        cosine = np.maximum(axis_east * east + axis_north * north, 0)
        inner_radius = inner_correction = 0.0
        for knot in range(start_knots.shape[1]):
            start, end = start_knots[quadrant, knot], end_knots[quadrant, knot]
            radius = start[0] + fraction * (end[0] - start[0])
            correction = start[1] + fraction * (end[1] - start[1])
            ramp = (log_radius - inner_radius) * (1 / max(radius - inner_radius, 1e-3))
            ramp = np.minimum(np.maximum(ramp, 1 if knot == 0 else 0), 1)
            total = total + cosine * cosine * (correction - inner_correction) * ramp
            inner_radius, inner_correction = radius, correction
    return total


@jit_inline
def _compute_marine_wind(
    storms: PackedStorms, index: int, state: Float32Array, east_deg: Vector, north_km: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return the logarithm of the wind in a substep's `state`, and the unit vector to each point."""
    x = (east_deg - state[layout.EAST_DEG]) * state[layout.KM_PER_DEGREE_LON]
    y = north_km - state[layout.NORTH_KM]
    squared_radius = x * x + (y * y + 1e-6)
    radius_km = np.sqrt(squared_radius)
    log_radius = 0.5 * approximate_log2(squared_radius) - state[layout.LOG_EYEWALL]
    inverse_radius = 1 / radius_km
    east, north = x * inverse_radius, y * inverse_radius
    log_decay = _compute_log_decay(radius_km, log_radius, state[layout.EYEWALL_KM], state[layout.DECAY])
    log_wind = (
        (state[layout.LOG_PEAK] - state[layout.ASYMMETRY])
        + state[layout.ASYMMETRY_EAST] * east
        + state[layout.ASYMMETRY_NORTH] * north
        + np.minimum(np.minimum(log_radius + _LOG_EYEWALL_WIDTH, 0), log_decay)
    )
    if storms.segments[index].max_correction >= 0:
        correction = _compute_correction(storms, index, state[layout.FRACTION], east, north, log_radius)
        log_wind = np.minimum(log_wind + correction, state[layout.LOG_PEAK])
    return np.where(squared_radius <= state[layout.MAX_SQUARED_RADIUS], log_wind, _LOG_CALM), east, north


@jit_inline
def _sweep_tile(
    tiles: PackedTiles, tile: int, storms: PackedStorms, storm: int, workspace: KernelWorkspace
) -> Vector:
    """Return the peak winds of one storm at one tile."""
    table, lane = tiles.tables[tile], tile % SLOT_COUNT
    extent, is_directional = tiles.extents[tile // SLOT_COUNT, :, lane], tiles.is_directional[tile]
    first_index, stop_index = storms.offsets[storm], storms.offsets[storm + 1]
    first_group, index = storms.group_offsets[first_index], first_index + int(workspace.first_segments[lane])
    # The threshold is the logarithm of the marine wind that is needed to raise any peak.
    log_peak, threshold = load_vector(table[layout.MIN_LOG_WIND]), extent[layout.MIN_LOG_MARINE_WIND]
    for _ in range(first_index, stop_index):
        if workspace.bounds[index - first_index, lane] >= threshold:
            segment = storms.segments[index]
            tile_east_deg = wrap_degrees(extent[layout.CENTER_LON] - segment.lon)
            tile_north_km = (extent[layout.CENTER_LAT] - segment.lat) * PLANAR_KM_PER_DEGREE
            east_deg = wrap_degrees(load_vector(table[layout.LON_OFFSET]) + tile_east_deg)
            north_km = load_vector(table[layout.LAT_OFFSET]) * PLANAR_KM_PER_DEGREE + tile_north_km
            for group_index in range(storms.group_offsets[index], storms.group_offsets[index + 1]):
                group = workspace.groups[group_index - first_group]
                substep_bits = _find_substeps(group, extent, tile_east_deg, tile_north_km)
                while substep_bits:
                    state = group[:, find_lowest_bit(substep_bits)]
                    log_wind, east, north = _compute_marine_wind(storms, index, state, east_deg, north_km)
                    max_log_wind = log_wind + load_vector(table[layout.MAX_LOG_FACTOR])
                    if not is_directional:
                        log_peak = np.maximum(log_peak, max_log_wind)
                    elif pack_mask(max_log_wind > log_peak):
                        log_factor = interpolate_sectors(table, east, north, segment.spin)
                        log_peak = np.maximum(log_peak, log_wind + log_factor)
                    substep_bits &= substep_bits - 1
            threshold = np.min(log_peak - load_vector(table[layout.MAX_LOG_FACTOR]))
        index = index + 1 if index + 1 < stop_index else first_index
    return np.where(log_peak > load_vector(table[layout.MIN_LOG_WIND]), approximate_exp2(log_peak), 0)


@jit_inline
def _bound_block(segments: _Segment, extents: Float32Array, workspace: KernelWorkspace) -> int:
    """Write the bounds of one storm at a block, and return a bit for each tile that it may affect."""
    threshold = load_vector(extents[layout.MIN_LOG_MARINE_WIND])
    max_bound, first_segments = threshold, threshold
    for index in range(len(segments)):
        bound = _bound_segment(segments[index], extents)
        store_vector(workspace.bounds[index], bound)
        first_segments = np.where(bound > max_bound, index, first_segments)
        max_bound = np.maximum(bound, max_bound)
    store_vector(workspace.first_segments, first_segments)
    return pack_mask(max_bound > threshold)


@jit_entry_point
def sweep_profiles(
    tiles: PackedTiles, storms: PackedStorms, workspace: KernelWorkspace, out: Float32Array
) -> None:
    """Write peak winds into the zeros `out` (storm, point). `Profiles` validates the arguments."""
    for storm in range(len(out)):
        first_index, stop_index = storms.offsets[storm], storms.offsets[storm + 1]
        for index in range(first_index, stop_index):
            first_group = storms.group_offsets[index] - storms.group_offsets[first_index]
            _interpolate_substeps(storms, index, workspace.groups[first_group:])
        for block in range(len(tiles.extents)):
            tile_bits = _bound_block(storms.segments[first_index:stop_index], tiles.extents[block], workspace)
            while tile_bits:
                tile = block * SLOT_COUNT + find_lowest_bit(tile_bits)
                store_vector(workspace.wind_ms, _sweep_tile(tiles, tile, storms, storm, workspace))
                for slot in range(SLOT_COUNT):
                    out[storm, np.uint64(tiles.point_index[tile, slot])] = workspace.wind_ms[slot]
                tile_bits &= tile_bits - 1
