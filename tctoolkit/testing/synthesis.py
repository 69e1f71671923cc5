"""Checks for frequency models, seeders, track generators and intensity models."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.interfaces.synthesis import InitialState
from tctoolkit.pipelines.synthesis.history import build_basin_record, resample_six_hourly, select_gale_storms
from tctoolkit.pipelines.synthesis.stages import (
    FittedGenerator,
    FittedIntensityModel,
    FittedSeeder,
    forecast_climate,
)
from tctoolkit.testing.harness import PluginUnderTest
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.bundled import load_bundled_tracks


def check_frequency(test: PluginUnderTest) -> None:
    """Check the rate fitted to constant counts, in a record with gaps and in a short one."""
    for seasons in (np.arange(1981, 2021, 2), np.arange(2020, 2023)):
        counts = np.tile([10, 6, 2], (len(seasons), 1))
        climate = forecast_climate(test.name, test.plugin, seasons, counts)
        test.check_rule(7 < climate.rates[0] < 13, "give about 10 storms a year if every season had 10")


def check_seeder(test: PluginUnderTest) -> None:
    """Check that draws are valid and reproducible, also for more seeds than there are storms."""
    history = _load_sample_history()
    history = history.with_storms(weight=np.ones(len(history)))
    seeder = FittedSeeder.fit(test.name, test.plugin, history)
    for seed_count in (1, 3 * len(history)):
        _check_reproducibility(test, partial(seeder.draw, history, seed_count))


def check_generator(test: PluginUnderTest) -> None:
    """Check that tracks are valid, reproducible and correct across 180°."""
    history = _load_sample_history()
    generator = FittedGenerator.fit(test.name, test.plugin, history)
    seeds = np.arange(len(history)).repeat(2)
    _check_reproducibility(test, lambda rng: generator.generate(history, seeds, rng).lat)
    tracks = generator.generate(history, seeds, np.random.default_rng(0))
    test.check_rule(np.mean(np.abs(tracks.lon) > 120) > 0.8, "keep tracks that cross 180° in their ocean")


def check_intensity(test: PluginUnderTest) -> None:
    """Check that winds and structure are valid and reproducible, and that `initial` is used."""
    history = _load_sample_history()
    model = FittedIntensityModel.fit(test.name, test.plugin, history)
    _check_reproducibility(test, lambda rng: model.wind_kt(history, rng))
    _check_reproducibility(test, lambda rng: list(model.structure(history, rng).values()))
    initial = InitialState(np.full(len(history), 90.0), np.zeros(len(history)))
    wind_kt = model.wind_kt(history, np.random.default_rng(0), initial)
    test.check_rule(np.allclose(wind_kt[history.first], initial.wind_kt, atol=1), "start from `initial`")


def _load_sample_history() -> Tracks:
    """Load eight South Pacific seasons, whose storms cross both 180° and the turn of the year."""
    record = build_basin_record(select_gale_storms(load_bundled_tracks()), "SP", "2005:2012")
    return resample_six_hourly(record.storms)


def _check_reproducibility(
    test: PluginUnderTest, draw_values: Callable[[np.random.Generator], ArrayLike]
) -> None:
    first_draw, second_draw = (draw_values(np.random.default_rng(0)) for _ in range(2))
    test.check_rule(np.array_equal(first_draw, second_draw), "draw random numbers only from `rng`")
