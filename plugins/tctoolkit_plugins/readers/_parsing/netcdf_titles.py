"""Description of NetCDF variables as the titles of a table's columns, with their units."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tctoolkit_plugins.readers._parsing.column_matching import TRACK_ALIASES
from tctoolkit_plugins.readers._parsing.column_titles import parse_column_title, parse_unit

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable

type VariableTitles = dict[Variable[Any], str]

_QUANTITY_BY_STANDARD_NAME = {
    "latitude": "lat",
    "longitude": "lon",
    "time": "time",
    "wind_speed": "wind",
    "tropical_cyclone_maximum_sustained_wind_speed": "wind",
    "air_pressure_at_sea_level": "pressure",
    "air_pressure_at_mean_sea_level": "pressure",
    "radius_of_tropical_cyclone_maximum_sustained_wind_speed": "rmw",
}
_COORDINATE_QUANTITIES = ("lat", "lon", "time")
_UNIT_SUFFIXES = ("_unit", "_units")
_CLIMADA_WIND_UNIT_NAME = "max_sustained_wind_unit"
_CLIMADA_IMPLIED_UNITS = {"radius_max_wind": "nmi"}
_CLIMADA_UNUSED_VARIABLES = ("time_step", "radius_oci")


def is_climada_track(dataset: Dataset) -> bool:
    """Test whether `dataset` has the layout that CLIMADA's `TCTracks` writes."""
    return _CLIMADA_WIND_UNIT_NAME in (*dataset.ncattrs(), *dataset.variables)


def build_variable_titles(
    dataset: Dataset, overrides: Mapping[str, str], *, is_native: bool
) -> VariableTitles:
    """Build a title such as "wind (m s-1)" for each variable that holds data.

    Parameters
    ----------
    dataset
        The file.
    overrides
        The variable that the user named for a quantity. It keeps its own name, and no other takes it.
    is_native
        Whether the toolkit wrote the file, whose names already include their units.

    Returns
    -------
    dict of Variable to str
    """
    variables = [variable for variable in dataset.variables.values() if _holds_data(variable, dataset)]
    names = {variable: variable.name for variable in variables}
    for quantity in {*_QUANTITY_BY_STANDARD_NAME.values(), "storm_id"} - overrides.keys():
        declared = [
            variable
            for variable in variables
            if _get_declared_quantity(variable) == quantity and variable.name not in overrides.values()
        ]
        # An id or a coordinate that the file declares beats a name. Many variables may be a wind speed.
        named = find_variables(names, quantity, {})
        if len(declared) == 1 and (quantity in (*_COORDINATE_QUANTITIES, "storm_id") or not named):
            names = {
                variable: name
                for variable, name in names.items()
                if name != quantity or variable is declared[0]
            }
            names[declared[0]] = quantity
    if is_native and not set(overrides.values()) & dataset.variables.keys():
        return names
    units = {variable: _find_unit(variable, dataset) for variable in names}
    return {
        variable: f"{name} ({units[variable]})" if units[variable] else name
        for variable, name in names.items()
    }


def find_variables(
    titles: VariableTitles, quantity: str, overrides: Mapping[str, str]
) -> list[Variable[Any]]:
    """Find the variables of `titles` that may hold `quantity`: by `overrides`, or else by alias."""
    if quantity in overrides:
        return [variable for variable in titles if variable.name.casefold() == overrides[quantity].casefold()]
    # x and y are as often the axes of a grid.
    aliases = set(TRACK_ALIASES[quantity].split()) - {"x", "y"}
    return [
        variable for variable, title in titles.items() if parse_column_title(0, title).base_name in aliases
    ]


def get_descriptions(variable: Variable[Any]) -> list[str]:
    """Get the free-text attributes of a wind `variable`, which may state its averaging period."""
    names = [name for name in ("long_name", "description", "comment") if name in variable.ncattrs()]
    return [f"wind: {variable.getncattr(name)}" for name in names]


def _holds_data(variable: Variable[Any], dataset: Dataset) -> bool:
    """Counts and indices only give the layout, and CLIMADA may store units as variables."""
    is_layout = bool({"sample_dimension", "instance_dimension"} & set(variable.ncattrs()))
    is_unit = variable.name.endswith(_UNIT_SUFFIXES) and variable.name.rpartition("_")[0] in dataset.variables
    return not (
        is_layout or is_unit or (variable.name in _CLIMADA_UNUSED_VARIABLES and is_climada_track(dataset))
    )


def _get_declared_quantity(variable: Variable[Any]) -> str | None:
    if str(getattr(variable, "cf_role", "")) == "trajectory_id":
        return "storm_id"
    return _QUANTITY_BY_STANDARD_NAME.get(str(getattr(variable, "standard_name", "")))


def _find_unit(variable: Variable[Any], dataset: Dataset) -> str:
    """From an attribute of the variable, or from a global attribute or a variable named NAME_unit."""
    units = [
        str(variable.getncattr(name)) for name in variable.ncattrs() if name.lower() in ("units", "unit")
    ]
    for name in (variable.name + suffix for suffix in _UNIT_SUFFIXES):
        if name in dataset.ncattrs():
            units.append(str(dataset.getncattr(name)))
        elif name in dataset.variables:
            units.append(_read_distinct_texts(dataset[name]))
    if is_climada_track(dataset):
        units.append(_CLIMADA_IMPLIED_UNITS.get(variable.name, ""))
    long_name = str(getattr(variable, "long_name", ""))
    if long_name.endswith((")", "]")):
        units.append(parse_unit(long_name) or "")
    unit = next(filter(None, units), "")
    return "" if " since " in unit else unit


def _read_distinct_texts(variable: Variable[Any]) -> str:
    """Two different units are joined, so that the title is ambiguous."""
    from netCDF4 import chartostring

    values = np.asarray(variable[...])
    return " ".join(np.unique((chartostring(values) if values.dtype == "S1" else values).astype(str)))
