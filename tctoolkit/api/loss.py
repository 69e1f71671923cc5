"""`loss`: the losses of a portfolio under a catalogue, the observed record or one storm."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files import name_write_errors, write_csv, write_json, write_table
from tctoolkit.pipelines.hazard.exceedance import parse_return_periods
from tctoolkit.pipelines.hazard.record import StormRecord, open_record, open_storm_record
from tctoolkit.pipelines.hazard.scope import check_sites_covered
from tctoolkit.pipelines.loss.calculation import LossCalculator
from tctoolkit.pipelines.loss.ord import iterate_ord_tables
from tctoolkit.pipelines.loss.portfolio import read_portfolio
from tctoolkit.pipelines.loss.reinsurance import ExcessLayer
from tctoolkit.pipelines.loss.result import LossConfig, LossResult
from tctoolkit.pipelines.loss.vulnerability import (
    VulnerabilitySource,
    build_validated_curves,
    load_vulnerability,
    select_wind,
)
from tctoolkit.reading import Sources, stream_tracks
from tctoolkit.reading.tables import TableSource
from tctoolkit.runtime import limits, progress
from tctoolkit.runtime.arrays import ensure_list
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import Seasons
from tctoolkit.wind.footprints import create_wind_calculator
from tctoolkit.wind.points import Points

_TABLE_FORMATS = ("csv", "xlsx", "parquet")
_ORD_FORMATS = ("ord", "oasis")
_ORD_DIRECTORY = "ord"
_AVERAGING_LABELS = {"1min": "1-minute wind", "10min": "10-minute wind", "3s": "3-second gust"}


def loss(
    tracks: Sources,
    *,
    exposure: TableSource,
    accounts: TableSource | None = None,
    vulnerability: VulnerabilitySource = "hazus",
    columns: Mapping[str, str] | None = None,
    skip_incomplete: bool = False,
    group_by: str | Sequence[str] = (),
    event_layer: str | None = None,
    annual_layer: str | None = None,
    years: int | None = None,
    seasons: Seasons | None = None,
    storm: str | None = None,
    wind_model: str | None = None,
    terrain: str | None = None,
    return_periods: str | Iterable[int] | None = None,
    samples: int = 32,
    format: str = "csv",
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> LossResult:
    """Compute the ground-up and insured wind losses of a portfolio.

    Parameters
    ----------
    tracks : path, name, Tracks, DataFrame or a list of them
        A catalogue or observed tracks, as for `read_tracks`.
    exposure : path or DataFrame
        An OED location file, or a table with a position and a `value`.
    accounts : path or DataFrame, optional
        An OED account file.
    vulnerability : str, path or DataFrame
        A `vulnerability` plugin, or a table of `wind_ms` (1-minute, open terrain) and `damage_ratio`.
    columns : mapping, optional
        The titles of a plain table's columns, such as {"value": "tiv_2012", "deductible": "wind_ded"}.
        An empty title reads no column.
    skip_incomplete : bool
        Whether to leave out rows with no position or no value. By default they are an error.
    group_by : str or sequence of str
        Columns of `exposure` by which to divide the losses.
    event_layer, annual_layer : str, optional
        Excess-of-loss layers on the portfolio's gross loss, such as "50m xs 10m". With both, the annual
        layer applies to the recoveries of the event layer.
    years, seasons
        As for `hazard`.
    storm : str, optional
        The one storm to use, as an id or as NAME:SEASON.
    wind_model, terrain : str, optional
        By default, those that the vulnerability expects. Another choice gives a warning.
    return_periods : str or sequence of int, optional
        In years. The default is those from 2 to 1,000 years that the record supports.
    samples : int
        The number of damage samples per storm, for an account whose terms combine several locations.
    format : str
        "csv", "xlsx" or "parquet" tables, or "ord" for CSV tables and Oasis's ORD tables.
    workers, scheduler
        As for `hazard`. They do not affect the result.
    out : path, optional
        The output directory. By default no file is written.
    seed : int
        The seed of the damage samples.
    report : bool
        Whether to write `report.html` to `out`.
    settings : mapping, optional
        Plugin settings, by plugin name.

    Returns
    -------
    LossResult
    """
    format = format.lower()
    with RunContext.from_arguments("loss", locals()) as run:
        _check_options(format, out is not None, samples)
        if storm is not None and (years is not None or return_periods is not None):
            raise TctError(f"storm={storm!r}: a single storm has no years or return_periods; omit them")
        periods = None if return_periods is None else parse_return_periods(return_periods)
        layers = {"event_layer": event_layer, "annual_layer": annual_layer}
        parsed_layers = [
            None if text is None else ExcessLayer.from_text(text, name) for name, text in layers.items()
        ]
        vulnerability_name, model = load_vulnerability(vulnerability, settings)
        wind = select_wind(vulnerability_name, model, wind_model, terrain)
        with progress.start_task("Reading the portfolio"):
            portfolio = read_portfolio(
                exposure,
                accounts,
                columns=columns,
                skip_incomplete=skip_incomplete,
                group_by=ensure_list(group_by),
            )
            curves = build_validated_curves(vulnerability_name, model, portfolio.locations)
        sites = portfolio.locations[["site", "lat", "lon"]].take(portfolio.modelled_rows)
        points = Points(sites["lat"], sites["lon"])
        with progress.start_task("Reading tracks"):
            record, first_chunk, record_kind = _open_storms(tracks, points, years, seasons, storm, settings)
        check_sites_covered(sites, first_chunk, portfolio.name)
        if periods and periods[-1] > record.years:
            raise TctError(
                f"return_periods: {periods[-1]:,} years is longer than the record, which is {record.span}"
            )
        run.record_climate(first_chunk.climate)
        paths = {} if out is None else _reserve_paths(run, format, has_groups=bool(portfolio.groups.shape[1]))

        assert wind.wind_model is not None
        wind_calculator = create_wind_calculator(
            points, wind.wind_model, settings, terrain=wind.terrain, averaging=wind.averaging
        )
        config = LossConfig(
            record_kind,
            record.years,
            record.span,
            first_chunk.climate,
            vulnerability_name,
            model.description,
            wind,
            f"{_AVERAGING_LABELS[wind.averaging]} at 10 m; {wind_calculator.surface_description}",
            periods,
            *parsed_layers,
        )
        calculator = LossCalculator.from_portfolio(portfolio, curves, wind_calculator, samples, seed)
        losses = calculator.compute_record(record, workers, scheduler)
        result = LossResult(config, portfolio, curves, calculator, losses, run.paths)
        if result.events.empty:
            log_warning(
                "No storm damages any location, so every loss is 0. Do the tracks cover the locations?"
            )
        if out is not None:
            _write_results(result, paths)
        if out is not None and report:
            from tctoolkit.report.loss import build_loss_page

            with progress.start_task("Drawing the report"):
                build_loss_page(result, run.notes).write_html(run.reserve_path(REPORT_FILE_NAME))
    return result


def _check_options(format: str, has_output_directory: bool, samples: int) -> None:
    if format not in _TABLE_FORMATS + _ORD_FORMATS:
        raise create_unknown_name_error("loss format", format, _TABLE_FORMATS + _ORD_FORMATS)
    if format != "csv" and not has_output_directory:
        raise TctError(f"format={format!r} writes files: pass out")
    if samples < 1:
        raise TctError(f"samples={samples}: must be at least 1")
    limits.MAX_DAMAGE_SAMPLES.check_amount(samples, "samples")


def _open_storms(
    tracks: Sources,
    points: Points,
    years: int | None,
    seasons: Seasons | None,
    storm: str | None,
    settings: Settings | None,
) -> tuple[StormRecord, Tracks, Literal["catalogue", "observed", "storm"]]:
    """Return the record, a chunk that carries its metadata, and its kind."""
    if storm is not None:
        return *open_storm_record(tracks, storm, seasons, settings), "storm"
    chunks = stream_tracks(tracks, settings=settings)
    first_chunk = next(chunks)
    record = open_record(first_chunk, chunks, points.box, years, seasons)
    is_observed = first_chunk.years is None and (years is None or seasons is not None)
    return record, first_chunk, "observed" if is_observed else "catalogue"


def _reserve_paths(run: RunContext, format: str, has_groups: bool) -> dict[str, Path]:
    """Reserve each output by its attribute of `LossResult`, so that a conflict is found early."""
    suffix = format if format in _TABLE_FORMATS else "csv"
    tables = ["event_losses", "year_losses", "exceedance", "locations", *(["groups"] if has_groups else [])]
    file_names = {table: f"{table}.{suffix}" for table in tables} | {"summary": "summary.json"}
    if format in _ORD_FORMATS:
        file_names[_ORD_DIRECTORY] = _ORD_DIRECTORY
    return {name: run.reserve_path(file_name) for name, file_name in file_names.items()}


def _write_results(result: LossResult, paths: Mapping[str, Path]) -> None:
    for name, path in paths.items():
        if name == "summary":
            write_json(result.summary, path)
        elif name == _ORD_DIRECTORY:
            path.mkdir()
            for file_name, ord_table in iterate_ord_tables(result):
                write_csv(ord_table, path / file_name)
        elif path.suffix == ".parquet":
            table: pd.DataFrame = getattr(result, name)
            with name_write_errors(path):
                table.to_parquet(path, index=False)
        else:
            write_table(getattr(result, name), path)
