"""Runs the filter through one storm's fixes and frames."""

from dataclasses import dataclass, replace

import numpy as np

from tctoolkit.geo import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import HOUR, FloatArray
from tctoolkit.scene import Scene
from tctoolkit.tracks import Tracks
from tctoolkit_plugins.predictors.gan.mixture_filter import FIELD_ERRORS, IMAGE_ERRORS, FilterState
from tctoolkit_plugins.predictors.gan.motion_climatology import MotionClimatology
from tctoolkit_plugins.predictors.gan.observer import Observation, StormObserver, WindowPose
from tctoolkit_plugins.predictors.gan.windows import get_hemisphere

_OFFSET_DECAY_HOURS = 3.0
_LONG_AGO = np.datetime64("1900", "s")

# A two-state hidden Markov model of whether the system still exists. The rates are per 3 hours.
END_RATE, _RETURN_RATE = 0.02, 0.002
_MAX_LOG_EVIDENCE = 2.0
_BLANK_LOG_EVIDENCE = -0.9
"""Ends a track after about a day with nothing to see."""
_LOST_PROBABILITY = 0.03


@dataclass(frozen=True)
class TrackState:
    """What is known of a storm at one time. `filter_state` measures positions from `lat` and `lon`."""

    time: np.datetime64
    lat: float
    lon: float
    hemisphere: int
    filter_state: FilterState
    error_km: float = np.inf
    """The standard deviation of the position on each axis."""
    probability: float = 1.0
    """That the system still exists."""
    image_probability: float = np.nan
    """That the latest frame alone shows a system here."""
    frame_time: np.datetime64 = _LONG_AGO
    fix_time: np.datetime64 = _LONG_AGO
    fix_interval_h: float = 3.0
    offset_share: float = 1.0
    """Falls from 1 to 0 once the next fix is overdue, which removes any offset that the fixes share."""

    @property
    def is_lost(self) -> bool:
        return self.probability < _LOST_PROBABILITY

    @property
    def climatology(self) -> MotionClimatology:
        return MotionClimatology.from_latitude(self.lat)

    @property
    def pose(self) -> WindowPose:
        return WindowPose(self.time, self.lat, self.lon, self.filter_state.velocity_kmh)

    def predict_state(self, time: np.datetime64) -> TrackState:
        """Return the state at a later `time`, with nothing new observed."""
        predicted = self.filter_state.predict_state(float((time - self.time) / HOUR), self.climatology)
        return replace(self, time=time).replace_filter(predicted)

    def update_with_fix(self, lat: float, lon: float, error_km: float) -> TrackState:
        """Return the state after a fix of this time."""
        interval_h = float(np.clip((self.time - self.fix_time) / HOUR, 3, 6))
        state = replace(
            self, probability=1.0, fix_time=self.time, fix_interval_h=interval_h, offset_share=1.0
        )
        return state.replace_filter(self.filter_state.update_with_fix(self.to_km(lat, lon), error_km))

    def update_with_frame(self, observation: Observation) -> TrackState:
        """Return the state after a frame of this time, which was sampled at `pose`."""
        hours, state = float((self.time - self.frame_time) / HOUR), self.filter_state
        step_share, fix_age_h = min(hours / 3, 1), float((self.time - self.fix_time) / HOUR)
        if fix_age_h and np.isfinite(observation.log_evidence):
            state = state.add_jump(hours)
        for candidates, errors in ((observation.image, IMAGE_ERRORS), (observation.fields, FIELD_ERRORS)):
            if candidates is not None:
                state = state.update_with_candidates(candidates, errors, hours)
        if observation.velocity_kmh is not None:
            state = state.update_with_velocity(
                observation.velocity_kmh, observation.velocity_variance / step_share
            )
        probability = 1.0
        if fix_age_h:
            log_evidence = np.clip(observation.log_evidence, -_MAX_LOG_EVIDENCE, _MAX_LOG_EVIDENCE)
            likelihood = np.exp(np.nan_to_num(log_evidence, nan=_BLANK_LOG_EVIDENCE) * step_share)
            prior = predict_probability(self.probability, step_share)
            probability = prior * likelihood / (prior * likelihood + 1 - prior)
        return replace(
            self,
            frame_time=self.time,
            probability=probability,
            image_probability=float(0.5 + 0.5 * np.tanh(observation.log_evidence / 2)),
            offset_share=np.exp(-max(fix_age_h - self.fix_interval_h, 0) / _OFFSET_DECAY_HOURS),
        ).replace_filter(state)

    def to_km(self, lat: float, lon: float) -> FloatArray:
        """Return a point's (east, poleward) position from the storm, along a line of constant heading."""
        east = wrap_lon(lon - self.lon) * np.cos(np.radians((lat + self.lat) / 2))
        return np.array([east * KM_PER_DEGREE, (lat - self.lat) * self.hemisphere * KM_PER_DEGREE])

    def to_degrees(self, position_km: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the latitude and longitude of (..., 2) positions: the inverse of `to_km`."""
        lat = np.clip(self.lat + position_km[..., 1] * self.hemisphere / KM_PER_DEGREE, -89, 89)
        km_per_degree_east = KM_PER_DEGREE * np.cos(np.radians((lat + self.lat) / 2))
        return lat, wrap_lon(self.lon + position_km[..., 0] / km_per_degree_east)

    def replace_filter(self, state: FilterState) -> TrackState:
        """Return this state with another filter state, whose estimate becomes `lat` and `lon`."""
        position_km, error_km = state.estimate_position(self.offset_share)
        lat, lon = map(float, self.to_degrees(position_km))
        return replace(
            self,
            lat=lat,
            lon=lon,
            filter_state=state.shift_origin(position_km),
            error_km=error_km,
        )


class StormTracker:
    """One storm's states after each of its fixes and frames so far. Each frame is read once."""

    def __init__(self, fixes: Tracks, start_time: np.datetime64, observer: StormObserver) -> None:
        lat, lon = fixes.lat[0], fixes.lon[0]
        prior = FilterState.create_prior(MotionClimatology.from_latitude(lat).velocity_kmh)
        self.states = [
            TrackState(fixes.time[0] - np.timedelta64(1, "s"), lat, lon, get_hemisphere(lat), prior)
        ]
        self.observer = observer
        self.start_time = start_time

    @property
    def time(self) -> np.datetime64:
        return self.states[-1].time

    def advance_to(self, time: np.datetime64, fixes: Tracks, scene: Scene) -> None:
        """Process the `fixes` and the frames of `scene` that are new and no later than `time`."""
        error_km = fixes.get_column("position_error_km")
        # A center that following fed back has an infinite error, and is no evidence.
        fix_rows = np.flatnonzero((self.time < fixes.time) & (fixes.time <= time) & ~np.isinf(error_km))
        frame_times = scene.times[
            (self.time < scene.times) & (scene.times <= time) & (self.start_time <= scene.times)
        ]
        for event_time in np.union1d(fixes.time[fix_rows], frame_times):
            state = self.states[-1].predict_state(event_time)
            for row in fix_rows[fixes.time[fix_rows] == event_time]:
                state = state.update_with_fix(fixes.lat[row], fixes.lon[row], error_km[row])
            if event_time in frame_times:
                state = state.update_with_frame(self.observer.observe_frame(scene, state.pose))
            self.states.append(state)

    def find_state(self, time: np.datetime64) -> TrackState:
        """Return the state at `time`, from the fixes and frames up to then."""
        state = next(state for state in reversed(self.states) if state.time <= time)
        return state if state.time == time else state.predict_state(time)


def predict_probability(probability: float, step_share: float) -> float:
    """Return the probability that the system exists `step_share` times 3 hours later."""
    return probability * (1 - END_RATE * step_share) + (1 - probability) * _RETURN_RATE * step_share
