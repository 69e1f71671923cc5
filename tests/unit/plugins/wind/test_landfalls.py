import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import Tracks
from tctoolkit_plugins.wind.holland import build_profiles, prepare_structure
from tctoolkit_plugins.wind.holland.landfalls import find_landfall_steps, insert_landfall_states
from tests.storms import make_storm


@given(seed=st.integers(0, 100), center=st.sampled_from([(26, -81), (-17, 179)]))
def test_insert_landfall_states_keeps_path_and_delays_decay(seed, center):
    rng = np.random.default_rng(seed)
    storms = [
        make_storm(*rng.normal(center, 1.5, (size, 2)).T, wind_kt=rng.uniform(30, 150, size), r34_ne_km=200)
        for size in (1, 20, 2, 20)
    ]
    profiles = build_profiles(prepare_structure(Tracks.concat(storms)))
    steps, rows = find_landfall_steps(profiles), np.arange(len(profiles.lat))

    result = insert_landfall_states(profiles)

    positions = np.sort(np.concatenate([rows, steps.rows + steps.distance_fraction]))
    assert len(steps.rows) > 0
    assert result.lat == pytest.approx(np.interp(positions, rows, profiles.lat))
    assert result.lon == pytest.approx(np.interp(positions, rows, profiles.lon))
    assert (result.peak_ms >= np.interp(positions, rows, profiles.peak_ms) - 1e-9).all()
    assert result.peak_ms[result.offsets[:-1]].tolist() == profiles.peak_ms[profiles.offsets[:-1]].tolist()
    assert (
        result.peak_ms[result.offsets[1:] - 1].tolist() == profiles.peak_ms[profiles.offsets[1:] - 1].tolist()
    )
