"""The memory layout of the inputs and buffers of `profile_kernel`.

A SIMD vector holds the points of a tile, the tiles of a block, or the substeps of a group.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime.arrays import BoolArray, IntArray, compute_offsets
from tctoolkit.wind.points import PLANAR_KM_PER_DEGREE, SLOT_COUNT, Float32Array
from tctoolkit.wind.size import EYEWALL_OUTER_RMW
from tctoolkit.wind.surface import SECTOR_COUNT, SurfaceFactors

# The rows of the states. MAX_CORRECTION bounds the correction by the knots, and is negative if there is none.
KM_PER_DEGREE_LON, PEAK_MS, EYEWALL_KM, DECAY, ASYMMETRY, ASYMMETRY_EAST, ASYMMETRY_NORTH = range(7)
LAT, LON, SPIN, REACH_KM, MAX_CORRECTION = range(7, 12)
# The rows of a group of substeps, after the interpolated rows of the states. Its positions are relative to
# the center of its segment.
INTERPOLATED_ROW_COUNT = 7
NORTH_KM, EAST_DEG, FRACTION, LOG_PEAK, LOG_EYEWALL, MAX_SQUARED_RADIUS = range(7, 13)
# The rows of a tile's table, after the logarithms of its factors by sector.
MAX_LOG_FACTOR, MIN_LOG_WIND, LAT_OFFSET, LON_OFFSET = range(SECTOR_COUNT, SECTOR_COUNT + 4)
# The rows of a block's extents.
CENTER_LAT, CENTER_LON, HALF_HEIGHT_KM, HALF_WIDTH_DEG, MIN_LOG_MARINE_WIND = range(5)

_MAX_SUBSTEP_COUNT = 8192


class PackedTiles(NamedTuple):
    """Points and their surface factors, contiguous by tile."""

    tables: Float32Array  # (tile, row, slot)
    extents: Float32Array  # (block, row, tile of the block)
    is_directional: BoolArray  # (tile)
    point_index: IntArray  # (tile, slot)


class PackedStorms(NamedTuple):
    """Concatenated storms. A segment starts at each state, and a storm's last segment has zero length."""

    offsets: IntArray  # (storm + 1): into the states
    states: Float32Array  # (row, state)
    knots: Float32Array  # (state, quadrant, knot, 2); empty if no state is corrected
    segments: NDArray[Any]  # (state): the records of `_summarize_segments`
    group_offsets: IntArray  # (state + 1): into the groups of substeps
    step_rmw: float


class KernelWorkspace(NamedTuple):
    """The buffers that the kernel reuses for each storm."""

    groups: Float32Array  # (group, row, substep)
    bounds: Float32Array  # (segment, tile of the block): on the logarithm of the marine wind
    first_segments: Float32Array  # (tile of the block): the segment with the highest bound
    wind_ms: Float32Array  # (slot)


def build_bisection_table() -> Float32Array:
    """Return (group, 2, substep): the fraction of a segment at which a substep lies, and that it bisects."""
    index = np.arange(1, _MAX_SUBSTEP_COUNT)
    gap = 0.5 ** np.floor(np.log2(index))
    table = np.insert([(index + 0.5) * gap - 1, gap], 0, [0, np.inf], axis=1)  # the start is always needed
    return np.ascontiguousarray(table.reshape(2, -1, SLOT_COUNT).swapaxes(0, 1), np.float32)


def pack_tiles(surface: SurfaceFactors) -> PackedTiles:
    """Arrange points and their surface factors by tile."""
    tiles = surface.points.tiles
    log_factors = np.log2(surface.factors[tiles.point_index]).transpose(0, 2, 1)
    max_log_factor, min_log_wind = log_factors.max(axis=1), np.log2(surface.min_wind_ms[tiles.point_index])
    point_rows = np.stack([max_log_factor, min_log_wind, tiles.lat_offset, tiles.lon_offset], axis=1)
    # A wider tile could lie both east and west of a storm, around the globe, so it gets no bound.
    half_width = np.where(tiles.half_width > 90, 360, tiles.half_width)
    min_log_marine_wind = (min_log_wind - max_log_factor).min(axis=1)
    rows = [tiles.lat, tiles.lon, tiles.half_height * PLANAR_KM_PER_DEGREE, half_width, min_log_marine_wind]
    extents = np.pad(np.array(rows, np.float32), [(0, 0), (0, -len(tiles.lat) % SLOT_COUNT)], "edge")
    extents[MIN_LOG_MARINE_WIND, len(tiles.lat) :] = np.inf  # no storm visits the padding
    return PackedTiles(
        tables=np.ascontiguousarray(np.concatenate([log_factors, point_rows], axis=1)),
        extents=np.ascontiguousarray(extents.reshape(len(rows), -1, SLOT_COUNT).swapaxes(0, 1)),
        is_directional=(log_factors.min(axis=1) < max_log_factor).any(axis=1),
        point_index=tiles.point_index,
    )


def pack_storms(
    states: Float32Array, knots: Float32Array, offsets: IntArray, step_rmw: float
) -> PackedStorms:
    """Summarize the segments between `states` (row, state), and count their substeps."""
    end_index = np.minimum(np.arange(offsets[-1]) + 1, np.repeat(offsets[1:] - 1, np.diff(offsets)))
    segments = _summarize_segments(states, end_index, float(step_rmw))
    gap_count = np.clip(segments["gap_km"] / segments["min_gap_km"], 1, _MAX_SUBSTEP_COUNT - 1)
    _, bisection_count = np.frexp(gap_count)
    group_offsets = compute_offsets(np.maximum((1 << bisection_count) // SLOT_COUNT, 1))
    return PackedStorms(offsets, states, knots, segments, group_offsets, float(step_rmw))


def create_workspace(storms: PackedStorms) -> KernelWorkspace:
    """Allocate the buffers for one thread."""
    max_group_count = np.diff(storms.group_offsets[storms.offsets]).max()
    return KernelWorkspace(
        groups=np.empty((max_group_count, MAX_SQUARED_RADIUS + 1, SLOT_COUNT), np.float32),
        bounds=np.empty((np.diff(storms.offsets).max(), SLOT_COUNT), np.float32),
        first_segments=np.empty(SLOT_COUNT, np.float32),
        wind_ms=np.empty(SLOT_COUNT, np.float32),
    )


def _summarize_segments(start: Float32Array, end_index: IntArray, step_rmw: float) -> NDArray[Any]:
    """Return a record for each segment: its geometry, and the extremes of the states along it."""
    end = start.take(end_index, axis=1)
    low, high, center, change = np.minimum(start, end), np.maximum(start, end), (start + end) / 2, end - start
    east_km, north_km = change[LON] * low[KM_PER_DEGREE_LON], change[LAT] * PLANAR_KM_PER_DEGREE
    length_km = np.maximum(_compute_norm(east_km, north_km), 1e-6)
    asymmetry_radius = _compute_norm(change[ASYMMETRY_EAST], change[ASYMMETRY_NORTH]) / 2
    fields = {
        "end_index": end_index.astype(np.uint32),
        "lat": center[LAT],
        "lon": center[LON],
        "east_deg": change[LON],
        "east_km": east_km,
        "north_km": north_km,
        "length_km": length_km,
        "gap_km": length_km + abs(change[EYEWALL_KM]),
        "min_gap_km": low[EYEWALL_KM] * (step_rmw / EYEWALL_OUTER_RMW),  # a gap this short is not bisected
        "spin": start[SPIN],
        # The profile that bounds every state of the segment.
        "km_per_degree_lon": low[KM_PER_DEGREE_LON],
        "log_peak": np.log2(high[PEAK_MS]),
        "eyewall_km": high[EYEWALL_KM],
        "log_eyewall": np.log2(high[EYEWALL_KM]),
        "decay": low[DECAY],
        "asymmetry_east": center[ASYMMETRY_EAST],
        "asymmetry_north": center[ASYMMETRY_NORTH],
        "asymmetry_offset": asymmetry_radius - low[ASYMMETRY],
        "reach_km": high[REACH_KM],
        "max_correction": high[MAX_CORRECTION],
    }
    return np.rec.fromarrays(list(fields.values()), names=list(fields)).view(np.ndarray)


def _compute_norm(east: Float32Array, north: Float32Array) -> Float32Array:
    """Do as `np.hypot`, which is several times slower."""
    return np.sqrt(east * east + north * north)
