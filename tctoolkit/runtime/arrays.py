"""Array type aliases, and index arithmetic for ragged arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
DatetimeArray = NDArray[np.datetime64]

HOUR = np.timedelta64(3600, "s")


def compute_offsets(sizes: ArrayLike) -> IntArray:
    """Compute the boundaries of contiguous groups.

    Parameters
    ----------
    sizes : array-like of shape (group_count,)
        The length of each group.

    Returns
    -------
    ndarray of shape (group_count + 1,)
        The start index of each group, followed by the total length.
    """
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def concatenate_ranges(starts: ArrayLike, sizes: ArrayLike) -> IntArray:
    """Concatenate `arange(start, start + size)` for each start and size.

    Parameters
    ----------
    starts, sizes : array-like of shape (range_count,)
        The first value and the length of each range.

    Returns
    -------
    ndarray of shape (sum(sizes),)
    """
    offsets = compute_offsets(sizes)
    shifts = np.asarray(starts, np.int64) - offsets[:-1]
    return np.arange(offsets[-1]) + np.repeat(shifts, np.diff(offsets))


def ensure_list(sources: Any) -> list[Any]:
    """Convert `sources`, which is None, one item, or a list or tuple of items, to a list."""
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]
