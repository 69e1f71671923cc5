"""`hazard` with one storm, observations, return periods, units, averaging periods and terrains."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from PIL import Image

from tctoolkit import TctError, Tracks, hazard, write_tracks
from tctoolkit.files import read_json
from tctoolkit.pipelines.hazard.exceedance import parse_return_periods
from tctoolkit.report.hazard_maps import draw_hazard_maps
from tctoolkit.testing import ConformanceError, check_plugin
from tctoolkit.tracks import MS_PER_KT
from tctoolkit.wind import TerrainFactors
from tests.storms import make_storm
from tests.unit.pipelines.hazard.catalogues import make_eyewall_site, make_ranked_catalogue

SITE = pd.DataFrame(make_eyewall_site())
STORMS = Tracks.concat(
    [
        make_storm([21, 25, 29], -50, "AL012001", name="ADA", wind_kt=100, rmw_km=30),
        make_storm([21, 25, 29], -50, "AL012002", "2002-09-01", name="BEN", wind_kt=140, rmw_km=30),
    ]
)


def test_hazard_storm_writes_map_and_picture(tct, tmp_path):
    write_tracks(STORMS, tmp_path / "tracks.csv")

    run = tct("hazard", "tracks.csv", "--storm", "ada:2001", "--unit", "kt", "--out", "out")

    assert (run.status, "Ada (2001)" in run.out) == (0, True)
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"storm_wind.tif", "storm_wind.png", "report.html", "run.json"}
    with rasterio.open(tmp_path / "out/storm_wind.tif") as tiff:
        assert (tiff.descriptions, tiff.units, tiff.tags()["storm"]) == (
            ("wind_peak_kt",),
            ("knot",),
            "Ada (2001)",
        )
        assert next(tiff.sample([(-49.7, 25)]))[0] == pytest.approx(100, abs=0.5) == tiff.read().max()
    with Image.open(tmp_path / "out/storm_wind.png") as picture:
        assert picture.width > 900


def test_hazard_storm_of_catalogue_gives_dataset():
    result = hazard(make_ranked_catalogue(), storm="S1", sites=SITE)
    assert result.maps["wind"].dims == ("lat", "lon")
    assert result.sites["wind_peak_ms"][0] == pytest.approx(152 * MS_PER_KT, abs=0.1)


def test_hazard_compares_observations_of_selected_storm(tct, tmp_path):
    write_tracks(STORMS, tmp_path / "tracks.csv")
    lon = f"{SITE['lon'][0]:.4f}".replace(".", ",")
    rows = [f"buoy;25;{lon};AL012001;109,5", f"buoy;25;{lon};AL012002;150", "failed;25;-49;al012001;"]
    (tmp_path / "gusts.csv").write_text("\n".join(["Station;Lat;Lon;Storm ID;Gust (kt)", *rows]))

    run = tct(
        "hazard", "tracks.csv", "--storm", "ada", "--observations", "gusts.csv", "--gust", "--out", "out"
    )

    assert run.status == 0, run.err
    table = pd.read_csv(tmp_path / "out/sites.csv")
    assert table["observed_ms"].tolist() == pytest.approx([56.33, np.nan], nan_ok=True)
    bias_ms = table["wind_peak_ms"][0] - 56.33
    assert f"the bias is {bias_ms:+.1f} m/s" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"storm": "ada", "years": 30}, "years has no effect with storm"),
        ({"storm": "ada", "return_periods": [10]}, "return_periods has no effect with storm"),
        ({"storm": "ada", "sites": SITE, "observations": SITE}, "sites has no effect with observations"),
        ({"observations": SITE}, "pass storm"),
        ({"storm": "ada", "observations": SITE.assign(gust_ms=40)}, "wind_ms.* pass gust=True"),
        ({"storm": "ada", "observations": SITE.assign(wind_ms=-999)}, "wind_ms.*-999"),
        (
            {"storm": "ada", "observations": SITE.assign(wind_ms=40, storm_id="X")},
            "no wind_ms for storm AL012001",
        ),
        ({"storm": "ada", "sites": SITE.assign(elevation_m="high"), "terrain": "local"}, "high"),
        ({"storm": "ada", "sites": SITE.assign(elevation_m=-9999), "terrain": "local"}, "elevation_m.*-9999"),
        ({"storm": "ada", "gust": True, "averaging": "10min"}, "contradicts gust=True"),
        ({"storm": "ada", "averaging": "2min"}, "unknown averaging"),
        ({"storm": "ada", "unit": "fps"}, "unknown unit"),
        ({"storm": "ada", "terrain": "locl"}, "Did you mean local"),
        ({"sites": SITE, "years": 2000, "return_periods": "300,700"}, "700 years needs a record of 2,100"),
    ],
)
def test_hazard_rejects_invalid_option(tmp_path, options, cause):
    with pytest.raises(TctError, match=cause):
        hazard(STORMS, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "value",
    ["3000,300,700,1700", "300, 700, 1,700, 3,000", "300 700 1700 3000", (300, 700.0, 1700, 3000, 300)],
)
def test_parse_return_periods_accepts_lists(value):
    assert parse_return_periods(value) == (300, 700, 1700, 3000)


@pytest.mark.parametrize("value", ["", "ten", "300,1,700", "2.5", "nan", [], -10])
def test_parse_return_periods_rejects_invalid_value(value):
    with pytest.raises(TctError, match="must be whole years from 2"):
        parse_return_periods(value)


@pytest.mark.parametrize(
    ("unit", "suffix", "per_kt"), [("kt", "kt", 1), ("MPH", "mph", 1.15078), ("km/h", "kmh", 1.852)]
)
def test_hazard_writes_requested_periods_in_unit(tmp_path, unit, suffix, per_kt):
    options = {"return_periods": "300,700,1700", "unit": unit, "footprints": True, "format": "oasis"}
    hazard(make_ranked_catalogue(5100), sites=SITE, out=tmp_path, report=suffix == "mph", **options)

    expected = per_kt * np.array([92, 132 - 4 * (5100 / 700 - 7), 148])  # the ranks 17, 7.3 and 3
    columns = [f"wind_{period}y_{suffix}" for period in (300, 700, 1700)]
    assert pd.read_csv(tmp_path / "sites.csv").loc[0, columns].tolist() == pytest.approx(expected, rel=0.005)
    with rasterio.open(tmp_path / "return_periods.tif") as tiff:
        assert list(tiff.descriptions) == columns
        assert tiff.read().max(axis=(1, 2)) == pytest.approx(expected, rel=0.005)
    assert xr.load_dataset(tmp_path / "footprints.nc")["site_wind"].max() == pytest.approx(
        156 * per_kt, rel=0.005
    )
    assert read_json(tmp_path / "oasis/about.json")["units"] == "m s-1"


@pytest.mark.parametrize("wind_model", ["holland", "h08"])
def test_hazard_ten_minute_wind_at_sea_has_wmo_ratio(wind_model):
    one_minute, ten_minute = (
        hazard(STORMS, storm="ada", sites=SITE, wind_model=wind_model, averaging=averaging).sites
        for averaging in ("1min", "10min")
    )
    assert ten_minute["wind_peak_ms"][0] / one_minute["wind_peak_ms"][0] == pytest.approx(0.93, abs=0.001)
    assert ten_minute["wind_averaging"][0].startswith("10-minute")


def test_hazard_local_terrain_reads_elevation_column(tmp_path):
    (tmp_path / "sites.csv").write_text("site,lat,lon,Elevation (m)\nshore,25,-49.7,\npeak,25,-49.7,500\n")
    shore, peak = hazard(STORMS, storm="ada", sites=tmp_path / "sites.csv", terrain="local").sites[
        "wind_peak_ms"
    ]
    assert 1.2 < peak / shore < 1.5


def test_hazard_warns_about_elevation_without_unit(caplog):
    hazard(STORMS, storm="ada", sites=SITE.assign(Elevation=500), terrain="local")
    assert "column 'Elevation' is not used" in caplog.text


def test_hazard_writes_workbooks(tmp_path):
    result = hazard(
        make_ranked_catalogue(), sites=SITE, resolution=1, format="xlsx", out=tmp_path, report=False
    )
    assert (
        pd.read_excel(tmp_path / "sites.xlsx", engine="openpyxl")["wind_100y_ms"][0]
        == result.sites["wind_100y_ms"][0]
    )
    assert len(pd.read_excel(tmp_path / "return_periods.xlsx", engine="openpyxl")) == 9


def test_hazard_refuses_terrain_for_model_without_support(registry):
    class CalmModel:
        surface_description = "none"

    registry.register("wind-model", "calm", CalmModel)
    with pytest.raises(TctError, match="'calm' does not support terrains"):
        hazard(STORMS, storm="ada", wind_model="calm", terrain="open")


def test_hazard_refuses_setting_of_unselected_terrain(tct):
    run = tct("hazard", "bundled", "--region", "fiji", "--terrain", "open", "--set", "local.dem=dem.tif")
    assert (run.status, "add --terrain local" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("compute_factors", "rule"),
    [
        (lambda points: TerrainFactors(1, 0.9, np.nan), "gust must be finite"),
        (lambda points: TerrainFactors(1, 0.9, np.full(3, 1.2)), "does not broadcast"),
        (lambda points: TerrainFactors(1, 0.9, 0.8), "one_minute <= gust"),
        (lambda points: TerrainFactors(1, 0.9, 1 + len(points) / 10), "among any other points"),
    ],
)
def test_check_plugin_rejects_faulty_terrain(registry, compute_factors, rule):
    members = {"surface_description": "faulty", "compute_factors": staticmethod(compute_factors)}
    registry.register("terrain", "faulty", type("FaultyTerrain", (), members))
    with pytest.raises(ConformanceError, match=rule):
        check_plugin("terrain", "faulty")


def test_hazard_map_labels_do_not_overlap():
    rng = np.random.default_rng(0)
    sites = pd.DataFrame({"lat": rng.uniform(24.9, 25.1, 3000), "lon": rng.uniform(-50, -49.5, 3000)})
    result = hazard(
        make_ranked_catalogue(), sites=sites.assign(site=[f"Policy {index}" for index in sites.index])
    )
    axes = draw_hazard_maps(result)[0].axes[0]
    extents = [label.get_window_extent() for label in axes.texts if isinstance(label, Annotation)]
    assert extents
    assert all(extent.count_overlaps(extents) == 1 for extent in extents)


def test_hazard_result_plots_on_given_axes():
    site_axes, storm_axes = Figure().subplots(1, 2)
    result = hazard(STORMS, sites=SITE, years=300)
    assert result.plot(site_axes, return_period=40) is site_axes
    assert site_axes.get_title() == "Once in 40 years"
    assert hazard(STORMS, storm="ben").plot(storm_axes).get_title() == "Ben (2002)"
    with pytest.raises(TctError, match="needs a record of 3,000 years"):
        result.plot(site_axes, return_period=1000)
