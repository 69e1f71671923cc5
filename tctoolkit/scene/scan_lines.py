"""Detects lost or offset scan lines: bands between two abrupt steps (seams) that cross an image."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from tctoolkit.runtime.arrays import BoolArray, IntArray, concatenate_ranges
from tctoolkit.scene.grid import PixelArray

_MAX_SLOPE = 0.25
_SLOPE_COUNT = 61
_MIN_IMAGE_WIDTH_PX = 24
_MAX_BAND_HEIGHT_PX = 20
_MAX_HOLE_WIDTH_PX = 5
# A seam has a step in at least this fraction of the columns. Large steps need fewer, which detects dashes.
_MIN_FRACTION_SMALL_STEPS = 0.75
_MIN_FRACTION_LARGE_STEPS = 0.33
_LARGE_STEP_FACTOR = 3.0
# The minimum ratio of a step to the steps two rows away. It excludes the gradual edges of cloud bands.
_MIN_ABRUPTNESS_RATIO = 4.0
_IMAGE_BORDER = 2
"""The seam sign that stands for the top or bottom border of the image."""


def detect_scan_lines(image: PixelArray, min_step: float) -> BoolArray:
    """Detect damaged bands that run approximately along the rows.

    Parameters
    ----------
    image : ndarray of shape (height, width)
    min_step : float
        The smallest difference between adjacent rows that indicates damage, in the units of `image`.

    Returns
    -------
    ndarray of bool, of shape (height, width)
        True in the damaged bands.
    """
    is_damaged = np.zeros(image.shape, bool)
    if image.shape[1] < _MIN_IMAGE_WIDTH_PX or len(image) < 3:
        return is_damaged
    steps = np.diff(np.ascontiguousarray(image), axis=0) / min_step
    steps[np.isnan(steps)] = 0
    is_rising, is_falling = _detect_rising_seams(steps), _detect_rising_seams(-steps)
    if not (is_rising.any() or is_falling.any()):
        return is_damaged
    seam_signs = is_rising.astype(int) - is_falling
    # Noise inside a band is small relative to the steps at its edges.
    seam_signs *= np.abs(steps) > 0.2 * ndimage.maximum_filter(np.abs(steps), (5, 3))
    columns, start_rows, stop_rows = _find_damaged_segments(image / min_step, seam_signs)
    lengths = stop_rows - start_rows
    is_damaged[concatenate_ranges(start_rows, lengths), np.repeat(columns, lengths)] = True
    return _select_long_bands(is_damaged)


def _select_long_bands(is_damaged: BoolArray) -> BoolArray:
    """Close the holes in each band, and drop bands that span less than 70% of the width."""
    dilated = ndimage.maximum_filter1d(is_damaged, _MAX_HOLE_WIDTH_PX)
    labels, _ = ndimage.label(ndimage.maximum_filter1d(dilated, 2 * _MAX_HOLE_WIDTH_PX + 1), np.ones((3, 3)))
    band_widths = [
        bounds[1].stop - bounds[1].start if bounds else 0 for bounds in ndimage.find_objects(labels)
    ]
    is_long = np.array([0, *band_widths]) > 0.7 * is_damaged.shape[1]
    return np.asarray(ndimage.minimum_filter1d(dilated, _MAX_HOLE_WIDTH_PX) & is_long[labels])


def _detect_rising_seams(steps: PixelArray) -> BoolArray:
    """Mask the positive steps that lie on a line across the image, using a Hough transform."""
    height, width = steps.shape
    padded = np.zeros((height + 4, width), steps.dtype)
    padded[2:-2] = steps
    is_abrupt = (steps > 1) & (steps > _MIN_ABRUPTNESS_RATIO * np.maximum(padded[:-4], padded[4:]))
    # Non-maximum suppression: a step that resampling has spread over two rows votes once.
    rows, columns = np.nonzero(is_abrupt & (steps >= padded[1:-3]) & (steps > padded[3:-1]))
    is_large = steps[rows, columns] > _LARGE_STEP_FACTOR
    votes = np.where(is_large, 1 / _MIN_FRACTION_LARGE_STEPS, 1 / _MIN_FRACTION_SMALL_STEPS)
    is_near_line = np.zeros(steps.shape, bool)
    if votes.sum() < width:
        return is_near_line
    row_offsets = _compute_row_offsets(width)
    margin = row_offsets[-1, -1] + 2
    intercept_count = height + 2 * margin
    bins = (rows + margin) + (intercept_count * np.arange(_SLOPE_COUNT)[:, None] - row_offsets[:, columns])
    vote_sums = np.bincount(bins.ravel(), np.tile(votes, _SLOPE_COUNT), intercept_count * _SLOPE_COUNT)
    accumulator = vote_sums.reshape(-1, intercept_count)
    slope_indices, intercepts = np.nonzero(accumulator[:, :-1] + accumulator[:, 1:] >= width)
    if not len(slope_indices):
        return is_near_line
    line_rows = intercepts[:, None] - margin + row_offsets[slope_indices]
    for row_shift in (-1, 0, 1, 2):
        is_near_line[np.clip(line_rows + row_shift, 0, height - 1), np.arange(width)] = True
    return is_near_line & (steps > 0.6)


@lru_cache(64)
def _compute_row_offsets(width: int) -> IntArray:
    """Return the (slope, column) row offsets of lines relative to the central column."""
    slopes = np.linspace(-_MAX_SLOPE, _MAX_SLOPE, _SLOPE_COUNT)[:, None]
    return np.asarray(np.round(slopes * (np.arange(width) - width // 2)), np.int64)


def _find_damaged_segments(image: PixelArray, seam_signs: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the column, start row and stop row of each damaged segment between two seams."""
    height, width = image.shape
    # Seams of equal sign in consecutive rows count as one.
    signs = np.pad(seam_signs, [(1, 1), (0, 0)], constant_values=_IMAGE_BORDER)
    equals_previous = np.pad(signs[1:] == signs[:-1], [(1, 1), (0, 0)])
    seam_columns, seam_first_rows = np.nonzero(((signs != 0) & ~equals_previous[:-1]).T)
    _, seam_last_rows = np.nonzero(((signs != 0) & ~equals_previous[1:]).T)
    seam_sign = signs[seam_first_rows, seam_columns]
    columns, start_rows, stop_rows = seam_columns[:-1], seam_first_rows[:-1], seam_last_rows[1:]
    start_sign, stop_sign = seam_sign[:-1], seam_sign[1:]

    # Each seam borders two segments. The damaged one is thinner and deviates more from the median.
    deviations = np.abs(image - np.nanmedian(image))
    inner_deviation = deviations[np.minimum((start_rows + stop_rows) // 2, height - 1), columns]
    starts_at_border, stops_at_border = start_sign == _IMAGE_BORDER, stop_sign == _IMAGE_BORDER
    outer_deviation = np.maximum(
        np.where(starts_at_border, 0, deviations[np.maximum(start_rows - 1, 0), columns]),
        np.where(stops_at_border, 0, deviations[np.minimum(stop_rows, height - 1), columns]),
    )
    tie_breaker = 1e-4 * start_rows
    costs = (stop_rows - start_rows) * (outer_deviation + 6) / (inner_deviation + 6) + tie_breaker
    # A strip along the border has only one seam, so it must have high contrast in most columns.
    has_high_contrast = (start_sign != stop_sign) & (inner_deviation > outer_deviation + _LARGE_STEP_FACTOR)
    for is_at_border in (starts_at_border, stops_at_border):
        is_strip = is_at_border & has_high_contrast & (costs < _MAX_BAND_HEIGHT_PX)
        is_strip &= is_strip.sum() > 0.8 * width
        costs[is_at_border & ~is_strip] = np.inf
    costs[(start_sign == stop_sign) | ~(costs < _MAX_BAND_HEIGHT_PX)] = np.inf

    # Greedily select local cost minima. Adjacent segments share a seam, so only one can be damaged.
    is_selected = np.zeros(len(costs), bool)
    for _ in range(3):
        padded_costs = np.pad(costs, 1, constant_values=np.inf)
        is_local_minimum = (costs < padded_costs[:-2]) & (costs < padded_costs[2:])
        is_selected |= is_local_minimum
        costs[np.convolve(is_local_minimum, np.ones(3), "same") > 0] = np.inf
    return columns[is_selected], start_rows[is_selected], stop_rows[is_selected]
