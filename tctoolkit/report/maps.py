"""Map figures with coastlines and a locally true aspect ratio."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorizer import ColorizingArtist
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tctoolkit.geo.basemap import compute_map_aspect, draw_basemap, draw_polylines
from tctoolkit.geo.box import Box
from tctoolkit.report.page import create_figure
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks import Tracks

_MARGINS_IN = (0.55, 0.3, 0.9, 0.35)


@dataclass(frozen=True)
class MapFigure:
    """A figure whose `axes` show `box`. Draw on them with longitudes from `box.unwrap_lon`."""

    figure: Figure
    axes: Axes
    box: Box

    def draw_tracks(self, tracks: Tracks, **style: Any) -> None:
        """Draw one line per storm of `tracks`. `style` is passed to matplotlib's `LineCollection`."""
        draw_polylines(self.axes, self.box, tracks.lat, tracks.unwrapped_lon, tracks.offsets, **style)

    def draw_field(
        self, lat: FloatArray, lon: FloatArray, values: NDArray[Any], label: str, **style: Any
    ) -> None:
        """Draw gridded values with a color bar.

        Parameters
        ----------
        lat, lon : ndarray of shape (row_count,) and (column_count,)
            Ascending cell centers in degrees.
        values : ndarray of shape (row_count, column_count)
        label
            The label of the color bar.
        **style
            Passed to `pcolormesh`. Maps that are compared need the same `vmin` and `vmax`.
        """
        unwrapped_lon = np.unwrap(lon, period=360)
        unwrapped_lon += self.box.unwrap_lon(unwrapped_lon.mean()) - unwrapped_lon.mean()
        self.add_colorbar(
            self.axes.pcolormesh(unwrapped_lon, lat, values, **{"cmap": "YlOrRd", "zorder": 1, **style}),
            label,
        )

    def add_colorbar(self, artist: ColorizingArtist, label: str) -> None:
        """Add a color bar for `artist`, with `label`, to the right of the map."""
        colorbar = self.figure.colorbar(artist, cax=self.axes.inset_axes((1.02, 0, 0.03, 1)))
        colorbar.set_label(label, fontsize=9)
        colorbar.ax.tick_params(labelsize=9)


def create_map(box: Box, title: str, width_in: float = 5.0, axes: Axes | None = None) -> MapFigure:
    """Create a map with land, sea and coastlines.

    Parameters
    ----------
    box
        The area to show.
    title
        The title. It may contain user text, because it is never parsed as a formula.
    width_in
        The figure width in inches.
    axes
        Existing axes to draw on, instead of a new figure.
    """
    if axes is not None:
        draw_basemap(axes, box, title)
        return MapFigure(cast("Figure", axes.get_figure(root=True)), axes, box)
    height_to_width = compute_map_aspect(box) * (box.north - box.south) / (box.east - box.west)
    # Fixed margins keep maps of one box alike, with or without a color bar.
    left, bottom, right, top = _MARGINS_IN
    map_width_in = width_in - left - right
    map_height_in = map_width_in * float(np.clip(height_to_width, 0.3, 1.3))
    height_in = bottom + map_height_in + top
    figure = create_figure(width_in, height_in)
    figure.set_layout_engine("none")
    axes_rectangle = (left / width_in, bottom / height_in, map_width_in / width_in, map_height_in / height_in)
    axes = figure.add_axes(axes_rectangle)
    draw_basemap(axes, box, title)
    return MapFigure(figure, axes, box)
