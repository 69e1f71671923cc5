"""Analysed centers, cones, ensembles and saved frames, with a predictor whose answers are known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tctoolkit import TctError, Tracks, read_tracks, run_track, setting
from tctoolkit.interfaces import Frames
from tctoolkit.pipelines.forecast import frame_samples
from tctoolkit.runtime import HOUR
from tctoolkit.scene import overlay_marker, render_marker
from tests.storms import make_storm

START = np.datetime64("2001-09-01", "s")
FRAME_HOURS = np.arange(0, 37, 3)
SIZE_PX, KM_PER_PX, CONE_KM, SMOOTHING_SHIFT_DEG = 16, 12.5, 30.0, 0.01


def compute_true_lat(times):
    return 15 + 0.1 * (times - START) / HOUR


TRUE_TRACK = make_storm(compute_true_lat(START + FRAME_HOURS * HOUR), -50, step_hours=3, wind_kt=60)
FIXES = TRUE_TRACK.where(FRAME_HOURS <= 9)
GRID_LAT, GRID_LON = np.arange(8, 26, 0.2), np.arange(-58, -42, 0.2)
CLOUD_PATTERN_K = 260 + 30 * np.sin(GRID_LAT)[:, None] * np.cos(GRID_LON)
IMAGERY = xr.DataArray(
    np.tile(CLOUD_PATTERN_K, (len(FRAME_HOURS), 1, 1)),
    {"time": TRUE_TRACK.time, "lat": GRID_LAT, "lon": GRID_LON},
    name="Tb",
    attrs={"units": "K"},
).to_dataset()


@dataclass(frozen=True)
class Oracle:
    """Knows the true track. Its uncertainty includes the errors of the last case's first five fixes."""

    end_h: int = setting(100, "The last hour at which the system exists.")
    image_probability: float = setting(1.0, "The value for every frame.")

    def predict_frames(self, cases, lead_h):
        gray = np.full((len(cases), SIZE_PX, SIZE_PX), 0.5, np.float32)
        rgb = overlay_marker(gray, render_marker(np.zeros((len(cases), 2)), SIZE_PX, KM_PER_PX))
        cone_km = CONE_KM + np.zeros(len(cases)) + self._get_max_error_km(cases)
        return [
            Frames(
                rgb,
                compute_true_lat(cases.init_time + int(lead) * HOUR),
                cases.lon,
                KM_PER_PX,
                gray * -500,
                cone_km,
            )
            for lead in lead_h
        ]

    def analyze_centers(self, cases, smooth):
        storms = []
        for storm_index in np.unique(cases.storm_index):
            case = cases.select(np.flatnonzero(cases.storm_index == storm_index)[-1])
            times = case.scene(0).times
            storms.append(
                make_storm(
                    compute_true_lat(times) + (SMOOTHING_SHIFT_DEG if smooth else 0),
                    -50,
                    case.storm_id[0],
                    step_hours=3,
                    position_error_km=5 + self._get_max_error_km(case),
                    probability=np.where(times <= START + self.end_h * HOUR, 1.0, 0.1),
                    image_probability=self.image_probability,
                )
            )
        return Tracks.concat(storms)

    def draw_members(self, cases, lead_h, count, rng):
        north_km = rng.normal(10, 3, (len(cases), count, 1)) * lead_h
        positions = cases.moved(0, north_km.reshape(len(cases), -1))
        return replace(
            positions, lat=positions.lat.reshape(north_km.shape), lon=positions.lon.reshape(north_km.shape)
        )

    def _get_max_error_km(self, cases):
        return np.nan_to_num(cases.select(-1).past.get_column("position_error_km")[:5], posinf=0).max()


@pytest.fixture
def run_oracle(registry):
    registry.register("predictor", "oracle", Oracle)

    def run_with_options(tracks=FIXES, imagery=IMAGERY, **options):
        return run_track("oracle", imagery=imagery, tracks=tracks, **options)

    return run_with_options


def test_run_track_writes_centers_and_cones(run_oracle, tmp_path):
    result = run_oracle(follow=True, truth=TRUE_TRACK, out=tmp_path)
    centers = pd.read_csv(tmp_path / "centers.csv")
    assert list(centers) == ["storm_id", "time", "lat", "lon", "position_error_km", "probability"]
    assert centers.lat.tolist() == pytest.approx(TRUE_TRACK.lat)
    forecasts = pd.read_csv(tmp_path / "forecasts.csv")
    assert forecasts.followed.sum() == 9
    assert set(forecasts.cone_km) == {CONE_KM}
    assert result.groups.in_cone[0] == 1
    assert result.following_errors.extended_km.tolist() == pytest.approx([1.11] * 9, abs=0.01)


@pytest.mark.parametrize(
    ("end_h", "expected_end_h", "expected_reason"),
    [(100, 36, "the imagery ends"), (21, 21, "dissipated"), (0, 9, "dissipated")],
)
def test_extended_track_has_smoothed_centers_until_system_ends(
    run_oracle, end_h, expected_end_h, expected_reason
):
    result = run_oracle(follow=True, settings={"oracle": {"end_h": end_h}})
    expected = TRUE_TRACK.where(expected_end_h >= FRAME_HOURS)
    is_followed = expected.time > FIXES.time[-1]
    np.testing.assert_array_equal(result.extended.time, expected.time)
    np.testing.assert_allclose(result.extended.lat, expected.lat + SMOOTHING_SHIFT_DEG * is_followed)
    np.testing.assert_array_equal(result.extended.fixes["followed"], is_followed)
    assert expected_reason in result.following.end_reason[0]


def test_extended_track_reads_back(run_oracle, tmp_path):
    run_oracle(follow=True, out=tmp_path, report=False)
    extended = read_tracks(tmp_path / "extended.csv")
    assert extended.fixes["track_type"].tolist() == ["best"] * 4 + ["extended"] * 9
    assert extended.fixes["position_error_km"][-1] == 5


@pytest.mark.parametrize(("image_probability", "has_warning"), [(0.1, True), (0.9, False), (np.nan, False)])
def test_run_track_warns_about_fixes_in_clear_sky(run_oracle, image_probability, has_warning):
    result = run_oracle(follow=True, settings={"oracle": {"image_probability": image_probability}})
    assert any("no cyclone near the last fixes of A" in note for note in result.notes) == has_warning


def test_inferred_errors_reach_no_earlier_forecast_or_center(run_oracle):
    fixes = TRUE_TRACK.with_fixes(
        lat=TRUE_TRACK.lat + np.where(FRAME_HOURS >= 9, 2 * (FRAME_HOURS % 2) - 1, 0)
    )
    complete = run_oracle(fixes)
    is_inexact = complete.centers.position_error_km > 5
    assert (is_inexact[3], is_inexact[6]) == (False, True)
    for last_hour in (9, 12, 15, 18):
        truncated = run_oracle(fixes.where(last_hour >= FRAME_HOURS))
        pd.testing.assert_frame_equal(truncated.centers, complete.centers.head(len(truncated.centers)))
        pd.testing.assert_frame_equal(truncated.forecasts, complete.forecasts.head(len(truncated.forecasts)))


def test_gan_with_inferred_errors_uses_no_later_data():
    fixes = TRUE_TRACK.with_fixes(lat=TRUE_TRACK.lat + np.where(FRAME_HOURS >= 9, FRAME_HOURS % 2 - 0.5, 0))
    complete = run_track("gan", imagery=IMAGERY, tracks=fixes.where(FRAME_HOURS <= 21))
    assert np.isfinite(complete.inputs.error_detection_time).all()
    truncated = run_track("gan", imagery=IMAGERY.isel(time=slice(4)), tracks=fixes.where(FRAME_HOURS <= 9))
    pd.testing.assert_frame_equal(truncated.centers, complete.centers.head(4))
    pd.testing.assert_frame_equal(truncated.forecasts, complete.forecasts.head(2))


def test_members_start_from_fixes_when_following(run_oracle):
    result = run_oracle(at="last", lead=6, members=20, follow=True)
    (outlook,) = result.outlooks
    assert outlook.members.time[0] == FIXES.time[-1]
    assert outlook.probability.dims == ("threshold_kt", "lat", "lon")
    assert outlook.probability.sel(threshold_kt=34).max() == 1
    assert result.forecasts.wind_kt.notna().tolist() == (~result.forecasts.followed).tolist()


def test_save_frames_writes_each_forecast_once_in_source_units(run_oracle, tmp_path):
    result = run_oracle(lead=6, follow=True, save_frames=True, out=tmp_path, report=False)
    frames = xr.load_dataset(tmp_path / "frames.nc")
    np.testing.assert_array_equal(frames.valid_time, result.forecasts.valid_time)
    np.testing.assert_allclose(frames.lat, result.forecasts.lat, atol=0.01)
    assert (frames.image.units, np.unique(frames.image).tolist()) == ("K", [250])
    assert frames.y[0] == -frames.x[0] == 7.5 * KM_PER_PX
    assert frames.rgb.sel(color="red").max() > 200


def test_save_frames_needs_frame_predictor():
    with pytest.raises(TctError, match="save_frames needs a predictor that draws frames"):
        run_track("linear", tracks=FIXES, save_frames=True)


def test_xlsx_format_applies_to_result_tables(run_oracle, tmp_path):
    result = run_oracle(format="xlsx", out=tmp_path, report=False)
    assert (
        pd.read_excel(tmp_path / "centers.xlsx", engine="openpyxl").lat.tolist()
        == result.centers.lat.tolist()
    )
    assert pd.read_excel(tmp_path / "forecasts.xlsx", engine="openpyxl").lead_h.tolist() == [3, 3]
    assert not list(tmp_path.glob("*.csv"))


def test_followed_windows_omit_times_without_image(run_oracle):
    earlier_fixes = make_storm([13.8, 14.4, 15], -50, start=START - 12 * HOUR)
    windows = run_oracle(earlier_fixes, follow=True).followed_windows
    np.testing.assert_array_equal(windows.track.time[windows.rows], TRUE_TRACK.time)


def test_report_shows_damaged_input_and_fields(run_oracle, tmp_path):
    imagery = IMAGERY.copy(deep=True)
    imagery["Tb"][5] = np.nan
    result = run_oracle(TRUE_TRACK, imagery, reanalysis="simulated", out=tmp_path)
    (comparison,) = result.damaged_frame_comparisons
    assert (comparison.fault, comparison.observed_time) == ("missing", TRUE_TRACK.time[5])
    assert comparison.valid_time == TRUE_TRACK.time[6]
    assert list(result.field_sample.values)[-3:] == ["vorticity", "wind_speed", "height"]
    report = (tmp_path / "report.html").read_text()
    assert "Forecasts from damaged frames" in report
    assert "Fields at 700 hPa" in report


def test_frame_comparisons_predict_again_only_beyond_the_cache(run_oracle, monkeypatch):
    result = run_oracle(TRUE_TRACK)
    with monkeypatch.context() as patch:
        patch.setattr(Oracle, "predict_frames", lambda *_: pytest.fail("a frame was predicted again"))
        cached = result.frame_comparisons
    monkeypatch.setattr(frame_samples, "_MAX_CACHE_BYTES", 0)
    predicted_again = run_oracle(TRUE_TRACK).frame_comparisons
    assert len(cached) == 4
    for first, second in zip(cached, predicted_again, strict=True):
        np.testing.assert_array_equal(first.predicted_rgb, second.predicted_rgb)
        np.testing.assert_array_equal(first.observed, second.observed)
