"""Tables of sites: labelled positions."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.reading.rows import make_ids_unique
from tctoolkit.reading.tables import Table, TableSource, read_table
from tctoolkit.reading.valid_ranges import SWAPPED_AXES_HINT, VALID_RANGES
from tctoolkit.runtime.arrays import BoolArray, FloatArray

_ANTARCTIC_LAT = -60
_NOTE_PATTERN = re.compile(r"$|[*`†©]|(source|note|remark)s? ?:", re.IGNORECASE)
_TOTALS_LABEL_PATTERN = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def read_sites(
    source: TableSource, *, numeric_ranges: Mapping[str, tuple[float, float]] | None = None
) -> pd.DataFrame:
    """Read a table of sites.

    Parameters
    ----------
    source
        A file or a data frame with a latitude and a longitude. A row without a position is an error.
    numeric_ranges
        The minimum and maximum of optional columns to parse as numbers, by name. A column matches in any
        case and punctuation, and takes this name.

    Returns
    -------
    pandas.DataFrame
        The columns `site`, `lat` and `lon` in degrees, and then the table's other columns. `site` is
        unique, and a site with no label gets its row number, from 1.
    """
    table = drop_totals_row(read_table(source, has_position=True, name="the sites"))
    lat, lon = parse_site_positions(table)
    labels = table.get_text(table.site_title) if table.site_title else np.full(len(table), "", object)
    has_lat, has_lon = ~np.isnan(lat), ~np.isnan(lon)
    is_note = _find_note_rows(table, labels, ~has_lat & ~has_lon)
    table.context.warn_rows(table.line_numbers[is_note], "a note, with no position; dropped")
    table.context.reject_rows(
        table.line_numbers[~is_note & ~(has_lat & has_lon)],
        "this site has no latitude or no longitude, or is at 0, 0",
    )
    if is_note.all():
        raise table.context.create_error("it holds no sites")
    table, labels = table.select_rows(~is_note), labels[~is_note]
    unlabelled_rows = np.flatnonzero(labels == "")
    labels[unlabelled_rows] = (unlabelled_rows + 1).astype(str)
    unique_labels = make_ids_unique(labels)
    table.context.warn_rows(
        table.line_numbers[unique_labels != labels], "no column is unique, so a repeated label gets -2, -3..."
    )
    columns: dict[str, Any] = {"site": unique_labels, "lat": lat[~is_note], "lon": lon[~is_note]}
    numeric_ranges = numeric_ranges or {}
    numeric_names = {table.find_column(name): name for name in numeric_ranges}
    extra_names = make_ids_unique([*columns, *table.extra_titles])[len(columns) :]
    for title, extra_name in zip(table.extra_titles, extra_names, strict=True):
        if name := numeric_names.get(title):
            columns[name] = _parse_numbers_in_range(table, title, *numeric_ranges[name])
        else:
            columns[extra_name] = table.get_values(title)
    return pd.DataFrame(columns)


def _find_note_rows(table: Table, labels: NDArray[np.object_], lacks_position: BoolArray) -> BoolArray:
    """Mark rows with no position and one cell, which is not a label or reads like a footnote."""
    candidates = table.select_rows(lacks_position)
    has_one_cell = np.sum([~candidates.is_blank(title) for title in table.titles], axis=0) <= 1
    is_note = lacks_position.copy()
    is_note[lacks_position] = has_one_cell & np.array(
        [bool(_NOTE_PATTERN.match(label)) for label in labels[lacks_position]], bool
    )
    return is_note


def _parse_numbers_in_range(table: Table, title: str, minimum: float, maximum: float) -> FloatArray:
    values = table.parse_numbers(title)
    if (is_outside := (values < minimum) | (values > maximum)).any():
        cause = f"{title} of {values[is_outside][0]:g} is outside {minimum:g} to {maximum:g}"
        table.context.reject_rows(table.line_numbers[is_outside], cause)
    return values


def has_totals_row(table: Table) -> bool:
    """Test whether the last row of `table` starts with a cell such as "Total"."""
    last_row = table.select_rows(slice(-1, None))
    texts = (text for title in table.titles for text in last_row.get_text(title))
    return bool(_TOTALS_LABEL_PATTERN.fullmatch(next(filter(None, texts), "")))


def drop_totals_row(table: Table) -> Table:
    """Drop the last row of `table`, with a warning, if `has_totals_row` finds it."""
    if not has_totals_row(table):
        return table
    table.context.warn_rows(table.line_numbers[-1:], "a row of totals; dropped")
    return table.select_rows(slice(-1))


def parse_site_positions(table: Table) -> tuple[FloatArray, FloatArray]:
    """Parse and validate the positions of a table.

    Parameters
    ----------
    table
        The result of `read_table` with `has_position=True`.

    Returns
    -------
    lat, lon : FloatArray of shape (n_rows,)
        Degrees north and east, with `lon` from -180 to 180. A blank cell or a fill value is NaN. So is the
        position 0, 0, which geocoders and OED give for an unknown one.

    Raises
    ------
    TctError
        If a coordinate is out of range, or the axes appear to be swapped.
    """
    coordinates = []
    for axis in ("lat", "lon"):
        valid_range = VALID_RANGES[axis]
        degrees = valid_range.mask_fill_values(table.parse_coordinate(axis))
        if (is_invalid := valid_range.is_outside(degrees)).any():
            cause = valid_range.format_error(degrees[is_invalid][0], table.context)
            table.context.reject_rows(table.line_numbers[is_invalid], cause)
        coordinates.append(degrees)
    lat, lon = np.where(np.any(coordinates, axis=0), coordinates, np.nan)
    has_position = ~np.isnan(lat + lon)
    is_antarctic = has_position.any() and np.median(lat[has_position]) < _ANTARCTIC_LAT
    if is_antarctic and np.abs(lon[has_position]).max() <= 90:
        raise table.context.create_error(f"most of its latitudes are in Antarctica ({SWAPPED_AXES_HINT})")
    return lat, wrap_lon(lon)
