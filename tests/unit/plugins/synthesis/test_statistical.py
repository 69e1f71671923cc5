import numpy as np
import pytest

from tctoolkit.interfaces.synthesis import InitialState
from tctoolkit.tracks import physics
from tctoolkit_plugins.synthesis.statistical import Statistical
from tests.storms import make_storm
from tests.unit.pipelines.synthesis.records import load_history


@pytest.fixture(scope="module")
def model():
    return Statistical().fit(load_history("NA", "1980:2010"), np.random.default_rng(0))


def simulate_members(model, lat, lon, wind_kt, start="2001-09-01"):
    """Winds by (member, step) along one track."""
    tracks = make_storm(lat, lon, start=start).select(np.zeros(300, int))
    initial = InitialState(np.full(300, float(wind_kt)), np.zeros(300))
    return Statistical().wind_kt(model, tracks, np.random.default_rng(0), initial).reshape(300, -1)


@pytest.fixture(scope="module")
def held_out(model):
    """Observed later tracks, and ten copies of each with modelled winds."""
    observed = load_history("NA", "2011:2024")
    copies = observed.select(np.arange(len(observed)).repeat(10))
    return observed, copies.with_fixes(wind_kt=Statistical().wind_kt(model, copies, np.random.default_rng(0)))


def test_wind_decays_inland_as_in_kaplan_and_demaria(model):
    wind_kt = simulate_members(model, 30.6 + np.arange(5), -89.5, 100)
    assert wind_kt.mean(axis=0)[[2, 4]] == pytest.approx([46.9, 33.2], abs=9)
    assert wind_kt[:, 4].max() < 80


def test_wind_recovers_after_crossing_yucatan(model):
    mean_kt = simulate_members(model, 19.5 + 0.3 * np.arange(10), -87.2 - 0.9 * np.arange(10), 100).mean(
        axis=0
    )
    assert mean_kt.min() < 70
    assert mean_kt[-1] > mean_kt.min() + 5


def test_wind_weakens_poleward(model):
    tropical, northern = (
        simulate_members(model, lat, -55 - np.arange(9) / 2 * side, 100) for lat, side in ((20, 1), (43, -1))
    )
    assert northern[:, -1].mean() < tropical[:, -1].mean() - 15


def test_wind_matches_peak_distribution_on_held_out_tracks(held_out):
    observed, simulated = held_out
    assert simulated.peak_wind_kt.mean() == pytest.approx(observed.peak_wind_kt.mean(), abs=4)
    assert simulated.peak_wind_kt.std() == pytest.approx(observed.peak_wind_kt.std(), rel=0.15)
    assert np.corrcoef(simulated.peak_wind_kt.reshape(-1, 10).mean(axis=1), observed.peak_wind_kt)[0, 1] > 0.6


def test_wind_ignores_seed_intensity(model, held_out):
    observed, _ = held_out
    blank = observed.with_fixes(wind_kt=np.nan * observed.lat, pressure_hpa=np.nan * observed.lat)
    first, second = (
        Statistical().wind_kt(model, tracks, np.random.default_rng(0)) for tracks in (observed, blank)
    )
    np.testing.assert_array_equal(first, second)


def test_wind_can_exceed_the_record_but_not_the_ceiling(model):
    wind_kt = simulate_members(model, 17, -76 - np.arange(20) / 2, 160)
    assert 165 < wind_kt.max() <= 192


def test_structure_is_consistent_with_wind(model, held_out):
    _, simulated = held_out
    pressure_hpa, rmw_km, _ = Statistical().structure(model, simulated, np.random.default_rng(0))
    implied_kt = physics.estimate_wind_kt(pressure_hpa, simulated.lat, simulated.lon)
    assert np.abs(implied_kt / simulated.wind_kt - 1).max() < 0.1
    # The Saffir-Simpson scale once gave category 4 as 920 to 944 hPa.
    assert 920 < pressure_hpa[physics.classify_wind(simulated.wind_kt) == 4].mean() < 944
    assert np.median(rmw_km[simulated.wind_kt > 113]) < 0.7 * np.median(rmw_km[simulated.wind_kt < 50])


def test_wind_intensifies_less_over_colder_water(model):
    september_kt, february_kt = (
        simulate_members(model, 25, -86 - np.arange(9), 70, start)[:, -1].mean()
        for start in ("2001-09-01", "2001-02-01")
    )
    assert september_kt > february_kt + 10


def test_wind_of_a_stalled_hurricane_falls_below_a_moving_one(model):
    stalled_kt, moving_kt = (
        simulate_members(model, 22, -62 - step * (np.arange(9) - 4), 110)[:, -1].mean()
        for step in (0.05, 1.2)
    )
    assert stalled_kt < moving_kt - 3


def test_wind_decays_faster_over_mountains_than_over_lowland(model):
    sierra_madre_kt, yucatan_kt = (
        simulate_members(model, 19.5, coast_lon + 0.1 - 0.9 * np.arange(3), 100)[:, -1].mean()
        for coast_lon in (-96.3, -87.5)
    )
    assert sierra_madre_kt < yucatan_kt - 3


def test_wind_has_the_observed_frequency_of_rapid_intensification(held_out):
    observed, simulated = (
        np.mean(
            (tracks.wind_kt[4:] - tracks.wind_kt[:-4])[tracks.storm_index[4:] == tracks.storm_index[:-4]]
            >= 27.5
        )
        for tracks in held_out
    )
    assert simulated == pytest.approx(observed, rel=0.25)


def test_wind_accepts_zero_tracks(model):
    tracks = make_storm(20, [-60, -61]).select([False])
    assert Statistical().wind_kt(model, tracks, np.random.default_rng(0)).shape == (0,)
