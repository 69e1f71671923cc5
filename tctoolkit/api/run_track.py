"""`run_track`: forecasts from any predictor, verified beside the baselines."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.api.track_outputs import GEOJSON_SUFFIX, TABLE_SUFFIXES, write_outputs
from tctoolkit.files import get_table_suffix
from tctoolkit.interfaces.tracking import FORECAST_STEP_HOURS
from tctoolkit.pipelines.forecast.forecaster import DEFAULT_DETECTOR, Forecaster, create_forecasters
from tctoolkit.pipelines.forecast.forecasts import Forecasts, predict_in_batches
from tctoolkit.pipelines.forecast.frame_recorder import FrameRecorder
from tctoolkit.pipelines.forecast.frame_samples import FrameCache
from tctoolkit.pipelines.forecast.init_times import TimeLike, build_cases, parse_init_time
from tctoolkit.pipelines.forecast.inputs import ForecastInputs, ForecastSources
from tctoolkit.pipelines.forecast.position_errors import withhold_later_errors
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.pipelines.forecast.scoring import build_verification_sample
from tctoolkit.pipelines.forecast.tracking import run_tracking
from tctoolkit.pipelines.verification.sample import MIN_OUTLOOK_LEAD_H, VerificationSample
from tctoolkit.pipelines.verification.tables import build_group_table, build_lead_table
from tctoolkit.reading import Sources, read_sites
from tctoolkit.report.tracking_summary import format_one_line_summary, format_summary_html
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import FloatArray, ensure_list
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene import SceneInput
from tctoolkit.settings import Settings
from tctoolkit.tracks.seasons import Seasons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tctoolkit.pipelines.forecast.outlook import Outlook


class TrackResult(ForecastResult):
    """The result of `run_track`: a `ForecastResult` that can be plotted and displayed."""

    def plot(self, ax: Axes | None = None, *, storm: str | None = None) -> Axes:
        """Draw the report's map of one storm: its 3-hour forecasts, or one outlook with its cone.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure.
        storm
            The storm's id. By default, the storm with the most cases.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.outlook_maps import draw_cone_map
        from tctoolkit.report.tracking_maps import draw_storm_map

        ranked_storms = self.rank_storms()
        index_by_id = dict(zip(self.inputs.tracks.storm_id[ranked_storms], ranked_storms, strict=True))
        if storm is not None and storm not in index_by_id:
            raise create_unknown_name_error("storm", storm, index_by_id)
        storm_index = ranked_storms[0] if storm is None else index_by_id[storm]
        axes = ensure_axes(ax)
        if self.is_outlook:
            draw_cone_map(self, self.find_middle_case(storm_index), axes)
        else:
            draw_storm_map(self, storm_index, axes)
        return axes

    def plot_errors(self, ax: Axes | None = None) -> Axes:
        """Compare the predictors and the baselines, as the report does.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The mean error by lead or, for a lead under 12 hours, the distribution of the 3-hour errors.
        """
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.outlook_scores import draw_error_by_lead
        from tctoolkit.report.tracking_errors import draw_error_distribution

        sample = self.sample.select_rows(
            (self.sample.rows["lead_index"] == 0) & self.sample.has_all_predictions
        )
        if self.leads.empty and sample.rows.empty:
            raise TctError("cannot plot errors: no forecast has a true position; pass truth")
        axes = ensure_axes(ax)
        if self.leads.empty:
            draw_error_distribution(sample, "", axes)
        else:
            draw_error_by_lead(self.leads, sample.predictors, axes)
        return axes

    def plot_probability(
        self, ax: Axes | None = None, *, threshold_kt: int = 34, storm: str | None = None
    ) -> Axes:
        """Draw the report's map of one outlook's wind probability.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure.
        threshold_kt
            34, 50 or 64.
        storm
            The storm's id. By default, that of the first outlook.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo.basemap import ensure_axes
        from tctoolkit.report.outlook_maps import draw_probability_map

        if not self.outlooks:
            raise TctError("cannot plot probabilities: the run has no outlook; pass members and at")
        outlook_by_id = {outlook.storm_id: outlook for outlook in self.outlooks}
        if storm is not None and storm not in outlook_by_id:
            raise create_unknown_name_error("storm", storm, outlook_by_id)
        outlook = self.outlooks[0] if storm is None else outlook_by_id[storm]
        if f"p{threshold_kt}" not in outlook.bands:
            raise TctError(f"threshold_kt={threshold_kt!r}: must be 34, 50 or 64")
        return draw_probability_map(outlook, threshold_kt, ensure_axes(ax)).axes

    def __repr__(self) -> str:
        return f"<TrackResult: {format_one_line_summary(self)}>"

    def _repr_html_(self) -> str:
        return format_summary_html(self)


def run_track(
    predictor: str | Sequence[str] = "gan",
    *,
    imagery: SceneInput = None,
    reanalysis: SceneInput = None,
    tracks: Sources = "bundled",
    storm: str | None = None,
    seasons: Seasons | None = None,
    at: TimeLike | None = None,
    lead: int = FORECAST_STEP_HOURS,
    follow: bool = False,
    members: int = 0,
    save_frames: bool = False,
    detector: str = DEFAULT_DETECTOR,
    weights: str | PathLike[str] | None = None,
    truth: Sources | None = None,
    forecasts: Sources | None = None,
    models: Sequence[str] | None = None,
    sites: str | PathLike[str] | pd.DataFrame | None = None,
    format: str = "csv",
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> TrackResult:
    """Forecast each storm's position from what was known at the time, and score it beside the baselines.

    Parameters
    ----------
    predictor
        A predictor's name, or several names to score on the same cases. The first is the subject of the
        maps, of `error_km` in `groups` and of `predictor_skill_pct` in `leads`.
    imagery, reanalysis
        Satellite frames and 700 hPa fields: paths, archive names, "simulated" or xarray Datasets.
    tracks
        The fixes: paths, archive names, `Tracks`, DataFrames or xarray Datasets.
    storm, seasons
        Select one storm by id or name, or some seasons, from `tracks`.
    at
        One initial time in UTC, or "last". By default, every fix or frame starts a forecast.
    lead
        The longest lead time in hours, from 3 to 120. Forecasts are 3 hours apart.
    follow
        Whether to continue beyond the last fix, while the imagery shows the storm.
    members
        The ensemble size for wind probabilities, or 0 for no ensemble.
    save_frames
        Whether to keep the predicted frames, as `frames` in the result and as frames.nc.
    detector
        The plugin that locates the center in a predicted frame.
    weights
        A file from `train_track`. By default, the predictor's bundled weights.
    truth
        The tracks to verify against. By default, `tracks`.
    forecasts
        A-decks or forecast tables with other models to verify.
    models
        The names of the other models to include. By default, those that were issued for most cases.
    sites
        A table of locations that get wind probabilities. It needs `members`.
    format
        The track writer for the extended track, the members and the forecasts.
        With "xlsx", the result tables are workbooks too.
    out
        The output directory. With None, nothing is written.
    seed
        The seed of all random numbers.
    report
        Whether to write report.html in `out`.
    settings
        Plugin settings, as ``{plugin_name: {key: value}}``.

    Returns
    -------
    TrackResult
        The forecasts and their scores. `ForecastResult` lists the attributes.
    """
    with RunContext.from_arguments("run track", locals()) as run:
        forecasters = create_forecasters(ensure_list(predictor), detector, weights, settings)
        primary_forecaster, *other_forecasters = forecasters
        lead_h = _build_lead_times(lead)
        writer = registry.create_plugin("writer", format, settings)
        if other_forecasters:
            _check_multiple_predictors(follow, members, save_frames, format, writer.suffix)
        _check_other_models(bool(ensure_list(forecasts) or models), lead)
        _check_members(primary_forecaster, members, has_sites=sites is not None)
        if save_frames and not primary_forecaster.predicts_frames:
            raise TctError("save_frames needs a predictor that draws frames, such as gan")
        site_table = None if sites is None else read_sites(sites)
        sources = ForecastSources(
            tracks, imagery, reanalysis, truth, forecasts, storm, seasons, parse_init_time(at)
        )
        needs_imagery = any(forecaster.predicts_frames for forecaster in forecasters)
        inputs = sources.read_inputs(needs_imagery, seed, settings)
        if follow:
            _check_following(primary_forecaster, inputs)

        cases = build_cases(inputs.tracks, inputs.scenes, sources.at, follow)
        cases = withhold_later_errors(cases, inputs.error_detection_time)
        if inputs.scenes is None:
            cases = inputs.adeck.apply_revisions(cases)
        position_count = len(cases) * len(lead_h) * len(forecasters)
        _check_job_size(position_count, len(cases) * members, save_frames, format)

        frame_cache, recorder = FrameCache(), FrameRecorder()
        callbacks = [frame_cache.record_frames, *([recorder.record_frames] if save_frames else [])]
        recording_forecaster = replace(primary_forecaster, on_frames=callbacks)
        tracking = run_tracking(recording_forecaster, inputs, cases, lead_h, follow)
        primary_forecasts = tracking.forecasts
        outlooks: list[Outlook] = []
        if members:
            from tctoolkit.pipelines.forecast.ensemble import run_ensembles

            primary_forecasts, outlooks = run_ensembles(
                primary_forecaster, primary_forecasts, members, inputs.truth, site_table, seed, settings
            )
        forecasts_by_predictor = {primary_forecaster.name: primary_forecasts}
        for forecaster in other_forecasters:
            positions = predict_in_batches(forecaster, replace(cases, memory={}), lead_h)
            forecasts_by_predictor[forecaster.name] = replace(primary_forecasts, positions=positions)

        sample = build_verification_sample(forecasts_by_predictor, inputs, settings)
        result = TrackResult(
            forecasts=_concatenate_forecasts(forecasts_by_predictor, inputs.is_simulated),
            groups=build_group_table(sample),
            leads=build_lead_table(sample, models, seed),
            centers=None
            if tracking.centers is None
            else _format_centers(tracking.centers, inputs.is_simulated),
            extended=tracking.extended,
            following=tracking.following,
            frames=recorder.to_xarray() if save_frames else None,
            outlooks=outlooks,
            forecaster=primary_forecaster,
            forecasts_by_predictor=forecasts_by_predictor,
            inputs=inputs,
            sample=sample,
            frame_cache=frame_cache,
            notes=run.notes,
            paths=run.paths,
        )
        if ensure_list(forecasts):
            _warn_if_no_other_model_scored(result.leads, sample)
        if out is not None:
            write_outputs(result, run, format, writer)
        if out is not None and report:
            from tctoolkit.report.tracking import write_tracking_report

            write_tracking_report(result, run.reserve_path(REPORT_FILE_NAME))
    return result


def _check_job_size(position_count: int, member_track_count: int, save_frames: bool, format: str) -> None:
    limits.MAX_FORECAST_POSITIONS.check_amount(position_count, "tracks and lead")
    limits.MAX_MEMBER_TRACKS.check_amount(member_track_count, "members without at")
    if save_frames:
        limits.MAX_SAVED_FRAMES.check_amount(position_count, "save_frames")
    if get_table_suffix(format) == ".xlsx":
        limits.MAX_EXCEL_ROWS.check_amount(position_count + 1, "forecasts.xlsx")


def _format_centers(centers: pd.DataFrame, is_simulated: bool) -> pd.DataFrame:
    decimals = {"lat": 4, "lon": 4, "position_error_km": 1, "probability": 3}
    table = centers[["storm_id", "time", *decimals]].round(decimals)
    return table.assign(imagery="simulated") if is_simulated else table


def _concatenate_forecasts(forecasts_by_predictor: dict[str, Forecasts], is_simulated: bool) -> pd.DataFrame:
    tables = [forecasts.to_pandas(name, is_simulated) for name, forecasts in forecasts_by_predictor.items()]
    return pd.concat(tables, ignore_index=True).astype({"predictor": "category"})


def _build_lead_times(lead: int) -> FloatArray:
    if not lead >= FORECAST_STEP_HOURS:
        raise TctError(f"lead={lead}: must be at least {FORECAST_STEP_HOURS} hours")
    limits.MAX_LEAD_HOURS.check_amount(lead, "lead")
    return np.arange(1.0, lead // FORECAST_STEP_HOURS + 1) * FORECAST_STEP_HOURS


def _check_multiple_predictors(
    follow: bool, members: int, save_frames: bool, format: str, suffix: str
) -> None:
    """Refuse the arguments whose outputs hold the result of a single predictor."""
    conflicts = {
        "follow": follow,
        "members": members > 0,
        "save_frames": save_frames,
        f"format={format!r}": suffix not in (*TABLE_SUFFIXES, GEOJSON_SUFFIX),
    }
    for argument, is_given in conflicts.items():
        if is_given:
            raise TctError(f"{argument} needs a single predictor: run each predictor separately")


def _check_other_models(has_other_models: bool, lead: int) -> None:
    if has_other_models and lead < MIN_OUTLOOK_LEAD_H:
        raise TctError(
            f"lead={lead}: forecasts and models are verified from {MIN_OUTLOOK_LEAD_H} hours on; "
            "increase lead, or name several predictors to compare them at 3 hours"
        )


def _check_following(forecaster: Forecaster, inputs: ForecastInputs) -> None:
    if inputs.scenes is None:
        raise TctError("follow continues for as long as the imagery does: pass imagery")
    if not forecaster.predicts_frames:
        log_warning(
            f"{forecaster.name} has no detector: unless it reports no center itself, "
            "following ends only where the imagery does."
        )


def _check_members(forecaster: Forecaster, members: int, has_sites: bool) -> None:
    if members < 0:
        raise TctError(f"members={members}: must be at least 0")
    limits.MAX_MEMBERS.check_amount(members, "members")
    if members:
        forecaster.get_ensemble_predictor()
    if has_sites and not members:
        raise TctError("sites gives wind probabilities, which need an ensemble: pass members=1000")


def _warn_if_no_other_model_scored(leads: pd.DataFrame, sample: VerificationSample) -> None:
    if set(leads.get("model", ())) <= {*sample.predictors, *sample.baselines}:
        log_warning(
            "No model in forecasts is scored: none shares a verified case with this run "
            f"at {MIN_OUTLOOK_LEAD_H} hours or more."
        )
