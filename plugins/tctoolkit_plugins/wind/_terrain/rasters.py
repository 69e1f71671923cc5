"""Sampling of rasters along the upwind direction of each wind sector, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import FloatArray, IntArray, create_file_error
from tctoolkit.wind import SECTOR_COUNT, Float32Array, Points

ValueConverter = Callable[[NDArray[Any]], NDArray[Any]]

_BLOCK_SIZE = 256
_MAX_UNSPLIT_CELL_COUNT = 4 * _BLOCK_SIZE**2
_CHUNK_SIZE = 8192


class Raster:
    """The first band of an open raster, in any coordinate reference system.

    Parameters
    ----------
    dataset : rasterio.DatasetReader
    convert : callable, optional
        Maps the valid cell values to the quantity that is interpolated, such as classes to roughness.
    """

    def __init__(self, dataset: Any, convert: ValueConverter | None = None) -> None:
        self._dataset, self._convert = dataset, convert
        self._is_global = dataset.crs.is_geographic and np.isclose(
            dataset.bounds.right - dataset.bounds.left, 360
        )

    def sample_values(self, lat: FloatArray, lon: FloatArray) -> Float32Array:
        """Interpolate bilinearly at positions of any one shape. The result is NaN where there is no data."""
        height, width = self._dataset.shape
        column, row = self._find_cell_coordinates(lat.ravel(), lon.ravel())
        values = np.full(lat.size, np.nan, np.float32)
        inside = np.flatnonzero((row >= 0) & (row <= height) & (column >= 0) & (column <= width))
        row, column = np.clip(row[inside] - 0.5, 0, height - 1), column[inside] - 0.5
        column = column + width * (column < 0) if self._is_global else np.clip(column, 0, width - 1)
        top, left = row.astype(np.int64), np.minimum(column.astype(np.int64), width - 1)
        down, right = (row - top).astype(np.float32), (column - left).astype(np.float32)
        for group in _group_by_block(top, left):
            values[inside[group]] = self._interpolate_block(
                top[group], left[group], down[group], right[group]
            )
        return values.reshape(lat.shape)

    def _find_cell_coordinates(self, lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the fractional column and row of each position."""
        dataset = self._dataset
        if dataset.crs.is_geographic:
            x, y = wrap_lon(lon, (dataset.bounds.left + dataset.bounds.right) / 2), lat
        else:
            from pyproj import Transformer

            projected = Transformer.from_crs("EPSG:4326", dataset.crs, always_xy=True).transform(
                wrap_lon(lon), lat
            )
            x, y = np.nan_to_num(projected, posinf=np.nan, neginf=np.nan, nan=np.nan)
        inverse = ~dataset.transform
        return inverse.a * x + inverse.b * y + inverse.c, inverse.d * x + inverse.e * y + inverse.f

    def _interpolate_block(
        self, top: IntArray, left: IntArray, down: Float32Array, right: Float32Array
    ) -> Float32Array:
        """Interpolate between the cells (top, left) and (top + 1, left + 1), which lie close together."""
        height, width = self._dataset.shape
        first_row, first_column, end_column = int(top.min()), int(left.min()), int(left.max()) + 2
        rows = (first_row, min(int(top.max()) + 2, height))
        grid = self._read_window(rows, (first_column, min(end_column, width)))
        if self._is_global and end_column > width:
            grid = np.hstack([grid, self._read_window(rows, (0, 1))])
        grid = np.pad(grid, (0, 1), "edge")
        row_length = grid.shape[1]
        index, flat = (top - first_row) * row_length + (left - first_column), grid.ravel()
        upper, lower = flat[index], flat[index + row_length]
        upper += right * (flat[index + 1] - upper)
        lower += right * (flat[index + row_length + 1] - lower)
        return np.asarray(upper + down * (lower - upper))

    def _read_window(self, rows: tuple[int, int], columns: tuple[int, int]) -> Float32Array:
        cells = self._dataset.read(1, window=(rows, columns), masked=True)
        is_valid = ~np.ma.getmaskarray(cells) & np.isfinite(cells.data)
        valid_values = cells.data[is_valid] * self._dataset.scales[0] + self._dataset.offsets[0]
        grid = np.full(cells.shape, np.nan, np.float32)
        grid[is_valid] = valid_values if self._convert is None else self._convert(valid_values)
        return grid


def _group_by_block(top: IntArray, left: IntArray) -> Sequence[IntArray | slice]:
    """Split cell indices into groups that each need only a small window of the raster."""
    if not len(top):
        return []
    if (np.ptp(top) + 1) * (np.ptp(left) + 1) <= _MAX_UNSPLIT_CELL_COUNT:
        return [slice(None)]
    block_index = (top // _BLOCK_SIZE) * (left.max() + 1) + left // _BLOCK_SIZE
    order = np.argsort(block_index, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(block_index[order])) + 1)


@contextmanager
def open_raster(path: Path, convert: ValueConverter | None = None) -> Iterator[Raster]:
    """Open a GeoTIFF. Read errors become a `TctError` that names `path`; `convert` is as for `Raster`."""
    import warnings

    import rasterio

    if not path.is_file():
        raise create_file_error(path, "no such file")
    try:
        with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
            # Other drivers, such as VRT, can make GDAL read other files and URLs.
            dataset = rasterio.open(path, driver="GTiff")
        with dataset:
            if dataset.crs is None:
                raise create_file_error(path, "the raster has no coordinate reference system")
            yield Raster(dataset, convert)
    except rasterio.errors.RasterioError as error:
        raise create_file_error(path, f"cannot read it as a GeoTIFF: {error}") from error


def iterate_point_chunks(points: Points) -> Iterator[IntArray]:
    """Yield the indices of neighbouring points, in chunks that bound the memory of their upwind samples."""
    if len(points):
        order = points.tiles.point_index.ravel()[: len(points)]
        yield from np.split(order, range(_CHUNK_SIZE, len(order), _CHUNK_SIZE))


def compute_upwind_positions(
    lat: FloatArray, lon: FloatArray, distances_km: FloatArray, rotation_deg: float = 0.0
) -> tuple[FloatArray, FloatArray]:
    """Return the latitudes and longitudes, of shape (point, sector, distance), upwind of each point.

    `rotation_deg` turns the directions clockwise from the centers of the sectors.
    """
    bearings = np.radians(rotation_deg + 360 / SECTOR_COUNT * np.arange(SECTOR_COUNT))[:, None]
    lat, lon, distances_deg = lat[:, None, None], lon[:, None, None], distances_km / KM_PER_DEGREE
    upwind_lat = np.clip(lat + np.cos(bearings) * distances_deg, -90, 90)
    return upwind_lat, lon + np.sin(bearings) * distances_deg / np.maximum(np.cos(np.radians(lat)), 0.01)
