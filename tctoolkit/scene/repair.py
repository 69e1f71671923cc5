"""Detects damage in an image of any units, and interpolates over it or masks it.

Cloud has gradual gradients and curved edges. Damage is constant or pure noise, or is bounded by an abrupt,
nearly straight step.
"""

import numpy as np
from scipy import ndimage

from tctoolkit.runtime.arrays import BoolArray, IntArray
from tctoolkit.scene.grid import PixelArray
from tctoolkit.scene.layer import Fault
from tctoolkit.scene.scan_lines import detect_scan_lines

_MAX_INTERPOLATED_GAP_PX = 12
_MIN_DAMAGED_FRACTION = 0.002
_MIN_BLANK_FRACTION = 0.02
_MIN_CONSTANT_RUN_PX = 9
_MIN_STEP_FRACTION_OF_RANGE = 0.08
# Roughness is the mean step between adjacent pixels over the mean absolute deviation from the median.
# It is 1.4 in white noise and about 0.2 in cloud.
_NOISE_ROUGHNESS = 1.0
_SPECKLE_ROUGHNESS = 0.2


def repair_image(image: PixelArray, interior: tuple[slice, slice] = np.s_[:, :]) -> tuple[PixelArray, Fault]:
    """Interpolate over narrow damage and mask wide damage.

    Parameters
    ----------
    image : ndarray of shape (height, width)
        Values in any units, at the source's resolution. NaN marks known gaps.
    interior : tuple of slice
        The part of `image` that determines the fault. The rest only provides context.

    Returns
    -------
    repaired : ndarray of shape (height, width)
        NaN where a gap is wider than 12 pixels.
    fault : {"", "lines", "blank", "missing"}
    """
    is_damaged = ~np.isfinite(image)
    if is_damaged[interior].all():
        return np.full_like(image, np.nan), "missing"
    if _is_featureless(image[interior]):
        return np.full_like(image, np.nan), "blank"
    is_damaged |= _detect_constant_patches(np.where(is_damaged, np.nan, image))
    repaired = _interpolate_gaps(image, is_damaged)
    # Removing thin lines can expose a wider band that contained them, hence two passes.
    for _ in range(2):
        min_step = _estimate_min_step(np.where(is_damaged, np.nan, image))
        is_line = detect_scan_lines(repaired, min_step)
        if not is_line.any():
            is_line = detect_scan_lines(repaired.T, min_step).T
        if not is_line.any():
            break
        is_damaged |= is_line
        repaired = _interpolate_gaps(image, is_damaged)
    if is_damaged[interior].mean() < _MIN_DAMAGED_FRACTION:
        return repaired, ""
    return repaired, "blank" if np.isnan(repaired[interior]).mean() > _MIN_BLANK_FRACTION else "lines"


def _is_featureless(image: PixelArray) -> bool:
    """Return whether the image is pure noise, or constant apart from speckle."""
    deviations = np.abs(image - np.median(image[np.isfinite(image)]))[1:, 1:]
    row_steps = np.abs(image[1:, 1:] - image[:-1, 1:])
    column_steps = np.abs(image[1:, 1:] - image[1:, :-1])
    is_valid = np.isfinite(row_steps + column_steps)
    if not is_valid.any():
        return False
    is_mostly_constant = np.mean(deviations[is_valid] == 0) > 0.5
    max_roughness = _SPECKLE_ROUGHNESS if is_mostly_constant else _NOISE_ROUGHNESS
    total_step = min(row_steps[is_valid].sum(), column_steps[is_valid].sum())
    return bool(total_step >= max_roughness * deviations[is_valid].sum())


def _estimate_min_step(image: PixelArray) -> float:
    """Return the smallest step that indicates damage, which exceeds the image's quantization step."""
    sorted_values = np.sort(image[np.isfinite(image)][::3])
    increments = np.diff(sorted_values)
    if not increments.any():
        return np.inf
    value_count = len(sorted_values)
    value_range = sorted_values[int(0.97 * value_count)] - sorted_values[int(0.03 * value_count)]
    quantization_step = np.median(increments[increments > 0])
    return float(max(_MIN_STEP_FRACTION_OF_RANGE * value_range, 3.5 * quantization_step))


def _detect_constant_patches(image: PixelArray) -> BoolArray:
    """Mask constant areas with abrupt edges. Saturated cloud is constant too, but has gradual edges."""
    is_constant = _mask_constant_runs(image) | _mask_constant_runs(image.T).T
    min_area_px = 0.6 * max(image.shape)  # The area of a line across most of the image.
    values, counts = np.unique(image[is_constant], return_counts=True)
    frequent_values = values[counts >= min_area_px]
    if not frequent_values.size:
        return np.zeros_like(is_constant)
    min_step = _estimate_min_step(np.where(is_constant, np.nan, image))
    labels, patch_count = _label_equal_regions(image, is_constant & np.isin(image, frequent_values))
    abrupt_edge_counts, edge_counts = np.zeros((2, patch_count + 1))
    for quarter_turns in range(4):
        rotated_labels = np.rot90(labels, quarter_turns)[:-2]
        steps = np.abs(np.diff(np.rot90(image, quarter_turns), axis=0))
        is_edge = (rotated_labels > 0) & (steps[:-1] > 0)
        edge_step, next_step = steps[:-1][is_edge], steps[1:][is_edge]
        # The negated comparison is true where `next_step` is NaN.
        is_abrupt = (edge_step > 0.7 * min_step) & ~(edge_step < 2 * next_step)
        edge_counts += np.bincount(rotated_labels[is_edge], minlength=patch_count + 1)
        abrupt_edge_counts += np.bincount(rotated_labels[is_edge], is_abrupt, patch_count + 1)
    is_large = np.bincount(labels.ravel()) >= min_area_px
    return np.asarray(((abrupt_edge_counts > 0.45 * edge_counts) & is_large)[labels])


def _label_equal_regions(image: PixelArray, mask: BoolArray) -> tuple[IntArray, int]:
    """Label the connected regions of `mask` in which the image has one value, and count them."""
    # At twice the resolution, the cells between pixels connect only pixels of equal value.
    connectivity = np.zeros((2 * len(image) - 1, 2 * image.shape[1] - 1), bool)
    connectivity[::2, ::2] = mask
    connectivity[1::2, ::2] = mask[1:] & (image[1:] == image[:-1])
    connectivity[::2, 1::2] = mask[:, 1:] & (image[:, 1:] == image[:, :-1])
    labels, region_count = ndimage.label(connectivity)
    return np.asarray(labels[::2, ::2]), region_count


def _mask_constant_runs(image: PixelArray) -> BoolArray:
    run_labels = np.cumsum(np.diff(image, prepend=np.float32(np.nan)) != 0).reshape(image.shape)
    return np.asarray(np.bincount(run_labels.ravel())[run_labels] >= _MIN_CONSTANT_RUN_PX)


def _interpolate_gaps(image: PixelArray, is_damaged: BoolArray) -> PixelArray:
    """Interpolate each damaged pixel along the axis in which its gap is shorter."""
    if not is_damaged.any():
        return image.copy()
    masked = np.where(is_damaged, np.float32(np.nan), image)
    vertical, gap_heights = _interpolate_columns(masked)
    horizontal, gap_widths = (array.T for array in _interpolate_columns(masked.T))
    use_vertical = ((gap_heights <= gap_widths) & np.isfinite(vertical)) | np.isnan(horizontal)
    return np.where(use_vertical, vertical, horizontal)


def _interpolate_columns(image: PixelArray) -> tuple[PixelArray, IntArray]:
    """Fill short gaps linearly along each column, and return the gap length at each pixel."""
    rows, is_valid = np.arange(len(image))[:, None], np.isfinite(image)
    previous_row = np.maximum.accumulate(np.where(is_valid, rows, 0), axis=0)
    next_row = np.minimum.accumulate(np.where(is_valid, rows, len(image) - 1)[::-1], axis=0)[::-1]
    previous_value = np.take_along_axis(image, previous_row, 0)
    next_value = np.take_along_axis(image, next_row, 0)
    row_span = next_row - previous_row
    filled = previous_value + (next_value - previous_value) * (rows - previous_row) / np.maximum(row_span, 1)
    gap_lengths = row_span - 1
    return np.where(gap_lengths <= _MAX_INTERPOLATED_GAP_PX, filled, np.nan).astype(np.float32), gap_lengths
