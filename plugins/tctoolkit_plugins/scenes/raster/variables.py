"""Selects the variable of a dataset, and the bands of that variable, that hold the image."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from tctoolkit.runtime import create_file_error, create_unknown_name_error
from tctoolkit.scene import FIELD_CHANNELS, get_time_dimensions, infer_grid, is_map_axis

if TYPE_CHECKING:
    import xarray as xr

# In order of preference. Water vapour comes before infrared, because the tracking paper uses it.
_WATER_VAPOUR_NAMES = ("irwvp", "wv", "water_vapor", "water_vapour")
_IMAGE_NAMES = ("image", *_WATER_VAPOUR_NAMES, "irwin_cdr", "irwin", "ir", "tb", "bt", "cmi")
_NON_IMAGE_NAMES = (*FIELD_CHANNELS, "u", "v")


def find_map_variables(dataset: xr.Dataset) -> dict[str, xr.DataArray]:
    """Return the numeric variables of `dataset` that have two or more dimensions and are not coordinates."""
    return {
        str(name): array
        for name, array in dataset.data_vars.items()
        if array.ndim >= 2 and array.dtype.kind in "fiu" and not is_map_axis(name, array.variable)
    }


def find_moving_grid_dimension(dataset: xr.Dataset) -> Hashable | None:
    """Return the time dimension if the latitudes or longitudes of `dataset` vary along it, or else None."""
    variables = dataset.variables
    time_dimensions = {
        variable.dims[0]
        for variable in variables.values()
        if variable.ndim == 1 and variable.dtype.kind == "M"
    }
    largest = max(variables.values(), key=lambda variable: variable.size)
    # With only two dimensions, a time along one of them dates scan lines.
    for dimension in time_dimensions & set(largest.dims if largest.ndim > 2 else ()):
        for name, variable in variables.items():
            if variable.ndim > 1 and variable.sizes.get(dimension, 1) > 1 and is_map_axis(name, variable):
                return dimension
    return None


def select_image_variable(
    variables: dict[str, xr.DataArray], variable_name: str | None, source_name: str
) -> xr.DataArray | None:
    """Select the image by its name, by its standard name, or as the only largest variable.

    Parameters
    ----------
    variables : dict of str to xarray.DataArray
        The result of `find_map_variables`.
    variable_name : str or None
        The setting raster.variable.
    source_name : str
        The file name to use in error messages.

    Returns
    -------
    xarray.DataArray or None
        None if the dataset holds only 700 hPa fields.
    """
    candidates = {name: array for name, array in variables.items() if name not in _NON_IMAGE_NAMES}
    if not candidates and set(variables) & set(FIELD_CHANNELS):
        return None
    if variable_name is not None and set(variables) != {"image"}:
        if variable_name not in variables:
            cause = create_unknown_name_error("variable", variable_name, variables)
            raise create_file_error(source_name, str(cause))
        return variables[variable_name]
    by_lowercase_name = {name.lower(): array for name, array in candidates.items()}
    for name in _IMAGE_NAMES:
        if name in by_lowercase_name:
            return by_lowercase_name[name]
    for array in candidates.values():
        if "brightness_temp" in str(array.attrs.get("standard_name")):
            return array
    max_size = max((array.size for array in candidates.values()), default=0)
    largest_names = [name for name, array in candidates.items() if array.size == max_size]
    if len(largest_names) == 1:
        return candidates[largest_names[0]]
    choices = ", ".join((largest_names or list(variables))[:12])
    raise create_file_error(source_name, f"choose one of {choices} with the setting raster.variable=NAME")


def select_bands(
    dataset: xr.Dataset, image: xr.DataArray, band_number: int | None, source_name: str
) -> list[xr.DataArray]:
    """Select the band that is the image, or the red, green and blue bands of a color image.

    Parameters
    ----------
    dataset : xarray.Dataset
        The dataset that holds `image`.
    image : xarray.DataArray
    band_number : int or None
        The setting raster.band, counted from 1.
    source_name : str
        The file name to use in error messages.
    """
    if sum(size > 1 for size in image.shape) <= 2 and (band_number or 1) == 1:
        return [image]
    y_dimension, x_dimension, _ = infer_grid(dataset, image, source_name)
    frame_dimensions = (y_dimension, x_dimension, *get_time_dimensions(image))
    extra_dimensions = (dim for dim, size in image.sizes.items() if size > 1 and dim not in frame_dimensions)
    band_dimension = next(extra_dimensions, None)
    band_count = 1 if band_dimension is None else image.sizes[band_dimension]
    if (band_number or 1) > band_count:
        raise create_file_error(
            source_name, f"the setting raster.band={band_number} exceeds the number of bands, {band_count}"
        )
    if band_dimension is None:
        return [image]
    if band_number is not None:
        return [image.isel({band_dimension: band_number - 1})]
    if "color_band_count" in dataset.encoding:
        return [image.isel({band_dimension: index}) for index in range(dataset.encoding["color_band_count"])]
    raise create_file_error(
        source_name, f"{image.name} has {band_count} undated bands: choose one with the setting raster.band=N"
    )
