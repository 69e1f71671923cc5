"""The `center-network` storm detector: the tracker's center network, applied to whole scenes."""

from dataclasses import dataclass
from pathlib import Path

from tctoolkit import setting
from tctoolkit.interfaces import Candidates, ScanConfig
from tctoolkit.runtime import record_input
from tctoolkit.scene import Tile
from tctoolkit_plugins.predictors.gan import SHIPPED_WEIGHTS
from tctoolkit_plugins.predictors.gan.settings import DEFAULT_THRESHOLD, SCAN_MARGIN_KM


@dataclass(frozen=True)
class CenterNetworkDetector:
    """Cyclones in infrared or water-vapour imagery, found by the gan's center network."""

    threshold: float = setting(DEFAULT_THRESHOLD, "the probability that a detection needs", gt=0, lt=1)
    weak_threshold: float = setting(0.2, "the probability that continues a track", gt=0, lt=1)
    max_lat: float = setting(45.0, "the highest latitude that is searched", gt=0, le=60)
    weights: Path | None = setting(None, "weights from `tct train track`; by default the shipped ones")
    device: str = setting("cpu", "the torch device, or auto to prefer an accelerator")

    @property
    def scan_config(self) -> ScanConfig:
        """Images at 0.1° or coarser."""
        if self.weights is not None:
            record_input(self.weights)
        return ScanConfig(
            ("image",), margin_km=SCAN_MARGIN_KM, max_lat=self.max_lat, threshold=self.threshold
        )

    def detect_storms(self, tile: Tile) -> Candidates:
        """Find the cyclones in `tile`. The probability is that of a system of 34 kt or more."""
        from tctoolkit_plugins.predictors.gan.tile_detection import detect_cyclones  # it imports torch

        min_probability = min(self.threshold, self.weak_threshold)
        return detect_cyclones(tile, self.weights or SHIPPED_WEIGHTS, self.device, min_probability)
