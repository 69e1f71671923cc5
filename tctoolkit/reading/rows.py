"""The unvalidated output of a reader, and operations on rows that are grouped by storm."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime.arrays import BoolArray, DatetimeArray, IntArray
from tctoolkit.tracks import Columns, Tracks
from tctoolkit.tracks.columns import METADATA_FIELDS

FORECAST_COLUMNS = {
    "storm_id": "str",
    "model": "str",
    "init_time": "datetime64[s]",
    "lead_h": "int64",
    "lat": "float64",
    "lon": "float64",
    "wind_kt": "float64",
}
"""The name and dtype of each column of a table of forecasts."""
ANALYSIS_MODEL = "CARQ"
"""The `model` of a forecast cycle's real-time analysis, as ATCF names it."""
FILE_INDEX_COLUMN = "file_index"
"""The storm column in which `BatchSource.read_batch` gives the index of each storm's file."""


@dataclass(frozen=True)
class Rows:
    """Fixes in the units of `Tracks`, which may be unsorted, duplicated or invalid.

    Attributes
    ----------
    storm_index : IntArray of shape (n_rows,)
        For each row, the index of its storm in `storms`.
    storms
        `storm_id`, and any other column of shape (n_storms,).
    fixes
        `time`, `lat`, `lon`, and any other column of shape (n_rows,). A `season`, `basin` or `year` that
        is given here is taken from each storm's first fix.
    line_numbers : IntArray of shape (n_rows,), optional
        Each row's line in the file. Without it, messages identify a row by its storm and time.
    metadata
        The `years`, `complete_area`, `region` and `climate` of a catalogue.
    is_native
        Whether the toolkit wrote the file, in which case no fix is dropped as an outlier.
    """

    storm_index: IntArray
    storms: Columns
    fixes: Columns
    line_numbers: IntArray | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    is_native: bool = False

    @staticmethod
    def from_tracks(tracks: Tracks) -> Rows:
        """Wrap `tracks` for validation."""
        metadata = {name: getattr(tracks, name) for name in METADATA_FIELDS}
        return Rows(tracks.storm_index, tracks.storms, tracks.fixes, metadata=metadata)


def find_run_starts(storm_index: IntArray, time: DatetimeArray) -> BoolArray:
    """Mark the first row of each run of consecutive rows with equal `storm_index` and `time`."""
    is_run_start = np.ones(len(storm_index), bool)
    is_run_start[1:] = (storm_index[1:] != storm_index[:-1]) | (time[1:] != time[:-1])
    return is_run_start


def take_first_valid(values: NDArray[Any], is_run_start: BoolArray) -> NDArray[Any]:
    """Reduce each run of rows to its first value that is neither NaN nor empty text.

    Parameters
    ----------
    values : array of shape (n_rows,)
    is_run_start : BoolArray of shape (n_rows,)
        The result of `find_run_starts`.

    Returns
    -------
    array of shape (n_runs,)
        A run with no valid value keeps its first one.
    """
    (first_rows,) = is_run_start.nonzero()
    if values.dtype.kind not in "fO" or len(first_rows) in (0, len(values)):
        return values[first_rows]
    row_count = len(values)
    is_valid = ~np.isnan(values) if values.dtype.kind == "f" else values != ""
    first_valid_rows = np.minimum.reduceat(np.where(is_valid, np.arange(row_count), row_count), first_rows)
    return values[np.where(first_valid_rows < row_count, first_valid_rows, first_rows)]


def take_last_label(
    storm_index: IntArray, labels: NDArray[np.object_], storm_count: int
) -> NDArray[np.object_]:
    """Select each storm's last non-empty label, since a storm is named only after its first fixes.

    Parameters
    ----------
    storm_index, labels : arrays of shape (n_rows,)
    storm_count
        The length of the result.

    Returns
    -------
    object array of shape (storm_count,)
        Empty text for a storm with no label.
    """
    labelled_rows, last_rows = np.flatnonzero(labels != ""), np.full(storm_count, -1)
    np.maximum.at(last_rows, storm_index[labelled_rows], labelled_rows)
    return np.asarray(np.append(labels, "")[last_rows], object)


def find_first_rows(storm_index: IntArray, time: DatetimeArray) -> IntArray:
    """Find the row with the earliest `time` for each distinct `storm_index`, in ascending storm order."""
    order = np.lexsort((time, storm_index))
    return order[np.unique(storm_index[order], return_index=True)[1]]


def make_ids_unique(ids: Sequence[str] | NDArray[np.object_]) -> NDArray[np.object_]:
    """Append -2, -3 and so on to each repeat in `ids`, skipping any result that is already an id."""
    original_ids, occurrences, unique_ids = set(ids), Counter[str](), []
    for label in ids:
        occurrences[label] += 1
        while occurrences[label] > 1 and f"{label}-{occurrences[label]}" in original_ids:
            occurrences[label] += 1
        unique_ids.append(label if occurrences[label] == 1 else f"{label}-{occurrences[label]}")
    return np.array(unique_ids, object)
