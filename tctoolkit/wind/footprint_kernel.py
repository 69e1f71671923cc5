"""The compiled loops over footprints: compressing them to sparse rows, and counting them by wind speed."""

import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime.arrays import IntArray
from tctoolkit.wind.fast_math import jit_entry_point
from tctoolkit.wind.points import SLOT_COUNT, Float32Array
from tctoolkit.wind.simd import find_lowest_bit, load_vector, pack_mask

_ALL_SLOT_BITS = 2**SLOT_COUNT - 1


@jit_entry_point
def compress_rows(
    dense: Float32Array, offsets: IntArray, column_index: NDArray[np.int32], values: Float32Array
) -> None:
    """Write the entries of `dense` that are not 0, NaN included, in compressed sparse row layout.

    `offsets` has shape (row + 1,). `column_index` and `values` must have room for every entry of `dense`.
    """
    entry_count = offsets[0] = 0
    vector_column_count = dense.shape[1] // SLOT_COUNT * SLOT_COUNT
    for row_index in range(len(dense)):
        row = dense[row_index]
        for start in range(0, vector_column_count, SLOT_COUNT):
            slot_bits = _ALL_SLOT_BITS ^ pack_mask(abs(load_vector(row[start:])) <= 0)
            while slot_bits:
                column = start + find_lowest_bit(slot_bits)
                column_index[entry_count], values[entry_count] = column, row[column]
                entry_count += 1
                slot_bits &= slot_bits - 1
        for column in range(vector_column_count, len(row)):
            if row[column] != 0:
                column_index[entry_count], values[entry_count] = column, row[column]
                entry_count += 1
        offsets[row_index + 1] = entry_count


@jit_entry_point
def count_levels(
    wind_ms: Float32Array, point_index: NDArray[np.int32], step_ms: float, counts: NDArray[np.uint32]
) -> int:
    """Add each wind to `counts` (level, point) at its nearest multiple of `step_ms`; return the top level.

    The last level takes every stronger wind. Raises `IndexError` for an entry outside `counts`.
    """
    max_level, last_level, levels_per_ms = np.uint32(0), np.float32(len(counts) - 1), np.float32(1 / step_ms)
    for entry in range(min(len(wind_ms), len(point_index))):
        point = np.uint32(point_index[entry])
        if not (wind_ms[entry] >= 0 and point < counts.shape[1]):
            raise IndexError("wind_ms must be at least 0, and point_index below the number of points")
        level = np.uint32(min(wind_ms[entry] * levels_per_ms + np.float32(0.5), last_level))
        counts[level, point] += np.uint32(1)
        max_level = max(max_level, level)
    return int(max_level)
