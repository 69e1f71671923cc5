import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.wind import Points, Profiles, SurfaceFactors


def make_profiles(**changes):
    values = {"lat": 20, "lon": 0, "peak_ms": 50, "rmw_km": 30, "decay": 0.5, "spin": 1}
    values |= {"asymmetry_east": 0, "asymmetry_north": 0} | changes
    columns = np.broadcast_arrays(*(np.atleast_1d(value).astype(float) for value in values.values()))
    return Profiles(np.array([0, len(columns[0])]), **dict(zip(values, columns, strict=True)))


def compute_reference_wind(profiles, points):
    """Evaluate the documented formula in double precision, and take the peak over the rows."""
    lat, lon = points.lat[:, None], points.lon[:, None]
    east_km = 111.12 * ((lon - profiles.lon + 180) % 360 - 180) * np.cos(np.radians(profiles.lat))
    offset_km = east_km + 111.12j * (lat - profiles.lat)
    r, eyewall_km = abs(offset_km), 1.1 * profiles.rmw_km
    outer = (r / eyewall_km) ** -profiles.decay * np.exp((eyewall_km - r) / 2000)
    shape = np.minimum(np.minimum(r / (0.85 * profiles.rmw_km), 1), outer)
    asymmetry = profiles.asymmetry_east + 1j * profiles.asymmetry_north
    wind_ms = profiles.peak_ms * shape * np.exp((asymmetry * offset_km.conj()).real / r - abs(asymmetry))
    return (wind_ms * (r <= 500)).max(axis=1)


@given(
    lat=st.floats(-60, 60),
    lon=st.sampled_from([-80.0, 179.7, -179.9, 541.0]),
    peak_ms=st.floats(5, 90),
    rmw_km=st.floats(5, 120),
    decay=st.floats(0.12, 1.5),
    asymmetry_east=st.floats(-0.3, 0.3),
    asymmetry_north=st.floats(-0.3, 0.3),
    spread=st.sampled_from([1, 5, 180]),
)
def test_profiles_match_reference_formula(spread, **values):
    rng, profiles = np.random.default_rng(0), make_profiles(**values)
    widths = rng.choice([3, spread], (2, 2500))
    lat, lon = rng.uniform(-widths, widths) + np.array([profiles.lat, profiles.lon])
    points = Points(lat.clip(-89, 89), lon)
    expected = compute_reference_wind(profiles, points)
    is_off_threshold = abs(expected - 17.5) > 0.05

    (wind_ms,) = profiles.compute_peak_wind(SurfaceFactors(points), 0.25)

    expected[expected < 17.5] = 0
    np.testing.assert_allclose(wind_ms[is_off_threshold], expected[is_off_threshold], atol=0.05)


@given(seed=st.integers(0, 1000))
def test_profiles_swath_matches_dense_time_steps(seed):
    rng, fix_count = np.random.default_rng(seed), 5
    columns = {
        "lat": 18 + np.cumsum(rng.uniform(0.2, 1, fix_count)),
        "lon": np.cumsum(rng.uniform(-1, 1, fix_count)),
        "peak_ms": 50 + np.cumsum(rng.uniform(-5, 5, fix_count)),
        "rmw_km": rng.uniform(20, 30, fix_count),
        "decay": rng.uniform(0.45, 0.55, fix_count),
    }
    times = np.linspace(0, fix_count - 1, 401)
    dense = {name: np.interp(times, range(fix_count), values) for name, values in columns.items()}
    points = Points.from_grid(np.arange(19, 22, 0.15), np.arange(-2, 2, 0.15))

    (wind_ms,) = make_profiles(**columns, asymmetry_east=0.1).compute_peak_wind(
        SurfaceFactors(points, 1, 1), 0.25
    )

    ratio = wind_ms / compute_reference_wind(make_profiles(**dense, asymmetry_east=0.1), points)
    assert 0.95 < ratio.min() <= ratio.max() < 1.005
    assert ratio.mean() > 0.995


@pytest.mark.parametrize("spin", [1, -1])
def test_profiles_apply_factor_of_upwind_sector(spin):
    bearings = np.radians(45 * np.arange(8) - spin * (90 - 22.6))  # where the wind comes from each sector
    points, profiles = Points(0.5 * np.cos(bearings), 0.5 * np.sin(bearings)), make_profiles(lat=0, spin=spin)
    factors = np.linspace(0.7, 1.4, 8)
    wind_ms = profiles.compute_peak_wind(SurfaceFactors(points, factors), 0.25)[0]
    assert wind_ms == pytest.approx(factors * compute_reference_wind(profiles, points), rel=1e-3)


def test_profiles_factor_above_one_raises_wind_over_threshold():
    points, profiles = Points([20], [4]), make_profiles()
    marine_ms = compute_reference_wind(profiles, points)
    assert marine_ms < 13
    assert profiles.compute_peak_wind(SurfaceFactors(points, 1.6), 0.25)[0] == pytest.approx(
        1.6 * marine_ms, rel=1e-3
    )


@pytest.mark.parametrize("changes", [{"peak_ms": np.nan}, {"lon": np.inf}, {"rmw_km": 0}])
def test_profiles_reject_invalid_values(changes):
    with pytest.raises(ValueError, match="finite"):
        make_profiles(**changes).compute_peak_wind(SurfaceFactors(Points([20], [0])), 0.25)


@given(seed=st.integers(0, 1000), step_rmw=st.sampled_from([0.02, 0.25, 2]))
def test_profiles_wind_at_point_is_independent_of_other_points(seed, step_rmw):
    rng, fix_count = np.random.default_rng(seed), 8
    profiles = make_profiles(
        lat=18 + np.cumsum(rng.uniform(-1, 2, fix_count)),
        lon=179 + np.cumsum(rng.uniform(-2, 2, fix_count)),
        peak_ms=rng.uniform(20, 70, fix_count),
        rmw_km=rng.uniform(10, 80, fix_count),
        decay=rng.uniform(0.2, 1, fix_count),
        asymmetry_east=rng.uniform(-0.3, 0.3, fix_count),
        asymmetry_north=rng.uniform(-0.3, 0.3, fix_count),
    )
    grid = Points.from_grid(np.arange(16, 26, 0.2), np.arange(174, 184, 0.2))
    factors, sample = rng.uniform(0.7, 1.2, (len(grid), 8)), rng.choice(len(grid), 32)

    (grid_ms,) = profiles.compute_peak_wind(SurfaceFactors(grid, factors), step_rmw)

    # The tile of these points is so large that its bounds skip almost nothing.
    scattered = SurfaceFactors(Points(grid.lat[sample], grid.lon[sample]), factors[sample])
    np.testing.assert_allclose(profiles.compute_peak_wind(scattered, step_rmw)[0], grid_ms[sample], atol=0.01)
