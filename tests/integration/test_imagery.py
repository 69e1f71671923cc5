import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError, read_tracks, run_track
from tctoolkit.geo.box import Box
from tctoolkit.runtime.arrays import HOUR
from tctoolkit.scene import open_scenes
from tests.storms import make_storm

TRACK = make_storm(15 + 0.3 * np.arange(7), 135 - 0.6 * np.arange(7), wind_kt=80, position_error_km=20)
START_TIME = TRACK.time[0]


@pytest.fixture(scope="module")
def imagery():
    """3-hourly frames from the first fix to the last, in the layout of a user's file."""
    scene = open_scenes(TRACK, "simulated")[0].to_xarray(Box.around(TRACK.lat, TRACK.lon).padded(5), 0.125)
    return scene[["image"]].sel(time=slice(START_TIME, TRACK.time[-1])).load().drop_attrs(deep=False)


def to_elapsed_hours(times):
    return ((times - START_TIME) / HOUR).tolist()


def test_run_track_forecasts_from_third_frame_to_last_fix(imagery):
    result = run_track("linear", tracks=TRACK.where(TRACK.time <= START_TIME + 18 * HOUR), imagery=imagery)
    assert to_elapsed_hours(result.forecasts.init_time) == [6, 9, 12, 15, 18]
    assert not result.simulated


def test_run_track_rejects_imagery_of_another_region(imagery):
    with pytest.raises(TctError, match="shows no storm"):
        run_track("linear", tracks=make_storm([15, 16, 17], -40), imagery=imagery)


def test_run_track_flags_cases_that_use_damaged_frame(imagery):
    damaged_imagery = imagery.copy(deep=True).drop_sel(time=START_TIME + 30 * HOUR)
    damaged_imagery.image[3] = 250
    result = run_track("linear", tracks=TRACK, imagery=damaged_imagery)
    flagged = result.forecasts[result.forecasts.damaged]
    assert to_elapsed_hours(flagged.init_time) == [9, 12, 15, 33, 36]
    assert flagged.fault.tolist() == ["blank"] * 3 + ["missing"] * 2
    assert result.groups.set_index("group").cases["damaged"] == 4


def test_run_track_ignores_frames_and_fixes_after_init_time(imagery):
    all_forecasts = run_track("gan", tracks=TRACK, imagery=imagery, lead=6).forecasts
    for time in START_TIME + np.array([9, 24]) * HOUR:
        inputs = {"tracks": TRACK.where(TRACK.time <= time), "imagery": imagery.sel(time=slice(time))}
        causal_forecasts = run_track("gan", **inputs, at=time, lead=6).forecasts
        pd.testing.assert_frame_equal(
            causal_forecasts,
            all_forecasts[all_forecasts.init_time == time].reset_index(drop=True),
            atol=2e-4,
            rtol=0,
        )


def test_follow_adds_one_row_per_step_and_writes_tracks(imagery, tmp_path):
    fixes = TRACK.where(TRACK.time <= START_TIME + 18 * HOUR)
    result = run_track("gan", tracks=fixes, imagery=imagery, truth=TRACK, follow=True, lead=6, out=tmp_path)
    followed = result.forecasts[result.forecasts.followed]
    assert to_elapsed_hours(followed.init_time) == [21, 24, 27, 30, 33, 36]
    assert set(followed.lead_h) == {3}
    errors = result.groups.set_index("group").loc["followed"]
    assert errors.error_km < errors.stay_km / 2

    extended = read_tracks(tmp_path / "extended.csv")
    assert extended.fixes["track_type"].tolist() == ["best"] * 4 + ["extended"] * 6
    assert extended.time[-1] == START_TIME + 36 * HOUR  # the last frame
    assert extended.lat[0] == pytest.approx(fixes.lat[0], abs=1e-3)
    assert extended.lat[-1] == pytest.approx(TRACK.lat[TRACK.time == extended.time[-1]][0], abs=0.4)
    assert "image/webp" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("first_frame", "late_minutes", "start_h"), [(4, 0, 18), (0, 30, 12.5)])
def test_follow_starts_from_last_fix_between_frames(imagery, first_frame, late_minutes, start_h):
    frames = imagery.assign_coords(time=imagery.time + np.timedelta64(late_minutes, "m"))
    fix = TRACK.where(TRACK.time == START_TIME + 12 * HOUR)
    result = run_track("stay", tracks=fix, imagery=frames.isel(time=slice(first_frame, None)), follow=True)
    assert to_elapsed_hours(result.forecasts.init_time)[0] == start_h
    assert result.forecasts.init_time.max() == frames.time.values[-1]


def test_follow_with_position_predictor_ends_with_imagery(imagery, tmp_path):
    fixes = TRACK.where(TRACK.time <= START_TIME + 18 * HOUR)
    result = run_track("linear", tracks=fixes, imagery=imagery, follow=True, out=tmp_path)
    assert (result.extended.lat[-1], result.extended.lon[-1]) == pytest.approx((16.95, 131.1))
    assert "<td>the imagery ends" in (tmp_path / "report.html").read_text()


def test_run_track_default_marks_every_output_as_simulated(tct):
    result = tct("run", "track", "--predictor", "gan", "--out", "out")
    assert result.status == 0
    assert "simulated" in result.out
    assert all("simulated" in path.read_text() for path in Path("out").iterdir())
    overall = json.loads(Path("out/scores.json").read_text())["groups"][0]
    assert overall["missed"] == 0
    assert overall["error_km"] < overall["kalman_km"]


def test_follow_remnant_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["follow_remnant.py"])
    example_globals = runpy.run_path(
        str(Path(__file__).parents[2] / "examples/follow_remnant.py"), run_name="__main__"
    )
    assert len(example_globals["remnant"]) >= 8
