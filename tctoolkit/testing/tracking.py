"""Checks for predictors, detectors and croppers."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from tctoolkit import registry
from tctoolkit.geo.sphere import compute_distance_km, displace_position
from tctoolkit.interfaces import (
    CLIP_FRAME_COUNT,
    FORECAST_STEP_HOURS,
    Cases,
    EnsemblePredictor,
    Frames,
    Trainable,
    TrainingJob,
)
from tctoolkit.pipelines.forecast.forecaster import Forecaster, create_forecaster
from tctoolkit.runtime.arrays import HOUR, IntArray
from tctoolkit.scene import Scene, open_scenes, overlay_marker, render_marker
from tctoolkit.settings import get_setting_fields
from tctoolkit.testing.harness import PluginUnderTest, create_sample_tracks
from tctoolkit.tracks import Tracks, load_bundled_tracks

_MAX_SPEED_KMH = 200
_BATCH_TOLERANCE_KM = 0.1
_LEAD_H = FORECAST_STEP_HOURS * np.arange(1.0, 3)
_WINDOW_PX = 32
_KM_PER_PX = 12.5
_TRAINING_SEASON = 2005


def check_predictor(test: PluginUnderTest) -> None:
    """Check forecasts with simulated imagery, and ensembles and training if the predictor has them."""
    forecaster = create_forecaster(test.name, settings=test.settings)
    tracks = create_sample_tracks()
    scenes = open_scenes(tracks, "simulated")
    # The earliest valid case has three frames for a frame predictor, and otherwise one fix.
    earliest_rows = tracks.first + (2 if forecaster.predicts_frames else 0)
    mature_rows = tracks.first + 5
    rows = np.sort(np.concatenate([earliest_rows, mature_rows]))

    def create_cases(case_rows: IntArray) -> Cases:
        return Cases.from_tracks(tracks, tracks.storm_index[case_rows], tracks.time[case_rows], scenes)

    batch = forecaster.predict_positions(create_cases(rows), _LEAD_H)
    test.check_rule(
        np.isfinite(batch.lat[np.isin(rows, mature_rows)]).all(),
        "give a center, not NaN, for a strong storm with six fixes",
    )
    distance_km = compute_distance_km(tracks.lat[rows, None], tracks.lon[rows, None], batch.lat, batch.lon)
    test.check_rule(
        not (distance_km > _MAX_SPEED_KMH * _LEAD_H).any(),
        "stay near a strong storm, in both hemispheres and at 180°",
    )
    for case in range(len(rows)):
        single = forecaster.predict_positions(create_cases(rows[[case]]), _LEAD_H)
        difference_km = compute_distance_km(single.lat[0], single.lon[0], batch.lat[case], batch.lon[case])
        is_missing_in_both = np.isnan(single.lat[0]) & np.isnan(batch.lat[case])
        test.check_rule(
            ((difference_km < _BATCH_TOLERANCE_KM) | is_missing_in_both).all(),
            "give a case the same forecast in any batch",
        )
    if isinstance(test.plugin, EnsemblePredictor):
        _check_ensemble(test, forecaster, create_cases(rows))
    if isinstance(test.plugin, Trainable):
        _check_training(test, tracks, scenes, create_cases(mature_rows))


def check_detector(test: PluginUnderTest) -> None:
    """Check the detector on two frames with a marker, one of them at 180°, and on one frame without."""
    lat, lon = np.array([25.0, -15, 25]), np.array([-80.0, 179.8, -80])
    east_km, south_km = np.array([[-40, 60, np.nan], [-30, 45, np.nan]])
    background = np.full((len(lat), _WINDOW_PX, _WINDOW_PX), 0.5, np.float32)
    markers = render_marker(np.column_stack([east_km, south_km]), _WINDOW_PX, _KM_PER_PX)
    frames = Frames(overlay_marker(background, markers), lat, lon, _KM_PER_PX, background)
    centers = np.array(test.plugin.detect(frames, lat, lon), float)
    test.check_rule(centers.shape == (2, len(lat)), "return a lat and a lon for each frame")
    error_km = compute_distance_km(centers[0], centers[1], *displace_position(lat, lon, east_km, -south_km))
    test.check_rule((error_km[:2] < _KM_PER_PX).all(), "locate a noise-free marker to within a pixel")
    test.check_rule(np.isnan(centers[:, 2]).all(), "return NaN for a frame with no marker")


def check_cropper(test: PluginUnderTest) -> None:
    """Check the clips of a simulated storm."""
    storm = create_sample_tracks().select(1)
    (scene,) = open_scenes(storm, "simulated")
    clips, repeated_clips = (
        test.plugin.crop(scene, storm, _KM_PER_PX, np.random.default_rng(0)) for _ in range(2)
    )
    test.check_rule(
        len(clips.frames) and clips.frames.shape[1:] == (CLIP_FRAME_COUNT,),
        f"return clips of {CLIP_FRAME_COUNT} frames",
    )
    test.check_rule(
        scene.covers(clips.time, clips.lat, clips.lon).all(), "center its windows inside the scene"
    )
    test.check_rule(
        (np.diff(clips.time[clips.frames]) == FORECAST_STEP_HOURS * HOUR).all(),
        f"space the frames of a clip by {FORECAST_STEP_HOURS} hours",
    )
    test.check_rule(np.array_equal(clips.lat, repeated_clips.lat), "draw random numbers only from `rng`")


def _check_ensemble(test: PluginUnderTest, forecaster: Forecaster, cases: Cases) -> None:
    first_draw, second_draw = (
        forecaster.draw_members(cases, _LEAD_H, 3, np.random.default_rng(0)) for _ in range(2)
    )
    test.check_rule(np.array_equal(first_draw.lat, second_draw.lat), "draw its members only from `rng`")


def _check_training(test: PluginUnderTest, storms: Tracks, scenes: Sequence[Scene], cases: Cases) -> None:
    """Train for one step on a bundled season and the sample scenes, and forecast with the result."""
    best_tracks = load_bundled_tracks()
    job = TrainingJob(
        tracks=Tracks.concat([best_tracks.select(best_tracks.season == _TRAINING_SEASON), storms]),
        scenes=[(scene, storms.select(index)) for index, scene in enumerate(scenes)],
        cropper=registry.create_plugin("cropper", "storm", test.settings),
        steps=1,
        device="cpu",
        seed=0,
        weights=test.temporary_directory / "weights.safetensors",
        checkpoint=test.temporary_directory / "checkpoint.safetensors",
        resume=False,
    )
    metrics = test.plugin.train(job)
    test.check_rule(job.weights.is_file(), "write `job.weights` in `train`")
    test.check_rule(
        isinstance(metrics, Mapping) and all(isinstance(value, Real) for value in metrics.values()),
        "return a dict of numbers from `train`",
    )
    if "weights" in get_setting_fields(type(test.plugin)):
        create_forecaster(test.name, weights=job.weights, settings=test.settings).predict_positions(
            cases, _LEAD_H
        )
