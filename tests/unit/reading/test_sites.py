import pandas as pd
import pytest

from tctoolkit import TctError
from tctoolkit.reading import read_sites
from tctoolkit.runtime.limits import Limit


def read_sites_text(directory, text):
    (directory / "sites.csv").write_text(text, encoding="utf-8")
    return read_sites(directory / "sites.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nApia,-13.8,-171.75\n",
        "Our sites\n\nCity;Longitude;Latitude\n;;\nApia;188,25;-13,8\n",
        "site_name\tsite_lat\tsite_lon\nApia\t13°48'S\t171°45'W\n",
        "Address,Lat,NS,Lon,EW\nApia,13.8,S,171.75,W\nTotal,13.8,,171.75,\n",
        "name,lat,lon\nApia,-13.8,-171.75\nSource: a gazetteer\n",
        "name,lat,lon\nname,lat,lon\nApia,-13.8,-171.75",
    ],
)
def test_read_sites_accepts_common_dialects(tmp_path, text):
    assert read_sites_text(tmp_path, text).to_dict("records") == [
        {"site": "Apia", "lat": -13.8, "lon": -171.75}
    ]


def test_read_sites_keeps_every_row_and_column(tmp_path):
    actual = read_sites_text(
        tmp_path, "name,lat,lon,code,code\n#1 Main St,25,-80\nNan,19,101,007,8\n,1,2,,\n"
    )
    assert actual["site"].tolist() == ["#1 Main St", "Nan", "3"]
    assert actual.loc[1, ["code", "code-2"]].tolist() == ["007", "8"]


def test_read_sites_keeps_data_frame_dtypes():
    actual = read_sites(pd.DataFrame({"Latitude": [25], "Longitude": [280], "value": [1.5]}))
    assert actual.to_dict("records") == [{"site": "1", "lat": 25, "lon": -80, "value": 1.5}]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Miami,25.8N,80.2W\nTampa,27.9,82.5\n", "line 3: a longitude has no hemisphere"),
        ("Miami,25.8,-80.2\nTampa,,\n", "line 3: this site has no latitude"),
        ("Manila,121,14.6\n", "line 2: a latitude of 121 is impossible"),
        ("Miami,-80.2,25.8\n", "swapped"),
        ("Miami, FL,25.8,-80.2\n", "line 2: it has 4 cells where 3"),
        ("", "no sites"),
    ],
)
def test_read_sites_error_names_line_and_cause(tmp_path, rows, cause):
    with pytest.raises(TctError, match=cause):
        read_sites_text(tmp_path, "name,lat,lon\n" + rows)


def test_read_sites_enforces_site_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("tctoolkit.runtime.limits.MAX_SITES", Limit(2, "sites"))
    with pytest.raises(TctError, match="3 sites is past the limit"):
        read_sites_text(tmp_path, "lat,lon\n" + "1,2\n" * 3)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ('"Key West,24.6,-81.8,FL\nTampa,27.9,-82.5,FL\n', 2),
        ('"Miami,25.8,-80.2,FL\nTampa",27.9,-82.5,FL\n', 2),
        ('Miami,25.8,-80.2,FL\nTampa,27.9,-82.5,"\nNaples,26.1,-81.8,"\n', 3),
        ('Miami,25.8,-80.2,FL\n",25.9,-80.2,FL\n",26.0,-80.2,FL\n', 3),
        ('Miami,25.8,-80.2,FL\n",",26.0,-80.2\n', 3),
    ],
)
def test_read_sites_reports_the_line_of_a_stray_quote(tmp_path, rows, line, separator):
    with pytest.raises(TctError, match=f"line {line}: a quotation mark"):
        read_sites_text(tmp_path, f"name,lat,lon,state\n{rows}".replace(",", separator))


@pytest.mark.parametrize("name", ["Key West\nFL", "12 South St, Unit 4,\nMiami, FL, 33101", 'Pier "5", West'])
def test_read_sites_keeps_a_quoted_cell_in_the_first_row(tmp_path, name):
    text = pd.DataFrame({"name": [name, "Tampa"], "lat": [25, 28], "lon": [-80, -82]}).to_csv(index=False)
    assert read_sites_text(tmp_path, text)["site"].tolist() == [name, "Tampa"]


def test_read_sites_does_not_parse_a_site_without_position_as_units(tmp_path):
    with pytest.raises(TctError, match="line 2: this site has no latitude"):
        read_sites_text(tmp_path, "name,lat,lon\nKey West,,\nTampa,27.9,-82.5\n")


@pytest.mark.parametrize("title", ["Loc #", "LocNumber", "Building No.", "ID"])
def test_read_sites_prefers_unique_column(tmp_path, title):
    text = f"City,{title},lat,lon\nMiami,007,25,-80\nMIAMI,008,26,-80\nTotal,,51,-160\n"
    sites = read_sites_text(tmp_path, text)
    assert sites[["site", "City"]].to_numpy().tolist() == [["007", "Miami"], ["008", "MIAMI"]]


def test_read_sites_numbers_repeated_labels_if_no_column_is_unique(tmp_path, caplog):
    sites = read_sites_text(tmp_path, "City,lat,lon,value\nMiami,25,-80,1\nMiami,26,-80,2\n")
    assert sites["site"].tolist() == ["Miami", "Miami-2"]
    assert "line 3: no column is unique" in caplog.text


def test_read_sites_error_counts_all_invalid_rows(tmp_path):
    with pytest.raises(
        TctError, match=r"line 3: .* 7 rows have such an error: also line 5, 7, 9, 11 and 2 more"
    ):
        read_sites_text(tmp_path, "lat,lon,value,limit\n" + "25,-80,1,1\n,,2,2\n" * 7)


def test_read_sites_reads_thousands_separator_in_elevation(tmp_path):
    (path := tmp_path / "sites.csv").write_text('lat,lon,elevation_m\n18.1,-76.6,"1,200"\n')
    assert read_sites(path, numeric_ranges={"elevation_m": (-500, 9000)})["elevation_m"].tolist() == [1200]


def test_read_sites_refuses_failed_geocode(tmp_path):
    (path := tmp_path / "sites.csv").write_text("site,lat,lon\nA,18.1,-76.6\nB,0,0\n")
    with pytest.raises(TctError, match=r"line 3: .*at 0, 0"):
        read_sites(path)
