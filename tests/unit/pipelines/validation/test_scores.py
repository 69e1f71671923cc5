import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.geo import Box, Grid
from tctoolkit.geo.regions import find_region
from tctoolkit.pipelines.validation.coast import Coastline
from tctoolkit.pipelines.validation.density import count_cell_passages, count_nearby_passages
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import CatalogueScorer, ValidationSplit
from tctoolkit.tracks.interpolation import resample_tracks
from tests.storms import make_storm

FLORIDA = find_region("florida")


def test_compute_errors_reports_distances_in_physical_units():
    observed, simulated = (
        StormSample(make_storm(26, -84 - np.arange(size) * step, wind_kt=kt), 1, FLORIDA)
        for size, step, kt in ((3, 1, 70), (5, 0.4, 85))
    )
    errors = (
        CatalogueScorer(FLORIDA)
        .compute_errors(simulated, [ValidationSplit(observed, observed)])
        .set_index("error")["catalogue"]
    )
    assert errors["peak_wind_distance_kt"] == 15
    assert errors["lifetime_distance_h"] == 12
    assert errors["speed_distance_kmh"] == pytest.approx(10, abs=0.05)  # a degree is 100 km there


def test_compute_landfall_rates_uses_poisson_band():
    landfall = make_storm(28, [-84, -83, -82], wind_kt=80)
    simulated, observed = (
        StormSample(landfall.select([0] * 50), 100, FLORIDA),
        StormSample(landfall, 20, FLORIDA),
    )
    rates = CatalogueScorer(FLORIDA).compute_landfall_rates(simulated, observed).iloc[0]
    # Poisson tables give 5 and 15 for a mean of 10.
    assert rates[["catalogue", "low", "high", "observed"]].tolist() == [0.5, 5 / 20, 15 / 20, 1 / 20]
    assert (rates["lat"], rates["lon"]) == pytest.approx((28, -82.8), abs=0.8)


def test_count_landfalls_uses_wind_of_last_fix_at_sea():
    crossing = resample_tracks(
        make_storm(27.5, [-79, -80, -81, -82, -83, -84], wind_kt=[90, 90, 50, 40, 40, 40]), 1
    )
    coast = Coastline.from_box(FLORIDA.box)
    assert [coast.count_landfalls(crossing, kt).sum() for kt in (34, 64, 96)] == [1, 1, 0]
    assert coast.midpoints[1][coast.count_landfalls(crossing, 34).argmax()] > -81


def test_count_cell_passages_counts_a_storm_once_across_antimeridian():
    round_trip = resample_tracks(make_storm(-17, [177, 179, -179, 179], wind_kt=50), 1)
    counts = count_cell_passages(
        Tracks.concat([round_trip] * 2), Grid.cover_box(Box.parse("176,-20,-176,-16"), 2), 34
    )
    assert counts.tolist() == [[0, 0, 0, 0], [2, 2, 2, 0]]


def test_count_nearby_passages_covers_100_km():
    _, counts = count_nearby_passages(make_storm(2.05, 2.05, wind_kt=50), Box.parse("0,0,4,4"), 34, 0.1)
    assert counts.sum() * 11.12**2 == pytest.approx(np.pi * 100**2, rel=0.03)
