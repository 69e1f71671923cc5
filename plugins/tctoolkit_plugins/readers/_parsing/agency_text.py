"""Splitting of an agency's delimited text, whose lines vary in length and have no quoted cells."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tctoolkit.reading import TrackFile
from tctoolkit.runtime import IntArray
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.delimited import Header


class LineRepair(NamedTuple):
    """A typing error that lies between the two groups of `pattern`, and the warning about it.

    The text between the groups is replaced with a separator.
    """

    pattern: str
    message: str = "a comma is missing; inserted"


def split_lines(
    file: TrackFile,
    field_indices: Mapping[str, int],
    *,
    header: Header | None = None,
    repairs: Sequence[LineRepair] = (),
) -> tuple[Cells, IntArray]:
    """Split every non-empty line of a file into fields.

    Parameters
    ----------
    file
        A text file, which is read whole.
    field_indices
        The index of each field to keep, by key. A field past the end of its line is null.
    header
        The header to skip, which also gives the separator. By default the most frequent separator is used.
    repairs
        Typing errors to repair, in order, with a warning.

    Returns
    -------
    cells : Cells
    field_counts : IntArray of shape (n_rows,)
    """
    file.check_fits_memory()
    separator = header.separator if header else max(",;\t", key=file.head.count)
    blocks, field_counts = [], []
    for first_line, block in file.iterate_blocks(header.last_line if header else 0):
        lines = pc.split_pattern(pa.array([block.replace('"', "")]), "\n").values
        has_content = pc.match_substring_regex(lines, r"[^\s,;]")
        lines, line_numbers = lines.filter(has_content), first_line + np.flatnonzero(has_content)
        for pattern, message in repairs:
            if (has_error := pc.match_substring_regex(lines, pattern)).true_count:
                file.context.warn_rows(line_numbers[np.flatnonzero(has_error)], message)
                repaired = pc.replace_substring_regex(lines.filter(has_error), pattern, rf"\1{separator}\2")
                lines = pc.replace_with_mask(lines, has_error, repaired)
        fields = pc.split_pattern(lines, separator)
        offsets = fields.offsets.to_numpy()
        counts = np.diff(offsets)
        columns = {
            key: fields.values.take(pa.array(offsets[:-1] + index, mask=counts <= index))
            for key, index in field_indices.items()
        }
        blocks.append(Cells(pa.table(columns), line_numbers, file.context))
        field_counts.append(counts)
    if not blocks:
        raise file.context.create_error("it holds no fixes")
    return Cells.concatenate_blocks(blocks), np.concatenate(field_counts)
