"""Reads whole frames as overlapping latitude-longitude tiles, in bounded memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene.grid import Axis, Cutout, PixelArray, SourceGrid
from tctoolkit.scene.layer import SIMULATED_WARNING, Layer, NativeGrid

_MAX_CORE_SIDE_CELLS = 2400
_MAX_CORE_SIDE_DEG = 180
_MIN_TILE_SIDE_CELLS = 3
_PROBE_STEP_DEG = 1.0


@dataclass(frozen=True)
class Tile:
    """Part of one frame on a rectilinear latitude-longitude grid.

    Attributes
    ----------
    time : numpy.datetime64
        The UTC time of the frame.
    lat : ndarray of shape (row_count,)
        Ascending latitudes in degrees, so row 0 is the southern edge.
    lon : ndarray of shape (column_count,)
        Ascending longitudes in degrees. They are continuous, and so may be outside -180 to 180.
    values : mapping of str to ndarray of shape (row_count, column_count)
        The channels, NaN where there are no data. As in `Scene.sample`, cold cloud has high image values, so
        temperatures are negated. Vorticity keeps its sign. Images are not repaired.
    core : Box
        The area for which this tile is responsible. The rest is a margin that overlaps other tiles.
    image_units : {"K", "degC", "counts"}
    is_polarity_known : bool
        False if the image may be inverted, because its source does not say which end is cold.
    """

    time: np.datetime64
    lat: FloatArray
    lon: FloatArray
    values: Mapping[str, PixelArray]
    core: Box
    image_units: str = "K"
    is_polarity_known: bool = True


class FrameSource(NamedTuple):
    """One frame of a layer, and the channels to read from it."""

    layer: Layer
    frame_index: int
    channels: Collection[str]


class _Samples(NamedTuple):
    lat: FloatArray
    lon: FloatArray
    values: dict[str, PixelArray]


def resolve_frame(source: FrameSource) -> list[FrameSource]:
    """Replace the frame of a deferred layer with the frames of its files. It may download them."""
    if source.layer.fetch_layers is None:
        return [source]
    time = source.layer.times[source.frame_index]
    resolved = []
    for layer in source.layer.fetch_layers(time):
        if layer.simulated:
            log_warning(SIMULATED_WARNING)
        channels = [channel for channel in source.channels if channel in layer.channels]
        frame_indices = np.flatnonzero(layer.times == time)
        if channels and len(frame_indices):
            resolved.append(FrameSource(layer, int(frame_indices[0]), channels))
    return resolved


def iterate_tiles(
    primary: FrameSource,
    auxiliaries: Sequence[FrameSource],
    area: Box,
    resolution_deg: float,
    margin_km: float,
) -> Iterator[Tile]:
    """Read the part of one frame that is in an area.

    Parameters
    ----------
    primary : FrameSource
        The frame that defines the extent and the grid. A latitude-longitude grid keeps its cells, which are
        averaged in blocks if they are at most half of `resolution_deg`. Any other grid is resampled.
    auxiliaries : sequence of FrameSource
        Frames at the same time whose channels are added, on the grid of `primary`.
    area : Box
        The area that the cores of the tiles partition.
    resolution_deg : float
        The finest grid spacing that is needed.
    margin_km : float
        The width of the margin around each core.
    """
    layer = primary.layer
    extent = _find_extent(layer)
    if extent is None:
        return
    cell_size_deg = (
        resolution_deg if layer.native is None else _estimate_cell_size_deg(layer.native.grid, extent)
    )
    for core in _partition_area(area, extent, min(_MAX_CORE_SIDE_CELLS * cell_size_deg, _MAX_CORE_SIDE_DEG)):
        bounds = _add_margin(core, margin_km)
        samples = _read_native_cells(primary, bounds, resolution_deg)
        if samples is None:
            step_deg = max(resolution_deg, cell_size_deg)
            lat = np.arange(bounds.south, bounds.north + step_deg / 2, step_deg)
            lon = np.arange(bounds.west, bounds.east + step_deg / 2, step_deg)
            samples = _Samples(lat, lon, _resample_channels(primary, lat, lon))
        lat, lon, values = samples
        if not values:
            continue
        for source in auxiliaries:
            cells = _read_native_cells(source, bounds, resolution_deg)
            is_aligned = (
                cells is not None and np.array_equal(cells.lat, lat) and np.array_equal(cells.lon, lon)
            )
            values |= cells.values if cells and is_aligned else _resample_channels(source, lat, lon)
        if "image" in values and not layer.cold_is_high:
            values["image"] = -values["image"]
        time = layer.times[primary.frame_index]
        yield Tile(time, lat, lon, values, core, layer.image_units, layer.is_polarity_known)


def _find_extent(layer: Layer) -> Box | None:
    """Return the bounding box of a layer, or None if it covers no point of a 1° grid."""
    if layer.native is not None and layer.native.grid.projection is None:
        grid = layer.native.grid
        west, east = (-180, 180) if grid.is_periodic else grid.x.values[[0, -1]]
        return Box.from_edges(west, grid.y.values[0], east, grid.y.values[-1])
    lat, lon = np.mgrid[-89:90:_PROBE_STEP_DEG, -180:180:_PROBE_STEP_DEG]
    is_covered = layer.covers(lat, lon)
    return Box.around(lat[is_covered], lon[is_covered]).padded(_PROBE_STEP_DEG) if is_covered.any() else None


def _estimate_cell_size_deg(grid: SourceGrid, extent: Box) -> float:
    """Estimate the spacing of the finest cells."""
    if grid.projection is None:
        return float(min(np.median(np.diff(axis.values)) for axis in (grid.y, grid.x)))
    lat, lon = np.meshgrid(
        np.linspace(extent.south, extent.north, 32), np.linspace(extent.west, extent.east, 32)
    )
    step_deg = 0.01
    shifts = np.subtract(
        grid.find_indices(lat + step_deg, wrap_lon(lon)), grid.find_indices(lat, wrap_lon(lon))
    )
    return float(step_deg / np.fmax.reduce(np.hypot(*shifts), axis=None, initial=step_deg / 10))


def _partition_area(area: Box, extent: Box, max_side_deg: float) -> Iterator[Box]:
    """Divide the intersection of two boxes, which may have two parts, into equal boxes."""
    south, north = max(area.south, extent.south), min(area.north, extent.north)
    if area.east - area.west >= 360:
        lon_ranges = [(extent.west, extent.east)]
    elif extent.east - extent.west >= 360:
        lon_ranges = [(area.west, area.east)]
    else:
        lon_ranges = [
            (max(area.west + shift, extent.west), min(area.east + shift, extent.east))
            for shift in (-360, 0, 360)
        ]

    def split_range(low: float, high: float) -> Iterator[tuple[float, float]]:
        part_count = max(int(np.ceil((high - low) / max_side_deg - 1e-6)), 0)
        return pairwise(np.linspace(low, high, part_count + 1))

    for west, east in lon_ranges:
        for (bottom, top), (left, right) in product(split_range(south, north), split_range(west, east)):
            yield Box.from_edges(left, bottom, right, top)


def _add_margin(core: Box, margin_km: float) -> Box:
    """Unlike `Box.pad_by_km`, keep the longitudes continuous with those of `core`."""
    margin_deg = margin_km / KM_PER_DEGREE
    lon_margin_deg = margin_deg / np.cos(np.radians(min(max(-core.south, core.north), 75)))
    return replace(
        core,
        west=core.west - lon_margin_deg,
        south=max(core.south - margin_deg, -89),
        east=core.east + lon_margin_deg,
        north=min(core.north + margin_deg, 89),
    )


def _read_native_cells(source: FrameSource, bounds: Box, resolution_deg: float) -> _Samples | None:
    """Read the cells in `bounds` without interpolation; None unless the grid is latitude-longitude."""
    native: NativeGrid | None = source.layer.native
    if native is None or native.grid.projection is not None:
        return None
    lon_shift = 360 * round((native.grid.center_lon - bounds.center_lon) / 360)
    y = native.grid.y.crop_to_range(bounds.south, bounds.north)
    x = native.grid.x.crop_to_range(bounds.west + lon_shift, bounds.east + lon_shift)
    if min(len(y.values), len(x.values)) < _MIN_TILE_SIDE_CELLS:
        return _Samples(y.values, x.values - lon_shift, {})
    corner_rows, corner_columns = (np.array([0.0, len(axis.values) - 1]) for axis in (y, x))
    values = native.read_channels(
        source.frame_index, Cutout(y, x, corner_rows, corner_columns), source.channels
    )
    factors = _compute_block_size(y, resolution_deg), _compute_block_size(x, resolution_deg)
    return _Samples(
        _average_blocks(y.values, factors[:1]),
        _average_blocks(x.values, factors[1:]) - lon_shift,
        {channel: _average_blocks(values[channel], factors) for channel in source.channels},
    )


def _compute_block_size(axis: Axis, resolution_deg: float) -> int:
    cells_per_block = int(resolution_deg / np.median(np.diff(axis.values)) + 1e-3)
    return max(min(cells_per_block, len(axis.values) // _MIN_TILE_SIDE_CELLS), 1)


def _average_blocks[Array: (FloatArray, PixelArray)](values: Array, block_shape: Sequence[int]) -> Array:
    for axis, block_size in enumerate(block_shape):
        if block_size > 1:
            block_count = values.shape[axis] // block_size
            blocks = values.swapaxes(0, axis)[: block_count * block_size]
            values = blocks.reshape(block_count, block_size, *blocks.shape[1:]).mean(1).swapaxes(0, axis)
    return values


def _resample_channels(source: FrameSource, lat: FloatArray, lon: FloatArray) -> dict[str, PixelArray]:
    layer, frame_index, channels = source
    grid_lat, grid_lon = np.meshgrid(lat, wrap_lon(lon), indexing="ij")
    if layer.native is None:
        values = layer.draw(frame_index, grid_lat, grid_lon, channels).values
        return {channel: values[channel] for channel in channels if channel in values}
    cutout = layer.native.grid.find_cutout(grid_lat, grid_lon)
    if cutout is None:
        return {}
    values = layer.native.read_channels(frame_index, cutout, channels)
    return {channel: cutout.resample_values(values[channel]) for channel in channels}
