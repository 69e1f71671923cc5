"""The decompressed file that reader plugins receive."""

import mmap
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

import pyarrow as pa

from tctoolkit.files.compression import decompress_file
from tctoolkit.files.formats import DECODING_ERRORS, detect_file_format, translate_read_errors
from tctoolkit.files.hdf5_heaps import check_global_heaps
from tctoolkit.files.netcdf import map_file, open_netcdf_handle
from tctoolkit.files.text import detect_file_encoding, open_text
from tctoolkit.reading.context import SAVE_AS_UTF8_HINT, ParseContext
from tctoolkit.reading.conversion import convert_vector_to_parquet, convert_workbook_to_csv
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import create_file_error

if TYPE_CHECKING:
    from netCDF4 import Dataset

type FileFormat = Literal["text", "netcdf", "parquet"]

_BINARY_FORMATS: dict[str, FileFormat] = {"netcdf": "netcdf", "parquet": "parquet"}
_CONVERTERS = {"workbook": convert_workbook_to_csv, "vector": convert_vector_to_parquet}
_HEAD_CHARACTERS = 2**16
_TAIL_BYTES = 2**12
_BLOCK_CHARACTERS = 2**22
_MAX_LINE_CHARACTERS = 2**20
_MAX_LINES_PER_CELL = 100
_WEB_PAGE_PATTERN = re.compile(r"\s*<(!doctype|html|head|body|\?xml)", re.IGNORECASE)


@dataclass(frozen=True)
class TrackFile:
    """An uncompressed regular file of tracks or sites.

    Attributes
    ----------
    path
        The content, which may be a temporary copy. The name that the user knows is `context.name`.
    context
        Creates errors and warnings that name the file.
    format
        The container format. A workbook's sheet is converted to text, and a GIS layer to Parquet.
    head
        The first 65,536 characters of a text file; empty for other formats.
    encoding
        The encoding of a text file.
    """

    path: Path
    context: ParseContext
    format: FileFormat
    head: str = ""
    encoding: str = "utf-8"

    def open_text(self) -> IO[str]:
        """Open the content as text with universal newlines."""
        return open_text(self.path, self.encoding)

    def iterate_blocks(self, skip_lines: int = 0) -> Iterator[tuple[int, str]]:
        """Read the text in blocks of about 4 MB that end between rows, outside quoted cells.

        Parameters
        ----------
        skip_lines
            The number of lines to skip at the start.

        Yields
        ------
        first_line : int
            The line number at which the block starts, from 1.
        block : str
        """
        first_line = skip_lines + 1
        with self.open_text() as stream:
            for _ in range(skip_lines):
                stream.readline()
            while block := stream.read(_BLOCK_CHARACTERS):
                pieces, quote_count = [block], block.count('"')
                while len(pieces) == 1 or (quote_count % 2 and len(pieces) < _MAX_LINES_PER_CELL):
                    pieces.append(stream.readline(_MAX_LINE_CHARACTERS))
                    quote_count += pieces[-1].count('"')
                    if len(pieces[-1]) == _MAX_LINE_CHARACTERS:
                        cause = f"the line has over {_MAX_LINE_CHARACTERS:,} characters: too long for a table"
                        raise self.context.create_error(cause, first_line + block.count("\n"))
                block = "".join(pieces)
                yield first_line, block
                first_line += block.count("\n")

    def ends_with_newline(self) -> bool:
        """Test whether the last line is terminated. If it is not, the file may be truncated."""
        return self.read_tail_text().endswith(("\r", "\n"))

    def read_tail_text(self) -> str:
        """Decode the last 4 KiB of a text file, which may start inside a line."""
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - _TAIL_BYTES, 0))
            return stream.read().decode(self.encoding, "replace")

    def check_fits_memory(self) -> None:
        """Raise `TctError` if the file exceeds the size limit for formats that are read whole."""
        limits.MAX_AGENCY_FILE_BYTES.check_amount(self.path.stat().st_size, self.context.name)

    def open_netcdf(self) -> Dataset:
        """Open the content as a netCDF4 dataset, which the caller closes."""
        return open_netcdf_handle(self.path, self.context.name, self._memory_map)

    def release_pages(self) -> None:
        """Release the memory pages of the NetCDF content that has been read so far."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._memory_map.madvise(mmap.MADV_DONTNEED)

    @cached_property
    def _memory_map(self) -> mmap.mmap:
        return map_file(self.path)


@contextmanager
def open_file_parts(path: Path) -> Iterator[list[TrackFile]]:
    """Decompress a file, detect its format, and split it into its sheets or layers.

    Parameters
    ----------
    path
        A file or a pipe.

    Yields
    ------
    list of TrackFile
        One part, except for a workbook or a GIS file. They are valid until the context exits. Inside the
        context, a library's failure to decode the content becomes a `TctError` that names `path`.
    """
    with ExitStack() as exit_stack, translate_read_errors(path, (*DECODING_ERRORS, pa.ArrowException)):
        try:
            content_path = decompress_file(path, exit_stack)
            part_paths = {"": content_path}
            if convert := _CONVERTERS.get(detect_file_format(content_path)):
                directory = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="tct-")))
                part_paths = convert(content_path, str(path), directory)
            yield [
                _inspect_content(part_path, f"{path}, {description}" if len(part_paths) > 1 else str(path))
                for description, part_path in part_paths.items()
            ]
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise create_file_error(path, str(error.strerror)) from error


@contextmanager
def open_track_file(path: Path) -> Iterator[TrackFile]:
    """Open the first part of the file at `path`, as `open_file_parts` does."""
    with open_file_parts(path) as parts:
        yield parts[0]


def _inspect_content(content_path: Path, name: str) -> TrackFile:
    if binary_format := _BINARY_FORMATS.get(detect_file_format(content_path)):
        if binary_format == "netcdf":
            check_global_heaps(content_path, name)
        return TrackFile(content_path, ParseContext(name, row_noun="row"), binary_format)
    file = TrackFile(content_path, ParseContext(name), "text", encoding=detect_file_encoding(content_path))
    with file.open_text() as stream:
        head = stream.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise create_file_error(name, "the file is empty")
    if _WEB_PAGE_PATTERN.match(head):
        raise create_file_error(name, "this is a web page (HTML or XML), not data: download the file again")
    if "\0" in head[:8]:
        raise create_file_error(name, f"it is neither text nor a known binary format: {SAVE_AS_UTF8_HINT}")
    return replace(file, head=head)
