"""Runs the primary predictor: forecasts, following, analysed centers and frame faults."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.analysis import (
    MIN_SYSTEM_PROBABILITY,
    compute_causal_centers,
    warn_about_clear_sky,
)
from tctoolkit.pipelines.forecast.following import (
    append_followed_cases,
    extend_tracks,
    follow_storms,
    has_upcoming_frame,
    summarize_following,
)
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts, detect_frame_faults, predict_in_batches
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.runtime.arrays import BoolArray, FloatArray
from tctoolkit.scene import Scene
from tctoolkit.tracks import Tracks

_SMOOTHED_COLUMNS = ["storm_index", "time", "lat", "lon", "position_error_km"]


@dataclass(frozen=True)
class TrackingOutput:
    """Everything that the primary predictor produces, except ensembles.

    Attributes
    ----------
    forecasts
        The forecasts from fixes and, with `follow`, from followed centers.
    centers
        The result of `compute_causal_centers`, or None if the predictor analyses no centers.
    extended
        With `follow`, the fixes and followed centers of each storm that has a case.
    following
        With `follow`, the result of `summarize_following`.
    """

    forecasts: Forecasts
    centers: pd.DataFrame | None = None
    extended: Tracks | None = None
    following: pd.DataFrame | None = None


def run_tracking(
    forecaster: Forecaster, inputs: ForecastInputs, cases: Cases, lead_h: FloatArray, follow: bool
) -> TrackingOutput:
    """Forecast all cases and, with imagery, analyse the frames.

    Parameters
    ----------
    forecaster
        The primary predictor.
    inputs
        The inputs of the run.
    cases
        The cases that start from fixes.
    lead_h : ndarray, shape (lead,)
        Lead times in hours.
    follow
        Whether to follow each storm from its last case. It needs scenes.
    """
    positions = predict_in_batches(forecaster, cases, lead_h)
    forecasts = Forecasts(cases, lead_h, positions, is_followed=np.zeros(len(cases), bool))
    if (scenes := inputs.scenes) is None:
        return TrackingOutput(forecasts)

    last_cases = cases.select(np.diff(cases.storm_index, append=-1) != 0)
    storm_scenes = [scenes[index] for index in last_cases.storm_index.tolist()]
    tracks = inputs.tracks
    case_times = pd.DataFrame({"storm_index": cases.storm_index, "time": cases.init_time})
    if follow:
        followed_centers = _tabulate_centers(follow_storms(forecaster, last_cases, storm_scenes), last_cases)
        forecasts = append_followed_cases(forecasts, followed_centers, inputs)
        followed_positions = followed_centers[["storm_index", "time", "lat", "lon"]]
        tracks = extend_tracks(tracks, followed_positions.assign(position_error_km=np.inf))
        case_times = pd.concat([case_times, followed_positions[["storm_index", "time"]]])
        case_times = case_times.drop_duplicates().sort_values(["storm_index", "time"])
    forecasts = replace(forecasts, faults=detect_frame_faults(forecasts.cases, tracks, scenes))

    analysis_cases = Cases.from_tracks(tracks, case_times["storm_index"], case_times["time"], scenes)
    analysis_cases = replace(analysis_cases, memory=cases.memory)
    centers = None
    if forecaster.analyzes_centers:
        centers = compute_causal_centers(forecaster, analysis_cases, inputs)
        warn_about_clear_sky(centers, last_cases)
        centers = None if centers.empty else centers
    if not follow:
        return TrackingOutput(forecasts, centers)

    end_rows = tracks.last[last_cases.storm_index]
    is_lost = has_upcoming_frame(
        storm_scenes, tracks.time[end_rows], tracks.lat[end_rows], tracks.lon[end_rows]
    )
    if centers is not None:
        smoothed = forecaster.analyze_centers(analysis_cases, smooth=True)
        is_active = _is_before_system_end(smoothed)
        is_lost |= np.isin(last_cases.storm_index, smoothed.loc[~is_active, "storm_index"])
        followed_positions = smoothed.loc[is_active & _is_in_imagery(smoothed, scenes), _SMOOTHED_COLUMNS]
    extended = extend_tracks(inputs.tracks, followed_positions).select(last_cases.storm_index)
    return TrackingOutput(forecasts, centers, extended, summarize_following(extended, is_lost))


def _tabulate_centers(centers: Tracks, last_cases: Cases) -> pd.DataFrame:
    """Convert the result of `follow_storms` to a table with the run's `storm_index`."""
    case_index = pd.Index(last_cases.storm_id).get_indexer(pd.Index(centers.storm_id))
    return pd.DataFrame(
        {"storm_index": last_cases.storm_index[case_index][centers.storm_index], **centers.fixes}
    )


def _is_before_system_end(smoothed: pd.DataFrame) -> BoolArray:
    """Test whether each row is no later than its storm's last row in which the system probably exists."""
    active_times = smoothed["time"].where(smoothed["probability"] >= MIN_SYSTEM_PROBABILITY)
    end_time = active_times.groupby(smoothed["storm_index"]).transform("max")
    return np.asarray(smoothed["time"] <= end_time)


def _is_in_imagery(centers: pd.DataFrame, scenes: Sequence[Scene]) -> BoolArray:
    is_covered = np.zeros(len(centers), bool)
    for storm_index in centers["storm_index"].unique().tolist():
        is_storm = (centers["storm_index"] == storm_index).to_numpy()
        rows = centers[is_storm]
        is_covered[is_storm] = scenes[storm_index].covers(rows["time"], rows["lat"], rows["lon"])
    return is_covered
