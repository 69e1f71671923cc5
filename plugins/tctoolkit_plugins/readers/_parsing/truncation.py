"""Detection of missing rows in a catalogue table."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.reading import ParseContext, Rows
from tctoolkit.tracks import ROW_COUNT_KEY
from tctoolkit_plugins.readers._parsing.cells import Cells

_EXCEL_DATA_ROWS = 2**20 - 1
# Far below a plausible p-value, because annual counts vary more than Poisson counts do.
_MIN_PROBABILITY = 1e-15


@dataclass
class TruncationCheck:
    """Accumulates the chunks of one table, in constant memory."""

    context: ParseContext
    row_count: int = 0
    recorded_row_count: float | None = None
    """The sum of the `ROW_COUNT_KEY` column; None if the table has no such column."""
    storm_count: int = 0
    last_year: int = 0
    years: int = 0

    def add_chunk(self, cells: Cells, rows: Rows) -> None:
        """Count `rows`, which were parsed from `cells`."""
        self.row_count += len(rows.storm_index)
        if ROW_COUNT_KEY in cells:
            self.recorded_row_count = (self.recorded_row_count or 0) + np.nansum(
                cells.parse_numbers(ROW_COUNT_KEY)
            )
        if rows.is_native and rows.metadata["years"] and "year" in rows.fixes:
            self.storm_count += len(rows.storms["storm_id"])
            self.last_year = max(self.last_year, int(rows.fixes["year"].max(initial=0)))
            self.years = rows.metadata["years"]

    def check_complete(self) -> None:
        """Raise `TctError` if the table, read to its end, lacks rows."""
        if self.recorded_row_count is not None:
            self._check_row_count(self.recorded_row_count)
        elif self.years and self.context.is_text:
            self._check_last_years()

    def _check_row_count(self, expected_count: float) -> None:
        if self.row_count == expected_count:
            return
        detail = (
            f"{ROW_COUNT_KEY} is {expected_count:,.0f}"
            if expected_count
            else f"the last, with {ROW_COUNT_KEY}, is missing"
        )
        raise self.context.create_error(
            f"the catalogue is truncated or edited: it has {self.row_count:,} rows, and {detail}. "
            f"Use the original file or, if the edit is intended, delete the column {ROW_COUNT_KEY}"
        )

    def _check_last_years(self) -> None:
        if self.row_count == _EXCEL_DATA_ROWS:
            raise self.context.create_error(
                "the catalogue is truncated at Excel's row limit: use the original file"
            )
        # The probability that storms spread uniformly over `years` all fall in the first `last_year`.
        if min(self.last_year / self.years, 1) ** self.storm_count < _MIN_PROBABILITY:
            raise self.context.create_error(
                f"the catalogue is truncated: catalogue_years is {self.years:,}, but its "
                f"{self.storm_count:,} storms end in year {self.last_year:,}. "
                "Use the original file, or correct catalogue_years"
            )
