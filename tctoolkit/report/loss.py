"""The report of `tct loss`."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from tctoolkit.geo.box import Box
from tctoolkit.pipelines.loss.result import PERSPECTIVE_LABELS, LossResult, abbreviate_amount
from tctoolkit.report.loss_text import build_period_table, describe_model, describe_portfolio
from tctoolkit.report.maps import create_map
from tctoolkit.report.page import ReportPage, create_figure
from tctoolkit.runtime.colors import OBSERVED_COLOR
from tctoolkit.tracks import Tracks

_MAX_LISTED_ROWS = 10
_MAX_MAPPED_LOCATIONS = 20_000
_MAP_MARGIN_DEG = 0.7
_MAX_COLOR_RANGE = 100


def build_loss_page(result: LossResult, notes: Iterable[str]) -> ReportPage:
    """Build the report of `result`, with the run's warnings `notes`."""
    is_single_storm = result.config.record_kind == "storm"
    page = ReportPage("Wind loss", f"{result.headline} {describe_portfolio(result)}", notes)
    page.add_text(" ".join(describe_model(result)))
    if result.periods:
        page.add_section("Loss by return period")
        caption = (
            "Bands are 90% confidence intervals from the length of the record. They exclude model error."
        )
        if result.history is not None:
            caption += f" Points are the gross losses of the same portfolio in {result.history.config.span}."
        page.add_figures(_plot_curves(result, "oep"), _plot_curves(result, "aep"), caption=caption)
        page.add_table(
            build_period_table(result),
            "OEP is the loss of a year's largest event, and AEP the year's total. TVaR is the mean of "
            "the years at or beyond the return period.",
        )
    if not is_single_storm:
        page.add_section("Average annual loss")
        page.add_table(_build_average_table(result), "The mean of the annual losses, ± its standard error.")
    _add_locations(page, result)
    if not is_single_storm and not result.events.empty:
        page.add_section("Largest events")
        page.add_table(_build_event_table(result), "The events that determine the longest return periods.")
    if result.history is not None and not result.history.events.empty:
        page.add_section("The observed record", describe_portfolio(result.history))
        page.add_table(
            _build_event_table(result.history),
            "The largest losses that the bundled best tracks give this portfolio.",
        )
    return page


def _plot_curves(result: LossResult, curve: Literal["oep", "aep"]) -> Figure:
    figure = create_figure()
    axes = result.plot(figure.add_subplot(), curve)
    if (history := result.history) is not None:
        periods = history.config.years / np.arange(1, history.config.years // 2 + 1)
        losses = history.compute_exceedance(periods)[f"{curve}_gross"]
        axes.plot(periods, losses, "o", color=OBSERVED_COLOR, markersize=3, label="Gross, observed tracks")
        axes.legend(loc="upper left", frameon=False)
    return figure


def _build_average_table(result: LossResult) -> pd.DataFrame:
    rows = []
    for source in filter(None, (result, result.history)):
        row = {"Record": source.config.span}
        for name in source.perspectives:
            mean, error = source.summary[f"aal_{name}"], source.summary[f"aal_{name}_standard_error"]
            row[PERSPECTIVE_LABELS[name]] = abbreviate_amount(mean) + (
                f" ± {abbreviate_amount(error)}" if error else ""
            )
        rows.append(row)
    return pd.DataFrame(rows)


def _add_locations(page: ReportPage, result: LossResult) -> None:
    is_single_storm = result.config.record_kind == "storm"
    ground_up, gross = ("ground_up_loss", "gross_loss") if is_single_storm else ("aal_ground_up", "aal_gross")
    quantity = "loss" if is_single_storm else "average annual loss"
    page.add_section("Loss by location")
    step = -(-len(result.locations) // _MAX_MAPPED_LOCATIONS)
    caption = f"Ground-up {quantity} as a percentage of value. Locations with no loss are grey."
    if not is_single_storm and result.largest_tracks:
        caption += f" Lines are the {len(result.largest_tracks)} storms with the largest ground-up losses."
    if step > 1:
        caption += f" One location in {step} is drawn."
    page.add_figures(
        _map_loss_ratios(result.locations[::step], result.largest_tracks, ground_up, f"Ground-up {quantity}"),
        caption=caption,
    )
    tables = [
        (result.groups, list(result.portfolio.groups), "groups"),
        (result.locations, ["site"], "locations"),
    ]
    for table, label_columns, noun in tables:
        if table is not None:
            largest = table.nlargest(_MAX_LISTED_ROWS, [gross, ground_up])
            amounts = {"Value": "value", "Ground-up": ground_up, "Gross": gross}
            formatted = {title: largest[column].map(abbreviate_amount) for title, column in amounts.items()}
            page.add_table(
                pd.concat([largest[label_columns], pd.DataFrame(formatted)], axis=1),
                f"The {noun} with the largest gross {quantity}.",
            )


def _map_loss_ratios(locations: pd.DataFrame, tracks: list[Tracks], loss_column: str, title: str) -> Figure:
    box = Box.around(locations["lat"], locations["lon"]).padded(_MAP_MARGIN_DEG)
    map_figure = create_map(box, title, width_in=6)
    lat, lon = locations["lat"].to_numpy(), box.unwrap_lon(locations["lon"])
    for track in tracks:
        map_figure.draw_tracks(track, color=OBSERVED_COLOR, alpha=0.6, zorder=2.5)
    has_loss = (locations[loss_column] > 0).to_numpy()
    style: dict[str, Any] = {"s": float(np.clip(6000 / len(locations), 3, 36)), "linewidths": 0, "zorder": 3}
    map_figure.axes.scatter(lon[~has_loss], lat[~has_loss], color="#9aa0a6", **style)
    if has_loss.any():
        percent = 100 * (locations[loss_column] / locations["value"]).to_numpy()[has_loss]
        order = np.argsort(percent)
        norm = LogNorm(
            np.clip(percent.min(), percent.max() / _MAX_COLOR_RANGE, percent.max() / 10), percent.max()
        )
        markers = map_figure.axes.scatter(
            lon[has_loss][order], lat[has_loss][order], c=percent[order], norm=norm, cmap="plasma_r", **style
        )
        map_figure.add_colorbar(markers, "% of value")
        assert markers.colorbar is not None
        markers.colorbar.ax.yaxis.set_major_formatter("{x:g}")
    return map_figure.figure


def _build_event_table(result: LossResult) -> pd.DataFrame:
    largest = result.events.nlargest(_MAX_LISTED_ROWS, ["gross_loss", "ground_up_loss"])
    table = pd.DataFrame({"Storm": largest["storm_id"]})
    if "season" in largest:
        table["Storm"] = (largest["name"] + " " + largest["storm_id"]).str.strip()
        table["Season"] = largest["season"]
    else:
        table["Year"] = largest["year"]
    for name in result.perspectives:
        table[PERSPECTIVE_LABELS[name]] = largest[f"{name}_loss"].map(abbreviate_amount)
    table["Ground-up, % of value"] = 100 * largest["ground_up_loss"] / result.summary["total_value"]
    return table
