"""The implementation of `tctoolkit.reading.Table`, for tables other than tracks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tctoolkit.reading import (
    NO_POSITION_HEADER_MESSAGE,
    ParseContext,
    TrackFile,
    has_totals_row,
    make_ids_unique,
)
from tctoolkit.runtime import BoolArray, DatetimeArray, FloatArray, IntArray, limits
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.column_matching import (
    EXTRA_KEY_PREFIX,
    POSITION_ALIASES,
    SITE_LABEL_ALIASES,
    has_position_columns,
    match_columns,
)
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout, normalize_words, parse_column_title
from tctoolkit_plugins.readers._parsing.delimited import Header, find_header
from tctoolkit_plugins.readers._parsing.measurements import parse_coordinate
from tctoolkit_plugins.readers._parsing.storm_labels import get_labels
from tctoolkit_plugins.readers._parsing.table_formats import read_delimited, read_frame, read_parquet
from tctoolkit_plugins.readers._parsing.times import TimeFormatSettings

_IDENTIFIER_TITLE_PATTERN = re.compile(
    r"\b(id|no|nr|num|number|ref|reference|(site|loc|location|asset|station) code)$"
)


class _TimeParser(TimeFormatSettings):
    """Only tables of tracks have the setting `time_format`, so these errors ask for another spelling."""

    def _format_hint(self, cells: Cells, values: str) -> str:
        return "the form 2016-01-07 06:00"


@dataclass(frozen=True)
class GenericTable:
    """Cells that are addressed by title. `tctoolkit.reading.Table` documents the members."""

    cells: Cells
    layout: ColumnLayout
    key_by_title: dict[str, str]
    site_title: str | None = None

    @property
    def context(self) -> ParseContext:
        return self.cells.context

    @property
    def line_numbers(self) -> IntArray:
        return self.cells.line_numbers

    @property
    def titles(self) -> list[str]:
        return list(self.key_by_title)

    @property
    def extra_titles(self) -> list[str]:
        return [
            title
            for title, key in self.key_by_title.items()
            if key.startswith(EXTRA_KEY_PREFIX) and title != self.site_title
        ]

    def __len__(self) -> int:
        return len(self.cells)

    def select_rows(self, rows: BoolArray | slice) -> Self:
        return replace(self, cells=self.cells[rows])

    def find_column(self, *names: str) -> str | None:
        title_by_name = {_fold_title(title): title for title in reversed(self.titles)}
        return next((title_by_name[name] for name in map(_fold_title, names) if name in title_by_name), None)

    def is_blank(self, title: str) -> BoolArray:
        return self.cells.is_blank(self.key_by_title[title])

    def get_text(self, title: str) -> TextArray:
        return get_labels(self.cells, self.key_by_title[title])

    def get_values(self, title: str) -> pd.Series[Any]:
        if self.context.is_text:
            return pd.Series(self.get_text(title))
        return pd.Series(self.cells.table[self.key_by_title[title]].to_pandas())

    def parse_numbers(self, title: str) -> FloatArray:
        return self.cells.parse_numbers(self.key_by_title[title], title)

    def parse_amounts(self, title: str, allows_percentages: bool = False) -> FloatArray:
        return self.cells.parse_amounts(self.key_by_title[title], title, allows_percentages)

    def parse_times(self, title: str) -> DatetimeArray:
        return _TimeParser().parse_times(self.cells, self.key_by_title[title], np.zeros(len(self), np.int64))

    def parse_coordinate(self, axis: str) -> FloatArray:
        return parse_coordinate(self.cells, self.layout, axis)


def read_generic_table(
    source: TrackFile | pd.DataFrame,
    context: ParseContext,
    has_position: bool,
    required_columns: Sequence[str],
) -> GenericTable:
    """Load all columns of a table, as `tctoolkit.interfaces.reading.TableReader.read_table` describes."""
    build_layout = partial(_build_layout, has_position=has_position)
    blocks: Iterable[Cells]
    if isinstance(source, pd.DataFrame):
        layout, cells = read_frame(source, context, build_layout)
        blocks = [cells]
    elif source.format == "parquet":
        layout, blocks = read_parquet(source, build_layout)
    else:
        header = _find_required_header(source, has_position, required_columns)
        layout, blocks = read_delimited(source, header, build_layout)
    loaded_blocks: list[Cells] = []
    for block in blocks:
        loaded_blocks.append(_drop_empty_rows(block))
        limits.MAX_SITES.check_amount(sum(map(len, loaded_blocks)), context.name)
    keys = sorted((key for key in layout if layout[key].title), key=lambda key: layout[key].index)
    titles = make_ids_unique([layout[key].title for key in keys])
    table = GenericTable(
        Cells.concatenate_blocks(loaded_blocks), layout, dict(zip(titles, keys, strict=True))
    )
    return replace(table, site_title=_choose_site_title(table)) if has_position else table


def has_required_columns(file: TrackFile, has_position: bool, required_columns: Sequence[str]) -> bool:
    """Test whether `file` has a header with `required_columns`, and with a position if `has_position`."""

    def is_header(titles: list[str]) -> bool:
        has_names = _has_titles(titles, required_columns)
        return has_names and (not has_position or has_position_columns(titles, {}))

    if file.format == "parquet":
        from pyarrow.parquet import read_schema

        return is_header(read_schema(file.path).names)
    return find_header(file, is_header) is not None


def _find_required_header(file: TrackFile, has_position: bool, required_columns: Sequence[str]) -> Header:
    """With a position, the header need not have `required_columns`, so that the caller can name them."""
    if has_position:
        header = find_header(file, lambda titles: has_position_columns(titles, {}))
    else:
        header = find_header(file, lambda titles: _has_titles(titles, required_columns))
    if header is None:
        missing_columns = f"no header line names the columns {', '.join(required_columns)}"
        raise file.context.create_error(NO_POSITION_HEADER_MESSAGE if has_position else missing_columns)
    return header


def _build_layout(titles: Sequence[str], context: ParseContext, *, has_position: bool) -> ColumnLayout:
    layout = match_columns(titles, POSITION_ALIASES, {}, context) if has_position else {}
    assigned_indices = {column.index for column in layout.values()}
    return layout | {
        f"{EXTRA_KEY_PREFIX}{index}": parse_column_title(index, title)
        for index, title in enumerate(titles)
        if title and index not in assigned_indices
    }


def _choose_site_title(table: GenericTable) -> str | None:
    """The first label or identifier column that is unique, or else the first label column."""
    base_names = {title: parse_column_title(0, title).base_name for title in table.extra_titles}
    label_titles = [
        title for alias in SITE_LABEL_ALIASES for title in base_names if base_names[title] == alias
    ]
    identifier_titles = [
        title
        for title in base_names
        if _IDENTIFIER_TITLE_PATTERN.search(normalize_words(title.replace("#", " number")))
    ]
    sites = table.select_rows(~table.cells.is_blank("lat"))
    if has_totals_row(sites):
        sites = sites.select_rows(slice(-1))
    for title in (*label_titles, *identifier_titles):
        # "Miami" and "MIAMI." are one label.
        labels = {label.casefold().rstrip(".") for label in sites.get_text(title)}
        if len(labels - {""}) == len(sites):
            return title
    return next(iter(label_titles), None)


def _drop_empty_rows(cells: Cells) -> Cells:
    is_empty = np.ones(len(cells), bool)
    for key in cells.table.column_names:
        if is_empty.any():
            is_empty &= cells.is_blank(key)
    return cells[~is_empty]


def _has_titles(titles: Sequence[str], required_columns: Sequence[str]) -> bool:
    folded_titles = set(map(_fold_title, titles))
    return all(folded_titles.intersection(map(_fold_title, names.split("|"))) for names in required_columns)


def _fold_title(title: str) -> str:
    return re.sub(r"[\W_]", "", title).casefold()
