"""An LRU cache of pixel blocks: reading any part of a compressed chunk decompresses all of it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache

from tctoolkit.scene.grid import PixelArray

if TYPE_CHECKING:
    import xarray as xr

_CAPACITY_BYTES = 96 * 2**20
_MIN_ENTRY_BYTES = _CAPACITY_BYTES // 1024
# Successive windows on a frame differ by a few cells, so a padded block serves them all.
_PADDING_CELLS = 24


@dataclass(frozen=True)
class _Block:
    rows: range
    columns: range
    pixels: PixelArray

    def contains_ranges(self, rows: range, columns: range) -> bool:
        return _is_subrange(rows, self.rows) and _is_subrange(columns, self.columns)


class BlockCache:
    """A thread-safe cache that holds the most recently read block of each frame."""

    def __init__(self) -> None:
        self._blocks: LRUCache[Hashable, _Block] = LRUCache(_CAPACITY_BYTES, _get_entry_bytes)
        self._lock = Lock()

    def read_block(
        self,
        frame_key: Hashable,
        get_frame: Callable[[], xr.Variable[Any, Any, Any]],
        rows: range,
        columns: range,
    ) -> PixelArray:
        """Read a rectangle of a frame, from the cache if possible.

        Parameters
        ----------
        frame_key : hashable
            Identifies the frame.
        get_frame : callable
            Returns the lazy (y, x) frame. It is called on a cache miss.
        rows, columns : range
            Indices into the frame.

        Returns
        -------
        ndarray of shape (len(rows), len(columns))
            A view of the cached block, which the caller must not modify.
        """
        # A window across the edge of a global grid reads two blocks, which must not evict each other.
        key = frame_key, columns.start == 0
        with self._lock:
            block = self._blocks.get(key)
            if block is None or not block.contains_ranges(rows, columns):
                block_rows, block_columns = _pad_range(rows), _pad_range(columns)
                lazy = get_frame()[
                    block_rows.start : block_rows.stop, block_columns.start : block_columns.stop
                ]
                block = self._blocks[key] = _Block(block_rows, block_columns, lazy.values.astype(np.float32))
        top, left = rows.start - block.rows.start, columns.start - block.columns.start
        return block.pixels[top : top + len(rows), left : left + len(columns)]


def _get_entry_bytes(block: _Block) -> int:
    """The lower bound limits the entry count; the upper bound lets any one block fit."""
    return min(max(block.pixels.nbytes, _MIN_ENTRY_BYTES), _CAPACITY_BYTES)


def _pad_range(indices: range) -> range:
    return range(max(indices.start - _PADDING_CELLS, 0), indices.stop + _PADDING_CELLS)


def _is_subrange(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
