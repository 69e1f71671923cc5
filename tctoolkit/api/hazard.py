"""`hazard`: return-period winds from tracks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files import get_table_suffix, write_table
from tctoolkit.geo.grid import Grid
from tctoolkit.geo.regions import Region, RegionLike, find_region
from tctoolkit.interfaces.wind import FootprintWriter
from tctoolkit.pipelines.hazard import outputs
from tctoolkit.pipelines.hazard.counting import count_exceedances
from tctoolkit.pipelines.hazard.exceedance import (
    MIN_EXCEEDANCES,
    RETURN_PERIODS,
    parse_return_periods,
    select_return_periods,
)
from tctoolkit.pipelines.hazard.observations import read_observations
from tctoolkit.pipelines.hazard.record import open_record, open_storm_record
from tctoolkit.pipelines.hazard.result import WindHazard
from tctoolkit.pipelines.hazard.scope import (
    SiteSource,
    build_grid,
    find_storm_region,
    select_region,
    select_sites,
    warn_unused_elevation,
)
from tctoolkit.pipelines.hazard.storm_footprint import StormFootprint
from tctoolkit.reading import Sources, stream_tracks
from tctoolkit.runtime import limits, progress
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.coverage import is_in_catalogue_basin
from tctoolkit.tracks.seasons import Seasons
from tctoolkit.wind.config import HazardConfig, combine_points
from tctoolkit.wind.footprints import DEFAULT_WIND_MODEL, Footprints, create_wind_calculator
from tctoolkit.wind.quantities import parse_averaging, parse_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_RESOLUTION_DEG = 0.1
_MIN_RECORD_YEARS = RETURN_PERIODS[0] * MIN_EXCEEDANCES


class HazardResult(WindHazard):
    """The result of `hazard`: a `WindHazard` that can be plotted."""

    def plot(self, ax: Axes | None = None, *, return_period: int | None = None) -> Axes:
        """Draw the report's map: of the grid or, with no grid, of the sites.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure.
        return_period
            In years. The default is `headline_period`, or the peak wind if the record supports no period.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.hazard_maps import draw_period_map
        from tctoolkit.report.hazard_storm import draw_storm_map

        if return_period is not None:
            (return_period,) = select_return_periods(parse_return_periods(return_period), self.study.years)
        if self.storm is not None:
            return draw_storm_map(self, ensure_axes(ax)).axes
        return draw_period_map(self, return_period or self.headline_period, ensure_axes(ax)).axes


def hazard(
    tracks: Sources,
    *,
    region: RegionLike | None = None,
    resolution: float = _DEFAULT_RESOLUTION_DEG,
    sites: SiteSource | None = None,
    years: int | None = None,
    seasons: Seasons | None = None,
    storm: str | None = None,
    observations: SiteSource | None = None,
    return_periods: str | Iterable[int] | None = None,
    wind_model: str = DEFAULT_WIND_MODEL,
    terrain: str | None = None,
    gust: bool = False,
    averaging: str | None = None,
    unit: str = "ms",
    footprints: bool = False,
    format: str = "cf",
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> HazardResult:
    """Compute the wind of each return period, or of one storm, on a grid and at sites.

    Parameters
    ----------
    tracks : path, name, Tracks, DataFrame or a list of them
        A catalogue or observed tracks, as for `read_tracks`.
    region : str or Box, optional
        The area to map. The default is the catalogue's region.
    resolution : float
        The grid spacing in degrees.
    sites : path or DataFrame, optional
        A table with `lat`, `lon` and optionally `elevation_m`. The default is the region's large cities.
    years : int, optional
        The number of years that the tracks represent. The default is their span.
    seasons : str or sequence of int, optional
        The seasons of observed tracks to use, such as "1980:2024".
    storm : str, optional
        An id or "NAME:SEASON". The result is then the peak wind of that storm alone.
    observations : path or DataFrame, optional
        With `storm`, sites with a column of measured peak winds, such as `gust_kt` or `wind_ms`.
    return_periods : str or iterable of int, optional
        In years. The default is the standard periods that the record supports.
    wind_model : str
        The name of a `wind-model` plugin.
    terrain : str, optional
        "open", "local" or another `terrain` plugin. The default is open terrain, and open sea for "h08".
    gust : bool
        A shorthand for `averaging="3s"`.
    averaging : {"1min", "10min", "3s"}, optional
        The averaging period of the winds. The default is one minute.
    unit : {"ms", "kt", "mph", "kmh"}
        The unit of the maps and tables.
    footprints : bool
        Whether to write the peak winds of each storm. It needs `out`.
    format : str
        Also write "csv", "parquet", "geojson" or "xlsx" maps, or the files of a `footprint-writer` plugin.
    workers : int, optional
        The number of batches to compute at once. The default is one per core.
    scheduler : str, optional
        The address of a Dask cluster to compute on.
    out : path, optional
        The output directory. By default no file is written.
    seed : int
        Only recorded, because nothing is random.
    report : bool
        Whether to write `report.html` to `out`.
    settings : mapping, optional
        Plugin settings, by plugin name.

    Returns
    -------
    HazardResult
    """
    format, wind_model = format.lower(), registry.normalize_name("wind-model", wind_model)
    return_periods = None if return_periods is None else parse_return_periods(return_periods)
    arguments = dict(locals())
    with RunContext.from_arguments("hazard", arguments) as run, ExitStack() as error_handlers:
        _check_option_conflicts(arguments)
        averaging_period, wind_unit = parse_averaging(averaging, gust), parse_unit(unit)
        writer = _create_footprint_writer(format, settings)
        observed_sites = observed_column = None
        with progress.start_task("Reading tracks"):
            if storm is None:
                chunks = stream_tracks(tracks, settings=settings)
                first_chunk = next(chunks)
            else:
                record, first_chunk = open_storm_record(tracks, storm, seasons, settings)
        if observations is not None:
            observed_sites, observed_column = read_observations(
                observations, first_chunk.storm_id[0], averaging_period, wind_unit
            )
        if storm is None:
            map_region = select_region(first_chunk, region, sites is not None)
            grid = (
                None if map_region is None else build_grid(map_region, resolution, first_chunk.complete_area)
            )
            site_table = select_sites(sites, map_region, first_chunk, reads_elevation=terrain is not None)
        else:
            map_region, site_table = _select_storm_scope(
                first_chunk, region, sites, observed_sites, terrain is not None
            )
            grid = Grid.from_box(map_region.box, resolution)
        if grid is None and resolution != _DEFAULT_RESOLUTION_DEG:
            raise TctError(f"resolution={resolution} applies to a map, and this run has none: pass a region")
        if terrain is not None and site_table is not None:
            warn_unused_elevation(site_table)
        points = combine_points(grid, site_table)
        error_handlers.enter_context(_translate_memory_error(len(points)))
        if storm is None:
            record = open_record(first_chunk, chunks, points.box, years, seasons)
        periods = select_return_periods(return_periods, record.years)
        create_calculator = partial(
            create_wind_calculator,
            wind_model=wind_model,
            settings=settings,
            terrain=terrain,
            averaging=averaging_period,
        )
        calculator = create_calculator(points)
        config = HazardConfig(
            grid=grid,
            sites=site_table,
            points=points,
            years=record.years,
            periods=periods,
            wind_model=wind_model,
            exposure=calculator.surface_description,
            threshold_description=calculator.threshold_description,
            averaging_period=averaging_period,
            unit=wind_unit,
            uncovered_cells=np.flatnonzero(~is_in_catalogue_basin(first_chunk, points.lat, points.lon)),
            climate=first_chunk.climate,
            observed_column=observed_column,
        )
        run.record_climate(config.climate)
        _check_map_format(format, config)
        if not periods and storm is None:
            _report_short_record(config.years, writes_footprints=footprints or writer is not None)
        paths = {} if out is None else _reserve_paths(run, config, format, storm is not None)

        storm_footprint = (
            None if storm is None else StormFootprint(first_chunk, config, np.zeros(len(points)))
        )
        with _open_writers(run, config, footprints, format, writer) as writers:
            writers += [] if storm_footprint is None else [storm_footprint.add_footprints]
            exceedance = count_exceedances(record, calculator, writers, workers, scheduler)

        is_observed = first_chunk.years is None and years is None
        create_history_calculator = None if is_observed else create_calculator
        result = HazardResult(
            exceedance, config, map_region, record.span, run.paths, storm_footprint, create_history_calculator
        )
        _warn_unaffected_points(result)
        if out is not None:
            _write_results(result, paths, format)
            if report:
                _write_report(run, result)
    return result


@contextmanager
def _open_writers(
    run: RunContext, config: HazardConfig, footprints: bool, format: str, writer: FootprintWriter | None
) -> Iterator[list[Callable[[Footprints], None]]]:
    with ExitStack() as files:
        writers = []
        if footprints:
            footprint_path = run.reserve_path("footprints.nc")
            writers.append(files.enter_context(outputs.open_footprint_file(footprint_path, config)))
        if writer is not None:
            run.reserve_path(format).mkdir()
            writers.append(files.enter_context(writer.open(run.reserve_path(format), config)))
        yield writers


def _write_report(run: RunContext, result: HazardResult) -> None:
    from tctoolkit.report.hazard import build_hazard_page

    with progress.start_task("Drawing the report"):
        build_hazard_page(result, run.notes).write_html(run.reserve_path(REPORT_FILE_NAME))


def _check_option_conflicts(arguments: Mapping[str, Any]) -> None:
    """Reject the options of `hazard` that would have no effect."""
    if arguments["out"] is None and (arguments["footprints"] or arguments["format"] != "cf"):
        raise TctError("footprints and format write files: pass out, or call peak_wind for an array")
    for option, conflicting_option in (
        ("storm", "years"),
        ("storm", "return_periods"),
        ("observations", "sites"),
    ):
        if arguments[option] is not None and arguments[conflicting_option] is not None:
            raise TctError(f"{conflicting_option} has no effect with {option}: omit one of them")
    if arguments["observations"] is not None and arguments["storm"] is None:
        raise TctError("observations are compared with one storm: pass storm")


def _select_storm_scope(
    track: Tracks,
    region: RegionLike | None,
    sites: SiteSource | None,
    observed_sites: pd.DataFrame | None,
    reads_elevation: bool,
) -> tuple[Region, pd.DataFrame | None]:
    """Select the map and the sites of one storm, whose winds are valid outside a catalogue's area too."""
    map_region = None if region is None else find_region(region)
    site_table = observed_sites
    if site_table is None:
        site_table = select_sites(
            sites, map_region, replace(track, complete_area=None), reads_elevation=reads_elevation
        )
    return map_region or find_storm_region(track, site_table), site_table


def _create_footprint_writer(format: str, settings: Settings | None) -> FootprintWriter | None:
    """Return the plugin for `format`, or None for a format of the maps."""
    map_formats, plugin_names = ["cf", *outputs.TABLE_FORMATS], registry.list_plugin_names("footprint-writer")
    if format not in map_formats + plugin_names:
        raise create_unknown_name_error("hazard format", format, map_formats + plugin_names)
    return None if format in map_formats else registry.create_plugin("footprint-writer", format, settings)


@contextmanager
def _translate_memory_error(point_count: int) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise TctError(
            f"not enough memory for {point_count:,} grid points and sites: use a coarser resolution, "
            "a smaller region, fewer sites or fewer workers"
        ) from error


def _check_map_format(format: str, config: HazardConfig) -> None:
    """Reject a table format that no output would have. With no grid, the site table may satisfy it."""
    if format not in outputs.TABLE_FORMATS:
        return
    if format == "xlsx":
        limits.MAX_EXCEL_ROWS.check_amount(config.cell_count + 1, "format='xlsx'")
    if config.grid is None and format not in ("csv", "xlsx"):
        raise TctError(f"format={format!r} applies to a map, and this run has none: pass a region")
    if config.grid is not None and not config.periods:
        raise TctError(
            f"format={format!r} applies to return-period maps, which need {_MIN_RECORD_YEARS} years of "
            f"tracks, and these span {config.years}: omit it, and footprints are written as NetCDF"
        )


def _report_short_record(years: int, writes_footprints: bool) -> None:
    cause = (
        f"a {RETURN_PERIODS[0]}-year wind needs {_MIN_RECORD_YEARS} years of tracks, and these span {years}"
    )
    if not writes_footprints:
        raise TctError(
            f"{cause}: pass storm or footprints=True for single storms, or years if they represent more"
        )
    log_warning(f"There are no return periods: {cause}.")


def _warn_unaffected_points(result: HazardResult) -> None:
    """A site with no wind in a long record is more often mistyped, or in another basin, than safe."""
    config, exceedance = result.study, result.exceedance
    if not exceedance.affecting_storm_count:
        log_warning("No storm brings a gale to any point, so every wind is 0. Do the tracks cover the area?")
    elif config.sites is not None and result.periods:
        peak_ms = exceedance.get_ranked_wind([1], slice(config.cell_count, None))[0]
        if len(names := config.sites["site"][peak_ms == 0]):
            log_warning(
                f"No storm brings a gale to {len(names):,} of the sites, such as {str(names.iloc[0])!r}, so "
                "the winds there are 0. Do the tracks cover them?"
            )


def _reserve_paths(
    run: RunContext, config: HazardConfig, format: str, is_single_storm: bool
) -> dict[str, Path]:
    """Reserve the output files by name, so that a conflicting file is found before the computation."""
    names = [] if config.sites is None else [f"sites{get_table_suffix(format)}"]
    if is_single_storm:
        names += ["storm_wind.tif", "storm_wind.png"]
    elif config.grid is not None:
        suffixes = ["nc", "tif", *{format}.intersection(outputs.TABLE_FORMATS)]
        names += [f"return_periods.{suffix}" for suffix in suffixes]
    return {name: run.reserve_path(name) for name in names}


def _write_results(result: HazardResult, paths: dict[str, Path], format: str) -> None:
    if result.map_arrays is not None:
        outputs.write_maps(result.map_arrays, paths["return_periods.nc"], paths["return_periods.tif"])
        if format in outputs.TABLE_FORMATS:
            outputs.write_map_table(result.map_arrays, paths[f"return_periods.{format}"])
    if result.sites is not None:
        write_table(result.sites, paths[f"sites{get_table_suffix(format)}"])
    if result.storm is not None:
        from tctoolkit.report.hazard_storm import draw_storm_figures, write_storm_picture

        result.storm.write_geotiff(paths["storm_wind.tif"])
        write_storm_picture(draw_storm_figures(result), paths["storm_wind.png"])
