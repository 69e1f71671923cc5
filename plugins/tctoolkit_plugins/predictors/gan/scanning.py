"""Applies the center network to scenes of any size, with no first guess."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit_plugins.predictors.gan.coldness import scale_to_quantiles
from tctoolkit_plugins.predictors.gan.networks import (
    CELL_KM,
    HEAT_KM_PER_PX,
    KM_PER_PX,
    WINDOW_PX,
    CenterNetwork,
    compute_axis_km,
    compute_log_prior,
)
from tctoolkit_plugins.predictors.gan.settings import DEFAULT_THRESHOLD

CALIBRATION_SLOPE, CALIBRATION_OFFSET = 2.10, 4.16
"""Platt scaling of the cyclone log odds, from scripts/fit_detection_calibration.py."""
_CANDIDATE_MARGIN = 0.5
"""A peak is refined if its uncalibrated log odds are at most this far below those that are needed."""
_CELL_PX = round(CELL_KM / KM_PER_PX)
_PEAK_WINDOW_CELLS = 7
_SIDE_MULTIPLE_PX = 16
_MIN_SEPARATION_KM = 300.0
_MEAN_SHIFT_KM = 60.0


@torch.no_grad()
def find_cyclones(
    network: CenterNetwork, coldness: Tensor, min_probability: float = DEFAULT_THRESHOLD
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Find the centers of cyclones in one image.

    Each peak of a scan over the whole image is evaluated again in a window of its own.

    Parameters
    ----------
    network
        In evaluation mode, on the device of `coldness`.
    coldness
        (y, x) of any size, at about `KM_PER_PX`, with rows running poleward and NaN for gaps.
    min_probability
        The lowest probability to return, above 0 and below 1.

    Returns
    -------
    row, column, probability
        Each (cyclone,), most probable first. Rows and columns are fractional. The probability is that
        of a system of 34 kt or more.
    """
    from scipy.special import expit, logit  # tracking imports this module too, and needs neither

    min_logit = (logit(min_probability) - CALIBRATION_OFFSET) / CALIBRATION_SLOPE
    cells, _ = network.compute_cell_logits(_pad_sides(coldness[None]))
    is_peak = cells == functional.max_pool2d(cells, _PEAK_WINDOW_CELLS, 1, _PEAK_WINDOW_CELLS // 2)
    peaks = (is_peak & (cells > min_logit - _CANDIDATE_MARGIN))[0].nonzero() * _CELL_PX + _CELL_PX // 2
    refined = []
    for peak_px in peaks.cpu().numpy():
        center_px = peak_px + _refine_center(network, _crop_window(coldness, peak_px))
        # The log odds separate cyclones from other cloud best in a window that is centered on the system.
        window = _crop_window(coldness, np.floor(center_px + 1).astype(int))
        refined.append(np.append(center_px, _compute_cyclone_logit(network, window)))
    kept = np.empty((0, 3))
    for peak in sorted(refined, key=lambda peak: -peak[2]):
        is_separate = (np.hypot(*(kept[:, :2] - peak[:2]).T) * KM_PER_PX > _MIN_SEPARATION_KM).all()
        row, column = np.clip(peak[:2].round(), 0, np.array(coldness.shape) - 1).astype(int)
        if peak[2] >= min_logit and is_separate and coldness[row, column].isfinite():
            kept = np.vstack([kept, peak])
    return kept[:, 0], kept[:, 1], expit(CALIBRATION_SLOPE * kept[:, 2] + CALIBRATION_OFFSET)


@torch.no_grad()
def infer_inversion_log_odds(network: CenterNetwork, images: Tensor) -> float:
    """Return the log odds that cold cloud has the low values in (image, y, x) `images` of any scale."""
    both = _pad_sides(scale_to_quantiles(torch.cat([images, -images])))
    upright, inverted = network.compute_cell_logits(both)[1].mean((1, 2)).chunk(2)
    return float((upright - inverted).sum() / 2)


def _crop_window(image: Tensor, middle_px: IntArray) -> Tensor:
    """Return the window with `middle_px` at the index WINDOW_PX / 2, and with NaN outside `image`."""
    top, left = (middle_px.clip(0, image.shape) - WINDOW_PX // 2).tolist()
    part = image[max(top, 0) : top + WINDOW_PX, max(left, 0) : left + WINDOW_PX]
    rows_before, columns_before = max(-top, 0), max(-left, 0)
    rows_after, columns_after = (
        WINDOW_PX - rows_before - part.shape[0],
        WINDOW_PX - columns_before - part.shape[1],
    )
    return functional.pad(part, (columns_before, columns_after, rows_before, rows_after), value=torch.nan)


def _compute_cyclone_logit(network: CenterNetwork, window: Tensor) -> float:
    """Average the log odds of the four middle cells, upright and after an eighth of a turn."""
    eighth_turn = window.new_tensor([[[1, -1, 0], [1, 1, 0]]]) / 2**0.5
    grid = functional.affine_grid(eighth_turn, [1, 1, *window.shape], align_corners=False)
    turned = functional.grid_sample(window[None, None], grid, padding_mode="reflection", align_corners=False)
    cells, _ = network.compute_cell_logits(torch.stack([window, turned[0, 0]]))
    middle = slice(cells.shape[-1] // 2 - 1, cells.shape[-1] // 2 + 1)
    return float(cells[:, middle, middle].mean())


def _refine_center(network: CenterNetwork, window: Tensor) -> FloatArray:
    """Return the center's row and column from the window's middle pixel."""
    heat = network(window[None]).heat[0]
    log_density = heat.flatten() + compute_log_prior(heat)
    axis_km = compute_axis_km(len(heat), HEAT_KM_PER_PX, heat.device)
    pixel_km = torch.cartesian_prod(axis_km, axis_km)
    center_km = log_density.softmax(0) @ pixel_km
    for _ in range(3):
        kernel = -(pixel_km - center_km).square().sum(1) / (2 * _MEAN_SHIFT_KM**2)
        center_km = (log_density + kernel).softmax(0) @ pixel_km
    return np.asarray(center_km.cpu().numpy() / KM_PER_PX - 0.5, float)


def _pad_sides(images: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    return functional.pad(
        images, (0, -width % _SIDE_MULTIPLE_PX, 0, -height % _SIDE_MULTIPLE_PX), value=torch.nan
    )
