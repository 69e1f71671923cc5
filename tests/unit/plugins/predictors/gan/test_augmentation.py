import pytest
import torch

from tctoolkit_plugins.predictors.gan.augmentation import warp_windows
from tctoolkit_plugins.predictors.gan.batches import draw_rows
from tctoolkit_plugins.predictors.gan.marker_model import render_markers
from tctoolkit_plugins.predictors.gan.networks import KM_PER_PX, WINDOW_PX, compute_axis_km


def test_warp_windows_moves_center_to_its_label():
    torch.manual_seed(0)
    source_km, target_km = 40 * torch.randn(2, 16, 2, 2)
    warped = warp_windows(render_markers(source_km, 96)[:, :, None], source_km, target_km)[:, :, 0]
    axis_km, peak_index = compute_axis_km(WINDOW_PX, KM_PER_PX, warped.device), warped.flatten(2).argmax(2)
    peak_km = torch.stack([axis_km[peak_index % WINDOW_PX], axis_km[peak_index // WINDOW_PX]], dim=2)
    assert (peak_km - target_km).abs().max() < 1.5 * KM_PER_PX


def test_warp_windows_leaves_no_distortion_that_marks_center():
    torch.manual_seed(0)
    ramps = compute_axis_km(96, KM_PER_PX, torch.device("cpu")).expand(16, 1, 1, 96, 96)
    middle = warp_windows(ramps, torch.zeros(16, 1, 2), 30 * torch.randn(16, 1, 2))[..., 20:44, 20:44]
    assert max(middle.diff(2, axis).abs().max() for axis in (-1, -2)) < 0.01


def test_draw_rows_follows_weights():
    torch.manual_seed(0)
    shares = draw_rows(torch.tensor([0.0, 1, 0, 3, 0]), 4000).bincount(minlength=5) / 4000
    assert shares.tolist() == pytest.approx([0, 0.25, 0, 0.75, 0], abs=0.03)
