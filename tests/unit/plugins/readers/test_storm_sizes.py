import pytest

from tctoolkit import read_tracks, write_tracks

B_DECK = (
    "AL, 09, 2021082912,   , BEST,   0, 285N,  896W, 130,  929, HU,  34, NEQ,  130,  110,   80,  110, 1006,"
    "  300,  10,\n"
)
BOM_TABLE = (
    "NAME,DISTURBANCE_ID,TM,LAT,LON,MAX_WIND_SPD,MN_RADIUS_OUTER_ISOBAR,MN_RADIUS_GF_SECNE\n"
    "Ada,AU202021_01U,2021-01-05 00:00,-15.0,140.0,30,555.6,240.76\n"
)


@pytest.mark.parametrize(("reader", "text"), [("atcf", B_DECK), ("bom", BOM_TABLE)])
def test_reader_gives_sizes_by_default(tmp_path, reader, text):
    (path := tmp_path / "track.txt").write_text(text)
    tracks = read_tracks(write_tracks(read_tracks(path), tmp_path / "converted.csv").path)
    assert (tracks.fixes["roci_km"][0], tracks.fixes["r34_ne_km"][0]) == pytest.approx((555.6, 240.76))
    assert "roci_km" not in read_tracks(path, settings={reader: {"radii": False}}).fixes
