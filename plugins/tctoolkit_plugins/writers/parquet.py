"""Tracks as Parquet."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import ClassVar

from tctoolkit.tracks import Tracks


class ParquetWriter:
    """The columns of the CSV, typed and compressed."""

    suffix: ClassVar[str] = ".parquet"

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write `chunks` to the Parquet file `path`, with page checksums."""
        from pyarrow import parquet

        from tctoolkit.tracks import to_arrow

        tables = map(to_arrow, chunks)
        first_table = next(tables)
        # Without Arrow's own schema, text reads back as text and not as categories.
        with parquet.ParquetWriter(
            path, first_table.schema, compression="zstd", store_schema=False, write_page_checksum=True
        ) as file:
            for table in chain([first_table], tables):
                file.write_table(table)
