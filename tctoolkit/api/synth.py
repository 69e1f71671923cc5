"""`synth`: generate a synthetic catalogue for a region."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tctoolkit import registry
from tctoolkit.api.convert import write_tracks
from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files import write_geotiff
from tctoolkit.geo.regions import RegionLike, find_region
from tctoolkit.interfaces.synthesis import INTENSITY_CLASSES_KT
from tctoolkit.pipelines.synthesis.basin_model import PluginSelection
from tctoolkit.pipelines.synthesis.catalogue import Catalogue, Scenario
from tctoolkit.pipelines.synthesis.enso import BUNDLED_ENSO_RECORD, UNKNOWN_PHASE, EnsoRecord, parse_phase
from tctoolkit.pipelines.synthesis.enso_index import read_enso_record
from tctoolkit.pipelines.synthesis.history import BasinRecord, find_common_seasons, select_gale_storms
from tctoolkit.pipelines.synthesis.rates import RateCounter, build_enso_table, build_rate_table
from tctoolkit.pipelines.synthesis.scope import CatalogueScope, drop_sparse_basins
from tctoolkit.pipelines.synthesis.warming import MEDIAN_PERCENTILE, check_warming
from tctoolkit.pipelines.validation.comparison import CatalogueComparison
from tctoolkit.pipelines.validation.density import PASSAGE_RADIUS_KM, count_nearby_passages
from tctoolkit.pipelines.validation.holdout import HoldoutScores, score_holdout
from tctoolkit.pipelines.validation.sample import FirstYearsCollector, StormSample
from tctoolkit.reading import Sources, read_tracks
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.climate import encode_climate
from tctoolkit.tracks.coverage import warn_missing_basins
from tctoolkit.tracks.seasons import Seasons, format_seasons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_FORMAT = "cf"


@dataclass(frozen=True, repr=False)
class SynthesisResult:
    """The result of `synth`.

    Attributes
    ----------
    storms : int
        The number of storms in the catalogue.
    rates : DataFrame
        Storms per year by `place` and `class`: in the fitted seasons (`long_term`), in the frequency model's
        climate (`forecast`) and in the `catalogue`.
    paths : list of Path
        The files written.
    """

    storms: int
    rates: pd.DataFrame
    paths: list[Path]
    _catalogue: Catalogue
    _chunks: list[Tracks]
    _sample: StormSample
    _records: list[BasinRecord]
    _plugins: PluginSelection

    def __repr__(self) -> str:
        years, region = self._catalogue.years, self._catalogue.scope.region
        return f"<SynthesisResult: {self.storms:,} storms in {years:,} simulated years for {region.title}>"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the report's map of hurricane frequency on `ax`, or on a new figure, and return the axes."""
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.catalogue_maps import plot_rate_map

        axes, (grid, _, rates) = ensure_axes(ax), self.diagnostics.hurricane_frequency
        plot_rate_map(
            f"Hurricanes within {PASSAGE_RADIUS_KM:g} km", grid, rates, 0, max(rates.max(), 1e-3), axes
        )
        return axes

    @cached_property
    def tracks(self) -> Tracks:
        """The whole catalogue. After a run with `out`, it is generated again on first access."""
        return Tracks.concat(self._chunks or list(self._catalogue.generate_chunks()))

    @cached_property
    def enso_rates(self) -> pd.DataFrame:
        """Each basin's storms per year in each ENSO phase before warming, by `basin`, `phase` and class."""
        return build_enso_table(self._records, self._catalogue)

    @cached_property
    def diagnostics(self) -> CatalogueComparison:
        """Statistics, landfall rates and maps of the catalogue's first years beside the fitted seasons."""
        seasons = find_common_seasons(self._records)
        observed = StormSample.from_records(self._records, self._catalogue.scope, seasons)
        return CatalogueComparison(self._sample, observed, seasons)

    @cached_property
    def holdout(self) -> HoldoutScores:
        """The method's errors on held-out seasons. The first access refits it on every second season."""
        enso_record, scope = self._catalogue.scenario.enso_record, self._catalogue.scope
        return score_holdout(self._records, self._plugins, enso_record, scope, self.diagnostics.scorer)


def synth(
    region: RegionLike,
    *,
    years: int = 1000,
    tracks: Sources = "bundled",
    seasons: Seasons | None = None,
    frequency: str = "arima",
    seeder: str = "kmeans",
    generator: str = "autoencoder",
    intensity: str = "statistical",
    warming: float = 0.0,
    warming_percentile: int = MEDIAN_PERCENTILE,
    enso: str | None = None,
    enso_index: str | PathLike[str] | pd.DataFrame | None = None,
    format: str = _DEFAULT_FORMAT,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> SynthesisResult:
    """Simulate the storms that can affect a region, with a model fitted on best tracks.

    Parameters
    ----------
    region
        A country, state, basin, box or GeoJSON file.
    years
        The number of years to simulate.
    tracks
        The best tracks to fit on, as any source that `read_tracks` accepts.
    seasons
        The seasons to fit on. By default, those that are reliably observed.
    frequency, seeder, generator, intensity
        The name of the plugin in each role.
    warming
        Global warming since the fitted climate, in °C, from -2 to 5.
    warming_percentile
        The percentile of the published responses to warming: 10, 25, 50, 75 or 90.
    enso
        The ENSO phase of every year: "el-nino", "neutral" or "la-nina". By default, each year draws a phase
        at its frequency in the fitted seasons.
    enso_index
        A table of the observed phases or index, in place of the bundled Oceanic Niño Index phases.
    format
        The writer of the catalogue file.
    workers, scheduler
        The number of threads, or the address of a Dask scheduler. They do not affect the result.
    out
        The output directory. With one, the catalogue is streamed to a file in constant memory; with None,
        it is held in memory and nothing is written.
    seed
        The random seed.
    report
        Whether to write `report.html`.
    settings
        Plugin settings, as ``{plugin: {setting: value}}``.

    Returns
    -------
    SynthesisResult
    """
    with RunContext.from_arguments("synth", locals()) as run:
        check_warming(warming, warming_percentile)
        scenario = Scenario(
            warming,
            warming_percentile,
            enso_phase=None if enso is None else parse_phase(enso),
            enso_record=BUNDLED_ENSO_RECORD if enso_index is None else read_enso_record(enso_index),
        )
        plugins = PluginSelection(frequency, seeder, generator, intensity, settings)
        scope = CatalogueScope(find_region(region))
        suffix = registry.create_plugin("writer", format, settings).suffix
        if out is not None:
            catalogue_path, frequency_path = map(run.reserve_path, (f"catalogue{suffix}", "frequency.tif"))
        elif format.lower() != _DEFAULT_FORMAT:
            raise TctError(f"format={format!r} applies to the catalogue file: give `out`")

        records = _load_records(tracks, seasons, scope, settings)
        if enso_index is not None:
            _check_index_coverage(scenario.enso_record, records)
        catalogue = Catalogue.fit(records, plugins, scope, scenario, years, seed)
        run.record_climate(catalogue.climate)

        counter, collector = RateCounter(scope), FirstYearsCollector(years)

        def generate_chunks() -> Iterator[Tracks]:
            for chunk in catalogue.generate_chunks(workers, scheduler):
                counter.add_chunk(chunk)
                collector.add_chunk(chunk)
                yield chunk

        chunks = list(generate_chunks()) if out is None else []
        if out is not None:
            write_tracks(generate_chunks(), catalogue_path, format=format, settings=settings)
        sample = StormSample(collector.tracks, collector.years, scope.region)
        rates = build_rate_table(records, catalogue, counter)
        result = SynthesisResult(
            counter.storm_count, rates, run.paths, catalogue, chunks, sample, records, plugins
        )
        if out is not None:
            _write_frequency_map(sample, frequency_path)
        if out is not None and report:
            from tctoolkit.report.catalogue import build_synthesis_page

            with progress.start_task("Validating and reporting"):
                page = build_synthesis_page(
                    catalogue, rates, result.enso_rates, result.holdout, result.diagnostics, run.notes
                )
                page.write_html(run.reserve_path(REPORT_FILE_NAME))
    return result


def _load_records(
    tracks: Sources, seasons: Seasons | None, scope: CatalogueScope, settings: Settings | None
) -> list[BasinRecord]:
    records = scope.build_basin_records(select_gale_storms(read_tracks(tracks, settings=settings)), seasons)
    if scope.region.basin is None:
        warn_missing_basins([record.basin for record in records], scope.region.box, scope.region.title)
    return drop_sparse_basins(records, scope.region)


def _check_index_coverage(enso_record: EnsoRecord, records: list[BasinRecord]) -> None:
    for record in records:
        missing = record.seasons[enso_record.get_phases(record.basin, record.seasons) == UNKNOWN_PHASE]
        if len(missing) == len(record.seasons):
            raise TctError(f"enso_index covers none of the fitted seasons, {format_seasons(missing)}")
        if len(missing):
            log_warning(f"enso_index lacks {format_seasons(missing)}: ENSO effects are fitted without them.")


def _write_frequency_map(sample: StormSample, path: Path) -> None:
    bands = {}
    for name, threshold_kt in INTENSITY_CLASSES_KT.items():
        grid, counts = count_nearby_passages(sample.hourly_tracks, sample.region.box, threshold_kt)
        bands[name] = counts / sample.years
    description = (
        f"storms a year whose center passes within {PASSAGE_RADIUS_KM:g} km at each class's strength"
    )
    tags = {"units": "1/year", "about": description, "years": str(sample.years)}
    tags |= encode_climate(sample.tracks.climate)
    write_geotiff(bands, grid.lat, grid.lon, grid.resolution_deg, path, **tags)
