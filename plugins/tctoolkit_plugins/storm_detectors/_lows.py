"""Finds and measures the lows in a tile of sea level pressure or geopotential height."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from tctoolkit.geo import KM_PER_DEGREE, compute_distance_km, to_cartesian_km
from tctoolkit.interfaces import Candidates
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit.scene import PixelArray, Tile

PRESSURE_CHANNELS = ("sea_level_pressure", "height_850", "height_700", "height")
"""In order of preference. `height` is at 700 hPa."""
_METRES_PER_HPA = 8.5
"""The hydrostatic thickness of 1 hPa near the surface, which converts height differences to pressure."""
_AMBIENT_PRESSURE_HPA = 1010.0
_AMBIENT_RADIUS_DEG = 5.5
_MIN_POSITION_ERROR_KM = 40.0


@dataclass(frozen=True)
class Neighbourhood:
    """The cells of a tile around one cell, with their great-circle distances from it in degrees."""

    slices: tuple[slice, slice]
    center: tuple[int, int]
    distance_deg: FloatArray

    @classmethod
    def from_cell(cls, tile: Tile, row: int, column: int, radius_deg: float) -> Neighbourhood:
        """Cover a circle of `radius_deg` around a cell, and at least one more cell on each side."""
        lat, lon = tile.lat[row], tile.lon[column]
        lon_radius_deg = radius_deg / np.cos(np.radians(min(abs(lat) + radius_deg, 85)))
        rows, columns = _find_slice(tile.lat, lat, radius_deg), _find_slice(tile.lon, lon, lon_radius_deg)
        distance_km = compute_distance_km(lat, lon, tile.lat[rows, None], tile.lon[columns])
        return cls((rows, columns), (row - rows.start, column - columns.start), distance_km / KM_PER_DEGREE)

    def select_circle(self, field: PixelArray, radius_deg: float) -> PixelArray:
        """Return the neighbourhood's part of a tile's `field`, with NaN beyond `radius_deg`."""
        return np.where(self.distance_deg <= radius_deg, field[self.slices], np.float32(np.nan))


def get_pressure_hpa(tile: Tile) -> PixelArray:
    """Return the sea level pressure of `tile`, or its height scaled so that differences are in hPa."""
    channel = next(name for name in PRESSURE_CHANNELS if name in tile.values)
    return tile.values[channel] / np.float32(1 if channel == "sea_level_pressure" else _METRES_PER_HPA)


def get_spacing_deg(tile: Tile) -> float:
    """Return the larger of the mean latitude and longitude spacings of `tile`."""
    return float(max(np.diff(tile.lat).mean(), np.diff(tile.lon).mean()))


def find_minima(tile: Tile, pressure_hpa: PixelArray, merge_radius_deg: float) -> IntArray:
    """Find the local minima that have no lower minimum within `merge_radius_deg`.

    Returns
    -------
    ndarray of shape (minimum_count, 2)
        Rows and columns, lowest minimum first. Cells next to an edge or to missing data are excluded.
    """
    filled = np.nan_to_num(pressure_hpa, nan=-np.inf)
    lowest = ndimage.minimum_filter(filled, 3, mode="constant", cval=-np.inf)
    is_minimum = (filled == lowest) & np.isfinite(lowest) & (filled < ndimage.maximum_filter(filled, 3))
    cells = np.argwhere(is_minimum)[np.argsort(filled[is_minimum], kind="stable")]
    points_km = to_cartesian_km(tile.lat[cells[:, 0]], tile.lon[cells[:, 1]])
    pairs = KDTree(points_km).query_pairs(merge_radius_deg * KM_PER_DEGREE, output_type="ndarray")
    return np.asarray(np.delete(cells, pairs.max(axis=1), axis=0))


def compute_depth_hpa(tile: Tile, pressure_hpa: PixelArray, row: int, column: int) -> float:
    """Return the mean pressure within 5.5° of a cell, minus the cell's pressure."""
    neighbourhood = Neighbourhood.from_cell(tile, row, column, _AMBIENT_RADIUS_DEG)
    return float(
        np.nanmean(neighbourhood.select_circle(pressure_hpa, _AMBIENT_RADIUS_DEG)) - pressure_hpa[row, column]
    )


def build_candidates(
    tile: Tile, pressure_hpa: PixelArray, cells: IntArray, probability: FloatArray
) -> Candidates:
    """Describe the minima at (n, 2) `cells`, with centers refined by a parabola along each axis."""
    rows, columns = cells.T
    center_hpa = pressure_hpa[rows, columns].astype(float)

    def refine_coordinate(
        axis: FloatArray, indices: IntArray, before: PixelArray, after: PixelArray
    ) -> FloatArray:
        curvature = np.maximum(before - 2 * center_hpa + after, 1e-6)
        offsets = (before - after) / (2 * curvature)
        return np.asarray(np.interp(indices + offsets.clip(-0.5, 0.5), np.arange(len(axis)), axis))

    lat = refine_coordinate(tile.lat, rows, pressure_hpa[rows - 1, columns], pressure_hpa[rows + 1, columns])
    lon = refine_coordinate(
        tile.lon, columns, pressure_hpa[rows, columns - 1], pressure_hpa[rows, columns + 1]
    )
    if "sea_level_pressure" not in tile.values:
        center_hpa = _AMBIENT_PRESSURE_HPA - np.array(
            [compute_depth_hpa(tile, pressure_hpa, *cell) for cell in cells]
        )
    # A position that is uniform within a cell has a standard deviation of 0.29 cells.
    error_km = np.hypot(_MIN_POSITION_ERROR_KM, 0.29 * get_spacing_deg(tile) * KM_PER_DEGREE)
    return Candidates(
        lat, lon, probability, pressure_hpa=center_hpa, position_error_km=np.full(len(lat), error_km)
    )


def _find_slice(axis: FloatArray, center: float, radius: float) -> slice:
    start, stop = np.searchsorted(axis, [center - radius - 1e-6, center + radius + 1e-6])
    return slice(max(int(start) - 1, 0), int(stop) + 1)
