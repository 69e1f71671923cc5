"""Text encodings, workbooks and GIS files, as tracks and as sites."""

import io
import zipfile
from datetime import date, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pytest
import shapely
import xlsxwriter

from tctoolkit import TctError, read_tracks
from tctoolkit.reading import read_sites
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import HURDAT2, IBTRACS, TABLE, format_times, read_content

KML = """<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{}</Document></kml>"""
PLACEMARK = "<Placemark><name>{}</name>{}<Point><coordinates>{},0</coordinates></Point></Placemark>"
SITES = [["name", "lat", "lon"], ["Nouméa", -22.25, 166.5]]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def write_layer(path, geometries, crs="EPSG:4326", layer=None, **fields):
    table = pa.table({**fields, "geometry": shapely.to_wkb(geometries)})
    options = {"geometry_name": "geometry", "geometry_type": geometries[0].geom_type, "crs": crs}
    pyogrio.write_arrow(table, path, layer=layer, **options)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_read_tracks_decodes_text(tmp_path, encoding):
    text = "name,time,lat,lon\r\nZoë’s,2001-09-13 12:00,22°30'N,76.4°W\r\n"
    tracks = read_content(tmp_path, text.encode(encoding))
    assert (tracks.storms["name"][0], tracks.lat[0], tracks.lon[0]) == ("Zoë’s", 22.5, -76.4)
    assert_same_tracks(read_content(tmp_path, HURDAT2.encode(encoding)), read_content(tmp_path, HURDAT2))


@pytest.mark.parametrize("text", [TABLE, IBTRACS])
def test_read_tracks_reads_workbook_like_csv(tmp_path, text):
    frame = pd.read_csv(io.StringIO(text), keep_default_na=False)
    rows = [["Title"], [], frame.columns, *frame.to_numpy(object)]
    path = write_workbook(tmp_path / "a.xlsx", Notes=[["From the archive"]], Data=rows)
    assert_same_tracks(read_tracks(path), read_content(tmp_path, text))


def test_read_tracks_merges_sheets_with_date_and_time_cells(tmp_path):
    header = ["Name", "Date", "Time", "Lat", "Lon"]
    path = tmp_path / "a.xlsx"
    sheets = {
        name: [header, [name, date(2001, 9, day), time(18, 30), 22, -76]]
        for name, day in (("Ann", 4), ("Bo", 9))
    }
    tracks = read_tracks(write_workbook(path, **sheets))
    assert tracks.storm_id.tolist() == ["ANN", "BO"]
    assert format_times(tracks) == ["2001-09-04T18:30", "2001-09-09T18:30"]


def test_read_sites_selects_the_only_sheet_with_positions(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Cover=[["Client", "Acme"]], Sites=SITES)
    assert read_sites(path).to_numpy().tolist() == SITES[1:]
    with pytest.raises(TctError, match="sheet 'Old': sheet 'New' has such a table too"):
        read_sites(write_workbook(path, Old=SITES, New=SITES))
    with pytest.raises(TctError, match="sheet 'Sites', line 4: 'x' is not a latitude"):
        read_sites(write_workbook(path, Cover=[["a"]], Sites=[[], *SITES, ["Suva", "x", 178]]))


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson", ".zip"])
def test_read_tracks_reads_gis_points_like_csv(tmp_path, suffix):
    frame = pd.read_csv(io.StringIO(TABLE)).rename(columns={"pressure_hpa": "mslp"})
    points = shapely.points(frame.pop("lon"), frame["lat"])
    frame["lat"] = frame["lat"].round()
    (directory := tmp_path / "gis").mkdir()
    path = write_layer(directory / f"a{suffix.replace('.zip', '.shp')}", points, **frame.to_dict("list"))
    if suffix == ".zip":
        write_layer(directory / "line.shp", [shapely.LineString(points)], storm=["A"])
        with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
            for member in directory.iterdir():
                archive.write(member, f"tracks/{member.name}")
    for source in [path] if suffix == ".zip" else [path, directory]:
        assert_same_tracks(read_tracks(source), read_content(tmp_path, TABLE))


def test_read_sites_reprojects_and_locates_polygons(tmp_path):
    # In UTM zone 17N, this easting is the central meridian, 81°W, and northing 0 is the equator.
    footprint = shapely.box(499_990, -10, 500_010, 10)
    sites = read_sites(write_layer(tmp_path / "a.gpkg", [footprint], "EPSG:32617", name=["A"], value=[1.5]))
    np.testing.assert_allclose(sites[["lat", "lon", "value"]], [[0, -81, 1.5]], atol=1e-9)


def test_read_sites_joins_kmz_folders(tmp_path):
    placemarks = [PLACEMARK.format("Miami", "", "-80.2,25.8"), PLACEMARK.format("Suva", "", "178.4,-18.1")]
    with zipfile.ZipFile(path := tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", KML.format("".join(f"<Folder>{text}</Folder>" for text in placemarks)))
    assert read_sites(path).to_numpy().tolist() == [["Miami", 25.8, -80.2], ["Suva", -18.1, 178.4]]


def test_read_tracks_reads_kml_timestamps(tmp_path):
    times = [f"<TimeStamp><when>2001-09-13T{hour}:00:00+02:00</when></TimeStamp>" for hour in (14, 20)]
    tracks = read_content(
        tmp_path, KML.format("".join(PLACEMARK.format("A", text, "-76,22") for text in times))
    )
    assert format_times(tracks) == ["2001-09-13T12:00", "2001-09-13T18:00"]


def test_read_tracks_rejects_gis_file_with_only_lines(tmp_path):
    with pytest.raises(TctError, match="only lines"):
        read_tracks(write_layer(tmp_path / "a.gpkg", [shapely.LineString([(0, 0), (1, 1)])], name=["A"]))


@pytest.mark.parametrize("suffix", [".shp", ".dbf"])
def test_read_sites_rejects_truncated_shapefile(tmp_path, suffix):
    path = write_layer(tmp_path / "a.shp", shapely.points([1, 2, 3], 4), name=["A", "B", "C"])
    truncated_path = path.with_suffix(suffix)
    truncated_path.write_bytes(truncated_path.read_bytes()[:-30])
    with pytest.raises(TctError, match="cut short"):
        read_sites(path)
