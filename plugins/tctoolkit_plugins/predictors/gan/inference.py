"""From cases to predicted frames, ensemble members and analysed centers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tctoolkit.interfaces import FORECAST_STEP_HOURS, Cases, Frames, Positions
from tctoolkit.runtime import HOUR, FloatArray, TctError
from tctoolkit.scene import PixelArray, overlay_marker, render_marker
from tctoolkit.tracks import Tracks
from tctoolkit_plugins.predictors.gan.marker_frames import generate_marked_frames
from tctoolkit_plugins.predictors.gan.marker_model import MarkerModel
from tctoolkit_plugins.predictors.gan.mixture_filter import STATE_COUNT, build_position_row
from tctoolkit_plugins.predictors.gan.networks import KM_PER_PX, WINDOW_PX
from tctoolkit_plugins.predictors.gan.observer import StormObserver, WindowPose
from tctoolkit_plugins.predictors.gan.smoothing import smooth_states
from tctoolkit_plugins.predictors.gan.tracker import StormTracker, TrackState
from tctoolkit_plugins.predictors.gan.weights_file import Model
from tctoolkit_plugins.predictors.gan.windows import get_hemisphere

CONE_PER_ERROR = float(np.sqrt(2 * np.log(3)))
"""The radius that holds two thirds of a circular Gaussian, in standard deviations."""
_LOOK_BACK = 48 * HOUR
_CENTER_COLUMNS = ("time", "lat", "lon", "probability", "image_probability")


@dataclass(frozen=True)
class GanInference:
    """The predictor's methods for one loaded model. Each storm's tracker is kept in `Cases.memory`."""

    model: Model
    use_generator: bool

    @property
    def has_filter(self) -> bool:
        """False for the paper's method, whose generator alone moves the marker."""
        return not isinstance(self.model, MarkerModel) or self.model.motion_prior

    def predict_frames(self, cases: Cases, lead_h: FloatArray) -> list[Frames]:
        """See `FramePredictor.predict_frames`."""
        steps = np.round(lead_h / FORECAST_STEP_HOURS).astype(int) - 1
        shape = (len(steps), len(cases))
        rgb = np.empty((*shape, WINDOW_PX, WINDOW_PX, 3), np.float32)
        images, (lat, lon, cone_km) = np.empty(rgb.shape[:-1], np.float32), np.empty((3, *shape))
        generate = self._generate_tracked_frames if self.has_filter else self._generate_paper_frames
        for index, (gray, image, opacity, path) in enumerate(generate(cases, steps.max() + 1)):
            north_up = np.s_[steps, :: -get_hemisphere(cases.select(index).past.lat[0])]
            rgb[:, index], images[:, index] = overlay_marker(gray, opacity)[north_up], image[north_up]
            lat[:, index], lon[:, index], cone_km[:, index] = path[steps].T
        return [
            Frames(
                rgb[lead],
                lat[lead],
                lon[lead],
                KM_PER_PX,
                images[lead],
                cone_km[lead] if self.has_filter else None,
            )
            for lead in range(len(steps))
        ]

    def draw_members(
        self, cases: Cases, lead_h: FloatArray, count: int, rng: np.random.Generator
    ) -> Positions:
        """See `EnsemblePredictor.draw_members`."""
        if not self.has_filter:
            raise TctError(f"members={count}: weights of the paper's method give no uncertainty to draw from")
        steps = np.round(lead_h / FORECAST_STEP_HOURS).astype(int) - 1
        tracks = [
            _draw_tracks(tracker.find_state(case.init_time[0]), steps.max() + 1, count, rng)[:, :, steps]
            for case, tracker in self._iterate_trackers(cases)
        ]
        return Positions(*np.stack(tracks, axis=1))

    def analyze_centers(self, cases: Cases, smooth: bool) -> Tracks:
        """See `CenterAnalyzer.analyze_centers`."""
        if not self.has_filter:
            return cases.recent(1).select(slice(0))
        last_cases = {
            int(case.storm_index[0]): (case, tracker) for case, tracker in self._iterate_trackers(cases)
        }
        parts = []
        for _, (case, tracker) in sorted(last_cases.items()):
            states = [state for state in tracker.states[1:] if state.time <= case.init_time[0]]
            states = [
                state
                for state in (smooth_states(states) if smooth else states)
                if state.frame_time == state.time
            ]
            if not states:
                continue
            columns = {name: np.array([getattr(state, name) for state in states]) for name in _CENTER_COLUMNS}
            columns["position_error_km"] = np.array([state.error_km for state in states])
            parts.append(Tracks.from_columns([len(states)], case.past.storms, columns))
        return Tracks.concat(parts or [cases.recent(1).select(slice(0))])

    def _iterate_trackers(
        self, cases: Cases, needs_frames: bool = False
    ) -> Iterator[tuple[Cases, StormTracker]]:
        """Yield each case with its storm's tracker, which has processed at least that case's past."""
        for index in range(len(cases)):
            case = cases.select(index)
            storm_index, time, fixes = int(case.storm_index[0]), case.init_time[0], case.past
            tracker: StormTracker | None = cases.memory.get(storm_index)
            if tracker is None or time < tracker.start_time or (needs_frames and time < tracker.time):
                observer = StormObserver(self.model, get_hemisphere(fixes.lat[0]), self.use_generator)
                tracker = cases.memory[storm_index] = StormTracker(fixes, time - _LOOK_BACK, observer)
            tracker.advance_to(time, fixes, case.scene(0))
            yield case, tracker

    def _generate_tracked_frames(
        self, cases: Cases, step_count: int
    ) -> Iterator[tuple[PixelArray, PixelArray, PixelArray, FloatArray]]:
        """Yield each case's gray clouds, image, marker and (step, 3) latitude, longitude and cone."""
        marker = render_marker(np.zeros((step_count, 2)), WINDOW_PX, KM_PER_PX)
        for case, tracker in self._iterate_trackers(cases, needs_frames=True):
            state = tracker.find_state(case.init_time[0])
            forecasts = _forecast_states(state, step_count)
            path = np.array([(forecast.lat, forecast.lon, forecast.error_km) for forecast in forecasts])
            if isinstance(self.model, MarkerModel):
                gray, image, _ = generate_marked_frames(self.model, case, state.pose, path[:, 2])
            else:
                coldness, image = tracker.observer.generate_frames(forecasts[0].pose, step_count)
                gray = np.clip(np.nan_to_num(coldness, nan=0.5), 0, 1)
            # While real fixes arrive, the storm exists whatever the frames show.
            is_lost = state.is_lost and np.isinf(case.latest("position_error_km")[0])
            yield gray, image, np.zeros_like(marker) if is_lost else marker, path * [1, 1, CONE_PER_ERROR]

    def _generate_paper_frames(
        self, cases: Cases, step_count: int
    ) -> Iterator[tuple[PixelArray, PixelArray, PixelArray, FloatArray]]:
        """As `_generate_tracked_frames`, with every frame on one grid around the latest fix."""
        assert isinstance(self.model, MarkerModel)
        for index in range(len(cases)):
            pose = WindowPose(cases.init_time[index], cases.lat[index], cases.lon[index], np.zeros(2))
            frames = generate_marked_frames(self.model, cases.select(index), pose, np.zeros(step_count))
            yield *frames, np.tile([pose.lat, pose.lon, np.nan], (step_count, 1))


def _forecast_states(state: TrackState, step_count: int) -> list[TrackState]:
    states = [state]
    for _ in range(step_count):
        states.append(states[-1].predict_state(states[-1].time + FORECAST_STEP_HOURS * HOUR))
    return states[1:]


def _draw_tracks(state: TrackState, step_count: int, count: int, rng: np.random.Generator) -> FloatArray:
    """Return (2, member, step) latitudes and longitudes: the forecast plus simulated errors of the filter."""
    mixture, row = state.filter_state, build_position_row(state.offset_share)
    hypotheses = rng.choice(len(mixture.weight), count, p=mixture.weight / mixture.weight.sum())
    variances, axes = np.linalg.eigh(mixture.covariance)
    roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
    deviation = (mixture.mean - mixture.merge_hypotheses().mean)[hypotheses]
    deviation += roots[hypotheses] @ rng.standard_normal((count, STATE_COUNT, 2))
    positions = []
    for forecast in _forecast_states(state, step_count):
        transition, noise = state.filter_state.merge_hypotheses().compute_dynamics(
            FORECAST_STEP_HOURS, state.climatology
        )
        deviation = transition @ deviation + noise @ rng.standard_normal(deviation.shape)
        positions.append(forecast.to_degrees(row @ deviation))
        state = forecast
    return np.stack(positions, axis=-1)
