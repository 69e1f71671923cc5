"""Counts of storm passages on a grid."""

from typing import TYPE_CHECKING

import numpy as np

from tctoolkit.geo import Box, Grid, to_cartesian_km
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PASSAGE_RADIUS_KM = 100.0
"""The distance within which a storm's center counts toward the frequency at a point."""

_MAX_REGIONAL_EXTENT_DEGREES = 30
_HALF_CELL_MARGIN_KM = 50


def is_basin_scale(box: Box) -> bool:
    """Test whether `box` is large enough to be scored and mapped at the coarser resolution."""
    return max(box.east - box.west, box.north - box.south) > _MAX_REGIONAL_EXTENT_DEGREES


def count_cell_passages(hourly_tracks: Tracks, grid: Grid, min_wind_kt: float) -> FloatArray:
    """Count the storms whose center crosses each cell.

    Parameters
    ----------
    hourly_tracks
        Tracks with a time step short enough not to skip cells.
    grid
        The cells.
    min_wind_kt
        Only fixes with at least this wind count.

    Returns
    -------
    ndarray of shape `grid.shape`
    """
    return _count_storms_by_cell(_build_visit_matrix(hourly_tracks, grid, min_wind_kt), grid)


def count_nearby_passages(
    hourly_tracks: Tracks, box: Box, min_wind_kt: float, resolution_deg: float | None = None
) -> tuple[Grid, FloatArray]:
    """Count the storms whose center passes within about `PASSAGE_RADIUS_KM` of each cell center.

    Parameters
    ----------
    hourly_tracks, min_wind_kt
        As in `count_cell_passages`.
    box
        The area to cover.
    resolution_deg
        The cell size. By default it is 0.5° for a basin-scale box, and otherwise 0.25°.

    Returns
    -------
    grid : Grid
    counts : ndarray of shape `grid.shape`
    """
    from scipy.spatial import KDTree

    resolution_deg = resolution_deg or (0.5 if is_basin_scale(box) else 0.25)
    grid = Grid.cover_box(box, resolution_deg)
    padded_grid = Grid.cover_box(box.pad_by_km(PASSAGE_RADIUS_KM + _HALF_CELL_MARGIN_KM), resolution_deg)
    padded_tree, tree = (
        KDTree(to_cartesian_km(cells.lat[:, None], cells.lon).reshape(-1, 3)) for cells in (padded_grid, grid)
    )
    pairs = padded_tree.sparse_distance_matrix(tree, PASSAGE_RADIUS_KM, output_type="ndarray")
    adjacency = _build_incidence_matrix(pairs["i"], pairs["j"], (padded_grid.cell_count, grid.cell_count))
    visits = _build_visit_matrix(hourly_tracks, padded_grid, min_wind_kt)
    return grid, _count_storms_by_cell(visits @ adjacency, grid)


def _build_visit_matrix(tracks: Tracks, grid: Grid, min_wind_kt: float) -> csr_array:
    """Return a boolean matrix of shape (storm_count, cell_count)."""
    rows = np.flatnonzero(tracks.wind_kt >= min_wind_kt)
    cell_index = grid.find_cell_index(tracks.lat[rows], tracks.lon[rows])
    storm_index = tracks.storm_index[rows]
    # Most steps stay in their cell, and would only lengthen the sort.
    is_entry = cell_index >= 0
    is_entry[1:] &= (cell_index[1:] != cell_index[:-1]) | (storm_index[1:] != storm_index[:-1])
    entries = np.flatnonzero(is_entry)
    return _build_incidence_matrix(storm_index[entries], cell_index[entries], (len(tracks), grid.cell_count))


def _count_storms_by_cell(visits: csr_array, grid: Grid) -> FloatArray:
    return np.bincount(visits.indices, minlength=grid.cell_count).reshape(grid.shape).astype(float)


def _build_incidence_matrix(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> csr_array:
    """Return a sparse matrix that is true at each (row, column) pair; pairs may repeat."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
