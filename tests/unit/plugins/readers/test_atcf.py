import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.reading import read_forecasts
from tests.unit.reading.samples import A_DECK, B_DECK, format_times, read_content


def test_atcf_a_deck_gives_only_lead_zero_fixes(tmp_path):
    actual = read_content(tmp_path, A_DECK)
    assert format_times(actual) == ["2001-09-13T12:00", "2001-09-13T18:00"]
    assert (actual.lat.tolist(), actual.lon.tolist(), actual.wind_kt.tolist()) == (
        [22.1, 22.7],
        [-76.4, -77.3],
        [35, 50],
    )
    assert (
        actual.fixes["position_error_km"] > read_content(tmp_path, B_DECK).fixes["position_error_km"][:2]
    ).all()


def test_atcf_forecasts_have_one_row_per_model_and_lead(tmp_path):
    (tmp_path / "a.dat").write_text(A_DECK)
    actual = read_forecasts(tmp_path / "a.dat").set_index("model")
    assert actual.loc["OFCL", ["storm_id", "lead_h", "lat", "lon"]].tolist() == ["AL412001", 12, 23.3, -78.2]
    np.testing.assert_array_equal(actual.loc["IVCN", ["lat", "wind_kt"]].tolist(), [np.nan, 55])
    assert actual.loc["CARQ", "lead_h"].tolist() == [-6, 0, -6, 0]


def test_atcf_b_deck_reads_minutes_and_merges_radius_records(tmp_path):
    actual = read_content(
        tmp_path, B_DECK.replace("2001091318,   ,", "2001091318, 45,"), atcf={"radii": True}
    )
    assert format_times(actual)[1] == "2001-09-13T18:45"
    np.testing.assert_array_equal(actual.fixes["r64_ne_km"], [np.nan, np.nan, 111.12, 111.12, 111.12])


def test_atcf_ids_use_southern_season_and_split_reused_invests(tmp_path):
    assert read_content(tmp_path, B_DECK.replace("AL", "SH").replace("N,", "S,")).storm_id.tolist() == [
        "SH412002"
    ]
    invest = B_DECK.replace("AL, 41", "AL, 90")
    assert read_content(tmp_path, invest + invest.replace("200109", "200110")).sizes.tolist() == [5, 5]


def test_atcf_rejects_truncated_or_forecast_only_deck(tmp_path):
    with pytest.raises(TctError, match="line 10: the file is cut short"):
        read_content(tmp_path, B_DECK[: B_DECK.index("105") + 2])
    with pytest.raises(TctError, match="forecasts only"):
        read_content(tmp_path, A_DECK.replace("CARQ", "AVNI"))


def test_atcf_drops_exercise_numbers(tmp_path):
    exercise = B_DECK.replace("AL, 41", "AL, 81")
    assert read_content(tmp_path, B_DECK + exercise).storm_id.tolist() == ["AL412001"]
    with pytest.raises(TctError, match="no real storm"):
        read_content(tmp_path, exercise)


@pytest.mark.parametrize(
    ("number", "file_name", "expected_id"),
    [("01", "deck.dat", "WP012004"), ("27", "deck.dat", "WP272003"), ("03", "bwp032004.dat", "WP032004")],
)
def test_atcf_takes_the_year_of_the_deck_for_a_storm_at_new_year(tmp_path, number, file_name, expected_id):
    deck = "".join(
        f"WP, {number}, {time},   , BEST,   0, 90N, 1300E,  45\n" for time in (2003123118, 2004010100)
    )
    tracks = read_content(tmp_path, deck, file_name)
    assert (tracks.storm_id[0], tracks.season[0]) == (expected_id, int(expected_id[4:]))


THREE_FIX_DECK = """\
AL, 49, 2022092300,   , BEST,   0, 139N,  686W,  30, 1006, TD
AL, 49, 2022092306,   , BEST,   0, 142N,  693W,  35, 1005, TS
AL, 49, 2022092312,   , BEST,   0, 146N,  706W,  40, 1004, TS
"""


@pytest.mark.parametrize(
    "mistyped",
    [
        *("142.N,", "142N.", "142N.,", "693W.", "35.", "1005."),
        *("2022092306.", "2022092306.,", "BEST.", "BEST.,", "AL.", "AL.,"),
    ],
)
def test_atcf_repairs_stray_period(tmp_path, mistyped):
    field = mistyped.replace(".", "").rstrip(",") + ","
    tracks = read_content(tmp_path, THREE_FIX_DECK.replace(field, mistyped))
    assert tracks.lat.tolist() == [13.9, 14.2, 14.6]
    assert tracks.lon == pytest.approx([-68.6, -69.3, -70.6])
    assert tracks.wind_kt.tolist() == [30, 35, 40]
    assert tracks.pressure_hpa.tolist() == [1006, 1005, 1004]


@pytest.mark.parametrize(
    ("code", "corrupt_code"),
    [
        *((code, "".join(chr(ord(letter) + 0xFEE0) for letter in code)) for code in ("CARQ", "TS", "AAA")),
        ("CARQ", "CA\tRQ"),
        ("CARQ", "**CARQ**"),
    ],
)
def test_atcf_reports_line_with_full_width_or_corrupt_code(tmp_path, caplog, code, corrupt_code):
    *lines, last_line = A_DECK.splitlines(keepends=True)
    tracks = read_content(tmp_path, "".join([*lines, last_line.replace(code, corrupt_code)]))
    assert len(tracks.time) == 1
    assert "line 7: no storm, time and position; dropped" in caplog.text


def test_atcf_reports_mistyped_technique(tmp_path, caplog):
    tracks = read_content(tmp_path, THREE_FIX_DECK.replace("BEST,   0, 142", "BSET,   0, 142"))
    assert len(tracks.time) == 2
    assert "line 2: the technique is not BEST" in caplog.text
