import numpy as np
import pytest
import xarray as xr

from tctoolkit import TctError, read_tracks, write_tracks
from tests.storms import assert_same_tracks, make_storm
from tests.unit.reading.samples import format_times, write_netcdf

IDS = ("track", ["A", "B"], {"cf_role": "trajectory_id"})
HOURS = {"units": "hours since 2001-09-01"}


def build_fix_variables(dimension_names, hours, lat, time_attributes=HOURS):
    return {
        "t": (dimension_names, hours, {"standard_name": "time", **time_attributes}),
        "lat": (dimension_names, lat),
        "lon": (dimension_names, lat),
        "wind": (dimension_names, lat, {"units": "m s-1"}),
    }


LAYOUTS = {
    "contiguous": (
        {"obs": 3},
        {
            "n": ("track", [2, 1], {"sample_dimension": "obs"}),
            **build_fix_variables("obs", [0, 6, 0], [20, 21, 30]),
        },
    ),
    "indexed": (
        {"obs": 3},
        {
            "i": ("obs", [0, 1, 0], {"instance_dimension": "track"}),
            **build_fix_variables("obs", [0, 0, 6], [20, 30, 21]),
        },
    ),
    "padded": ({"obs": 2}, build_fix_variables("track obs", [[0, 6], [0, -9999]], [[20, 21], [30, -9999]])),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cf_reads_every_trajectory_layout(tmp_path, layout):
    dimensions, variables = LAYOUTS[layout]
    actual = read_tracks(write_netcdf(tmp_path / "a", {"track": 2, **dimensions}, label=IDS, **variables))
    assert (actual.storm_id.tolist(), actual.lat.tolist()) == (["A", "B"], [20, 21, 30])
    assert format_times(actual) == ["2001-09-01T00:00", "2001-09-01T06:00", "2001-09-01T00:00"]
    assert actual.wind_kt * 0.514444 == pytest.approx([20, 21, 30], rel=1e-5)


def test_cf_decodes_noleap_calendar(tmp_path):
    noleap = {"units": "days since 2004-02-28", "calendar": "noleap"}
    path = write_netcdf(
        tmp_path / "a", {"obs": 2}, **build_fix_variables("obs", [0.5, 1.5], [20, 21], noleap)
    )
    assert format_times(read_tracks(path)) == ["2004-02-28T12:00", "2004-03-01T12:00"]


def test_cf_reads_averaging_period_from_long_name(tmp_path):
    wind = ("obs", [93], {"units": "knots", "long_name": "10-minute mean wind"})
    path = write_netcdf(tmp_path / "a", {"obs": 1}, **build_fix_variables("obs", [0], [20]) | {"wind": wind})
    assert read_tracks(path).wind_kt == pytest.approx([100])


def test_cf_rejects_truncated_classic_file(tmp_path):
    path = write_netcdf(tmp_path / "a", {"obs": 2}, **build_fix_variables("obs", [0, 6], [20.0, 21.0]))
    xr.load_dataset(path).to_netcdf(path, format="NETCDF3_CLASSIC")
    assert len(read_tracks(path).time) == 2
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(TctError, match="cut short"):
        read_tracks(path)


def test_cf_reads_file_that_is_open_in_xarray(tmp_path):
    path = write_tracks(make_storm([20, 21], -60, name="Ann"), tmp_path / "a.nc").path
    with xr.open_dataset(path) as dataset:
        for _ in range(3):
            assert read_tracks(path).storms["name"].tolist() == dataset["name"].values.tolist()


def test_cf_rejects_grid_and_inconsistent_counts(tmp_path):
    with pytest.raises(TctError, match="holds no tracks"):
        read_tracks(write_netcdf(tmp_path / "a", {"y": 1, "x": 1}, lat=("y", [1]), lon=("x", [1])))
    variables = LAYOUTS["contiguous"][1] | {"n": ("track", [2, 2], {"sample_dimension": "obs"})}
    with pytest.raises(TctError, match="does not add up"):
        read_tracks(write_netcdf(tmp_path / "b", {"track": 2, "obs": 3}, **variables))


@pytest.mark.parametrize("dimensions", ["a b", "b a"])
@pytest.mark.parametrize("second_start_h", [0, 240])
def test_cf_finds_time_dimension_from_the_times(tmp_path, dimensions, second_start_h):
    hours = np.array([[0, 6], [second_start_h, second_start_h + 6]])
    lat = np.array([[20, 21], [30, 31]])
    variables = build_fix_variables(dimensions, *((hours, lat) if dimensions == "a b" else (hours.T, lat.T)))
    variables["wind"] = ("a b", lat, {"units": "kt"})
    tracks = read_tracks(write_netcdf(tmp_path / "a", {"a": 2, "b": 2}, **variables))
    assert (tracks.sizes.tolist(), tracks.lat.tolist()) == ([2, 2], [20, 21, 30, 31])
    assert tracks.wind_kt.tolist() == tracks.lat.tolist()


def test_cf_reads_the_variables_that_the_user_names(tmp_path):
    variables = build_fix_variables("obs", [0], [20]) | {
        "v": ("obs", [10], {"units": "kt"}),
        "V": ("obs", [50], {"units": "kt"}),
        "eye": ("obs", [22], {"standard_name": "latitude"}),
        "valid": ("obs", [6], {"standard_name": "time", **HOURS}),
    }
    path = write_netcdf(tmp_path / "a", {"obs": 1}, **variables)
    tracks = read_tracks(path, settings={"cf": {"columns": "wind=V,lat=lat,lon=eye,time=valid"}})
    assert (tracks.wind_kt[0], tracks.lat[0], tracks.lon[0]) == (50, 20, 22)
    assert format_times(tracks) == ["2001-09-01T06:00"]


@pytest.mark.parametrize(("suffix", "reader"), [(".nc", "cf"), (".csv", "table")])
def test_column_setting_applies_to_native_file(tmp_path, suffix, reader):
    storm = make_storm([20, 21], -60, wind_kt=50).with_fixes(adjusted_kt=[60.0, 70.0])
    path = write_tracks(storm, tmp_path / f"a{suffix}").path
    assert read_tracks(path, settings={reader: {"columns": "wind=adjusted_kt"}}).wind_kt.tolist() == [60, 70]


def test_cf_rejects_wind_with_an_extra_dimension(tmp_path):
    variables = build_fix_variables("obs", [0], [20]) | {
        "wind": ("member obs", [[50], [60]], {"units": "kt"})
    }
    with pytest.raises(TctError, match="wind has the extra dimension member"):
        read_tracks(write_netcdf(tmp_path / "a", {"obs": 1, "member": 2}, **variables))


def test_cf_reads_climada_track_with_units_in_global_attributes(tmp_path):
    storm = make_storm([20, 21], -60, "AL01", name="Ann", wind_kt=50).with_fixes(rmw_km=[37.04, 37.04])
    tracks = read_tracks(write_tracks(storm, tmp_path / "climada", format="climada").path)
    assert (tracks.storm_id[0], tracks.storms["name"][0], tracks.wind_kt[0]) == ("AL01", "Ann", 50)
    assert tracks.fixes["rmw_km"] == pytest.approx([37.04, 37.04])


@pytest.mark.parametrize("storms_per_block", [1, 2, 3])
def test_cf_reads_same_tracks_in_any_blocks_of_storms(tmp_path, monkeypatch, storms_per_block):
    expected = read_tracks(seasons=2020).select(slice(7))
    write_tracks(expected, tmp_path / "tracks.nc")
    monkeypatch.setattr("tctoolkit_plugins.readers.cf._STORMS_PER_BLOCK", storms_per_block)

    assert_same_tracks(read_tracks(tmp_path / "tracks.nc"), expected)
