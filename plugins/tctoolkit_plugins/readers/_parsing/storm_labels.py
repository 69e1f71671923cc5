"""Grouping of a table's rows into storms, by their ids or names."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from tctoolkit.files import unescape_formulas
from tctoolkit.reading import (
    REPLACEMENT_CHARACTER,
    find_first_rows,
    make_ids_unique,
    normalize_storm_name,
    quote_text,
)
from tctoolkit.runtime import HOUR, IntArray
from tctoolkit.tracks import MAX_FIX_GAP, MAX_SPEED_KMH, Columns, compute_season, is_reachable
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout
from tctoolkit_plugins.readers._parsing.times import split_at_gaps

_MAX_FIX_GAP_WITHOUT_ID = 30 * HOUR


def factorize_labels(cells: Cells, key: str, *, is_native: bool = False) -> tuple[IntArray, TextArray]:
    """Factorize a column of a user's labels, and remove the escaping of formulas in CSV.

    Parameters
    ----------
    cells, key
        The column.
    is_native
        Whether the toolkit wrote the file, in which case labels are not stripped or normalized.

    Returns
    -------
    label_index : IntArray of shape (n_rows,)
    labels : object array of shape (n_labels,)
    """
    label_index, labels = cells.factorize_labels(key, str if is_native else _normalize_label)
    if not cells.context.is_text:
        return label_index, labels
    for index, label in enumerate(labels):
        if REPLACEMENT_CHARACTER in label and not is_native:
            line = cells.line_numbers[label_index == index][0]
            raise cells.context.create_error(f"{quote_text(label)} has an undecodable character", line)
    return label_index, unescape_formulas(pd.Series(labels, dtype=str)).to_numpy(object)


def get_labels(cells: Cells, key: str, *, is_native: bool = False) -> TextArray:
    """Get each row's label. The parameters are those of `factorize_labels`."""
    label_index, labels = factorize_labels(cells, key, is_native=is_native)
    return labels[label_index]


def has_storm_ids(cells: Cells, layout: ColumnLayout) -> bool:
    """Test whether `cells` has a column of storm ids, as opposed to none or one that numbers the rows."""
    may_number_rows = "storm_id" in layout and ("name" in cells or layout["storm_id"].base_name == "id")
    if not may_number_rows:
        return "storm_id" in cells
    ids = cells.factorize_labels("storm_id")[1]
    name_count = len(cells.factorize_labels("name")[1]) if "name" in cells else 1
    return not (len(ids) == len(cells) > name_count and all(map(str.isdecimal, ids)))


def group_by_id(cells: Cells, *, is_native: bool) -> tuple[IntArray, TextArray]:
    """Get each row's storm index and each storm's id. Unless `is_native`, letter case is ignored."""
    storm_index, ids = factorize_labels(cells, "storm_id", is_native=is_native)
    cells.reject_rows((ids == "")[storm_index], "this fix has no storm id")
    if is_native:
        return storm_index, ids
    folded_index = pd.factorize(np.array([storm_id.casefold() for storm_id in ids], object))[0]
    return folded_index[storm_index], ids[np.unique(folded_index, return_index=True)[1]]


def group_by_name(cells: Cells) -> tuple[IntArray, TextArray]:
    """Get each row's storm index and each storm's uppercase name, or the file's name if there are none."""
    if "name" not in cells:
        file_stem = Path(cells.context.name).name.split(".")[0]
        return np.zeros(len(cells), np.int64), np.array([file_stem], object)
    name_index, names = factorize_labels(cells, "name")
    normalized = [unicodedata.normalize("NFKC", name).upper().rstrip(".") or "UNNAMED" for name in names]
    storm_index, labels = pd.factorize(np.array(normalized, object))
    return storm_index[name_index], np.asarray(labels, object)


def split_reused_ids(
    cells: Cells, storm_index: IntArray, labels: TextArray, fixes: Columns, *, has_ids: bool
) -> tuple[IntArray, TextArray]:
    """Separate storms that share a label, as names and numbers recur in other years.

    Parameters
    ----------
    cells
        The table's rows.
    storm_index, labels
        The result of `group_by_id` or `group_by_name`.
    fixes
        `time`, `lat`, `lon` and optionally a simulated `year`, each of shape (n_rows,).
    has_ids
        Whether the labels are ids.

    Returns
    -------
    storm_index : IntArray of shape (n_rows,)
    ids : object array of shape (n_storms,)
        A label that several storms share has each one's year appended.
    """
    time, simulated_year = fixes["time"], fixes.get("year")
    has_names = "name" in cells
    if has_names and not has_ids:
        storm_index = _forward_fill_names(cells, storm_index, fixes)
    is_identified = np.array(
        [has_ids or (has_names and bool(normalize_storm_name(label))) for label in labels], bool
    )
    max_gap = np.where(is_identified[storm_index], MAX_FIX_GAP, _MAX_FIX_GAP_WITHOUT_ID)
    group_key = storm_index if simulated_year is None else storm_index * 2**32 + simulated_year
    split_index = split_at_gaps(group_key, time, max_gap)
    if not (has_ids or has_names):
        _check_no_impossible_steps(cells, split_index, fixes)
    if split_index.max(initial=-1) < np.count_nonzero(np.bincount(storm_index)):
        return storm_index, labels

    first_rows = find_first_rows(split_index, time)
    label_index = storm_index[first_rows]
    if simulated_year is None and (has_ids or not has_names):
        is_reuse = np.diff(label_index, prepend=-1) == 0
        message = "after a long gap; treated as the start of another storm"
        cells.context.warn_rows(cells.line_numbers[first_rows[is_reuse]], message)
    if simulated_year is None:
        years = compute_season(time[first_rows], fixes["lat"][first_rows])
    else:
        years = simulated_year[first_rows]
    is_shared = np.bincount(label_index)[label_index] > 1
    storms = zip(labels[label_index], years, is_shared, strict=True)
    return split_index, make_ids_unique(
        [f"{label}-{year}" if shared else label for label, year, shared in storms]
    )


def _forward_fill_names(cells: Cells, storm_index: IntArray, fixes: Columns) -> IntArray:
    """Spreadsheets save a merged cell on its first row only, and people type names that way too."""
    rows, time_step = np.arange(len(cells)), np.diff(fixes["time"])
    continues_storm = (cells.get_text("name") == "") & (rows > 0)
    continues_storm[1:] &= (time_step > 0 * HOUR) & (time_step <= _MAX_FIX_GAP_WITHOUT_ID)
    continues_storm[1:] &= is_reachable(fixes, rows[:-1], rows[1:])
    filled_index = storm_index[np.maximum.accumulate(np.where(continues_storm, 0, rows))]
    cells.warn_rows(filled_index != storm_index, "no name; treated as a continuation of the storm above")
    return filled_index


def _check_no_impossible_steps(cells: Cells, storm_index: IntArray, fixes: Columns) -> None:
    """Without ids or names, an impossible step may be the start of another storm."""
    is_valid = (np.abs(fixes["lat"]) <= 90) & (np.abs(fixes["lon"]) <= 360) & ~np.isnat(fixes["time"])
    order = np.lexsort((fixes["time"], storm_index))
    order = order[is_valid[order]]
    is_impossible = (np.diff(storm_index[order]) == 0) & ~is_reachable(fixes, order[:-1], order[1:])
    if is_impossible.any():
        hint = cells.context.format_setting_hint("columns=storm_id=NAME")
        raise cells.context.create_error(
            f"this fix is over {MAX_SPEED_KMH} km/h from the previous one: "
            f"if it is another storm, name the id column with {hint}",
            cells.line_numbers[order[1:][is_impossible][0]],
        )


def _normalize_label(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(" \t\n\0\xa0"))
