"""The `pressure-minimum` storm detector, the baseline for reanalysis and model fields."""

from dataclasses import dataclass

import numpy as np

from tctoolkit import setting
from tctoolkit.interfaces import Candidates, ScanConfig
from tctoolkit.scene import Tile
from tctoolkit_plugins.storm_detectors._lows import (
    PRESSURE_CHANNELS,
    build_candidates,
    compute_depth_hpa,
    find_minima,
    get_pressure_hpa,
)

_MERGE_RADIUS_DEG = 6.0


@dataclass(frozen=True)
class PressureMinimum:
    """A baseline: every minimum of pressure or height that is well below the mean of its surroundings."""

    depth_hpa: float = setting(2.0, "the depth below the mean pressure within 5.5°", gt=0)

    @property
    def scan_config(self) -> ScanConfig:
        """Pressure or height, at 0.25° or coarser."""
        return ScanConfig(PRESSURE_CHANNELS, resolution_deg=0.25, margin_km=1000)

    def detect_storms(self, tile: Tile) -> Candidates:
        """Find the deep minima in `tile`. Each has the probability 1."""
        pressure_hpa = get_pressure_hpa(tile)
        cells = find_minima(tile, pressure_hpa, _MERGE_RADIUS_DEG)
        depths_hpa = np.array([compute_depth_hpa(tile, pressure_hpa, *cell) for cell in cells])
        cells = cells[depths_hpa >= self.depth_hpa]
        return build_candidates(tile, pressure_hpa, cells, np.ones(len(cells)))
