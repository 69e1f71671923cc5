import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError, Tracks, read_tracks, run_track
from tctoolkit.geo.sphere import KM_PER_DEGREE, wrap_lon
from tctoolkit.interfaces.tracking import Positions
from tests.storms import make_storm

NORTHWARD_TRACK = make_storm(np.arange(10, 20), -40)


def test_cli_writes_documented_files_and_columns(tct):
    result = tct("run", "track", "--predictor", "linear", "--seasons", 2005, "--lead", 7, "--out", "out")
    assert result.status == 0
    table, scores = pd.read_csv("out/forecasts.csv"), json.loads(Path("out/scores.json").read_text())
    assert list(table) == ["storm_id", "predictor", "init_time", "valid_time", "lead_h", "lat", "lon"]
    assert set(table.lead_h) == {3, 6}
    overall = scores["groups"][0]
    assert overall["error_km"] == overall["linear_km"] < overall["stay_km"] / 2
    assert f"{overall['error_km']:.1f} km" in Path("out/report.html").read_text()


@pytest.mark.parametrize(("predictor", "tolerance"), [("linear", 1e-4), ("kalman", 0.02)])
def test_run_track_extrapolates_across_antimeridian(predictor, tolerance):
    steps = np.arange(8)
    tracks = make_storm(-15 - 0.5 * steps, wrap_lon(173.5 + steps))
    last_row = run_track(predictor, tracks=tracks, at="last", lead=12).forecasts.iloc[-1]
    assert (last_row.lat, last_row.lon) == pytest.approx((-19.5, -177.5), abs=tolerance)


def test_run_track_writes_forecasts_as_storms_in_other_formats(tmp_path):
    run_track("linear", tracks=NORTHWARD_TRACK, lead=6, format="parquet", out=tmp_path, report=False)
    second_forecast = read_tracks(tmp_path / "forecasts.parquet", storm="A-200109010600")
    assert (second_forecast.lat.tolist(), str(second_forecast.time[-1])) == (
        [11.5, 12],
        "2001-09-01T12:00:00",
    )


def test_run_track_skips_wind_format_without_winds(tmp_path):
    result = run_track("linear", tracks=NORTHWARD_TRACK, format="storm", out=tmp_path, report=False)
    assert not (tmp_path / "forecasts.txt").exists()
    assert "pass members" in result.notes[-1]


def test_run_track_requires_imagery_for_user_tracks():
    with pytest.raises(TctError, match="needs imagery"):
        run_track("gan", tracks=NORTHWARD_TRACK)


def test_run_track_counts_lead_from_init_time_between_fixes():
    forecasts = run_track("linear", tracks=NORTHWARD_TRACK, at="2001-09-01T09").forecasts
    assert (forecasts.valid_time[0], forecasts.lat[0]) == (pd.Timestamp("2001-09-01T12"), 12)


def test_stay_error_equals_distance_travelled():
    overall = run_track("stay", tracks=NORTHWARD_TRACK).groups.iloc[0]
    assert (overall.cases, overall.error_km) == (9, pytest.approx(KM_PER_DEGREE / 2))


@pytest.mark.parametrize("predictor", ["stay", "linear", "kalman", "cliper"])
def test_run_track_uses_no_data_after_init_time(predictor):
    tracks = read_tracks(storm="2005236N23285")
    tracks = tracks.with_fixes(wind_kt=np.where(np.arange(len(tracks.time)) % 3, tracks.wind_kt, np.nan))
    complete = run_track(predictor, tracks=tracks, lead=24).forecasts
    for time in tracks.time[[0, 9, 20]]:
        truncated = run_track(predictor, tracks=tracks.where(tracks.time <= time), lead=24).forecasts
        expected = complete[complete.init_time <= time]
        # Each tolerance is one unit of the last decimal in forecasts.csv.
        pd.testing.assert_frame_equal(truncated, expected, rtol=0, atol=0.11)
        np.testing.assert_allclose(truncated[["lat", "lon"]], expected[["lat", "lon"]], rtol=0, atol=1.1e-4)


def test_run_track_ignores_interpolated_rows():
    tracks = make_storm([10, 11, 13, 15], -40, interpolated=[False, False, True, False])
    assert len(run_track("linear", tracks=tracks).forecasts) == 3
    assert run_track("linear", tracks=tracks, at="2001-09-01T12").forecasts.lat[0] == 12.5


def test_cli_forecasts_without_truth(tct):
    Path("one.csv").write_text("storm_id,time,lat,lon\n<b>$x^$,2020-01-01 00:00,-12,130\n")
    result = tct("run", "track", "--predictor", "cliper", "--tracks", "one.csv", "--lead", 24, "--out", "out")
    assert result.status == 0
    assert "nothing to verify" in result.out
    assert len(pd.read_csv("out/forecasts.csv")) == 8
    assert "&lt;b&gt;" in Path("out/report.html").read_text()


def test_run_track_matches_truth_by_position_and_time():
    truth = Tracks.concat(
        [make_storm(np.arange(10, 20), lon, name) for name, lon in (("far", -50), ("near", -40.1))]
    )
    tracks = Tracks.concat([NORTHWARD_TRACK, make_storm([10, 11], 140, "unknown")])
    groups = run_track("linear", tracks=tracks, truth=truth, at="2001-09-01T06").groups
    assert groups[groups.by == "storm"].group.tolist() == ["A"]
    assert groups.error_km[0] == pytest.approx(0.1 * KM_PER_DEGREE * np.cos(np.radians(11.5)), rel=1e-3)


def test_result_html_shows_escaped_scores_and_notes():
    result = run_track("cliper", tracks=make_storm([-25, -26], -40, "<i>"), at="last", lead=12)
    assert "do not rely on it" in result.notes[0]
    assert all(text in result._repr_html_() for text in ("do not rely on it", "&lt;i&gt;", "cone_km"))


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda cases: Positions(cases.lat, cases.lon), "shape"),
        (lambda cases: Positions(cases.lat[:, None] * np.nan, cases.lon[:, None]), "NaN in only one"),
        (lambda cases: Positions(cases.lat[:, None], cases.lon[:, None] * np.inf), "infinity"),
        (lambda cases: replace(cases.moved(0, 0), cone_km=-cases.lat[:, None]), "negative or NaN cone_km"),
        (lambda cases: (cases.lat, cases.lon), "not Positions"),
        (lambda cases: Positions(cases.lon[:, None] * 3, cases.lat[:, None]), "pole"),
    ],
)
def test_run_track_names_predictor_with_invalid_output(registry, predict, cause):
    registry.register(
        "predictor", "custom", type("Custom", (), {"predict": lambda _, cases, lead_h: predict(cases)})
    )
    with pytest.raises(TctError, match=f"'custom'.*{cause}"):
        run_track("custom", tracks=NORTHWARD_TRACK)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lead": 1}, "at least 3 hours"),
        ({"lead": 123}, "limit"),
        ({"members": 10}, "no ensembles"),
        ({"members": 10**6}, "limit"),
        ({"follow": True}, "pass imagery"),
        ({"sites": "sites.csv"}, "pass members"),
        ({"weights": "weights.safetensors"}, "takes no weights"),
        ({"at": "2002-01-01"}, "no storm is active"),
        ({"models": ["OFCL"], "lead": 12}, "pass an a-deck"),
    ],
)
def test_run_track_refuses_invalid_options_without_output(tmp_path, options, cause):
    with pytest.raises(TctError, match=cause):
        run_track("linear", tracks=NORTHWARD_TRACK, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


class PartialPredictor:
    """Returns the latest fix, and no center at 6 hours or north of 15°N."""

    def predict(self, cases, lead_h):
        is_missing = (cases.lat[:, None] > 15) | (lead_h == 6)
        offset_km = np.where(is_missing, np.nan, 0.0)
        return replace(cases.moved(offset_km, offset_km), cone_km=offset_km + 50)


def test_run_track_counts_nan_position_as_missed(registry, tmp_path):
    registry.register("predictor", "partial", PartialPredictor)
    result = run_track("partial", tracks=NORTHWARD_TRACK, lead=12, out=tmp_path)
    assert (result.groups.cases[0], result.groups.missed[0]) == (6, 3)
    features = json.loads((tmp_path / "forecasts.geojson").read_text())["features"]
    assert [feature["properties"]["kind"] for feature in features] == ["forecast", "cone"] * 6
    assert features[0]["properties"]["lead_h"] == [3, 9, 12]
