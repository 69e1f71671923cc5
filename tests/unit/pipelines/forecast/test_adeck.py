import numpy as np
import pytest

from tctoolkit import TctError, run_track
from tctoolkit.geo.sphere import KM_PER_DEGREE
from tests.storms import make_storm


def format_line(cycle, model, lead_h, lat):
    time = f"200109{1 + cycle // 4:02}{6 * (cycle % 4):02}"
    return f"AL, 05, {time}, 03, {model}, {lead_h:3}, {lat * 10:.0f}N,  400W,  60, 0, TS\n"


ANALYSIS_LINES = [format_line(cycle, "CARQ", 0, 10 + cycle) for cycle in range(8)]
OFFICIAL_LINES = [format_line(cycle, "OFCL", 12, 12.5 + cycle) for cycle in range(1, 6)]
BEST_TRACK = make_storm(np.arange(10, 18), -40, "another id", wind_kt=50)


@pytest.fixture
def write_adeck(tmp_path):
    def write_lines(*lines):
        (path := tmp_path / "aal052001.dat").write_text("".join(sorted(lines)))
        return path

    return write_lines


def test_adeck_models_are_scored_on_shared_cases(write_adeck):
    other_lines = [format_line(cycle, "AVNI", 12, 13 + cycle) for cycle in range(5)] + [
        format_line(2, "RARE", 12, 14)
    ]
    options = {
        "tracks": write_adeck(*ANALYSIS_LINES, *OFFICIAL_LINES, *other_lines),
        "truth": BEST_TRACK,
        "lead": 12,
    }
    leads = run_track("linear", **options).leads.set_index("model")
    assert leads.index.tolist() == ["linear", "stay", "kalman", "cliper", "OFCL", "AVNI"]
    assert set(leads.cases) == {4}
    assert (leads.error_km["OFCL"], leads.wind_error_kt["OFCL"]) == pytest.approx((KM_PER_DEGREE / 2, 10))
    assert leads.error_km["linear"] == pytest.approx(0, abs=0.1)
    assert set(run_track("linear", **options, models=["rare"]).leads.cases) == {1}


def test_adeck_without_fixes_matches_storm_with_other_id(write_adeck):
    official = run_track(
        "stay", tracks=BEST_TRACK, forecasts=write_adeck(*OFFICIAL_LINES), lead=12
    ).leads.iloc[-1]
    assert (official.model, official.cases) == ("OFCL", 5)
    assert official.predictor_skill_pct == pytest.approx(-300)  # 2 degrees against half a degree


def test_adeck_missing_lead_is_scored_on_adeck_storms_only(write_adeck):
    tracks = [BEST_TRACK, make_storm(np.arange(10, 18), 140, "elsewhere")]
    assert set(
        run_track("stay", tracks=tracks, forecasts=write_adeck(*OFFICIAL_LINES), lead=24).leads.storms
    ) == {1}


def test_adeck_of_other_storms_is_refused(write_adeck):
    with pytest.raises(TctError, match=r"aal052001\.dat.*these storms"):
        run_track("stay", tracks=make_storm([10, 11], 140), forecasts=write_adeck(*OFFICIAL_LINES), lead=12)


def test_adeck_revision_applies_only_to_its_cycle(write_adeck):
    revisions = [
        format_line(0, "CARQ", -6, 9.5),
        format_line(2, "CARQ", -6, 11.8),
        format_line(2, "CARQ", -12, 10.4),
    ]
    forecasts = run_track("linear", tracks=write_adeck(*ANALYSIS_LINES[:3], *revisions), lead=6).forecasts
    assert forecasts.query("lead_h == 6").lat.tolist() == [10.5, 12, 12.2]


def test_adeck_impossible_revision_is_ignored(write_adeck):
    result = run_track(
        "linear", tracks=write_adeck(*ANALYSIS_LINES[:2], format_line(1, "CARQ", -6, 70)), at="last"
    )
    assert result.forecasts.lat[0] == 11.5


def test_adeck_does_not_revise_best_track(write_adeck):
    best_track = make_storm([10.1, 11, 12], -40, "AL052001")
    result = run_track(
        "linear",
        tracks=[best_track, write_adeck(*ANALYSIS_LINES[:3], format_line(2, "CARQ", -6, 11.8))],
        at="last",
    )
    assert result.forecasts.lat[0] == 12.5
    assert "hindsight" in result.notes[-1]
