"""A latitude-longitude box that may cross the antimeridian."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.geo.sphere import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import BoolArray, FloatArray
from tctoolkit.runtime.errors import TctError

_EDGE_TOLERANCE = 1e-6
_EDGE_DECIMALS = 9


@dataclass(frozen=True)
class Box:
    """A latitude-longitude box.

    Attributes
    ----------
    west, south, east, north : float
        The edges in degrees. `west` is in [-180, 180) and `east` is at least `west`, so `east` exceeds 180
        if the box crosses the antimeridian.
    """

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def from_edges(cls, west: float, south: float, east: float, north: float) -> Box:
        """Create a box that extends eastward from `west` to `east`.

        Parameters
        ----------
        west, south, east, north
            The edges in degrees, in any longitude convention. Latitudes are clipped to the poles.
        """
        width_deg = 360.0 if east - west >= 360 else (east - west) % 360
        west = float(wrap_lon(west))
        edges = (west, max(south, -90), west + width_deg, min(north, 90))
        return cls(*(round(float(edge), _EDGE_DECIMALS) for edge in edges))

    @classmethod
    def parse(cls, text: str) -> Box:
        """Parse `text` of the form `WEST,SOUTH,EAST,NORTH` in degrees; raise `TctError` if it is invalid."""
        try:
            west, south, east, north = map(float, re.split(r"[,;\s]+", text.strip("[]() ")))
        except ValueError:
            raise TctError(f"box {text}: write it as WEST,SOUTH,EAST,NORTH in degrees") from None
        if not (-90 <= south < north <= 90 and abs(west) <= 360 and abs(east) <= 360 and west != east):
            raise TctError(f"box {text}: WEST,SOUTH,EAST,NORTH needs a width, and -90 <= south < north <= 90")
        if west > east and (east - west) % 360 > 180:
            raise TctError(f"box {text}: west and east look swapped; write it as WEST,SOUTH,EAST,NORTH")
        return cls.from_edges(west, south, east, north)

    @classmethod
    def around(cls, lat: ArrayLike, lon: ArrayLike) -> Box:
        """Create the narrowest box that contains a set of positions.

        Parameters
        ----------
        lat, lon
            Positions in degrees, of equal shape. Non-finite positions are skipped.
        """
        is_finite = np.isfinite(lat) & np.isfinite(lon)
        finite_lat = np.asarray(lat, float)[is_finite]
        sorted_lon = np.unique(wrap_lon(lon)[is_finite])
        widest_gap_index = np.diff(sorted_lon, append=sorted_lon[0] + 360).argmax()
        west, east = sorted_lon[(widest_gap_index + 1) % len(sorted_lon)], sorted_lon[widest_gap_index]
        return cls.from_edges(west, finite_lat.min(), east, finite_lat.max())

    def __str__(self) -> str:
        return " ".join(f"{edge:.12g}" for edge in (self.west, self.south, self.east, self.north))

    @property
    def center_lon(self) -> float:
        """The longitude midway between `west` and `east`, in degrees."""
        return (self.west + self.east) / 2

    def unwrap_lon(self, lon: ArrayLike) -> FloatArray:
        """Shift `lon`, in degrees, by multiples of 360 so that it is continuous across the box."""
        return wrap_lon(lon, self.center_lon)

    def contains(self, lat: ArrayLike, lon: ArrayLike) -> BoolArray:
        """Test whether positions are inside the box or on its edge.

        Parameters
        ----------
        lat, lon
            Positions in degrees, with broadcastable shapes, in any longitude convention.
        """
        box, lat, lon = self.padded(_EDGE_TOLERANCE), np.asarray(lat), np.asarray(lon)
        is_within_lon = (lon - box.west) % 360 <= box.east - box.west
        return np.asarray((box.south <= lat) & (lat <= box.north) & is_within_lon)

    def padded(self, degrees: float) -> Box:
        """Return the box with each edge moved outward by `degrees`."""
        return Box.from_edges(
            self.west - degrees, self.south - degrees, self.east + degrees, self.north + degrees
        )

    def pad_by_km(self, distance_km: float) -> Box:
        """Return a box that contains every position within `distance_km` of this one."""
        lat_margin = distance_km / KM_PER_DEGREE
        max_abs_lat = min(max(abs(self.south), abs(self.north)) + lat_margin, 89.9)
        lon_margin = lat_margin / np.cos(np.radians(max_abs_lat))
        return Box.from_edges(
            self.west - lon_margin, self.south - lat_margin, self.east + lon_margin, self.north + lat_margin
        )

    def rounded_out(self, degrees: float) -> Box:
        """Return the box with each edge moved outward to a multiple of `degrees`."""
        multiples = np.round(np.array([self.west, self.south, self.east, self.north]) / degrees, 6)
        return Box.from_edges(*(degrees * np.concatenate([np.floor(multiples[:2]), np.ceil(multiples[2:])])))

    def build_grid_axes(self, resolution_deg: float) -> tuple[FloatArray, FloatArray]:
        """Build grid axes that start at the south-west corner and stay within the box.

        Parameters
        ----------
        resolution_deg
            The spacing in degrees.

        Returns
        -------
        lat, lon : ndarray of shape (row_count,) and (column_count,)
            Ascending coordinates in degrees.
        """
        if not 0 < resolution_deg < np.inf:
            raise TctError(f"resolution={resolution_deg}: must be a number above 0")
        spans_deg = np.array([self.north - self.south, self.east - self.west])
        row_count, column_count = np.floor(spans_deg / resolution_deg + _EDGE_TOLERANCE) + 1
        limits.MAX_GRID_POINTS.check_amount(row_count * column_count, f"resolution={resolution_deg:g}")
        lat = self.south + resolution_deg * np.arange(row_count)
        lon = self.west + resolution_deg * np.arange(column_count)
        return lat.round(_EDGE_DECIMALS), lon.round(_EDGE_DECIMALS)
