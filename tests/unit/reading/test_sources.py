"""Compressed files, directories, merging and storm selection."""

import bz2
import gzip
import io
import lzma
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from tctoolkit import TctError, Tracks, read_tracks, write_tracks
from tctoolkit.runtime import limits
from tests.storms import assert_same_tracks, make_storm
from tests.unit.reading.samples import B_DECK, HURDAT2, IBTRACS, STORM, read_content


def create_zip(content, names=("a.txt",)):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress, create_zip])
def test_read_tracks_detects_compression_by_content(tmp_path, compress):
    compressed = compress(HURDAT2.encode())
    assert_same_tracks(read_content(tmp_path, compressed, "tracks.nc"), read_content(tmp_path, HURDAT2))
    with pytest.raises(TctError, match="damaged or cut short"):
        read_content(tmp_path, compressed[:-30])


@pytest.mark.parametrize(("names", "cause"), [(["xl/workbook.xml"], "damaged")])
def test_read_tracks_rejects_unsupported_zip(tmp_path, names, cause):
    with pytest.raises(TctError, match=cause):
        read_content(tmp_path, create_zip(HURDAT2, names))


def test_read_tracks_enforces_size_and_compression_limits(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_TRACK_FILE_BYTES.maximum + 1)
    with pytest.raises(TctError, match="bytes is past the limit"):
        read_tracks(tmp_path / "huge")
    with pytest.raises(TctError, match="times its packed size"):
        read_content(tmp_path, gzip.compress(b"0" * 2**22) * 20)


def test_read_tracks_skips_documents_but_not_invalid_data_in_directory(tmp_path, caplog):
    (tmp_path / "notes.md").write_text("The lat and lon are in degrees.\n")
    (tmp_path / "best.hurdat").write_text(HURDAT2)
    assert len(read_tracks(tmp_path)) == len(read_tracks(str(tmp_path / "b*"))) == 2
    assert "skipped files without tracks: notes.md" in caplog.text
    (tmp_path / "more.csv").write_text("a,b\n1,2\n")
    with pytest.raises(TctError, match=r"more\.csv"):
        read_tracks(tmp_path)


def test_read_tracks_suggests_closest_archive_name():
    with pytest.raises(TctError, match="Did you mean ibtracs"):
        read_tracks("ibtracks")


def test_merge_deduplicates_storm_across_agency_formats(tmp_path):
    for name, text in {"a.txt": HURDAT2, "b.csv": IBTRACS, "c.dat": B_DECK}.items():
        (tmp_path / name).write_text(text)
    actual = read_tracks(tmp_path)
    assert (actual.storm_id.tolist(), actual.sizes.tolist()) == (["AL412001", "AL422002"], [5, 4])


def test_merge_prefers_first_source_and_fills_from_later_one():
    first = make_storm([-15, -16, -17], [178, 179, -180], "A", wind_kt=[50, np.nan, 70])
    later = make_storm([-15.3, -16.3, -17.3, -18.3], [178, 179, -180, -179], "B", name="Ann", wind_kt=40)
    actual = read_tracks([first, later, make_storm([-15, -16], 150, "A")])
    assert (actual.storm_id.tolist(), actual.storms["name"][0]) == (["A", "A-2"], "Ann")
    assert actual.select(0).lat.tolist() == [-15, -16, -17, -18.3]
    assert actual.select(0).wind_kt.tolist() == [50, 40, 70, 40]


def test_merge_drops_unreachable_fixes_of_later_source():
    first, later = (
        make_storm([20, 21, 22, 23], [-60, -60, -60, -50], "A"),
        make_storm([20, 21, 22, 23, 24], -60, "B"),
    )
    later = later.with_fixes(lon=[-60, -60, -60, -65, -70.0])
    assert read_tracks([first, later]).lat.tolist() == [20, 21, 22, 23]


def test_concatenate_catalogues_adds_years_only_within_basin(tmp_path):
    (tmp_path / "a.txt").write_text(STORM)
    (tmp_path / "b.txt").write_text(STORM.replace(" 11.", " 12."))
    actual = read_tracks(tmp_path)
    assert (actual.years, actual.storms["year"].tolist()) == (6, [1, 1, 3, 4, 4, 6])
    other = replace(make_storm([-15, -16], 150).with_storms(year=[2]), years=3)
    actual = read_tracks([tmp_path / "a.txt", write_tracks(other, tmp_path / "c.nc").path])
    assert (actual.years, actual.storms["year"].tolist()) == (3, [1, 1, 3, 2])
    with pytest.raises(TctError, match="only catalogues"):
        read_tracks([tmp_path / "a.txt", make_storm(20, -60)])


def test_concatenate_catalogues_rejects_duplicate_catalogue(tmp_path):
    write_tracks(read_content(tmp_path, STORM).select([0, 1]), tmp_path / "shorter.nc")
    with pytest.raises(TctError, match=r"shorter\.nc: it repeats the storms of .*input\.txt"):
        read_tracks(tmp_path)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_empty_catalogue_keeps_years_only_in_netcdf(tmp_path, name):
    empty = read_content(tmp_path, STORM).select(slice(0))
    assert read_tracks(write_tracks(empty, tmp_path / "a.nc").path).years == 3
    with pytest.raises(TctError, match="cannot read catalogue_years"):
        read_tracks(write_tracks(empty, tmp_path / name).path)


@pytest.mark.parametrize("query", ["AL422002", "al422002", "testa:2002", "Testa 2002"])
def test_select_storm_matches_id_or_name_and_season(tmp_path, query):
    assert read_content(tmp_path, HURDAT2, storm=query).storm_id.tolist() == ["AL422002"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("testa", r"TESTA:2002 \(AL422002\), TESTA:2001 \(AL412001\)"),
        ("testa:2003", "no storm has this name in 2003"),
        ("tesla:2001", "Did you mean TESTA:2001"),
    ],
)
def test_select_storm_error_lists_candidates(tmp_path, query, message):
    with pytest.raises(TctError, match=message):
        read_content(tmp_path, HURDAT2, storm=query)


def test_select_seasons_uses_end_year_in_southern_hemisphere():
    tracks = Tracks.concat([make_storm(-15, 150, "S", "2001-12-01"), make_storm(15, 150, "N", "2001-12-01")])
    assert read_tracks(tracks, seasons="2002:2002").storm_id.tolist() == ["S"]
    with pytest.raises(TctError, match="cover 2001:2002"):
        read_tracks(tracks, seasons="1990:1991")
