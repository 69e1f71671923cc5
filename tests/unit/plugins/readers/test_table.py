import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError, read_tracks
from tctoolkit.reading import opening, stream_tracks
from tctoolkit.runtime import limits
from tctoolkit_plugins.readers._parsing import cells
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import TABLE, format_times, read_content

BASE_COLUMNS = {
    "id": ["A", "A"],
    "time": ["2005-08-28 06:00", "2005-08-28 12:00"],
    "lat,lon": ["25,-86", "26,-87"],
}


def format_table(header, *rows, replacing=None):
    """Format two fixes as CSV, with the columns `header` added and the base column `replacing` removed."""
    columns = {title: values for title, values in BASE_COLUMNS.items() if title != replacing} | {header: rows}
    return "\n".join(map(",".join, [columns, *zip(*columns.values(), strict=True)])) + "\n"


@pytest.mark.parametrize(
    ("title", "cell", "wind_kt"),
    [
        ("Wind (m/s)", "51.4444", 100),
        ("vmaxms", "51.4444", 100),
        ("wind10 (m s**-1)", "51.4444", 100),
        ("windspeed_kmh", "185.2", 100),
        ("MaxWind_mph", "115.078", 100),
        ("Wind", "115.078 mph", 100),
        ("Maximum Sustained Wind Speed (knots)", "100", 100),
        ("Vmax 10-min (kt)", "93", 100),
        ("Wind (ten-minute kt)", "93", 100),
        ("wind_ms", "-99", np.nan),
        ("Gust (kt)", "100", np.nan),
        ("3-second wind (kt)", "100", np.nan),
        ("Forward speed (kt)", "10", np.nan),
    ],
)
def test_table_converts_wind_to_one_minute_knots(tmp_path, title, cell, wind_kt):
    np.testing.assert_allclose(
        read_content(tmp_path, format_table(title, cell, cell)).wind_kt, wind_kt, atol=0.01
    )


@pytest.mark.parametrize("cell", ["1004", "100400", "100.4", "29.648", '"1,004"', "1.004", "1004 mb"])
def test_table_infers_pressure_unit(tmp_path, cell):
    actual = read_content(tmp_path, format_table("Pressure", cell, "-999")).pressure_hpa
    np.testing.assert_allclose(actual, [1004, np.nan], atol=0.01)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("time", "2005-08-28T16:00+10:00", "2005-08-28T12:00:00.000Z"),
        ("DTG", "2005082806", "2005082812.0"),
        ("time", "8/28/2005 6:00:00 AM", "8/28/2005 12:00:00 PM"),
        ("Time (dd.mm.yyyy hh.mm)", "28.08.2005 06.00", "28.08.2005 12.00"),
        ("time", '"28 Aug 2005 06:00:00 GMT"', "28 August 2005 12:00"),
        ("date,time", "20050828,600", "20050828,1200"),
        ("Date,UTC", "2005-08-28,06", "2005-08-28,12Z"),
        ("date,time", "2005-08-28,1899-12-30 06:00", "2005-08-28,1899-12-30 12:00"),
        ("YYYY,MM,DD,HH", "2005,8,28,6", "2005,Aug,28,12"),
        ("time,timezone", "2005-08-28 06:00,UTC", "2005-08-28 12:00,"),
    ],
)
def test_table_parses_unambiguous_time_formats(tmp_path, header, first, second):
    actual = read_content(tmp_path, format_table(header, first, second, replacing="time"))
    assert format_times(actual) == ["2005-08-28T06:00", "2005-08-28T12:00"]


@pytest.mark.parametrize(
    ("header", "first", "second", "settings"),
    [
        ("time", "08/09/2005 06:00", "08/09/2005 12:00", {"time_format": "day-first"}),
        ("time", "09/08/2005 06:00", "09/08/2005 12:00", {"time_format": "month-first"}),
        ("time", "38603.25", "38603.5", {"time_format": "excel"}),
        ("time", "05090806", "05090812", {"time_format": "%y%m%d%H"}),
        ("Time (HKT)", "2005-09-08 14:00", "2005-09-08 20:00", {"utc_offset_hours": 8}),
        ("Time (local)", "2005-09-08 14:00", "2005-09-08 20:00+08:00", {"utc_offset_hours": 8}),
        ("time,tz", "2005-09-08 02:00,EDT", "2005-09-08 12:00,UTC", {"utc_offset_hours": -4}),
    ],
)
def test_table_error_for_ambiguous_time_names_setting(tmp_path, header, first, second, settings):
    text = format_table(header, first, second, replacing="time")
    with pytest.raises(TctError, match=rf"input.txt, line \d: .*the setting table.{next(iter(settings))}"):
        read_content(tmp_path, text)
    assert format_times(read_content(tmp_path, text, table=settings)) == [
        "2005-09-08T06:00",
        "2005-09-08T12:00",
    ]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("lat,lon", "15.5S,170.25W", "16°S,171°W"),
        ("lat,lon", "15°30'S,170°15'W", "16,171"),
        ("lat,lon", "−15.5,189.75", "–16,189"),
        ("Lat (°S),Lon (°W)", "15.5,170.25", "16,171"),
        ("lat,N/S,lon,E/W", "15.5,S,170.25,W", "16,south,171,west"),
        ("lat,,lon,", "15.5,S,170.25,W", "16,S,171,W"),
        ("eye_lon,eye_lat,direction", "-170.25,-15.5,S", "-171,-16,S"),
    ],
)
def test_table_parses_unambiguous_position_formats(tmp_path, header, first, second):
    actual = read_content(tmp_path, format_table(header, first, second, replacing="lat,lon"))
    assert (actual.lat.tolist(), actual.lon.tolist()) == ([-15.5, -16], [-170.25, -171])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (format_table("wind", "50", "60"), r"line 1: column 'wind' names no known unit.*table.wind_unit"),
        (format_table("Wind (Beaufort)", "9", "10"), "names no known unit"),
        (format_table("wind (0.1 m/s)", "50", "60"), "unknown unit"),
        (format_table("wind_kt (m/s)", "50", "60"), "unknown unit, or two"),
        (format_table("Viento (km/h)", "50", "60"), r"may be the wind.*table.columns=wind"),
        (format_table("wind", "50 mph", "60 kt"), "line 2: wind '50 mph' is not a number"),
        (format_table("wind_kt", "50 mph", "60 mph"), "line 2: wind_kt '50 mph' is not a number"),
        (
            format_table("wind_ms", "50", "160"),
            r"line 3 \(A\): a wind of 311.\d+ kt is impossible.*wind_unit",
        ),
        (format_table("usa_wind_kt,wmo_wind_kt", "1,2", "3,4"), "both .* may be the wind"),
        (
            format_table("lat,lon", "25,-80", "95,-81", replacing="lat,lon"),
            "line 3 .* latitude of 95 is impossible",
        ),
        (format_table("lon,lat", "25,-60", "26,-61", replacing="lat,lon"), "swapped"),
        (format_table("x (km),y (km)", "50,28", "51,29", replacing="lat,lon"), "unknown unit"),
        (format_table("year,month,day,hour", "98,8,2,6", "98,8,2,12", replacing="time"), "two digits"),
        (format_table("time", "8/28/05 6:00", "8/28/05 12:00", replacing="time"), "two-digit year"),
        (format_table("time", "2005-02-28", "2005-02-30", replacing="time"), "line 3: there is no such date"),
        (
            format_table("date", "2005-02-28", "2005-02-28", replacing="time"),
            "line 3 .* another position at the same time",
        ),
        (format_table("note", "a", "b,c"), "line 3: it has 6 cells where 5"),
        (format_table("wind_kt", "50", "60")[:-5], "line 3: the file is cut short"),
        (
            format_table("wind_kt", "50", "60") + format_table("wind_mph", "5", "6"),
            "line 4: this header has 'wind_mph'",
        ),
        ("time,lat,lon\n2005-08-28 06:00,25,-86\n2005-08-28 12:00,15,-40\n", "line 3: .*columns=storm_id"),
        (TABLE.encode("utf-16-le"), "save the table as CSV UTF-8"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
)
def test_table_error_names_cause(tmp_path, text, cause):
    with pytest.raises(TctError, match=cause):
        read_content(tmp_path, text)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "sep=|\n" + text.replace(",", "|"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", ",,\r\n"),
        lambda text: "Storms by time, lat, lon, wind\n" + text.replace(",", ";"),
        lambda text: "# Checked, twice\n\n" + text + ",,,,,,\n# the end\nSource: invented\n",
        lambda text: text + text,
        lambda text: text.replace("AL412001", "al412001").replace("al412001", "AL412001", 1),
        lambda text: "© 2001\n".encode("cp1252") + text.encode(),
    ],
)
def test_table_dialects_give_identical_tracks(tmp_path, transform):
    assert_same_tracks(read_content(tmp_path, transform(TABLE)), read_content(tmp_path, TABLE))


def test_table_reads_units_row(tmp_path):
    text = "time,lat,lon,wind\nUTC,deg S,deg E,km/h\n2005-02-28 06:00,15,150,185.2\n"
    actual = read_content(tmp_path, text)
    assert (actual.lat[0], actual.wind_kt[0]) == (-15, pytest.approx(100))
    with pytest.raises(TctError, match="line 5: this header has 'kt'"):
        read_content(tmp_path, text + text.replace("km/h", "kt"))


@pytest.mark.parametrize(
    ("title", "labels", "sizes"),
    [
        ("name", ["Ann", "", "", "Bob"], [3, 1]),
        ("name", ["Ann", "ANN", "ann", ""], [3, 1]),
        ("id", ["1", "2", "3", "4"], [3, 1]),
        ("storm_number", ["1", "2", "3", "4"], [1, 1, 1, 1]),
        ("id,storm", ["1,Ann", "2,Bob", "3,Bob", "4,Bob"], [1, 2, 1]),
    ],
)
def test_table_groups_rows_into_storms(tmp_path, title, labels, sizes):
    times = ["2005-08-28 00:00", "2005-08-28 06:00", "2005-08-28 12:00", "2005-10-01 00:00"]
    rows = [f"{label},{time},25,-80\n" for label, time in zip(labels, times, strict=True)]
    assert read_content(tmp_path, f"{title},time,lat,lon\n" + "".join(rows)).sizes.tolist() == sizes


def test_table_reads_data_frame_and_parquet_like_csv(tmp_path):
    expected = read_content(tmp_path, TABLE)
    frame = pd.read_csv(tmp_path / "input.txt")
    frame["time"] = pd.to_datetime(frame["time"], utc=True).dt.tz_convert("Asia/Manila")
    frame.to_parquet(tmp_path / "table")
    assert_same_tracks(read_tracks(frame.set_index("time")), expected)
    assert_same_tracks(read_tracks(tmp_path / "table", settings={"table": {"utc_offset_hours": 8}}), expected)


def test_table_streams_whole_storms_and_requires_sorted_large_input(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSORTED_ROWS", limits.Limit(20, "rows"))
    monkeypatch.setattr(cells, "_ROWS_PER_CHUNK", 10)
    monkeypatch.setattr(opening, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr("tctoolkit.reading.sources._HASH_RUN_LENGTH", 5)
    rows = [f"S{storm},2005-08-28 0{hour}:00,25,-80\n" for storm in range(20) for hour in range(3)]
    (path := tmp_path / "large.csv").write_text("id,time,lat,lon\n" + "".join(rows))
    chunks = list(stream_tracks(path))
    assert len(chunks) > 2
    assert np.concatenate([chunk.sizes for chunk in chunks]).tolist() == [3] * 20
    with pytest.raises(TctError, match="'S0' are not contiguous"):
        read_content(tmp_path, path.read_text() + rows[0])


@pytest.mark.parametrize(("names", "line"), [(['"WEST', "WEST", "WEST"], 2), (["ANA", '"', '"'], 3)])
def test_read_tracks_reports_the_line_of_a_stray_quote(tmp_path, names, line):
    rows = [f"{name},2001-09-1{day} 12:00,2{day},-76\n" for day, name in enumerate(names)]
    (path := tmp_path / "tracks.csv").write_text("name,time,lat,lon\n" + "".join(rows))
    with pytest.raises(TctError, match=f"line {line}: a quotation mark"):
        read_tracks(path)


INTENSITY_TABLE = """id,time,lat,lon,{}
A,2005-08-28 00:00,25,-86,{}
A,2005-08-28 06:00,25,-87,{}
A,2005-08-28 12:00,25,-88,{}
A,2005-08-28 18:00,25,-89,{}
"""


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["INTENSITY", 35, 50, 65, 90], "'INTENSITY' names no known unit"),
        (["Druck", 1004, 996, 984, 968], "'Druck' may be the pressure"),
        (["Luftdruck (hPa)", 1004, "", "", ""], "may be the pressure"),
        (["mslp,Fuerza", "1004,35", "996,50", "984,65", "968,90"], "'Fuerza' may be the wind"),
        (["tokyo_wind_kt", 35, 50, 65, 90], "10 minutes.*wind_minutes"),
    ],
)
def test_table_rejects_unrecognized_measurement(tmp_path, columns, cause):
    with pytest.raises(TctError, match=cause):
        read_content(tmp_path, INTENSITY_TABLE.format(*columns))


@pytest.mark.parametrize("title", ["R34 (km)", "Radius", "Gust (kt)", "wind_850", "Outer pressure"])
def test_table_warns_of_unread_measurement(tmp_path, caplog, title):
    read_content(tmp_path, format_table(f"wind_kt,mslp,{title},note", "50,990,70,1", "60,980,80,2"))
    assert f"not read: {title!r}. " in caplog.text


def test_table_names_unread_numeric_columns_only_if_intensity_is_missing(tmp_path, caplog):
    text = format_table("mslp,Intensity", "990,1", "980,2")
    read_content(tmp_path, text, table={"columns": "wind="})
    assert not caplog.text
    assert np.isnan(read_content(tmp_path, text).wind_kt).all()
    assert "no wind under a known title, and these columns are not read: 'Intensity'" in caplog.text


def test_table_reads_rmw_under_descriptive_title(tmp_path):
    tracks = read_content(tmp_path, format_table("Estimated radius of max. winds (nm)", "10", "999"))
    np.testing.assert_array_equal(tracks.fixes["rmw_km"], [18.52, np.nan])


@pytest.mark.parametrize("fill", ["9999.9", "99999", "-9999.99", "32767", "1e20", "9.96921e36", "-888"])
def test_table_masks_fill_values(tmp_path, fill):
    tracks = read_content(tmp_path, format_table("wind_ms,mslp,rmw_km", "30,999.9,20", ",".join([fill] * 3)))
    assert tracks.pressure_hpa[0] == 999.9
    assert np.isnan([tracks.wind_kt[1], tracks.pressure_hpa[1], tracks.fixes["rmw_km"][1]]).all()


@pytest.mark.parametrize(
    ("template", "hour_and_minute"),
    [
        ("Tracks (all times UTC+5:30)\n{}", "00:30"),
        ("{}\n# Time zone: GMT-4\n", "10:00"),
        ("Issued 5 PM EDT. All times are UTC\n{}", "06:00"),
        ("Best estimate of the local authority\n{}", "06:00"),
    ],
)
def test_table_applies_time_zone_of_note(tmp_path, template, hour_and_minute):
    text = template.format(format_table("wind_kt", "50", "60"))
    assert format_times(read_content(tmp_path, text))[0] == f"2005-08-28T{hour_and_minute}"


@pytest.mark.parametrize("note", ["Times in AEST", "All times are local", "Export time 10:15 UTC+2"])
def test_table_rejects_note_with_unknown_offset_unless_times_state_their_zone(tmp_path, note):
    text = f"{note}\n" + format_table("wind_kt", "50", "60")
    with pytest.raises(TctError, match="time zone other than UTC"):
        read_content(tmp_path, text)
    assert format_times(read_content(tmp_path, text.replace(":00,", ":00Z,")))[0] == "2005-08-28T06:00"
    assert format_times(read_content(tmp_path, text, table={"utc_offset_hours": 0}))[0] == "2005-08-28T06:00"


def test_table_rejects_time_zone_in_column_title(tmp_path):
    with pytest.raises(TctError, match="'Time JST' suggests a time zone"):
        read_content(
            tmp_path, format_table("Date,Time JST", "2005-08-28,9", "2005-08-29,9", replacing="time")
        )


def test_table_applies_averaging_period_of_note(tmp_path):
    text = format_table("wind_kt", "93", "93")
    assert read_content(tmp_path, f"Ten-minute mean winds\n{text}").wind_kt[0] == pytest.approx(100)
    assert read_content(tmp_path, f"Winds every 10 minutes\n{text}").wind_kt[0] == 93
    assert read_content(tmp_path, f"10-min winds\n{text}", table={"wind_minutes": 1}).wind_kt[0] == 93
    with pytest.raises(TctError, match="1 and 10 minutes"):
        read_content(tmp_path, f"10-min winds converted to 1-min\n{text}")


@pytest.mark.parametrize(
    "dates", [("9/12/2001", "13/09/2001"), ("12/9/2001", "9/13/2001"), ("2001-12-09", "13/09/2001")]
)
def test_table_rejects_mixed_date_order(tmp_path, dates):
    with pytest.raises(TctError, match=r"line 2: .* mix both orders"):
        read_content(tmp_path, format_table("date", *dates, replacing="time"))


def test_table_reads_single_quoted_cells(tmp_path):
    tracks = read_content(tmp_path, "'name','time','lat','lon'\n'Ann, 2nd','2005-08-28 06:00',25,-86\n")
    assert tracks.storms["name"].tolist() == ["Ann, 2nd"]
    assert read_content(tmp_path, format_table("name", "'Eua", "'Eua")).storms["name"].tolist() == ["'Eua"]


def test_table_reads_data_frame_with_unread_columns_of_any_type(tmp_path):
    frame = pd.DataFrame({"time": ["2005-08-28"], "lat": [25], "lon": [-86], "tags": [["a"]]})
    frame = frame.assign(kind=pd.Categorical(["x"]), age=pd.Timedelta(hours=1), is_final=True)
    frame.to_parquet(tmp_path / "a.parquet")
    assert_same_tracks(read_tracks(frame).with_storms(storm_id=["a"]), read_tracks(tmp_path / "a.parquet"))
