import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.tracks import MS_PER_KT, estimate_pressure_hpa
from tctoolkit.wind.size import (
    draw_storm_structure,
    estimate_decay,
    fill_missing_rmw_km,
    solve_wind_radius_km,
)
from tests.storms import make_storm


def make_typical_storm(lon, wind_kt=90, **columns):
    return make_storm(
        [20, 20, 20], lon, wind_kt=wind_kt, pressure_hpa=estimate_pressure_hpa(wind_kt, 20, lon), **columns
    )


def compute_gale_radius_km(tracks):
    tracks = tracks.with_fixes(rmw_km=fill_missing_rmw_km(tracks))
    return solve_wind_radius_km(34 / tracks.wind_kt, tracks.fixes["rmw_km"], estimate_decay(tracks))


def test_size_ranks_basins_as_observed():
    """West Pacific storms are the largest, and East Pacific ones the smallest."""
    east_pacific, atlantic, west_pacific = (
        compute_gale_radius_km(make_typical_storm(lon))[0] for lon in (-120, -60, 135)
    )
    assert 120 < east_pacific < atlantic < west_pacific < 300


def test_fill_missing_rmw_keeps_recorded_anomaly():
    assert fill_missing_rmw_km(make_typical_storm(-60, rmw_km=[np.nan, 90, 0])) == pytest.approx([90] * 3)


def test_estimate_decay_passes_through_outer_isobar():
    tracks = make_typical_storm(-60, rmw_km=30, roci_km=[200, 400, 700])
    radius_km = solve_wind_radius_km(12.5 / (90 * MS_PER_KT), tracks.fixes["rmw_km"], estimate_decay(tracks))
    assert radius_km == pytest.approx([200, 400, 700], rel=1e-4)


@pytest.mark.parametrize(("size_spread", "low", "high"), [(0.4, 0.27, 0.39), (0, 0, 1e-9)])
def test_draw_storm_structure_spreads_gale_radii(size_spread, low, high):
    """At a given wind and latitude, ln(gale radius) has a deviation of 0.29 to 0.38 in the six basins."""
    tracks = Tracks.concat([make_typical_storm(-60)]).select(np.zeros(2000, int))
    pressure_hpa, rmw_km, roci_km = draw_storm_structure(tracks, np.random.default_rng(0), size_spread)
    radii_km = compute_gale_radius_km(
        tracks.with_fixes(pressure_hpa=pressure_hpa, rmw_km=rmw_km, roci_km=roci_km)
    )
    assert low <= np.log(radii_km).std() <= high
    assert (roci_km > radii_km).all()
