"""Procedural noise: textures that evolve and advect, and smooth random time series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime import FloatArray
from tctoolkit.scene import PixelArray

_TABLE_SIZE = 512
_CELLS_PER_FEATURE = 16

type BackwardFlow = Callable[[float], tuple[NDArray[Any], NDArray[Any]]]
"""Maps an age in hours to the (x, y) position in km that the air at each pixel had that long ago."""


@dataclass(frozen=True)
class Texture:
    """Unit-variance noise that cross-fades between successive patterns while a flow advects them.

    Attributes
    ----------
    seed : int
    feature_km : float
        The size of the largest features.
    lifetime_h : float
        The interval between successive patterns.
    spectral_slope : float
        Amplitude decays as wavenumber ** -spectral_slope, so a higher value is smoother.
    """

    seed: int
    feature_km: float
    lifetime_h: float
    spectral_slope: float

    @classmethod
    def create_random(
        cls, rng: np.random.Generator, feature_km: float, lifetime_h: float, spectral_slope: float
    ) -> Texture:
        """Create a texture with a random seed, and with `feature_km` perturbed by up to 30%."""
        return cls(int(rng.integers(2**30)), feature_km * rng.uniform(0.75, 1.3), lifetime_h, spectral_slope)

    def sample_values(self, elapsed_h: float, flow: BackwardFlow) -> PixelArray:
        """Evaluate the texture `elapsed_h` hours after the first frame, at the pixels of `flow`."""
        pattern_index, phase = divmod(elapsed_h / self.lifetime_h + self.seed % 97 / 97, 1)
        outgoing = self._sample_pattern(int(pattern_index), *flow(phase * self.lifetime_h))
        incoming = self._sample_pattern(int(pattern_index) + 1, *flow((phase - 1) * self.lifetime_h))
        return float(np.cos(phase * np.pi / 2)) * outgoing + float(np.sin(phase * np.pi / 2)) * incoming

    def _sample_pattern(self, pattern_index: int, x_km: PixelArray, y_km: PixelArray) -> PixelArray:
        """Each pattern is the shared noise table at a pseudo-random offset."""
        pattern_hash = pow(self.seed + 7919 * pattern_index, 5, 2**31 - 1)
        offset_x, offset_y = divmod(pattern_hash % _TABLE_SIZE**2, _TABLE_SIZE)
        cells_per_km = _CELLS_PER_FEATURE / self.feature_km
        x = np.asarray(x_km * cells_per_km + offset_x, np.float32)
        y = np.asarray(y_km * cells_per_km + offset_y, np.float32)
        table = _build_noise_table(self.spectral_slope)
        return np.asarray(cv2.remap(table, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), np.float32)


def generate_smooth_noise(rng: np.random.Generator, elapsed_h: FloatArray, period_h: float) -> FloatArray:
    """Generate a smooth, unit-variance series as a sum of six sinusoids.

    Parameters
    ----------
    rng : numpy.random.Generator
        The number of values that are drawn from it does not depend on `elapsed_h`.
    elapsed_h : ndarray of shape (frame_count,)
        The times at which to evaluate the series.
    period_h : float
        The typical period of the sinusoids.
    """
    angular_frequencies = 2 * np.pi / (period_h * np.exp(rng.uniform(-1, 1, 6)))
    phases = rng.uniform(0, 2 * np.pi, 6)
    return np.asarray(np.sin(elapsed_h[:, None] * angular_frequencies + phases).sum(1) / np.sqrt(3))


def apply_sigmoid(values: NDArray[np.floating]) -> PixelArray:
    """Apply the logistic function, which maps `values` to (0, 1)."""
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


@cache
def _compute_white_spectrum() -> tuple[PixelArray, NDArray[np.complex64]]:
    """Return the wavenumbers relative to the feature size, and the spectrum that all tables share."""
    frequencies = np.hypot(np.fft.fftfreq(_TABLE_SIZE)[:, None], np.fft.rfftfreq(_TABLE_SIZE))
    spectrum = np.fft.rfft2(np.random.default_rng(0).standard_normal((_TABLE_SIZE, _TABLE_SIZE)))
    return (frequencies * 2 * _CELLS_PER_FEATURE).astype(np.float32), spectrum.astype(np.complex64)


@cache
def _build_noise_table(spectral_slope: float) -> PixelArray:
    """Build a periodic, unit-variance field with a power-law spectrum below the feature size."""
    wavenumbers, white_spectrum = _compute_white_spectrum()
    field = np.fft.irfft2(white_spectrum * (1 + wavenumbers**2) ** (-spectral_slope / 2))
    return np.asarray((field - field.mean()) / field.std(), np.float32)
