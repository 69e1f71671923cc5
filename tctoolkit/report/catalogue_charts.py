"""Charts of a catalogue beside the observed seasons."""

import calendar
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tctoolkit.pipelines.validation.comparison import CatalogueComparison
from tctoolkit.report.page import create_figure
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR

_MIN_EXCEEDANCE = 1e-3
_MAX_HORIZONTAL_LABEL_COUNT = 20


def plot_annual_counts(comparison: CatalogueComparison) -> Figure:
    """Plot each observed season's storm count against the catalogue's mean and 5-95% range."""
    seasons, simulated = comparison.seasons, comparison.simulated
    observed_counts = np.bincount(
        np.searchsorted(seasons, comparison.observed.tracks.season), minlength=len(seasons)
    )
    simulated_counts = np.bincount(simulated.tracks.storms["year"] - 1, minlength=simulated.years)
    figure, axes = _create_chart("Season", "Storms")
    axes.axhspan(*np.quantile(simulated_counts, (0.05, 0.95)), color=MODELLED_COLOR, alpha=0.18, linewidth=0)
    axes.axhline(simulated_counts.mean(), color=MODELLED_COLOR, label="Catalogue: mean and 5-95%")
    axes.bar(seasons, observed_counts, color=OBSERVED_COLOR, label="Observed")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    return _add_legend(figure)


def plot_monthly_counts(comparison: CatalogueComparison) -> Figure:
    """Plot storms per year by the month of their first gale. Southern seasons start in July."""
    is_southern = comparison.observed.tracks.lat.mean() < 0
    months = np.roll(np.arange(12), 6 if is_southern else 0)
    figure, axes = _create_chart("Month of genesis", "Storms a year")
    for sample, offset, color, label in (
        (comparison.observed, -0.2, OBSERVED_COLOR, "Observed"),
        (comparison.simulated, 0.2, MODELLED_COLOR, "Catalogue"),
    ):
        tracks = sample.gale_tracks
        genesis_month = tracks.time[tracks.first].astype("datetime64[M]").astype(int) % 12
        rates = np.bincount(genesis_month, minlength=12)[months] / sample.years
        axes.bar(np.arange(12) + offset, rates, 0.4, color=color, label=label)
    axes.set_xticks(range(12), [calendar.month_abbr[month + 1][0] for month in months.tolist()])
    return _add_legend(figure)


def plot_peak_winds(comparison: CatalogueComparison, axes: Axes | None = None) -> Figure:
    """Plot the exceedance curves of peak wind on `axes`, or on a new figure."""
    peaks_kt = comparison.observed.peak_kt, comparison.simulated.peak_kt
    return _plot_exceedance(
        "Peak wind (kt)", "Fraction of storms above", *peaks_kt, log_scale=True, axes=axes
    )


def plot_distributions(comparison: CatalogueComparison) -> list[Figure]:
    """Plot the exceedance curves of peak wind, lifetime and forward speed."""
    observed, simulated = comparison.observed, comparison.simulated
    storm_label, time_label = "Fraction of storms above", "Fraction of the time above"
    return [
        plot_peak_winds(comparison),
        _plot_exceedance("Lifetime (days)", storm_label, observed.lifetime_h / 24, simulated.lifetime_h / 24),
        _plot_exceedance("Forward speed (km/h)", time_label, observed.speed_kmh, simulated.speed_kmh),
    ]


def plot_landfall_rates(landfalls: pd.DataFrame, class_name: str) -> Figure:
    """Plot the rows of a landfall table that belong to the intensity class `class_name`."""
    figure, axes = _create_chart("Coastline segment", f"Landfalls of {class_name} a year")
    x = np.arange(len(landfalls))
    band_height = landfalls["high"] - landfalls["low"]
    axes.bar(
        x, band_height, 0.8, bottom=landfalls["low"], color=MODELLED_COLOR, alpha=0.25, label="5-95% band"
    )
    axes.hlines(landfalls["catalogue"], x - 0.4, x + 0.4, color=MODELLED_COLOR, label="Catalogue")
    axes.plot(
        x, landfalls["observed"], "o", color=OBSERVED_COLOR, markersize=4, clip_on=False, label="Observed"
    )
    rotation = 90 if len(landfalls) > _MAX_HORIZONTAL_LABEL_COUNT else 0
    axes.set_xticks(x, landfalls["stretch"].astype(str), fontsize=7, rotation=rotation)
    axes.set_ylim(0, 1.05 * landfalls[["catalogue", "high", "observed"]].to_numpy().max())
    return _add_legend(figure)


def _plot_exceedance(
    x_label: str,
    y_label: str,
    observed: FloatArray,
    simulated: FloatArray,
    log_scale: bool = False,
    axes: Axes | None = None,
) -> Figure:
    if axes is None:
        _, axes = _create_chart(x_label, y_label)
    exceedances = np.geomspace(_MIN_EXCEEDANCE, 1, 300)
    for values, color, label in (
        (observed, OBSERVED_COLOR, "Observed"),
        (simulated, MODELLED_COLOR, "Catalogue"),
    ):
        if len(values):
            resolved = exceedances[exceedances >= 1 / len(values)]
            axes.plot(
                np.quantile(values, 1 - resolved, method="inverted_cdf"), resolved, color=color, label=label
            )
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set(yscale="log" if log_scale else "linear", ylim=(_MIN_EXCEEDANCE if log_scale else 0, 1))
    axes.yaxis.set_major_formatter(lambda fraction, _: f"{100 * fraction:g}%")
    axes.legend(loc="upper right", frameon=False, fontsize=9)
    return cast("Figure", axes.get_figure(root=True))


def _create_chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = create_figure(height_in=3.0)
    figure.set_layout_engine("none")  # a constrained layout doubles the drawing time
    axes = figure.add_axes((0.14, 0.17, 0.83, 0.7), xlabel=x_label, ylabel=y_label)
    axes.set_title("", y=1)  # without y, every tick label is measured to position the title
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _add_legend(figure: Figure) -> Figure:
    figure.legend(loc="upper center", ncols=3, frameon=False, fontsize=9)
    return figure
