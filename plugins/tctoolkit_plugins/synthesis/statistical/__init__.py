"""The bundled intensity model."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from tctoolkit import Tracks, setting
from tctoolkit.files import NamedArrays
from tctoolkit.interfaces import InitialState
from tctoolkit.runtime import FloatArray
from tctoolkit.tracks import estimate_wind_kt
from tctoolkit.wind import DEFAULT_SIZE_SPREAD, draw_storm_structure
from tctoolkit_plugins.synthesis.statistical.regression import fit_wind_change, simulate_wind

_KEY_PREFIXES = {True: "catalogue.", False: "forecast."}
# Best-track winds are rounded to 5 kt, which accounts for part of the observed residuals.
_RESIDUAL_SCALE = 0.95
_FIRST_WIND_JITTER_KT = 1.0


@dataclass(frozen=True)
class Statistical:
    """Simulates the wind along a track by regression on the ocean, terrain, season and the storm's state."""

    simulate: bool = setting(True, "if false, a catalogue takes its wind from the generator's pressure")
    temperament: float = setting(0.4, "spread between storms of the log of their wind noise", ge=0, le=1)
    size_spread: float = setting(
        DEFAULT_SIZE_SPREAD, "spread between storms of the log of their radius", ge=0, le=1
    )
    steps: int = setting(1500, "number of training steps", ge=1)

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Fit the wind change once for catalogues and once for forecasts. See `IntensityModel.fit`."""
        model = {"first_wind_kt": history.wind_kt[history.first]}
        for is_whole_life, prefix in _KEY_PREFIXES.items():
            arrays = fit_wind_change(history, is_whole_life, self.steps, rng)
            model |= {prefix + name: values for name, values in arrays.items()}
        return model

    def wind_kt(
        self, model: NamedArrays, tracks: Tracks, rng: Random, initial: InitialState | None = None
    ) -> FloatArray:
        """Simulate the wind along `tracks`. See `IntensityModel.wind_kt`."""
        is_whole_life, storm_count = initial is None, len(tracks)
        if initial is None:
            if not self.simulate:
                return estimate_wind_kt(tracks.pressure_hpa, tracks.lat, tracks.lon)
            jitter_kt = rng.uniform(-_FIRST_WIND_JITTER_KT, _FIRST_WIND_JITTER_KT, storm_count)
            initial = InitialState(
                rng.choice(model["first_wind_kt"], storm_count) + jitter_kt, np.zeros(storm_count)
            )
        noise_scale = _RESIDUAL_SCALE * rng.lognormal(-(self.temperament**2), self.temperament, storm_count)
        arrays = {name.removeprefix(_KEY_PREFIXES[is_whole_life]): values for name, values in model.items()}
        return simulate_wind(arrays, tracks, initial, noise_scale, is_whole_life, rng)

    def structure(self, model: NamedArrays, tracks: Tracks, rng: Random) -> tuple[FloatArray, ...]:
        """Draw the pressure, the radius of maximum wind and the radius of the outer isobar at each fix."""
        return draw_storm_structure(tracks, rng, self.size_spread)
