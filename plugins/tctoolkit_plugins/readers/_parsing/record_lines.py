"""Parsing of formats with one blank-separated record per line, optionally under a header line per storm."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tctoolkit.reading import TrackFile
from tctoolkit.runtime import IntArray
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.delimited import TRUNCATED_ROW_MESSAGE

_RECOGNITION_CHARACTERS = 4096


def has_matching_line(file: TrackFile, pattern: str) -> bool:
    """Test whether a line near the start of `file` matches `pattern`, as `match_lines` applies it."""
    line_pattern = re.compile(rf"\s*{pattern}", re.IGNORECASE)
    return any(
        map(line_pattern.match, _replace_no_break_spaces(file.head[:_RECOGNITION_CHARACTERS]).split("\n"))
    )


def match_lines(file: TrackFile, patterns: Sequence[str]) -> list[Cells]:
    """Match each line of a file against regular expressions.

    Parameters
    ----------
    file
        A text file, which is read whole. A non-blank line that matches no pattern is rejected.
    patterns
        Mutually exclusive expressions whose capturing groups are all named. They match from the first
        non-blank character of a line, in any letter case.

    Returns
    -------
    list of Cells
        For each pattern, the matching lines with one column per group.
    """
    file.check_fits_memory()
    blocks: list[list[Cells]] = [[] for _ in patterns]
    unmatched_lines, last_line = [], 0
    for first_line, block in file.iterate_blocks():
        lines = pc.split_pattern(pa.array([_replace_no_break_spaces(block)]), "\n").values
        line_numbers = first_line + np.arange(len(lines))
        is_unmatched = pc.match_substring_regex(lines, r"[^\s\x1a]").to_numpy(zero_copy_only=False)
        for pattern_blocks, pattern in zip(blocks, patterns, strict=True):
            groups = pc.extract_regex(lines, rf"(?i)^\s*{pattern}")
            is_match = groups.is_valid().to_numpy(zero_copy_only=False)
            table = pa.Table.from_struct_array(groups.drop_null())
            pattern_blocks.append(Cells(table, line_numbers[is_match], file.context))
            is_unmatched = is_unmatched & ~is_match
        unmatched_lines.append(line_numbers[is_unmatched])
        last_line = line_numbers[-1]
    unmatched = np.concatenate(unmatched_lines)
    if last_line in unmatched:  # this line has no terminator
        raise file.context.create_error(TRUNCATED_ROW_MESSAGE, last_line)
    file.context.reject_rows(unmatched, "the line is not a record of this format")
    return [Cells.concatenate_blocks(pattern_blocks) for pattern_blocks in blocks]


def assign_fixes_to_headers(headers: Cells, fixes: Cells) -> IntArray:
    """Find the header above each fix, and compare the number of fixes with the header's `count` column.

    Parameters
    ----------
    headers, fixes
        Results of `match_lines`.

    Returns
    -------
    IntArray of shape (len(fixes),)
        Indices into `headers`.

    Raises
    ------
    TctError
        If a header is missing, so that fixes would join another storm, or if the last storm is incomplete.
    """
    context = headers.context
    storm_index = np.searchsorted(headers.line_numbers, fixes.line_numbers) - 1
    if (storm_index < 0).any():
        raise context.create_error("this fix has no storm header above it", fixes.line_numbers[0])
    declared_counts = headers.parse_numbers("count")
    actual_counts = np.bincount(storm_index, minlength=len(headers))
    if actual_counts[-1] < declared_counts[-1]:
        cause = (
            f"the file is cut short: this storm has {actual_counts[-1]} of {declared_counts[-1]:.0f} fixes"
        )
        raise context.create_error(cause, headers.line_numbers[-1])
    # One surplus line can be a repeated fix, which validation merges.
    if (has_surplus := actual_counts > declared_counts + 1).any():
        cause = "more fixes follow than this header counts: is the next storm's header missing?"
        raise context.create_error(cause, headers.line_numbers[has_surplus][0])
    context.warn_rows(
        headers.line_numbers[actual_counts < declared_counts], "the storm lacks some of its fixes"
    )
    return storm_index


def _replace_no_break_spaces(text: str) -> str:
    """Text that was copied from a web page has these in place of blanks."""
    return text.replace("\N{NO-BREAK SPACE}", " ")
