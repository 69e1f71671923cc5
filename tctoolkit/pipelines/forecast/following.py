"""Follows storms beyond their last fix, by feeding each forecast center back as the next fix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.interfaces.cases import Cases, Positions
from tctoolkit.interfaces.tracking import FORECAST_STEP_HOURS
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.pipelines.verification.truth import BEST_TRACK_TYPE, EXTENDED_TRACK_TYPE
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray, compute_offsets
from tctoolkit.scene import Scene
from tctoolkit.tracks import Tracks

_MAX_TRANSLATION_SPEED_KMH = 167.0  # the tracking paper's bound; a farther center is another system's
_MAX_FRAME_GAP = 12 * HOUR
_MAX_STEP_COUNT = 40 * 24 // FORECAST_STEP_HOURS


def follow_storms(forecaster: Forecaster, cases: Cases, scenes: Sequence[Scene]) -> Tracks:
    """Forecast in 3-hour steps until each storm has no center or has left its imagery.

    Each center is fed back as a fix with infinite `position_error_km`. It tells the predictor where to
    look, and is not an observation.

    Parameters
    ----------
    forecaster
        The predictor to call.
    cases
        One case for each storm, from which following starts. Its `memory` is used and updated.
    scenes
        One untruncated scene for each case.

    Returns
    -------
    Tracks
        The centers from 3 hours after each `init_time` on, with the arrays of `Positions` as columns. A storm
        without any center is omitted.
    """
    tracks, time = cases.past, cases.init_time
    storm_index: IntArray = np.arange(len(cases))
    lead_h = np.array([float(FORECAST_STEP_HOURS)])
    # The storms are renumbered here, so the keys of the predictor's memory are too.
    run_index = cases.storm_index.tolist()
    memory = {index: cases.memory[key] for index, key in enumerate(run_index) if key in cases.memory}
    steps = []
    # An iterator has no length, so the progress bar does not present the maximum as the total.
    for _ in progress.iterate_with_progress(iter(range(_MAX_STEP_COUNT)), "Following"):
        if not len(storm_index):
            break
        step_cases = replace(Cases.from_tracks(tracks, storm_index, time, scenes), memory=memory)
        positions = forecaster.predict_positions(step_cases, lead_h)
        lat, lon = positions.lat[:, 0], positions.lon[:, 0]
        time = time + FORECAST_STEP_HOURS * HOUR

        max_distance_km = _MAX_TRANSLATION_SPEED_KMH * (step_cases.fix_age_h + FORECAST_STEP_HOURS)
        is_found = compute_distance_km(step_cases.lat, step_cases.lon, lat, lon) <= max_distance_km
        arrays = {name: values[:, 0] for name, values in positions.to_dict().items()}
        steps.append(pd.DataFrame({"storm_index": storm_index, "time": time, **arrays})[is_found])
        storm_index, time, lat, lon = storm_index[is_found], time[is_found], lat[is_found], lon[is_found]
        tracks = _append_centers(tracks, storm_index, time, lat, lon)

        is_covered = has_upcoming_frame([scenes[index] for index in storm_index.tolist()], time, lat, lon)
        storm_index, time = storm_index[is_covered], time[is_covered]
    cases.memory.update({run_index[index]: state for index, state in memory.items()})
    centers = pd.concat(steps).sort_values("storm_index", kind="stable")
    followed_index, sizes = np.unique(centers.pop("storm_index"), return_counts=True)
    fixes = {name: centers[name].to_numpy() for name in centers.columns}
    return Tracks.from_columns(sizes, tracks.select(followed_index).storms, fixes)


def append_followed_cases(forecasts: Forecasts, centers: pd.DataFrame, inputs: ForecastInputs) -> Forecasts:
    """Add one case for each step of following.

    Parameters
    ----------
    forecasts
        The forecasts from fixes.
    centers
        The followed centers: `storm_index`, `time` and the arrays of `forecasts.positions`.
    inputs
        The inputs of the run. The new cases have only its fixes, from which the baselines extrapolate.
    """
    cases = forecasts.cases
    # The first center of each storm is the forecast of its last case, which `forecasts` already has.
    centers = centers[centers["storm_index"].duplicated()]
    storm_index = np.append(cases.storm_index, centers["storm_index"])
    init_time = np.append(cases.init_time, centers["time"].to_numpy() - FORECAST_STEP_HOURS * HOUR)
    order = np.lexsort((init_time, storm_index))
    arrays = {}
    for name, values in forecasts.positions.to_dict().items():
        new_values = np.full((len(centers), len(forecasts.lead_h)), np.nan)
        new_values[:, 0] = centers[name]
        arrays[name] = np.concatenate([values, new_values])[order]
    all_cases = replace(inputs.create_cases(storm_index[order], init_time[order]), memory=cases.memory)
    return Forecasts(all_cases, forecasts.lead_h, Positions(**arrays), is_followed=order >= len(cases))


def extend_tracks(tracks: Tracks, centers: pd.DataFrame) -> Tracks:
    """Append to each storm the centers after its last fix.

    Parameters
    ----------
    tracks
        The fixes of the run.
    centers
        Fix columns and a `storm_index` into `tracks`, in time order within each storm.

    Returns
    -------
    Tracks
        All storms of `tracks`, with the additional columns `track_type` and `followed`.
    """
    centers = centers[centers["time"] > tracks.time[tracks.last][centers["storm_index"]]]
    track_type = tracks.get_column("track_type", "")
    labelled_fixes = tracks.with_fixes(
        track_type=np.where(track_type == "", BEST_TRACK_TYPE, track_type),
        followed=np.zeros(len(tracks.time), bool),
    )
    if centers.empty:
        return labelled_fixes
    columns = centers.drop(columns="storm_index").assign(track_type=EXTENDED_TRACK_TYPE, followed=True)
    fixes = {name: columns[name].to_numpy() for name in columns.columns}
    combined = Tracks.concat([labelled_fixes, Tracks.from_columns([len(centers)], {"storm_id": [""]}, fixes)])
    storm_index = np.append(tracks.storm_index, centers["storm_index"])
    rows = np.argsort(storm_index, kind="stable")
    fixes = {name: values[rows] for name, values in combined.fixes.items()}
    return replace(tracks, offsets=compute_offsets(np.bincount(storm_index)), fixes=fixes)


def summarize_following(extended: Tracks, is_lost: BoolArray) -> pd.DataFrame:
    """Tabulate how long and how far each storm was followed, and why following ended.

    Parameters
    ----------
    extended
        Storms with a `followed` column.
    is_lost : ndarray of bool, shape (storm,)
        Whether the storm ended before its imagery did.

    Returns
    -------
    DataFrame
        The columns `storm_id`, `last_fix`, `last_center`, `hours`, `away_km` and `end_reason`.
    """
    time, lat, lon = extended.time, extended.lat, extended.lon
    fix_rows = np.where(extended.get_column("followed"), 0, np.arange(len(time)))
    last_fix_row, end_row = extended.per_storm(np.maximum, fix_rows), extended.last
    return pd.DataFrame(
        {
            "storm_id": extended.storm_id,
            "last_fix": time[last_fix_row],
            "last_center": time[end_row],
            "hours": ((time[end_row] - time[last_fix_row]) / HOUR).round().astype(int),
            "away_km": compute_distance_km(lat[last_fix_row], lon[last_fix_row], lat[end_row], lon[end_row]),
            "end_reason": np.where(is_lost, "the storm dissipated or was lost", "the imagery ends"),
        }
    )


def has_upcoming_frame(
    scenes: Sequence[Scene], times: DatetimeArray, lats: FloatArray, lons: FloatArray
) -> BoolArray:
    """Test for each of `scenes` whether a frame covers its position, at its time or within 12 hours."""
    is_covered = []
    for scene, time, lat, lon in zip(scenes, times, lats, lons, strict=True):
        frame_times = scene.times[(time - HOUR < scene.times) & (scene.times <= time + _MAX_FRAME_GAP)]
        is_covered.append(any(scene.covers(frame_time, lat, lon)[0] for frame_time in frame_times))
    return np.array(is_covered, bool)


def _append_centers(
    tracks: Tracks, storm_index: IntArray, time: DatetimeArray, lat: FloatArray, lon: FloatArray
) -> Tracks:
    """Append one fix to each storm in `storm_index`, repeating the other columns of its last fix."""
    sizes = tracks.sizes + np.bincount(storm_index, minlength=len(tracks))
    rows = np.sort(np.append(np.arange(len(tracks.time)), tracks.last[storm_index]))
    columns = {**tracks.fixes, "position_error_km": tracks.get_column("position_error_km").astype(float)}
    fixes = {name: values[rows] for name, values in columns.items()}
    extended = replace(tracks, offsets=compute_offsets(sizes), fixes=fixes)
    for name, values in {"time": time, "lat": lat, "lon": lon, "position_error_km": np.inf}.items():
        fixes[name][extended.last[storm_index]] = values
    return extended
