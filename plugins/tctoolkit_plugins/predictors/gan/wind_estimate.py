"""A rough estimate of a cyclone's maximum wind from the cloud pattern around its center."""

from functools import cache

import numpy as np

from tctoolkit.runtime import FloatArray
from tctoolkit.scene import PixelArray

WINDOW_RADIUS_PX = 30
_RING_EDGES_PX = (0, 2.5, 5, 8, 12, 17, 23, 30)
_EYE_SEARCH_RADIUS_PX = 4
_WIND_RANGE_KT = (20.0, 160.0)
# From scripts/fit_wind_estimate.py: a linear model of the square root of the wind in knots.
_WEIGHTS = (
    *(0.326, -0.163, -0.075, -0.031, 0.22, 0.118, 0.825),  # means
    *(0.433, -1.429, 0.855, 0.266, -0.062, -0.236, -0.194),  # standard deviations
    *(0.019, 0.798, -0.945, -2.922, -2.077, -1.371, -0.559),  # roughness
    *(-0.008, -0.15, 1.458, 2.588, 2.404, 2.24, 4.253),  # radial alignment
    0.559,  # eye contrast
    0.267,  # constant
)


def estimate_wind_kt(windows: PixelArray) -> FloatArray:
    """Estimate the maximum 1-minute wind in knots from the `windows` of `compute_pattern_features`."""
    return np.asarray(np.clip((compute_pattern_features(windows) @ _WEIGHTS) ** 2, *_WIND_RANGE_KT))


def compute_pattern_features(windows: PixelArray) -> FloatArray:
    """Measure the depth and the symmetry of the cloud, in a way that does not depend on its units.

    Parameters
    ----------
    windows : ndarray of shape (window_count, 61, 61)
        Images at 12.5 km per pixel around each center, in which cold is high. They may have NaN.

    Returns
    -------
    ndarray of shape (window_count, 30)
        For each of seven rings, the mean, the standard deviation, the roughness and the radial alignment of
        the gradient; then the contrast of the eye, and a constant.
    """
    x, y, ring_weights = _build_rings()
    flat = np.ma.masked_invalid(windows.reshape(len(windows), x.size))
    scaled = (
        ((flat - flat.mean(1, keepdims=True)) / flat.std(1, keepdims=True)).filled(0).reshape(windows.shape)
    )
    gradient_y, gradient_x = np.gradient(scaled, axis=(1, 2))
    gradient = np.hypot(gradient_x, gradient_y) + 1e-6
    radial_gradient = (gradient_x * x + gradient_y * y) / np.maximum(np.hypot(x, y), 1)

    def average_rings(values: FloatArray) -> FloatArray:
        return np.asarray(values.reshape(len(values), x.size) @ ring_weights)

    means, roughness = average_rings(scaled), average_rings(gradient)
    deviations = np.sqrt(np.maximum(average_rings(scaled**2) - means**2, 0))
    alignment = average_rings(radial_gradient**2 / gradient) / roughness
    eye_contrast = np.maximum(means[:, 2] - scaled[:, np.hypot(x, y) <= _EYE_SEARCH_RADIUS_PX].min(1), 0)
    return np.column_stack([means, deviations, roughness, alignment, eye_contrast, np.ones(len(windows))])


@cache
def _build_rings() -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each pixel's x and y offsets, and the (pixel, ring) weights that average over each ring."""
    offsets = np.arange(-WINDOW_RADIUS_PX, WINDOW_RADIUS_PX + 1.0)
    x, y = np.meshgrid(offsets, offsets)
    ring_indices = np.digitize(np.hypot(x, y).ravel(), _RING_EDGES_PX) - 1
    is_in_ring = ring_indices[:, None] == np.arange(len(_RING_EDGES_PX) - 1)
    return x, y, is_in_ring / is_in_ring.sum(0)
