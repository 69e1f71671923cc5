import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.wind.footprints import peak_wind
from tctoolkit.wind.points import Points
from tests.storms import make_storm

CLIMADA_MS = [50.428, 38.082, 28.753, 18.189]
LAT, LON = np.array([25, 25, 26, 25]), np.array([-79.7, -80.3, -80, -78])


@pytest.mark.parametrize("hemisphere", [1, -1])
@pytest.mark.parametrize("lon_shift", [0, -100.1, 259.9])
def test_h08_matches_climada_in_both_hemispheres_and_across_antimeridian(hemisphere, lon_shift):
    tracks = make_storm(
        hemisphere * np.array([24.8, 25]),
        lon_shift - 80,
        step_hours=1,
        pressure_hpa=[951, 950],
        env_pressure_hpa=1010,
    )
    assert peak_wind(tracks, Points(hemisphere * LAT, LON + lon_shift), "h08")[0] == pytest.approx(
        CLIMADA_MS, abs=0.002
    )


def test_h08_resamples_fixes_to_whole_hours():
    hourly = make_storm(
        24 + 0.2 * np.arange(7), -80, step_hours=1, pressure_hpa=950 - np.arange(7), rmw_km=30
    )
    sparse = make_storm(
        [23.9, 25.3], -80, start="2001-08-31T23:30", step_hours=7, pressure_hpa=[950.5, 943.5], rmw_km=30
    )
    wind = peak_wind(Tracks.concat([hourly, sparse]), Points(LAT, LON), "h08")
    assert wind[0, :3].min() > 0
    assert wind[1] == pytest.approx(wind[0], abs=0.001)


def test_h08_single_fix_storm_has_no_wind():
    single = make_storm(25, -80, start="2001-09-01T00:20", pressure_hpa=900)
    other = make_storm([24.8, 25], -80, step_hours=1, pressure_hpa=[951, 950])
    wind = peak_wind(Tracks.concat([single, other, single]), Points(LAT, LON), "h08")
    assert wind[1] == pytest.approx(CLIMADA_MS, abs=0.002)
    assert not wind[[0, 2]].any()
