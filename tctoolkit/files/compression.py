"""Copies of compressed files and pipes as plain temporary files, within the size limits."""

import bz2
import gzip
import lzma
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any

from tctoolkit.files.atomic import name_write_errors
from tctoolkit.files.formats import detect_file_format
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import create_file_error

type _SizeCheck = Callable[[int], None]

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "xz": lzma.open,
    "bzip2": bz2.open,
}
_BLOCK_BYTES = 2**22
_MIN_BYTES_FOR_RATIO_CHECK = 2**26

_pipe_cache: ContextVar[tuple[dict[tuple[int, int], Path], ExitStack] | None] = ContextVar(
    "pipe_cache", default=None
)


@contextmanager
def cache_pipes() -> Iterator[None]:
    """Keep the content of each pipe until the context exits, for code that opens a source twice."""
    with ExitStack() as exit_stack, _pipe_cache.set(_pipe_cache.get() or ({}, exit_stack)):
        yield


def decompress_file(path: Path, exit_stack: ExitStack) -> Path:
    """Provide the content of `path` as an uncompressed regular file.

    Parameters
    ----------
    path
        A file or a pipe, which may be compressed with gzip, xz or bzip2, or be a zip of one file.
    exit_stack
        Deletes the temporary copy when it exits.

    Returns
    -------
    Path
        `path` itself if it is an uncompressed regular file, or else a temporary copy.
    """
    regular_path = path if path.is_file() else _copy_pipe(path, exit_stack)
    limits.MAX_TRACK_FILE_BYTES.check_amount(regular_path.stat().st_size, path)
    file_format = detect_file_format(regular_path)
    if file_format not in (*DECOMPRESSORS, "zip"):
        return regular_path
    with regular_path.open("rb") as compressed:

        def check_size(byte_count: int) -> None:
            # The ratio so far, so that a decompression bomb is refused before it fills the disk.
            check_unpacked_size(byte_count, compressed.tell(), path)

        if file_format == "zip":
            opened = _open_single_member(compressed, path, check_size)
        else:
            opened = DECOMPRESSORS[file_format](compressed)
        with opened as stream:
            return _copy_to_temporary_file(stream, exit_stack, check_size)


def check_unpacked_size(unpacked_bytes: int, packed_bytes: int, path: Path) -> None:
    """Raise `TctError` if the file `path` unpacks to too many bytes, or to too many times its size."""
    limits.MAX_UNPACKED_TRACK_BYTES.check_amount(unpacked_bytes, path)
    if unpacked_bytes > _MIN_BYTES_FOR_RATIO_CHECK:
        limits.MAX_COMPRESSION_RATIO.check_amount(unpacked_bytes / packed_bytes, path)


def _copy_pipe(path: Path, exit_stack: ExitStack) -> Path:
    """The copy lasts until `cache_pipes` exits or, outside that context, until `exit_stack` does."""
    copies, owner_stack = _pipe_cache.get() or ({}, exit_stack)
    status = path.stat()
    pipe_id = (status.st_dev, status.st_ino)
    if pipe_id not in copies:
        check_size = partial(limits.MAX_AGENCY_FILE_BYTES.check_amount, subject=path)
        with path.open("rb") as pipe:
            copies[pipe_id] = _copy_to_temporary_file(pipe, owner_stack, check_size)
    return copies[pipe_id]


@contextmanager
def _open_single_member(compressed: IO[bytes], path: Path, check_size: _SizeCheck) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(compressed) as archive:
        members = [
            member for member in archive.infolist() if not (member.is_dir() or "__MACOSX" in member.filename)
        ]
        if len(members) != 1:
            raise create_file_error(
                path, f"this zip holds {len(members)} files: unpack it, and pass the directory"
            )
        check_size(members[0].file_size)
        with archive.open(members[0]) as stream:
            yield stream


def _copy_to_temporary_file(stream: IO[bytes], exit_stack: ExitStack, check_size: _SizeCheck) -> Path:
    copy_path = Path(exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="tct-")), "content")
    with name_write_errors(copy_path), copy_path.open("wb") as file:
        while block := stream.read(_BLOCK_BYTES):
            check_size(file.tell() + len(block))
            file.write(block)
    return copy_path
