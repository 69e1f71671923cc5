import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.wind.points import Points
from tctoolkit.wind.surface import SurfaceFactors
from tctoolkit.wind.vortices import Vortices


def make_vortices(**changes):
    values = {"lat": 20, "lon": 0, "rmw_km": 30, "shape": 1.4, "power": 1, "strength_ms": 50, "spin": 1}
    values |= {"coriolis_ms_per_km": 0.03, "east_ms": 0, "north_ms": 0, "asymmetry_radius_km": 90} | changes
    columns = np.broadcast_arrays(*map(np.atleast_1d, values.values()))
    return Vortices(np.array([0, len(columns[0])]), **dict(zip(values, columns, strict=True)))


def compute_reference_wind(vortex, lat, lon, reach_km):
    """Evaluate the documented formula in double precision at every point."""
    east_km = ((lon - vortex.lon + 180) % 360 - 180) * np.cos(np.radians(vortex.lat))
    offset = 111.12 * (east_km + 1j * (lat - vortex.lat))
    r, motion = abs(offset), vortex.east_ms + 1j * vortex.north_ms
    q, c = (vortex.rmw_km / r) ** vortex.shape, vortex.coriolis_ms_per_km * r
    profile = np.sqrt(vortex.strength_ms**2 * (q * np.exp(1 - q)) ** vortex.power + c**2) - c
    weight = np.minimum(1, vortex.asymmetry_radius_km / r)
    return abs((profile - weight * abs(motion)) * 1j * vortex.spin * offset / r + weight * motion) * (
        r <= reach_km
    )


@given(
    lat=st.floats(-60, 60),
    lon=st.sampled_from([-80.0, 0.0, 179.7, -179.9, 541.0]),
    rmw_km=st.floats(5, 90),
    shape=st.floats(0.8, 3),
    power=st.floats(0.2, 1),
    strength_ms=st.floats(5, 90),
    east_ms=st.floats(-15, 15),
    north_ms=st.floats(-15, 15),
    spin=st.sampled_from([1, -1]),
    spread=st.sampled_from([1, 5, 180]),
)
def test_vortices_match_reference_formula(spread, **values):
    rng, vortex = np.random.default_rng(0), make_vortices(**values)
    widths = rng.choice([3, spread], (2, 700))
    lat, lon = rng.uniform(-widths, widths) + np.array([vortex.lat, vortex.lon])
    lat = lat.clip(-89, 89)
    expected = compute_reference_wind(vortex, lat, lon, 400)
    is_off_threshold = abs(expected - 17.5) > 0.01

    wind = vortex.peak_wind(Points(lat, lon), 400)[0]

    np.testing.assert_allclose(
        wind[is_off_threshold], (expected * (expected >= 17.5))[is_off_threshold], atol=0.005
    )


def test_vortices_substeps_fill_swath():
    points = Points.from_grid(np.arange(19, 21, 0.05), np.arange(0, 3, 0.05))
    sparse = make_vortices(lon=[0, 3], rmw_km=[12, 25], strength_ms=[60, 50], east_ms=5)
    dense = make_vortices(
        lon=np.linspace(0, 3, 2000),
        rmw_km=np.linspace(12, 25, 2000),
        strength_ms=np.linspace(60, 50, 2000),
        east_ms=5,
    )
    expected = dense.peak_wind(points, 300, surface=SurfaceFactors(points, min_wind_ms=5))

    assert (
        abs(sparse.peak_wind(points, 300, surface=SurfaceFactors(points, min_wind_ms=5)) - expected).max()
        > 20
    )
    assert (
        abs(
            sparse.peak_wind(points, 300, surface=SurfaceFactors(points, min_wind_ms=5), step_rmw=0.15)
            - expected
        ).max()
        < 0.6
    )


def test_vortices_factor_above_one_raises_wind_over_threshold():
    points, vortex = Points([20], [3]), make_vortices()
    marine_ms = compute_reference_wind(vortex, points.lat, points.lon, 400)
    assert marine_ms < 15
    assert vortex.peak_wind(points, 400, surface=SurfaceFactors(points, 2))[0] == pytest.approx(
        2 * marine_ms, abs=0.01
    )


@pytest.mark.parametrize("spin", [1, -1])
@pytest.mark.parametrize("sector", range(8))
def test_vortices_apply_factor_of_upwind_sector(sector, spin):
    bearings = np.radians(45 * np.arange(8) - spin * (90 - 22.6))  # where the wind comes from each sector
    points, vortex = Points(0.5 * np.cos(bearings), 0.5 * np.sin(bearings)), make_vortices(lat=0, spin=spin)
    factors = np.where(np.arange(8) == sector, 0.7, 1)
    ratio = vortex.peak_wind(points, 400, surface=SurfaceFactors(points, factors)) / vortex.peak_wind(
        points, 400
    )
    assert ratio[0] == pytest.approx(factors, abs=1e-4)


@pytest.mark.parametrize("fault", [{"strength_ms": np.nan}, {"lon": np.inf}, {"rmw_km": 0}])
def test_vortices_reject_invalid_values(fault):
    with pytest.raises(ValueError, match="finite"):
        make_vortices(**fault).peak_wind(Points([20], [0]), 300)
