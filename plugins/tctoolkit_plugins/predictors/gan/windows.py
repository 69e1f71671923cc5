"""Windows as the networks take them, the same for every grid spacing and hemisphere.

Rows run towards the pole, so every storm rotates the same way, and positions are (east, poleward) in km.
"""

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.geo import offset_km
from tctoolkit.runtime import BoolArray, FloatArray
from tctoolkit.scene import PixelArray, Scene
from tctoolkit_plugins.predictors.gan.networks import KM_PER_PX, MIN_VALID_SHARE, WINDOW_PX


def get_hemisphere(lat: float) -> int:
    """Return 1 for the north and -1 for the south."""
    return -1 if lat < 0 else 1


def sample_windows(
    scene: Scene, times: ArrayLike, lat: ArrayLike, lon: ArrayLike, hemisphere: int, size_px: int = WINDOW_PX
) -> PixelArray:
    """Return (window, 4, y, x): the image in the scene's units and the scaled fields, NaN where absent."""
    values = scene.sample(times, lat, lon, size_px, KM_PER_PX).values[:, :, ::-hemisphere].copy()
    values[:, 1] = np.arcsinh(values[:, 1] / 1e-4)
    values[:, 2] /= 10
    values[:, 3] = np.arcsinh((values[:, 3] - compute_moments(values[:, 3])[0]) / 20)
    return values


def compute_window_position_km(
    lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike, hemisphere: int
) -> FloatArray:
    """Return (..., 2): the position of the second point in a window centered on the first."""
    east_km, north_km = offset_km(lat, lon, to_lat, to_lon)
    return np.stack([east_km, north_km * hemisphere], axis=-1)


def compute_moments(values: PixelArray) -> tuple[PixelArray, PixelArray]:
    """Return the mean and standard deviation over all axes but the first, or NaN where no value is finite."""
    axes, is_valid = tuple(range(1, values.ndim)), ~np.isnan(values)
    count = is_valid.sum(axes, np.float32, keepdims=True)
    count[count == 0] = np.nan
    mean = values.sum(axes, keepdims=True, where=is_valid) / count
    spread = np.sqrt(np.square(values - mean).sum(axes, keepdims=True, where=is_valid) / count)
    return mean, np.where(spread == 0, 1, spread)


def is_readable(values: PixelArray) -> BoolArray:
    """Return whether any channel of each (window, channel, y, x) window has enough valid pixels."""
    return np.asarray((np.isfinite(values).mean(axis=(2, 3)) >= MIN_VALID_SHARE).any(axis=1))
