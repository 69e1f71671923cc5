"""CHAZ and MIT catalogues, with invented storms."""

import numpy as np
import pytest
import xarray as xr
from scipy.io import savemat

from tctoolkit import TctError, read_tracks

NAN = np.nan


@pytest.fixture(params=["as published", "transposed"])
def chaz_path(request, tmp_path):
    """Storms of 1991 and 1993, with two intensity members. The second storm develops only in the first."""
    dimensions = ("lifelength", "stormID")
    dataset = xr.Dataset(
        {
            "time": (dimensions, [[14998, 15720], [14998.25, -54786]]),
            "latitude": (dimensions, [[-10, 15], [-11, NAN]]),
            "longitude": (dimensions, [[179.5, 300], [180.5, NAN]]),
            "Mwspd": (("ensembleNum", *dimensions), [[[25, 40], [30, NAN]], [[25, NAN], [50, NAN]]]),
        }
    )
    (dataset.transpose() if request.param == "transposed" else dataset).to_netcdf(tmp_path / "chaz.nc")
    return tmp_path / "chaz.nc"


def test_chaz_gives_each_member_its_own_years(chaz_path):
    tracks = read_tracks(chaz_path)
    assert (tracks.years, tracks.storms["year"].tolist()) == (6, [1, 3, 4])
    assert (tracks.storm_id.tolist(), tracks.peak_wind_kt.tolist()) == (["0-0", "1-0", "0-1"], [30, 40, 50])
    assert (str(tracks.time[1]), tracks.lon[1]) == ("1991-01-24T06:00:00", -179.5)


def test_chaz_storms_per_year_determines_the_span(chaz_path):
    tracks = read_tracks(chaz_path, settings={"chaz": {"storms_per_year": 0.1}})
    assert (tracks.years, tracks.storms["year"].tolist()) == (30, [1, 11, 21])


def write_event_set(path, **changes):
    arrays = {
        "latstore": [[-10, -10.2, -10.4], [20, 20.2, 0]],
        "longstore": [[60, 60.2, 60.4], [280, 280.2, 0]],
        "vstore": [[30, 40, 50], [60, 70, 0]],
        "pstore": [[1000, 995, 990], [985, 980, 0]],
        "rmstore": [[80, 70, 60], [40, 30, 0]],
        "monthstore": [[2, 3, 3], [12, 1, 0]],
        "daystore": [[30, 1, 1], [31, 1, 0]],
        "hourstore": [[22, 0, 2], [22, 0, 0]],
        "freq": 0.5,
    } | changes
    savemat(path, {name: values for name, values in arrays.items() if values is not None})
    return path


def test_mit_event_set_spans_the_years_that_its_frequency_implies(tmp_path):
    tracks = read_tracks(write_event_set(tmp_path / "events.mat"))
    assert (tracks.years, tracks.sizes.tolist(), tracks.peak_wind_kt.tolist()) == (4, [3, 2], [50, 70])
    assert np.diff(tracks.time)[[0, 1, 3]].astype(int).tolist() == [7200] * 3
    assert (tracks.lon[3], tracks.fixes["rmw_km"][3]) == (-80, 40)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"freq": None}, r"mit\.storms_per_year"), ({"vstore": None}, "lacks vstore"), ({"pstore": 1}, "shape")],
)
def test_mit_rejects_an_incomplete_event_set(tmp_path, changes, cause):
    with pytest.raises(TctError, match=cause):
        read_tracks(write_event_set(tmp_path / "events.mat", **changes))


def test_mit_rejects_a_truncated_event_set(tmp_path):
    path = write_event_set(tmp_path / "events.mat")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TctError, match="cut short"):
        read_tracks(path)


def test_mit_netcdf_converts_winds_and_counts_empty_years(tmp_path):
    dimensions = ("n_trk", "time")
    xr.Dataset(
        {
            "lat_trks": (dimensions, [[15, 15.2], [20, NAN]]),
            "lon_trks": (dimensions, [[300, 299.8], [280, NAN]]),
            "vmax_trks": (dimensions, [[18, 33], [45, NAN]]),
            "tc_years": ("n_trk", [2020, 2022]),
            "tc_month": ("n_trk", [9.0, 7.0]),
        },
        {"time": [0.0, 3600.0], "year": [2020, 2021, 2022, 2023]},
    ).to_netcdf(tmp_path / "tracks.nc")
    tracks = read_tracks(tmp_path / "tracks.nc")
    assert (tracks.years, tracks.storms["year"].tolist()) == (4, [1, 3])
    assert tracks.wind_kt == pytest.approx([34.99, 64.15, 87.47], abs=0.01)
    assert str(tracks.time[1]) == "2001-09-01T01:00:00"
