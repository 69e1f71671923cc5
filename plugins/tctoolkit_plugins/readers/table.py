"""The reader of plain tables, including the CSV and Parquet that the toolkit writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from tctoolkit.reading import NO_POSITION_HEADER_MESSAGE, ParseContext, Rows, TrackFile
from tctoolkit_plugins.readers._parsing.cells import chunk_by_storm
from tctoolkit_plugins.readers._parsing.generic_tables import (
    GenericTable,
    has_required_columns,
    read_generic_table,
)
from tctoolkit_plugins.readers._parsing.table_formats import (
    find_position_header,
    read_delimited,
    read_frame,
    read_parquet,
)
from tctoolkit_plugins.readers._parsing.table_notes import collect_notes
from tctoolkit_plugins.readers._parsing.track_tables import TableSettings
from tctoolkit_plugins.readers._parsing.truncation import TruncationCheck


@dataclass(frozen=True)
class TrackTableReader(TableSettings):
    """Text, Parquet, a workbook or GIS points with one row per fix, and units in the header."""

    published: ClassVar[bool] = False
    is_fallback: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return file.format == "parquet" or find_position_header(file, self.column_overrides) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        notes = []
        if file.format == "parquet":
            layout, blocks = read_parquet(file, self.build_layout)
        elif header := find_position_header(file, self.column_overrides):
            layout, blocks = read_delimited(file, header, self.build_layout)
            notes = collect_notes(file, header)
        else:
            raise file.context.create_error(NO_POSITION_HEADER_MESSAGE)
        truncation_check = TruncationCheck(file.context)
        storm_key = next((key for key in ("storm_id", "name") if key in layout), None)
        for cells in chunk_by_storm(blocks, storm_key):
            if not len(cells) and "catalogue_years" in layout:
                raise file.context.create_error(
                    "cannot read catalogue_years: the table has 0 rows. "
                    "Write empty catalogues with format='cf'"
                )
            rows = self.parse_rows(cells, layout, notes=notes)
            truncation_check.add_chunk(cells, rows)
            yield rows
        truncation_check.check_complete()

    def read_data_frame(self, frame: pd.DataFrame, context: ParseContext) -> Rows:
        layout, cells = read_frame(frame, context, self.build_layout)
        return self.parse_rows(cells, layout)

    def has_table(self, file: TrackFile, has_position: bool, required_columns: Sequence[str]) -> bool:
        return has_required_columns(file, has_position, required_columns)

    def read_table(
        self,
        source: TrackFile | pd.DataFrame,
        context: ParseContext,
        has_position: bool,
        required_columns: Sequence[str],
    ) -> GenericTable:
        return read_generic_table(source, context, has_position, required_columns)
