"""Samples of a run's imagery: predicted beside observed frames, and windows along a followed track."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo.sphere import offset_km
from tctoolkit.interfaces.cases import FORECAST_STEP_HOURS, Cases
from tctoolkit.interfaces.tracking import Frames
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts
from tctoolkit.pipelines.forecast.frame_recorder import quantize_rgb
from tctoolkit.pipelines.forecast.init_times import INPUT_FRAME_COUNT
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.runtime.arrays import HOUR, FloatArray, IntArray
from tctoolkit.scene import Scene
from tctoolkit.scene.layer import CHANNELS
from tctoolkit.tracks import Tracks

_FORECAST_STEP = FORECAST_STEP_HOURS * HOUR
_PRECEDING_FIX_COUNT = 4
_MAX_WINDOW_COUNT = 48
_WINDOW_SIZE_PX = 96
_WINDOW_KM_PER_PX = 12.5
_MAX_CACHE_BYTES = 2**25


class PredictedFrame(NamedTuple):
    """One element of `Frames`, with `rgb` of shape (y, x, 3) from 0 to 255."""

    rgb: NDArray[np.uint8]
    lat: float
    lon: float
    km_per_px: float


@dataclass
class FrameCache:
    """The first 32 MiB of a run's 3-hour frames, by storm id and initial time."""

    _frames: dict[tuple[str, np.datetime64], PredictedFrame] = field(default_factory=dict)

    def record_frames(self, cases: Cases, lead_h: FloatArray, frames_by_lead: Sequence[Frames]) -> None:
        """Store the first lead of `frames_by_lead`, the result of `predict_frames(cases, lead_h)`."""
        frames = frames_by_lead[0]
        for index, key in enumerate(zip(cases.storm_id, cases.init_time, strict=True)):
            if key not in self._frames and len(self._frames) * frames.rgb[index].size < _MAX_CACHE_BYTES:
                self._frames[key] = _extract_frame(frames, index)

    def get_frame(self, forecaster: Forecaster, case: Cases) -> PredictedFrame:
        """Get the frame of one `case`, which `forecaster` predicts again if the cache was full."""
        if frame := self._frames.get((case.storm_id[0], case.init_time[0])):
            return frame
        lead_h = np.array([float(FORECAST_STEP_HOURS)])
        return _extract_frame(forecaster.predict_frames(replace(case, memory={}), lead_h)[0], 0)


def _extract_frame(frames: Frames, index: int) -> PredictedFrame:
    return PredictedFrame(
        quantize_rgb(frames.rgb[index]), frames.lat[index], frames.lon[index], frames.km_per_px
    )


@dataclass(frozen=True)
class FrameComparison:
    """One case's 3-hour predicted frame, beside an observed image of the same window.

    Attributes
    ----------
    storm_index
        The storm, as an index into the run's tracks.
    valid_time, observed_time
        The UTC times of the predicted frame and of the observed image.
    predicted_rgb : ndarray of float32, shape (y, x, 3)
        The predicted frame with its marker, north up.
    observed : ndarray of float32, shape (y, x)
        The observed image after repair, with NaN where there are no data.
    fault
        The damage in the observed image, or "".
    width_km
        The side length of the window.
    true_center_km, observed_center_km : ndarray, shape (2,)
        The east and north offset of the true center in the window at the two times, or NaN if it is unknown.
    """

    storm_index: int
    valid_time: np.datetime64
    observed_time: np.datetime64
    predicted_rgb: NDArray[np.float32]
    observed: NDArray[np.float32]
    fault: str
    width_km: float
    true_center_km: FloatArray
    observed_center_km: FloatArray


@dataclass(frozen=True)
class FieldSample:
    """The image and the 700 hPa fields around one 3-hour forecast center, at its valid time.

    Attributes
    ----------
    storm_index
        The storm, as an index into the run's tracks.
    valid_time
        The time, in UTC.
    values : dict of str to ndarray of float32, shape (y, x)
        Each channel that has data, north up and with the signs of `Scene.sample`.
    width_km
        The side length of the window.
    true_center_km : ndarray, shape (2,)
        The east and north offset of the true center from the forecast center, or NaN if it is unknown.
    """

    storm_index: int
    valid_time: np.datetime64
    values: dict[str, NDArray[np.float32]]
    width_km: float
    true_center_km: FloatArray


@dataclass(frozen=True)
class FollowedWindows:
    """Windows of imagery that are centered on a followed track.

    Attributes
    ----------
    storm_index
        The storm, as an index into the run's tracks.
    track
        Its last few fixes and its followed centers, with a `followed` column.
    rows : ndarray of int, shape (window,)
        The row of `track` at the center of each window.
    channel
        The first channel of the scene that has data along the track.
    values : ndarray of float32, shape (window, y, x)
        The channel's values, with north up.
    width_km
        The side length of a window.
    """

    storm_index: int
    track: Tracks
    rows: IntArray
    channel: str
    values: NDArray[np.float32]
    width_km: float


def compare_frames(
    frame: PredictedFrame, case: Cases, inputs: ForecastInputs, use_damaged_input: bool = False
) -> FrameComparison:
    """Sample an observed image in the window of a predicted frame.

    Parameters
    ----------
    frame
        The result of `FrameCache.get_frame` for `case`.
    case
        One case that starts from fixes.
    inputs
        The inputs of the run, with scenes.
    use_damaged_input
        Whether the observed image is the case's latest damaged input frame, instead of the verifying frame.
    """
    assert inputs.scenes is not None
    storm_index, lat, lon = int(case.storm_index[0]), frame.lat, frame.lon
    valid_time = case.init_time[0] + _FORECAST_STEP
    times = valid_time - _FORECAST_STEP * (
        np.arange(INPUT_FRAME_COUNT) + 1 if use_damaged_input else np.zeros(1, int)
    )
    size_px = len(frame.rgb)
    windows = inputs.scenes[storm_index].sample(times, lat, lon, size_px, frame.km_per_px, ("image",))
    index = (windows.faults != "").argmax()
    return FrameComparison(
        storm_index=storm_index,
        valid_time=valid_time,
        observed_time=times[index],
        predicted_rgb=(frame.rgb / 255).astype(np.float32),
        observed=windows.values[index, 0],
        fault=windows.faults[index],
        width_km=size_px * frame.km_per_px,
        true_center_km=_locate_true_center_km(inputs, storm_index, valid_time, lat, lon),
        observed_center_km=_locate_true_center_km(inputs, storm_index, times[index], lat, lon),
    )


def sample_fields(forecasts: Forecasts, case_index: int, inputs: ForecastInputs) -> FieldSample | None:
    """Sample all channels around one 3-hour forecast, or return None if no 700 hPa field has data there.

    Parameters
    ----------
    forecasts
        The forecasts of the run.
    case_index
        A case that has a center.
    inputs
        The inputs of the run, with scenes.
    """
    assert inputs.scenes is not None
    storm_index = int(forecasts.cases.storm_index[case_index])
    valid_time = forecasts.cases.init_time[case_index] + _FORECAST_STEP
    lat, lon = forecasts.positions.lat[case_index, 0], forecasts.positions.lon[case_index, 0]
    windows = inputs.scenes[storm_index].sample(
        valid_time, lat, lon, _WINDOW_SIZE_PX, _WINDOW_KM_PER_PX, CHANNELS
    )
    values = {
        name: window
        for name, window in zip(CHANNELS, windows.values[0], strict=True)
        if np.isfinite(window).any()
    }
    if values.keys() <= {"image"}:
        return None
    true_center_km = _locate_true_center_km(inputs, storm_index, valid_time, lat, lon)
    return FieldSample(storm_index, valid_time, values, _WINDOW_SIZE_PX * _WINDOW_KM_PER_PX, true_center_km)


def sample_followed_windows(storm_index: int, extended: Tracks, scene: Scene) -> FollowedWindows | None:
    """Sample up to 48 evenly spaced windows along one storm's followed centers, omitting empty ones.

    Parameters
    ----------
    storm_index
        The storm, as an index into the run's tracks.
    extended
        Its fixes and followed centers, with a `followed` column.
    scene
        Its imagery.

    Returns
    -------
    FollowedWindows or None
        None if no channel has data along the track.
    """
    first_row = extended.get_column("followed").argmax() - _PRECEDING_FIX_COUNT
    track = extended.where(np.arange(len(extended.time)) >= first_row)
    rows = np.unique(np.linspace(0, len(track.time) - 1, _MAX_WINDOW_COUNT).round().astype(int))
    centers = track.time[rows], track.lat[rows], track.lon[rows]
    for channel in scene.channels:
        values = scene.sample(*centers, _WINDOW_SIZE_PX, _WINDOW_KM_PER_PX, (channel,)).values[:, 0]
        has_data = np.isfinite(values).any(axis=(1, 2))
        if has_data.any():
            width_km = _WINDOW_SIZE_PX * _WINDOW_KM_PER_PX
            return FollowedWindows(storm_index, track, rows[has_data], channel, values[has_data], width_km)
    return None


def _locate_true_center_km(
    inputs: ForecastInputs, storm_index: int, time: np.datetime64, lat: float, lon: float
) -> FloatArray:
    """Return the east and north offset of the true center at `time` from (`lat`, `lon`)."""
    truth = inputs.truth.interpolate_at(np.array([storm_index]), np.array([time]))
    return np.ravel(offset_km(lat, lon, truth["lat"].to_numpy(), truth["lon"].to_numpy()))
