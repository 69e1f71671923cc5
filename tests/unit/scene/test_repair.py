import numpy as np
import pytest

from benchmarks import damage
from tctoolkit.scene.repair import repair_image
from tests.unit.scene.helpers import START_TIME, create_cone_frames, open_scene_at


@pytest.fixture(scope="module")
def storm_images():
    """Simulated storms, in display counts."""
    scene = open_scene_at((18, 130), "simulated")
    windows = scene.sample(scene.truth.time[:8], scene.truth.lat[:8], scene.truth.lon[:8], 92, 11, ["image"])
    return np.round(1.5 * (windows.values[:, 0] + 350))


def apply_transform(storm_images, transform):
    rng = np.random.default_rng(0)
    return [transform(image, rng).astype(np.float32) for image in storm_images]


@pytest.mark.parametrize("transform", [damage.keep_unchanged, damage.quantize_levels, damage.saturate_levels])
def test_repair_image_leaves_undamaged_images_unchanged(storm_images, transform):
    for image in apply_transform(storm_images, transform):
        repaired, fault = repair_image(image)
        assert fault == ""
        np.testing.assert_array_equal(repaired, image)


@pytest.mark.parametrize(
    ("transform", "max_error_ratio"),
    [
        (damage.erase_rows, 0.05),
        (damage.erase_columns, 0.05),
        (damage.add_slanted_noisy_bands, 0.2),
        (damage.add_dashed_lines, 0.4),
        (damage.add_stripes, 0.5),
    ],
)
def test_repair_image_detects_and_interpolates_lines(storm_images, transform, max_error_ratio):
    images = apply_transform(storm_images, transform)
    repaired, faults = zip(*map(repair_image, images), strict=True)
    assert faults.count("") <= (
        2 if transform is damage.add_stripes else 0
    )  # Faint stripes are undetectable.
    assert sum(
        map(damage.compute_squared_error, repaired, storm_images, strict=True)
    ) < max_error_ratio * sum(map(damage.compute_squared_error, images, storm_images, strict=True))


@pytest.mark.parametrize("fill_value", [0, 120, 255, np.nan])
def test_repair_image_masks_blank_area_exactly(storm_images, fill_value):
    image = storm_images[0].copy()
    image[20:60, 30:80] = fill_value
    repaired, fault = repair_image(image)
    assert fault == "blank"
    assert np.isnan(repaired[20:60, 30:80]).all()
    assert np.isnan(repaired).sum() == 40 * 50


def test_repair_image_masks_featureless_frame(storm_images):
    for image in apply_transform(storm_images, damage.erase_frame):
        repaired, fault = repair_image(image)
        assert fault == "blank"
        assert np.isnan(repaired).all()


def test_repair_image_is_invariant_to_scale_and_sign(storm_images):
    for image in apply_transform(storm_images, damage.add_slanted_noisy_bands):
        np.testing.assert_allclose(repair_image(-image / 4)[0], -repair_image(image)[0] / 4, atol=1e-3)


@pytest.mark.parametrize("shape", [(2, 2), (2, 90), (90, 3)])
def test_repair_image_accepts_narrow_images(shape):
    image = np.indices(shape).sum(0).astype(np.float32) ** 2
    assert repair_image(image)[0].shape == shape


def test_sample_flags_only_windows_that_intersect_damage():
    frames = create_cone_frames((20, 130))
    undamaged = open_scene_at((20, 130), frames.copy(deep=True)).sample(START_TIME, 16, 130).values
    frames.image[0, 38:41] = 0
    windows = open_scene_at((20, 130), frames).sample(START_TIME, [16, 24], 130)
    assert windows.faults.tolist() == ["lines", ""]
    np.testing.assert_allclose(windows.values[0], undamaged[0], atol=0.2)
