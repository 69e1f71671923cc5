"""Reads the fields that storm detectors use, from ERA5 or from models with ECMWF, CMIP or NCEP names."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit.scene import GRAVITY_MS2, Layer, PixelArray
from tctoolkit_plugins.scenes.era5.fields import (
    LEVEL_COORDINATE_NAMES,
    get_levels_hpa,
    read_merged_cutout,
    select_valid_frames,
    stack_variables,
)
from tctoolkit_plugins.scenes.era5.files import PRESSURE_LEVEL_FILTER

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Cutout

_LEVELS_HPA = (850, 700, 500, 300)
GRIB_FILTERS: list[dict[str, object]] = [
    *({**PRESSURE_LEVEL_FILTER, "level": level} for level in _LEVELS_HPA),
    {"shortName": "msl"},
    {"shortName": "prmsl"},
]
# Lower-case variable names and CF standard names.
_ALIASES = {
    "sea_level_pressure": "msl|mslp|psl|slp|prmsl|mean_sea_level_pressure|air_pressure_at_(mean_)?sea_level",
    "height": "z|zg|gh|hgt|geopotential(_height)?",
    "vorticity": "vo|vort|vorticity|atmosphere_(upward_)?relative_vorticity",
    "u": "u|ua|uwnd|u_component_of_wind|eastward_wind",
    "v": "v|va|vwnd|v_component_of_wind|northward_wind",
}
_UNITS = {"sea_level_pressure": "hPa", "height": "m", "vorticity": "s-1", "u": "m s-1", "v": "m s-1"}
_LEVEL_SUFFIX_PATTERN = re.compile(r"(.+?)_?(\d00|850)(?:hpa)?")
_MAX_SEA_LEVEL_PRESSURE_HPA = 1100
_STANDARD_HEIGHTS_M = {850: 1457, 700: 3012, 500: 5574, 300: 9164}


def build_detection_layer(dataset: xr.Dataset, source_name: str) -> Layer | None:
    """Build a layer with the channels of `FieldReader.read_fields`.

    Parameters
    ----------
    dataset : xarray.Dataset
        Its levels are a coordinate, or a suffix of the variable names, as in `Z850`.
    source_name : str
        The file name to use in messages.

    Returns
    -------
    Layer or None
        None if `dataset` has none of the fields.
    """
    frames = _convert_calendar(select_valid_frames(dataset))
    arrays = dict(_iterate_channels(frames))
    for level in _LEVELS_HPA:
        # The winds are needed only to derive the vorticity.
        if f"vorticity_{level}" in arrays:
            arrays = {
                name: array for name, array in arrays.items() if name not in (f"u_{level}", f"v_{level}")
            }
    if not arrays:
        return None
    stack = stack_variables(frames, arrays, source_name)
    if stack.grid.projection is not None:
        # Winds on a projected grid are usually relative to its axes, not to east and north.
        arrays = {name: array for name, array in arrays.items() if not name.startswith(("u_", "v_"))}

    def read_channels(frame_index: int, cutout: Cutout, requested: Collection[str]) -> dict[str, PixelArray]:
        return {
            channel: _convert_units(channel, read_merged_cutout(stack, channel, frame_index, cutout))
            for channel in requested
        }

    units = {channel: _UNITS.get(channel) or _UNITS[channel.partition("_")[0]] for channel in arrays}
    return stack.build_layer(arrays, read_channels, field_units=units)


def _convert_calendar(dataset: xr.Dataset) -> xr.Dataset:
    """Map the dates of a model calendar, such as noleap or 360_day, to the standard calendar."""
    if "time" in dataset.indexes and hasattr(dataset.indexes["time"], "calendar"):
        is_360_day = dataset.indexes["time"].calendar == "360_day"
        return dataset.convert_calendar(
            "standard", align_on="year" if is_360_day else "date", use_cftime=False
        )
    return dataset


def _iterate_channels(dataset: xr.Dataset) -> Iterator[tuple[str, xr.DataArray]]:
    for name, array in dataset.data_vars.items():
        if array.ndim < 2:
            continue
        suffix_match = _LEVEL_SUFFIX_PATTERN.fullmatch(str(name).lower())
        base_name = suffix_match[1] if suffix_match else str(name).lower()
        quantity = _identify_quantity(base_name, str(array.attrs.get("standard_name")))
        level_name = next((name for name in LEVEL_COORDINATE_NAMES if name in array.coords), None)
        if quantity == "sea_level_pressure":
            yield quantity, array
        elif quantity and suffix_match:
            if int(suffix_match[2]) in _LEVELS_HPA:
                yield f"{quantity}_{suffix_match[2]}", array
        elif quantity and level_name:
            for index, level in enumerate(get_levels_hpa(array[level_name]).round()):
                if level in _LEVELS_HPA:
                    yield f"{quantity}_{level:.0f}", array.isel(dict.fromkeys(array[level_name].dims, index))


def _identify_quantity(name: str, standard_name: str) -> str | None:
    for quantity, pattern in _ALIASES.items():
        if re.fullmatch(pattern, name) or re.fullmatch(pattern, standard_name):
            return quantity
    return None


def _convert_units(channel: str, values: PixelArray) -> PixelArray:
    """Convert Pa to hPa and geopotential to height. The magnitudes identify the units unambiguously."""
    max_value = np.fmax.reduce(values, axis=None)
    if channel == "sea_level_pressure" and max_value > _MAX_SEA_LEVEL_PRESSURE_HPA:
        return values / np.float32(100)
    quantity, _, level = channel.partition("_")
    if quantity == "height" and max_value > 3 * _STANDARD_HEIGHTS_M[int(level)]:
        return values / np.float32(GRAVITY_MS2)
    return values
