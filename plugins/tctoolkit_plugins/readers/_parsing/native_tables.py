"""The columns and metadata of the tables that the toolkit itself writes."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tctoolkit.reading import ParseContext, quote_text
from tctoolkit.runtime import TctError
from tctoolkit.tracks import FORMAT_KEY, METADATA_KEYS, ROW_COUNT_KEY, STORM_COLUMNS, parse_metadata
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_matching import EXTRA_KEY_PREFIX
from tctoolkit_plugins.readers._parsing.column_titles import Column, parse_column_title
from tctoolkit_plugins.readers._parsing.measurements import MEASUREMENT_COLUMNS
from tctoolkit_plugins.readers._parsing.number_formats import parse_number
from tctoolkit_plugins.readers._parsing.storm_labels import factorize_labels, get_labels

_REQUIRED_TITLES = {"storm_id", "time", "lat", "lon", "wind_kt", "pressure_hpa", FORMAT_KEY}
_TEXT_COLUMNS = ("basin", "status", "track_type")
_FIX_COLUMNS = ("time", "lat", "lon", "interpolated", *_TEXT_COLUMNS)
_KEY_BY_TITLE = {title: title for title in (*STORM_COLUMNS, *METADATA_KEYS, ROW_COUNT_KEY, *_FIX_COLUMNS)}
_KEY_BY_TITLE |= {title: key for key, title in MEASUREMENT_COLUMNS.items()}
del _KEY_BY_TITLE["enso"]  # it has no parser, and is read like a user's column


def is_native_layout(titles: Collection[str]) -> bool:
    """Test whether `titles` are those of a table that the toolkit wrote."""
    return _REQUIRED_TITLES.issubset(titles)


def build_native_layout(titles: Sequence[str]) -> dict[str, Column]:
    """Build the layout of all `titles` of a native table, including columns that a user added."""
    return {
        _KEY_BY_TITLE.get(title, EXTRA_KEY_PREFIX + title): parse_column_title(index, title)
        for index, title in enumerate(titles)
        if title
    }


def read_native_columns(cells: Cells) -> dict[str, NDArray[Any]]:
    """Read the text columns and user-added columns of `cells` unchanged, each of shape (n_rows,)."""
    columns = {key: get_labels(cells, key, is_native=True) for key in _TEXT_COLUMNS if key in cells}
    extra_keys = [key for key in cells.table.column_names if key.startswith(EXTRA_KEY_PREFIX)]
    return columns | {
        key.removeprefix(EXTRA_KEY_PREFIX): _read_extra_column(cells, key) for key in extra_keys
    }


def read_metadata_columns(cells: Cells) -> dict[str, str | None]:
    """Read the file-level metadata, which a table repeats on each row of `cells`. A blank one is None."""
    metadata = {}
    for key in METADATA_KEYS:
        if key not in cells:
            continue
        values = [value for value in factorize_labels(cells, key, is_native=True)[1] if value.strip()]
        if len(values) > 1:
            conflict = " and ".join(map(quote_text, values[:2]))
            raise cells.context.create_error(
                f"{key} is both {conflict}: pass each catalogue as a separate file"
            )
        metadata[key] = values[0] if values else None
    return metadata


def validate_metadata(metadata: Mapping[str, Any], context: ParseContext) -> dict[str, Any]:
    """Convert stored `metadata` to keyword arguments of `Tracks`, and report errors through `context`."""
    texts = {key: str(value) for key, value in metadata.items() if value is not None}
    for key in texts.keys() & {"catalogue_years", FORMAT_KEY}:
        if not (match := re.fullmatch(r" *(\d{1,15})([.,]00?)? *", texts[key], re.ASCII)):
            raise context.create_error(f"{key} {quote_text(texts[key])} is not a whole number")
        texts[key] = match[1]
    try:
        return parse_metadata(texts)
    except TctError as error:
        raise context.create_error(str(error)) from None


def _read_extra_column(cells: Cells, key: str) -> NDArray[Any]:
    """CSV stores no types, so they are inferred from the values."""
    column = cells.table[key]
    if cells.is_numeric(key) or pa.types.is_boolean(column.type) or pa.types.is_timestamp(column.type):
        return np.asarray(column.to_numpy())
    if cells.context.is_text and cells.match_text(key, lambda text: text.lower() in ("true", "false")).all():
        return cells.parse_booleans(key)
    if cells.context.is_text and cells.match_text(key, _is_number_or_empty).all():
        return cells.parse_numbers(key)
    return get_labels(cells, key, is_native=True)


def _is_number_or_empty(text: str) -> bool:
    """A code with a leading zero, such as 007, is not a number."""
    return not text or (parse_number(text.lower()) is not None and not re.match(r"0\d", text))
