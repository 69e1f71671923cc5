import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.geo.sphere import compute_distance_km, displace_position
from tctoolkit.interfaces.tracking import Frames
from tctoolkit.scene.marker import overlay_marker, render_marker
from tctoolkit_plugins.detectors.reddest_closest import ReddestClosest

BACKGROUND_IMAGE = np.full((64, 64), 0.7, np.float32)


def make_marker(east_km, north_km):
    return render_marker(np.array([east_km, -north_km]), 64, 12.5)


def detect_center(rgb, window_center=(15.0, 130.0), previous_center=None, **settings):
    frames = Frames(rgb[None], *np.array(window_center)[:, None], 12.5, rgb[None, ..., 1])
    return np.ravel(
        ReddestClosest(**settings).detect(frames, *np.array(previous_center or window_center)[:, None])
    )


@given(st.floats(-300, 300), st.floats(-300, 300), st.sampled_from([(15.0, 130.0), (-35.0, 179.9)]))
def test_detect_locates_marker_within_twentieth_of_pixel(east_km, north_km, window_center):
    clouds = np.random.default_rng(0).random((64, 64), np.float32)
    detected = detect_center(overlay_marker(clouds, make_marker(east_km, north_km)), window_center)
    assert compute_distance_km(*detected, *displace_position(*window_center, east_km, north_km)) < 12.5 / 20


def test_detect_treats_first_row_as_north():
    rgb = overlay_marker(BACKGROUND_IMAGE, 0 * BACKGROUND_IMAGE)
    rgb[6:10, 30:34] = 1, 0, 0
    assert detect_center(rgb, (0.0, 0.0)) == pytest.approx([300 / 111.195, 0], abs=1e-3)


@pytest.mark.parametrize(("search_km", "east_km"), [(500, 100), (50, -300)])
def test_detect_prefers_closest_blob_within_search_radius(search_km, east_km):
    rgb = overlay_marker(BACKGROUND_IMAGE, 0.5 * make_marker(100, 0) + make_marker(-300, 0))
    assert (
        compute_distance_km(*detect_center(rgb, search_km=search_km), *displace_position(15, 130, east_km, 0))
        < 1
    )


def test_detect_ignores_specks_lines_and_other_colours():
    rgb = overlay_marker(BACKGROUND_IMAGE, 0 * BACKGROUND_IMAGE)
    rgb[10, 10] = rgb[20] = 1, 0, 0
    rgb[40:50, 40:50] = 0, 0, 1
    assert np.isnan(detect_center(rgb)).all()
