"""`validate`: score any catalogue against observed seasons."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files import write_json, write_table
from tctoolkit.files.compression import cache_pipes
from tctoolkit.geo.regions import RegionLike
from tctoolkit.pipelines.synthesis.history import build_basin_record, find_common_seasons, select_gale_storms
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.validation.comparison import CatalogueComparison
from tctoolkit.pipelines.validation.loading import check_inferred_span, load_catalogue_sample
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import compute_band_coverage, describe_wins
from tctoolkit.pipelines.validation.splits import build_splits
from tctoolkit.reading import Sources, read_tracks
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.settings import Settings
from tctoolkit.tracks.climate import ClimateMetadata, parse_fitted_seasons
from tctoolkit.tracks.seasons import Seasons

_FORMATS = ("json", "csv", "xlsx")

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class ValidationResult:
    """The result of `validate`.

    Attributes
    ----------
    errors : DataFrame
        Each error score of the catalogue and of the replay. Lower is better.
    statistics : DataFrame
        Annual rates and means in the observed seasons, the catalogue and the replay.
    landfalls : DataFrame
        Landfalls per year on each coastline segment: the catalogue's rate, its 5-95% band, and the observed.
    comparison : str
        A description of the test seasons and the replayed seasons.
    paths : list of Path
        The files written.
    climate : mapping of str to str
        The catalogue's `Tracks.climate`.
    diagnostics : CatalogueComparison
        The samples and maps that the report draws.
    """

    errors: pd.DataFrame
    statistics: pd.DataFrame
    landfalls: pd.DataFrame
    comparison: str
    paths: list[Path]
    climate: ClimateMetadata
    diagnostics: CatalogueComparison

    def __repr__(self) -> str:
        simulated = self.diagnostics.simulated
        return f"<ValidationResult: {simulated.region.title}, {describe_wins(self.errors)}>"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the report's distributions of peak wind on `ax`, or on a new figure, and return the axes."""
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.catalogue_charts import plot_peak_winds

        axes = ensure_axes(ax)
        plot_peak_winds(self.diagnostics, axes)
        return axes

    @property
    def band_coverage(self) -> float:
        """The fraction of the observed landfall rates that lie in the catalogue's 5-95% band."""
        return compute_band_coverage(self.landfalls)


@cache_pipes()
def validate(
    catalogue: Sources,
    *,
    tracks: Sources = "bundled",
    seasons: Seasons | None = None,
    replay: Seasons | None = None,
    region: RegionLike | None = None,
    years: int | None = None,
    format: str = "json",
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> ValidationResult:
    """Score a catalogue against observed seasons, with a replay of other seasons as the baseline.

    Parameters
    ----------
    catalogue
        The catalogue, from this or any other model, as any source that `read_tracks` accepts.
    tracks
        The observed record.
    seasons
        The test seasons, on which the catalogue should not have been fitted. By default, all that are
        reliably observed.
    replay
        The seasons of the baseline. By default, the other reliably observed seasons.
    region
        The area to score. By default, the catalogue's region or basin.
    years
        The catalogue's span if it records none; otherwise the number of its first years to score.
    format
        With "csv" or "xlsx", the tables `errors`, `statistics` and `landfalls` are also written to `out`.
    out
        The output directory for `scores.json`, `report.html` and `run.json`. None writes nothing.
    seed
        The random seed for subsampling a long catalogue that has no year numbers.
    report
        Whether to write `report.html`.
    settings
        Plugin settings, as ``{plugin: {setting: value}}``.

    Returns
    -------
    ValidationResult
    """
    with RunContext.from_arguments("validate", locals()) as run:
        scores_path = None if out is None else run.reserve_path("scores.json")
        table_paths = _reserve_table_paths(run, format.lower())
        simulated, is_span_known = load_catalogue_sample(catalogue, region, years, seed, settings)
        scope, climate = CatalogueScope(simulated.region), simulated.tracks.climate
        run.record_climate(climate)
        storms = select_gale_storms(read_tracks(tracks, settings=settings))
        records = scope.build_basin_records(storms, seasons)
        replay_records = [build_basin_record(storms, record.basin, replay) for record in records]
        splits, description = build_splits(
            records, replay_records, scope, replay, parse_fitted_seasons(climate)
        )

        with progress.start_task("Scoring"):
            test_seasons = find_common_seasons(records)
            if len(splits) == 1:
                diagnostics = CatalogueComparison(
                    simulated, splits[0].observed, test_seasons, splits[0].replay
                )
            else:
                observed = StormSample.from_records(records, scope, test_seasons)
                diagnostics = CatalogueComparison(simulated, observed, test_seasons)
            if not is_span_known:
                check_inferred_span(simulated, diagnostics.observed)
            result = ValidationResult(
                errors=diagnostics.scorer.compute_errors(simulated, splits),
                statistics=diagnostics.statistics,
                landfalls=diagnostics.landfalls,
                comparison=description,
                paths=run.paths,
                climate=climate,
                diagnostics=diagnostics,
            )
        if scores_path:
            write_json(_serialize_scores(result), scores_path)
        for name, path in table_paths.items():
            write_table(getattr(result, name), path)
        if scores_path and report:
            from tctoolkit.report.catalogue import build_validation_page

            page = build_validation_page(result.errors, description, diagnostics, run.notes)
            page.write_html(run.reserve_path(REPORT_FILE_NAME))
    return result


def _reserve_table_paths(run: RunContext, format: str) -> dict[str, Path]:
    """Reserve a file for each table of the result, unless the scores are written only as JSON."""
    if format not in _FORMATS:
        raise create_unknown_name_error("validate format", format, _FORMATS)
    if format == "json":
        return {}
    if run.output_directory is None:
        raise TctError(f"format={format!r} applies to files: pass `out`")
    return {name: run.reserve_path(f"{name}.{format}") for name in ("errors", "statistics", "landfalls")}


def _serialize_scores(result: ValidationResult) -> dict[str, object]:
    simulated = result.diagnostics.simulated
    return {
        "region": simulated.region.name,
        "comparison": result.comparison,
        **({"climate": result.climate} if result.climate else {}),
        "observed_seasons": result.diagnostics.seasons,
        "catalogue_years_scored": simulated.years,
        "errors": result.errors.set_index("error").to_dict("index"),
        "statistics": result.statistics.set_index("statistic").to_dict("index"),
        "share_of_landfall_rates_in_band": result.band_coverage,
        "landfalls": result.landfalls.to_dict("records"),
    }
