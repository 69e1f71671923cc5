import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.tracks.seasons import compute_season, find_covered_seasons, format_seasons, parse_seasons


def test_compute_season_runs_july_to_june_in_the_south():
    times = np.array(["2015-06-30T23", "2015-07-01", "2015-12-31", "2016-02-20"], "datetime64[s]")
    assert compute_season(times, np.full(4, -15.0)).tolist() == [2015, 2016, 2016, 2016]
    assert compute_season(times, np.full(4, 15.0)).tolist() == [2015, 2015, 2015, 2016]


@pytest.mark.parametrize(
    ("seasons", "expected"),
    [
        ("1980:1982", "1980-1982"),
        ("1980 - 1982", "1980-1982"),
        ("1951:1956:2", "1951-1955 in steps of 2"),
        (2005, "2005"),
        ("2017,1992,2004:2005,2005", "1992, 2004-2005, 2017"),
        ("1980–1981; 1990 2000, ", "1980-1981, 1990, 2000"),
        ([1990, 1980, 1981, 1980], "1980-1981, 1990"),
    ],
)
def test_parse_and_format_seasons_accept_each_notation(seasons, expected):
    assert format_seasons(parse_seasons(seasons)) == expected


@pytest.mark.parametrize(
    "seasons",
    ["2000:1990", "1990:2000:0", "recent", "1990:", "1:99999999999", "1992,,x", ",", "1992,2000:1990"],
)
def test_parse_seasons_rejects_invalid_text(seasons):
    with pytest.raises(TctError, match="FIRST:LAST"):
        parse_seasons(seasons)


def test_covered_seasons_include_an_empty_season_only_at_a_low_rate():
    recorded = np.array([2000, 2001, 2003, 2004])
    assert find_covered_seasons(recorded.repeat(2)).tolist() == [2000, 2001, 2002, 2003, 2004]
    assert find_covered_seasons(recorded.repeat(15)).tolist() == [2000, 2001, 2003, 2004]


def test_covered_seasons_exclude_seasons_outside_the_record():
    assert find_covered_seasons(np.array([2000, 2001]), "1990:2000").tolist() == [2000]


def test_parse_seasons_accepts_ranges_in_a_list():
    assert parse_seasons([1992, "2004:2005"]).tolist() == [1992, 2004, 2005]
    with pytest.raises(TctError, match=r"seasons=2022\.5"):
        parse_seasons(2022.5)
