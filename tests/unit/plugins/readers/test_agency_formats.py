"""JMA, CMA, HKO, TCVitals, Extended Best Track and TempestExtremes text, with invented storms."""

import numpy as np
import pytest

from tctoolkit import TctError, read_tracks
from tctoolkit.testing import check_plugin

JMA = """\
66666 5141  002      5141 0 6                                   19901017
51123118 002 2 200 1385 1010
52010100 002 9 205 1380  990
66666 0141  003 0041 0141 0 6                TESTA              20011001
01091312 002 2 221 1253 1004     000
01091318 002 5 227 1244  960     093     00060 0060 00200 0200         #
01091400 002 6 233 1815  984     000
"""
CMA = """\
66666 0000    2 0001 0000 0 6 (nameless)                         20110729
1963123118 0 115 1342 1006       0
1964010100 1 117 1338 1002      15
66666 0000    3 0002 6401,6402 0 6 Testb                         20110729
1964052718 3 212 1137  980      30
1964052800 6 221 1132  930      55   60
1964052806 9 225 1129  983      20
66666 0000    1 0002 6401 0 6 Testb(-)1                          20110729
1964052806 1 250 1200 1000      15
"""
HKO = """\
Tropical Cyclone Best Track Data (post analysis)
熱帶氣旋最佳路徑數據(事後分析)
Tropical Cyclone Name/名稱,Year/年,Month/月,Day/日,Time (UTC)/時間,Intensity/強度,\
Latitude (0.01 degree N)/北緯,Longitude (0.01 degree E)/東經,Estimated minimum central pressure (hPa)/氣壓,\
Estimated maximum surface winds (knot)/風速,JMA Code/編號,HKO Code/編號
nameless,2001,4,11,0,TD,1370,12690,1002,25,,0041
nameless,2001,4,11,0,TD,1870,11290,1002,25,,0042
TESTC,2001,7,16,12,ST,1960,11465,950,93,0141,0043
TESTC,2001,7,16,15,SuperT,1980,11380,930,100,0141,0043
"""
TCVITALS = """\
JTWC 41P TESTD     20011021 0600 174S 1798E 105 077 1000 1006 0315 15 083 -999 -999 -999 -999 S
JTWC 41P TESTD     20011021 0600 175S 1799E 105 077 0990 1006 0315 20 083 -999 -999 -999 -999 S
NHC  85L TEST      20011021 0600 270N 0560W 330 046 0912 1016 0278 70 037 -999 -999 -999 -999 M
JTWC 41P TESTD     20011021 1200 180S 1792W -99 -99 -999 -999 -999 -9 -99 0148 0167 0121 0130 M \
-999 -999 -999 -999 -9 -99N -999W -999 -999 -999 -999 TS  2
"""
EBTRK_OLD = """\
AL4105 TESTE     123118 2005 25.0  40.0  70  989  10 -99 1010 190 120120 50 60  40 40 20 30  15 10 10  0 *   539.
AL4105 TESTE     010100 2006 25.5  40.5  45  -99 -99 -99  -99 -99 -99-99-99-99   0  0  0  0   0  0  0  0 E    -5.
"""  # noqa: E501
EBTRK_NEW = """\
AL412005 TESTE       123118 2005 25.00  40.00  70  989  10 -99 1010 190 120120 50 60  40 40 20 30  15 10 10  0 *   539  1111
AL412005 TESTE       010100 2006 25.50  40.50  45  -99 -99 -99  -99 -99 -99-99-99-99   0  0  0  0   0  0  0  0 E    -5  0000
"""  # noqa: E501
TEMPEST = """\
start\t2\t1999\t9\t10\t0
\t605\t36\t302.500000\t18.000000\t1.003900e+05\t2.000000e+01\t1999\t9\t10\t0
\t604\t37\t302.000000\t18.500000\t9.900000e+04\t3.000000e+01\t1999\t9\t10\t6
start\t1\t1999\t10\t1\t0
\t100\t30\t150.000000\t-15.000000\t1.000000e+05\t1.800000e+01\t1999\t10\t1\t0
"""
SAMPLES = {
    "jma": JMA,
    "cma": CMA,
    "hko": HKO,
    "tcvitals": TCVITALS,
    "ebtrk": EBTRK_OLD,
    "tempestextremes": TEMPEST,
}


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **settings):
        (tmp_path / "input.txt").write_text(text, encoding="utf-8")
        return read_tracks(tmp_path / "input.txt", settings=settings)

    return write_and_read


def test_jma_converts_ten_minute_winds_and_two_digit_years(read_text):
    tracks = read_text(JMA)
    assert (tracks.storm_id.tolist(), tracks.season.tolist()) == (["JMA5141", "JMA0141"], [1951, 2001])
    assert tracks.storms["name"].tolist() == ["", "TESTA"]
    assert str(tracks.time[1]) == "1952-01-01T00:00:00"
    np.testing.assert_allclose(tracks.wind_kt[:4], [np.nan, np.nan, np.nan, 100])
    assert tracks.fixes["status"][:4].tolist() == ["TD", "TC", "TD", "TY"]


def test_cma_converts_winds_and_drops_secondary_centers(read_text, caplog):
    tracks = read_text(CMA)
    assert tracks.storm_id.tolist() == ["CMA1964-01", "CMA1964-02"]
    assert tracks.storms["name"].tolist() == ["", "TESTB"]
    np.testing.assert_allclose(tracks.wind_kt, [np.nan, 29.16, 58.32, 106.91, 38.88], atol=0.01)
    assert "line 8: a secondary center" in caplog.text


def test_hko_separates_concurrent_nameless_storms(read_text):
    tracks = read_text(HKO)
    assert tracks.storm_id.tolist() == ["HKO2001-41", "HKO2001-42", "HKO2001-43"]
    assert (tracks.lat[2], tracks.lon[2], tracks.wind_kt[2]) == pytest.approx((19.6, 114.65, 100))
    assert tracks.fixes["status"].tolist() == ["TD", "TD", "TY", "ST"]


def test_tcvitals_uses_the_last_record_of_a_time_and_drops_exercises(read_text):
    tracks = read_text(TCVITALS)
    assert (tracks.storm_id.tolist(), tracks.storms["name"].tolist()) == (["SH412002"], ["TESTD"])
    assert (tracks.lat.tolist(), tracks.lon.tolist()) == ([-17.5, -18], [179.9, -179.2])
    np.testing.assert_allclose(tracks.wind_kt, [38.88, np.nan], atol=0.01)
    np.testing.assert_array_equal(tracks.fixes["rmw_km"], [83, np.nan])
    assert tracks.fixes["status"].tolist() == ["", "TS"]
    np.testing.assert_array_equal(tracks.fixes["r34_se_km"], [np.nan, 167])
    np.testing.assert_array_equal(tracks.fixes["roci_km"], [315, np.nan])


@pytest.mark.parametrize("text", [EBTRK_OLD, EBTRK_NEW], ids=["old", "new"])
def test_ebtrk_reads_west_longitudes_and_abutting_radii(read_text, text):
    tracks = read_text(text)
    assert (tracks.storm_id.tolist(), tracks.lon.tolist()) == (["AL412005"], [-40, -40.5])
    assert tracks.fixes["status"].tolist() == ["HU", "EX"]
    np.testing.assert_array_equal(tracks.fixes["rmw_km"], [18.52, np.nan])
    np.testing.assert_array_equal(tracks.fixes["r34_se_km"], [222.24, np.nan])
    np.testing.assert_array_equal(tracks.fixes["r64_ne_km"], [27.78, 0])
    np.testing.assert_array_equal(tracks.fixes["roci_km"], [351.88, np.nan])


@pytest.mark.parametrize(
    "text", [TEMPEST, TEMPEST.replace("\t605", "").replace("\t604", "").replace("\t100\t", "\t")]
)
def test_tempestextremes_converts_pascals_and_metres_per_second(read_text, text):
    tracks = read_text(text)
    assert (tracks.sizes.tolist(), tracks.lon.tolist()) == ([2, 1], [-57.5, -58, 150])
    assert tracks.pressure_hpa == pytest.approx([1003.9, 990, 1000])
    assert tracks.wind_kt == pytest.approx([38.88, 58.32, 34.99], abs=0.01)


def test_tempestextremes_requires_names_for_another_variable_order(read_text):
    text = "start 1 1999 9 10 0\n605 36 302.5 18.0 2.0e+01 1.0e+05 1999 9 10 0\n"
    with pytest.raises(TctError, match=r"tempestextremes\.variables"):
        read_text(text)
    assert read_text(text, tempestextremes={"variables": "lon,lat,wind,slp"}).pressure_hpa.tolist() == [1000]


def test_tempestextremes_rejects_a_date_of_a_model_calendar(read_text):
    with pytest.raises(TctError, match="line 5: no real calendar"):
        read_text(TEMPEST.replace("10\t1\t0", "2\t30\t0"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (JMA[: JMA.index("01091400")], "line 4: the file is cut short"),
        (JMA[: JMA.index("093") + 1], "line 6: the file is cut short"),
        (JMA.replace(JMA.splitlines(keepends=True)[3], ""), "header missing"),
        (TCVITALS[:140], "line 2: the file is cut short"),
        (HKO[:-15], "line 7: the file is cut short"),
    ],
)
def test_readers_reject_incomplete_files(read_text, text, cause):
    with pytest.raises(TctError, match=cause):
        read_text(text)


@pytest.mark.parametrize("name", SAMPLES)
def test_readers_conform_to_their_role(tmp_path, name):
    (tmp_path / "sample.txt").write_text(SAMPLES[name], encoding="utf-8")
    check_plugin("track-source", name, sample=tmp_path / "sample.txt")
