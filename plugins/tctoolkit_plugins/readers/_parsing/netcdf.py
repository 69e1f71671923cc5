"""Conversion of NetCDF variables to plain arrays."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tctoolkit.reading import ParseContext, quote_text
from tctoolkit.runtime import DatetimeArray
from tctoolkit.tracks import CHECKSUM_GROUP, update_checksum
from tctoolkit_plugins.readers._parsing.times import add_seconds, compose_datetimes

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable

_MAX_ITEM_BYTES = 16
_CHECKSUM_BLOCK_ROWS = 2**16
_GREGORIAN_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")


def get_dimensions(variable: Variable[Any]) -> tuple[str, ...]:
    """Get the dimensions of `variable`, excluding the string length of a character array."""
    return variable.dimensions[:-1] if variable.dtype == "S1" else variable.dimensions


def limit_chunk_cache(variable: Variable[Any]) -> None:
    """Limit the cache of `variable` to two chunks. The library's default is 64 MB per variable."""
    # The library loses a variable that is named like a dimension but is no coordinate, if its cache is set.
    if variable.name in variable.group().dimensions and variable.dimensions != (variable.name,):
        return
    if isinstance(chunk_shape := variable.chunking(), list):
        variable.set_var_chunk_cache(size=2 * _MAX_ITEM_BYTES * math.prod(chunk_shape))


def verify_checksums(dataset: Dataset, context: ParseContext, release_pages: Callable[[], None]) -> None:
    """Raise `TctError` if a variable of `dataset` differs from its recorded checksum, if it has one.

    `release_pages` is called after each block of rows, which keeps memory bounded.
    """
    if (group := dataset.groups.get(CHECKSUM_GROUP)) is None:
        return
    for name in [name for name in group.ncattrs() if name in dataset.variables]:
        variable, checksum = dataset[name], 0
        limit_chunk_cache(variable)
        variable.set_auto_chartostring(False)
        variable.set_auto_mask(False)
        for start in range(0, len(variable), _CHECKSUM_BLOCK_ROWS):
            checksum = update_checksum(checksum, variable[start : start + _CHECKSUM_BLOCK_ROWS])
            release_pages()
        if checksum != group.getncattr(name):
            raise context.create_error(
                f"it is damaged or was edited in place: {quote_text(name)} fails its checksum"
            )


def read_variable(variable: Variable[Any], context: ParseContext, index: Any = ...) -> NDArray[Any]:
    """Read and decode part of a variable.

    Parameters
    ----------
    variable
        A variable of any type.
    context
        Reports times that cannot be decoded.
    index
        The part to read; all by default.

    Returns
    -------
    numpy.ndarray
        Unpacked numbers with NaN where missing, datetime64[s], booleans, or text.
    """
    variable.set_auto_chartostring(False)
    variable.set_auto_mask(variable.dtype not in ("S1", str))
    stored = np.ma.asanyarray(variable[index])
    if stored.dtype == "S1" and stored.ndim:
        return np.ascontiguousarray(stored.data).view(f"S{stored.shape[-1]}")[..., 0]
    if stored.dtype.kind not in "iuf":
        return np.asarray(stored.data)
    values: NDArray[Any] = stored.astype(float).filled(np.nan) if np.ma.is_masked(stored) else stored.data
    if " since " in str(getattr(variable, "units", "")):
        return _decode_times(values, variable, context)
    is_boolean = "dtype" in variable.ncattrs() and variable.getncattr("dtype") == "bool"
    return values.astype(bool) if is_boolean else values


def to_arrow_array(values: NDArray[Any]) -> pa.Array:
    """Convert one-dimensional `values` of any byte order to an Arrow array."""
    native_values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return pa.array(native_values, pa.string() if values.dtype.kind == "O" else None)


def _decode_times(offsets: NDArray[Any], variable: Variable[Any], context: ParseContext) -> DatetimeArray:
    """The general decoder is slow, so a Gregorian calendar is extrapolated from two decoded times."""
    from netCDF4 import num2date

    units, calendar = str(variable.units), str(getattr(variable, "calendar", "standard")).lower()
    is_valid = np.isfinite(offsets)
    time = np.full(offsets.shape, np.datetime64("NaT", "s"))
    if not is_valid.any():
        return time
    offsets, is_gregorian = offsets[is_valid], calendar in _GREGORIAN_CALENDARS
    if is_gregorian:
        sampled_offsets, sample_index = np.array([0, 1]) + int(offsets[0]), np.zeros(1, np.intp)
    else:
        sampled_offsets, sample_index = np.unique(offsets, return_inverse=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            dates: Any = num2date(sampled_offsets, units, calendar)
    except (ValueError, OverflowError, TypeError, KeyError) as error:
        raise context.create_error(f"the times in {quote_text(units)} cannot be read ({error})") from None
    components = [
        (
            date.year,
            date.month,
            date.day,
            date.hour * 3600 + date.minute * 60 + date.second + date.microsecond / 1e6,
        )
        for date in dates
    ]
    time[is_valid] = compose_datetimes(*np.array(components).T)[sample_index]
    if np.isnat(time[is_valid]).any():
        raise context.create_error(
            f"it has dates of the {quote_text(calendar)} calendar that no real year has"
        )
    if is_gregorian:
        seconds_per_unit = (dates[1] - dates[0]).total_seconds()
        time[is_valid] = add_seconds(time[is_valid], (offsets - sampled_offsets[0]) * seconds_per_unit)
    return time
