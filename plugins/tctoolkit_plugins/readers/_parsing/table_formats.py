"""Loading of cells from each format of table: delimited text, Parquet and data frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from tctoolkit.reading import ParseContext, TrackFile
from tctoolkit.runtime import limits
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_matching import has_position_columns
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout
from tctoolkit_plugins.readers._parsing.delimited import Header, find_header, read_cells
from tctoolkit_plugins.readers._parsing.measurements import MEASUREMENT_COLUMNS

type LayoutBuilder = Callable[[Sequence[str], ParseContext], ColumnLayout]
"""Selects the columns to read, given a table's titles."""

_NUMERIC_KEYS = ("lat", "lon", "year", "month", "day", "minute", "season", *MEASUREMENT_COLUMNS)
_PARQUET_BATCH_ROWS = 2**17


def find_position_header(file: TrackFile, overrides: Mapping[str, str]) -> Header | None:
    """Find the line of `file` that names a latitude and a longitude, given the user's column `overrides`."""
    return find_header(file, lambda titles: has_position_columns(titles, overrides))


def read_delimited(
    file: TrackFile, header: Header, build_layout: LayoutBuilder
) -> tuple[ColumnLayout, Iterator[Cells]]:
    """Read the columns below `header` that `build_layout` selects. Returns them with at least one block."""
    file = replace(file, context=replace(file.context, header_line=header.line))
    layout = build_layout(header.titles, file.context)
    column_indices = {key: column.index for key, column in layout.items()}
    return layout, read_cells(file, header, column_indices, _NUMERIC_KEYS)


def read_parquet(file: TrackFile, build_layout: LayoutBuilder) -> tuple[ColumnLayout, Iterator[Cells]]:
    """Read the columns of `file` that `build_layout` selects. Returns them with at least one block."""
    from pyarrow import parquet

    schema, row_count = parquet.read_schema(file.path), parquet.read_metadata(file.path).num_rows
    limits.MAX_FIXES.check_amount(row_count, file.context.name)
    layout = build_layout(schema.names, file.context)
    titles = [column.title for column in layout.values()]
    text_titles = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]

    def iterate_blocks() -> Iterator[Cells]:
        with parquet.ParquetFile(
            file.path, read_dictionary=text_titles, pre_buffer=False, page_checksum_verification=True
        ) as parquet_file:
            batches = parquet_file.iter_batches(_PARQUET_BATCH_ROWS, columns=titles, use_threads=False)
            first_row = 1
            for batch in batches if row_count else [schema.empty_table()]:
                table = pa.table({key: batch[column.title] for key, column in layout.items()})
                table.validate(full=True)  # A damaged page can index past its dictionary.
                yield Cells(table, first_row + np.arange(len(table)), file.context)
                first_row += len(table)
        if first_row - 1 != row_count:
            raise file.context.create_error(
                f"it is damaged: {first_row - 1:,} of its {row_count:,} rows can be read"
            )

    return layout, iterate_blocks()


def read_frame(
    frame: pd.DataFrame, context: ParseContext, build_layout: LayoutBuilder
) -> tuple[ColumnLayout, Cells]:
    """Read the columns of `frame` that `build_layout` selects. A named index counts as a column."""
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    layout = build_layout(list(map(str, frame.columns)), context)
    arrays = {}
    for key, column in layout.items():
        series = frame.iloc[:, column.index]
        arrays[key] = pa.array(
            series.astype("string") if series.dtype.kind not in "biufM" else series, from_pandas=True
        )
    return layout, Cells(pa.table(arrays), 1 + np.arange(len(frame)), context)
