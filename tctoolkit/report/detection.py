"""The report of `tct detect`."""

import numpy as np
from matplotlib.figure import Figure

from tctoolkit.pipelines.detection.result import DetectionResult, StormFrames
from tctoolkit.pipelines.detection.scores import EDGE_MARGIN_DEG, HIT_RADIUS_KM, OPTIONAL_RADIUS_KM
from tctoolkit.report.maps import create_map
from tctoolkit.report.page import ReportPage, create_figure
from tctoolkit.runtime.colors import MODELLED_COLOR
from tctoolkit.tracks import Tracks

_FRAMES_PER_STORM = 6


def build_detection_page(result: DetectionResult) -> ReportPage:
    """Build the report of `result`: a map, the scores, and the frames of the longest tracks."""
    page = ReportPage("Detected cyclones", result.summary, result.notes)
    storms = result.storms
    shown_indices = result.main_storm_indices
    caption = "Lines are tracks, and include weak stages. Dots are detections; blue ones are on no track."
    if result.truth is not None:
        caption += " The true tracks are black."
    chart = create_map(result.area, result.map_title, width_in=9)
    result.plot(chart.axes)
    page.add_figures(chart.figure, caption=caption)
    if result.scores is not None:
        page.add_section(
            "Scores",
            f"A cyclone is a hit in a frame if a detection is within {HIT_RADIUS_KM:.0f} km. Other "
            "systems are weaker than 34 kt or not tropical. They, and cyclones within "
            f"{EDGE_MARGIN_DEG:.0f}° of the edge of the data, may be detected within "
            f"{OPTIONAL_RADIUS_KM:.0f} km. Any other detection is a false alarm.",
        )
        page.add_table(result.scores, "The second detector is the baseline.")
    if len(storms):
        page.add_section("Tracks")
        page.add_table(storms, "Intensities are estimates from the same data.")
        is_complete = len(shown_indices) == len(storms)
        page.add_section(
            "Frames", "" if is_complete else f"The {len(shown_indices)} tracks with the most detections."
        )
    for storm_index in shown_indices:
        frames = result.sample_storm_frames(storm_index, _FRAMES_PER_STORM)
        side_km = frames.values.shape[-1] * frames.km_per_px
        channel_name = frames.channel.replace("_", " ")
        page.add_figures(
            _draw_frames(frames, result.tracks),
            caption=f"{storms.storm_id[storm_index]}: {channel_name} in windows of {side_km:,.0f} km.",
        )
    return page


def _draw_frames(frames: StormFrames, tracks: Tracks) -> Figure:
    figure = create_figure(9, 1.95)
    finite_values = frames.values[np.isfinite(frames.values)]
    low, high = np.percentile(finite_values, [0.5, 99.8]) if finite_values.size else (0, 1)
    middle_px = (frames.values.shape[-1] - 1) / 2
    for index, (row, window) in enumerate(zip(frames.rows, frames.values, strict=True)):
        axes = figure.add_subplot(1, _FRAMES_PER_STORM, index + 1, xticks=[], yticks=[], facecolor="#8fa6b8")
        axes.imshow(window, cmap="gray" if frames.channel == "image" else "viridis", vmin=low, vmax=high)
        axes.plot(middle_px, middle_px, "o", markersize=13, markerfacecolor="none", color=MODELLED_COLOR)
        probability = tracks.fixes["probability"][row]
        axes.set_title(f"{tracks.time[row].item():%Y-%m-%d %H:%M}\nprobability {probability:.2f}", fontsize=8)
    return figure
