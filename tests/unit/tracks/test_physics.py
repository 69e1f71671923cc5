import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import Tracks
from tctoolkit.tracks import physics
from tctoolkit.tracks.bundled import load_bundled_tracks
from tests.storms import make_storm


def test_classify_wind_matches_saffir_simpson_boundaries():
    winds = [np.nan, 33, 34, 63, 64, 82, 83, 95, 96, 112, 113, 136, 137]
    assert physics.classify_wind(winds).tolist() == [-1, -1, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5]


def test_estimate_rmw_matches_willoughby_at_50_ms():
    assert physics.estimate_rmw_km(45 / physics.MS_PER_KT, -25) == pytest.approx(32.62, abs=0.01)


def test_estimate_pressure_is_within_6_hpa_on_held_out_seasons():
    tracks = load_bundled_tracks()
    held_out = tracks.select(tracks.season > 2014)
    error = (
        physics.estimate_pressure_hpa(held_out.wind_kt, held_out.lat, held_out.lon) - held_out.pressure_hpa
    )
    assert np.nanmean(np.abs(error)) < 6


@given(st.floats(15, 200), st.floats(-60, 60), st.floats(-180, 180))
def test_estimate_wind_inverts_estimate_pressure(wind_kt, lat, lon):
    pressure = physics.estimate_pressure_hpa(wind_kt, lat, lon)
    assert physics.estimate_wind_kt(pressure, lat, lon) == pytest.approx(wind_kt)


def test_select_known_intensity_fills_gaps_and_preserves_observations(caplog):
    partial = make_storm(
        25, [-80, -81, -82], wind_kt=[100, np.nan, np.nan], pressure_hpa=[np.nan, np.nan, 990]
    )
    filled = physics.select_known_intensity(Tracks.concat([partial, make_storm(10, [-40, -41], "BLANK")]))
    assert filled.storm_id.tolist() == ["A"]
    assert "BLANK" in caplog.text
    assert (filled.wind_kt[0], filled.pressure_hpa[2]) == (100, 990)
    assert 100 > filled.wind_kt[1] > filled.wind_kt[2] > 50
    assert all((filled.fixes[name] > 0).all() for name in ("pressure_hpa", "rmw_km", "env_pressure_hpa"))
