"""The forecasts of one predictor for all cases of a run, computed in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.interfaces.cases import Cases, Positions, find_last_row_at
from tctoolkit.interfaces.tracking import FORECAST_STEP_HOURS
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.init_times import INPUT_FRAME_COUNT
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    from tctoolkit.scene import Scene

_CASES_PER_BATCH = 8192
_FRAMES_PER_BATCH = 256
_OUTPUT_DECIMALS = {"lat": 4, "lon": 4, "wind_kt": 1, "cone_km": 1}


@dataclass(frozen=True)
class Forecasts:
    """One predictor's forecasts, as arrays by case and lead.

    Attributes
    ----------
    cases
        The forecast cases.
    lead_h : ndarray, shape (lead,)
        Lead times in hours.
    positions
        Arrays of shape (case, lead).
    is_followed : ndarray of bool, shape (case,)
        Whether the case starts from a center that the predictor found. Such a case has only the first lead.
    faults : ndarray of str, shape (case,), or None
        The latest fault among each case's input frames, or "". None without imagery.
    """

    cases: Cases
    lead_h: FloatArray
    positions: Positions
    is_followed: BoolArray
    faults: NDArray[np.object_] | None = None

    @property
    def is_requested(self) -> BoolArray:
        """Whether a forecast was requested, shape (case, lead)."""
        return np.asarray(~self.is_followed[:, None] | (self.lead_h == FORECAST_STEP_HOURS))

    @property
    def has_center(self) -> BoolArray:
        """Whether a forecast was requested and has a center, shape (case, lead)."""
        return np.asarray(self.is_requested & np.isfinite(self.positions.lat))

    def get_case_indices(self, storm_index: int) -> IntArray:
        """Return the indices of the cases of storm `storm_index`, in time order."""
        return np.flatnonzero(self.cases.storm_index == storm_index)

    def compute_valid_time(self, case_index: IntArray | int, lead_index: IntArray) -> DatetimeArray:
        """Return the UTC valid time of each pair of `case_index` and `lead_index`, which broadcast."""
        return np.asarray(self.cases.init_time[case_index] + self.lead_h[lead_index].astype(int) * HOUR)

    def to_pandas(self, predictor_name: str, is_simulated: bool) -> pd.DataFrame:
        """Return the rows of forecasts.csv.

        Parameters
        ----------
        predictor_name
            The value of the `predictor` column.
        is_simulated
            Whether to add the column `imagery`, with the value "simulated".
        """
        case_index, lead_index = np.nonzero(self.is_requested)
        columns: dict[str, Any] = {
            "storm_id": pd.Categorical(self.cases.storm_id)[case_index],
            "predictor": pd.Categorical([predictor_name])[np.zeros_like(case_index)],
            "init_time": self.cases.init_time[case_index],
            "valid_time": self.compute_valid_time(case_index, lead_index),
            "lead_h": self.lead_h.astype(int)[lead_index],
        }
        for name, values in self.positions.to_dict().items():
            columns[name] = values[case_index, lead_index].round(_OUTPUT_DECIMALS[name])
        if self.faults is not None:
            columns["damaged"] = self.faults[case_index] != ""
            columns["fault"] = self.faults[case_index]
            columns["followed"] = self.is_followed[case_index]
        if is_simulated:
            columns["imagery"] = "simulated"
        return pd.DataFrame(columns, copy=False)

    def to_tracks(self) -> Tracks:
        """Return one storm for each case that has a center, with an id such as AL092022-202209261200."""
        has_center = self.has_center
        fixes: dict[str, Any] = {
            name: values[has_center] for name, values in self.positions.to_dict().items()
        }
        fixes["time"] = self.compute_valid_time(*np.nonzero(has_center))
        is_kept = has_center.any(axis=1)
        id_suffixes = pd.DatetimeIndex(self.cases.init_time[is_kept]).strftime("-%Y%m%d%H%M").to_numpy(object)
        storms = {"storm_id": self.cases.storm_id[is_kept] + id_suffixes}
        return Tracks.from_columns(has_center.sum(axis=1)[is_kept], storms, fixes)


def predict_in_batches(forecaster: Forecaster, cases: Cases, lead_h: FloatArray) -> Positions:
    """Forecast any number of cases in bounded memory, with a progress bar.

    Parameters
    ----------
    forecaster
        The predictor to call.
    cases
        At least one case.
    lead_h : ndarray, shape (lead,)
        Lead times in hours.

    Returns
    -------
    Positions
        Arrays of shape (case, lead).
    """
    batch_size = max(_FRAMES_PER_BATCH // len(lead_h), 1) if forecaster.predicts_frames else _CASES_PER_BATCH
    # A predictor may filter one storm's cases in a single pass, so differing histories need separate calls.
    is_replaced = cases.has_replaced_history
    results = []
    with progress.start_task(f"Forecasting with {forecaster.name}", len(cases)) as advance:
        for is_selected, shares_memory in ((~is_replaced, forecaster.analyzes_centers), (is_replaced, False)):
            for batch in _iterate_batches(cases.select(is_selected), batch_size):
                batch = batch if shares_memory else replace(batch, memory={})
                results.append(forecaster.predict_positions(batch, lead_h).to_dict())
                advance(len(batch))
    result_row = np.argsort(np.argsort(is_replaced, kind="stable"))
    return Positions(
        **{name: np.concatenate([result[name] for result in results])[result_row] for name in results[0]}
    )


def _iterate_batches(cases: Cases, batch_size: int) -> Iterator[Cases]:
    """Yield batches of approximately `batch_size` cases, without splitting a storm."""
    storm_starts = np.flatnonzero(np.diff(cases.storm_index, prepend=-1))
    _, first_storm_of_batch = np.unique(storm_starts // batch_size, return_index=True)
    for start, stop in pairwise([*storm_starts[first_storm_of_batch], len(cases)]):
        yield cases.select(slice(start, stop))


def detect_frame_faults(cases: Cases, centers: Tracks, scenes: Sequence[Scene]) -> NDArray[np.object_]:
    """Find the latest fault among each case's three input frames.

    Parameters
    ----------
    cases
        The forecast cases.
    centers
        The known centers of each storm. A frame is checked near the latest center at its time.
    scenes
        One scene for each storm of `centers`.

    Returns
    -------
    ndarray of str, shape (case,)
        "lines", "blank", "missing", or "" if all three frames are intact.
    """
    faults = np.full(len(cases), "", object)
    frame_ages = np.arange(INPUT_FRAME_COUNT) * FORECAST_STEP_HOURS * HOUR
    for storm_index in progress.iterate_with_progress(np.unique(cases.storm_index), "Checking the frames"):
        case_index = np.flatnonzero(cases.storm_index == storm_index)
        input_times = cases.init_time[case_index, None] - frame_ages
        frame_times, frame_index = np.unique(input_times, return_inverse=True)
        storm = centers.select(storm_index)
        rows = np.maximum(find_last_row_at(storm, np.zeros(len(frame_times), int), frame_times), 0)
        frame_faults = scenes[storm_index].detect_faults(frame_times, storm.lat[rows], storm.lon[rows])
        input_faults = frame_faults[frame_index.reshape(input_times.shape)]
        latest_fault_index = (input_faults != "").argmax(axis=1)
        faults[case_index] = input_faults[np.arange(len(case_index)), latest_fault_index]
    return faults
