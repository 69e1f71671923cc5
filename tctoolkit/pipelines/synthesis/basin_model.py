"""The fitted pipeline of one basin, and the simulation of its storms.

Intensity depends on each generated track, so the number of hurricanes cannot be prescribed in advance. The
model generates surplus candidates, gives each a uniform random level, and accepts it if that level is below
the weight of its peak wind. Candidates and levels do not depend on the warming, so scenarios share storms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.random import Generator as Random

from tctoolkit import registry
from tctoolkit.files import NamedArrays
from tctoolkit.geo.basins import BASIN_NAMES
from tctoolkit.hookspecs import Role
from tctoolkit.interfaces.synthesis import Climate
from tctoolkit.pipelines.synthesis.cache import load_or_fit
from tctoolkit.pipelines.synthesis.enso import PHASE_NAMES, estimate_rate_factors, estimate_storm_weights
from tctoolkit.pipelines.synthesis.history import BasinRecord, resample_six_hourly
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.synthesis.stages import (
    FittedGenerator,
    FittedIntensityModel,
    FittedSeeder,
    forecast_climate,
)
from tctoolkit.pipelines.synthesis.thinning import MAX_WEIGHT, compute_bin_weights, find_peak_bins
from tctoolkit.pipelines.synthesis.warming import WarmingResponse, fit_warming_response
from tctoolkit.runtime.arrays import HOUR, FloatArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import GALE_KT
from tctoolkit.tracks.seasons import YEAR, compute_season

NOMINAL_SEASON = 2001

_CALIBRATION_BATCH_COUNT, _CALIBRATION_BATCH_SIZE = 2, 5000
_LEVEL_GROWTH = 1.3


@dataclass(frozen=True)
class PluginSelection:
    """The name of the plugin in each synthesis role, and the plugins' settings.

    A `frequency` of None selects the long-term climate of the record.
    """

    frequency: str | None
    seeder: str
    generator: str
    intensity: str
    settings: Settings | None

    def __post_init__(self) -> None:
        for role in ("frequency", "seeder", "generator", "intensity"):
            if getattr(self, role) is not None:
                self.create_plugin(role)  # rejects an unknown name before any fitting

    def create_plugin(self, role: Role) -> tuple[str, Any]:
        """Return the name and a new instance of the plugin in `role`."""
        name = getattr(self, role)
        return name, registry.create_plugin(role, name, self.settings)


@dataclass(frozen=True)
class BasinModel:
    """The fitted stages of one basin. Arrays have one row for each ENSO phase.

    Attributes
    ----------
    climate : Climate
        The frequency model's climate, which is the mean over the phases.
    seeders : list of FittedSeeder
        The seeder of each phase.
    phase_rates : ndarray of shape (3, class_count)
        Storms per year in each intensity class.
    rate_variance : float
        The variance of a year's rate within a phase, relative to the square of its mean.
    bin_weights : ndarray of shape (3, bin_count)
        The result of `compute_bin_weights`.
    sample_peak_kt : ndarray of shape (3, sample_size)
        The peak winds of a sample of candidates.
    """

    basin: str
    history: Tracks
    climate: Climate
    seeders: list[FittedSeeder]
    generator: FittedGenerator
    intensity: FittedIntensityModel
    phase_rates: FloatArray
    rate_variance: float
    bin_weights: FloatArray
    sample_peak_kt: FloatArray

    @classmethod
    def fit(
        cls, record: BasinRecord, plugins: PluginSelection, phases: IntArray, frequencies: FloatArray
    ) -> Self:
        """Fit every stage, and calibrate the thinning.

        Parameters
        ----------
        record
            The basin's record.
        plugins
            The plugin of each stage.
        phases : ndarray of shape (season_count,)
            The ENSO phase of each of `record.seasons`.
        frequencies : ndarray of shape (3,)
            The mix of phases that has the frequency model's climate.
        """
        history = resample_six_hourly(record.storms)
        if plugins.frequency is None:
            climate = Climate.from_counts(record.counts)
        else:
            climate = forecast_climate(*plugins.create_plugin("frequency"), record.seasons, record.counts)
        rate_factors = estimate_rate_factors(record, phases, frequencies)[:, : len(climate.rates)]
        phase_rates = np.minimum.accumulate(climate.rates * rate_factors, axis=1)
        # The phases explain part of the observed variance of the counts; the years get the remainder.
        between_variance = frequencies @ (rate_factors[:, 0] - 1) ** 2
        excess_variance = (climate.dispersion - 1) / climate.rates[0]
        rate_variance = max(excess_variance - between_variance, 0) / (1 + between_variance)

        storm_frequencies = frequencies * rate_factors[:, 0]
        storm_weights = estimate_storm_weights(history, record.seasons, phases, storm_frequencies)
        if climate.season_weights is not None:
            storm_weights *= climate.season_weights[np.searchsorted(record.seasons, history.season)]
        seeders = [
            FittedSeeder.fit(*plugins.create_plugin("seeder"), history.with_storms(weight=weights))
            for weights in storm_weights
        ]
        generator = FittedGenerator.fit(*plugins.create_plugin("generator"), history)
        intensity = FittedIntensityModel.fit(*plugins.create_plugin("intensity"), history)

        def simulate_sample() -> NamedArrays:
            rng = np.random.default_rng(0)
            peaks_kt = []
            for seeder in seeders:
                for _ in range(_CALIBRATION_BATCH_COUNT):
                    tracks = generator.generate(
                        history, seeder.draw(history, _CALIBRATION_BATCH_SIZE, rng), rng
                    )
                    peaks_kt.append(tracks.per_storm(np.maximum, intensity.wind_kt(tracks, rng).round(1)))
            return {"peak_kt": np.reshape(peaks_kt, (len(seeders), -1))}

        stage_plugins: list[object] = [seeders[0].plugin, generator.plugin, intensity.plugin]
        peak_kt = load_or_fit(simulate_sample, stage_plugins, history, storm_weights)["peak_kt"]
        if np.mean(peak_kt >= GALE_KT, axis=1).min() * MAX_WEIGHT < 1:
            raise TctError(
                f"plugins {generator.name!r} and {intensity.name!r} generate almost no storm with gales"
            )
        return cls(
            basin=record.basin,
            history=history,
            climate=climate,
            seeders=seeders,
            generator=generator,
            intensity=intensity,
            phase_rates=phase_rates,
            rate_variance=float(rate_variance),
            bin_weights=compute_bin_weights(
                peak_kt, storm_frequencies, record.storms.peak_wind_kt, phase_rates
            ),
            sample_peak_kt=peak_kt,
        )

    def fit_warming(self, warming_c: float, percentile: int, frequencies: FloatArray) -> WarmingResponse:
        """Fit the response to `warming_c` °C for years whose phases have `frequencies`."""
        weights = np.take_along_axis(self.bin_weights, find_peak_bins(self.sample_peak_kt), axis=1)
        weights *= (frequencies * self.phase_rates[:, 0])[:, None]
        return fit_warming_response(
            self.basin, warming_c, percentile, self.sample_peak_kt.ravel(), weights.ravel()
        )

    def simulate_storms(
        self, first_year: int, phases: IntArray, scope: CatalogueScope, warming: WarmingResponse, seed: int
    ) -> Tracks:
        """Simulate consecutive years.

        Parameters
        ----------
        first_year
            The number of the first year.
        phases : ndarray of shape (year_count,)
            The ENSO phase of each year.
        scope
            Selects the storms to return.
        warming
            The result of `fit_warming`.
        seed
            The catalogue's random seed.

        Returns
        -------
        Tracks
            Unsorted storms with every column but a unique `storm_id`.
        """
        entropy = [seed, list(BASIN_NAMES).index(self.basin), first_year]
        oversampling = self.bin_weights.max(axis=1)
        candidate_rates = (oversampling * self.phase_rates[:, 0])[phases]
        if self.rate_variance > 0:
            rng = np.random.default_rng(entropy)
            candidate_rates *= rng.gamma(1 / self.rate_variance, self.rate_variance, len(phases))
        acceptance = self.bin_weights / oversampling[:, None]
        parts = []
        for layer, (low, high) in enumerate(
            _iterate_levels(max(warming.weak_weight, warming.intense_weight)), 1
        ):
            rng = np.random.default_rng([*entropy, layer])
            year_index = np.repeat(np.arange(len(phases)), rng.poisson((high - low) * candidate_rates))
            tracks = self._generate_candidates(first_year + year_index, phases[year_index], rng)
            tracks = tracks.select(scope.may_contain_storms(tracks, self.basin))
            wind_kt = self.intensity.wind_kt(tracks, rng).round(1)
            peak_bins = find_peak_bins(tracks.per_storm(np.maximum, wind_kt))
            tracks = self._add_structure(
                tracks.with_fixes(wind_kt=(warming.wind_factor * wind_kt).round(1)), rng
            )
            weights = acceptance[phases[tracks.season - first_year], peak_bins]
            weights *= warming.compute_weights(tracks.peak_wind_kt)
            is_accepted = rng.uniform(low, high, len(tracks)) < weights
            parts.append(tracks.select(is_accepted & scope.contains_storms(tracks, self.basin)))
        return Tracks.concat(parts)

    def _generate_candidates(self, years: IntArray, phases: IntArray, rng: Random) -> Tracks:
        """Generate one track for each element of `years` and `phases`."""
        seeds = np.zeros(len(years), np.int64)
        for phase in np.unique(phases):
            seeds[phases == phase] = self.seeders[phase].draw(self.history, int(np.sum(phases == phase)), rng)
        tracks = _shift_to_nominal_season(self.generator.generate(self.history, seeds, rng))
        return tracks.with_storms(
            season=years,
            basin=np.full(len(years), self.basin, object),
            year=years,
            enso=np.array(PHASE_NAMES, object)[phases],
        )

    def _add_structure(self, tracks: Tracks, rng: Random) -> Tracks:
        # A separate stream: the levels must not depend on how many numbers a plugin draws for these winds.
        columns = self.intensity.structure(tracks, rng.spawn(1)[0])
        return tracks.with_fixes(**{name: values.round(1) for name, values in columns.items()})


def _iterate_levels(max_weight: float) -> Iterator[tuple[float, float]]:
    """Yield fixed intervals of levels from 0 until they cover `max_weight`; each has its own candidates."""
    yield 0.0, 1.0
    for power in count():
        if _LEVEL_GROWTH**power >= max_weight:
            return
        yield _LEVEL_GROWTH**power, _LEVEL_GROWTH ** (power + 1)


def _shift_to_nominal_season(tracks: Tracks) -> Tracks:
    """Shift each storm by whole days to the same time of year in `NOMINAL_SEASON`."""
    day = 24 * HOUR
    season_offset = NOMINAL_SEASON - compute_season(tracks.time[tracks.first], tracks.lat[tracks.first])
    shift = np.round(season_offset * (YEAR / day)).astype(np.int64) * day
    return tracks.with_fixes(time=tracks.time + np.repeat(shift, tracks.sizes))
