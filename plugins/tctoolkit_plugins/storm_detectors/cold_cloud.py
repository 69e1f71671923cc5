"""The `cold-cloud` storm detector, the baseline for imagery."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tctoolkit import setting
from tctoolkit.interfaces import Candidates, ScanConfig
from tctoolkit.scene import Tile

_PEAK_WINDOW_DEG = 8.0


@dataclass(frozen=True)
class ColdCloud:
    """A baseline: the peaks of smoothed cold cloud."""

    smoothing_deg: float = setting(1.0, "the standard deviation of the Gaussian filter", gt=0, le=5)
    min_score: float = setting(1.8, "the height of a peak, in standard deviations of the image")

    @property
    def scan_config(self) -> ScanConfig:
        """Images at 0.3° or coarser."""
        return ScanConfig(("image",), resolution_deg=0.3)

    def detect_storms(self, tile: Tile) -> Candidates:
        """Find the peaks in `tile`. The probability is 1 from `min_score`, and 0 from half of it."""
        image = tile.values["image"]
        valid_values = image[np.isfinite(image)]
        if not valid_values.size or not np.ptp(valid_values):
            return Candidates(np.empty(0), np.empty(0), np.empty(0))
        z_scores = np.nan_to_num((image - valid_values.mean()) / valid_values.std())
        spacing_deg = np.array([np.diff(tile.lat).mean(), np.diff(tile.lon).mean()])
        smoothed = ndimage.gaussian_filter(z_scores, tuple(self.smoothing_deg / spacing_deg))
        window_cells = tuple(np.maximum(_PEAK_WINDOW_DEG / spacing_deg, 3).astype(int))
        is_peak = smoothed == ndimage.maximum_filter(smoothed, window_cells)
        rows, columns = np.nonzero(is_peak & (smoothed >= self.min_score / 2))
        return Candidates(
            tile.lat[rows], tile.lon[columns], (smoothed[rows, columns] >= self.min_score).astype(float)
        )
