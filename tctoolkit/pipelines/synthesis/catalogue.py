"""A lazily generated catalogue. Each chunk of years has its own seed, so any worker can generate it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tctoolkit.geo.basins import BASIN_NAMES
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.pipelines.synthesis.basin_model import BasinModel, PluginSelection
from tctoolkit.pipelines.synthesis.enso import (
    BUNDLED_ENSO_RECORD,
    PHASE_NAMES,
    EnsoRecord,
    compute_phase_frequencies,
)
from tctoolkit.pipelines.synthesis.history import BasinRecord
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.synthesis.warming import MEDIAN_PERCENTILE, WarmingResponse
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.climate import ClimateMetadata
from tctoolkit.tracks.seasons import format_seasons

_YEARS_PER_CHUNK = 250


@dataclass(frozen=True)
class Scenario:
    """The climate to simulate.

    Attributes
    ----------
    warming_c : float
        Global warming since the fitted climate, in °C.
    warming_percentile : int
        The percentile of the published responses to warming.
    enso_phase : int or None
        The index of every year's ENSO phase. None mixes the phases at their observed frequencies.
    enso_record : EnsoRecord
        The observed phases.
    """

    warming_c: float = 0.0
    warming_percentile: int = MEDIAN_PERCENTILE
    enso_phase: int | None = None
    enso_record: EnsoRecord = BUNDLED_ENSO_RECORD


@dataclass(frozen=True)
class Catalogue:
    """The specification from which a catalogue's storms are reproducibly generated.

    Attributes
    ----------
    models, warming_responses : list of BasinModel, list of WarmingResponse
        One of each for every basin that supplies the region.
    phase_frequencies : ndarray of shape (3,)
        The probability of each ENSO phase. A year has one phase in all basins.
    scope : CatalogueScope
    scenario : Scenario
    years : int
        The number of simulated years.
    seed : int
    climate : mapping of str to str
        The metadata that becomes `Tracks.climate`.
    """

    models: list[BasinModel]
    warming_responses: list[WarmingResponse]
    phase_frequencies: FloatArray
    scope: CatalogueScope
    scenario: Scenario
    years: int
    seed: int
    climate: ClimateMetadata

    @classmethod
    def fit(
        cls,
        records: list[BasinRecord],
        plugins: PluginSelection,
        scope: CatalogueScope,
        scenario: Scenario,
        years: int,
        seed: int,
    ) -> Self:
        """Fit the model of each basin.

        Parameters
        ----------
        records
            The record of each basin. The seasons of the first determine the frequencies of the ENSO phases.
        plugins
            The plugin of each stage.
        scope, scenario, years, seed
            The attributes of the same names.
        """
        phases = [scenario.enso_record.get_phases(record.basin, record.seasons) for record in records]
        frequencies = observed_frequencies = compute_phase_frequencies(phases[0])
        if scenario.enso_phase is not None:
            if scenario.enso_phase not in phases[0]:
                raise TctError(
                    f"enso={PHASE_NAMES[scenario.enso_phase]!r}: none of the fitted seasons "
                    f"({format_seasons(records[0].seasons)}) is known to have that phase"
                )
            frequencies = np.eye(len(PHASE_NAMES))[scenario.enso_phase]
        models = [
            BasinModel.fit(record, plugins, phases[index], observed_frequencies)
            for index, record in enumerate(progress.iterate_with_progress(records, "Fitting"))
        ]
        responses = [
            model.fit_warming(scenario.warming_c, scenario.warming_percentile, frequencies)
            for model in models
        ]
        return cls(
            models,
            responses,
            frequencies,
            scope,
            scenario,
            years,
            seed,
            _describe_climate(records, plugins, scenario),
        )

    def generate_chunks(self, workers: int | None = None, scheduler: str | None = None) -> Iterator[Tracks]:
        """Generate the storms in order of year and genesis time, in chunks of whole years.

        Parameters
        ----------
        workers, scheduler
            As in `map_chunks`. They do not affect the result.
        """
        first_years = range(1, self.years + 1, _YEARS_PER_CHUNK)
        chunks = map_chunks(self._generate_chunk, first_years, workers, scheduler)
        return progress.iterate_with_progress(chunks, f"Simulating {self.years:,} years", len(first_years))

    def _generate_chunk(self, first_year: int) -> Tracks:
        # A whole chunk is always simulated, so that a shorter catalogue is a prefix of a longer one.
        phase_rng = np.random.default_rng([self.seed, len(BASIN_NAMES), first_year])
        phases = phase_rng.choice(len(PHASE_NAMES), _YEARS_PER_CHUNK, p=self.phase_frequencies)
        parts = [
            model.simulate_storms(first_year, phases, self.scope, response, self.seed)
            for model, response in zip(self.models, self.warming_responses, strict=True)
        ]
        tracks = Tracks.concat(parts)
        order = np.lexsort((tracks.time[tracks.first], tracks.season))
        tracks = _assign_storm_ids(tracks.select(order[tracks.season[order] <= self.years]))
        tracks = tracks.with_fixes(lat=tracks.lat.round(2), lon=wrap_lon(tracks.lon.round(2)))
        return replace(
            tracks,
            years=self.years,
            complete_area=self.scope.complete_area,
            region=self.scope.region.name,
            climate=self.climate,
        )


def _describe_climate(
    records: list[BasinRecord], plugins: PluginSelection, scenario: Scenario
) -> ClimateMetadata:
    climate = {
        "frequency_model": plugins.frequency or "long-term mean",
        "fitted_seasons": format_seasons(np.unique(np.concatenate([record.seasons for record in records]))),
        "warming_celsius": f"{scenario.warming_c:g}",
    }
    if scenario.warming_c:
        climate["warming_percentile"] = str(scenario.warming_percentile)
    return climate | {"enso": "mixed" if scenario.enso_phase is None else PHASE_NAMES[scenario.enso_phase]}


def _assign_storm_ids(tracks: Tracks) -> Tracks:
    """Name storms, which are sorted by year, by their year and their number within it."""
    years = tracks.season
    numbers = np.arange(len(years)) - np.searchsorted(years, years) + 1
    ids = [f"Y{year:06d}-{number:02d}" for year, number in zip(years.tolist(), numbers.tolist(), strict=True)]
    return tracks.with_storms(storm_id=np.array(ids, object))
