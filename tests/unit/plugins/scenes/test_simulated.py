import numpy as np
import pytest

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.scene import compute_window_coordinates, open_scenes
from tests.storms import make_storm

HOUR = np.timedelta64(1, "h")


def simulate_scene(track, seed=0, **settings):
    return open_scenes(track, "simulated", seed=seed, settings={"simulated": settings})[0]


def sample_at_true_centers(scene, frame_indices=slice(None), **options):
    truth = scene.truth
    return scene.sample(
        truth.time[frame_indices], truth.lat[frame_indices], truth.lon[frame_indices], **options
    ).values


def create_typhoon(fix_count=9, lat=15, lon=140, wind_kt=130):
    return make_storm(
        lat + np.sign(lat) * 0.2 * np.arange(fix_count) ** 1.3,
        lon + 0.7 * np.arange(fix_count),
        wind_kt=wind_kt,
    )


def test_simulated_scene_is_determined_by_seed():
    first, repeated, other = (
        sample_at_true_centers(simulate_scene(create_typhoon(), seed), [3]) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, repeated)
    assert np.abs(first - other)[0, 0].mean() > 3


def test_simulated_frames_do_not_depend_on_later_fixes():
    full_track, truncated_track = (
        sample_at_true_centers(simulate_scene(create_typhoon(fix_count)), slice(9)) for fix_count in (9, 5)
    )
    np.testing.assert_array_equal(full_track, truncated_track)


@pytest.mark.parametrize(("lat", "lon"), [(15, 140), (-15, 177)])
def test_simulated_strong_storm_has_eye_and_vortex(lat, lon):
    image, vorticity, wind_speed, height = (
        sample_at_true_centers(simulate_scene(create_typhoon(lat=lat, lon=lon)))
        .swapaxes(0, 1)[:, :17]
        .mean(1)
    )
    radius_km = compute_distance_km(0, 0, *compute_window_coordinates(0, 0, 64, 12.5))
    eye, eyewall, outside = radius_km < 15, (radius_km > 60) & (radius_km < 120), radius_km > 380
    assert image[eyewall].mean() > image[eye].mean() + 20
    assert image[eyewall].mean() > image[outside].mean() + 20
    assert radius_km.flat[vorticity.argmax()] < 40
    assert radius_km.flat[height.argmin()] < 40
    assert wind_speed[eyewall].mean() > 25


def test_simulated_eye_closes_over_land():
    def measure_eye_contrast_k(lon):
        image = sample_at_true_centers(
            simulate_scene(make_storm(-22, lon - 0.5 * np.arange(9), wind_kt=120)), slice(8, 16)
        )[:, 0].mean(0)
        return image[24:40, 24:40].mean() - image[31:33, 31:33].mean()

    assert measure_eye_contrast_k(lon=90) > 15
    assert measure_eye_contrast_k(lon=135) < 5


def test_simulated_remnant_continues_after_last_fix():
    track = create_typhoon(wind_kt=35)
    scene = simulate_scene(track, neighbours=0)
    truth = scene.truth
    np.testing.assert_allclose(truth.lat[:17:2], track.lat)
    assert 21 * HOUR <= truth.time[-1] - track.time[-1] <= 96 * HOUR
    assert compute_distance_km(truth.lat[16:-1], truth.lon[16:-1], truth.lat[17:], truth.lon[17:]).max() < 150
    assert scene.times[-1] > truth.time[-1] + 96 * HOUR


def test_simulated_vortex_vanishes_after_last_center():
    def sample_final_vorticity(seed):
        scene = simulate_scene(create_typhoon(wind_kt=35), seed, neighbours=0)
        truth = scene.truth
        times = truth.time[-1] + HOUR * np.array([0, 9])
        return scene.sample(times, truth.lat[-1], truth.lon[-1], 16, channels=["vorticity"]).values.mean(
            (1, 2, 3)
        )

    final_vorticity, later_vorticity = np.mean([sample_final_vorticity(seed) for seed in range(12)], axis=0)
    assert final_vorticity > 8e-5
    assert abs(later_vorticity) < 2e-5


def test_simulated_blank_scene_keeps_fields():
    scene = simulate_scene(create_typhoon(), blank=True)
    values = sample_at_true_centers(scene, [2])[0]
    assert np.isnan(values[0]).all()
    assert np.isfinite(values[1:]).all()
    assert scene.detect_faults(scene.times[2], 15, 140).tolist() == ["missing"]


@pytest.mark.parametrize(
    "track",
    [
        make_storm(10, 100),
        make_storm([10, 11], 100, start="2001-09-01T16:55", step_hours=1),
        make_storm([-1, 1, 60, 80], 0, step_hours=48),
    ],
)
def test_simulated_temperatures_are_plausible_for_unusual_tracks(track):
    values = sample_at_true_centers(simulate_scene(track, channel="water-vapour"), slice(None, None, 5))
    assert np.isfinite(values).all()
    assert 170 < -values[:, 0].max() < -values[:, 0].min() < 280


def test_detect_faults_agrees_with_rendered_frames():
    storm = make_storm([12, 13], 140, wind_kt=60)
    times = storm.time[0] + np.array([-3, 0, 2, 3, 6]) * np.timedelta64(1, "h")
    for is_blank in (False, True):
        (scene,) = open_scenes(storm, "simulated", settings={"simulated": {"blank": is_blank}})
        scene = scene.truncate_at(times[3])
        assert scene.detect_faults(times, 12, 140).tolist() == scene.sample(times, 12, 140).faults.tolist()
