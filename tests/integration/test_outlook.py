import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from tctoolkit import TctError, read_tracks, run_track
from tctoolkit.geo.land import is_land
from tctoolkit.geo.sphere import compute_distance_km, displace_position
from tests.storms import make_storm

INIT_TIME = np.datetime64("2001-02-02T00")
FIJI_TRACK = make_storm(-13 - 0.4 * np.arange(9), 176 + 0.8 * np.arange(9), start="2001-02-01", wind_kt=110)
SITES = pd.DataFrame({"site": ["in the path", "far away"], "lat": [-14.7, -40], "lon": [179.5, 100]})


@pytest.fixture(scope="module")
def outlook_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("outlook")
    result = run_track(
        "cliper", tracks=FIJI_TRACK, at=INIT_TIME, lead=48, members=600, sites=SITES, out=directory
    )
    return SimpleNamespace(result=result, directory=directory)


def test_cone_contains_two_thirds_of_correlated_members(outlook_run):
    forecasts, members = outlook_run.result.forecasts, outlook_run.result.outlooks[0].members
    lat, lon = (coordinate.reshape(600, -1)[:, 1:] for coordinate in (members.lat, members.lon))
    is_in_cone = (
        compute_distance_km(lat, lon, forecasts.lat.to_numpy(), forecasts.lon.to_numpy())
        <= forecasts.cone_km.to_numpy()
    )
    assert is_in_cone.mean(0)[[3, 7, 15]] == pytest.approx(2 / 3, abs=0.05)
    assert 0.7 < np.corrcoef(lat[:, 7], lat[:, 15])[0, 1] < 0.99


def test_probabilities_are_nested_and_agree_between_sites_and_geotiff(outlook_run):
    sites = pd.read_csv(outlook_run.directory / "sites.csv")[["p34", "p50", "p64"]].to_numpy()
    assert sites[0, 0] > 0.99
    assert not sites[1].any()
    with rasterio.open(outlook_run.directory / "wind_probabilities.tif") as tiff:
        assert tiff.descriptions == ("p34", "p50", "p64")
        probabilities = tiff.read()
        # A raster that crosses the antimeridian is padded with NaN to the full circle.
        assert (np.diff(probabilities[:, np.isfinite(probabilities[0])], axis=0) <= 0).all()
        assert next(tiff.sample([(179.5, -14.7)])) == pytest.approx(sites[0], abs=0.02)


def test_geojson_cone_is_split_at_antimeridian_with_stated_radius(outlook_run):
    line, cone = json.loads((outlook_run.directory / "forecasts.geojson").read_text())["features"]
    area, last_row = shapely.geometry.shape(cone["geometry"]), outlook_run.result.forecasts.iloc[-1]
    assert (line["geometry"]["type"], area.geom_type) == ("MultiLineString", "MultiPolygon")
    lat, lon = displace_position(last_row.lat, last_row.lon, last_row.cone_km * np.array([0.97, 1.03]), 0)
    assert shapely.contains_xy(area, lon, lat).tolist() == [True, False]


def test_plot_probability_shades_selected_threshold(outlook_run):
    axes = Figure().add_subplot()
    assert outlook_run.result.plot_probability(axes, threshold_kt=64) is axes
    [mesh] = [collection for collection in axes.collections if isinstance(collection, QuadMesh)]
    expected_count = (outlook_run.result.outlooks[0].probability.sel(threshold_kt=64) > 0.5).sum()
    assert (mesh.get_array() > 50).sum() == expected_count


def test_report_has_disclaimer(outlook_run):
    assert "no official warning" in (outlook_run.directory / "report.html").read_text()


def test_members_depend_only_on_seed_and_past(outlook_run):
    def draw_members(seed):
        past_fixes = FIJI_TRACK.where(FIJI_TRACK.time <= INIT_TIME)
        return (
            run_track("cliper", tracks=past_fixes, at="last", lead=48, members=600, seed=seed)
            .outlooks[0]
            .members
        )

    expected = outlook_run.result.outlooks[0].members
    pd.testing.assert_frame_equal(draw_members(0).to_pandas(), expected.to_pandas())
    assert (draw_members(1).lat != expected.lat).any()


def test_members_start_at_observed_wind_and_decay_over_land():
    katrina = read_tracks(storm="2005236N23285")
    members = (
        run_track("cliper", tracks=katrina, at="2005-08-29T06", lead=36, members=100).outlooks[0].members
    )
    assert members.wind_kt[members.first] == pytest.approx(125)
    is_inland = members.per_storm(np.add, is_land(members.lat, members.lon).astype(int)) >= 8
    assert np.median(members.wind_kt[members.last][is_inland]) < 55


@pytest.mark.parametrize("radius_km", [120, 650])
def test_gale_probabilities_follow_observed_wind_radii(radius_km):
    radii_km = {f"r34_{quadrant}_km": np.full(9, float(radius_km)) for quadrant in ("ne", "se", "sw", "nw")}
    storm = make_storm(20 + 0.1 * np.arange(9), -50, wind_kt=90).with_fixes(**radii_km)
    lat, lon = displace_position(storm.lat[-1], -50, radius_km * np.array([0.95, 1.5]), 0)
    sites = pd.DataFrame({"lat": lat, "lon": lon})
    [outlook] = run_track("cliper", tracks=storm, at="last", lead=6, members=40, sites=sites).outlooks
    assert outlook.sites["p34"].tolist() == pytest.approx([1, 0], abs=0.15)
    assert outlook.probability.sel(threshold_kt=34).interp(lat=lat[0], lon=lon[0]) > 0.5


def test_member_size_relaxes_from_observed_outer_isobar():
    def compute_median_roci_km(observed_km):
        storm = make_storm(15 + 0.1 * np.arange(9), -40, wind_kt=90).with_fixes(
            roci_km=np.full(9, observed_km)
        )
        members = run_track("cliper", tracks=storm, at="last", lead=120, members=20).outlooks[0].members
        return np.median(members.fixes["roci_km"].reshape(20, -1), axis=0)

    small_km, large_km = compute_median_roci_km(250.0), compute_median_roci_km(600.0)
    assert (small_km[0], large_km[0]) == pytest.approx((250, 600), rel=0.01)
    assert 1 < large_km[-1] / small_km[-1] < 1.2


def test_outlook_is_omitted_without_intensity():
    result = run_track("cliper", tracks=make_storm([10, 11], 140), at="last", members=5)
    assert not result.outlooks
    assert result.forecasts.wind_kt.isna().all()


def test_sites_require_single_init_time():
    with pytest.raises(TctError, match="pass at"):
        run_track("cliper", tracks=FIJI_TRACK, members=5, sites=SITES)
