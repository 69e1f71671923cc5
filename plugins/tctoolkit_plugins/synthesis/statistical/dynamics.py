"""The state of a storm's intensity, and the physical constraints on one 6-hour step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tctoolkit_plugins.synthesis._network import Float32Array

_TYPICAL_VOLATILITY_KT = 4.0
_MIN_WIND_KT, _MAX_WIND_KT = 15.0, 192.0
# Best tracks exceed the potential intensity of the climatological SST: the sea is warmer in some years,
# forward motion adds to the wind, and extratropical transition supplies energy over cold water.
_POTENTIAL_INTENSITY_MARGIN_KT = 45.0
_MAX_HEADROOM_FRACTION = 0.5
_INLAND_FLOOR_KT, _MAX_INLAND_RETENTION = 40.0, 0.9

# Kaplan and DeMaria (1995).
_BACKGROUND_WIND_KT, _INLAND_DECAY_PER_STEP = 26.7, float(1 - np.exp(-0.095 * 6))


@dataclass(frozen=True)
class IntensityState:
    """The wind of several storms and summaries of its past, all in kt with shape (storm,)."""

    wind: Float32Array
    change: Float32Array
    """The change over the part of the latest step that was at sea."""
    previous_change: Float32Array
    trend: Float32Array
    """An exponential moving average of the change. It sustains rapid intensification."""
    volatility: Float32Array
    """An exponential moving average of the absolute change."""
    peak: Float32Array
    land_loss: Float32Array
    """The wind recently lost over land, which a storm tends to recover over warm water."""
    sustained_excess: Float32Array
    """An exponential moving average of the wind above 60 kt. A storm that has long been intense weakens."""

    @classmethod
    def from_wind(cls, wind_kt: np.ndarray, change_kt: np.ndarray) -> Self:
        """Create the state at a first fix, from the wind and its change over the preceding step."""
        wind, change = wind_kt.astype(np.float32), change_kt.astype(np.float32)
        zeros = np.zeros_like(wind)
        return cls(wind, change, zeros, zeros, np.full_like(wind, _TYPICAL_VOLATILITY_KT), wind, zeros, zeros)

    def select_first(self, storm_count: int) -> Self:
        """Return the state of the first `storm_count` storms."""
        return type(self)(*(values[:storm_count] for values in vars(self).values()))

    def advance_to(self, wind_kt: Float32Array, land_fraction: Float32Array) -> Self:
        """Return the state after a step that ends with `wind_kt`, and has `land_fraction` over land."""
        # Decay over land does not persist after a return to sea, so only changes at sea are remembered.
        change = (wind_kt - self.wind) * (1 - land_fraction)
        return type(self)(
            wind=wind_kt,
            change=change,
            previous_change=self.change,
            trend=0.7 * self.trend + 0.3 * change,
            volatility=0.85 * self.volatility + 0.15 * np.abs(change),
            peak=np.maximum(self.peak, wind_kt),
            land_loss=0.85 * self.land_loss + land_fraction * np.maximum(self.wind - wind_kt, 0),
            sustained_excess=0.92 * self.sustained_excess + 0.08 * np.maximum(self.wind - 60, 0),
        )

    def compute_predictors(
        self, potential_intensity_kt: Float32Array, land_fraction: Float32Array, is_whole_life: bool
    ) -> Float32Array:
        """Return the predictors that depend on the state, with shape (predictor, storm) and of order 1.

        A forecast (`is_whole_life` false) knows nothing of the storm before its latest step.
        """
        strength, change = (self.wind - 60) / 30, self.change / 10
        predictors = [
            *(strength, np.maximum(strength, 0), np.maximum(strength - 2, 0)),
            3 * np.maximum(-0.8 - strength, 0),
            *(change, np.maximum(change, 0)),
            3 * (self.wind / potential_intensity_kt - 0.5) * (1 - land_fraction),
            land_fraction * strength,
            (1 - land_fraction) * self.land_loss * np.clip(potential_intensity_kt - 100, 0, 60) / 500,
        ]
        if is_whole_life:
            predictors += [
                *(self.previous_change / 10, self.trend / 5),
                (self.volatility - _TYPICAL_VOLATILITY_KT) / 3,
                *((self.peak - self.wind) / 30, self.sustained_excess / 15),
            ]
        return np.array(predictors, np.float32)


def compute_inland_decay_kt(wind_kt: Float32Array, land_fraction: Float32Array) -> Float32Array:
    """Return the change over one step by the inland decay model of Kaplan and DeMaria (1995)."""
    return np.asarray(-_INLAND_DECAY_PER_STEP * land_fraction * np.maximum(wind_kt - _BACKGROUND_WIND_KT, 0))


def apply_bounded_change(
    wind_kt: Float32Array,
    change_kt: Float32Array,
    potential_intensity_kt: Float32Array,
    land_fraction: Float32Array,
) -> Float32Array:
    """Return the next wind. It cannot grow past the ocean's limit, and must fall over land if strong."""
    ceiling_kt = np.minimum(potential_intensity_kt + _POTENTIAL_INTENSITY_MARGIN_KT, _MAX_WIND_KT)
    next_kt = wind_kt + np.minimum(change_kt, _MAX_HEADROOM_FRACTION * (ceiling_kt - wind_kt))
    inland_limit_kt = _INLAND_FLOOR_KT + _MAX_INLAND_RETENTION * np.maximum(wind_kt - _INLAND_FLOOR_KT, 0)
    next_kt = np.where(land_fraction > 0.99, np.minimum(next_kt, inland_limit_kt), next_kt)
    return np.asarray(np.maximum(next_kt, _MIN_WIND_KT), np.float32)
