"""Tracks as an Excel workbook."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from tctoolkit.tracks import Tracks


class XlsxWriter:
    """An Excel workbook with one row per fix, up to 1,048,575 fixes."""

    suffix: ClassVar[str] = ".xlsx"

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write `chunks` to the workbook `path`."""
        from tctoolkit.files import write_xlsx
        from tctoolkit.tracks import to_arrow

        write_xlsx(map(to_arrow, chunks), path)
