"""Analysed centers: a predictor's best estimate of the center in each frame that it has observed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.init_times import INPUT_FRAME_COUNT
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.runtime.run_log import log_warning

MIN_SYSTEM_PROBABILITY = 0.5
"""The probability below which a system counts as ended, or a frame as showing no system."""

_MAX_LISTED_STORMS = 3


def compute_causal_centers(forecaster: Forecaster, cases: Cases, inputs: ForecastInputs) -> pd.DataFrame:
    """Estimate the center in each frame from the frames and fixes up to that frame's time.

    Parameters
    ----------
    forecaster
        A predictor with `analyze_centers`.
    cases
        The cases of the run, with the predictor's memory and without replaced histories.
    inputs
        The inputs of the run.

    Returns
    -------
    DataFrame
        The columns of `Forecaster.analyze_centers`, sorted by storm and time.
    """
    detection_time = inputs.error_detection_time
    is_early_case = cases.init_time < detection_time[cases.storm_index]
    centers = forecaster.analyze_centers(cases.select(~is_early_case), smooth=False)

    # Before a storm's fix errors were detected, its centers must not depend on those errors either.
    is_early_row = centers["time"] < detection_time[centers["storm_index"]]
    early_cases = pd.DataFrame({"storm_index": cases.storm_index, "time": cases.init_time})[is_early_case]
    early_times = pd.concat([early_cases, centers.loc[is_early_row, ["storm_index", "time"]]])
    if early_times.empty:
        return centers
    early_times = early_times.drop_duplicates().sort_values(["storm_index", "time"])
    exact_cases = inputs.create_cases(early_times["storm_index"], early_times["time"])
    early_centers = forecaster.analyze_centers(replace(exact_cases, memory={}), smooth=False)
    return pd.concat([early_centers, centers[~is_early_row]]).sort_values(
        ["storm_index", "time"], ignore_index=True
    )


def warn_about_clear_sky(centers: pd.DataFrame, last_cases: Cases) -> None:
    """Warn about storms for which none of the last three frames with fixes shows a system.

    Parameters
    ----------
    centers
        The result of `compute_causal_centers`.
    last_cases
        Each storm's last case that starts from fixes.
    """
    last_init_time = pd.Series(last_cases.init_time, last_cases.storm_index)
    frames = centers[centers["time"] <= centers["storm_index"].map(last_init_time)]
    last_frames = frames.groupby("storm_index").tail(INPUT_FRAME_COUNT)
    is_clear = last_frames["image_probability"] < MIN_SYSTEM_PROBABILITY
    clear_frame_counts = is_clear.groupby(last_frames["storm_id"], sort=False).sum()
    storm_ids = np.asarray(clear_frame_counts.index[clear_frame_counts == INPUT_FRAME_COUNT])
    if not len(storm_ids):
        return
    subject = ", ".join(storm_ids[:_MAX_LISTED_STORMS])
    if len(storm_ids) > _MAX_LISTED_STORMS:
        subject += f" and {len(storm_ids) - _MAX_LISTED_STORMS:,} more storms"
    log_warning(
        f"The imagery shows no cyclone near the last fixes of {subject}, in {INPUT_FRAME_COUNT} consecutive "
        "frames. Unless the system had dissipated, check the positions and times of the fixes."
    )
