"""The land mask and coastlines, from Natural Earth. The mask has 0.05° cells, and lakes count as land."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.data import DATA_DIRECTORY
from tctoolkit.geo.sphere import EARTH_RADIUS_KM, to_cartesian_km
from tctoolkit.runtime.arrays import BoolArray, FloatArray

if TYPE_CHECKING:
    from scipy.spatial import KDTree

CELLS_PER_DEGREE = 20


@cache
def load_land_mask() -> BoolArray:
    """Load the read-only mask of shape (3600, 7200): rows north from 90°S, columns east from 180°W."""
    with np.load(DATA_DIRECTORY / "land.npz") as stored:
        bits: NDArray[np.uint8] = stored["bits"]
    mask = np.unpackbits(bits, axis=1).view(np.bool_)
    mask.flags.writeable = False
    return mask


@cache
def load_land_outlines() -> NDArray[np.object_]:
    """Load every land mass as a shapely polygon, simplified to 0.02° and split at the antimeridian."""
    import shapely
    from pyarrow.parquet import ParquetFile

    return np.asarray(
        shapely.from_wkb(ParquetFile(DATA_DIRECTORY / "coasts.parquet").read()["outline"].to_pylist())
    )


def is_land(lat: ArrayLike, lon: ArrayLike) -> BoolArray:
    """Test whether positions are on land.

    Parameters
    ----------
    lat, lon
        Positions in degrees, with broadcastable shapes. A non-finite position gives False.
    """
    mask = load_land_mask()
    is_finite = np.isfinite(lat) & np.isfinite(lon)
    if not is_finite.all():
        lat, lon = np.where(is_finite, lat, 0), np.where(is_finite, lon, 0)
    row_count, column_count = mask.shape
    row = np.clip(np.add(lat, 90) * CELLS_PER_DEGREE, 0, row_count - 1).astype(np.intp)
    column = np.floor(np.add(lon, 180) * CELLS_PER_DEGREE).astype(np.intp)
    # NumPy vectorizes the floor division, but not the remainder.
    return np.asarray(mask.ravel().take((row - column // column_count) * column_count + column) & is_finite)


def compute_coast_distance_km(lat: ArrayLike, lon: ArrayLike) -> FloatArray:
    """Compute the distance in km to the center of the nearest coastal land cell.

    Parameters
    ----------
    lat, lon
        Positions in degrees, on land or at sea, with broadcastable shapes.
    """
    chord_km, _ = _build_coast_tree().query(to_cartesian_km(lat, lon))
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(chord_km / (2 * EARTH_RADIUS_KM)))


@cache
def _build_coast_tree() -> KDTree:
    from scipy.spatial import KDTree

    land = load_land_mask()
    is_inland = np.roll(land, 1, 0) & np.roll(land, -1, 0) & np.roll(land, 1, 1) & np.roll(land, -1, 1)
    lat_offset, lon_offset = (np.array(np.nonzero(land & ~is_inland)) + 0.5) / CELLS_PER_DEGREE
    # Queries from the open sea are several times faster without compact nodes.
    return KDTree(
        to_cartesian_km(lat_offset - 90, lon_offset - 180), compact_nodes=False, balanced_tree=False
    )
