"""Header detection and parsing for delimited text."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tctoolkit.files import FORMAT_KEY
from tctoolkit.reading import ParseContext, TrackFile, quote_text
from tctoolkit.runtime import BoolArray, IntArray
from tctoolkit_plugins.readers._parsing.cells import MISSING_VALUE_TOKENS, Cells
from tctoolkit_plugins.readers._parsing.column_matching import SITE_LABEL_ALIASES
from tctoolkit_plugins.readers._parsing.column_titles import is_unit, parse_column_title

TRUNCATED_ROW_MESSAGE = "the file is cut short inside this row"

_MAX_MALFORMED_FRACTION = 0.25
_SEPARATORS = ",;\t| "
_MAX_PREAMBLE_LINES = 100
_NUMERIC_PREFIX_PATTERN = re.compile(r"[-+−.NSEW ]*\d(?!.*min).*")
_COORDINATE_PATTERN = re.compile(r"[-+−.NSEW ]*\d[\d.,°º'′\"″ NSEW]*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """The header of a delimited table, and the dialect that it shows.

    Attributes
    ----------
    names
        The cells of the header line.
    separator
        The character between cells.
    line
        The header's line number, from 1.
    next_row
        The cells of the following line, which may be units.
    has_space_after_separator
        Whether the header line has a space after a separator.
    quote
        The character that encloses text cells.
    """

    names: list[str]
    separator: str = ","
    line: int = 0
    next_row: list[str] = field(default_factory=list)
    has_space_after_separator: bool = False
    quote: str = '"'

    @property
    def units(self) -> list[str]:
        """The next row, padded to the header's length, if it is a row of units; otherwise empty."""
        # IBTrACS gives dimensionless columns the unit 1.
        if any(_NUMERIC_PREFIX_PATTERN.fullmatch(cell) for cell in self.next_row if cell != "1"):
            return []
        # A label column has no unit: "Key West" is a site there, not degrees west.
        has_unit = any(
            is_unit(cell) and parse_column_title(0, name).base_name not in SITE_LABEL_ALIASES
            for name, cell in zip(self.names, self.next_row, strict=False)
        )
        return self.next_row + [""] * (len(self.names) - len(self.next_row)) if has_unit else []

    @property
    def titles(self) -> list[str]:
        """The names, each followed by its unit in parentheses if there is a row of units."""
        pairs = zip(self.names, self.units or [""] * len(self.names), strict=False)
        return [f"{name} ({unit})" if unit else name for name, unit in pairs]

    @property
    def last_line(self) -> int:
        """The number of the last line before the data."""
        return self.line + 1 if self.units else self.line


def normalize_column_name(name: str) -> str:
    """Convert an agency's column `name` to lowercase with underscores."""
    return name.lower().replace(" ", "_")


def find_header(file: TrackFile, is_header: Callable[[list[str]], bool]) -> Header | None:
    """Find the header line and the separator of a text file.

    Parameters
    ----------
    file
        The file, of which the first 101 lines are searched.
    is_header
        Tests the cells of a line.

    Returns
    -------
    Header or None
        The first match that has units or numbers below it, since a title line may match too; failing that,
        the first match.
    """
    lines = file.head.replace("\0", "").split("\n")[: _MAX_PREAMBLE_LINES + 1]
    first_match = None
    for separator, (line_number, line) in product(_SEPARATORS, enumerate(lines, 1)):
        if (
            separator not in line
            or line.startswith("sep=")
            or not is_header(names := _split_line(line, separator))
        ):
            continue
        following_lines = lines[line_number:]
        next_row = _parse_complete_row("".join(following_lines[:1]), separator)
        header = Header(names, separator, line_number, next_row, f"{separator} " in line)
        if FORMAT_KEY not in names:  # The toolkit's own files use apostrophes only to escape formulas.
            header = replace(header, quote=_detect_quote(lines[line_number - 1 : line_number + 2], separator))
        has_units = header.units and len(next_row) > 1 and not is_header(next_row)
        first_data_line = next((text for text in following_lines if text.strip(_SEPARATORS)), "")
        if has_units or any(
            map(_NUMERIC_PREFIX_PATTERN.fullmatch, _split_line(first_data_line, separator)[1:])
        ):
            return header
        first_match = first_match or header
    return first_match


def read_cells(
    file: TrackFile, header: Header, column_indices: Mapping[str, int], numeric_keys: Collection[str] = ()
) -> Iterator[Cells]:
    """Read the rows below a header. Cells may be quoted.

    Parameters
    ----------
    file
        A text file.
    header
        The result of `find_header`.
    column_indices
        The index of each column to read, by key.
    numeric_keys
        The columns to convert to numbers while parsing, where all their cells allow it.

    Yields
    ------
    Cells
        At least one block.
    """
    is_empty = True
    for first_line, block in file.iterate_blocks(header.last_line):
        is_empty = False
        if (table := _parse_with_arrow(block, header, column_indices, numeric_keys)) is not None:
            cells = Cells(table, first_line + np.arange(len(table)), file.context)
        else:
            cells = _parse_with_csv_module(block, first_line, header, column_indices, file.context)
        yield _drop_repeated_headers(cells, header, column_indices)
    if is_empty:
        yield _parse_with_csv_module("", 0, header, column_indices, file.context)


def find_short_rows(cell_counts: IntArray, expected_count: int) -> BoolArray:
    """Mark the rows whose `cell_counts` are below `expected_count` because they lost a separator.

    None is marked if many are short, since some spreadsheets omit trailing blank cells.
    """
    is_short = cell_counts < expected_count
    return is_short & bool(is_short.sum() <= len(cell_counts) * _MAX_MALFORMED_FRACTION)


def drop_malformed_rows(cells: Cells, is_malformed: BoolArray) -> Cells:
    """Drop the rows of `cells` that `is_malformed` marks, with a warning."""
    cells.warn_rows(is_malformed, "too many or too few cells; dropped")
    return cells[~is_malformed]


def _split_line(line: str, separator: str) -> list[str]:
    quote = _detect_quote([line], separator)
    reader = csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _detect_quote(lines: list[str], separator: str) -> str:
    """The apostrophe if it encloses a whole cell of `lines` and they have no double quote."""
    text, boundary = "\n".join(lines), f"[\n{re.escape(separator)}]"
    has_quoted_cell = "'" in text and re.search(f"{boundary} *'[^'\n]*'{boundary}", f"\n{text}\n")
    return "'" if has_quoted_cell and '"' not in text else '"'


def _parse_complete_row(line: str, separator: str) -> list[str]:
    """The cells of `line`, or an empty list if it ends inside a quoted cell."""
    reader = csv.reader([line, ""], delimiter=separator, skipinitialspace=True)
    next(reader)
    return _split_line(line, separator) if reader.line_num == 1 else []


def _drop_repeated_headers(cells: Cells, header: Header, column_indices: Mapping[str, int]) -> Cells:
    """Concatenated files repeat their header. One that differs changes the meaning of the rows below it."""

    def normalize_title(text: str) -> str:
        return text.strip(" \ufeff#").casefold()

    if "lat" not in cells or cells.is_numeric("lat"):
        return cells
    for header_row in filter(None, (header.names, header.units)):
        header_texts = set(map(normalize_title, header_row)) - {"", "1"}
        is_header = cells.match_text("lat", lambda text: normalize_title(text) in header_texts)  # noqa: B023
        repeats = cells[is_header]
        for key, index in column_indices.items() if len(repeats) else ():
            repeated_titles = repeats.get_text(key, normalize_title)
            if (differs := repeated_titles != normalize_title(header_row[index])).any():
                raise cells.context.create_error(
                    f"this header has {quote_text(repeated_titles[differs][0])} where the first has "
                    f"{quote_text(header_row[index])}: pass each table as a separate file",
                    repeats.line_numbers[differs][0],
                )
        cells = cells[~is_header]
    return cells


def _parse_with_arrow(
    block: str, header: Header, column_indices: Mapping[str, int], numeric_keys: Collection[str]
) -> pa.Table | None:
    """The fast path; None unless each line of `block` is one complete row."""
    if header.separator == " " or (header.quote in block and f"{header.separator} {header.quote}" in block):
        return None
    content = pa.py_buffer(block.encode())
    line_count = block.count("\n") + (0 if block.endswith("\n") else 1)
    names = list(map(str, range(len(header.names))))
    read_options = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=content.size + 1)
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=header.separator, quote_char=header.quote, ignore_empty_lines=False, newlines_in_values=True
    )
    text_type = pa.string() if header.has_space_after_separator else pa.dictionary(pa.int32(), pa.string())
    for float_keys in (numeric_keys, ()):
        types = {
            names[index]: pa.float64() if key in float_keys else text_type
            for key, index in column_indices.items()
        }
        convert_options = pyarrow.csv.ConvertOptions(
            column_types=types,
            include_columns=[names[index] for index in column_indices.values()],
            null_values=MISSING_VALUE_TOKENS,
        )
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(content, read_options, parse_options, convert_options)
            columns = [
                pc.utf8_ltrim(column, " ") if column.type == pa.string() else column
                for column in table.columns
            ]
            return pa.table(columns, list(column_indices)) if len(table) == line_count else None
    return None


def _parse_with_csv_module(
    block: str, first_line: int, header: Header, column_indices: Mapping[str, int], context: ParseContext
) -> Cells:
    """The general path, for rows of any length, comments, and line breaks inside quotes."""
    reader = csv.reader(
        io.StringIO(block),
        delimiter=header.separator,
        quotechar=header.quote,
        skipinitialspace=True,
        strict=True,
    )
    column_count = len(header.names)
    titled_count = max((index + 1 for index, name in enumerate(header.names) if name), default=0)
    rows, line_numbers, line = [], [], first_line
    has_quotes = header.quote in block
    try:
        for row in reader:
            if has_quotes and any(_contains_other_cells(cell, row, header) for cell in row):
                cause = "a quotation mark merges several cells or rows: close it, or replace a ditto mark"
                raise context.create_error(f"{cause} with its value", line)
            row_text = "".join(row)
            is_comment = row_text.startswith("#") and not any(map(_NUMERIC_PREFIX_PATTERN.fullmatch, row[1:]))
            if row_text.strip() and not is_comment:
                rows.append(row if "".join(row[column_count:]).strip() else row[:column_count])
                line_numbers.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise context.create_error(
            f"a quotation mark is not closed, or is misplaced ({error})", line
        ) from None

    cell_counts = np.array(list(map(len, rows)), np.int64)
    ends_inside_last_row = rows and line_numbers[-1] == line - 1 and not block.endswith("\n")
    if ends_inside_last_row and 1 < cell_counts[-1] < titled_count:
        raise context.create_error(TRUNCATED_ROW_MESSAGE, line_numbers[-1])
    columns = {
        key: pa.array([row[index] if index < len(row) else "" for row in rows], pa.string())
        for key, index in column_indices.items()
    }
    cells = Cells(pa.table(columns), np.array(line_numbers, np.int64), context)
    is_long = cell_counts > column_count
    if context.is_published:
        return drop_malformed_rows(cells, is_long | find_short_rows(cell_counts, titled_count))
    if is_long.any():
        cells.reject_rows(
            is_long, f"it has {cell_counts[is_long][0]} cells where {column_count} are expected"
        )
    return cells


def _contains_other_cells(cell: str, row: list[str], header: Header) -> bool:
    """Whether a quoted `cell` spans another row's coordinates, or lies between two ditto marks of `row`."""
    separator = header.separator
    if "\n" not in cell:
        return cell.startswith(separator) and cell.endswith(separator) and len(row) < len(header.names)
    fields = cell.replace("\n", separator).split(separator)
    coordinate_count = sum(bool(_COORDINATE_PATTERN.fullmatch(text.strip())) for text in fields)
    return cell.startswith(separator) or (separator in cell and coordinate_count >= 2)
