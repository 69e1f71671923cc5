"""Maps of a catalogue beside the observed seasons."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tctoolkit.geo import Box, Grid
from tctoolkit.pipelines.validation.coast import Coastline
from tctoolkit.pipelines.validation.comparison import CatalogueComparison, RateMaps
from tctoolkit.report.maps import create_map
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.tracks.physics import CATEGORY_THRESHOLDS_KT

_LABEL_BOX_STYLE = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85}


def plot_rate_maps(title: str, rate_maps: RateMaps, comparison: CatalogueComparison) -> list[Figure]:
    """Plot the observed and the simulated map of `rate_maps`, a property of `comparison`, on one scale."""
    max_rate = max(1e-3, rate_maps.observed.max(), rate_maps.simulated.max())
    # Cells under half a storm in the length of the record are masked, as on the observed map.
    min_rate = 0.5 / comparison.observed.years
    return [
        plot_rate_map(f"{title}, {name}", rate_maps.grid, rates, min_rate, max_rate)
        for name, rates in (("observed", rate_maps.observed), ("catalogue", rate_maps.simulated))
    ]


def plot_rate_map(
    title: str, grid: Grid, rates: FloatArray, min_rate: float, max_rate: float, axes: Axes | None = None
) -> Figure:
    """Plot the annual `rates` above `min_rate`, with colors up to `max_rate`, on `axes` or a new figure."""
    margin = grid.resolution_deg / 2
    box = Box.from_edges(
        grid.lon[0] - margin, grid.lat[0] - margin, grid.lon[-1] + margin, grid.lat[-1] + margin
    )
    map_figure = create_map(box, title, axes=axes)
    masked_rates = np.where(rates > min_rate, rates, np.nan)
    map_figure.draw_field(grid.lat, grid.lon, masked_rates, "storms a year", vmin=0, vmax=max_rate)
    return map_figure.figure


def plot_category_tracks(comparison: CatalogueComparison, category: int) -> list[Figure]:
    """Plot the storms of Saffir-Simpson `category` or more, in the record and as many simulated years."""
    observed, simulated = comparison.observed, comparison.simulated
    min_wind_kt, year_count = CATEGORY_THRESHOLDS_KT[category], min(observed.years, simulated.years)
    name = f"Category {category}+" if category < 5 else "Category 5"
    simulated_tracks = simulated.gale_tracks.select(simulated.gale_tracks.storms["year"] <= year_count)
    figures = []
    for tracks, period, color in (
        (observed.gale_tracks, f"{observed.years} observed seasons", OBSERVED_COLOR),
        (simulated_tracks, f"{year_count} simulated years", MODELLED_COLOR),
    ):
        storms = tracks.select(tracks.peak_wind_kt >= min_wind_kt)
        map_figure = create_map(comparison.extent, f"{name}: {len(storms)} in {period}")
        if len(storms):
            map_figure.draw_tracks(storms, color=color, alpha=0.3, linewidth=0.4)
        rows = np.flatnonzero((storms.wind_kt[:-1] >= min_wind_kt) & (np.diff(storms.storm_index) == 0))
        if len(rows):
            steps = storms.slice_rows(storms.storm_index[rows], rows, np.full(len(rows), 2))
            map_figure.draw_tracks(steps, color=color)
        figures.append(map_figure.figure)
    return figures


def plot_segments(coastline: Coastline, landfalls: pd.DataFrame) -> Figure:
    """Plot and number the segments of `coastline` that appear in the table `landfalls`."""
    segments = landfalls.drop_duplicates("stretch")
    is_plotted = np.isin(coastline.segment_index + 1, segments["stretch"])
    lat, lon = coastline.lat[is_plotted], coastline.lon[is_plotted]
    map_figure = create_map(Box.around(lat, lon).padded(1), "Coastline segments")
    axes, box = map_figure.axes, map_figure.box
    colors = np.where(coastline.segment_index[is_plotted] % 2, MODELLED_COLOR, BASELINE_COLOR)
    axes.scatter(box.unwrap_lon(lon), lat, 3, colors, zorder=3)
    for number, x, y in zip(
        segments["stretch"], box.unwrap_lon(segments["lon"]), segments["lat"], strict=True
    ):
        axes.text(x, y, str(number), fontsize=7, ha="center", va="center", bbox=_LABEL_BOX_STYLE, zorder=4)
    return map_figure.figure
