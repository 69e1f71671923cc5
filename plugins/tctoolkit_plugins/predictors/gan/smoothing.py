"""Fixed-interval smoothing of a storm's states (Rauch, Tung and Striebel 1965)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tctoolkit.runtime import HOUR
from tctoolkit_plugins.predictors.gan.mixture_filter import FilterState
from tctoolkit_plugins.predictors.gan.tracker import END_RATE, TrackState, predict_probability


def smooth_states(states: Sequence[TrackState]) -> list[TrackState]:
    """Return each of `states`, which are in time order, conditioned on the later ones too."""
    smoothed = [states[-1]]
    for state in reversed(states[:-1]):
        probability = _smooth_probability(state, smoothed[-1])
        # Frames after the end of a system say nothing of where it was.
        if smoothed[-1].probability >= 0.5 or probability < 0.5:
            state = state.replace_filter(_smooth_filter(state, smoothed[-1]))
        smoothed.append(replace(state, probability=probability))
    return smoothed[::-1]


def _smooth_filter(state: TrackState, later: TrackState) -> FilterState:
    hours, current = float((later.time - state.time) / HOUR), state.filter_state.merge_hypotheses()
    predicted = current.predict_state(hours, state.climatology)
    if later.fix_time < later.time:
        predicted = predicted.add_jump(hours).merge_hypotheses()
    future = later.filter_state.merge_hypotheses().shift_origin(-state.to_km(later.lat, later.lon))
    transition, _ = current.compute_dynamics(hours, state.climatology)
    gain = np.linalg.solve(predicted.covariance, transition @ current.covariance).mT
    return FilterState(
        current.weight,
        current.mean + gain @ (future.mean - predicted.mean),
        current.covariance + gain @ (future.covariance - predicted.covariance) @ gain.mT,
    )


def _smooth_probability(state: TrackState, later: TrackState) -> float:
    step_share = min(float((later.time - state.time) / HOUR) / 3, 1)
    predicted = predict_probability(state.probability, step_share)
    end_probability = END_RATE * step_share
    return min(
        state.probability
        * (
            (1 - end_probability) * later.probability / predicted
            + end_probability * (1 - later.probability) / (1 - predicted)
        ),
        1.0,
    )
