"""Locates points on a curvilinear grid, which has 2-D latitude and longitude arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tctoolkit.geo.sphere import to_cartesian_km
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    import xarray as xr
    from scipy.spatial import KDTree

# The grid is smooth, so a subsample of its cells is enough to locate any point.
_MAX_NODES_PER_AXIS = 128
_MAX_DISTANCE_IN_NODE_SPACINGS = 1.5


@dataclass(frozen=True, eq=False)
class CurvilinearGrid:
    """A regular subsample of the cells (the nodes) of a swath or model grid.

    Attributes
    ----------
    lat, lon : ndarray of shape (node_rows, node_columns)
        Node positions in degrees, NaN where invalid.
    strides : tuple of int
        The number of source rows and columns between adjacent nodes.
    """

    lat: FloatArray
    lon: FloatArray
    strides: tuple[int, int]

    @classmethod
    def from_coordinates(
        cls, lat: xr.Variable[Any, Any, Any], lon: xr.Variable[Any, Any, Any]
    ) -> CurvilinearGrid:
        """Subsample the (y, x) variables `lat` and `lon`, in degrees."""
        row_stride, column_stride = (size // _MAX_NODES_PER_AXIS + 1 for size in lat.shape)
        node_lat = lat[::row_stride, ::column_stride].values.astype(float)
        node_lon = lon[::row_stride, ::column_stride].values.astype(float)
        is_on_earth = (np.abs(node_lat) <= 90) & (np.abs(node_lon) <= 360)
        return cls(
            np.where(is_on_earth, node_lat, np.nan),
            np.where(is_on_earth, node_lon, np.nan),
            (row_stride, column_stride),
        )

    @cached_property
    def is_valid(self) -> BoolArray:
        """Mask of the nodes that have a position, and whose neighbours have one."""
        return np.asarray(np.isfinite(self.lat + sum(np.gradient(self.lat))))

    def project_points(self, lon: FloatArray, lat: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Convert positions to fractional indices by linearizing the grid at the nearest node.

        Parameters
        ----------
        lon, lat : ndarray
            Positions in degrees, of equal shape.

        Returns
        -------
        column, row : ndarray
            Indices into the source grid, NaN far outside it.
        """
        tree, node_indices, jacobians_km = self._search_index
        points_km = to_cartesian_km(lat, lon).reshape(-1, 3)
        distance_km, nearest = tree.query(np.nan_to_num(points_km))
        unique_nodes, inverse = np.unique(nearest, return_inverse=True)
        inverse_jacobians = np.linalg.pinv(jacobians_km[unique_nodes])[inverse]
        node_offsets = np.einsum("nij,nj->ni", inverse_jacobians, points_km - tree.data[nearest])
        node_spacing_km = np.linalg.norm(jacobians_km[nearest], axis=1).max(1)
        is_near = distance_km < _MAX_DISTANCE_IN_NODE_SPACINGS * node_spacing_km
        cell_indices = (node_indices[nearest] + node_offsets) * self.strides
        row, column = np.where(is_near, cell_indices.T, np.nan)
        return column.reshape(np.shape(lat)), row.reshape(np.shape(lat))

    @cached_property
    def _search_index(self) -> tuple[KDTree, IntArray, FloatArray]:
        """A k-d tree of the valid nodes, their (row, column) indices and their (3, 2) Jacobians in km."""
        from scipy.spatial import KDTree

        nodes_km = to_cartesian_km(self.lat, self.lon)
        jacobians_km = np.stack([np.gradient(nodes_km, axis=axis) for axis in (0, 1)], axis=-1)
        return KDTree(nodes_km[self.is_valid]), np.argwhere(self.is_valid), jacobians_km[self.is_valid]
