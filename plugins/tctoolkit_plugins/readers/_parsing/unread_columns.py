"""Checks that no wind, pressure or radius of a table is dropped silently."""

import re
from dataclasses import replace

import numpy as np

from tctoolkit.reading import format_list, quote_text
from tctoolkit.runtime import FloatArray, log_warning
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_matching import OTHER_QUANTITY_PATTERN
from tctoolkit_plugins.readers._parsing.column_titles import (
    PRESSURE_UNITS,
    SPEED_UNITS,
    Column,
    ColumnLayout,
    normalize_words,
)
from tctoolkit_plugins.readers._parsing.number_formats import parse_number

UNREAD_KEY_PREFIX = "unread "
"""With the column's index appended, the key of a column that matches no quantity."""

_MEASUREMENT_TITLE_PATTERN = re.compile(
    r"wind(?!ow)|wnd|vmax|msw|gust|\bpres|slp|\brad(i|\b)|rmw|rmax|\br ?(max|34|50|64)|\b[pr]oci"
)
_GENERIC_WIND_NAMES = ("intensity", "v")
_CENTRAL_PRESSURE_RANGE_HPA = (850, 1030)
_PEAK_WIND_RANGE = (8, 400)
"""In any unit. It excludes a category from 1 to 5."""
_MAX_WIND_PRESSURE_CORRELATION = -0.9
_MIN_VALUES_FOR_CORRELATION = 4


def check_unread_columns(cells: Cells, layout: ColumnLayout, missing: set[str]) -> tuple[Cells, ColumnLayout]:
    """Look for measurements among the columns whose titles match no quantity.

    Parameters
    ----------
    cells, layout
        A table, in which those columns have `UNREAD_KEY_PREFIX`.
    missing
        Which of "wind" and "pressure" the table lacks, unless the user chose to read none.

    Returns
    -------
    cells, layout
        Without the unread columns. If the wind is missing, a numeric "intensity" or "v" becomes the wind.

    Raises
    ------
    TctError
        If a column has the unit or the values of a missing quantity. Other suspects get a warning.
    """
    unread = {key: column for key, column in layout.items() if key.startswith(UNREAD_KEY_PREFIX)}
    layout = {key: column for key, column in layout.items() if key not in unread}
    numbers = {key: _parse_positive_numbers(cells, key) for key in unread} if missing else {}
    numbers = {key: values for key, values in numbers.items() if not np.isnan(values).all()}
    for key, values in numbers.items():
        if "wind" in missing and unread[key].base_name in _GENERIC_WIND_NAMES and _is_in_wind_range(values):
            cells = replace(cells, table=cells.table.append_column("wind", cells.table[key]))
            layout["wind"], missing = unread.pop(key), missing - {"wind"}
    for key in [key for key in numbers if key in unread]:
        if "pressure" in missing and _resembles_pressure(unread[key], numbers[key]):
            _reject_column(cells, unread[key], "pressure")
        if "wind" in missing and _resembles_wind(cells, unread[key], numbers[key]):
            _reject_column(cells, unread[key], "wind")
    titles = [
        quote_text(column.title)
        for key, column in unread.items()
        if _has_measurement_title(column) or (missing and key in numbers)
    ]
    if titles:
        absence = f"it has no {' or '.join(sorted(missing))} under a known title, and " if missing else ""
        hint = cells.context.format_setting_hint("columns")
        log_warning(
            f"{cells.context.name}: {absence}these columns are not read: {format_list(titles, len(titles))}. "
            f"To read one, name it with {hint}"
        )
    return cells, layout


def _parse_positive_numbers(cells: Cells, key: str) -> FloatArray:
    """NaN for text, and for values that are not positive, as most fill values are."""
    if cells.is_numeric(key):
        values = cells.parse_numbers(key)
    else:
        codes, texts = cells.encode_dictionary(key)
        values = np.array([parse_number(text.strip()) for text in texts], float)[codes]
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


def _has_measurement_title(column: Column) -> bool:
    has_keyword = bool(_MEASUREMENT_TITLE_PATTERN.search(normalize_words(column.title)))
    return has_keyword or column.unit in PRESSURE_UNITS


def _is_in_wind_range(values: FloatArray) -> bool:
    return bool(np.nanmax(values) >= _PEAK_WIND_RANGE[0] and np.nanmedian(values) <= _PEAK_WIND_RANGE[1])


def _resembles_pressure(column: Column, values: FloatArray) -> bool:
    if OTHER_QUANTITY_PATTERN.search(normalize_words(column.title)):
        return False
    lowest_hpa, highest_hpa = _CENTRAL_PRESSURE_RANGE_HPA
    quartiles = np.nanpercentile(values, [25, 75])
    is_in_range = [
        ((quartiles >= lowest_hpa * scale) & (quartiles <= highest_hpa * scale)).all() for scale in (1, 100)
    ]
    return column.unit in PRESSURE_UNITS or any(is_in_range)


def _resembles_wind(cells: Cells, column: Column, values: FloatArray) -> bool:
    """A speed unit, or values that rise as the pressure falls."""
    if OTHER_QUANTITY_PATTERN.search(normalize_words(column.title)):
        return False
    if column.unit in SPEED_UNITS:
        return True
    if column.unit is not None or "pressure" not in cells or not _is_in_wind_range(values):
        return False
    pairs = np.array([values, _parse_positive_numbers(cells, "pressure")])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < _MIN_VALUES_FOR_CORRELATION:
        return False
    with np.errstate(all="ignore"):  # A constant column has no correlation.
        return bool(np.corrcoef(pairs)[0, 1] < _MAX_WIND_PRESSURE_CORRELATION)


def _reject_column(cells: Cells, column: Column, quantity: str) -> None:
    hint = cells.context.format_setting_hint(f"columns={quantity}=NAME")
    raise cells.context.create_header_error(
        f"{quote_text(column.title)} may be the {quantity}: choose with {hint}, or {quantity}= for none"
    )
