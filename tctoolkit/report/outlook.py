"""The outlook sections of a forecast report: the cone, the members and the wind probabilities."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tctoolkit.pipelines.forecast.result import ForecastResult, select_most_exposed
from tctoolkit.pipelines.verification.sample import OUTLOOK_BASELINE, OUTLOOK_LEADS_H
from tctoolkit.pipelines.verification.tables import OFFICIAL_BASELINE, OFFICIAL_MODEL
from tctoolkit.report.outlook_maps import draw_cone_map, draw_members_map, draw_probability_map
from tctoolkit.report.page import ReportPage, create_figure
from tctoolkit.report.tracking_maps import format_storm_label, format_time
from tctoolkit.runtime.arrays import HOUR
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR

if TYPE_CHECKING:
    from tctoolkit.pipelines.forecast.outlook import Outlook

OUTLOOK_DISCLAIMER = (
    "This is a statistical outlook, and no official warning. Forecasts that model the weather around a storm "
    "are far better: for decisions, follow your national weather service."
)
_MAX_LISTED_SITES = 25


def format_outlook_summary(result: ForecastResult) -> str:
    """Return the opening sentences of the report of `result`: its only forecast, or its mean error."""
    case_count = len(result.primary_forecasts.cases)
    if case_count == 1:
        return _format_single_forecast(result)
    if result.leads.empty:
        return f"{result.predictor} made {case_count:,} forecasts, and none could be verified past 9 hours."
    scores = result.leads[result.leads["lead_h"] == result.leads["lead_h"].max()].set_index("model")
    predictor_scores = scores.loc[result.predictor]
    references = [
        name
        for name in (OFFICIAL_MODEL, OFFICIAL_BASELINE, OUTLOOK_BASELINE, "linear")
        if name in scores.index and name != result.predictor
    ]
    comparison = " and ".join(f"{scores.loc[name, 'error_km']:,.0f} km for {name}" for name in references[:2])
    return (
        f"At {predictor_scores['lead_h']:.0f} hours, {result.predictor} had a mean error of "
        f"{predictor_scores['error_km']:,.0f} km over {predictor_scores['cases']:,.0f} forecasts, "
        f"against {comparison}."
    )


def add_outlook_section(page: ReportPage, result: ForecastResult, storm_index: int) -> None:
    """Add the maps and tables of one forecast.

    Parameters
    ----------
    page
        The report.
    result
        The run.
    storm_index
        The storm. If it has several cases, the middle one is shown.
    """
    forecasts, tracks = result.primary_forecasts, result.inputs.tracks
    case_index = result.find_middle_case(storm_index)
    init_time = format_time(forecasts.cases.init_time[case_index])
    page.add_section(f"{format_storm_label(tracks, storm_index)} from {init_time}")

    outlooks_by_id = {outlook.storm_id: outlook for outlook in result.outlooks}
    outlook = outlooks_by_id.get(tracks.storm_id[storm_index])
    cone_map = draw_cone_map(result, case_index)
    figures = [cone_map.figure]
    map_caption, table_caption = "Dots are a day apart.", "The forecast."
    if forecasts.positions.cone_km is not None:
        map_caption += " The cone should contain the center two times in three at each lead."
        map_caption += " Strong winds reach far outside it."
    if outlook is not None:
        figures.append(draw_members_map(outlook, cone_map.box))
        table_caption += " Its wind is the members' median."
    page.add_figures(*figures, caption=map_caption)
    page.add_table(_format_forecast_table(result, case_index), table_caption)
    if outlook is not None:
        _add_probabilities(page, outlook)


def _format_single_forecast(result: ForecastResult) -> str:
    rows = result.forecasts[result.forecasts["predictor"] == result.predictor].dropna(subset="lat")
    if rows.empty:
        return f"{result.predictor} found no center."
    last_row = rows.iloc[-1]
    text = (
        f"From {format_time(result.primary_forecasts.cases.init_time[0])}, {result.predictor} puts the "
        f"center near {_format_position(last_row['lat'], last_row['lon'])} in {last_row['lead_h']} hours"
    )
    if pd.notna(last_row.get("cone_km")):
        text += f", with two chances in three of being within {last_row['cone_km']:,.0f} km"
    text += "."
    if (sites := result.sites) is not None and not sites["p34"].any():
        text += " No member brings winds of 34 kt to any of the sites."
    elif sites is not None:
        site = select_most_exposed(sites, 1).iloc[0]
        text += f" The most exposed site is {site['site']}, with a probability of {site['p34']:.0%} "
        text += f"for winds of 34 kt, and {site['p64']:.0%} for 64 kt."
    if len(result.leads):
        scores = result.leads[result.leads["model"] == result.predictor].iloc[-1]
        text += f" The error at {scores['lead_h']} hours was {scores['error_km']:,.0f} km."
    return text


def _format_position(lat: float, lon: float) -> str:
    return f"{abs(lat):.1f}°{'N' if lat >= 0 else 'S'} {abs(lon):.1f}°{'E' if lon >= 0 else 'W'}"


def _format_forecast_table(result: ForecastResult, case_index: int) -> pd.DataFrame:
    rows = result.verify_case(case_index)
    rows = rows[rows["lead_h"].isin([*OUTLOOK_LEADS_H, result.primary_forecasts.lead_h[-1]])]
    columns = {
        "lead, h": rows["lead_h"],
        "time": list(map(format_time, rows["valid_time"].to_numpy())),
        "center": list(map(_format_position, rows["lat"], rows["lon"], strict=True)),
        "cone, km": rows["cone_km"],
        "wind, kt": rows["wind_kt"],
        "true wind, kt": rows["true_wind_kt"],
        "error, km": rows["error_km"],
    }
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def _add_probabilities(page: ReportPage, outlook: Outlook) -> None:
    caption = f"The fraction of {len(outlook.members):,} members that bring this 1-minute wind at any lead."
    if len(outlook.true_track):
        caption += " The black outline is where the same wind model puts it along the true track."
    thresholds_kt = outlook.probability["threshold_kt"].to_numpy()
    maps = [draw_probability_map(outlook, threshold_kt).figure for threshold_kt in thresholds_kt]
    page.add_figures(*maps, _draw_intensity_plume(outlook), caption=caption)
    if outlook.sites is None:
        return
    sites = select_most_exposed(outlook.sites, _MAX_LISTED_SITES)
    table = sites[["site"]].copy()
    for name in outlook.bands:
        table[f"{name.removeprefix('p')} kt, %"] = (100 * sites[name]).round().astype(int)
    caption = f"The {len(sites)} most exposed of {len(outlook.sites):,} sites."
    if "true_track_wind_kt" in sites:
        caption += " A dash is under 34 kt."
        table["modelled from the true track, kt"] = sites["true_track_wind_kt"].replace(0, np.nan)
    page.add_table(table, caption)


def _draw_intensity_plume(outlook: Outlook) -> Figure:
    members, true_track = outlook.members, outlook.true_track
    init_time = members.time[0]
    lead_h = (members.time[: members.sizes[0]] - init_time) / HOUR
    low_kt, median_kt, high_kt = np.percentile(
        members.wind_kt.reshape(len(members), -1), [10, 50, 90], axis=0
    )
    figure = create_figure()
    axes = figure.subplots()
    axes.fill_between(
        lead_h, low_kt, high_kt, color=MODELLED_COLOR, alpha=0.2, linewidth=0, label="80% of members"
    )
    axes.plot(lead_h, median_kt, color=MODELLED_COLOR, label="median")
    if len(true_track):
        true_lead_h = (true_track.time - init_time) / HOUR
        axes.plot(true_lead_h, true_track.wind_kt, color=OBSERVED_COLOR, label="observed")
    axes.set(xlabel="Lead, hours", ylabel="Maximum wind, kt", xlim=(0, lead_h[-1]), ylim=(0, None))
    axes.legend(fontsize=8)
    return figure
