import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import Tracks
from tctoolkit.geo import displace_position
from tctoolkit.tracks import MS_PER_KT
from tctoolkit.wind import Points, SurfaceFactors
from tctoolkit.wind.footprints import peak_wind
from tctoolkit_plugins.wind.holland import Holland
from tests.storms import make_storm

QUADRANTS = ("ne", "se", "sw", "nw")
# A large, asymmetric hurricane of 95 kt.
RADII_KM = {34: [444, 370, 278, 315], 50: [278, 296, 148, 194], 64: [204, 167, 102, 102]}


def name_radii(radii_km):
    return {
        f"r{kt}_{quadrant}_km": value
        for kt, values in radii_km.items()
        for quadrant, value in zip(QUADRANTS, values, strict=True)
    }


def compute_wind_kt(tracks, radius_km, bearing_deg=(45, 135, 225, 315)):
    offset_km = np.asarray(radius_km) * np.exp(1j * np.radians(bearing_deg))
    points = Points(*displace_position(tracks.lat[0], tracks.lon[0], offset_km.imag, offset_km.real))
    return peak_wind(tracks, points)[0] / MS_PER_KT


@pytest.mark.parametrize(("lat", "lon"), [(27, -50), (-27, -130), (27, 179.9)])
@pytest.mark.parametrize("threshold_kt", [34, 50, 64])
def test_holland_passes_through_quadrant_radii(lat, lon, threshold_kt):
    tracks = make_storm(lat, lon, wind_kt=95, **name_radii(RADII_KM))
    assert compute_wind_kt(tracks, RADII_KM[threshold_kt]) == pytest.approx([threshold_kt] * 4, abs=0.7)


def test_holland_does_not_count_friction_twice_at_radii_over_land():
    tracks = make_storm(38, -101, wind_kt=60, rmw_km=40, **name_radii({34: [200, 180, 150, 170]}))
    assert compute_wind_kt(tracks, [200, 180, 150, 170]) == pytest.approx([34] * 4, abs=0.7)


def test_holland_peaks_at_recorded_rmw():
    tracks = make_storm(27, -50, wind_kt=95, rmw_km=74, **name_radii(RADII_KM))
    assert compute_wind_kt(tracks, 74) == pytest.approx([95] * 4, abs=0.1)
    assert (compute_wind_kt(tracks, 45) < 80).all()


@pytest.mark.parametrize("radii_km", [{}, {34: [200, 180, 150, 170]}])
def test_holland_passes_through_outer_isobar(radii_km):
    tracks, point = (
        make_storm(0, -140, wind_kt=95, rmw_km=30, roci_km=420, **name_radii(radii_km)),
        Points([0], [-140 + 420 / 111.12]),
    )
    wind_ms = Holland().compute_surface_wind(tracks, SurfaceFactors(point, min_wind_ms=5))
    assert wind_ms[0, 0] == pytest.approx(12.5, abs=0.05)


def test_holland_gales_reach_beyond_500_km_if_observed():
    tracks = make_storm(35, -50, wind_kt=70, **name_radii({34: [800] * 4}))
    assert compute_wind_kt(tracks, [800], [0]) == pytest.approx([34], abs=0.5)


def test_holland_stays_below_threshold_in_quadrant_with_zero_radius():
    """The motion favours the east, but the radii put the storm-force winds in the north-west."""
    tracks = make_storm(
        [25, 25.05],
        -50,
        step_hours=0.25,
        wind_kt=60,
        rmw_km=40,
        **name_radii({34: [150] * 4, 50: [0, 0, 0, 80]}),
    )
    wind_kt = np.max([compute_wind_kt(tracks, radius_km) for radius_km in range(20, 100, 5)], axis=0)
    assert (wind_kt[:3] < 50).all()
    assert wind_kt[3] == pytest.approx(60, abs=0.3)


def test_holland_treats_all_zero_radii_as_missing():
    zeros, missing = (
        make_storm([25, 26], -50, wind_kt=80, **name_radii({34: [value] * 4})) for value in (0, np.nan)
    )
    expected = compute_wind_kt(make_storm([25, 26], -50, wind_kt=80), 120)
    assert compute_wind_kt(zeros, 120) == pytest.approx(expected) == compute_wind_kt(missing, 120)


def test_holland_interpolates_radii_at_fix_without_them():
    complete, gap = (
        make_storm([24, 25, 26], -50, wind_kt=80, **name_radii({34: [[400, value, 400]] * 4}))
        for value in (400, np.nan)
    )
    points = Points.from_grid([25], np.arange(-54, -46, 0.5))
    np.testing.assert_allclose(peak_wind(gap, points), peak_wind(complete, points))


@given(seed=st.integers(0, 10_000))
def test_holland_with_arbitrary_radii_peaks_at_track_wind_in_any_batch(seed):
    rng = np.random.default_rng(seed)
    radii_km = rng.choice([0, np.nan, 10, 40, 90, 200, 600], (3, 4, 3))
    wind_kt = rng.uniform(40, 150)
    tracks = make_storm(
        [24, 25, 26], -50, wind_kt=wind_kt, **name_radii(dict(zip((34, 50, 64), radii_km, strict=True)))
    )
    points = Points.from_grid(np.arange(23, 27, 0.04), np.arange(-52, -48, 0.04))

    (wind_ms,) = peak_wind(tracks, points)

    assert 0.9 < wind_ms.max() / (wind_kt * MS_PER_KT) < 1.001
    other = make_storm([20, 24], -49, wind_kt=90)
    batch_ms = peak_wind(Tracks.concat([other, tracks]), points)
    np.testing.assert_allclose(batch_ms, [peak_wind(other, points)[0], wind_ms], atol=1e-3)
