"""The source that is being parsed, and the errors and warnings that refer to its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from tctoolkit.runtime.arrays import IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning

REPLACEMENT_CHARACTER = "\N{REPLACEMENT CHARACTER}"
"""Replaces a byte that is invalid in the file's encoding. It is an error only in a cell that is used."""
SAVE_AS_UTF8_HINT = "save the table as CSV UTF-8"

_MAX_QUOTED_CHARACTERS = 40
_MAX_OTHER_ROWS = 4


@dataclass(frozen=True)
class ParseContext:
    """The identity of a source in messages, and its policy for invalid rows.

    Attributes
    ----------
    name
        The path, or a description of an in-memory source.
    reader_name
        The plugin whose settings apply; empty if none do.
    is_published
        Whether an agency publishes the file. Users cannot correct such a file, so its invalid rows
        produce warnings instead of errors.
    row_noun
        "line" for text, and "row" for binary formats and data frames.
    header_line
        The line number of the column titles, if there is one.
    """

    name: str
    reader_name: str = ""
    is_published: bool = False
    row_noun: str = "line"
    header_line: int | None = None

    @property
    def is_text(self) -> bool:
        """Whether the source is a text file."""
        return self.row_noun == "line"

    def create_error(self, cause: str, line: int | None = None) -> TctError:
        """Create an error that names the source, the `line` if it is given, and the `cause`."""
        location = self.name if line is None else f"{self.name}, {self.row_noun} {line}"
        advice = f": {SAVE_AS_UTF8_HINT}" if REPLACEMENT_CHARACTER in cause else ""
        return TctError(f"{location}: {cause}{advice}")

    def create_header_error(self, cause: str) -> TctError:
        """Create an error that names the source, the header's line and the `cause`."""
        return self.create_error(cause, self.header_line)

    def warn_rows(self, line_numbers: IntArray, message: str) -> None:
        """Log one warning for all of `line_numbers`, or nothing if there are none."""
        if len(line_numbers):
            noun = f"{self.row_noun}s" if len(line_numbers) > 1 else self.row_noun
            log_warning(f"{self.name}, {noun} {format_list(line_numbers, len(line_numbers))}: {message}")

    def reject_rows(self, line_numbers: IntArray, cause: str) -> None:
        """Report unusable values, if there are any.

        Parameters
        ----------
        line_numbers
            The rows that have such a value.
        cause
            Why the values are unusable.

        Raises
        ------
        TctError
            With the count of rows and the first few, unless the file is published. In that case a warning
            is logged, and the caller treats the values as missing.
        """
        if len(line_numbers) and not self.is_published:
            others = format_other_rows(map(str, line_numbers[1:]), len(line_numbers), f"{self.row_noun} ")
            raise self.create_error(cause + others, line_numbers[0])
        self.warn_rows(line_numbers, f"{cause}; treated as missing")

    def format_setting_hint(self, assignment: str) -> str:
        """Format a reference to a setting of the reader, such as `wind_unit=kt`, for use in a message."""
        return f"the setting {self.reader_name}.{assignment}"


def format_list(items: Iterable[object], total_count: int, max_count: int = 10) -> str:
    """Join the first `max_count` of `items` with commas, and count the rest of `total_count`."""
    remainder = f" and {total_count - max_count:,} more" if total_count > max_count else ""
    return ", ".join(map(str, islice(items, max_count))) + remainder


def format_other_rows(locations: Iterable[str], total_count: int, prefix: str = "") -> str:
    """Format the end of an error about `total_count` rows, given the `locations` of all but the first."""
    if total_count == 1:
        return ""
    listed = format_list(locations, total_count - 1, _MAX_OTHER_ROWS)
    return f". {total_count:,} rows have such an error: also {prefix}{listed}"


def quote_text(text: str) -> str:
    """Quote, escape and truncate a file's `text` for use in a one-line message."""
    return repr(text.strip()[:_MAX_QUOTED_CHARACTERS])
