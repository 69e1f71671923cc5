"""The result of `detect`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tctoolkit.geo.box import Box
from tctoolkit.runtime.arrays import DatetimeArray, IntArray
from tctoolkit.runtime.colors import BASELINE_COLOR, MODELLED_COLOR, OBSERVED_COLOR
from tctoolkit.scene import PixelArray, Scene
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAIN_STORM_COUNT = 12
_WINDOW_SIZE_PX = 96
_WINDOW_KM_PER_PX = 12.5


@dataclass(frozen=True)
class StormFrames:
    """Windows that are centered on some fixes of one storm.

    Attributes
    ----------
    rows : ndarray of shape (frame_count,)
        The indices of the fixes in `DetectionResult.tracks`.
    channel : str
    values : ndarray of shape (frame_count, size_px, size_px)
        As from `Scene.sample`.
    km_per_px : float
    """

    rows: IntArray
    channel: str
    values: PixelArray
    km_per_px: float = _WINDOW_KM_PER_PX


@dataclass(frozen=True, eq=False, repr=False)
class DetectionResult:
    """The cyclones that `detect` found.

    Attributes
    ----------
    detections : pandas.DataFrame
        One row for each cyclone in each frame: time, lat, lon, probability, and the storm_id of its track,
        which is empty if it is on none.
    tracks : Tracks
        The linked detections, with the weaker candidates before, between and after them.
    scores : pandas.DataFrame or None
        Hits, false alarms and position errors of the detector and its baseline; None without true tracks.
    truth : Tracks or None
        The true storms that were in the scene.
    detectors : list of str
        The names of the detectors that were used.
    frame_times : ndarray of shape (frame_count,)
    area : Box
        The bounding box of the area that was scanned.
    scene : Scene
    display_channel : str
        The channel that `sample_storm_frames` returns.
    notes : list of str
        The warnings of the run.
    paths : list of Path
        The files that were written.
    """

    detections: pd.DataFrame
    tracks: Tracks
    scores: pd.DataFrame | None
    truth: Tracks | None
    detectors: list[str]
    frame_times: DatetimeArray
    area: Box
    scene: Scene
    display_channel: str
    notes: list[str]
    paths: list[Path]

    def __repr__(self) -> str:
        return f"<DetectionResult: {self.summary}>"

    @property
    def simulated(self) -> bool:
        """Whether the scene is simulated."""
        return self.scene.simulated

    @property
    def summary(self) -> str:
        """One sentence with the numbers of frames, detections and tracks."""
        first_time, last_time = (f"{time:%Y-%m-%d %H:%M}" for time in self.frame_times[[0, -1]].tolist())
        kind = "Simulated frames" if self.simulated else "Frames"
        period = f"at {first_time}" if len(self.frame_times) == 1 else f"from {first_time} to {last_time}"
        return (
            f"{kind} {period} UTC: {len(self.frame_times):,}. "
            f"Detections by {' and '.join(self.detectors)}: {len(self.detections):,}. "
            f"Tracks: {len(self.tracks):,}."
        )

    @cached_property
    def storms(self) -> pd.DataFrame:
        """One row for each track: its period, first position, number of detections and peak intensity."""
        tracks = self.tracks
        detection_counts = self.detections.storm_id.value_counts().reindex(tracks.storm_id, fill_value=0)
        table = pd.DataFrame(
            {
                "storm_id": tracks.storm_id,
                "start": tracks.time[tracks.first],
                "end": tracks.time[tracks.last],
                "start_lat": tracks.lat[tracks.first],
                "start_lon": tracks.lon[tracks.first],
                "fixes": tracks.sizes,
                "detections": detection_counts.to_numpy(),
                "max_wind_kt": tracks.peak_wind_kt,
                "min_pressure_hpa": tracks.per_storm(np.fmin, tracks.pressure_hpa),
            }
        )
        return table.dropna(axis="columns", how="all") if len(table) else table

    @property
    def main_storm_indices(self) -> list[int]:
        """The ascending indices of the 12 tracks with the most detections."""
        return self.storms.nlargest(_MAIN_STORM_COUNT, "detections").index.sort_values().tolist()

    @property
    def map_title(self) -> str:
        """The title of the map that `plot` draws."""
        return "Tracks in simulated data" if self.simulated else "Tracks"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tracks, the detections and any true tracks on a map.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure. Axes that already show a map keep it.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo import basemap

        axes, tracks = basemap.ensure_axes(ax), self.tracks
        if (box := basemap.get_map_box(axes)) is None:
            basemap.draw_basemap(axes, box := self.area, self.map_title)
        if self.truth is not None and len(self.truth):
            self.truth.plot(axes, color=OBSERVED_COLOR, alpha=1)
        if len(tracks):
            tracks.plot(axes, color=MODELLED_COLOR, alpha=1, linewidth=1.0)
        for is_linked, points in self.detections.groupby(self.detections.storm_id != ""):
            color = MODELLED_COLOR if is_linked else BASELINE_COLOR
            axes.plot(box.unwrap_lon(points.lon), points.lat, "o", color=color, markersize=2, zorder=4)
        for storm_index in self.main_storm_indices:
            row = tracks.first[storm_index]
            position = float(box.unwrap_lon(tracks.lon[row])), tracks.lat[row]
            serial_number = tracks.storm_id[storm_index].rpartition("-")[2]
            axes.annotate(serial_number, position, (3, 3), textcoords="offset points", fontsize=9, zorder=5)
        return axes

    def sample_storm_frames(self, storm_index: int, max_frame_count: int = 6) -> StormFrames:
        """Sample windows at up to `max_frame_count` evenly spaced fixes of the track `storm_index`."""
        tracks = self.tracks
        positions = np.linspace(tracks.first[storm_index], tracks.last[storm_index], max_frame_count)
        rows = np.unique(positions.round().astype(int))
        points = tracks.time[rows], tracks.lat[rows], tracks.lon[rows]
        windows = self.scene.sample(*points, _WINDOW_SIZE_PX, _WINDOW_KM_PER_PX, [self.display_channel])
        return StormFrames(rows, self.display_channel, windows.values[:, 0])
