"""Draws land, sea, coastlines and polylines on matplotlib axes, for the reports and the `plot` methods."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from tctoolkit.geo.box import Box
from tctoolkit.geo.land import load_land_outlines
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.fonts import apply_fallback_fonts

_LAND_COLOR, _SEA_COLOR, _COAST_COLOR = "#ebe6da", "#f5f9fc", "#2b3037"
_SIMPLIFY_TOLERANCE_PER_WIDTH = 1 / 800
_COASTLINE_ID = "coastlines"
_MIN_HEIGHT_TO_WIDTH = 0.6


def ensure_axes(ax: Axes | None) -> Axes:
    """Return `ax` or, if it is None, the axes of a new pyplot figure, which a notebook displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def compute_map_aspect(box: Box) -> float:
    """Return the length of a degree of latitude over that of one of longitude, at the center of `box`."""
    return float(1 / np.cos(np.radians(min(abs(box.south + box.north) / 2, 70))))


def compute_map_extent(lats: Sequence[FloatArray], lons: Sequence[FloatArray], margin_km: float = 200) -> Box:
    """Return a box around points, enlarged until its height is 0.6 to 1 times its width.

    Parameters
    ----------
    lats, lons
        Arrays of coordinates in degrees. NaN is ignored.
    margin_km
        The minimum distance from any point to the edge.
    """
    box = Box.around(np.concatenate(lats), np.concatenate(lons)).pad_by_km(margin_km)
    lon_scale = 1 / compute_map_aspect(box)
    width, height = (box.east - box.west) * lon_scale, box.north - box.south
    lon_padding = max(height - width, 0) / 2 / lon_scale
    lat_padding = max(_MIN_HEIGHT_TO_WIDTH * width - height, 0) / 2
    return Box.from_edges(
        box.west - lon_padding, box.south - lat_padding, box.east + lon_padding, box.north + lat_padding
    )


def draw_basemap(axes: Axes, box: Box, title: str) -> None:
    """Turn `axes` into a map of `box`. `title` may contain user text: it is never parsed as a formula."""
    axes.set(facecolor=_SEA_COLOR, aspect=compute_map_aspect(box))
    axes.set_title(title, parse_math=False, fontsize=11, y=1)  # without y, every tick label is measured
    apply_fallback_fonts(axes.title)
    coastlines = _clip_coastlines(box)
    land = PolyCollection(coastlines, closed=False, facecolor=_LAND_COLOR, linewidth=0, zorder=0)
    # One line with gaps draws faster than a line for each island.
    vertices = np.concatenate([part for ring in coastlines for part in (ring, [(np.nan, np.nan)])])
    lines = LineCollection([vertices], color=_COAST_COLOR, linewidth=0.5, zorder=2, gid=_COASTLINE_ID)
    for collection in (land, lines):
        axes.add_collection(collection, autolim=False)
    axes.set(xlim=(box.west, box.east), ylim=(box.south, box.north))
    for axis, hemisphere_letters in ((axes.xaxis, "WE"), (axes.yaxis, "SN")):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(partial(_format_degrees, hemisphere_letters))
    axes.tick_params(labelsize=9)


def get_map_box(axes: Axes) -> Box | None:
    """Return the area that `axes` show if `draw_basemap` has drawn on them, and otherwise None."""
    if not any(collection.get_gid() == _COASTLINE_ID for collection in axes.collections):
        return None
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    return Box.from_edges(west, south, east, north)


def draw_polylines(
    axes: Axes, box: Box, lat: FloatArray, lon: FloatArray, offsets: IntArray, **style: Any
) -> None:
    """Draw lines on a map, each at the multiple of 360° that brings it closest to the map.

    Parameters
    ----------
    axes, box
        The map, and the area that it shows.
    lat, lon : ndarray, shape (point,)
        The vertices in degrees. Longitudes are continuous within each line.
    offsets : ndarray of int, shape (line + 1,)
        The index of each line's first vertex, and then the number of vertices.
    **style
        Passed to matplotlib's `LineCollection`.
    """
    middle_lon = lon[(offsets[:-1] + offsets[1:] - 1) // 2]
    lon_shift = np.repeat(box.unwrap_lon(middle_lon) - middle_lon, np.diff(offsets))
    lines = np.split(np.column_stack([lon + lon_shift, lat]), offsets[1:-1])
    axes.add_collection(LineCollection(lines, **{"linewidth": 0.8, "zorder": 3, **style}), autolim=False)


def _format_degrees(hemisphere_letters: str, degrees: float, _tick: int) -> str:
    wrapped = round(float(wrap_lon(degrees)), 4)
    return f"{abs(wrapped):g}°" + ("" if wrapped in (0, -180) else hemisphere_letters[wrapped > 0])


@cache
def _clip_coastlines(box: Box) -> list[FloatArray]:
    width = box.east - box.west
    west, south, east, north = box.west - 1, box.south - 1, box.east + 1, box.north + 1
    clipped_parts = []
    for lon_shift in (0, 360):
        clipped = shapely.clip_by_rect(load_land_outlines(), west - lon_shift, south, east - lon_shift, north)
        clipped_parts.append(
            shapely.transform(clipped[~shapely.is_empty(clipped)], np.array([lon_shift, 0]).__add__)
        )
    land = np.concatenate(clipped_parts)
    if east > 180:  # join the islands that the data splits at the antimeridian
        land = shapely.get_parts(land)
        is_split = np.isclose(shapely.bounds(land)[:, ::2], 180).any(axis=1)
        halves = shapely.make_valid(land[is_split], method="structure", keep_collapsed=False)
        land = np.concatenate([land[~is_split], shapely.get_parts(shapely.union_all(halves))])
    return get_exterior_rings(
        shapely.get_parts(shapely.simplify(land, width * _SIMPLIFY_TOLERANCE_PER_WIDTH))
    )


def get_exterior_rings(polygons: Any) -> list[FloatArray]:
    """Return the (lon, lat) vertices of the exterior of each of `polygons`, an array of shapely polygons."""
    points, ring_index = shapely.get_coordinates(shapely.get_exterior_ring(polygons), return_index=True)
    return np.split(points, np.flatnonzero(np.diff(ring_index)) + 1)
