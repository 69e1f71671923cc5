"""The ocean basins, with the codes and borders of IBTrACS."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import IntArray

BASIN_NAMES = {
    "NA": "north-atlantic",
    "EP": "east-pacific",
    "WP": "west-pacific",
    "NI": "north-indian",
    "SI": "south-indian",
    "SP": "south-pacific",
    "SA": "south-atlantic",
}

STORM_BASINS = ("EP", "NA", "NI", "SI", "SP", "WP")
"""Basin codes in the order in which STORM catalogues number them."""

_BASIN_INDEX = {code: index for index, code in enumerate(BASIN_NAMES)}

# The zones between these meridians, from east to west, and the southern and northern basin of each.
_ZONE_EDGES_LON = (135, 100, 30, 10, -70)
_ZONE_BASINS = (("SP", "WP"), ("SI", "WP"), ("SI", "NI"), ("SI", "NA"), ("SA", "NA"), ("SP", "NA"))
_BASIN_INDEX_BY_ZONE = np.array([_BASIN_INDEX[code] for codes in _ZONE_BASINS for code in codes])

# The border between the Atlantic and the Pacific follows the continental divide, from south to north.
_DIVIDE_LAT = (0.0, 7.5, 9.2, 9.21, 10.5, 14.0, 15.5, 17.0, 19.0, 30.0, 90.0)
_DIVIDE_LON = (-76.0, -77.0, -79.0, -83.3, -84.8, -87.0, -91.0, -95.0, -99.0, -106.0, -106.0)


def find_basin_index(lat: ArrayLike, lon: ArrayLike) -> IntArray:
    """Find the basin of each position.

    Parameters
    ----------
    lat, lon
        Positions in degrees, with broadcastable shapes.

    Returns
    -------
    ndarray of int
        Indices into `BASIN_NAMES`.
    """
    lat, lon = np.broadcast_arrays(lat, wrap_lon(lon))
    is_northern = lat >= 0
    zone = sum((lon < edge).view(np.int8) for edge in _ZONE_EDGES_LON)
    basin_index = np.asarray(_BASIN_INDEX_BY_ZONE.take(2 * zone + is_northern))
    may_be_pacific = is_northern & (lon < max(_DIVIDE_LON))
    is_pacific = lon[may_be_pacific] < np.interp(lat[may_be_pacific], _DIVIDE_LAT, _DIVIDE_LON)
    basin_index[may_be_pacific] = np.where(is_pacific, _BASIN_INDEX["EP"], _BASIN_INDEX["NA"])
    return basin_index


def find_basin_code(lat: ArrayLike, lon: ArrayLike) -> NDArray[np.object_]:
    """Find the two-letter basin code of each position. `lat` and `lon` are in degrees, and broadcast."""
    return np.array(list(BASIN_NAMES), object)[find_basin_index(lat, lon)]


def get_basin_outline(code: str) -> list[tuple[float, float]]:
    """Return the (lon, lat) vertices, in degrees, of the part of the basin `code` that cyclones reach."""
    if code in ("NA", "EP"):
        divide = [(lon, min(lat, 60.0)) for lat, lon in zip(_DIVIDE_LAT, _DIVIDE_LON, strict=True)]
        opposite_lon = 0.0 if code == "NA" else -180.0
        return [*divide, (opposite_lon, 60.0), (opposite_lon, 0.0)]
    west, east, poleward_lat = {
        "WP": (100.0, 180.0, 60.0),
        "NI": (30.0, 100.0, 35.0),
        "SI": (10.0, 135.0, -45.0),
        "SP": (135.0, 250.0, -45.0),
        "SA": (-70.0, 10.0, -45.0),
    }[code]
    return [(west, 0.0), (east, 0.0), (east, poleward_lat), (west, poleward_lat)]
