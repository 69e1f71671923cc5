"""Finds the cells of a source grid that a window covers, and resamples them to the window's points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray

PixelArray = NDArray[np.float32]

type Projection = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]
"""Maps (longitude, latitude) in degrees to the grid's (x, y) coordinates."""

# Finite differences and scan-line detection need cells outside the window.
_MARGIN_CELLS = 10
_EDGE_TOLERANCE_CELLS = 1e-3


@dataclass(frozen=True)
class Axis:
    """One axis of a source grid.

    Attributes
    ----------
    values : ndarray of shape (cell_count,)
        Cell-center coordinates in ascending order.
    file_indices : ndarray of shape (cell_count,)
        The index of each cell in the file.
    """

    values: FloatArray
    file_indices: IntArray

    @classmethod
    def from_values(cls, values: ArrayLike) -> Axis:
        """Build an axis from 1-D coordinates in file order. Duplicates are dropped."""
        return cls(*np.unique(np.asarray(values, float), return_index=True))

    def find_indices(self, coordinates: FloatArray) -> FloatArray:
        """Return the fractional index into `values` of each of `coordinates`, NaN outside the axis."""
        tolerance = _EDGE_TOLERANCE_CELLS * (self.values[1] - self.values[0])
        is_inside = (self.values[0] - tolerance <= coordinates) & (coordinates <= self.values[-1] + tolerance)
        return np.where(is_inside, np.interp(coordinates, self.values, np.arange(len(self.values))), np.nan)

    def crop_to_indices(self, indices: FloatArray) -> tuple[Axis, FloatArray]:
        """Return the section that holds the fractional `indices` plus a margin, and the indices into it."""
        start = max(int(np.nanmin(indices)) - _MARGIN_CELLS, 0)
        section = slice(start, int(np.nanmax(indices)) + _MARGIN_CELLS + 2)
        return Axis(self.values[section], self.file_indices[section]), indices - start

    def crop_to_range(self, low: float, high: float) -> Axis:
        """Return the section whose values are from `low` to `high`."""
        section = slice(np.searchsorted(self.values, low), np.searchsorted(self.values, high, "right"))
        return Axis(self.values[section], self.file_indices[section])

    def split_contiguous_runs(self) -> list[IntArray]:
        """Split `file_indices` into runs that one slice can read: two if the axis wraps around."""
        is_break = np.abs(np.diff(self.file_indices)) != 1
        return np.split(self.file_indices, np.flatnonzero(is_break) + 1)


@dataclass(frozen=True)
class SourceGrid:
    """The grid on which a file stores its frames.

    Attributes
    ----------
    y, x : Axis
    projection : callable or None
        None if `y` and `x` are latitude and longitude.
    """

    y: Axis
    x: Axis
    projection: Projection | None = None

    @classmethod
    def from_lat_lon(cls, lat: ArrayLike, lon: ArrayLike) -> SourceGrid:
        """Build a grid from 1-D coordinates in degrees, in any order and any longitude convention."""
        x = Axis.from_values(Box.around(np.zeros_like(lon), lon).unwrap_lon(lon))
        is_global = x.values[0] + 360 - x.values[-1] < 1.5 * np.diff(x.values).max()
        if is_global:
            # Three periods of longitude, so that no window reaches an end of the axis.
            repeated_lon = np.concatenate([x.values + shift for shift in (-360, 0, 360)])
            x = Axis(repeated_lon, np.tile(x.file_indices, 3))
        return cls(Axis.from_values(lat), x)

    def find_indices(self, lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the fractional row and column of each position in degrees, NaN outside the grid."""
        if self.projection is not None:
            x, y = self.projection(lon, lat)
            return self.y.find_indices(np.asarray(y)), self.x.find_indices(np.asarray(x))
        return self.y.find_indices(lat), self.x.find_indices(wrap_lon(lon, self.center_lon))

    def contains_points(self, lat: FloatArray, lon: FloatArray) -> BoolArray:
        """Return whether each position, in degrees, is inside the grid."""
        rows, columns = self.find_indices(lat, lon)
        return np.isfinite(rows + columns)

    def find_cutout(self, lat: FloatArray, lon: FloatArray) -> Cutout | None:
        """Find the rectangle of cells that a window needs.

        Parameters
        ----------
        lat, lon : ndarray of shape (height, width)
            The window's pixel centers in degrees.

        Returns
        -------
        Cutout or None
            None if every point is outside the grid.
        """
        rows, columns = self.find_indices(lat, lon)
        if self.is_periodic:
            window_center_lon = wrap_lon(lon.flat[lon.size // 2], self.center_lon)
            columns = self.x.find_indices(wrap_lon(lon, window_center_lon))
        is_outside = np.isnan(rows + columns)
        if is_outside.all():
            return None
        y, rows = self.y.crop_to_indices(np.where(is_outside, np.nan, rows))
        x, columns = self.x.crop_to_indices(np.where(is_outside, np.nan, columns))
        return Cutout(y, x, rows, columns)

    @property
    def is_periodic(self) -> bool:
        """Whether the grid spans all longitudes, in which case `x` holds three periods."""
        return self.projection is None and bool(self.x.values[-1] - self.x.values[0] > 720)

    @property
    def center_lon(self) -> float:
        """The middle of the `x` axis of a latitude-longitude grid, in degrees."""
        return float(self.x.values[0] + self.x.values[-1]) / 2


@dataclass(frozen=True)
class Cutout:
    """The rectangle of source cells under a window, with a margin.

    Attributes
    ----------
    y, x : Axis
    rows, columns : ndarray of shape (height, width)
        The fractional indices of the window's points in the cutout, NaN outside the grid.
    """

    y: Axis
    x: Axis
    rows: FloatArray
    columns: FloatArray

    @property
    def interior(self) -> tuple[slice, slice]:
        """The row and column slices that exclude the margin."""
        rows, columns = (
            slice(int(np.nanmin(indices)), int(np.nanmax(indices)) + 2)
            for indices in (self.rows, self.columns)
        )
        return rows, columns

    def read_pixels(self, read_block: Callable[[range, range], PixelArray]) -> PixelArray:
        """Read the cutout as a (y, x) array with ascending axes.

        Parameters
        ----------
        read_block : callable
            Reads a range of rows and a range of columns, in file order.
        """

        def read_run(rows: IntArray, columns: IntArray) -> PixelArray:
            block = read_block(range(rows.min(), rows.max() + 1), range(columns.min(), columns.max() + 1))
            return block[:: 1 if rows[0] <= rows[-1] else -1, :: 1 if columns[0] <= columns[-1] else -1]

        row_runs, column_runs = self.y.split_contiguous_runs(), self.x.split_contiguous_runs()
        return np.asarray(
            np.block([[read_run(rows, columns) for columns in column_runs] for rows in row_runs])
        )

    def resample_values(self, values: NDArray[Any]) -> PixelArray:
        """Interpolate bilinearly to the window's points, after block-averaging a finer source grid.

        Parameters
        ----------
        values : ndarray of shape (len(y.values), len(x.values))

        Returns
        -------
        ndarray of shape (height, width)
        """
        row_factor = min(_estimate_cells_per_pixel(self.rows), len(values) // 2)
        column_factor = min(_estimate_cells_per_pixel(self.columns), values.shape[1] // 2)
        row_count, column_count = len(values) // row_factor, values.shape[1] // column_factor
        if row_factor * column_factor > 1:
            trimmed = values[: row_count * row_factor, : column_count * column_factor]
            values = trimmed.reshape(row_count, row_factor, column_count, column_factor).mean((1, 3))
        row, row_fraction = _split_index((self.rows + 0.5) / row_factor - 0.5, row_count)
        column, column_fraction = _split_index((self.columns + 0.5) / column_factor - 0.5, column_count)
        flat_values = values.ravel()

        def interpolate_along_row(left_index: IntArray) -> FloatArray:
            left, right = flat_values[left_index], flat_values[left_index + 1]
            return np.asarray(left + column_fraction * (right - left))

        corner_index = row * column_count + column
        first_row = interpolate_along_row(corner_index)
        second_row = interpolate_along_row(corner_index + column_count)
        return np.asarray(first_row + row_fraction * (second_row - first_row), np.float32)


def _estimate_cells_per_pixel(indices: FloatArray) -> int:
    steps = np.concatenate([np.diff(indices[:, ::8], axis=0).ravel(), np.diff(indices[::8]).ravel()])
    steps = np.abs(steps[np.isfinite(steps)])
    return max(int(2 * steps.mean() + 0.25), 1) if steps.size else 1


def _split_index(indices: FloatArray, cell_count: int) -> tuple[IntArray, FloatArray]:
    """Split fractional indices into integer and fractional parts."""
    indices = np.clip(indices, 0, cell_count - 1)
    integer_part = np.minimum(np.nan_to_num(indices), cell_count - 2).astype(np.int64)
    return integer_part, indices - integer_part
