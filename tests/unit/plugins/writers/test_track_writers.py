import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from python_calamine import CalamineWorkbook

from tctoolkit import TctError, Tracks, read_tracks, write_tracks
from tests.storms import assert_same_tracks, make_storm

ATLANTIC = make_storm(
    [26.5, 27.5], [-79, -81], "../A", name="=1+1", wind_kt=[100, 80], pressure_hpa=[950, np.nan], rmw_km=37.04
)
PACIFIC = make_storm([-16, -17], [179, -179], "B", "2002-02-01", wind_kt=50)
CATALOGUE = replace(Tracks.concat([ATLANTIC, PACIFIC]).with_storms(year=[3, 3]), years=10)


def test_cf_follows_the_contiguous_ragged_layout(tmp_path):
    dataset = xr.load_dataset(write_tracks(CATALOGUE.iterate_batches(1), tmp_path / "a.nc").path)
    assert (dataset.featureType, dataset.catalogue_years) == ("trajectory", 10)
    assert (dataset.track_id.cf_role, dataset.row_size.sample_dimension) == ("trajectory_id", "obs")
    assert set(dataset.wind_kt.coords) == {"time", "lat", "lon"}
    np.testing.assert_array_equal(dataset.time, CATALOGUE.time)


def test_storm_text_is_three_hourly_with_ten_minute_winds(tmp_path):
    rows = np.loadtxt(write_tracks(CATALOGUE.iterate_batches(1), tmp_path / "a.txt").path, delimiter=",")
    assert rows[0, :12] == pytest.approx([2, 9, 0, 0, 1, 26.5, 281, 950, 45.271, 37.04, 3, 0], abs=1e-3)
    assert 12 < rows[0, 12] < 22  # Grand Bahama's south-west shore
    assert rows[2, 11:].tolist() == [1, 0]
    assert rows[4, :7].tolist() == [2, 2, 1, 1, 4, -16.5, 180]


def test_storm_text_counts_observed_seasons_from_the_earliest(tmp_path):
    rows = np.loadtxt(write_tracks([PACIFIC, ATLANTIC], tmp_path / "a.txt").path, delimiter=",")
    assert rows[:, 0].tolist() == [0, 0, 0, 1, 1, 1]


def test_climada_sanitizes_file_names_and_fills_missing_pressure(tmp_path):
    directory = write_tracks(CATALOGUE, tmp_path / "tracks", format="climada").path
    first, _ = map(xr.load_dataset, sorted(directory.iterdir()))
    assert (first.sid, first.category, first.orig_event_flag) == ("../A", 3, 0)
    assert first.radius_max_wind.values == pytest.approx([20, 20])
    assert first.time_step.values.tolist() == [6, 6]
    assert 960 < first.central_pressure[1] < 985


@pytest.mark.parametrize(
    ("years", "storm_years"),
    [(1, [1, 1, 1]), (20, [3, 7, 7]), (20, [1, 20, 20]), (1000, [9, 9, 9]), (10_000, [1, 9999, 10_000])],
)
def test_climada_dates_span_the_catalogue_years(tmp_path, years, storm_years):
    starts = ["2001-09-01", "2000-12-31T12", "2001-12-31T18"]
    storms = Tracks.concat([make_storm([24, 25, 26], -80, start, start, wind_kt=90) for start in starts])
    catalogue = replace(storms.with_storms(year=storm_years), years=years)
    directory = write_tracks(catalogue.iterate_batches(1), tmp_path / "tracks", format="climada").path
    seconds = np.array([xr.load_dataset(path, decode_times=False).time for path in directory.iterdir()])
    calendar_years = seconds.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
    # CLIMADA 6.1: the frequency is 1 / this span, and the first fix of each track becomes a `datetime`.
    assert np.ptp(calendar_years) + 1 == years
    assert 1 <= calendar_years[:, 0].min() <= calendar_years[:, 0].max() <= 9999
    assert np.diff(seconds).tolist() == [[6 * 3600] * 2] * 3


def test_climada_refuses_more_years_than_its_dates_can_span(tmp_path):
    with pytest.raises(TctError, match="10,001 years"):
        write_tracks(replace(CATALOGUE, years=10_001), tmp_path / "tracks", format="climada")


def test_geojson_has_a_feature_per_storm(tmp_path):
    first, second = json.loads(write_tracks(CATALOGUE, tmp_path / "a.geojson").path.read_text())["features"]
    assert first["geometry"]["coordinates"] == [[-79, 26.5], [-81, 27.5]]
    assert first["properties"]["pressure_hpa"] == [950, None]
    assert first["properties"]["time"][1] == "2001-09-01T06:00:00Z"
    assert second["geometry"]["type"] == "MultiLineString"


@pytest.mark.parametrize("name", ["a.nc", "a.csv", "a.parquet", "a.geojson"])
def test_write_tracks_replaces_a_file_only_with_force(tmp_path, name):
    (path := tmp_path / name).write_text("user content")
    with pytest.raises(TctError, match="force=True"):
        write_tracks(CATALOGUE, path)
    assert write_tracks(PACIFIC, path, force=True).storms == 1
    with pytest.raises(TctError, match="force=True"):  # the user may have edited it since
        write_tracks(CATALOGUE, path)


def test_storm_text_does_not_count_unselected_seasons_as_empty_years(tmp_path):
    path = write_tracks(read_tracks(seasons="2001:2005:2"), tmp_path / "odd.txt").path
    assert read_tracks(path).years == 3


def test_write_tracks_leaves_no_file_after_a_failure(tmp_path):
    def generate_chunks():
        yield CATALOGUE
        raise TctError("bad row")

    with pytest.raises(TctError, match="bad row"):
        write_tracks(generate_chunks(), tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_cf_uses_only_types_of_its_declared_version_and_names_every_variable(tmp_path):
    dataset = xr.load_dataset(write_tracks(CATALOGUE, tmp_path / "a.nc").path, decode_cf=False)
    assert dataset.Conventions == "CF-1.8"
    assert {variable.dtype.str[1:] for variable in dataset.variables.values()} == {"S1", "i4", "f8"}
    assert all(
        {"long_name", "standard_name"} & set(variable.attrs) for variable in dataset.variables.values()
    )
    assert read_tracks(tmp_path / "a.nc").storms["year"].dtype == np.int64
    with_int64 = write_tracks(CATALOGUE.with_fixes(serial=np.arange(4) + 2**40), tmp_path / "b.nc").path
    assert xr.load_dataset(with_int64).Conventions == "CF-1.9"


def test_xlsx_has_a_row_per_fix_with_text_unchanged(tmp_path):
    path = write_tracks(CATALOGUE.iterate_batches(1), tmp_path / "a.xlsx").path
    header, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    table = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert (table["name"], table["lon"]) == (("=1+1", "=1+1", "", ""), (-79, -81, 179, -179))
    assert table["catalogue_years"] == (10,) * 4


@pytest.mark.parametrize("start", ["1851-06-25", "2001-09-01"])
def test_xlsx_catalogue_reads_back(tmp_path, start):
    storm = make_storm([26.5, 27.5], [-79, -81], "007", start, name="=1+1", wind_kt=[100.5, np.nan])
    catalogue = replace(storm.with_storms(year=[3]), years=10)
    assert_same_tracks(read_tracks(write_tracks(catalogue, tmp_path / "a.xlsx").path), catalogue)
