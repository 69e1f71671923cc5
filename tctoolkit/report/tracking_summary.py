"""The summary tables of a forecast run, for the terminal and for notebooks. It imports no matplotlib."""

from collections.abc import Iterator
from html import escape

import pandas as pd

from tctoolkit.interfaces.cases import FORECAST_STEP_HOURS
from tctoolkit.pipelines.forecast.result import PROBABILITY_COLUMNS, ForecastResult, select_most_exposed
from tctoolkit.pipelines.verification.tables import pivot_by_model, select_category_groups
from tctoolkit.report.text import format_cell

_MAX_ROW_COUNT = 12


def iterate_summary_tables(result: ForecastResult) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the title and the content of each table that applies to `result`."""
    imagery_note = ", on simulated imagery" if result.simulated else ""
    is_verified = not (result.leads.empty and result.groups.empty)
    verification_note = "" if is_verified else ", with nothing to verify them against"
    for predictor, rows in result.forecasts.groupby("predictor", sort=False, observed=True):
        is_single_case = len(rows) == rows["lead_h"].nunique()
        if is_single_case or not is_verified:
            yield f"Forecasts by {predictor}{imagery_note}{verification_note}", _format_latest_forecasts(rows)

    if not result.leads.empty:
        errors = pivot_by_model(result.leads)
        truncation_note = (
            f" ({_MAX_ROW_COUNT} of {len(errors)} models)" if len(errors) > _MAX_ROW_COUNT else ""
        )
        title = f"Mean track error in km, on shared cases{imagery_note}{truncation_note}"
        yield title, errors.head(_MAX_ROW_COUNT)
    elif not result.groups.empty:
        categories = select_category_groups(result.groups).query("by != 'truth'").drop(columns="by")
        yield f"Mean 3-hour error of {result.predictor} beside the baselines{imagery_note}", categories

    if result.following is not None:
        longest_followed = result.following.nlargest(_MAX_ROW_COUNT, "hours")
        yield "Followed past the last fix", longest_followed.drop(columns="last_center")

    if (sites := result.sites) is not None:
        label_columns = ["site", "storm_id"] if len(result.outlooks) > 1 else ["site"]
        sites = select_most_exposed(sites, _MAX_ROW_COUNT)
        percentages = (100 * sites[list(PROBABILITY_COLUMNS)]).round().astype(int)
        title = "Probability of 34, 50 and 64 kt winds at the most exposed sites, %"
        yield title, sites[label_columns].join(percentages)


def format_one_line_summary(result: ForecastResult) -> str:
    """Describe the size of `result`, and its mean error at the longest verified lead beside linear's."""
    forecasts = result.primary_forecasts
    predictors = ", ".join(result.forecasts_by_predictor)
    cases = _format_count(len(forecasts.cases), "case")
    storms = _format_count(len(result.rank_storms()), "storm")
    text = f"{predictors}, {cases} of {storms} to {forecasts.lead_h[-1]:.0f} h"
    if result.simulated:
        text += ", simulated imagery"
    if not result.leads.empty:
        lead_h = result.leads["lead_h"].max()
        error_km = result.leads[result.leads["lead_h"] == lead_h].set_index("model")["error_km"]
        predictor_km, linear_km = error_km[result.predictor], error_km["linear"]
    elif not result.groups.empty and result.groups["cases"][0]:
        lead_h, predictor_km, linear_km = (
            FORECAST_STEP_HOURS,
            result.groups["error_km"][0],
            result.groups["linear_km"][0],
        )
    else:
        return text
    return f"{text}; mean error {predictor_km:,.1f} km at {lead_h} h (linear: {linear_km:,.1f} km)"


def format_summary_html(result: ForecastResult) -> str:
    """Return the notes and the summary tables of `result` as an HTML fragment."""
    elements = [f"<p>Note: {escape(note)}</p>" for note in result.notes]
    for title, table in iterate_summary_tables(result):
        elements += [f"<p><b>{escape(title)}</b></p>", table.map(format_cell).to_html(index=False)]
    return "\n".join(elements)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _format_latest_forecasts(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Keep the last few rows whose lead is the longest or a multiple of 12 hours."""
    table = forecasts.filter(["storm_id", "valid_time", "lead_h", "lat", "lon", "wind_kt", "cone_km"])
    lead_h = table["lead_h"]
    latest_rows: pd.DataFrame = table[(lead_h % 12 == 0) | (lead_h == lead_h.max())].tail(_MAX_ROW_COUNT)
    return latest_rows.round({"lat": 2, "lon": 2}).astype({"lat": str, "lon": str})
