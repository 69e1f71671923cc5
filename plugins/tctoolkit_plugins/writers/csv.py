"""Tracks as CSV."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    import pyarrow as pa


class CsvWriter:
    """One row per fix, under a single header line."""

    suffix: ClassVar[str] = ".csv"

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write `chunks` to the CSV file `path`."""
        from tctoolkit.files import write_csv

        write_csv(_build_tables(chunks), path)


def _build_tables(chunks: Iterable[Tracks]) -> Iterator[pa.Table]:
    """Yield one table per chunk. A catalogue's last row has the row count, to detect truncation."""
    import pyarrow as pa

    from tctoolkit.tracks import ROW_COUNT_KEY, to_arrow

    row_count = 0
    for chunk, next_chunk in pairwise(chain(chunks, [None])):
        assert chunk is not None
        table = to_arrow(chunk)
        row_count += len(table)
        if chunk.years is not None:
            is_blank = np.ones(len(table), bool)
            is_blank[-1:] = next_chunk is not None
            table = table.append_column(
                ROW_COUNT_KEY, pa.array(np.full(len(table), row_count), mask=is_blank)
            )
        yield table
