import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.geo.sphere import KM_PER_DEGREE
from tctoolkit_plugins.predictors._kalman_filter import (
    DEFAULT_PROCESS_NOISE,
    INITIAL_VELOCITY_STD_KMH,
    KalmanState,
)
from tests.storms import make_storm


def test_kalman_state_matches_matrix_form():
    lat, error_km = np.array([10, 10.9, 11.2, 12.4, 12.9]), np.array([40, 20, 30, 10, 50.0])
    transition, process_covariance = (
        np.array([[1, 6], [0, 1]]),
        DEFAULT_PROCESS_NOISE * np.array([[6**3 / 3, 6**2 / 2], [6**2 / 2, 6]]),
    )
    state, covariance = (
        np.array([lat[0] * KM_PER_DEGREE, 0]),
        np.diag([error_km[0] ** 2, INITIAL_VELOCITY_STD_KMH**2]),
    )
    for observed_km, observation_error_km in zip(lat[1:] * KM_PER_DEGREE, error_km[1:], strict=True):
        state, covariance = transition @ state, transition @ covariance @ transition.T + process_covariance
        gain = covariance[:, 0] / (covariance[0, 0] + observation_error_km**2)
        state, covariance = (
            state + gain * (observed_km - state[0]),
            covariance - np.outer(gain, covariance[0]),
        )

    filtered = KalmanState.from_tracks(
        Tracks.concat([make_storm(lat, 140, position_error_km=error_km), make_storm([5, 6], 0, "B")])
    )
    assert (filtered.lat[0] * KM_PER_DEGREE, filtered.north_kmh[0]) == pytest.approx(state)
    assert filtered.error_km[0] == pytest.approx(covariance[0, 0] ** 0.5)
    assert filtered.lat[1] == pytest.approx(6)


def test_kalman_state_ignores_fix_with_infinite_error():
    filtered = KalmanState.from_tracks(make_storm([10, 11, 30], 140, position_error_km=[0, 0, np.inf]))
    assert filtered.lat == pytest.approx(
        KalmanState.from_tracks(make_storm([10, 11], 140)).predict_state(6).lat
    )
    assert np.isfinite(KalmanState.from_tracks(make_storm([10, 11], 140, position_error_km=np.inf)).lat).all()
