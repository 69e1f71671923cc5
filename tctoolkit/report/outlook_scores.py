"""The verification section of an outlook report: errors by lead, and skill relative to the other models."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.pipelines.verification.sample import OUTLOOK_BASELINE
from tctoolkit.pipelines.verification.tables import OFFICIAL_BASELINE, OFFICIAL_MODEL, pivot_by_model
from tctoolkit.report.page import ReportPage, create_chart
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR

_MAX_LISTED_MODELS = 13
_COMPARISON_COLORS = ("tab:green", "tab:purple", "tab:brown", "tab:pink")
_MINOR_LEADS_H = (36, 60, 96)
_REFERENCE_STYLES = {
    "linear": (BASELINE_COLOR, "--"),
    OUTLOOK_BASELINE: (BASELINE_COLOR, "-"),
    OFFICIAL_BASELINE: (OBSERVED_COLOR, ":"),
    OFFICIAL_MODEL: (OBSERVED_COLOR, "-"),
}
_DETAIL_COLUMN_TITLES = {
    "lead_h": "lead, h",
    "cases": "cases",
    "storms": "storms",
    "error_km": "error, km",
    "along_km": "along track, km",
    "cross_km": "across, km",
    "along_bias_km": "bias ahead, km",
    "cross_bias_km": "bias to the right, km",
    "in_cone": "fraction in cone",
    "wind_error_kt": "wind error, kt",
}


def assign_predictor_styles(predictors: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the (color, line style) of each of `predictors`. The first gets the color of modelled values."""
    colors = cycle((MODELLED_COLOR, *_COMPARISON_COLORS))
    return {name: (next(colors), "-") for name in predictors}


def add_lead_error_section(page: ReportPage, result: ForecastResult) -> None:
    """Add a figure and tables of `result.leads`, which must not be empty, to `page`."""
    page.add_section(
        "Errors by lead",
        "By the National Hurricane Center's rules: forecasts from 00, 06, 12 and 18 UTC, of storms that are "
        "tropical or subtropical at both ends, on the cases that all models at a lead share.",
    )
    models = result.leads["model"].unique()
    leads = result.leads[result.leads["model"].isin(models[:_MAX_LISTED_MODELS])]
    has_intervals = leads["error_low_km"].notna().any()
    band_note = " The band is a 95% interval from resampling whole storms." if has_intervals else ""
    page.add_figures(
        draw_error_by_lead(leads, result.sample.predictors), caption=f"Lower is better.{band_note}"
    )
    truncation_note = (
        f" scores.json has all {len(models)} models." if len(models) > _MAX_LISTED_MODELS else ""
    )
    page.add_table(pivot_by_model(leads), f"Mean track error, km.{truncation_note}")
    if leads["cases"].max() == 1:
        return

    is_predictor = leads["model"] == result.predictor
    is_minor_lead = leads["lead_h"].isin(_MINOR_LEADS_H) & (leads["lead_h"] < leads["lead_h"].max())
    skills = leads.assign(skill_text=_format_intervals(leads, "predictor_skill", "pct"))
    interval_note = ", with a 95% interval from resampling whole storms" if has_intervals else ""
    page.add_table(
        pivot_by_model(skills[~is_predictor & ~is_minor_lead], "skill_text").rename(
            columns={"model": "over"}
        ),
        f"Skill: how much smaller {result.predictor}'s error is than each model's, in %{interval_note}.",
    )
    details = leads[is_predictor].assign(error_km=_format_intervals(leads, "error", "km"))
    page.add_table(
        details[list(_DETAIL_COLUMN_TITLES)].rename(columns=_DETAIL_COLUMN_TITLES).dropna(axis=1, how="all"),
        f"{result.predictor} in detail.",
    )


def _format_intervals(leads: pd.DataFrame, prefix: str, unit: str) -> pd.Series:
    """Format the columns PREFIX_UNIT, PREFIX_low_UNIT and PREFIX_high_UNIT as "value (low to high)"."""
    columns = [f"{prefix}_{unit}", f"{prefix}_low_{unit}", f"{prefix}_high_{unit}"]
    texts = [
        f"{value:z.0f}" if np.isnan(low) else f"{value:z.0f} ({low:z.0f} to {high:z.0f})"
        for value, low, high in leads[columns].to_numpy()
    ]
    return pd.Series(texts, leads.index)


def draw_error_by_lead(leads: pd.DataFrame, predictors: Sequence[str], axes: Axes | None = None) -> Figure:
    """Draw the errors in `leads` of `predictors` and the reference models, on `axes` or on a new figure."""
    figure, axes = create_chart(axes)
    for name, (color, linestyle) in (_REFERENCE_STYLES | assign_predictor_styles(predictors)).items():
        if len(rows := leads[leads["model"] == name]):
            axes.plot(
                rows["lead_h"], rows["error_km"], f"{linestyle}o", color=color, markersize=3, label=name
            )
    rows = leads[leads["model"] == predictors[0]]
    axes.fill_between(
        rows["lead_h"],
        rows["error_low_km"],
        rows["error_high_km"],
        color=MODELLED_COLOR,
        alpha=0.2,
        linewidth=0,
    )
    axes.set(xlabel="Lead, hours", xticks=leads["lead_h"].unique())
    axes.set(ylabel="Mean track error, km", ylim=(0, None))
    axes.legend()
    axes.grid(alpha=0.3)
    return figure
