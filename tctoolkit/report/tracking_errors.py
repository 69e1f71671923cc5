"""The figures of 3-hour errors in a forecast report. Two follow Figures 3 and 5 of the tracking paper."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tctoolkit.pipelines.verification.sample import VerificationSample
from tctoolkit.report.outlook_scores import assign_predictor_styles
from tctoolkit.report.page import create_chart, create_figure
from tctoolkit.report.tracking_maps import FOLLOWED_COLOR
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR

_BASELINE_STYLES = {
    "stay": (OBSERVED_COLOR, ":"),
    "linear": (BASELINE_COLOR, "--"),
    "kalman": (BASELINE_COLOR, "-"),
}
_HISTOGRAM_BIN_COUNT = 20
_MIN_PAIR_PLOT_STORMS = 5


def draw_error_distribution(sample: VerificationSample, title: str, axes: Axes | None = None) -> Figure:
    """Draw the cumulative error distribution of each model in `sample`, on `axes` or on a new figure."""
    figure, axes = create_chart(axes)
    percentiles = np.linspace(0, 100, 201)
    axis_limit_km = 1.0
    for name, (color, linestyle) in (_BASELINE_STYLES | assign_predictor_styles(sample.predictors)).items():
        error_km = np.percentile(sample.compute_errors(name)["error_km"], percentiles)
        axes.plot(error_km, percentiles, color=color, linestyle=linestyle, label=name)
        axis_limit_km = max(axis_limit_km, np.interp(90, percentiles, error_km))
    axes.set_title(title, fontsize=11)
    axes.set(xlim=(0, axis_limit_km), xlabel="3-hour error, km")
    axes.set(ylim=(0, 100), ylabel="Forecasts within that error, %")
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    return figure


def draw_following_errors(errors: pd.DataFrame, predictor_name: str) -> Figure:
    """Draw `errors`, which is `ForecastResult.following_errors`, with `predictor_name` in the legend."""
    figure = create_figure()
    axes = figure.subplots()
    curves = {
        "linear_km": ("linear", *_BASELINE_STYLES["linear"]),
        "cone_km": ("cone radius", MODELLED_COLOR, ":"),
        "forecast_km": (f"{predictor_name}, 3-hour forecast", MODELLED_COLOR, "-"),
        "extended_km": ("extended track", FOLLOWED_COLOR, "-"),
    }
    for column, (label, color, linestyle) in curves.items():
        if len(values := errors[column].dropna()):
            axes.plot(
                values.index, values, color=color, linestyle=linestyle, marker=".", markersize=3, label=label
            )
    # The extrapolation's error grows without bound, and must not flatten the other curves.
    axis_limit_km = 2 * np.nanmax(errors.drop(columns="linear_km").to_numpy(), initial=1)
    axes.set_title("Error while following", fontsize=11)
    axes.set(xlabel="Hours after the last fix", ylabel="Mean distance to the true center, km")
    axes.set(xlim=(0, None), ylim=(0, min(axis_limit_km, axes.get_ylim()[1])))
    axes.legend(fontsize=8)
    axes.grid(alpha=0.3)
    return figure


def draw_category_errors(case_errors: pd.DataFrame, storm_errors: pd.DataFrame) -> Figure:
    """Draw an error histogram for each category and, given several storms, a scatter plot for each pair.

    Parameters
    ----------
    case_errors, storm_errors
        The attributes of `ForecastResult` with these names. They must not be empty.
    """
    categories = list(storm_errors.columns)
    category_count = len(categories)
    is_pair_plot = (storm_errors.count(axis=1) > 1).sum() >= _MIN_PAIR_PLOT_STORMS
    row_count = category_count if is_pair_plot else 1
    figure = create_figure(max(2.2 * category_count, 5), 2.1 * row_count + 0.5)
    grid = figure.subplots(row_count, category_count, squeeze=False)
    limit_km = max(1.05 * case_errors["error_km"].quantile(0.99), 1)
    for row, column in product(range(row_count), range(category_count)):
        axes, category = grid[row, column], categories[column]
        if is_pair_plot and row != column:
            axes.scatter(
                storm_errors[category], storm_errors[categories[row]], s=9, color=BASELINE_COLOR, alpha=0.7
            )
            axes.axline((0, 0), slope=1, color=OBSERVED_COLOR, linewidth=0.5)
            axes.set_ylim(0, limit_km)
            axes.set_ylabel(f"{categories[row]}, km", fontsize=8)
        else:
            _draw_histogram(axes, case_errors.loc[case_errors["category"] == category, "error_km"], limit_km)
        axes.set_xlim(0, limit_km)
        axes.set_xlabel(f"{category}, km", fontsize=8)
        axes.tick_params(labelsize=8)
    return figure


def draw_land_errors(land_errors: pd.DataFrame) -> Figure:
    """Draw a group of bars for each storm, from the "land" columns of `ForecastResult.storm_errors`."""
    figure = create_figure(6, max(1.2 + 0.28 * len(land_errors), 2))
    axes = figure.subplots()
    positions, bar_height = np.arange(len(land_errors)), 0.8 / len(land_errors.columns)
    for index, category in enumerate(land_errors.columns):
        color = FOLLOWED_COLOR if category.endswith("extended track") else MODELLED_COLOR
        offset = (index + 0.5) * bar_height - 0.4
        axes.barh(positions + offset, land_errors[category], bar_height, color=color, label=category)
    axes.set_yticks(positions, land_errors.index, fontsize=8, parse_math=False)
    axes.set(xlabel="Mean 3-hour error, km", ylim=(len(land_errors) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper right", ncols=2, fontsize=8)
    return figure


def _draw_histogram(axes: Axes, error_km: pd.Series, limit_km: float) -> None:
    axes.hist(error_km.clip(upper=limit_km), _HISTOGRAM_BIN_COUNT, range=(0, limit_km), color=MODELLED_COLOR)
    axes.set_title(f"n = {len(error_km):,}, mean {error_km.mean():.0f} km", fontsize=8)
    axes.set_ylabel("forecasts", fontsize=8)
    axes.locator_params(axis="y", integer=True)
