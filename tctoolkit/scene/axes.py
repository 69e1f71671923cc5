"""Identifies the time coordinate and the spatial grid of an xarray DataArray."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import create_file_error
from tctoolkit.scene.curvilinear import CurvilinearGrid
from tctoolkit.scene.grid import Axis, Projection, SourceGrid

if TYPE_CHECKING:
    import xarray as xr

type _Variable = xr.Variable[Any, Any, Any]

_LATITUDE_PATTERN = re.compile(r"lats?|latitude|degrees?[_ ]?n(orth)?", re.IGNORECASE)
_LONGITUDE_PATTERN = re.compile(r"lon[sg]?|longitude|degrees?[_ ]?e(ast)?", re.IGNORECASE)


class InferredGrid(NamedTuple):
    """The names of an array's two spatial dimensions, and the grid that they define."""

    y_dimension: Hashable
    x_dimension: Hashable
    grid: SourceGrid


def find_time_coordinate(array: xr.DataArray) -> xr.DataArray | None:
    """Find the coordinate that holds the time of each frame.

    Parameters
    ----------
    array : xarray.DataArray
        One frame or a sequence of frames.

    Returns
    -------
    xarray.DataArray or None
        A scalar or 1-D datetime coordinate. `valid_time` is preferred, then a dimension coordinate.
    """
    # In a 2-D array, a 1-D time coordinate holds the times of scan lines, not of frames.
    max_ndim = 1 if array.ndim > 2 else 0
    candidates = [
        array[name]
        for name, coordinate in array.coords.variables.items()
        if coordinate.dtype.kind == "M" and coordinate.ndim <= max_ndim
    ]

    def rank_candidate(coordinate: xr.DataArray) -> tuple[bool, bool, int]:
        return coordinate.name != "valid_time", coordinate.name not in coordinate.dims, -coordinate.ndim

    return min(candidates, key=rank_candidate, default=None)


def get_time_dimensions(array: xr.DataArray) -> tuple[Hashable, ...]:
    """Return the dimensions of the time coordinate of `array`: one name, or none for a single frame."""
    time_coordinate = find_time_coordinate(array)
    return () if time_coordinate is None else time_coordinate.dims


def is_map_axis(name: Hashable, variable: _Variable) -> bool:
    """Return whether `name` or the attributes of `variable` identify it as latitude or longitude."""
    return any(_matches_label(pattern, name, variable) for pattern in (_LATITUDE_PATTERN, _LONGITUDE_PATTERN))


def infer_grid(dataset: xr.Dataset, array: xr.DataArray, source_name: str) -> InferredGrid:
    """Infer the spatial grid of an array.

    Parameters
    ----------
    dataset : xarray.Dataset
        The dataset that holds the coordinates and the grid mapping.
    array : xarray.DataArray
        A variable of `dataset` on a geographic, projected or curvilinear grid.
    source_name : str
        The file name to use in error messages.

    Returns
    -------
    InferredGrid

    Raises
    ------
    TctError
        If `array` is not georeferenced.
    """
    lat, lon = _find_lat_lon(dataset, array, ndim=1)
    if lat is not None and lon is not None and lat.dims != lon.dims:
        return _build_geographic_grid(lat, lon, source_name)
    if inferred := _build_projected_grid(dataset, array, source_name):
        return inferred
    if inferred := _build_curvilinear_grid(*_find_lat_lon(dataset, array, ndim=2), source_name):
        return inferred
    if _is_degree_axis(array, "y", max_degrees=90) and _is_degree_axis(array, "x", max_degrees=360):
        return _build_geographic_grid(array["y"].variable, array["x"].variable, source_name)
    raise create_file_error(source_name, f"{array.name} has no latitudes and longitudes, and no projection")


def _matches_label(pattern: re.Pattern[str], name: Hashable, variable: _Variable) -> bool:
    labels = name, *map(variable.attrs.get, ("standard_name", "long_name", "units"))
    return variable.dtype.kind in "fiu" and any(pattern.fullmatch(str(label)) for label in labels)


def _find_lat_lon(
    dataset: xr.Dataset, array: xr.DataArray, ndim: int
) -> tuple[_Variable | None, _Variable | None]:
    """Find the latitude and longitude variables that span `ndim` non-time dimensions of `array`."""
    spatial_dimensions = set(array.dims) - set(get_time_dimensions(array))
    candidates = {}
    for name, variable in dataset.variables.items():
        if not set(variable.dims) <= set(array.dims):
            continue
        singletons = [dim for dim in variable.dims if variable.ndim > ndim and variable.sizes[dim] == 1]
        squeezed = variable.isel(dict.fromkeys(singletons, 0))
        if squeezed.ndim == ndim and set(squeezed.dims) <= spatial_dimensions:
            candidates[name] = squeezed

    def find_match(pattern: re.Pattern[str]) -> _Variable | None:
        matches = (value for name, value in candidates.items() if _matches_label(pattern, name, value))
        return next(matches, None)

    return find_match(_LATITUDE_PATTERN), find_match(_LONGITUDE_PATTERN)


def _is_degree_axis(array: xr.DataArray, name: str, max_degrees: float) -> bool:
    """Distinguish degrees from pixel indices, km and scan angles by units, range and spacing."""
    if name not in array.indexes or not str(array[name].attrs.get("units", "deg")).startswith("deg"):
        return False
    values = array[name].values
    return bool((np.abs(values) <= max_degrees).all() and (np.abs(np.diff(values)) < 1).all())


def _build_geographic_grid(lat: _Variable, lon: _Variable, source_name: str) -> InferredGrid:
    _check_axes(lat, lon, source_name)
    return InferredGrid(lat.dims[0], lon.dims[0], SourceGrid.from_lat_lon(lat.values, lon.values))


def _build_curvilinear_grid(
    lat: _Variable | None, lon: _Variable | None, source_name: str
) -> InferredGrid | None:
    if lat is None or lon is None or lat.dims != lon.dims or min(lat.shape) < 2:
        return None
    nodes = CurvilinearGrid.from_coordinates(lat, lon)
    if not nodes.is_valid.any():
        raise create_file_error(source_name, "all latitudes and longitudes are missing")
    is_rectilinear = not np.ptp(nodes.lat, axis=1).any() and not np.ptp(nodes.lon, axis=0).any()
    if is_rectilinear:
        return _build_geographic_grid(lat[:, 0], lon[0], source_name)
    rows, columns = (Axis.from_values(np.arange(size)) for size in lat.shape)
    return InferredGrid(lat.dims[0], lat.dims[1], SourceGrid(rows, columns, nodes.project_points))


def _build_projected_grid(dataset: xr.Dataset, array: xr.DataArray, source_name: str) -> InferredGrid | None:
    import pyproj
    import rioxarray  # noqa: F401 (registers the `rio` accessor)
    from rioxarray.exceptions import RioXarrayError

    mapping_name = array.encoding.get("grid_mapping") or array.attrs.get("grid_mapping") or "spatial_ref"
    if mapping_name in dataset:
        array = array.assign_coords({mapping_name: dataset[mapping_name].variable})
    try:
        crs, y, x = array.rio.crs, array[array.rio.y_dim], array[array.rio.x_dim]
    except RioXarrayError:
        return None
    if crs is None:
        return None
    projection: Projection = pyproj.Transformer.from_crs("EPSG:4326", crs.to_wkt(), always_xy=True).transform
    scale = 1
    if x.name not in array.indexes:
        # A rotated GeoTIFF has an affine transform and no coordinate axes.
        if "GeoTransform" not in array[array.rio.grid_mapping].attrs:
            return None
        projection = _compose_affine(projection, np.reshape((~array.rio.transform())[:6], (2, 3)))
    elif crs.is_geographic and not pyproj.CRS(crs).is_derived:
        return _build_geographic_grid(y.variable, x.variable, source_name)
    else:
        _check_axes(y.variable, x.variable, source_name)
        units = str(x.attrs.get("units"))
        if units == "km":
            scale = 1000
        elif units.startswith("rad"):
            # Geostationary projection coordinates are scan angles times the satellite height.
            scale = crs.to_dict().get("h", 1)
    grid = SourceGrid(Axis.from_values(y.values * scale), Axis.from_values(x.values * scale), projection)
    return InferredGrid(y.name, x.name, grid)


def _compose_affine(projection: Projection, inverse_transform: FloatArray) -> Projection:
    """Return a projection to (column, row), given the (2, 3) map from projected coordinates to pixels."""

    def project_to_pixels(lon: FloatArray, lat: FloatArray) -> tuple[FloatArray, FloatArray]:
        homogeneous = [*projection(lon, lat), np.ones_like(lat)]
        column, row = np.tensordot(inverse_transform, homogeneous, 1)
        return column - 0.5, row - 0.5

    return project_to_pixels


def _check_axes(y: _Variable, x: _Variable, source_name: str) -> None:
    if not all(np.isfinite(axis.values).all() and len(np.unique(axis.values)) > 1 for axis in (y, x)):
        raise create_file_error(source_name, "each map axis needs two or more different values, and no NaN")
