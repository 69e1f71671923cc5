"""Access to any table of a user's, such as sites, an exposure file or a vulnerability curve."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.files.sources import expand_user_path
from tctoolkit.reading.context import ParseContext
from tctoolkit.reading.opening import TrackFile, open_file_parts
from tctoolkit.reading.sources import create_readers, find_table_reader
from tctoolkit.runtime.arrays import BoolArray, DatetimeArray, FloatArray, IntArray
from tctoolkit.runtime.run_log import record_input

type TableSource = str | PathLike[str] | pd.DataFrame


class Table(Protocol):
    """The non-empty rows of a table, whose columns are parsed on demand."""

    @property
    def context(self) -> ParseContext:
        """Creates errors and warnings that name the source and its lines."""

    @property
    def line_numbers(self) -> IntArray:
        """Each row's line in a text file, or its row number in any other source, from 1."""

    @property
    def titles(self) -> list[str]:
        """The title of each column that has one. A repeated title has the suffix -2, -3 and so on."""

    @property
    def site_title(self) -> str | None:
        """The title of the column that best identifies the sites: a unique one, if there is any."""

    @property
    def extra_titles(self) -> list[str]:
        """The titles of the columns other than the site's label and position."""

    def __len__(self) -> int: ...

    def select_rows(self, rows: BoolArray | slice) -> Self:
        """Select `rows`, given as a slice or as a mask of shape (n_rows,)."""

    def find_column(self, *names: str) -> str | None:
        """Find the title that matches the first of `names`, ignoring case, spaces and punctuation."""

    def is_blank(self, title: str) -> BoolArray:
        """Mark the cells of column `title` that are empty or hold a token such as NA. Shape (n_rows,)."""

    def get_text(self, title: str) -> NDArray[np.object_]:
        """Get column `title` as stripped text, of shape (n_rows,)."""

    def get_values(self, title: str) -> pd.Series[Any]:
        """Get column `title` in the source's type. A text file gives text, so a code keeps its zeros."""

    def parse_numbers(self, title: str) -> FloatArray:
        """Parse column `title` to shape (n_rows,). A blank cell is NaN, and other text raises `TctError`.

        The decimal mark of the column's other cells, or else of the table's, decides what "1,200" and "1.200"
        mean. If no cell shows one, "1.200" is 1.2 and "1,200" is an error.
        """

    def parse_amounts(self, title: str, allows_percentages: bool = False) -> FloatArray:
        """Parse as `parse_numbers` does, but accept one currency symbol, as in "$1,200.50".

        If no cell shows a decimal mark, "1,200" is 1200 and "1.200" is an error. With `allows_percentages`,
        "2%" is 0.02.
        """

    def parse_times(self, title: str) -> DatetimeArray:
        """Parse column `title` to UTC times of shape (n_rows,), in any spelling that tracks may have.

        A blank cell is NaT. Dates that may be day first or month first raise `TctError`.
        """

    def parse_coordinate(self, axis: str) -> FloatArray:
        """Parse the `axis` "lat" or "lon" to signed degrees of shape (n_rows,), without range checks."""


def read_table(
    source: TableSource,
    *,
    has_position: bool = False,
    required_columns: Sequence[str] = (),
    name: str = "the table",
) -> Table:
    """Read a table in any dialect and format that tracks may have.

    Parameters
    ----------
    source
        A file or a data frame. In a workbook or a GIS file, exactly one sheet or layer must have the columns.
    has_position
        Whether the table must have a latitude and a longitude column.
    required_columns
        Names that `Table.find_column` must find. With the position, they identify the header line.
        "year|yr" requires either name.
    name
        What messages call a data frame.

    Returns
    -------
    Table
    """
    _, reader = find_table_reader(create_readers(None))

    def read_part(part: TrackFile | pd.DataFrame, context: ParseContext) -> Table:
        table: Table = reader.read_table(part, context, has_position, required_columns)
        if missing_columns := [
            column for column in required_columns if table.find_column(*column.split("|")) is None
        ]:
            raise table.context.create_header_error(f"it has no column {' or '.join(missing_columns)}")
        return table

    if isinstance(source, pd.DataFrame):
        return read_part(source, ParseContext(name, row_noun="row"))
    path = expand_user_path(source)
    with open_file_parts(path) as parts:
        record_input(path)
        if len(parts) > 1:
            parts = [
                part for part in parts if reader.has_table(part, has_position, required_columns)
            ] or parts[:1]
        if len(parts) > 1:
            other_part = parts[1].context.name.removeprefix(f"{path}, ")
            raise parts[0].context.create_error(
                f"{other_part} has such a table too: save the one to use as a separate file"
            )
        return read_part(parts[0], parts[0].context)
