import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import tctoolkit
from tctoolkit import TctError, detect, read_tracks
from tctoolkit.geo import Box, compute_distance_km
from tctoolkit.interfaces import Candidates, ScanConfig
from tctoolkit.scene import SceneQuery, query_scene
from tctoolkit.testing import ConformanceError, check_plugin
from tests.unit.plugins.storm_detectors.fields import create_low

# Simulated frames of Cyclone Winston as it crosses 180°.
WINSTON_BOX = Box.from_edges(168, -28, 192, -6)
WINSTON_QUERY = SceneQuery(WINSTON_BOX, np.datetime64("2016-02-19T21"), np.datetime64("2016-02-20T12"))


@pytest.fixture(scope="module")
def winston():
    """The imagery, and the true track."""
    scene = query_scene(WINSTON_QUERY, "simulated", "simulated")
    return scene.to_xarray(WINSTON_BOX).load().drop_attrs(deep=False), scene.truth


@pytest.fixture(scope="module")
def moving_low():
    steps = np.arange(8)
    return create_low(22 + 0.5 * steps, 282 - 0.8 * steps, depth_hpa=40, lon_range=(255, 300))


def test_detect_result_plots_its_detections_on_the_given_axes(moving_low):
    result, axes = detect(reanalysis=moving_low), Figure().subplots()
    assert result.plot(axes) is axes
    assert sorted(axes.lines[0].get_ydata()) == sorted(result.detections.lat)
    assert "Tracks: 1." in repr(result)


def test_detect_default_finds_three_simulated_hurricanes_and_says_so(tct):
    run = tct("detect", "--out", "out")
    assert run.status == 0, run.err
    assert "Simulated" in run.out
    assert all("simulated" in Path("out", name).read_text() for name in ("run.json", "report.html"))
    scores = pd.read_csv("out/scores.csv").query("intensity == 'all cyclones'").set_index("detector")
    assert scores.f1["center-network"] > max(0.8, scores.f1["cold-cloud"])
    assert (read_tracks("out/tracks.csv").sizes >= 18).sum() == 3


@pytest.mark.parametrize("encoding", ["kelvin", "bright cloud", "dark cloud"])
def test_detect_tracks_southern_storm_across_antimeridian(winston, encoding):
    imagery, truth = winston
    if encoding != "kelvin":
        gray = (2 * (305 - imagery.image)).clip(1, 254).drop_attrs()
        imagery = (gray if encoding == "bright cloud" else 255 - gray).astype(np.uint8)
    result = detect(imagery=imagery, truth=truth)
    overall = result.scores.iloc[0]
    assert overall.hits == overall.centers == 6
    assert overall.median_error_km < 50
    longest = result.tracks.select(result.tracks.sizes.argmax())
    assert longest.sizes == 6
    assert longest.lon[0] < 0 < longest.lon[-1]
    assert longest.peak_wind_kt > 64


def test_detect_finds_nothing_in_blank_frames_with_specks():
    pixels = np.full((6, 160, 160), 238, np.uint8)
    rng = np.random.default_rng(0)
    for frame in pixels:
        frame[76:84, 76:84] = rng.integers(40, 239, (8, 8))
        frame[:6] = rng.integers(40, 239, (6, 160))
    times = np.datetime64("2005-08-01") + np.timedelta64(3, "D") * np.arange(6)
    axes = {"time": times, "lat": 8 + 0.1 * np.arange(160), "lon": 125 + 0.1 * np.arange(160)}
    assert detect(imagery=xr.DataArray(pixels, axes, attrs={"cold": "high"})).detections.empty


def test_detect_merges_imagery_and_reanalysis(winston):
    imagery, truth = winston
    result = detect(imagery=imagery, reanalysis=imagery, truth=truth)
    assert result.detectors == ["center-network", "closed-contour"]
    longest = result.tracks.select(result.tracks.sizes.argmax())
    assert result.detections.storm_id.value_counts()[longest.storm_id[0]] == 6
    assert np.isfinite(longest.wind_kt + longest.pressure_hpa).all()


def test_detect_writes_empty_files_for_scene_without_storm(tct):
    create_low(15, 130, depth_hpa=0, lon_range=(110, 150)).to_netcdf("calm.nc")
    run = tct(
        "detect", "--reanalysis", "calm.nc", "--truth", "bundled", "--format", "geojson", "--out", "out"
    )
    assert run.status == 0, run.err
    assert list(pd.read_csv("out/detections.csv"))[:4] == ["time", "lat", "lon", "probability"]
    assert pd.read_csv("out/detections.csv").empty
    assert pd.read_csv("out/tracks.csv").empty
    assert json.loads(Path("out/tracks.geojson").read_text())["features"] == []


def test_detect_tracks_are_accepted_by_other_commands(moving_low, tmp_path):
    detect(reanalysis=moving_low, out=tmp_path / "out", report=False)
    path = tmp_path / "out/tracks.csv"
    assert tctoolkit.convert(path, tmp_path / "tracks.nc").fixes == 8
    assert len(tctoolkit.run_track("linear", tracks=path).forecasts) >= 6
    miami = pd.DataFrame({"site": ["Miami"], "lat": [25.8], "lon": [-80.2]})
    assert tctoolkit.hazard(path, sites=miami, years=100).exceedance.affecting_storm_count == 1


def test_detect_finds_storm_at_sea_near_named_region(moving_low):
    detections = detect(reanalysis=moving_low, region="florida").detections
    assert len(detections) == len(moving_low.time)


def test_detect_selects_region_and_period(moving_low):
    detections = detect(reanalysis=moving_low, start="2001-09-01T12", end="2001-09-01").detections
    assert detections.time.dt.hour.tolist() == [12, 18]
    detections = detect(reanalysis=moving_low, region="-90,10,-80,30").detections
    assert detections.lon.tolist() == pytest.approx([-80.4, -81.2, -82, -82.8, -83.6], abs=0.1)


def test_detect_result_is_independent_of_workers_and_scheduler(moving_low):
    distributed = pytest.importorskip("distributed")
    expected = detect(reanalysis=moving_low, workers=1).detections
    pd.testing.assert_frame_equal(detect(reanalysis=moving_low, workers=3).detections, expected)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        actual = detect(reanalysis=moving_low, scheduler=cluster.scheduler_address).detections
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": "soon"}, "start='soon': expected a time"),
        ({"start": "2001-09-02", "end": "2001-09-01"}, "is before start"),
        ({"start": "2005-01-01"}, "no frame from start=2005"),
        ({"region": "fiji"}, "no frame has data in the region"),
        ({"detector": "cold-cloud"}, "needs imagery"),
        ({"detector": "closed-contour", "imagery": "simulated"}, "does not use imagery"),
        ({"format": "parquet"}, "pass out"),
        ({"reanalysis": "era5"}, "pass both start and end"),
        ({"reanalysis": xr.Dataset()}, "provides none of sea_level_pressure"),
    ],
)
def test_detect_rejects_invalid_arguments(moving_low, arguments, message):
    with pytest.raises(TctError, match=message):
        detect(**{"reanalysis": moving_low} | arguments)


def test_detect_orders_era5_for_region_and_period(monkeypatch, tmp_path):
    cdsapi = pytest.importorskip("cdsapi")
    fields, orders = create_low([15, 15.5], 130, lon_range=(110, 150)), {}

    class MockClient:
        def __init__(self, **options):
            pass

        def retrieve(self, name, order):
            orders[name] = order
            self.location = "msl" if "single" in name else "z vo"
            return self

    def write_fields(location, path, check):
        fields[location.split()].to_netcdf(path)
        return path

    monkeypatch.setenv("TCT_CACHE", str(tmp_path))
    monkeypatch.setattr(cdsapi, "Client", MockClient)
    monkeypatch.setattr("tctoolkit_plugins.scenes.era5.cds.download_file", write_fields)
    result = detect(reanalysis="era5", region="125,10,135,20", start="2001-09-01", end="2001-09-01T06")
    assert (compute_distance_km(result.tracks.lat, result.tracks.lon, [15, 15.5], 130) < 20).all()
    assert result.notes == []
    assert orders["reanalysis-era5-single-levels"]["variable"] == ["mean_sea_level_pressure"]
    level_order = orders["reanalysis-era5-pressure-levels"]
    assert (level_order["area"], level_order["time"]) == ([30, 115, 0, 145], ["00:00", "03:00", "06:00"])


@pytest.mark.parametrize(
    ("build_candidates", "message"),
    [
        (lambda lat, lon: (lat, lon), "expected Candidates"),
        (lambda lat, lon: Candidates(lat, lon, np.array([1.5])), "probability from 0 to 1"),
        (lambda lat, lon: Candidates(lat, lon, np.ones(2)), "probability with shape"),
        (lambda lat, lon: Candidates(lat + 8, lon, np.ones(1)), "find a simulated 100 kt storm"),
        (lambda lat, lon: Candidates(lat, lon, np.ones(1)), "detect nothing in a tile that is NaN"),
    ],
)
def test_check_plugin_rejects_faulty_storm_detector(registry, build_candidates, message):
    FaultyDetector.build_candidates = staticmethod(build_candidates)
    registry.register("storm-detector", "faulty", FaultyDetector)
    with pytest.raises(ConformanceError, match=message):
        check_plugin("storm-detector", "faulty")


class FaultyDetector:
    scan_config = ScanConfig(("image",), resolution_deg=1.0)

    def detect_storms(self, tile):
        return self.build_candidates(tile.lat.mean(keepdims=True), tile.lon.mean(keepdims=True))
