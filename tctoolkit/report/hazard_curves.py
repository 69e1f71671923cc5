"""Hazard curves: wind against return period at a site, beside the observed storms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from tctoolkit.pipelines.hazard.result import WindHazard, format_site_label
from tctoolkit.report.page import create_figure
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR

_AXES_RECTANGLE = (0.12, 0.15, 0.84, 0.75)
_MIN_PERIOD = 2
_MIN_WIND_MS = 10
_PERIOD_TICKS = (2, 5, 10, 25, 50, 100, 250, 1000, 3000, 10_000, 100_000)
_MAX_MARKER_COUNT = 100


def draw_hazard_curves(result: WindHazard, site_rows: IntArray) -> list[Figure]:
    """Draw a figure for each of `site_rows`, with shared axis limits.

    `site_rows` must be the sites that `result.history` covers, if there is one.
    """
    assert result.sites is not None
    history, points = result.history, result.study.cell_count + site_rows
    periods = np.geomspace(_MIN_PERIOD, result.periods[-1], 60)
    convert_wind = result.study.convert_wind
    wind, min_wind = convert_wind(result.exceedance.wind(periods, points)), float(convert_wind(_MIN_WIND_MS))
    low, high = convert_wind(result.exceedance.band(periods, points))
    figures = [create_figure(5, 3.2) for _ in site_rows]
    for figure in figures:
        figure.set_layout_engine("none")  # a layout engine would draw each figure twice
    panels = [figure.add_axes(_AXES_RECTANGLE, xscale="log") for figure in figures]
    for site, axes in enumerate(panels):
        band = (low[:, site].clip(min_wind), mask_zeros(high[:, site]))
        axes.fill_between(periods, *band, color=MODELLED_COLOR, alpha=0.25, linewidth=0)
        axes.plot(
            periods, mask_zeros(wind[:, site]), color=MODELLED_COLOR, label=result.span.removeprefix("the ")
        )
    if history is None:
        _draw_storm_markers(panels, result, points, "single storms")
    else:
        ranks = _draw_storm_markers(panels, history, slice(history.study.cell_count, None), "observed storms")
        _draw_expected_range(panels, result, points, ranks, history.study.years)
    max_wind = max(2.5 * min_wind, *(axes.dataLim.y1 for axes in panels)) + min_wind / 2
    max_period = max(periods[-1], (history or result).study.years)
    for name, axes in zip(result.sites["site"].iloc[site_rows], panels, strict=True):
        axes.set_title(format_site_label(name), parse_math=False, fontsize=11)
        axes.set_xticks(_PERIOD_TICKS, [f"{tick:,}" for tick in _PERIOD_TICKS])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlim=(_MIN_PERIOD, 1.1 * max_period), xlabel="Return period, years")
        axes.set(ylim=(min_wind, max_wind), ylabel=f"{result.study.quantity}, {result.study.unit.label}")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left", frameon=False, fontsize=9)
    return figures


def mask_zeros(wind: FloatArray) -> FloatArray:
    """Replace 0 with NaN, which is not drawn."""
    return np.where(wind > 0, wind, np.nan)


def _draw_storm_markers(
    panels: list[Axes], result: WindHazard, points: slice | IntArray, label: str
) -> IntArray:
    """Draw the strongest winds of a record at their empirical return periods, and return their ranks."""
    years = result.study.years
    ranks = np.arange(min(years // _MIN_PERIOD, _MAX_MARKER_COUNT)) + 1
    for axes, wind in zip(
        panels, result.study.convert_wind(result.exceedance.get_ranked_wind(ranks, points)).T, strict=True
    ):
        axes.plot(years / ranks, mask_zeros(wind), "o", color=OBSERVED_COLOR, markersize=4, label=label)
    return ranks


def _draw_expected_range(
    panels: list[Axes], result: WindHazard, points: IntArray, ranks: IntArray, years: int
) -> None:
    bounds = result.study.convert_wind(result.exceedance.compute_expected_range(ranks, years, points))
    for bound, label in zip(bounds, ("their expected range", None), strict=True):
        for axes, wind in zip(panels, bound.T, strict=True):
            axes.plot(years / ranks, mask_zeros(wind), "--", color=OBSERVED_COLOR, linewidth=0.7, label=label)
