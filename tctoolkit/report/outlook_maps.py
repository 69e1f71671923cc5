"""The maps of one outlook: its cone, its members and its wind probabilities."""

from typing import TYPE_CHECKING

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tctoolkit.geo.basemap import compute_map_extent
from tctoolkit.geo.box import Box
from tctoolkit.pipelines.forecast.cones import build_center_line, build_cone
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.pipelines.verification.tables import OFFICIAL_MODEL
from tctoolkit.report.maps import MapFigure, create_map
from tctoolkit.report.tracking_maps import add_legend, draw_positions
from tctoolkit.runtime.arrays import HOUR
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR

if TYPE_CHECKING:
    from tctoolkit.pipelines.forecast.outlook import Outlook

_MAX_DRAWN_MEMBERS = 150
_MIN_SHADED_PROBABILITY_PCT = 2


def draw_cone_map(result: ForecastResult, case_index: int, axes: Axes | None = None) -> MapFigure:
    """Draw one forecast with its cone, the past fixes, the true track and the official forecast.

    Parameters
    ----------
    result
        The run.
    case_index
        An index into `result.primary_forecasts.cases`.
    axes
        Existing axes to draw on, instead of a new figure.
    """
    forecasts = result.primary_forecasts
    case = forecasts.cases.select(case_index)
    storm_index, init_time, max_lead_h = case.storm_index[0], case.init_time[0], int(forecasts.lead_h[-1])
    truth = result.inputs.truth.get_track(storm_index)
    truth = truth.where((init_time <= truth.time) & (truth.time <= init_time + max_lead_h * HOUR))
    official = result.inputs.adeck.get_forecast(OFFICIAL_MODEL, storm_index, init_time)
    official_lat, official_lon = official.loc[official["lead_h"] <= max_lead_h, ["lat", "lon"]].T.to_numpy()
    lat, lon = build_center_line(forecasts, case_index)
    cone = build_cone(forecasts, case_index)
    cone_lon, cone_lat = shapely.get_coordinates(cone).T

    extent = compute_map_extent(
        [lat, truth.lat, cone_lat, official_lat], [lon, truth.lon, cone_lon, official_lon], margin_km=250
    )
    chart = create_map(extent, "Forecast" if cone is None else "Forecast and cone", axes=axes)
    if cone is not None:
        outline = shapely.get_exterior_ring(shapely.get_parts(cone)[0])
        outline_lon, outline_lat = shapely.get_coordinates(outline).T
        chart.axes.fill(
            extent.unwrap_lon(outline_lon),
            outline_lat,
            color=MODELLED_COLOR,
            alpha=0.18,
            zorder=3,
            label="cone",
        )
    draw_positions(chart, case.past.lat, case.past.lon, "past fixes", color="gray", marker=".", linewidth=1)
    if len(truth.time) > 1:
        daily_rows = np.flatnonzero((truth.time - init_time) % (24 * HOUR) == 0 * HOUR).tolist()
        truth_style = {"color": OBSERVED_COLOR, "marker": "o", "markevery": daily_rows, "linewidth": 1}
        draw_positions(chart, truth.lat, truth.lon, "true track", **truth_style)
    draw_positions(
        chart, official_lat, official_lon, "official forecast", color=BASELINE_COLOR, linestyle="--"
    )
    draw_positions(chart, lat, lon, result.predictor, color=MODELLED_COLOR)
    is_daily = forecasts.lead_h % 24 == 0
    daily_lat = forecasts.positions.lat[case_index, is_daily]
    daily_lon = forecasts.positions.lon[case_index, is_daily]
    draw_positions(chart, daily_lat, daily_lon, None, color=MODELLED_COLOR, marker="o", linestyle="")
    add_legend(chart)
    return chart


def draw_members_map(outlook: Outlook, extent: Box) -> Figure:
    """Draw the first 150 members of `outlook` and the true track, on a map that shows `extent`."""
    members, true_track = outlook.members.select(slice(_MAX_DRAWN_MEMBERS)), outlook.true_track
    chart = create_map(extent, f"{len(members)} of {len(outlook.members):,} members")
    chart.draw_tracks(members, color=MODELLED_COLOR, alpha=0.3, linewidth=0.5)
    draw_positions(chart, true_track.lat, true_track.lon, None, color=OBSERVED_COLOR, linewidth=1.2)
    return chart.figure


def draw_probability_map(outlook: Outlook, threshold_kt: int, axes: Axes | None = None) -> MapFigure:
    """Map the probability of `threshold_kt`, outlining where the true track reached it."""
    true_track_wind_kt = outlook.true_track_wind_kt.to_numpy()
    is_shaded = 100 * outlook.bands["p34"] >= _MIN_SHADED_PROBABILITY_PCT
    rows, columns = np.nonzero(is_shaded | (true_track_wind_kt > 0))
    members = outlook.members
    extent = compute_map_extent(
        [outlook.lat[rows], members.lat[:1]], [outlook.lon[columns], members.lon[:1]], margin_km=100
    )
    map_lon = outlook.lon + extent.unwrap_lon(outlook.lon.mean()) - outlook.lon.mean()
    chart = create_map(extent, f"Probability of {threshold_kt} kt or more", axes=axes)
    probability_pct = 100 * outlook.bands[f"p{threshold_kt}"]
    shaded_pct = np.where(probability_pct >= _MIN_SHADED_PROBABILITY_PCT, probability_pct, np.nan)
    chart.draw_field(outlook.lat, outlook.lon, shaded_pct, "%", vmin=0, vmax=100)
    is_reached = true_track_wind_kt >= threshold_kt
    if is_reached.any():
        chart.axes.contour(
            map_lon, outlook.lat, is_reached, [0.5], colors=OBSERVED_COLOR, linewidths=0.7, zorder=4
        )
    return chart
