"""The report of `tct run track`."""

from pathlib import Path

import numpy as np
import pandas as pd

from tctoolkit.interfaces.tracking import FORECAST_STEP_HOURS
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.pipelines.verification.tables import select_category_groups
from tctoolkit.report.outlook import OUTLOOK_DISCLAIMER, add_outlook_section, format_outlook_summary
from tctoolkit.report.outlook_scores import add_lead_error_section
from tctoolkit.report.page import ReportPage
from tctoolkit.report.tracking_errors import (
    draw_category_errors,
    draw_error_distribution,
    draw_following_errors,
    draw_land_errors,
)
from tctoolkit.report.tracking_frames import (
    FAULT_DESCRIPTIONS,
    add_damaged_frames_section,
    add_field_section,
    add_following_section,
    add_predicted_frames_section,
)
from tctoolkit.report.tracking_maps import draw_storm_map, format_storm_label
from tctoolkit.runtime.arrays import IntArray

_MAX_MAPPED_STORMS = 4
_MIN_DISTRIBUTION_CASES = 10
_COLUMN_TITLES = {"error_km": "error, km", "sd_km": "std. dev., km", "in_cone": "fraction in cone"}
_MAX_LAND_ERROR_STORMS = 30


def write_tracking_report(result: ForecastResult, path: Path) -> None:
    """Write the HTML report of a forecast run.

    Parameters
    ----------
    result
        The run to describe.
    path
        The file to write.
    """
    forecasts, ranked_storms = result.primary_forecasts, result.rank_storms()
    is_outlook = result.is_outlook
    # An outlook run with many initial times opens with its scores, and then shows one forecast.
    is_hindcast = is_outlook and len(forecasts.cases) > len(ranked_storms)
    page = _create_page(result, ranked_storms, is_outlook)
    if is_hindcast and len(result.leads):
        add_lead_error_section(page, result)
    if is_outlook:
        for storm_index in ranked_storms[: 1 if is_hindcast else _MAX_MAPPED_STORMS]:
            add_outlook_section(page, result, storm_index)
    if not is_outlook or result.extended is not None:
        _add_track_section(page, result, ranked_storms)
    add_following_section(page, result)
    add_predicted_frames_section(page, result)
    add_damaged_frames_section(page, result)
    add_field_section(page, result)
    if len(result.leads) and not is_hindcast:
        add_lead_error_section(page, result)
    if len(result.groups) and (is_hindcast or not is_outlook):
        _add_group_error_section(page, result)
    page.write_html(path)


def _create_page(result: ForecastResult, storms: IntArray, is_outlook: bool) -> ReportPage:
    subject = (
        f"{len(storms):,} storms" if len(storms) > 1 else format_storm_label(result.inputs.tracks, storms[0])
    )
    if result.simulated:
        subject += ", on simulated imagery"
    caveats = _format_damage_caveats(result) + result.notes
    if is_outlook:
        return ReportPage(
            f"Outlook for {subject}", format_outlook_summary(result), [OUTLOOK_DISCLAIMER, *caveats]
        )
    summary = f"{_format_following_summary(result)} {_format_error_summary(result)}".strip()
    return ReportPage(f"Tracking {subject}", summary, caveats)


def _format_error_summary(result: ForecastResult) -> str:
    has_followed_cases = _find_group(result, "followed") is not None
    group = _find_group(result, "from fixes" if has_followed_cases else "all")
    if group is None and has_followed_cases:
        return ""
    if group is None:
        case_count = len(result.primary_forecasts.cases)
        return f"None of the {case_count:,} forecasts can be checked against a true center."
    comparisons = [
        f"{group[f'{name}_km']:.1f} km for {name}"
        for name in dict.fromkeys([*result.sample.predictors, "kalman", "linear", "stay"])
        if name != result.predictor
    ]
    text = (
        f"Over {group['cases']:,} forecasts, {result.predictor} placed the center 3 hours ahead "
        f"with a mean error of {group['error_km']:.1f} km, "
        f"against {', '.join(comparisons[:-1])} and {comparisons[-1]}."
    )
    if group["missed"]:
        subject = "It" if len(result.sample.predictors) == 1 else "At least one predictor"
        text += f" {subject} found no center in {group['missed']:,} more."
    return text


def _format_following_summary(result: ForecastResult) -> str:
    if (storms := result.following) is None:
        return ""
    followed_count = np.count_nonzero(storms["hours"])
    if not followed_count:
        return f"{result.predictor} could follow no storm past its last fix."
    longest = storms.iloc[storms["hours"].argmax()]
    subject = "the storm" if len(storms) == 1 else f"{followed_count} of {len(storms)} storms, the longest"
    text = f"{result.predictor} followed {subject} for {longest['hours']} hours past the last fix, "
    text += f"to {longest['away_km']:,.0f} km away"
    if (group := _find_group(result, "followed")) is not None:
        text += f", with a mean error of {group['error_km']:,.0f} km"
        text += f" against {group['linear_km']:,.0f} km for linear"
    return text + "."


def _format_damage_caveats(result: ForecastResult) -> list[str]:
    rows = result.forecasts
    rows = rows[(rows["lead_h"] == FORECAST_STEP_HOURS) & (rows["predictor"] == result.predictor)]
    if "fault" not in rows or not rows["damaged"].any():
        return []
    fault_counts = rows.loc[rows["damaged"], "fault"].value_counts()
    details = ", ".join(
        f"{count:,} {FAULT_DESCRIPTIONS[str(fault)]}" for fault, count in fault_counts.items()
    )
    return [f"{fault_counts.sum():,} of {len(rows):,} forecasts had a damaged input frame: {details}."]


def _find_group(result: ForecastResult, name: str) -> pd.Series | None:
    """Return the row of `groups` for "all", "followed" or "from fixes", if it has verified cases."""
    if (groups := result.groups).empty:
        return None
    rows = groups[groups["by"].isin(["all", "start"]) & (groups["group"] == name) & (groups["cases"] > 0)]
    return rows.iloc[0] if len(rows) else None


def _add_track_section(page: ReportPage, result: ForecastResult, ranked_storms: IntArray) -> None:
    figures = [draw_storm_map(result, storm_index) for storm_index in ranked_storms[:_MAX_MAPPED_STORMS]]
    caption = "Each dot is a forecast made 3 hours before."
    if len(figures) < len(ranked_storms):
        caption += f" The {len(figures)} storms with the most forecasts."
    if result.extended is not None and result.centers is not None:
        caption += " The extended track is smoothed over all frames, and ends when the system does."
    sample = result.sample
    is_first_lead = (sample.rows["lead_index"] == 0) & sample.has_all_predictions
    for title, is_followed in (("Forecasts from fixes", False), ("Followed forecasts", True)):
        subset = sample.select_rows(is_first_lead & (sample.rows["followed"] == is_followed))
        if len(subset.rows) >= _MIN_DISTRIBUTION_CASES:
            figures.append(draw_error_distribution(subset, title))
    if result.following_errors is not None:
        figures.append(draw_following_errors(result.following_errors, result.predictor))
    page.add_section("Tracks")
    page.add_figures(*figures, caption=caption)


def _add_category_figures(page: ReportPage, result: ForecastResult) -> None:
    if len(result.case_errors) < _MIN_DISTRIBUTION_CASES:
        return
    storm_errors = result.storm_errors
    figure = draw_category_errors(result.case_errors, storm_errors)
    caption = (
        f"The errors of {result.predictor} by surface and track type. The last bin includes larger errors."
    )
    if len(figure.axes) > len(storm_errors.columns):
        caption += " Off the diagonal, each dot compares one storm's mean errors in two categories."
    page.add_figures(figure, caption=caption)

    land_errors = storm_errors.filter(like="land").dropna(how="all")
    if "land, extended track" in land_errors:
        caption = "The mean error over land, before and after the end of the best track."
        if len(land_errors) > _MAX_LAND_ERROR_STORMS:
            caption += (
                f" The {_MAX_LAND_ERROR_STORMS} of {len(land_errors):,} storms with the largest errors."
            )
            land_errors = land_errors.loc[land_errors.max(axis=1).nlargest(_MAX_LAND_ERROR_STORMS).index]
        page.add_figures(draw_land_errors(land_errors), caption=caption)


def _add_group_error_section(page: ReportPage, result: ForecastResult) -> None:
    page.add_section(
        "Errors at 3 hours",
        "Mean great-circle distance to the true center, with the baselines on the same cases. An "
        "interpolated truth lies on the straight line between two fixes, which favors linear.",
    )
    groups = result.groups
    if not groups["missed"].any():
        groups = groups.drop(columns="missed")
    titles = {name: name.replace("_km", ", km") for name in groups.columns} | _COLUMN_TITLES
    page.add_table(select_category_groups(groups).rename(columns=titles), "By category of case.")
    _add_category_figures(page, result)
    for grouping in ("season", "storm"):
        table: pd.DataFrame = groups[groups["by"] == grouping].drop(columns="by").dropna(axis=1, how="all")
        if len(table) > 1:
            page.add_table(
                table.rename(columns=titles | {"group": grouping}),
                f"By {grouping}. The last columns split {result.predictor}'s error.",
            )
