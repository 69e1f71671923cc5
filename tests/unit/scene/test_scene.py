import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import TctError
from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import compute_distance_km, wrap_lon
from tctoolkit.scene import Layer, SampledFrame, Scene, compute_window_coordinates, dataset_layer
from tests.unit.scene.helpers import (
    START_TIME,
    TIME_STEP,
    assert_shows_cone,
    compute_cone_k,
    create_cone_frames,
    open_scene_at,
)

MINUTE = np.timedelta64(1, "m")


@given(
    lat=st.floats(-55, 55),
    lon=st.sampled_from([-179.6, -60.0, 0.2, 135.0, 179.9]),
    step_deg=st.sampled_from([0.05, 0.1, 0.25]),
    north_first=st.booleans(),
    center_lon=st.sampled_from([0, 180]),
    lon_first=st.booleans(),
)
def test_sample_is_independent_of_grid_layout(lat, lon, step_deg, north_first, center_lon, lon_first):
    frames = create_cone_frames((lat, lon), step_deg, frame_count=1, radius_deg=10)
    frames = frames.assign_coords(lon=wrap_lon(frames.lon, center_lon)).sortby("lon")
    frames = frames.sortby("lat", ascending=not north_first)
    frames = frames.transpose("lon", "time", "lat") if lon_first else frames
    assert_shows_cone(open_scene_at((lat, lon), frames), (lat, lon))


@pytest.mark.parametrize(
    ("first_lon", "center_lon"), [(0, 0.3), (0, 359.9), (-180, 179.9), (-180, -179.5), (0, 180)]
)
def test_sample_wraps_around_global_grid(first_lon, center_lon):
    center, lat, lon = (-15, center_lon), np.arange(0, -30, -0.25), first_lon + np.arange(0, 360, 0.25)
    image = xr.DataArray(
        compute_cone_k(lat[:, None], lon, center),
        {"lat": lat, "lon": lon, "time": START_TIME},
        ("lat", "lon"),
    )
    scene = open_scene_at(center, image)
    assert_shows_cone(scene, center)
    assert np.isfinite(scene.sample(START_TIME, *center, channels=["image"]).values).all()


def test_compute_window_coordinates_preserves_distance():
    lat, lon = compute_window_coordinates(-40, 179, 5, 100)
    assert compute_distance_km(-40, 179, lat[0, 2], lon[0, 2]) == pytest.approx(200)
    assert lat[0, 2] > -40
    assert lon[2, 4] < -178


def test_sample_averages_finer_grid():
    frames = create_cone_frames((0, 0), 0.02, frame_count=1, radius_deg=3)
    frames["image"] += 2 * (np.indices(frames.image.shape).sum(0) % 2) - 1
    window = -open_scene_at((0, 0), frames).sample(START_TIME, 0, 0, 16, 25, ["image"]).values[0, 0]
    assert np.abs(window - compute_cone_k(*compute_window_coordinates(0, 0, 16, 25), (0, 0))).mean() < 0.1


def test_scene_uses_frame_less_than_one_hour_old():
    scene = open_scene_at((20, 130), create_cone_frames((20, 130)))
    times = [
        START_TIME - 16 * MINUTE,
        START_TIME,
        START_TIME + 59 * MINUTE,
        START_TIME + TIME_STEP - 16 * MINUTE,
        START_TIME + TIME_STEP,
    ]
    assert scene.covers(times, 20, 130).tolist() == [False, True, True, False, True]
    assert scene.detect_faults(times, 20, 130).tolist() == ["missing", "", "", "missing", ""]
    assert_shows_cone(scene, (20, 130), START_TIME + TIME_STEP, offset_k=1)


def test_scene_accepts_late_scan_unless_truncated():
    scene = open_scene_at((20, 130), create_cone_frames((20, 130), start=START_TIME + 7 * MINUTE))
    assert_shows_cone(scene.truncate_at(START_TIME + TIME_STEP), (20, 130), START_TIME)
    assert scene.truncate_at(START_TIME + TIME_STEP).detect_faults(
        START_TIME + TIME_STEP, 20, 130
    ).tolist() == ["missing"]


def test_sample_never_uses_later_fields():
    fields = create_cone_frames((20, 130), start=START_TIME + 7 * MINUTE).rename(image="height")
    assert np.isnan(
        open_scene_at((20, 130), create_cone_frames((20, 130)), fields)
        .sample(START_TIME, 20, 130)
        .values[0, 3]
    ).all()


@pytest.mark.parametrize("distortion", [0, 0.4])
@pytest.mark.parametrize("center", [(-15, 179.5), (40, -70)])
def test_sample_reads_curvilinear_grid(center, distortion):
    y, x = np.meshgrid(*[np.linspace(-9, 9, 300)] * 2, indexing="ij")
    lat, lon = center[0] - y + distortion * x**2 / 9, wrap_lon(center[1] + x + distortion * y)
    kelvin = compute_cone_k(lat, lon, center)
    if distortion:
        lat[:20, :20] = lon[:20, :20] = np.inf  # Pixels off the disk have no position.
    coordinates = {"XLAT": (("y", "x"), lat, {"units": "degree_north"}), "longitude": (("y", "x"), lon)}
    scene = open_scene_at(
        center, xr.Dataset({"C13": (("y", "x"), kelvin), **coordinates}, {"time": START_TIME})
    )
    assert_shows_cone(scene, center)
    outside_points = [center[0] + 9.6, center[0] - 9.6, -center[0]], [center[1], center[1], center[1] + 180]
    assert not scene.covers(START_TIME, *outside_points).any()


def test_truncate_at_hides_later_frames():
    truncated = (
        open_scene_at((20, 130), "simulated")
        .truncate_at(START_TIME + TIME_STEP)
        .truncate_at(START_TIME + 5 * TIME_STEP)
    )
    assert truncated.times[-1] == START_TIME + TIME_STEP
    assert truncated.truth is None
    assert np.isnan(truncated.sample(START_TIME + 2 * TIME_STEP, 20, 130).values).all()


def test_sample_does_not_flag_grid_edge_as_damage():
    scene = open_scene_at((20, 130), create_cone_frames((20, 130)))
    windows = scene.sample(START_TIME, [20, 20, np.nan], [122.01, 121, 130])
    assert np.isnan(windows.values[0, 0]).mean() == pytest.approx(0.5, abs=0.03)
    assert windows.faults.tolist() == ["", "missing", "missing"]


@pytest.mark.parametrize("lat", [15, -15])
def test_sample_makes_cyclonic_vorticity_positive(lat):
    frames = create_cone_frames((lat, 130))
    frames["vorticity"] = xr.full_like(frames.image, np.sign(lat) * 1e-4)
    np.testing.assert_allclose(
        open_scene_at((lat, 130), frames).sample(START_TIME, lat, 130).values[0, 1], 1e-4
    )


def test_to_xarray_is_lazy_and_round_trips():
    simulated = open_scene_at((-15, 179), "simulated").truncate_at(START_TIME + TIME_STEP)
    dataset = simulated.to_xarray(Box.from_edges(173, -21, 185, -9), 0.05)
    assert dataset.image.chunks is not None
    reopened = open_scene_at((-15, 179), dataset)
    assert reopened.simulated
    actual, expected = (
        scene.sample(START_TIME + TIME_STEP, -15, 179).values[0] for scene in (simulated, reopened)
    )
    assert (np.abs(actual - expected).mean((1, 2)) < 0.05 * actual.std((1, 2))).all()


def test_sample_rejects_layer_with_wrong_shape():
    layer = Layer(
        np.array([START_TIME]),
        ("image",),
        lambda *_: SampledFrame({"image": np.zeros((2, 2))}),
        source_name="custom",
    )
    with pytest.raises(TctError, match="custom returned image with shape"):
        Scene([layer]).sample(START_TIME, 0, 0)


def test_scene_exposes_any_declared_variable():
    frames = create_cone_frames((20, 130))
    frames["rain_rate"] = xr.full_like(frames.image, 4).assign_attrs(units="mm h-1")
    scene = Scene([dataset_layer(frames, ["rain_rate", "image"])])
    assert scene.channels == ("image", "rain_rate")
    np.testing.assert_allclose(scene.sample(START_TIME, 20, 130, channels=["rain_rate"]).values, 4)
    assert scene.to_xarray(Box.from_edges(128, 18, 132, 22)).rain_rate.units == "mm h-1"
