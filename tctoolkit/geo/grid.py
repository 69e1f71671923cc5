"""A regular latitude-longitude grid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import FloatArray, IntArray

GRID_MAPPING_ATTRIBUTES = {
    "long_name": "coordinate reference system",
    "grid_mapping_name": "latitude_longitude",
    "semi_major_axis": 6378137.0,
    "inverse_flattening": 298.257223563,
    "crs_wkt": (
        'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
        'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
    ),
}
"""The attributes of the CF grid mapping variable that gives a NetCDF map its reference system, WGS 84."""


class Grid(NamedTuple):
    """A regular grid of square cells.

    Attributes
    ----------
    lat, lon : ndarray of shape (row_count,) and (column_count,)
        Ascending cell centers in degrees. Longitudes exceed 180 where the grid crosses the antimeridian.
    resolution_deg : float
        The cell size in degrees.
    """

    lat: FloatArray
    lon: FloatArray
    resolution_deg: float

    @classmethod
    def from_box(cls, box: Box, resolution_deg: float) -> Grid:
        """Create a grid whose first cell is centered on the south-west corner of `box`.

        Parameters
        ----------
        box
            The extent of the cell centers.
        resolution_deg
            The cell size in degrees.
        """
        return cls(*box.build_grid_axes(resolution_deg), resolution_deg)

    @classmethod
    def cover_box(cls, box: Box, resolution_deg: float) -> Grid:
        """Create the smallest grid that covers `box` and has cell edges at multiples of the resolution.

        Parameters
        ----------
        box
            The area to cover.
        resolution_deg
            The cell size in degrees.
        """
        lat_edges, lon_edges = box.rounded_out(resolution_deg).build_grid_axes(resolution_deg)
        half_cell_deg = resolution_deg / 2
        return cls(lat_edges[:-1] + half_cell_deg, lon_edges[:-1] + half_cell_deg, resolution_deg)

    @property
    def shape(self) -> tuple[int, int]:
        """The row count and the column count."""
        return len(self.lat), len(self.lon)

    @property
    def cell_count(self) -> int:
        """The number of cells."""
        return len(self.lat) * len(self.lon)

    def find_cell_index(self, lat: ArrayLike, lon: ArrayLike) -> IntArray:
        """Find the cell that contains each position.

        Parameters
        ----------
        lat, lon : array-like of shape (position_count,)
            Finite positions in degrees, in any longitude convention.

        Returns
        -------
        ndarray of shape (position_count,)
            The row-major flat index of the cell, or -1 for a position outside the grid.
        """
        row_count, column_count = self.shape
        unwrapped_lon = wrap_lon(lon, (self.lon[0] + self.lon[-1]) / 2)
        row = np.floor((np.asarray(lat) - self.lat[0]) / self.resolution_deg + 0.5).astype(np.int64)
        column = np.floor((unwrapped_lon - self.lon[0]) / self.resolution_deg + 0.5).astype(np.int64)
        is_inside = (row >= 0) & (row < row_count) & (column >= 0) & (column < column_count)
        return np.where(is_inside, row * column_count + column, -1)
