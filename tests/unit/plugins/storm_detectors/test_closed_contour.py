import numpy as np
import pytest
import xarray as xr

from tctoolkit import detect
from tctoolkit.geo import compute_distance_km
from tctoolkit.testing import check_plugin
from tests.unit.plugins.storm_detectors.fields import create_low


def assert_detects(fields, lat, lon, tolerance_km=20):
    detections = detect(reanalysis=fields).detections
    assert len(detections) == 1
    assert compute_distance_km(lat, lon, detections.lat[0], detections.lon[0]) < tolerance_km


@pytest.mark.parametrize("name", ["closed-contour", "pressure-minimum", "cold-cloud", "center-network"])
def test_storm_detector_passes_conformance_check(name):
    check_plugin("storm-detector", name)


@pytest.mark.parametrize("lon_range", [(0, 360), (-180, 180)])
@pytest.mark.parametrize(("lat", "lon"), [(15.3, 179.8), (-20.4, -179.9), (12.2, 0.1), (-9.6, 77.7)])
def test_closed_contour_finds_center_once_anywhere_on_global_grid(lat, lon, lon_range):
    assert_detects(create_low(lat, lon, lon_range=lon_range), lat, lon)


@pytest.mark.parametrize(("step_deg", "tolerance_km"), [(0.1, 10), (0.25, 10), (2.5, 70)])
def test_closed_contour_refines_center_at_any_resolution(step_deg, tolerance_km):
    assert_detects(
        create_low(15.8, 131.7, step_deg=step_deg, lon_range=(115, 150)), 15.8, 131.7, tolerance_km
    )


@pytest.mark.parametrize(
    ("properties", "count"),
    [
        ({"depth_hpa": 2.2}, 1),
        ({"depth_hpa": 1.9}, 0),
        ({"vorticity": 3.7e-5}, 1),
        ({"vorticity": 3.3e-5}, 0),
        ({"vorticity": -2e-4}, 0),
        ({"warm_core_m": 6.5}, 1),
        ({"warm_core_m": 5.5}, 0),
        ({"warm_core_m": -20}, 0),
    ],
)
@pytest.mark.parametrize("lat", [-18, 18])
def test_closed_contour_applies_published_thresholds(lat, properties, count):
    assert (
        len(detect(reanalysis=create_low(lat, 130, lon_range=(110, 150), **properties)).detections) == count
    )


def test_closed_contour_rejects_open_trough():
    fields = create_low(15, 130, depth_hpa=1)
    fields["msl"] -= 800 * np.exp(-(((fields.latitude - 15) / 3) ** 2))
    assert detect(reanalysis=fields).detections.empty


def test_closed_contour_follows_weak_low_and_obeys_settings():
    fields = create_low(-18 - 0.5 * np.arange(7), 130, depth_hpa=[0.5, 1.5, 8, 8, 1.5, 1.2, 0.5])
    result = detect(reanalysis=fields)
    assert result.tracks.fixes["probability"].tolist() == [0, 1, 1, 0, 0]
    assert result.tracks.pressure_hpa.min() == pytest.approx(1002, abs=0.3)
    assert detect(reanalysis=fields, settings={"closed-contour": {"weak_fraction": 0.1}}).tracks.sizes == 7


def convert_to_cmip(fields):
    fields = fields.assign(zg=fields.z / 9.80665).drop_vars("z").rename(msl="psl", level="plev")
    return fields.assign_coords(plev=("plev", fields.plev.values * 100.0, {"units": "Pa"})).convert_calendar(
        "360_day", align_on="year"
    )


def convert_to_suffixed_names(fields):
    return xr.Dataset({"SLP": fields.msl / 100, "VORT850": fields.vo.sel(level=850, drop=True)})


def convert_to_700_hpa_height(fields):
    return (fields[["z", "vo"]].sel(level=[850]) + xr.Dataset({"z": 16000, "vo": 0})).assign_coords(
        level=[700]
    )


@pytest.mark.parametrize("convert", [convert_to_cmip, convert_to_suffixed_names, convert_to_700_hpa_height])
def test_closed_contour_reads_model_layouts(convert, tmp_path):
    for vorticity, count in [(2e-4, 1), (-2e-4, 0)]:
        path = tmp_path / f"{count}.nc"
        convert(create_low(15, 130, vorticity=vorticity, lon_range=(110, 150))).to_netcdf(path)
        tracks = detect(reanalysis=path).tracks
        assert tracks.pressure_hpa.tolist() == pytest.approx([1000] * count, abs=2.5)


@pytest.mark.parametrize(("rotation", "count"), [(1, 1), (-1, 0)])
def test_closed_contour_derives_vorticity_from_separate_wind_files(tmp_path, rotation, count):
    fields = create_low(15, 130, lon_range=(110, 150))
    fields[["msl"]].to_netcdf(tmp_path / "msl.nc")
    stream_function = rotation * 0.05 * fields.msl.expand_dims(level=[850])
    (-stream_function.differentiate("latitude")).to_dataset(name="u").to_netcdf(tmp_path / "u.nc")
    stream_function.differentiate("longitude").to_dataset(name="v").to_netcdf(tmp_path / "v.nc")
    assert len(detect(reanalysis=tmp_path).detections) == count
