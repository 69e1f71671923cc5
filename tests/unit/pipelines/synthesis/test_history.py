import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.geo.regions import find_region
from tctoolkit.pipelines.synthesis.history import build_basin_record, resample_six_hourly, select_gale_storms
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tests.storms import make_storm
from tests.unit.pipelines.synthesis.records import load_record, make_seasons


def count_by_season(tracks, basin="NA", seasons=None):
    basin_record = build_basin_record(select_gale_storms(tracks), basin, seasons)
    return dict(zip(basin_record.seasons.tolist(), basin_record.counts[:, 0].tolist(), strict=True))


@pytest.mark.parametrize(
    ("season", "published"), [(1992, [7, 4, 1]), (2010, [19, 12, 5]), (2013, [14, 2, 0])]
)
def test_basin_record_counts_match_nhc(season, published):
    assert load_record("NA").select_seasons([season]).counts.tolist() == [published]


def test_basin_record_counts_empty_season_as_zero_and_omits_unselected():
    tracks = make_seasons([2, 3, 0, 1, 2])
    assert count_by_season(tracks) == {2000: 2, 2001: 3, 2002: 0, 2003: 1, 2004: 2}
    assert count_by_season(tracks, seasons="1991:2030:2") == {2001: 3, 2003: 1}


def test_basin_record_uses_early_seasons_only_on_request_or_as_fallback():
    tracks = make_seasons([3] * 20, first=1940)
    assert min(count_by_season(tracks)) == 1950
    assert min(count_by_season(tracks, seasons="1900:2000")) == 1940
    assert min(count_by_season(make_seasons([3] * 10, first=1900))) == 1900


def test_basin_record_joins_december_and_january_in_the_south():
    south = {"lat": -15.0, "lon": 170.0}
    parts = [make_seasons([2], 2000, month="12", **south), make_seasons([1], 2001, month="01", **south)]
    assert count_by_season(Tracks.concat(parts), "SP") == {2001: 3}


def test_basin_record_drops_a_truncated_season():
    tracks = Tracks.concat([make_seasons([12] * 5), make_seasons([1], first=2005, month="06")])
    assert max(count_by_season(tracks)) == 2004


def test_select_gale_storms_keeps_pressure_only_storm_and_drops_depression():
    parts = [
        make_storm(20, [-60, -61], "deep", pressure_hpa=950),
        make_storm(20, [-60, -61], "weak", wind_kt=30),
    ]
    assert select_gale_storms(Tracks.concat(parts)).storm_id.tolist() == ["deep"]


def test_resample_six_hourly_keeps_one_day_of_weak_stages():
    wind_kt = np.repeat([20, 50, 20], [24, 5, 24])
    steps = resample_six_hourly(
        select_gale_storms(make_storm(20, -40 - np.arange(53) / 2, step_hours=3, wind_kt=wind_kt))
    )
    assert steps.wind_kt.tolist() == [20] * 4 + [50] * 3 + [20] * 4
    assert steps.lon.tolist() == list(range(-48, -59, -1))


def test_scope_excludes_a_remnant_that_arrives_days_after_its_gales():
    lon = -50 - 2 * np.arange(16)
    early, late = (
        make_storm(26, lon, name, wind_kt=np.repeat([50, 20], [gales, 16 - gales]))
        for name, gales in (("early", 3), ("late", 10))
    )
    basin_record = build_basin_record(select_gale_storms(Tracks.concat([early, late])), "NA", None)
    assert CatalogueScope(find_region("florida")).select_observed_storms(basin_record).storm_id.tolist() == [
        "late"
    ]
