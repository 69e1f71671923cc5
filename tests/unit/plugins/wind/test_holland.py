import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.tracks.physics import MS_PER_KT
from tctoolkit.wind.footprints import peak_wind
from tctoolkit.wind.points import Points
from tctoolkit_plugins.wind.holland import Holland
from tests.storms import make_storm

TRANSECT_LON = np.arange(-52, -48, 0.01)
TRANSECT = Points.from_grid([25.0], TRANSECT_LON)
WIDE_TRANSECT = Points.from_grid([25.0], np.arange(-56, -44, 0.05))


@given(
    wind_kt=st.floats(36, 185),
    step=st.floats(0.1, 4),
    rmw_km=st.floats(10, 120),
    pressure_hpa=st.floats(890, 1012),
)
def test_holland_peak_equals_track_wind(step, **intensity):
    tracks = make_storm(25 + step * np.array([-1.3, -0.3, 0.7]), -50, **intensity)
    assert peak_wind(tracks, TRANSECT).max() == pytest.approx(intensity["wind_kt"] * MS_PER_KT, rel=0.005)


def test_holland_swath_is_continuous_for_small_fast_storm():
    tracks = make_storm(np.arange(16, 35, 3), -50, wind_kt=130, rmw_km=12)
    along = Points.from_grid(np.arange(24, 26, 0.01), [-49.88])
    assert np.ptp(peak_wind(tracks, along)) < 0.5
    assert np.ptp(peak_wind(tracks, along, "h08")) > 10


def test_holland_strong_side_mirrors_between_hemispheres():
    structure = {"wind_kt": 100, "rmw_km": 30, "roci_km": 350}
    north = peak_wind(make_storm([23, 25, 27], -50, **structure), TRANSECT)[0]
    south = peak_wind(
        make_storm([-23, -25, -27], 180, **structure), Points.from_grid([-25.0], TRANSECT_LON + 230)
    )[0]
    assert north[TRANSECT_LON > -50].max() > north[TRANSECT_LON < -50].max() + 5
    assert south == pytest.approx(north, abs=0.01)


def test_holland_role_methods_give_open_terrain():
    tracks, points = make_storm([27, 30], -82, wind_kt=100), Points([28.5, 28.5], [-81.2, -84])
    np.testing.assert_array_equal(
        Holland().peak_wind(tracks, points), peak_wind(tracks, points, terrain="open")
    )
    assert Holland().gust_factor(points) == pytest.approx([1.32, 1.2], abs=0.01)


def test_holland_reports_wind_below_gale_while_gust_is_gale():
    tracks = make_storm([24, 26], -50, wind_kt=80)
    wind_ms, gust_ms = (peak_wind(tracks, WIDE_TRANSECT, averaging=averaging) for averaging in ("1min", "3s"))
    np.testing.assert_array_equal(wind_ms > 0, gust_ms > 0)
    assert wind_ms[wind_ms > 0].min() < 15
    assert gust_ms[gust_ms > 0].min() == pytest.approx(17.5, abs=0.3)


def test_holland_keeps_intensity_until_landfall():
    """The track is like Michael's (2018), which came ashore at its peak."""
    michael = make_storm([29.0, 31.5], [-86.3, -84.5], wind_kt=[140, 80], rmw_km=20)
    offshore = Points.from_grid([29.6], np.arange(-86.2, -85.5, 0.01))
    assert 135 < peak_wind(michael, offshore).max() / MS_PER_KT <= 140
    at_sea = make_storm([29.0, 31.5], [-56.3, -54.5], wind_kt=[140, 80], rmw_km=20)
    assert peak_wind(at_sea, Points(offshore.lat, offshore.lon + 30)).max() / MS_PER_KT < 130


def test_holland_low_pressure_widens_storm():
    typical, deep = (
        peak_wind(make_storm([24.5, 25.5], -50, wind_kt=80, pressure_hpa=p), WIDE_TRANSECT)
        for p in (980, 950)
    )
    assert (deep > 0).sum() > 1.2 * (typical > 0).sum()


@pytest.mark.parametrize("model", ["holland", "h08"])
@pytest.mark.parametrize(
    "columns",
    [
        {"wind_kt": 110},
        {"pressure_hpa": 948},
        {"wind_kt": [110, np.nan, 110], "rmw_km": [0, np.nan, 30]},
        {"wind_kt": [np.nan, np.nan, 110], "env_pressure_hpa": np.nan},
    ],
)
def test_wind_model_estimates_missing_values(model, columns):
    assert peak_wind(make_storm([24, 25, 26], -50, **columns), TRANSECT, model).max() == pytest.approx(
        55, abs=6
    )


@pytest.mark.parametrize("model", ["holland", "h08"])
def test_wind_model_interpolates_between_distant_fixes(model):
    assert peak_wind(make_storm([12, 38], -50, step_hours=96, wind_kt=100), TRANSECT, model).max() > 40


@pytest.mark.parametrize("model", ["holland", "h08"])
def test_wind_model_is_independent_of_other_points(model):
    angle = np.linspace(0, 3, 30)
    tracks = make_storm(15 + 6 * angle, -40 - 11 * np.sin(angle), wind_kt=60 + 60 * np.sin(angle))
    wide = peak_wind(tracks, Points([25, 10, 40], [-49, -70, -20]), model)
    assert peak_wind(tracks, Points([25], [-49]), model)[0, 0] == pytest.approx(wide[0, 0], abs=0.001) != 0
