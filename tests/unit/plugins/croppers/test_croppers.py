import numpy as np
import pytest

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.interfaces.training import find_consecutive_frames
from tctoolkit.scene import Layer, SampledFrame, Scene
from tctoolkit_plugins.croppers.motion import MotionCropper
from tctoolkit_plugins.croppers.storm import StormCropper
from tests.storms import make_storm

STORM = make_storm(np.linspace(-15, -16, 6), np.linspace(179, 181, 6), step_hours=3)


def make_scene_changing_north_of(edge_lat):
    def sample_frame(frame, lat, lon, channels):
        return SampledFrame({"image": (250 + 5 * frame * (lat > edge_lat)).astype(np.float32)})

    return Scene([Layer(STORM.time, ("image",), sample_frame)])


def test_find_consecutive_frames_matches_by_time():
    hours = np.array([0, 1, 3, 4, 6, 9, 10, 12])
    times = np.datetime64("2001-01-01", "s") + hours * np.timedelta64(1, "h")
    assert hours[find_consecutive_frames(times)].tolist() == [[0, 3, 6, 9], [3, 6, 9, 12]]


def test_storm_cropper_centers_clips_and_separates_negatives():
    clips = StormCropper(empty_share=1).crop(
        make_scene_changing_north_of(0), STORM, 12.5, np.random.default_rng(0)
    )
    rows = np.searchsorted(STORM.time, clips.time)
    distance_km = compute_distance_km(clips.lat, clips.lon, STORM.lat[rows], STORM.lon[rows])
    assert clips.frames.shape == (3, 4)
    assert distance_km[clips.frames] == pytest.approx(0)
    assert np.delete(distance_km, clips.frames.ravel()).min() > clips.size_px / 2 * 12.5


def test_motion_cropper_keeps_stationary_windows_that_change():
    clips = MotionCropper(marker_share=0).crop(
        make_scene_changing_north_of(-8), STORM, 12.5, np.random.default_rng(0)
    )
    assert (clips.size_px, len(clips.frames)) == (32, 3 * 4)
    assert not np.ptp(clips.lat[clips.frames], axis=1).any()
    assert (np.diff(clips.time[clips.frames]) == np.timedelta64(3, "h")).all()
    assert clips.lat.min() > -8 - 200 / 111


def test_motion_cropper_keeps_marker_in_its_share_of_clips():
    cropper = MotionCropper(clips_per_frame=20)
    clips = cropper.crop(make_scene_changing_north_of(-90), STORM, 12.5, np.random.default_rng(0))
    third = clips.frames[:, 2]
    rows = np.searchsorted(STORM.time, clips.time[third])
    distance_km = compute_distance_km(clips.lat[third], clips.lon[third], STORM.lat[rows], STORM.lon[rows])
    assert (distance_km < 200 * 2**0.5).mean() == pytest.approx(cropper.marker_share, abs=0.15)


def test_motion_cropper_returns_no_clips_for_static_scene():
    clips = MotionCropper(trials=2).crop(
        make_scene_changing_north_of(90), STORM, 12.5, np.random.default_rng(0)
    )
    assert clips.frames.shape == (0, 4)
