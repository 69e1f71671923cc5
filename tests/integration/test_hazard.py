from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

from tctoolkit import TctError, Tracks, hazard, write_tracks
from tctoolkit.files import read_json
from tctoolkit.geo.box import Box
from tctoolkit.tracks.physics import MS_PER_KT
from tctoolkit.wind.footprints import peak_wind
from tests.storms import make_storm
from tests.unit.pipelines.hazard.catalogues import REGION, make_eyewall_site, make_ranked_catalogue

SITE = pd.DataFrame(make_eyewall_site())


def approximate_site_kt(result, period):
    return pytest.approx(result.sites[f"wind_{period}y_ms"][0] / MS_PER_KT, abs=0.5)


def make_annual_storms(years, lat=25, lon=-50, **intensity):
    """Make one storm per season, each 1 kt weaker than the previous one."""
    return [
        make_storm(
            [lat - 4, lat, lat + 4],
            lon,
            f"{lon}-{year}",
            f"{year}-09-01",
            **{"wind_kt": 140 - n, "rmw_km": 30} | intensity,
        )
        for n, year in enumerate(years)
    ]


@pytest.mark.parametrize(("lon", "hemisphere"), [(-50, 1), (179.9, -1)])
def test_hazard_return_periods_count_empty_years(lon, hemisphere):
    result = hazard(
        make_ranked_catalogue(300, lon, hemisphere), sites=pd.DataFrame(make_eyewall_site(lon, hemisphere))
    )
    assert result.periods == [10, 25, 50, 100]
    assert [approximate_site_kt(result, period) for period in result.periods] == [40, 112, 136, 148]
    assert (
        result.sites["wind_50y_low_ms"][0]
        < result.sites["wind_50y_ms"][0]
        < result.sites["wind_50y_high_ms"][0]
    )
    assert float(result.maps["wind"].sel(return_period=100).max()) == pytest.approx(148 * MS_PER_KT, abs=2)


def test_hazard_years_truncates_catalogue_at_same_rate():
    result = hazard(make_ranked_catalogue(), sites=SITE, years=30)
    assert (result.exceedance.storm_count, approximate_site_kt(result, 10)) == (15, 148)


def test_hazard_keeps_year_column_of_table_without_span(tmp_path):
    options = {"years": 300, "footprints": True, "out": tmp_path, "report": False}
    hazard(replace(make_ranked_catalogue(), years=None), sites=SITE, **options)
    assert xr.load_dataset(tmp_path / "footprints.nc")["year"].to_numpy().tolist() == list(range(1, 60, 2))


def test_hazard_observed_span_includes_empty_seasons():
    tracks = Tracks.concat(make_annual_storms([*range(1961, 1971), 2020]))
    assert approximate_site_kt(hazard(tracks, sites=SITE), 10) == 135
    assert hazard(tracks, sites=SITE, seasons="1900:2000").study.years == 40
    assert hazard(tracks, sites=SITE, seasons="1962:2020:2").study.years == 30
    assert approximate_site_kt(hazard(tracks, sites=SITE, years=100), 10) == 131


def test_hazard_excludes_seasons_without_basin_winds():
    other_basin, positions = make_annual_storms([1880], lon=140), make_annual_storms([1900], wind_kt=np.nan)
    tracks = Tracks.concat([*other_basin, *positions, *make_annual_storms(range(1981, 2021))])
    assert hazard(tracks, sites=SITE).study.years == 40


def test_hazard_excludes_gap_in_active_record():
    years = [*range(1950, 1970), *range(2000, 2015)]
    tracks = Tracks.concat([storm for lon in range(-58, -50) for storm in make_annual_storms(years, lon=lon)])
    assert hazard(tracks, sites=SITE).study.years == 35


def test_hazard_uses_span_of_local_basin():
    local_storms = [storm for lon in (-50, -51) for storm in make_annual_storms(range(2001, 2021), lon=lon)]
    tracks = Tracks.concat([*make_annual_storms(range(1950, 2021), lon=140), *local_storms])
    with pytest.raises(TctError, match="these span 20"):
        hazard(tracks, sites=SITE)
    with pytest.raises(TctError, match="North Atlantic only in 2001-2020"):
        hazard(tracks, sites=SITE, seasons="1950:2000")


def test_hazard_intersects_seasons_of_two_basins():
    tracks = Tracks.concat(
        [*make_annual_storms(range(1921, 2021)), *make_annual_storms(range(1981, 2021), lon=140)]
    )
    sites = pd.concat([SITE, pd.DataFrame(make_eyewall_site(140))])
    assert hazard(tracks, sites=sites).sites["wind_10y_ms"][1] / MS_PER_KT == pytest.approx(137, abs=0.5)


def test_hazard_excludes_era_without_intensity_unless_requested():
    unknown_storms = make_annual_storms(range(1921, 1971), lon=-51, wind_kt=np.nan)
    tracks = Tracks.concat([*unknown_storms, *make_annual_storms(range(1921, 2021))])
    assert hazard(tracks, sites=SITE).span == "the seasons 1973-2020"
    assert hazard(tracks, sites=SITE, seasons="1921:2020").study.years == 100


def test_hazard_warns_about_unaffected_site(caplog):
    sites = pd.DataFrame({"site": ["near", "far"], "lat": [25, -25], "lon": [-50, -50]})
    hazard(Tracks.concat(make_annual_storms([1980, 2020])), sites=sites)
    assert "1 of the sites, such as 'far'" in caplog.text


def test_hazard_keeps_user_columns_and_drops_stale_winds():
    table = hazard(make_ranked_catalogue(), sites=SITE.assign(exposure="2 million", wind_1000y_ms=99)).sites
    assert (table["exposure"][0], "wind_1000y_ms" in table) == ("2 million", False)


def test_hazard_gust_applies_sea_gust_factor():
    result = hazard(make_ranked_catalogue(), sites=SITE, gust=True)
    assert approximate_site_kt(result, 100) == 148 * 1.197
    assert "3-second gust" in result.sites["wind_averaging"][0]
    assert "3-second gust" in result.maps["wind"].attrs["averaging"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"region": "-53,24,-49,26"}, "outside the area where the catalogue is complete"),
        (
            {"sites": pd.DataFrame({"site": ["Lisbon"], "lat": [38.7], "lon": [-9.1]})},
            "'Lisbon'.* lies outside",
        ),
        ({"years": 20}, "needs 30 years"),
        ({"years": 3000}, "spans only 300 years"),
        ({"years": 0}, "at least 1"),
        ({"years": 10**9}, "limit"),
        ({"resolution": 1e-5}, "limit"),
        ({"seasons": "1:10"}, "a catalogue has no seasons"),
        ({"format": "oasys"}, "Did you mean oasis"),
        ({"wind_model": "holand"}, "Did you mean holland"),
    ],
)
def test_hazard_rejects_invalid_option_without_output(tmp_path, options, cause):
    with pytest.raises(TctError, match=cause):
        hazard(make_ranked_catalogue(), out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_hazard_detects_file_conflict_before_computing(tmp_path, monkeypatch):
    monkeypatch.setattr("tctoolkit.api.hazard.count_exceedances", None)
    SITE.to_csv(tmp_path / "sites.csv", index=False)
    with pytest.raises(TctError, match="tct did not write this file"):
        hazard(make_ranked_catalogue(), sites=tmp_path / "sites.csv", out=tmp_path)


def test_hazard_rejects_tracks_without_region_or_intensity():
    with pytest.raises(TctError, match="pass region, sites"):
        hazard(Tracks.concat(make_annual_storms([1980, 2020])))
    with pytest.raises(TctError, match="neither winds nor pressures"):
        hazard(Tracks.concat(make_annual_storms([1980, 2020], wind_kt=np.nan)), sites=SITE)


@pytest.mark.parametrize("wind_value", [np.nan, -1.0, "transposed"])
def test_hazard_names_faulty_wind_model(registry, wind_value):
    @dataclass
    class FaultyModel:
        surface_description = "none"

        def peak_wind(self, tracks, points):
            shape = (len(tracks), len(points))
            return np.zeros(shape[::-1]) if wind_value == "transposed" else np.full(shape, wind_value)

    registry.register("wind-model", "faulty", FaultyModel)
    with pytest.raises(TctError, match="wind model 'faulty'"):
        hazard(make_ranked_catalogue(), wind_model="faulty")


def test_hazard_outputs_agree_across_antimeridian(tmp_path, monkeypatch):
    monkeypatch.setattr("tctoolkit.pipelines.hazard.counting._MAX_BATCH_SIZE", 7)
    tracks, sites = make_ranked_catalogue(300, 179.9, -1), pd.DataFrame(make_eyewall_site(179.9, -1))
    options = {"region": "179,-26,-179,-24.5", "sites": sites, "footprints": True, "format": "csv"}
    result = hazard(tracks, out=tmp_path, report=False, **options)

    maps, footprints = (xr.load_dataset(tmp_path / name) for name in ("return_periods.nc", "footprints.nc"))
    xr.testing.assert_identical(maps, result.maps)
    map_100y = maps["wind"].sel(return_period=100)
    assert footprints["wind"].dims == ("storm", "lat", "lon")
    assert footprints["storm"].to_numpy().tolist() == tracks.storm_id.tolist()
    all_winds = np.column_stack([footprints["wind"].to_numpy().reshape(30, -1), footprints["site_wind"]])
    np.testing.assert_allclose(all_winds, peak_wind(tracks, result.study.points), atol=0.01)
    np.testing.assert_allclose(np.sort(footprints["wind"], axis=0)[-3], map_100y, atol=0.14)
    with rasterio.open(tmp_path / "return_periods.tif") as tiff:
        assert tiff.descriptions[3] == "wind_100y_ms"
        assert next(tiff.sample([(180.3, -24.6)]))[3] == map_100y.sel(lat=-24.6, lon=180.3)
        assert tiff.tags()["exposure"] == maps["wind"].attrs["exposure"]
    table = pd.read_csv(tmp_path / "return_periods.csv").set_index(["lat", "lon"])
    assert table.loc[(-24.6, -179.7), "wind_100y_ms"] == map_100y.sel(lat=-24.6, lon=180.3)


def test_hazard_geojson_and_parquet_maps_agree(tmp_path):
    for format in ("geojson", "parquet"):
        hazard(make_ranked_catalogue(), resolution=0.5, format=format, out=tmp_path / format, report=False)
    table = pd.read_parquet(tmp_path / "parquet/return_periods.parquet")
    features = read_json(tmp_path / "geojson/return_periods.geojson")["features"]
    points = [
        [*feature["geometry"]["coordinates"], feature["properties"]["wind_100y_ms"]] for feature in features
    ]
    assert points == table[["lon", "lat", "wind_100y_ms"]].to_numpy().tolist()
    assert table["wind_100y_ms"].max() > 40


def test_hazard_empty_catalogue_gives_zero_wind():
    assert not hazard(make_ranked_catalogue().select(slice(0))).maps["wind"].any()


def test_hazard_short_record_writes_footprints_only(tct, tmp_path):
    write_tracks(
        replace(make_ranked_catalogue().select(0), years=None, complete_area=None), tmp_path / "one.csv"
    )
    run = tct("hazard", "one.csv", f"--region={REGION}", "--footprints", "--years", 1, "--out", "out")
    assert (run.status, "no return periods" in run.err) == (0, True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "footprints.nc",
        "report.html",
        "run.json",
    }


def test_hazard_short_record_gives_peak_wind_at_sites(tmp_path):
    hazard(Tracks.concat(make_annual_storms([2022])), sites=SITE, footprints=True, out=tmp_path, report=False)
    winds = pd.read_csv(tmp_path / "sites.csv").filter(like="_ms")
    assert winds.to_dict("list") == {"wind_peak_ms": [pytest.approx(140 * MS_PER_KT, abs=0.3)]}


def test_hazard_skips_large_default_map_with_sites():
    large_catalogue = replace(make_ranked_catalogue(), complete_area=Box.parse("-90,10,-40,40"))
    assert hazard(large_catalogue, sites=SITE).maps is None


def test_hazard_interrupt_leaves_no_output(tmp_path, monkeypatch):
    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("tctoolkit.pipelines.hazard.outputs.write_geotiff", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        hazard(make_ranked_catalogue(), footprints=True, format="oasis", out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_hazard_many_sites_are_sampled_in_report(tct, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"=<b>${number}$" for number in range(5000)]
    sites = pd.DataFrame(
        {"name": names, "lat": rng.uniform(24, 26, 5000), "lon": rng.uniform(-51, -49, 5000)}
    )
    sites.to_csv(tmp_path / "addresses.csv", index=False)
    write_tracks(make_ranked_catalogue(), tmp_path / "catalogue.nc")

    run = tct("hazard", "catalogue.nc", "--sites", "addresses.csv", "--out", "out")

    table, report = pd.read_csv(tmp_path / "out/sites.csv"), (tmp_path / "out/report.html").read_text()
    assert (run.status, len(run.out.splitlines()) < 30) == (0, True)
    assert table["site"].tolist() == [f"'{name}" for name in names]
    assert f"The 100-year wind is {table['wind_100y_ms'].max():.0f} m/s" in report
    assert (report.count("<tr") < 30, report.count("<img"), "<b>" in report) == (True, 10, False)


def test_hazard_result_computes_history_for_catalogue_only():
    history = hazard(make_ranked_catalogue(), sites=SITE, resolution=1).history
    assert history.span == "the seasons 1980-2024"
    assert 0 < history.sites["wind_10y_ms"][0] < 40
    assert hazard(Tracks.concat(make_annual_storms([1980, 2020])), sites=SITE).history is None


def test_hazard_adds_empty_years_that_the_storm_rate_allows(caplog):
    result = hazard(replace(make_ranked_catalogue(), years=59), sites=SITE, years=60)
    assert (result.study.years, approximate_site_kt(result, 10)) == (60, 136)
    assert "adds 1 with no storm" in caplog.text


def test_hazard_rejects_fewer_years_than_the_year_column_has():
    tracks = Tracks.concat(make_annual_storms(range(1981, 2021))).with_storms(year=np.arange(1, 41))
    with pytest.raises(TctError, match=r"years=30: .* 40 or more"):
        hazard(tracks, sites=SITE, years=30)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[
            ({"region": REGION, "format": format}, f"format='{format}' applies to return-period maps")
            for format in ("geojson", "parquet", "csv")
        ],
        ({"sites": SITE, "format": "geojson"}, "format='geojson' applies to a map"),
        ({"sites": SITE, "resolution": 0.5}, "resolution=0.5 applies to a map"),
    ],
)
def test_hazard_rejects_an_option_that_no_output_uses(tmp_path, options, cause):
    with pytest.raises(TctError, match=cause):
        hazard(Tracks.concat(make_annual_storms([2022])), footprints=True, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_hazard_records_tracks_and_sites_in_run_json(tct, tmp_path):
    write_tracks(make_ranked_catalogue(), tmp_path / "catalogue.nc")
    SITE.to_csv(tmp_path / "addresses.csv", index=False)
    tct("hazard", "catalogue.nc", "--sites", "addresses.csv", "--no-report", "--out", "out")
    options = read_json(tmp_path / "out/run.json")["options"]
    assert (options["tracks"], options["sites"]) == (["catalogue.nc"], "addresses.csv")


def test_hazard_reports_the_point_count_when_memory_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr("tctoolkit.pipelines.hazard.exceedance._LEVEL_COUNT", 2**48)
    with pytest.raises(TctError, match="not enough memory for 441 grid points"):
        hazard(make_ranked_catalogue(), out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
