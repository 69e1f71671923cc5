import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.scene import compute_pixel_offsets_km
from tctoolkit_plugins.predictors.gan.candidates import fit_candidates
from tctoolkit_plugins.predictors.gan.mixture_filter import IMAGE_ERRORS, FilterState
from tctoolkit_plugins.predictors.gan.motion_climatology import MotionClimatology

ORIGIN = np.zeros(2)
NO_FLOW = MotionClimatology(ORIGIN, 2.5)


def make_heat(east_km, spread_km=20, peak=12):
    pixel_km = compute_pixel_offsets_km(32, 25)
    squared_distance = (pixel_km - east_km) ** 2 + pixel_km[:, None] ** 2
    return np.maximum(peak - squared_distance / (2 * spread_km**2), -12)


def make_state_at_origin(error_km):
    return FilterState.create_prior(ORIGIN).update_with_fix(ORIGIN, error_km)


def observe_heat(state, heat):
    return state.update_with_candidates(fit_candidates(heat, 25), IMAGE_ERRORS, 3)


def get_east_km(state):
    return state.estimate_position(1)[0][0]


def test_fit_candidates_recovers_two_gaussians():
    candidates = fit_candidates(np.logaddexp(make_heat(-100, 30), make_heat(100, 30, peak=11)), 25)
    is_west, mass = candidates.position_km[:, 0] < 0, np.exp(candidates.log_mass)
    assert np.average(np.abs(candidates.position_km), axis=0, weights=mass) == pytest.approx([100, 0], abs=8)
    assert mass[is_west].sum() / mass[~is_west].sum() == pytest.approx(np.e, rel=0.05)
    assert mass[is_west].sum() == pytest.approx(2 * np.pi * 30**2 * np.exp(12), rel=0.15)


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-90, 90)), min_size=3, max_size=6))
def test_filter_extrapolates_exact_fixes_linearly(steps_km):
    state, path_km = FilterState.create_prior(ORIGIN), np.cumsum(steps_km, axis=0)
    for position_km in path_km:
        state = state.update_with_fix(position_km, np.nan).predict_state(3, NO_FLOW)
    assert state.estimate_position(1)[0] == pytest.approx(2 * path_km[-1] - path_km[-2], abs=0.01)


def test_filter_relaxes_only_uncertain_velocity_to_climatology():
    climatology, uncertain = MotionClimatology(np.array([-10.0, 5.0]), 2.5), make_state_at_origin(0.0)
    converged = uncertain.predict_state(3, NO_FLOW).update_with_fix(ORIGIN, np.nan)
    assert uncertain.predict_state(500, climatology).velocity_kmh == pytest.approx([-7, 3.5], abs=0.01)
    assert converged.predict_state(3, climatology).velocity_kmh == pytest.approx(ORIGIN, abs=0.01)


def test_filter_averages_fixes_of_equal_error():
    position_km, error_km = (
        make_state_at_origin(40.0).update_with_fix(np.array([60.0, 0]), 40.0).estimate_position(1)
    )
    assert (position_km[0], error_km) == pytest.approx((30, 40 / 2**0.5), rel=1e-3)


def test_filter_weighs_measured_velocity_against_prior():
    state = make_state_at_origin(0.0).update_with_velocity(np.array([20.0, 0]), 10.0**2)
    assert state.velocity_kmh == pytest.approx([10, 0])


def test_heat_correction_grows_with_fix_error_and_sharpness():
    def compute_correction_km(error_km, spread_km):
        return get_east_km(observe_heat(make_state_at_origin(error_km), make_heat(60, spread_km)))

    assert compute_correction_km(0.0, 20) == pytest.approx(0, abs=0.01)
    assert 5 < compute_correction_km(40.0, 80) < 25 < 40 < compute_correction_km(40.0, 15) < 60


def test_filter_keeps_rival_centers_until_later_frames_decide():
    state = observe_heat(make_state_at_origin(100.0), np.logaddexp(make_heat(-120), make_heat(120, peak=11)))
    assert get_east_km(state) < -60
    assert get_east_km(observe_heat(state.predict_state(3, NO_FLOW), make_heat(120))) == pytest.approx(
        120, abs=15
    )


@pytest.mark.parametrize("heat", [make_heat(0, peak=-12), make_heat(380, peak=30)], ids=["empty", "distant"])
def test_filter_ignores_empty_and_distant_heat(heat):
    assert get_east_km(observe_heat(make_state_at_origin(30.0), heat)) == pytest.approx(0, abs=1)
