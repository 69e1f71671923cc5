"""The red Gaussian marker that indicates a storm's center in a frame."""

import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime.arrays import FloatArray

MARKER_RADIUS_KM = 25.0
"""The standard deviation of the marker. A smooth profile encodes the center with sub-pixel precision."""


def compute_pixel_offsets_km(size_px: int, km_per_px: float) -> FloatArray:
    """Return the signed distance in km of each of `size_px` rows or columns from the window's center."""
    return (np.arange(size_px, dtype=float) - (size_px - 1) / 2) * km_per_px


def render_marker(center_km: FloatArray, size_px: int, km_per_px: float) -> NDArray[np.float32]:
    """Render the opacity of a marker.

    Parameters
    ----------
    center_km : ndarray of shape (..., 2)
        The offset from the window's center, towards higher column and row indices. NaN gives no marker.
    size_px : int
        The side length of the window.
    km_per_px : float

    Returns
    -------
    ndarray of shape (..., size_px, size_px)
        Opacity in [0, 1].
    """
    z_scores = (compute_pixel_offsets_km(size_px, km_per_px) - center_km[..., None]) / MARKER_RADIUS_KM
    profiles = np.nan_to_num(np.exp(-np.minimum(z_scores**2 / 2, 30))).astype(np.float32)
    return profiles[..., 0, None, :] * profiles[..., 1, :, None]


def overlay_marker(gray: NDArray[np.float32], opacity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Alpha-blend a red marker over a grayscale image.

    Parameters
    ----------
    gray, opacity : ndarray of shape (..., height, width)
        Values in [0, 1].

    Returns
    -------
    ndarray of shape (..., height, width, 3)
        RGB values in [0, 1].
    """
    background = gray * (1 - opacity)
    return np.stack([background + opacity, background, background], axis=-1)
