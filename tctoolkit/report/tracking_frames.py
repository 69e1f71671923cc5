"""The imagery of a forecast report: predicted beside observed frames, and a followed storm animated."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tctoolkit.geo.basemap import compute_map_extent
from tctoolkit.pipelines.forecast.frame_samples import FollowedWindows, FrameComparison
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.report.maps import MapFigure, create_map
from tctoolkit.report.page import ReportPage, create_figure, render_figure
from tctoolkit.report.tracking_maps import (
    FOLLOWED_STYLE,
    add_legend,
    draw_positions,
    format_storm_label,
    format_time,
)
from tctoolkit.runtime.arrays import HOUR
from tctoolkit.runtime.colors import MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.tracks import Tracks

FAULT_DESCRIPTIONS = {
    "lines": "with lost lines",
    "blank": "with a blank area",
    "missing": "with a frame missing",
}
_FOLLOWING_COLUMN_TITLES = {
    "storm_id": "storm",
    "last_fix": "last fix",
    "last_center": "last center",
    "away_km": "km",
    "end_reason": "ended because",
}
_TRUE_CENTER_STYLE: dict[str, Any] = {
    "marker": "+",
    "color": "#00c2d1",
    "markersize": 11,
    "markeredgewidth": 1.6,
}
_FORECAST_CENTER_STYLE: dict[str, Any] = {
    "marker": "o",
    "color": MODELLED_COLOR,
    "fillstyle": "none",
    "markersize": 9,
    "markeredgewidth": 1.6,
}
_FIELD_STYLES = {
    "vorticity": ("Cyclonic vorticity", "10⁻⁵ s⁻¹", 1e5, "Purples"),
    "wind_speed": ("Wind speed", "m/s", 1.0, "YlGn"),
    "height": ("Geopotential height", "m", 1.0, "cividis"),
}
"""The title, unit, scale factor and color map of each field."""
_MOVING_DOT_RADIUS_PX = 7


def add_predicted_frames_section(page: ReportPage, result: ForecastResult) -> None:
    """Add predicted beside observed frames to `page`, if the predictor of `result` returns frames."""
    if not (comparisons := result.frame_comparisons):
        return
    observed_title = "Simulated" if result.simulated else "Observed"
    page.add_section("Predicted frames")
    page.add_figures(
        *(
            _draw_frame_pair(comparison, observed_title, format_time(comparison.valid_time))
            for comparison in comparisons
        ),
        caption=f"{format_storm_label(result.inputs.tracks, comparisons[0].storm_index)}, in windows "
        f"{comparisons[0].width_km:,.0f} km wide with north up. White is cold cloud, red is the predictor's "
        "center marker, and the cross is the true center, where known.",
    )


def add_damaged_frames_section(page: ReportPage, result: ForecastResult) -> None:
    """Add any forecasts of `result` from damaged frames to `page`, as in the tracking paper's Figure 6."""
    figures = []
    for comparison in result.damaged_frame_comparisons:
        age_h = (comparison.valid_time - comparison.observed_time) / HOUR
        input_title = f"Input {age_h:.0f} hours before,\n{FAULT_DESCRIPTIONS[comparison.fault]}"
        label = format_storm_label(result.inputs.tracks, comparison.storm_index)
        figures.append(
            _draw_frame_pair(comparison, input_title, f"{label}, {format_time(comparison.valid_time)}")
        )
    if figures:
        page.add_section("Forecasts from damaged frames")
        page.add_figures(
            *figures,
            caption="Each input is shown as the predictor received it: lost lines are interpolated, and "
            "areas without data are blue. The cross is the true center at the time of each image.",
        )


def add_field_section(page: ReportPage, result: ForecastResult) -> None:
    """Add the 700 hPa fields to `page`, as in Figure 9 of the tracking paper, if `result` has any."""
    if (sample := result.field_sample) is None:
        return
    figure = create_figure(2.5 * len(sample.values), 3)
    all_axes = figure.subplots(1, len(sample.values), squeeze=False)[0]
    for axes, (channel, values) in zip(all_axes, sample.values.items(), strict=True):
        if channel == "image":
            _draw_image(axes, _stretch_contrast(values, values), sample.width_km, "Image")
        else:
            title, unit, scale, colormap = _FIELD_STYLES[channel]
            artist = _draw_image(axes, scale * values, sample.width_km, title)
            artist.set_cmap(colormap)
            artist.autoscale()
            colorbar = figure.colorbar(artist, ax=axes, location="bottom", pad=0.03)
            colorbar.set_label(unit, fontsize=8)
            colorbar.ax.tick_params(labelsize=8)
        axes.set_anchor("N")
        axes.plot(0, 0, **_FORECAST_CENTER_STYLE)
        axes.plot(*sample.true_center_km, **_TRUE_CENTER_STYLE)
    storm_label = format_storm_label(result.inputs.tracks, sample.storm_index)
    selection = "the last forecast" if result.case_errors.empty else "the forecast with the largest error"
    page.add_section("Fields at 700 hPa")
    page.add_figures(
        figure,
        caption=f"{storm_label} at {format_time(sample.valid_time)}, "
        f"the valid time of {selection}, in windows {sample.width_km:,.0f} km wide. "
        "The circle is the forecast center, and the cross is the true center, where known.",
    )


def add_following_section(page: ReportPage, result: ForecastResult) -> None:
    """Add an animation of the storm followed longest and a table of all to `page`, if `result` has any."""
    if result.following is None:
        return
    page.add_section("Following the storm")
    if (windows := result.followed_windows) is not None:
        true_track = result.inputs.truth.get_track(windows.storm_index)
        page.add_animation(
            _render_animation(windows, true_track, result.simulated),
            f"{format_storm_label(result.inputs.tracks, windows.storm_index)} past its last fix. "
            f"The window is {windows.width_km:,.0f} km wide and moves with the center.",
        )
    page.add_table(result.following.rename(columns=_FOLLOWING_COLUMN_TITLES), "Times are UTC.")


def _draw_frame_pair(comparison: FrameComparison, observed_title: str, title: str) -> Figure:
    figure = create_figure(5, 3)
    figure.suptitle(title, fontsize=10, parse_math=False)
    observed_axes, predicted_axes = figure.subplots(1, 2)
    rgb, observed, width_km = comparison.predicted_rgb, comparison.observed, comparison.width_km
    if comparison.observed_time == comparison.valid_time and not np.isfinite(observed).any():
        observed_title = "No image"
    _draw_image(observed_axes, _stretch_contrast(observed, observed), width_km, observed_title)
    observed_axes.plot(*comparison.observed_center_km, **_TRUE_CENTER_STYLE)
    _draw_image(predicted_axes, _stretch_contrast(rgb, rgb[..., 1]), width_km, "Predicted 3 hours before")
    predicted_axes.plot(*comparison.true_center_km, **_TRUE_CENTER_STYLE)
    return figure


def _stretch_contrast(image: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """Rescale `image` so that percentiles 2 and 99.5 of `reference` become 0.05 and 0.95."""
    if not np.isfinite(reference).any():
        return image
    low, high = np.nanpercentile(reference, [2, 99.5])
    return np.asarray(np.clip(0.5 + 0.9 * (image - (low + high) / 2) / max(high - low, 1e-9), 0, 1))


def _draw_image(axes: Axes, image: NDArray[Any], width_km: float, title: str) -> AxesImage:
    limits_km = (-width_km / 2, width_km / 2)
    axes.set(xticks=[], yticks=[], xlim=limits_km, ylim=limits_km, facecolor="#c9d6e3")
    axes.set_title(title, fontsize=9)
    return axes.imshow(image, cmap="gray", vmin=0, vmax=1, extent=(*limits_km, *limits_km))


def _draw_followed_track(track: Tracks, true_track: Tracks) -> MapFigure:
    is_followed = track.get_column("followed")
    chart = create_map(compute_map_extent([track.lat], [track.lon]), "Track", 4.5)
    fix_style = {"color": OBSERVED_COLOR, "marker": "o", "linestyle": ""}
    draw_positions(chart, track.lat[~is_followed], track.lon[~is_followed], "fixes", **fix_style)
    draw_positions(chart, true_track.lat, true_track.lon, "true track", color=OBSERVED_COLOR, linewidth=1)
    draw_positions(chart, track.lat[is_followed], track.lon[is_followed], "extended track", **FOLLOWED_STYLE)
    add_legend(chart)
    return chart


def _render_animation(
    windows: FollowedWindows, true_track: Tracks, is_simulated: bool
) -> Iterator[Image.Image]:
    """Yield each window beside the track map. The map is rendered once; only its dot is redrawn."""
    track = windows.track
    chart = _draw_followed_track(track, true_track)
    map_image = render_figure(chart.figure)
    centers_px = chart.axes.transData.transform(np.column_stack([chart.box.unwrap_lon(track.lon), track.lat]))

    title_prefix = windows.channel.replace("_", " ").capitalize() + (", simulated" if is_simulated else "")
    images = _stretch_contrast(windows.values, windows.values)
    side_px = map_image.height
    figure = create_figure(side_px / chart.figure.dpi, side_px / chart.figure.dpi)
    axes = figure.subplots()
    image_artist = _draw_image(axes, images[0], windows.width_km, title_prefix)
    axes.plot(0, 0, **_FORECAST_CENTER_STYLE)
    for row, image in zip(windows.rows, images, strict=True):
        image_artist.set_data(image)
        axes.title.set_text(f"{title_prefix}, {format_time(track.time[row])}")
        frame = Image.new("RGB", (side_px + map_image.width, side_px), "white")
        frame.paste(render_figure(figure))
        figure.set_layout_engine("none")  # keeps the layout of the first frame
        frame.paste(map_image, (side_px, 0))
        dot_center_px = side_px + centers_px[row, 0], side_px - centers_px[row, 1]
        ImageDraw.Draw(frame).circle(dot_center_px, _MOVING_DOT_RADIUS_PX, fill=MODELLED_COLOR)
        yield frame
