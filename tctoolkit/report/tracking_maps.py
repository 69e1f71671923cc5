"""The track map of a forecast report, and the drawing functions that its other maps share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tctoolkit.geo.basemap import compute_map_extent
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.report.maps import MapFigure, create_map
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.tracks import Tracks

FOLLOWED_COLOR = "#e08e0b"
FOLLOWED_STYLE: dict[str, Any] = {"color": FOLLOWED_COLOR, "marker": "o", "linewidth": 0.6}


def format_storm_label(tracks: Tracks, storm_index: int) -> str:
    """Return "Name (id)" for storm `storm_index` of `tracks`, or its id alone if it has no name."""
    name, storm_id = tracks.storms["name"][storm_index], tracks.storm_id[storm_index]
    return f"{name.title()} ({storm_id})" if name else str(storm_id)


def format_time(time: np.datetime64) -> str:
    """Format a UTC `time` as "2022-09-26 12:00 UTC"."""
    return f"{time.astype('datetime64[m]')} UTC".replace("T", " ", 1)


def draw_positions(
    chart: MapFigure, lat: FloatArray, lon: FloatArray, label: str | None, **style: Any
) -> None:
    """Draw a line or markers. Without any finite position, nothing is added to the legend.

    Parameters
    ----------
    chart
        The map to draw on.
    lat, lon : ndarray, shape (point,)
        The positions in degrees.
    label
        The legend entry, or None.
    **style
        Passed to `matplotlib.axes.Axes.plot`.
    """
    if np.isfinite(lat).any():
        chart.axes.plot(
            chart.box.unwrap_lon(lon), lat, **{"label": label, "zorder": 5, "markersize": 3, **style}
        )


def add_legend(chart: MapFigure) -> None:
    """Add a legend to `chart` in the corner with the fewest points. Matplotlib's choice avoids coastlines."""
    box = chart.box
    lon, lat = np.concatenate([line.get_xydata() for line in chart.axes.lines]).T
    x, y = (lon - box.west) / (box.east - box.west), (lat - box.south) / (box.north - box.south)
    point_counts: dict[Any, Any] = {
        f"{vertical} {horizontal}": np.count_nonzero(
            (np.abs(x - legend_x) < 0.25) & (np.abs(y - legend_y) < 0.22)
        )
        for vertical, legend_y in (("upper", 0.8), ("lower", 0.2))
        for horizontal, legend_x in (("right", 0.8), ("left", 0.2))
    }
    chart.axes.legend(fontsize=8, loc=min(point_counts, key=point_counts.__getitem__))


def draw_storm_map(result: ForecastResult, storm_index: int, axes: Axes | None = None) -> Figure:
    """Draw one storm's true track, fixes, 3-hour forecasts and extended track.

    Parameters
    ----------
    result
        The run.
    storm_index
        The storm, as an index into `result.inputs.tracks`.
    axes
        Existing axes to draw on, instead of a new figure.
    """
    forecasts, tracks = result.primary_forecasts, result.inputs.tracks
    case_index = forecasts.get_case_indices(storm_index)
    lat, lon = forecasts.positions.lat[case_index, 0], forecasts.positions.lon[case_index, 0]
    extent = compute_map_extent(
        [forecasts.cases.lat[case_index], lat], [forecasts.cases.lon[case_index], lon]
    )
    imagery_note = ", simulated imagery" if result.simulated else ""
    chart = create_map(extent, format_storm_label(tracks, storm_index) + imagery_note, axes=axes)

    fixes, true_track = tracks.select(storm_index), result.inputs.truth.get_track(storm_index)
    draw_positions(chart, true_track.lat, true_track.lon, "true track", color=OBSERVED_COLOR, linewidth=1)
    fix_style = {"color": OBSERVED_COLOR, "linestyle": "", "marker": "+", "markersize": 4}
    draw_positions(chart, fixes.lat, fixes.lon, "fixes", **fix_style)

    forecast_style = {"color": MODELLED_COLOR, "linestyle": "", "marker": "o", "markersize": 2.5}
    draw_positions(chart, lat, lon, result.predictor, **forecast_style)
    if result.extended is not None:
        extended = result.extended.select(result.extended.storm_id == tracks.storm_id[storm_index])
        centers = extended.where(extended.get_column("followed"))
        draw_positions(chart, centers.lat, centers.lon, "extended track", **FOLLOWED_STYLE)
    if forecasts.faults is not None:
        is_damaged = forecasts.faults[case_index] != ""
        ring_style = forecast_style | {"markersize": 6, "fillstyle": "none", "markeredgewidth": 0.6}
        draw_positions(chart, lat[is_damaged], lon[is_damaged], "damaged frames", **ring_style)
    add_legend(chart)
    return chart.figure
