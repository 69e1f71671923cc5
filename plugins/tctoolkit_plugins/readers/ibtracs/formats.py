"""Loading of IBTrACS's CSV, NetCDF and Parquet formats as cells, keyed by the CSV's names in lowercase."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tctoolkit.reading import QUADRANTS, ParseContext, TrackFile, quote_text
from tctoolkit.runtime import limits
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout, parse_column_title
from tctoolkit_plugins.readers._parsing.delimited import (
    Header,
    find_header,
    normalize_column_name,
    read_cells,
)
from tctoolkit_plugins.readers._parsing.netcdf import get_dimensions, read_variable, to_arrow_array
from tctoolkit_plugins.readers._parsing.table_formats import read_parquet
from tctoolkit_plugins.readers.ibtracs.intensity import PERIOD_MINUTES

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable

_TEXT_KEYS = ("sid", "name", "basin", "nature", "track_type", "iflag", "wmo_agency", "usa_status")
_DISTINCTIVE_KEYS = {"iflag", *(f"{agency}_{key}" for agency in PERIOD_MINUTES for key in ("wind", "pres"))}
_SERIAL_ID_PATTERN = re.compile(r"\b[12]\d{6}[NS]\d{5}\b")
_WORD_SYNONYMS = {"latitude": "lat", "longitude": "lon", "pressure": "pres"}
_AGENCY_BY_SHAPEFILE_PREFIX = {
    "tok": "tokyo",
    "new": "newdelhi",
    "reu": "reunion",
    "nad": "nadi",
    "wel": "wellington",
}
_AGENCY_BY_SHAPEFILE_PREFIX |= {"ds8": "ds824", "td6": "td9636", "td5": "td9635", "neu": "neumann"}
# Columns of extracts, databases and version 3 that stand in for an absent one.
_SUBSTITUTE_KEYS = {"usa_lat": "lat", "usa_lon": "lon", "time": "iso_time", "isotime": "iso_time"}
_SUBSTITUTE_KEYS |= {"track_id": "sid", "storm_id": "sid", "serial_num": "sid"}
_SUBSTITUTE_KEYS |= {"wind_wmo": "wmo_wind", "pres_wmo": "wmo_pres", "center": "wmo_agency"}
_FIX_DIMENSIONS = ("storm", "date_time")


def is_ibtracs(file: TrackFile) -> bool:
    """Test whether `file` has the columns or variables of IBTrACS."""
    if file.format == "text":
        return _find_ibtracs_header(file) is not None
    if file.format == "parquet":
        from pyarrow.parquet import read_schema

        names = read_schema(file.path).names
        return _is_ibtracs_header(names) and not {"sid", "iso_time"}.isdisjoint(map(_normalize_key, names))
    with file.open_netcdf() as dataset:
        dimensions = {name: _sort_dimensions(variable) for name, variable in dataset.variables.items()}
    time_dimensions = dimensions.get("time", ())
    return (
        # One storm that was selected with xarray has no storm dimension.
        time_dimensions in (_FIX_DIMENSIONS, _FIX_DIMENSIONS[1:])
        and dimensions.get("sid") == time_dimensions[:-1]
        and dimensions.get("lat") == dimensions.get("lon") == time_dimensions
    )


def read_ibtracs_cells(file: TrackFile, numeric_keys: Sequence[str]) -> Cells:
    """Read `iso_time`, the text columns and the columns `numeric_keys`, as far as `file` has them."""
    if file.format == "netcdf":
        return _read_netcdf(file, numeric_keys)
    file.check_fits_memory()
    used_keys = {*_TEXT_KEYS, "iso_time", *numeric_keys}

    def build_layout(names: Sequence[str], _: ParseContext) -> ColumnLayout:
        column_indices = _index_columns(names)
        return {
            key: parse_column_title(index, names[index])
            for key, index in column_indices.items()
            if key in used_keys
        }

    if (header := _find_ibtracs_header(file)) is None:
        return Cells.concatenate_blocks(list(read_parquet(file, build_layout)[1]))
    column_indices = {key: column.index for key, column in build_layout(header.names, file.context).items()}
    for title in [header.titles[index] for key, index in column_indices.items() if key.endswith("_wind")]:
        if parse_column_title(0, title).unit not in (None, "kt"):
            cause = f"{quote_text(title)} is not in knots, as the winds of IBTrACS are"
            raise file.context.create_error(cause, header.last_line)
    return Cells.concatenate_blocks(list(read_cells(file, header, column_indices, numeric_keys)))


def _find_ibtracs_header(file: TrackFile) -> Header | None:
    """Under generic titles such as track_id and time, only the form of the ids identifies IBTrACS."""
    is_candidate = "iso_time" in normalize_column_name(file.head) or _SERIAL_ID_PATTERN.search(file.head)
    return find_header(file, _is_ibtracs_header) if is_candidate else None


def _is_ibtracs_header(names: list[str]) -> bool:
    keys = _index_columns(names).keys()
    return keys >= {"sid", "iso_time", "lat", "lon"} and bool(keys & _DISTINCTIVE_KEYS)


def _index_columns(names: Sequence[str]) -> dict[str, int]:
    """The index of each column, under the official CSV's name in lowercase."""
    indices = {_normalize_key(name): index for index, name in enumerate(names)}
    return {
        key: indices[substitute] for substitute, key in _SUBSTITUTE_KEYS.items() if substitute in indices
    } | indices


def _normalize_key(name: str) -> str:
    words = [_WORD_SYNONYMS.get(word, word) for word in re.findall("[a-z0-9]+", name.lower())]
    if len(words) > 1:
        words[0] = _AGENCY_BY_SHAPEFILE_PREFIX.get(words[0], words[0])
    return "_".join(words)


def _read_netcdf(file: TrackFile, numeric_keys: Sequence[str]) -> Cells:
    with file.open_netcdf() as dataset:
        limits.MAX_FIXES_IN_MEMORY.check_amount(dataset["time"].size, file.context.name)
        padded_time = _read_in_standard_order(dataset["time"], file.context)
        if padded_time.dtype.kind != "M":
            raise file.context.create_error("its times have no unit")
        fix_indices = np.nonzero(~np.isnat(padded_time))
        # Floating-point days are inexact, so times are rounded to the minute.
        time = (padded_time[fix_indices] + np.timedelta64(30, "s")).astype("datetime64[m]")
        columns = {"iso_time": to_arrow_array(time.astype("datetime64[s]"))}
        for key in (*_TEXT_KEYS, *numeric_keys):
            if (values := _read_column_variable(dataset, key, file.context)) is not None:
                columns[key] = to_arrow_array(np.resize(values[fix_indices[: values.ndim]], len(time)))
    return Cells(pa.table(columns), 1 + np.arange(len(time)), file.context)


def _read_column_variable(dataset: Dataset, key: str, context: ParseContext) -> NDArray[Any] | None:
    """The values of the CSV column `key`. The four quadrants of a radius share one variable."""
    radius_name, _, quadrant = key.rpartition("_")
    is_radius = quadrant in QUADRANTS
    if (variable := dataset.variables.get(radius_name if is_radius else key)) is None:
        return None
    time_dimensions = _sort_dimensions(dataset["time"])
    valid_dimensions = (
        [(*time_dimensions, "quadrant")] if is_radius else [time_dimensions, time_dimensions[:-1]]
    )
    if _sort_dimensions(variable) not in valid_dimensions:
        raise context.create_error(f"{variable.name} is not laid out by storm and time, as in IBTrACS")
    return _read_in_standard_order(variable, context, QUADRANTS.index(quadrant) if is_radius else None)


def _sort_dimensions(variable: Variable[Any]) -> tuple[str, ...]:
    """The dimensions in the official file's order, which a copy may have transposed."""
    return tuple(sorted(get_dimensions(variable), key=lambda name: (name != "storm", name != "date_time")))


def _read_in_standard_order(
    variable: Variable[Any], context: ParseContext, quadrant_index: int | None = None
) -> NDArray[Any]:
    dimensions = get_dimensions(variable)
    index = tuple(quadrant_index if name == "quadrant" else slice(None) for name in dimensions)
    values = read_variable(variable, context, (*index, ...))
    is_transposed = [name for name in dimensions if name != "quadrant"] == list(reversed(_FIX_DIMENSIONS))
    return values.T if is_transposed else values
