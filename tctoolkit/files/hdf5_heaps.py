"""Detection of zeroed HDF5 global heaps, on which the HDF5 library never returns.

Global heaps hold a NetCDF-4 file's strings and dimension lists, and have no checksum. The library advances
through a heap by each object's size, so it loops forever on a zeroed object header.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tctoolkit.runtime.errors import create_file_error

_HEAP_SIGNATURE = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<H6xQ")
"""An object's index and size. A heap's own header has the same length, with its size at the same offset."""
_ALIGNMENT_BYTES = 8
_BLOCK_BYTES = 2**22
_MAX_HEAP_BYTES = 2**26


def check_global_heaps(path: Path, source_name: str, search_bytes: int | None = None) -> None:
    """Raise `TctError` if a global heap of an HDF5 file has a zeroed object header.

    Parameters
    ----------
    path
        An HDF5 file.
    source_name
        The file's name in the message.
    search_bytes
        How much of the start of the file to search for heaps; all of it by default.
    """
    with path.open("rb") as file:
        for heap in _iterate_heaps(file, search_bytes or path.stat().st_size):
            if bytes(_HEADER.size) in heap and _has_zeroed_header(heap):
                raise create_file_error(source_name, "it is damaged: part of an HDF5 global heap is zeroed")


def _iterate_heaps(file: BinaryIO, search_bytes: int) -> Iterator[bytes]:
    for block_start in range(0, search_bytes, _BLOCK_BYTES):
        file.seek(block_start)
        block = file.read(_BLOCK_BYTES + _HEADER.size - 1)
        offset = block.find(_HEAP_SIGNATURE)
        while 0 <= offset <= len(block) - _HEADER.size:
            _, heap_bytes = _HEADER.unpack_from(block, offset)
            file.seek(block_start + offset)
            yield file.read(min(heap_bytes, _MAX_HEAP_BYTES))
            offset = block.find(_HEAP_SIGNATURE, offset + max(heap_bytes, _HEADER.size))


def _has_zeroed_header(heap: bytes) -> bool:
    offset = _HEADER.size
    while offset + _HEADER.size <= len(heap):
        object_index, size = _HEADER.unpack_from(heap, offset)
        if object_index == size == 0:
            return True
        # Object 0 is the free space, whose size includes its header.
        offset += _HEADER.size + size + -size % _ALIGNMENT_BYTES if object_index else size
    return False
