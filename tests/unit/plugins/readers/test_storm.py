import pytest

from tctoolkit import TctError
from tests.unit.reading.samples import STORM, format_times, read_content


def test_storm_reads_published_layout(tmp_path):
    actual = read_content(tmp_path, STORM.replace("\n", "\n\n", 1))
    assert (actual.years, actual.storms["year"].tolist(), set(actual.storms["basin"])) == (
        3,
        [1, 1, 3],
        {"EP"},
    )
    assert actual.wind_kt[:2] * 0.514444 == pytest.approx([25, 50], rel=1e-5)
    assert (actual.lon[0], actual.fixes["rmw_km"][0]) == pytest.approx((-114.9, 37))
    assert format_times(actual)[:2] == ["2001-06-01T00:00", "2001-06-01T03:00"]


def test_storm_reads_layout_with_timestamp(tmp_path):
    actual = read_content(tmp_path, "0,9,2001-09-24 03:00:00,0,0,1,8.3,325.8,998,22,50,0,0,900\n")
    assert (format_times(actual), actual.storms["basin"][0]) == (["2001-09-24T03:00"], "NA")


def test_storm_rejects_concatenated_catalogues(tmp_path):
    with pytest.raises(TctError, match="line 5: the years start again"):
        read_content(tmp_path, STORM * 2)
