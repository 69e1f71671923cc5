"""The picture of one storm's winds: its map and track, beside any observations."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from PIL import Image

from tctoolkit.files import name_write_errors
from tctoolkit.pipelines.hazard.result import WindHazard
from tctoolkit.pipelines.hazard.storm_footprint import format_storm_title
from tctoolkit.report.hazard_maps import MapContent, create_color_style, draw_grid_map
from tctoolkit.report.maps import MapFigure
from tctoolkit.report.page import create_figure, render_figure
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.wind.config import HazardConfig

_MAP_WIDTH_IN = 6.5


def draw_storm_figures(result: WindHazard) -> list[Figure]:
    """Draw the map of `result.storm` with its track and, if it has observations, their scatter plot."""
    assert result.storm is not None
    figures, observations = [draw_storm_map(result).figure], result.storm.compare_observations()
    return (
        figures if observations is None else [*figures, _draw_observation_scatter(observations, result.study)]
    )


def draw_storm_map(result: WindHazard, axes: Axes | None = None) -> MapFigure:
    """Draw the winds, the track and any observations of `result.storm`, on `axes` or a new figure."""
    storm, config = result.storm, result.study
    assert storm is not None
    observations = storm.compare_observations()
    max_wind = (
        storm.wind.max() if observations is None else max(storm.wind.max(), observations["observed"].max())
    )
    style = create_color_style(max_wind, config.unit)
    content = MapContent(result, storm.wind, format_storm_title(storm.track), shows_grid=True)
    chart = draw_grid_map(content, style, _MAP_WIDTH_IN, labels_sites=observations is None, axes=axes)
    halo = [withStroke(linewidth=2.5, foreground="white")]
    chart.draw_tracks(storm.track, color="black", linewidth=1.2, path_effects=halo)
    if observations is None:
        return chart
    position = (chart.box.unwrap_lon(observations["lon"]), observations["lat"])
    size = np.clip(4e3 / len(observations), 6, 45)
    chart.axes.scatter(
        *position, size, observations["observed"], edgecolors="black", linewidths=0.6, zorder=6, **style
    )
    return chart


def write_storm_picture(figures: list[Figure], path: Path) -> None:
    """Write `figures` side by side as one PNG."""
    images = [render_figure(figure) for figure in figures]
    width, height = sum(image.width for image in images), max(image.height for image in images)
    picture, left = Image.new("RGB", (width, height), "white"), 0
    for image in images:
        picture.paste(image, (left, (height - image.height) // 2))
        left += image.width
    encoded = io.BytesIO()
    picture.save(encoded, "png")
    with name_write_errors(path):
        path.write_bytes(encoded.getvalue())


def _draw_observation_scatter(observations: pd.DataFrame, config: HazardConfig) -> Figure:
    figure = create_figure(4.2, 4.2)
    axes = figure.add_subplot(aspect="equal")
    limits = (0, 1.08 * max(observations[["observed", "modelled"]].to_numpy().max(), 1))
    axes.plot(limits, limits, color=OBSERVED_COLOR, linewidth=0.8)
    axes.scatter(
        observations["observed"], observations["modelled"], 16, MODELLED_COLOR, alpha=0.7, clip_on=False
    )
    label = config.unit.label
    axes.set(xlim=limits, ylim=limits, xlabel=f"Observed, {label}", ylabel=f"Modelled, {label}")
    axes.set_title(f"Peak {config.quantity}", fontsize=11)
    axes.grid(alpha=0.3)
    return figure
