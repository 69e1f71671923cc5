"""How the surface around each point changes the wind that a storm has over the open sea."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.wind.points import Float32Array, Points

Averaging = Literal["1min", "10min", "3s"]

GALE_MS = 17.5
"""34 kt, the threshold below which a peak wind is reported as 0."""
SEA_GUST_FACTOR = 1.11
"""The ratio of the 3-second gust to the 1-minute wind at sea (WMO/TD-1555)."""
SECTOR_COUNT = 8
"""The number of wind directions, centered on N, NE, E, SE, S, SW, W and NW."""


class SurfaceFactors:
    """Multipliers from the 1-minute wind over the open sea to the reported wind, by wind direction.

    A kernel applies them at every time step, before it takes the peak and before the threshold.

    Parameters
    ----------
    points : Points
        Where the factors apply.
    factors : array-like, broadcastable to (point, 8)
        Positive multipliers, which may exceed 1. Column k is for wind from 45 k degrees clockwise from north.
    min_wind_ms : array-like, broadcastable to (point,)
        A multiplied peak wind below this is reported as 0.
    """

    def __init__(self, points: Points, factors: ArrayLike = 1.0, min_wind_ms: ArrayLike = GALE_MS) -> None:
        self.points = points
        self.factors = _broadcast_positive("factors", factors, (len(points), SECTOR_COUNT))
        self.min_wind_ms = _broadcast_positive("min_wind_ms", min_wind_ms, (len(points),))
        self._layouts: dict[Callable[[SurfaceFactors], Any], Any] = {}

    def get_layout[Layout](self, build_layout: Callable[[SurfaceFactors], Layout]) -> Layout:
        """Return `build_layout(self)`, which is computed once: a kernel's own arrangement of the factors."""
        if build_layout not in self._layouts:
            self._layouts[build_layout] = build_layout(self)
        return cast("Layout", self._layouts[build_layout])


@dataclass(frozen=True)
class TerrainFactors:
    """What a `terrain` plugin returns: ratios of peak winds at 10 m to the peak 1-minute wind over open sea.

    Attributes
    ----------
    one_minute, ten_minute, gust : array-like, broadcastable to (point, 8)
        For the 1-minute wind, the 10-minute wind and the 3-second gust. Column k is for wind from 45 k
        degrees clockwise from north.
    """

    one_minute: ArrayLike
    ten_minute: ArrayLike
    gust: ArrayLike

    def select_averaging(self, points: Points, averaging: Averaging) -> SurfaceFactors:
        """Return the factors of one averaging period, with the threshold at which its gust is a gale."""
        shape = (len(points), SECTOR_COUNT)
        name = {"1min": "one_minute", "10min": "ten_minute", "3s": "gust"}[averaging]
        factors, gust = (
            _broadcast_positive(name, getattr(self, name), shape),
            _broadcast_positive("gust", self.gust, shape),
        )
        return SurfaceFactors(points, factors, GALE_MS * (factors / gust).min(axis=1))


def _broadcast_positive(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Float32Array:
    array = np.asarray(values, np.float32)
    if not (np.isfinite(array) & (array > 0)).all():
        raise ValueError(f"{name} must be finite and greater than 0")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not broadcast to {shape}") from None
