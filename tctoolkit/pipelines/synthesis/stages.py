"""Plugins paired with their fitted models. Outputs are validated here, so that errors name the plugin."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator as Random
from numpy.typing import ArrayLike

from tctoolkit.files import NamedArrays
from tctoolkit.interfaces.synthesis import (
    INTENSITY_CLASSES_KT,
    SYNOPTIC_STEP_HOURS,
    Climate,
    FrequencyModel,
    InitialState,
    IntensityModel,
    Seeder,
    TrackGenerator,
)
from tctoolkit.pipelines.synthesis.cache import load_or_fit
from tctoolkit.runtime.arrays import HOUR, FloatArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks import Tracks

_MAX_ANNUAL_RATE = 500


def forecast_climate(name: str, plugin: FrequencyModel, seasons: IntArray, counts: IntArray) -> Climate:
    """Run a frequency plugin, or load its cached result.

    Parameters
    ----------
    name
        The plugin's name, for error messages.
    plugin
        The plugin instance.
    seasons, counts
        As in `FrequencyModel.forecast`.

    Returns
    -------
    Climate
        The validated climate, whose `season_weights` are never None.
    """

    def run_forecast() -> NamedArrays:
        climate = plugin.forecast(seasons, counts)
        class_count = 1 if np.size(climate.rates) == 1 else len(INTENSITY_CLASSES_KT)
        rates = _validate_output(name, "rates", climate.rates, class_count, 0, _MAX_ANNUAL_RATE)
        if rates[0] == 0 or (np.diff(rates) > 0).any():
            raise TctError(f"plugin {name!r} returned rates that are 0 or rise with the class: {rates}")
        weights = np.ones(len(seasons)) if climate.season_weights is None else climate.season_weights
        return {
            "rates": rates,
            "dispersion": _validate_output(name, "a dispersion", [climate.dispersion], 1, 0, 1000),
            "weights": _validate_output(name, "season weights", weights, len(seasons), 0, 1e6),
        }

    arrays = load_or_fit(run_forecast, [plugin], seasons, counts)
    return Climate(arrays["rates"], float(arrays["dispersion"][0]), arrays["weights"])


@dataclass(frozen=True)
class _FittedPlugin[Plugin: (Seeder, TrackGenerator, IntensityModel)]:
    name: str
    plugin: Plugin
    model: NamedArrays

    @classmethod
    def fit(cls, name: str, plugin: Plugin, history: Tracks) -> Self:
        """Fit `plugin` on one basin's 6-hourly `history`, or load its cached model."""

        def fit_model() -> NamedArrays:
            # The seed is fixed, so that runs with different seeds share one cached model.
            arrays = plugin.fit(history, np.random.default_rng(0))
            model = {key: np.asarray(values) for key, values in arrays.items()}
            for key, values in model.items():
                if values.dtype.kind not in "biuf":
                    raise TctError(
                        f"plugin {name!r} returned a model whose {key!r} is not an array of numbers"
                    )
            return model

        return cls(name, plugin, load_or_fit(fit_model, [plugin], history))


class FittedSeeder(_FittedPlugin[Seeder]):
    """A seeder and its model."""

    def draw(self, history: Tracks, count: int, rng: Random) -> IntArray:
        """Call `Seeder.draw`, and validate that the result indexes `history`."""
        seeds = self.plugin.draw(self.model, count, rng)
        return _validate_output(self.name, "seeds", seeds, count, 0, len(history) - 1).astype(np.int64)


class FittedGenerator(_FittedPlugin[TrackGenerator]):
    """A track generator and its model."""

    def generate(self, history: Tracks, seeds: IntArray, rng: Random) -> Tracks:
        """Call `TrackGenerator.generate`, and validate the track count, positions and time steps."""
        tracks = self.plugin.generate(self.model, history, seeds, rng)
        if len(tracks) != len(seeds):
            raise TctError(f"plugin {self.name!r} returned {len(tracks):,} tracks for {len(seeds):,} seeds")
        _validate_output(self.name, "latitudes", tracks.lat, len(tracks.time), -90, 90)
        _validate_output(self.name, "longitudes", tracks.lon, len(tracks.time), -180, 180)
        time_steps = np.delete(np.diff(tracks.time), tracks.last[:-1])
        if (time_steps != SYNOPTIC_STEP_HOURS * HOUR).any():
            raise TctError(
                f"plugin {self.name!r} returned fixes that are not {SYNOPTIC_STEP_HOURS} hours apart"
            )
        return tracks


class FittedIntensityModel(_FittedPlugin[IntensityModel]):
    """An intensity model and its fitted arrays."""

    def wind_kt(self, tracks: Tracks, rng: Random, initial: InitialState | None = None) -> FloatArray:
        """Call `IntensityModel.wind_kt`, and validate the shape and range of the result."""
        wind_kt = self.plugin.wind_kt(self.model, tracks, rng, initial)
        return _validate_output(self.name, "winds", wind_kt, len(tracks.time), 0, 300)

    def structure(self, tracks: Tracks, rng: Random) -> dict[str, FloatArray]:
        """Call `IntensityModel.structure`, and return its validated arrays by column name."""
        pressure_hpa, rmw_km, *outer_radii = self.plugin.structure(self.model, tracks, rng)
        size = len(tracks.time)
        columns = {
            "pressure_hpa": _validate_output(self.name, "pressures", pressure_hpa, size, 700, 1100),
            "rmw_km": _validate_output(self.name, "radii", rmw_km, size, 0, 2000),
        }
        if outer_radii:
            columns["roci_km"] = _validate_output(self.name, "outer radii", outer_radii[0], size, 0, 4000)
        return columns


def _validate_output(
    plugin_name: str, quantity: str, values: ArrayLike, size: int, minimum: float, maximum: float
) -> FloatArray:
    array = np.asarray(values, float)
    if array.shape != (size,):
        raise TctError(f"plugin {plugin_name!r} returned {quantity} of shape {array.shape}, not ({size},)")
    if size and not minimum <= array.min() <= array.max() <= maximum:
        raise TctError(
            f"plugin {plugin_name!r} returned {quantity} that are NaN or outside {minimum:g} to {maximum:g}"
        )
    return array
