import numpy as np
import pytest

from tctoolkit import TctError
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import HURDAT2, read_content

ROW = "20010913, 1800,  , TS, 22.7N,  77.3W,  50,  996,"


def edit_second_fix(old, new):
    return HURDAT2.replace(ROW, ROW.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"), [("N,", "N"), ("W,", "W"), ("TS,", "TS"), (",  ,", ",  "), ("22.7N", "22.7"), ("W", "")]
)
def test_hurdat2_repairs_unambiguous_damage_and_warns(tmp_path, caplog, old, new):
    assert_same_tracks(read_content(tmp_path, edit_second_fix(old, new)), read_content(tmp_path, HURDAT2))
    assert "input.txt, line 3: " in caplog.text


@pytest.mark.parametrize(
    ("old", "new"),
    [("W", "E"), ("22.7", "92.7"), ("2001", "2010"), ("0913", "0931"), ("13, 18", "14, 06"), ("N,", "N,,")],
)
def test_hurdat2_drops_impossible_fix_and_warns(tmp_path, caplog, old, new):
    assert read_content(tmp_path, edit_second_fix(old, new)).select(0).lat.tolist() == [
        22.1,
        23.3,
        23.9,
        24.5,
    ]
    assert "line 3" in caplog.text


@pytest.mark.parametrize("wind", ["500", "0", "-99", "5O"])
def test_hurdat2_masks_invalid_wind_and_keeps_pressure(tmp_path, wind):
    actual = read_content(tmp_path, edit_second_fix(" 50,", f" {wind},"))
    np.testing.assert_array_equal([actual.wind_kt[1], actual.pressure_hpa[1]], [np.nan, 996])


def test_hurdat2_keeps_translation_speed_of_155_kmh(tmp_path):
    assert read_content(tmp_path, HURDAT2.replace("24.5N,  80.0W", "32.3N,  79.1W")).lat[4] == 32.3


@pytest.mark.parametrize(
    "text",
    [
        HURDAT2.replace(" ", "").replace(",0600,", ",600,"),
        f"Best tracks\n{HURDAT2}Source: NHC, 2020\n",
        HURDAT2 * 2,
    ],
)
def test_hurdat2_resaved_file_gives_identical_tracks(tmp_path, text):
    assert_same_tracks(read_content(tmp_path, text), read_content(tmp_path, HURDAT2))


def test_hurdat2_rejects_missing_header_and_truncation(tmp_path):
    lines = HURDAT2.splitlines(keepends=True)
    with pytest.raises(TctError, match="next storm's header is missing"):
        read_content(tmp_path, "".join(lines[:6] + lines[7:]))
    with pytest.raises(TctError, match="cut short inside AL422002"):
        read_content(tmp_path, HURDAT2[: HURDAT2.index("1001") + 2])


def test_hurdat2_converts_radii_to_km(tmp_path):
    text = "AL092021, IDA, 1,\n20210829, 1655, L, HU, 29.1N, 90.2W, 130, 931" + ", 100" * 11 + ", 0, 10\n"
    actual = read_content(tmp_path, text, hurdat2={"radii": True})
    assert [actual.fixes[name][0] for name in ("r34_ne_km", "r64_nw_km", "rmw_km")] == [185.2, 0, 18.52]
    assert actual.fixes["position_error_km"][0] > 0
