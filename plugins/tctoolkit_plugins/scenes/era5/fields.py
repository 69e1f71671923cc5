"""Derives vorticity, wind speed and height at one pressure level from any ERA5 layout."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit.files import translate_read_errors
from tctoolkit.runtime import FloatArray, create_file_error, log_warning, record_input
from tctoolkit.scene import (
    GRAVITY_MS2,
    Layer,
    PixelArray,
    UnsupportedContentError,
    VariableStack,
    compute_vorticity,
    get_time_dimensions,
)

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Cutout

_SHORT_NAMES = {
    **{name: name for name in ("z", "u", "v", "vo")},
    "geopotential": "z",
    "u_component_of_wind": "u",
    "v_component_of_wind": "v",
    "vorticity": "vo",
}
LEVEL_COORDINATE_NAMES = ("pressure_level", "level", "isobaricInhPa", "plev", "lev")
_FINAL_EXPVER, _PRELIMINARY_EXPVER = 1, 5


@dataclass(frozen=True, eq=False)
class LevelVariables:
    """The variables of a dataset at one pressure level.

    Attributes
    ----------
    dataset : xarray.Dataset
    arrays : dict of str to xarray.DataArray
        Any of `z` (m²/s²), `u` and `v` (m/s) and `vo` (1/s).
    source_name : str
        The file name to use in messages.
    """

    dataset: xr.Dataset
    arrays: dict[str, xr.DataArray]
    source_name: str

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset, level_hpa: int, source_name: str) -> LevelVariables | None:
        """Select the variables at `level_hpa`, or return None if `dataset` is not ERA5.

        Raises
        ------
        UnsupportedContentError
            If `dataset` has only other levels.
        """
        level_name = next((name for name in LEVEL_COORDINATE_NAMES if name in dataset.coords), None)
        # NCAR's copy of ERA5 has upper-case short names.
        names = [str(name) for name in dataset.data_vars if str(name).lower() in _SHORT_NAMES]
        if not ((level_name and names) or _has_ecmwf_metadata(dataset)):
            return None
        selected = dataset[names]
        if names and level_name in selected.coords:
            selected = _select_level(selected, str(level_name), level_hpa, source_name)
        elif names:
            _check_unlabelled_level(selected, level_hpa, source_name)
        selected = select_valid_frames(selected)
        return cls(dataset, {_SHORT_NAMES[name.lower()]: selected[name] for name in names}, source_name)

    def merge_wind_component(self, other: LevelVariables) -> LevelVariables | None:
        """Add the missing wind component from `other`; None if it lacks it or has other coordinates."""
        present, missing = ("u", "v") if "u" in self.arrays else ("v", "u")
        if missing not in other.arrays or not self.arrays[present].coords.equals(
            other.arrays[missing].coords
        ):
            return None
        record_input(Path(other.source_name))
        return replace(self, arrays=self.arrays | {missing: other.arrays[missing]})


def select_valid_frames(dataset: xr.Dataset) -> xr.Dataset:
    """Select the first ensemble member of `dataset`, and the period in which it has data."""
    if "number" in dataset.dims:
        dataset = dataset.isel(number=0)
    if "valid_time_stop" in dataset.attrs:  # The ARCO time axis extends into years that have no data.
        dataset = dataset.sel(time=slice(dataset.attrs["valid_time_start"], dataset.attrs["valid_time_stop"]))
    return dataset


def get_levels_hpa(coordinate: xr.DataArray) -> FloatArray:
    """Return the values of a pressure-level `coordinate`, which may be in Pa, as a 1-D array in hPa."""
    return np.asarray(
        np.atleast_1d(coordinate.values) / (100 if coordinate.attrs.get("units") == "Pa" else 1)
    )


def stack_variables(dataset: xr.Dataset, arrays: dict[str, xr.DataArray], source_name: str) -> VariableStack:
    """Build the stack of `arrays`, which belong to `dataset`, for `read_merged_cutout`."""
    parts = {
        key: part for name, array in arrays.items() for key, part in _split_by_expver(name, array).items()
    }
    return VariableStack.from_arrays(dataset, parts, source_name)


def read_merged_cutout(stack: VariableStack, name: str, frame_index: int, cutout: Cutout) -> PixelArray:
    """Read like `VariableStack.read_cutout`, with preliminary data where the final data are missing."""
    final = stack.read_cutout(name, frame_index, cutout)
    if f"{name}_preliminary" not in stack.variables:
        return final
    return np.where(np.isnan(final), stack.read_cutout(f"{name}_preliminary", frame_index, cutout), final)


def build_field_layer(level: LevelVariables) -> Layer | None:
    """Build a layer of the channels that can be derived from `level`, or return None if there are none."""
    has_wind = "u" in level.arrays and "v" in level.arrays
    availability = {
        "vorticity": has_wind or "vo" in level.arrays,
        "wind_speed": has_wind,
        "height": "z" in level.arrays,
    }
    channels = [channel for channel, is_available in availability.items() if is_available]
    if not channels:
        return None
    stack = stack_variables(level.dataset, level.arrays, level.source_name)
    if stack.grid.projection is not None:
        raise create_file_error(level.source_name, "winds and heights must be on a latitude-longitude grid")

    def read_channels(frame_index: int, cutout: Cutout, requested: Collection[str]) -> dict[str, PixelArray]:
        @cache
        def read_variable(name: str) -> PixelArray:
            return read_merged_cutout(stack, name, frame_index, cutout)

        def derive_channel(channel: str) -> PixelArray:
            if channel == "height":
                return read_variable("z") / np.float32(GRAVITY_MS2)
            if channel == "wind_speed":
                return np.hypot(read_variable("u"), read_variable("v"))
            if "vo" in level.arrays:
                return read_variable("vo")
            return compute_vorticity(read_variable("u"), read_variable("v"), cutout.y.values, cutout.x.values)

        return {channel: derive_channel(channel) for channel in requested}

    return stack.build_layer(channels, read_channels)


def _has_ecmwf_metadata(dataset: xr.Dataset) -> bool:
    """Names alone are ambiguous without a level: GMT calls every grid z, and u and v can be any wind."""
    if "GRIB_centre" in dataset.attrs or "grib_to_netcdf" in str(dataset.attrs.get("history")):
        return True
    return any(str(array.attrs.get("units")) == "m**2 s**-2" for array in dataset.data_vars.values())


def _select_level(dataset: xr.Dataset, level_name: str, level_hpa: int, source_name: str) -> xr.Dataset:
    coordinate = dataset[level_name]
    levels_hpa = get_levels_hpa(coordinate)
    if level_hpa not in levels_hpa:
        available = ", ".join(f"{level:g}" for level in levels_hpa)
        raise UnsupportedContentError(f"{source_name}: it has no {level_hpa} hPa level, only {available}")
    return dataset.isel(dict.fromkeys(coordinate.dims, int(np.argmax(levels_hpa == level_hpa))))


def _check_unlabelled_level(dataset: xr.Dataset, level_hpa: int, source_name: str) -> None:
    """Check the level of a legacy single-level file, which has no level coordinate, by its geopotential."""
    if "z" not in dataset:
        log_warning(f"ERA5 files that name no pressure level are assumed to be at {level_hpa} hPa.")
        return
    with translate_read_errors(source_name):
        first_frame = dataset["z"].isel(dict.fromkeys(get_time_dimensions(dataset["z"]), 0))
        height_m = float(first_frame.median()) / GRAVITY_MS2
    standard_height_m = 44331 * (1 - (level_hpa / 1013.25) ** 0.1903)  # ICAO standard atmosphere
    if abs(height_m - standard_height_m) > 150 + 0.07 * standard_height_m:
        raise UnsupportedContentError(
            f"{source_name}: its only level is at {height_m:.0f} m, so it is not {level_hpa} hPa"
        )


def _split_by_expver(name: str, array: xr.DataArray) -> dict[str, xr.DataArray]:
    """Separate the final and preliminary data of a legacy file. Each is NaN where the other is present."""
    if array.sizes.get("expver", 1) == 1:
        return {name: array}
    return {
        name: array.sel(expver=_FINAL_EXPVER),
        f"{name}_preliminary": array.sel(expver=_PRELIMINARY_EXPVER),
    }
