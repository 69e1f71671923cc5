"""The shipped weights, on simulated storms of seasons that they were not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from tctoolkit import Tracks, read_tracks
from tctoolkit.files.weights import save_weights
from tctoolkit.geo.sphere import compute_distance_km, displace_position
from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.following import follow_storms
from tctoolkit.pipelines.forecast.forecaster import create_forecaster
from tctoolkit.runtime.errors import TctError
from tctoolkit.scene import Layer, SampledFrame, Scene, open_scenes
from tctoolkit.tracks.interpolation import resample_tracks
from tctoolkit_plugins.predictors.gan import SHIPPED_WEIGHTS
from tests.storms import make_storm

LEAD_H, STEPS = np.array([3.0]), np.arange(14)
TRUE_TRACK = make_storm(
    15 + 0.02 * STEPS**2, 177.5 + 0.4 * STEPS, start="2019-09-01", step_hours=3, wind_kt=100
)
GAN = create_forecaster("gan")


def simulate_scene(tracks=TRUE_TRACK, **settings):
    return open_scenes(tracks, settings={"simulated": settings})[0]


def transform_scene(scene, transform, **layer_fields):
    """Return a scene whose frames are `transform(sample_frame, frame, lat, lon, channels)`."""
    [layer] = scene.layers
    return Scene([replace(layer, draw=lambda *arguments: transform(layer.draw, *arguments), **layer_fields)])


def select_channels(scene, *channels):
    return Scene([replace(scene.layers[0], channels=channels)])


def add_fix_noise(tracks=TRUE_TRACK):
    lat, lon = displace_position(
        tracks.lat, tracks.lon, *np.random.default_rng(1).normal(0, 40, (2, len(tracks.lat)))
    )
    return tracks.with_fixes(lat=lat, lon=lon, position_error_km=np.full(len(lat), 40.0))


def make_cases(fixes, scene, rows=slice(2, -1)):
    return Cases.from_tracks(fixes, np.zeros(len(fixes.time[rows])), fixes.time[rows], [scene])


def predict_centers(fixes, scene, rows=slice(2, -1), forecaster=GAN):
    predicted = forecaster.predict_positions(make_cases(fixes, scene, rows), LEAD_H)
    return predicted.lat[:, 0], predicted.lon[:, 0]


def compute_mean_error_km(fixes, scene, forecaster=GAN):
    return compute_distance_km(
        *predict_centers(fixes, scene, forecaster=forecaster), TRUE_TRACK.lat[3:], TRUE_TRACK.lon[3:]
    ).mean()


def test_shipped_weights_are_under_5_mb():
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6


def test_gan_extrapolates_exact_fixes_linearly():
    extrapolated = 2 * TRUE_TRACK.lat[2:-1] - TRUE_TRACK.lat[1:-2], TRUE_TRACK.lon[3:]
    assert compute_distance_km(*predict_centers(TRUE_TRACK, simulate_scene()), *extrapolated).max() < 2


@pytest.mark.parametrize("channel", ["infrared", "water-vapour"])
def test_gan_corrects_noisy_fixes_with_imagery(channel):
    scene = select_channels(simulate_scene(channel=channel), "image")
    assert compute_mean_error_km(add_fix_noise(), scene) < 0.7 * compute_mean_error_km(
        add_fix_noise(), scene, create_forecaster("kalman")
    )


def test_gan_matches_kalman_with_blank_frames():
    tracks = read_tracks("bundled", seasons="2019:2019")
    truth = resample_tracks(tracks.select(np.flatnonzero(tracks.sizes > 20)[::3]), 3)
    rows = truth.first[:, None] + np.arange(12, 40, 7)
    blank = [
        Scene([Layer(truth.time[first : first + 40], ("image",), lambda *_: SampledFrame())])
        for first in truth.first
    ]
    cases = Cases.from_tracks(
        add_fix_noise(truth), truth.storm_index[rows.ravel()], truth.time[rows.ravel()], blank
    )
    gan_error_km, kalman_error_km = (
        compute_distance_km(
            predicted.lat[:, 0], predicted.lon[:, 0], truth.lat[rows.ravel() + 1], truth.lon[rows.ravel() + 1]
        ).mean()
        for predicted in (
            forecaster.predict_positions(cases, LEAD_H) for forecaster in (GAN, create_forecaster("kalman"))
        )
    )
    assert gan_error_km < 1.05 * kalman_error_km


def test_gan_uses_no_data_after_init_time():
    fixes, scene = add_fix_noise(), simulate_scene()
    [full_frames] = GAN.predict_frames(make_cases(fixes, scene), LEAD_H)
    for row in (2, 7):
        init_time = fixes.time[row]
        truncated_scene = Scene(
            [replace(layer, times=layer.times[layer.times <= init_time]) for layer in scene.layers]
        )
        [truncated_frames] = GAN.predict_frames(
            make_cases(fixes.where(fixes.time <= init_time), truncated_scene, slice(-1, None)), LEAD_H
        )
        assert (
            compute_distance_km(
                truncated_frames.lat, truncated_frames.lon, full_frames.lat[row - 2], full_frames.lon[row - 2]
            )
            < 1e-3
        )
        np.testing.assert_allclose(truncated_frames.rgb[0], full_frames.rgb[row - 2], atol=1e-4)


def predict_with_rescaled_image(gain, offset, **layer_fields):
    def sample_rescaled(sample_frame, *arguments):
        return SampledFrame({"image": offset + gain * sample_frame(*arguments).values["image"]})

    scene = transform_scene(select_channels(simulate_scene(), "image"), sample_rescaled, **layer_fields)
    [frames] = GAN.predict_frames(make_cases(add_fix_noise(), scene, slice(2, 5)), LEAD_H)
    return frames


def assert_same_centers(first, second):
    assert compute_distance_km(first.lat, first.lon, second.lat, second.lon).max() < 0.1


def test_gan_reads_celsius_as_kelvin():
    kelvin = predict_with_rescaled_image(1, 0)
    celsius = predict_with_rescaled_image(1, -273.15, image_units="degC")
    assert_same_centers(kelvin, celsius)
    np.testing.assert_allclose(celsius.image, kelvin.image + 273.15, atol=0.1)


def test_gan_is_invariant_to_gain_and_offset_of_counts():
    counts = {"image_units": "counts", "cold_is_high": True}
    assert_same_centers(
        predict_with_rescaled_image(-2, 660, **counts), predict_with_rescaled_image(-0.5, 200, **counts)
    )


def test_gan_infers_polarity_only_if_undeclared():
    counts = {"image_units": "counts", "cold_is_high": True}
    upright = predict_with_rescaled_image(-2, 660, **counts)
    inferred = predict_with_rescaled_image(2, -380, is_polarity_known=False, **counts)
    declared = predict_with_rescaled_image(2, -380, **counts)

    assert_same_centers(upright, inferred)
    np.testing.assert_allclose(inferred.image, 280 - upright.image, atol=0.5)
    assert compute_distance_km(upright.lat, upright.lon, declared.lat, declared.lon).max() > 1


def test_gan_is_symmetric_between_hemispheres():
    def sample_mirrored(sample_frame, frame, lat, lon, channels):
        values = sample_frame(frame, -lat[::-1], lon[::-1], channels).values
        return SampledFrame(
            {name: pixels[::-1] * (-1 if name == "vorticity" else 1) for name, pixels in values.items()}
        )

    fixes, scene, rows = add_fix_noise(), simulate_scene(), slice(2, 5)
    lat, lon = predict_centers(
        fixes.with_fixes(lat=-fixes.lat), transform_scene(scene, sample_mirrored), rows
    )
    assert compute_distance_km(-lat, lon, *predict_centers(fixes, scene, rows)).max() < 0.1


def test_generated_frame_beats_persistence():
    scene = select_channels(simulate_scene(), "image")
    cases = make_cases(TRUE_TRACK, scene)
    [generated] = GAN.predict_frames(cases, LEAD_H)
    last_image, next_image = (
        scene.sample(TRUE_TRACK.time[rows], generated.lat, generated.lon).values[:, 0]
        for rows in (STEPS[2:-1], STEPS[3:])
    )
    assert np.mean((generated.image - next_image) ** 2) < np.mean((last_image - next_image) ** 2)


def test_gan_follows_track_at_longer_leads():
    predicted = GAN.predict_positions(
        make_cases(TRUE_TRACK, simulate_scene(), slice(2, 3)), np.arange(3.0, 13, 3)
    )
    assert (
        compute_distance_km(
            predicted.lat[0], predicted.lon[0], TRUE_TRACK.lat[3:7], TRUE_TRACK.lon[3:7]
        ).max()
        < 60
    )


@pytest.mark.parametrize("blank", [False, True], ids=["with clouds", "700 hPa alone"])
def test_follow_tracks_remnant_until_dissipation(blank):
    scene = simulate_scene(blank=blank)
    predicted = follow_storms(GAN, make_cases(TRUE_TRACK, scene, slice(-1, None)), [scene])
    truth = scene.truth.where(np.isin(scene.truth.time, predicted.time))
    assert (
        compute_distance_km(
            predicted.lat[: len(truth.lat)], predicted.lon[: len(truth.lat)], truth.lat, truth.lon
        ).mean()
        < 50
    )
    assert abs(predicted.time[-1] - scene.truth.time[-1]) <= np.timedelta64(18, "h")


def test_follow_stops_on_blank_frames():
    scene = select_channels(simulate_scene(blank=True), "image")
    assert 4 <= len(follow_storms(GAN, make_cases(TRUE_TRACK, scene, slice(-1, None)), [scene]).time) <= 8


def displace_scene_after_frame_3(north_deg):
    def sample_displaced(sample_frame, frame, lat, lon, channels):
        return sample_frame(frame, lat - north_deg * (frame > 3), lon, channels)

    return transform_scene(select_channels(simulate_scene(neighbours=0), "image"), sample_displaced)


def test_follow_stops_when_storm_disappears():
    scene = displace_scene_after_frame_3(-25)
    assert len(follow_storms(GAN, make_cases(TRUE_TRACK, scene, slice(3, 4)), [scene]).time) <= 6


def analyze_centers(fixes, scene, last_row, smooth=False):
    cases = Cases.from_tracks(fixes, [0], TRUE_TRACK.time[[last_row]], [scene])
    return GAN.predictor.analyze_centers(cases, smooth)


def test_analysis_reacquires_center_that_reforms_elsewhere():
    first_fixes = TRUE_TRACK.where(STEPS < 4)
    centers = analyze_centers(first_fixes, displace_scene_after_frame_3(2), 7)
    assert compute_distance_km(centers.lat[7], centers.lon[7], TRUE_TRACK.lat[7] + 2, TRUE_TRACK.lon[7]) < 40


def test_analysis_removes_offset_shared_by_first_fixes():
    first_fixes = TRUE_TRACK.with_fixes(lat=TRUE_TRACK.lat + 0.9).where(STEPS < 3)
    centers = analyze_centers(first_fixes, select_channels(simulate_scene(), "image"), 8)
    assert centers.lat[:3] == pytest.approx(first_fixes.lat, abs=1e-3)
    assert compute_distance_km(centers.lat[8], centers.lon[8], TRUE_TRACK.lat[8], TRUE_TRACK.lon[8]) < 30


def test_smoothing_lowers_error_and_uncertainty():
    scene = select_channels(simulate_scene(blank=True), "image")
    filtered, smoothed = (analyze_centers(add_fix_noise(), scene, -1, smooth) for smooth in (False, True))
    filtered_km, smoothed_km = (
        compute_distance_km(centers.lat, centers.lon, TRUE_TRACK.lat, TRUE_TRACK.lon).mean()
        for centers in (filtered, smoothed)
    )
    assert smoothed_km < 0.8 * filtered_km
    assert (smoothed.fixes["position_error_km"][:-1] < filtered.fixes["position_error_km"][:-1]).all()


def test_smoothed_probability_falls_when_storm_disappears():
    centers = analyze_centers(TRUE_TRACK.where(STEPS < 2), displace_scene_after_frame_3(-25), 9, smooth=True)
    assert (centers.fixes["probability"][:4] > 0.5).all()
    assert (centers.fixes["probability"][5:] < 0.5).all()
    assert centers.fixes["image_probability"][:4].min() > 0.9


def test_cone_holds_two_thirds_of_members():
    cases, lead_h = make_cases(add_fix_noise(), simulate_scene(), slice(3, 4)), np.array([3.0, 24.0])
    forecast = GAN.predict_positions(cases, lead_h)
    members = GAN.predictor.draw_members(cases, lead_h, 2000, np.random.default_rng(0))
    distance_km = compute_distance_km(members.lat[0], members.lon[0], forecast.lat, forecast.lon)
    cone_km = [frames.cone_km[0] for frames in GAN.predict_frames(cases, lead_h)]
    assert (distance_km < cone_km).mean(axis=0) == pytest.approx([2 / 3, 2 / 3], abs=0.06)


def test_generator_ablation_changes_forecast():
    scene, rows = select_channels(simulate_scene(), "image"), slice(2, 5)
    ablated = create_forecaster("gan", settings={"gan": {"use_generator": False}})
    centers = [predict_centers(add_fix_noise(), scene, rows, forecaster) for forecaster in (GAN, ablated)]
    assert compute_distance_km(*centers[0], *centers[1]).max() > 2


def test_gan_forecast_is_independent_of_batch():
    southern_storm = make_storm(
        -12 - 0.2 * STEPS, 130 - 0.3 * STEPS, "B", start="2019-09-01", step_hours=3, wind_kt=50
    )
    cases = Cases.from_tracks(
        Tracks.concat([southern_storm, TRUE_TRACK]),
        [0, 1],
        TRUE_TRACK.time[[4, 2]],
        [simulate_scene(southern_storm), simulate_scene()],
    )
    predicted = GAN.predict_positions(cases, LEAD_H)
    assert (
        compute_distance_km(
            predicted.lat[1], predicted.lon[1], *predict_centers(TRUE_TRACK, simulate_scene(), slice(2, 3))
        )
        < 1e-3
    )


def test_gan_rejects_foreign_weights_and_unavailable_device(tmp_path):
    save_weights(path := tmp_path / "other.safetensors", "gan", 1, {"x": np.zeros(3)})
    with pytest.raises(TctError, match=r"other\.safetensors: its arrays are not"):
        predict_centers(TRUE_TRACK, simulate_scene(), forecaster=create_forecaster("gan", weights=path))
    with pytest.raises(TctError, match="device 'cuda:99' is not available"):
        predict_centers(
            TRUE_TRACK,
            simulate_scene(),
            forecaster=create_forecaster("gan", settings={"gan": {"device": "cuda:99"}}),
        )
