import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import Tracks, read_tracks, run_track
from tctoolkit.geo.sphere import displace_position
from tctoolkit.pipelines.forecast.position_errors import infer_position_errors
from tests.storms import make_storm

FIX_INDEX = np.arange(24)
# It recurves in the southern hemisphere, across 180°.
TRUE_TRACK = make_storm(-12 - 0.3 * FIX_INDEX, 182 - 0.6 * FIX_INDEX + 0.02 * FIX_INDEX**2, step_hours=3)


def add_noise(tracks, error_km, seed=0):
    east_km, north_km = np.random.default_rng(seed).normal(0, error_km, (2, len(tracks.time)))
    lat, lon = displace_position(tracks.lat, tracks.lon, east_km, north_km)
    return tracks.with_fixes(lat=lat, lon=lon)


def repeat_storm(count):
    return Tracks.concat([TRUE_TRACK.with_storms(storm_id=[f"S{index}"]) for index in range(count)])


@pytest.mark.parametrize("true_error_km", [30, 60])
def test_infer_position_errors_recovers_noise_level(true_error_km):
    tracks = add_noise(repeat_storm(40), true_error_km)
    error_km, _ = infer_position_errors(tracks)
    assert np.median(error_km[tracks.last]) == pytest.approx(true_error_km, rel=0.2)


def test_infer_position_errors_keeps_best_tracks_exact():
    error_km, detection_time = infer_position_errors(TRUE_TRACK)
    assert not error_km.any()
    assert np.isnat(detection_time).all()
    best_tracks = read_tracks(seasons=2010)
    error_km, _ = infer_position_errors(best_tracks)
    assert np.mean(error_km > 0) < 0.02


@pytest.mark.parametrize("fix_count", [1, 2])
def test_infer_position_errors_accepts_short_tracks(fix_count):
    error_km, _ = infer_position_errors(add_noise(TRUE_TRACK, 80).where(fix_count > FIX_INDEX))
    assert error_km.tolist() == [0] * fix_count


def test_kalman_with_inferred_errors_approaches_declared_errors():
    truth = repeat_storm(20)
    fixes = add_noise(truth, 40)

    def run_kalman(tracks):
        return run_track("kalman", tracks=tracks, truth=truth)

    inferred = run_kalman(fixes)
    declared = run_kalman(fixes.with_fixes(position_error_km=np.full(len(fixes.time), 40.0)))
    declared_exact = run_kalman(fixes.with_fixes(position_error_km=np.zeros(len(fixes.time))))
    assert inferred.groups.error_km[0] < 1.25 * declared.groups.error_km[0]
    assert declared_exact.groups.error_km[0] > 2 * declared.groups.error_km[0]
    assert "no position_error_km" in inferred.notes[0]
    assert not declared_exact.notes


@given(st.integers(0, 5), st.integers(0, 8))
def test_inferred_errors_use_no_later_fix(first_noisy_row, last_row):
    noisy = add_noise(TRUE_TRACK, 40, seed=first_noisy_row)
    is_noisy = first_noisy_row <= FIX_INDEX
    fixes = noisy.with_fixes(
        lat=np.where(is_noisy, noisy.lat, TRUE_TRACK.lat), lon=np.where(is_noisy, noisy.lon, TRUE_TRACK.lon)
    )
    complete = run_track("kalman", tracks=fixes).forecasts
    truncated = run_track("kalman", tracks=fixes.where(last_row >= FIX_INDEX)).forecasts
    pd.testing.assert_frame_equal(truncated, complete.head(last_row + 1))
