import zipfile

import numpy as np
import pytest
import xarray as xr

from benchmarks.archives import MockArchiveServer
from tctoolkit import TctError
from tctoolkit.scene import open_scenes
from tests.storms import make_storm
from tests.unit.scene.helpers import START_TIME, TIME_STEP, open_scene_at

CENTER = (-30, 1)
EARTH_RADIUS_M = 6371e3


def create_current_layout():
    """Solid-body rotation at 700 hPa and 3,100 m: u = 20 cos φ, so ζ = 40 sin φ / a."""
    lat, lon = np.arange(0, -61, -2.0), np.arange(0, 360, 2.0)
    axes = {
        "valid_time": START_TIME + TIME_STEP * np.arange(2),
        "pressure_level": [850.0, 700, 500],
        "latitude": lat,
        "longitude": lon,
    }
    level_factors = np.ones((2, 3, len(lat), len(lon)), np.float32) * np.float32([0.5, 1, 2])[:, None, None]
    fields = {
        "z": 30400.615 * level_factors,
        "u": 20 * np.cos(np.radians(lat))[:, None] * level_factors,
        "v": 0 * level_factors,
    }
    auxiliary_coordinates = {"number": 0, "expver": ("valid_time", ["0001", "0005"])}
    variables = {name: (tuple(axes), values) for name, values in fields.items()}
    return xr.Dataset(variables, axes | auxiliary_coordinates, {"GRIB_centre": "ecmf"})


def create_legacy_layout():
    return (
        create_current_layout()
        .drop_vars(["number", "expver"])
        .rename(valid_time="time", pressure_level="level")
    )


def write_packed(dataset, path):
    packing = {"z": (1.0, 38000.0), "u": (1e-3, 20.0), "v": (1e-3, 0.0)}
    encoding = {
        name: {"dtype": "int16", "scale_factor": scale, "add_offset": offset, "_FillValue": -32767}
        for name, (scale, offset) in packing.items()
    }
    dataset.to_netcdf(path, format="NETCDF3_64BIT", engine="netcdf4", encoding=encoding)


def write_mixed_expver(path):
    legacy = create_legacy_layout()
    parts = [legacy.where(legacy.time == time) for time in legacy.time.values]
    write_packed(xr.concat(parts, xr.DataArray([1, 5], dims="expver")), path)


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data_stream-oper_stepType-instant.nc", bytes(create_current_layout().to_netcdf()))
        rain = create_current_layout()[["v"]].rename(v="tp").assign_attrs(GRIB_centre="ecmf")
        archive.writestr("data_stream-oper_stepType-accum.nc", bytes(rain.to_netcdf()))


def write_file_per_variable(path):
    for name in "uvz":
        create_current_layout()[[name]].to_netcdf(path.with_stem(name))


def write_file_per_level_in_capitals(path):
    for level in (500, 700, 850):
        single_level = create_legacy_layout().sel(level=[level]).rename(z="Z", u="U", v="V").drop_attrs()
        single_level.to_netcdf(path.with_stem(str(level)))


def write_grib(path):
    eccodes, dataset = pytest.importorskip("eccodes"), create_current_layout()
    grid = {"Ni": 180, "Nj": 31, "iDirectionIncrementInDegrees": 2, "jDirectionIncrementInDegrees": 2}
    grid |= {"latitudeOfFirstGridPointInDegrees": 0, "latitudeOfLastGridPointInDegrees": -60}
    grid |= {"longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 358}
    with path.open("wb") as file:
        for time, level, variable in np.ndindex(2, 3, 3):
            message = eccodes.codes_grib_new_from_samples("regular_ll_pl_grib1")
            message_keys = {"dataDate": 20010901, "dataTime": 300 * time, "level": (850, 700, 500)[level]}
            eccodes.codes_set_key_vals(
                message, grid | message_keys | {"shortName": "zuv"[variable], "bitsPerValue": 16}
            )
            eccodes.codes_set_values(
                message, dataset["zuv"[variable]].values[time, level].ravel().astype(float)
            )
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)


def assert_solid_rotation(scene):
    values = scene.sample(START_TIME + TIME_STEP * np.arange(2), *CENTER, size_px=41).values
    assert np.isfinite(values[:, 1:]).all()
    expected = [40 * 0.5 / EARTH_RADIUS_M, 20 * np.sqrt(3) / 2, 3100]
    np.testing.assert_allclose(values[:, 1:, 20, 20], [expected] * 2, rtol=3e-3)


@pytest.mark.parametrize(
    "write_file",
    [
        lambda path: create_current_layout().to_netcdf(path),
        lambda path: write_packed(create_legacy_layout(), path),
        lambda path: write_packed(create_legacy_layout().sel(level=700, drop=True), path),
        write_mixed_expver,
        write_zip,
        write_file_per_variable,
        write_file_per_level_in_capitals,
        write_grib,
    ],
)
def test_era5_derives_analytic_fields_from_every_layout(tmp_path, write_file):
    write_file(tmp_path / "era5.nc")
    files_before = set(tmp_path.iterdir())
    assert_solid_rotation(open_scene_at(CENTER, None, tmp_path))
    assert set(tmp_path.iterdir()) == files_before


def test_era5_reads_arco_long_names():
    arco = create_legacy_layout().rename(z="geopotential", u="u_component_of_wind", v="v_component_of_wind")
    assert_solid_rotation(open_scene_at(CENTER, None, arco))
    arco.attrs = {"valid_time_start": "2001-09-01", "valid_time_stop": "2001-09-01T00"}
    assert len(open_scene_at(CENTER, None, arco).times) == 1


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (create_current_layout().sel(pressure_level=[850, 500]), "no 700 hPa level, only 850, 500"),
        (create_legacy_layout().sel(level=500, drop=True), "is at 6200 m"),
    ],
)
def test_era5_rejects_other_pressure_level(dataset, message):
    with pytest.raises(TctError, match=message):
        open_scene_at(CENTER, None, dataset)


@pytest.mark.parametrize(
    "write_file", [write_zip, write_grib, lambda path: write_packed(create_legacy_layout(), path)]
)
def test_era5_rejects_truncated_file(tmp_path, write_file):
    write_file(path := tmp_path / "era5.nc")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(TctError, match=r"era5\.nc: .*(truncated|cut short)"):
        open_scene_at(CENTER, None, path)


@pytest.fixture
def without_cds_key(tmp_path, monkeypatch):
    pytest.importorskip("cdsapi")
    monkeypatch.setenv("TCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "absent"))
    for name in ("CDSAPI_URL", "CDSAPI_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("lon", "west", "east"), [(140, 117, 161), (-179, -180, 180)])
def test_era5_orders_storm_area_once_per_month(without_cds_key, tmp_path, monkeypatch, lon, west, east):
    track = make_storm([-15, -16], [lon, lon - 1], start="2015-02-28T12:00", wind_kt=80)
    (simulated,) = open_scenes(track)
    with MockArchiveServer(simulated, tmp_path).run_in_background() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        scenes = [open_scenes(track, "simulated", "era5")[0] for _ in range(2)]
        actual, cached, expected = (
            scene.sample(track.time[1], -16, lon - 1).values[0] for scene in (*scenes, simulated)
        )
    assert server.cds_orders == [
        {
            "product_type": ["reanalysis"],
            "variable": ["geopotential", "u_component_of_wind", "v_component_of_wind"],
            "pressure_level": ["700"],
            "year": ["2015"],
            "month": ["02"],
            "day": ["28"],
            "time": ["06:00", "09:00", "12:00", "15:00", "18:00", "21:00"],
            "area": [6, west, -38, east],
            "data_format": "netcdf",
            "download_format": "unarchived",
        }
    ]
    np.testing.assert_array_equal(actual, cached)
    assert not np.array_equal(actual, expected)
    assert all(np.corrcoef(actual[field].ravel(), expected[field].ravel())[0, 1] > 0.8 for field in (1, 2, 3))


def test_era5_reports_missing_api_key(without_cds_key):
    with pytest.raises(TctError, match=r"\.cdsapirc"):
        open_scene_at(CENTER, "simulated", "era5").sample(START_TIME, *CENTER)
