import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tctoolkit import TctError, read_tracks
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import IBTRACS, format_times, read_content, write_ibtracs


def test_ibtracs_netcdf_drops_spurs_and_marks_interpolated_rows(tmp_path):
    actual = read_tracks(write_ibtracs(tmp_path / "a"), storm="other", settings={"ibtracs": {"radii": True}})
    assert actual.storm_id.tolist() == ["2004001S15178"]
    assert format_times(actual) == ["2004-01-01T00:00", "2004-01-01T03:00", "2004-01-01T06:00"]
    assert actual.lon == pytest.approx([179.4, 179.9, -179.7])
    assert actual.wind_kt == pytest.approx([50, 55, 60 / 0.93])
    assert actual.fixes["interpolated"].tolist() == [False, True, False]
    np.testing.assert_array_equal(
        [actual.fixes[f"r34_{side}_km"][0] for side in ("se", "nw")], [92.6, np.nan]
    )


def test_ibtracs_reads_single_storm_selected_with_xarray(tmp_path):
    xr.load_dataset(write_ibtracs(tmp_path / "a")).isel(storm=0).to_netcdf(tmp_path / "b")
    assert_same_tracks(read_tracks(tmp_path / "b"), read_tracks(tmp_path / "a"))


def test_ibtracs_agency_setting_selects_and_converts_winds(tmp_path):
    path = write_ibtracs(tmp_path / "a")
    actual = read_tracks(path, settings={"ibtracs": {"agency": "nadi"}})
    assert actual.wind_kt == pytest.approx(np.array([45, 50, 60]) / 0.93)
    with pytest.raises(TctError, match="no values of the agency tokyo"):
        read_tracks(path, settings={"ibtracs": {"agency": "tokyo"}})


@pytest.mark.parametrize(("agency", "wind_kt"), [("hurdat_atl", 93), ("newdelhi", 93), ("tokyo", 100)])
def test_ibtracs_wmo_wind_uses_period_of_its_agency(tmp_path, agency, wind_kt):
    text = f"SID,ISO_TIME,LAT,LON,WMO_WIND,WMO_AGENCY\nA,2001-09-13 12:00:00,20,130,93,{agency}\n"
    assert read_content(tmp_path, text).wind_kt == pytest.approx([wind_kt])


def test_ibtracs_copies_and_extracts_give_identical_tracks(tmp_path):
    expected = read_content(tmp_path, IBTRACS)
    assert expected.storms["basin"].tolist() == ["NA", "NA"]
    frame = pd.read_csv(io.StringIO(IBTRACS), skiprows=[1], keep_default_na=False, na_values=" ")
    for copy in (frame.to_parquet(), IBTRACS * 2, IBTRACS.replace("LON,LAT", "USA_LON,USA_LAT")):
        assert_same_tracks(read_content(tmp_path, copy), expected)


@pytest.mark.parametrize("broken", ["main,,996,50, 1", "main996,50, "])
def test_ibtracs_drops_malformed_row_and_warns(tmp_path, caplog, broken):
    assert read_content(tmp_path, IBTRACS.replace("main,996,50, ", broken)).sizes.tolist() == [4, 4]
    assert "line 4: too many or too few cells" in caplog.text


def test_ibtracs_rejects_wind_unit_other_than_knots(tmp_path):
    with pytest.raises(TctError, match=r"line 2: .* is not in knots"):
        read_content(tmp_path, IBTRACS.replace("kts", "m/s"))


def read_agency_winds(directory, **winds):
    """One storm with six-hourly fixes and the given columns."""
    length = len(next(iter(winds.values())))
    time = pd.date_range("2004-01-01", periods=length, freq="6h")
    frame = pd.DataFrame({"SID": "2004001S15178", "ISO_TIME": time, "LAT": -15, "LON": 178, **winds})
    return read_content(directory, frame.to_csv(index=False))


def test_ibtracs_keeps_agency_between_its_reports_and_extends_with_another(tmp_path):
    tracks = read_agency_winds(
        tmp_path, USA_WIND=[None, 50, None, 60, None], NEUMANN_WIND=[45, 80, 80, 80, 55]
    )
    np.testing.assert_array_equal(tracks.wind_kt, [45, 50, np.nan, 60, 55])


def test_ibtracs_avoids_a_jump_with_the_agency_that_covers_most_fixes(tmp_path):
    tracks = read_agency_winds(tmp_path, USA_WIND=[None, 35, None], BOM_WIND=[93, 93, 93])
    np.testing.assert_allclose(tracks.wind_kt, [100, 100, 100])


def test_ibtracs_keeps_and_reports_a_jump_that_no_agency_avoids(tmp_path, caplog):
    tracks = read_agency_winds(tmp_path, USA_WIND=[20, None, None], BOM_WIND=[None, 93, 93])
    np.testing.assert_allclose(tracks.wind_kt, [20, 100, 100])
    assert "in 1 storms the wind jumps by 20 kt" in caplog.text


def test_ibtracs_reads_rmw_of_the_chosen_agency(tmp_path):
    assert read_agency_winds(tmp_path, BOM_WIND=[93], BOM_RMW=[10]).fixes["rmw_km"].tolist() == [18.52]


@pytest.mark.parametrize(
    "header",
    [
        "Serial_Num,ISO_time,Latitude,Longitude,Wind(WMO),Pres(WMO),Track_type",
        "track_id,time,lat,lon,wmo_wind,wmo_pres,track_type",
        "SID,ISO_TIME,LAT,LON,WEL_WIND,WEL_PRES,TRACK_TYPE",
    ],
)
def test_ibtracs_recognizes_column_names_of_other_distributions(tmp_path, header):
    rows = "2004001S15178,2004-01-01,-15,178,93,950,main\n2004001S15179,2004-01-01,-15,179,93,950,split\n"
    tracks = read_content(tmp_path, f"{header}\n{rows}")
    assert (tracks.wind_kt.tolist(), tracks.pressure_hpa.tolist()) == ([pytest.approx(100)], [950])


def test_ibtracs_reads_transposed_netcdf(tmp_path):
    path, settings = write_ibtracs(tmp_path / "a"), {"ibtracs": {"radii": True}}
    xr.load_dataset(path).transpose().to_netcdf(tmp_path / "b")
    assert_same_tracks(read_tracks(tmp_path / "b", settings=settings), read_tracks(path, settings=settings))
