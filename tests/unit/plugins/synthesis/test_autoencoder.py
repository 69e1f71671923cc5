import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.geo.land import is_land
from tctoolkit.geo.sphere import compute_distance_km, to_cartesian_km
from tctoolkit_plugins.synthesis._shapes import resample_to_points
from tctoolkit_plugins.synthesis.autoencoder import Autoencoder, latent
from tctoolkit_plugins.synthesis.autoencoder.landfall import extend_to_landfall
from tests.storms import make_storm
from tests.unit.pipelines.synthesis.records import load_history


@pytest.fixture(scope="module")
def model():
    return Autoencoder(steps=400).fit(load_history("SP"), np.random.default_rng(0))


@pytest.fixture(scope="module")
def pairs(model):
    """The South Pacific's storms, which cross 180°, and five new tracks from each."""
    observed, rng = load_history("SP"), np.random.default_rng(0)
    seeds = np.arange(len(observed)).repeat(5)
    return observed.select(seeds), Autoencoder().generate(model, observed, seeds, rng)


def compute_motion_km(tracks):
    """Each step's length, and how far it differs from the step before, at the grain of best tracks."""
    steps = np.diff(to_cartesian_km(tracks.lat.round(1), tracks.lon.round(1)), axis=0)
    steps[tracks.last[:-1]] = np.nan
    sizes = (np.linalg.norm(values, axis=1) for values in (steps, np.diff(steps, axis=0)))
    return [values[np.isfinite(values)] for values in sizes]


def compute_mean_step_km(tracks):
    step_km = compute_distance_km(np.roll(tracks.lat, 1), np.roll(tracks.lon, 1), tracks.lat, tracks.lon)
    step_km[tracks.first] = 0
    return tracks.per_storm(np.add, step_km) / (tracks.sizes - 1)


def test_generate_displaces_tracks_by_hundreds_of_km(pairs):
    seeds, simulated = (resample_to_points(tracks) for tracks in pairs)
    apart_km = compute_distance_km(seeds[..., 0], seeds[..., 1], simulated[..., 0], simulated[..., 1]).mean(
        axis=1
    )
    assert np.quantile(apart_km, 0.01) > 30
    assert 200 < np.median(apart_km) < 800
    assert pairs[1].lat.max() < 0


def test_generate_preserves_speed_and_acceleration_quantiles(pairs):
    for observed, simulated in zip(*map(compute_motion_km, pairs), strict=True):
        shares = (0.1, 0.5, 0.9)
        assert np.quantile(simulated, shares) == pytest.approx(np.quantile(observed, shares), rel=0.15)


def test_generate_preserves_lifetime_season_and_genesis_at_sea(pairs):
    seeds, simulated = pairs
    assert simulated.sizes.mean() == pytest.approx(seeds.sizes.mean(), rel=0.03)
    assert (
        0 < np.std((simulated.time[simulated.first] - seeds.time[seeds.first]) / np.timedelta64(1, "D")) < 7
    )
    observed_fraction, simulated_fraction = (
        is_land(tracks.lat[tracks.first], tracks.lon[tracks.first]).mean() for tracks in pairs
    )
    assert simulated_fraction < observed_fraction + 0.01


def test_generate_limits_equatorward_displacement(pairs):
    seeds, simulated = pairs
    assert np.mean(simulated.lat > np.quantile(seeds.lat, 0.99)) < 0.015


def test_multiplicative_noise_scales_codes_by_zero_to_one():
    codes = latent.apply_multiplicative_noise(
        {"latent": np.full((1, 12), -2.0)}, np.zeros(500, int), 0.5, np.random.default_rng(0)
    )
    assert -2 <= codes.min() < codes.max() <= 0


def test_generate_preserves_each_seeds_mean_speed(pairs):
    seed_km, simulated_km = (compute_mean_step_km(tracks) for tracks in pairs)
    assert np.std(np.log(simulated_km / seed_km)) < 0.08
    assert np.std(np.log(pairs[1].sizes / pairs[0].sizes)) > 0.08


def test_extend_to_landfall_continues_only_tracks_of_landfalling_seeds_near_the_coast():
    near, far = (make_storm(25.5, start_lon - np.arange(4)) for start_lon in (-75.5, -60))
    tracks = extend_to_landfall(Tracks.concat([near, near, far]), np.array([True, False, True]))
    assert tracks.sizes.tolist() == [7, 4, 4]
    assert tracks.lon[:7] == pytest.approx(-75.5 - np.arange(7))
    assert set(np.diff(tracks.time[:7])) == {np.timedelta64(6, "h")}


def test_decode_points_reconstructs_training_tracks(model):
    error = (latent.decode_points(model, model["latent"]) - model["points"])[..., :2]
    assert error.std() < 0.2 * (model["points"] - model["mean"])[..., :2].std()
