"""The points at which wind is computed: the cells of a grid, scattered sites, or both."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import FloatArray, IntArray

Float32Array = NDArray[np.float32]

PLANAR_KM_PER_DEGREE = 111.12
"""Wind models measure on a plane around the storm's center, at 60 nmi per degree as CLIMADA does."""

SLOT_COUNT = 32
"""The number of points in a tile."""


class Tiles(NamedTuple):
    """Points in compact groups of equal size, in strips from south to north. All angles are in degrees."""

    point_index: IntArray  # (tile, slot): the last tile is padded with copies of its last point
    lat_offset: Float32Array  # (tile, slot): from the tile's center, which keeps single precision accurate
    lon_offset: Float32Array
    lat: FloatArray  # (tile): the center
    lon: FloatArray
    half_height: FloatArray
    half_width: FloatArray
    south: FloatArray  # (tile): non-decreasing bounds on the tile's latitudes, for binary search
    north: FloatArray


class Points:
    """Positions at which to compute wind. Reuse an instance: it caches what the wind models derive from it.

    Parameters
    ----------
    lat, lon : array-like
        In degrees, of equal size. They are flattened to the shape (point,).
    elevation_m : array-like, optional
        The elevation of the ground, for terrain models. By default, or where it is NaN, they use their grid.
    """

    def __init__(self, lat: ArrayLike, lon: ArrayLike, elevation_m: ArrayLike | None = None) -> None:
        self.lat: FloatArray = np.asarray(lat, float).ravel()
        self.lon: FloatArray = wrap_lon(lon).ravel()
        self.elevation_m: FloatArray = np.full(
            len(self.lat), np.nan if elevation_m is None else np.ravel(elevation_m), float
        )

    @classmethod
    def from_grid(cls, lat: ArrayLike, lon: ArrayLike) -> Self:
        """Create a point for each pair of the axes `lat` and `lon`, so that values reshape to (lat, lon)."""
        return cls(*np.meshgrid(np.asarray(lat), np.asarray(lon), indexing="ij"))

    def __len__(self) -> int:
        return len(self.lat)

    @cached_property
    def box(self) -> Box:
        """The smallest box that contains the points."""
        return Box.around(self.lat, self.lon)

    @cached_property
    def tiles(self) -> Tiles:
        """The points grouped for the kernels: strips of latitude, each divided from west to east."""
        box, lon = self.box, self.box.unwrap_lon(self.lon)
        tile_count = -(-len(self) // SLOT_COUNT)
        aspect_ratio = (box.east - box.west + 0.1) / (box.north - box.south + 0.1)
        tiles_per_strip = int(np.clip(round(np.sqrt(tile_count * aspect_ratio)), 1, tile_count))
        lat_order = np.argsort(self.lat, kind="stable")
        strip_index = np.arange(len(self)) // (tiles_per_strip * SLOT_COUNT)
        order = lat_order[np.lexsort((lon[lat_order], strip_index))]
        point_index = np.pad(order, (0, -len(self) % SLOT_COUNT), "edge").reshape(tile_count, SLOT_COUNT)

        slot_lat, slot_lon = self.lat[point_index], lon[point_index]
        south, north = slot_lat.min(axis=1), slot_lat.max(axis=1)
        west, east = slot_lon.min(axis=1), slot_lon.max(axis=1)
        center_lat, center_lon = (south + north) / 2, (west + east) / 2
        return Tiles(
            point_index=point_index,
            lat_offset=(slot_lat - center_lat[:, None]).astype(np.float32),
            lon_offset=(slot_lon - center_lon[:, None]).astype(np.float32),
            lat=center_lat,
            lon=center_lon,
            half_height=(north - south) / 2,
            half_width=(east - west) / 2,
            south=np.minimum.accumulate(south[::-1])[::-1].copy(),
            north=np.maximum.accumulate(north),
        )
