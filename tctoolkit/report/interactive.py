"""Conversion of matplotlib maps and curves to Plotly figures, so that each chart is defined only once."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection, LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Annotation, Text
from numpy.typing import ArrayLike

from tctoolkit.runtime.arrays import FloatArray

type Spec = dict[str, Any]

_MAX_VERTEX_COUNT = 100_000
_MAX_MESH_CELLS = 250_000
_COLOR_SCALE_STEPS = 32
_PIXELS_PER_POINT = 4 / 3
_DASHES = {"--": "dash", ":": "dot", "-.": "dashdot"}


class _UnsupportedFigureError(Exception):
    """The figure has content that the conversion would lose."""


def convert_to_plotly(figure: Figure) -> Spec | None:
    """Describe a figure in Plotly's JSON schema.

    Parameters
    ----------
    figure
        A rendered figure with one Axes of lines, markers, polygons, meshes and labels.

    Returns
    -------
    dict or None
        `data` and `layout`. None for other content, such as images, bars and date axes, and for more than
        100,000 vertices in one artist.
    """
    if len(figure.axes) != 1:
        return None
    axes = figure.axes[0]
    if axes.xaxis.have_units() or axes.yaxis.have_units():  # dates or categories
        return None
    artists: list[Artist] = [*axes.collections, *axes.patches, *axes.lines, *axes.images]
    try:
        traces = [
            trace
            for artist in sorted(artists, key=Artist.get_zorder)
            for trace in _convert_artist(artist, axes)
        ]
    except _UnsupportedFigureError:
        return None
    return {"data": traces, "layout": _convert_layout(figure, axes)}


def _convert_artist(artist: Artist, axes: Axes) -> Iterator[Spec]:
    if isinstance(artist, QuadMesh):
        traces = [_convert_mesh(artist)]
    elif isinstance(artist, PathCollection):
        traces = [_convert_markers(artist)]
    elif isinstance(artist, Line2D):
        traces = [_convert_line(artist, axes)]
    elif isinstance(artist, Polygon) and artist.get_data_transform() == axes.transData:
        traces = [_create_fill([artist.get_xy()], artist.get_facecolor())]
    elif isinstance(artist, LineCollection | PolyCollection | ContourSet):
        traces = list(_convert_paths(artist))
    else:
        raise _UnsupportedFigureError
    label = str(artist.get_label())
    for index, trace in enumerate(traces):
        is_named = bool(label) and not label.startswith("_")
        yield trace | {
            "name": _escape_text(label) if is_named else "",
            "showlegend": is_named and index == 0,
            # Without it, Plotly draws every heatmap below every scatter trace, land included.
            "zorder": round(artist.get_zorder()),
        }


def _convert_line(line: Line2D, axes: Axes) -> Spec:
    # Rules from axhline and axvline are partly in axes coordinates.
    points = (line.get_transform() - axes.transData).transform(line.get_xydata())
    has_line, has_markers = line.get_linestyle() != "None", line.get_marker() not in ("None", "")
    has_markers &= line.get_markevery() is None
    color = _format_color(line.get_color(), line.get_alpha())
    marker_scale = 0.5 if line.get_marker() == "." else 1
    return _encode_points([points]) | {
        "mode": "lines+markers" if has_line and has_markers else "markers" if has_markers else "lines",
        "line": {
            "color": color,
            "width": line.get_linewidth() * _PIXELS_PER_POINT,
            "dash": _DASHES.get(str(line.get_linestyle()), "solid"),
        },
        "marker": {"color": color, "size": line.get_markersize() * marker_scale * _PIXELS_PER_POINT},
    }


def _convert_paths(collection: Collection) -> Iterator[Spec]:
    """Yield one trace for each color of a collection of lines or polygons."""
    is_filled = isinstance(collection, PolyCollection) or getattr(collection, "filled", False)
    colors = np.asarray(collection.get_facecolor() if is_filled else collection.get_edgecolor())
    parts_by_color: dict[tuple[float, ...], list[Any]] = {}
    for index, path in enumerate(collection.get_paths() if len(colors) else []):
        is_single_part = path.codes is None
        parts = [path.vertices] if is_single_part else path.to_polygons(closed_only=False)
        parts_by_color.setdefault(tuple(colors[index % len(colors)]), []).extend(parts)
    for color, parts in parts_by_color.items():
        if is_filled:
            yield _create_fill(parts, color)
        else:
            width = np.ravel(collection.get_linewidth())[0] * _PIXELS_PER_POINT
            line = {"color": _format_color(color), "width": width}
            yield _encode_points(parts) | {"mode": "lines", "line": line, "hoverinfo": "skip"}


def _create_fill(rings: Sequence[ArrayLike], color: Any) -> Spec:
    style = {"mode": "none", "fill": "toself", "fillcolor": _format_color(color), "hoverinfo": "skip"}
    return _encode_points(rings) | style


def _convert_markers(markers: PathCollection) -> Spec:
    marker: Spec = {"size": (np.sqrt(markers.get_sizes()).mean() * _PIXELS_PER_POINT)}
    trace = _encode_points([np.ma.filled(markers.get_offsets(), np.nan)]) | {"mode": "markers"}
    if (values := markers.get_array()) is None:
        colors = [_format_color(color) for color in np.asarray(markers.get_facecolor())]
        return trace | {"marker": marker | {"color": colors[0] if len(colors) == 1 else colors}}
    minimum, maximum, style = _convert_color_scale(markers)
    marker |= style | {"color": _encode_array(values), "cmin": minimum, "cmax": maximum}
    return trace | {"marker": marker, "hovertemplate": "%{marker.color:,.4~g}<extra>%{y}, %{x}</extra>"}


def _convert_mesh(mesh: QuadMesh) -> Spec:
    corners = np.asarray(mesh.get_coordinates())
    values = np.ma.asarray(mesh.get_array()).reshape(corners.shape[0] - 1, corners.shape[1] - 1)
    if values.size > _MAX_MESH_CELLS:
        raise _UnsupportedFigureError
    minimum, maximum, style = _convert_color_scale(mesh)
    return style | {
        "type": "heatmap",
        "x": _encode_array(corners[0, :, 0]),
        "y": _encode_array(corners[:, 0, 1]),
        "z": _encode_array(values),
        "zmin": minimum,
        "zmax": maximum,
        "hoverongaps": False,
        "hovertemplate": "%{z:,.4~g}<extra>%{y}, %{x}</extra>",
    }


def _convert_color_scale(artist: Collection) -> tuple[float, float, Spec]:
    """Return the value range and the color style. Plotly's scales are linear, so the norm is sampled."""
    minimum, maximum = artist.get_clim()
    fractions = np.linspace(0, 1, _COLOR_SCALE_STEPS + 1)
    if isinstance(artist.norm, LogNorm):
        fractions = (np.geomspace(minimum, maximum, len(fractions)) - minimum) / (maximum - minimum)
    colors = artist.to_rgba(minimum + fractions * (maximum - minimum))
    label = "" if artist.colorbar is None else artist.colorbar.ax.get_ylabel()
    style = {
        "colorscale": list(zip(fractions.tolist(), map(_format_color, colors), strict=True)),
        "showscale": artist.colorbar is not None,
        "colorbar": {"title": {"text": _escape_text(label), "side": "right"}, "thickness": 12},
    }
    return float(minimum), float(maximum), style


def _convert_layout(figure: Figure, axes: Axes) -> Spec:
    x_axis = _convert_axis(axes.xaxis, axes.get_xlim())
    y_axis = _convert_axis(axes.yaxis, axes.get_ylim())
    if (aspect := axes.get_aspect()) != "auto":
        x_axis |= {"constrain": "domain", "showgrid": False, "ticksuffix": "°"}
        y_axis |= x_axis | {"range": y_axis["range"], "scaleanchor": "x", "scaleratio": aspect}
    return {
        "title": {"text": _escape_text(axes.get_title()), "font": {"size": 15}},
        "xaxis": x_axis,
        "yaxis": y_axis,
        "plot_bgcolor": _format_color(axes.get_facecolor()),
        "annotations": [_convert_label(text) for text in axes.texts if _is_in_data_coordinates(text, axes)],
        "showlegend": bool(figure.legends or axes.get_legend()),
        "legend": {"orientation": "h", "y": -0.25},
        "margin": {"l": 55, "r": 10, "t": 55, "b": 40},
    }


def _convert_axis(axis: Axis, limits: tuple[float, float]) -> Spec:
    is_logarithmic = axis.get_scale() == "log"
    return {
        "type": "log" if is_logarithmic else "linear",
        "range": np.log10(limits) if is_logarithmic else limits,
        "title": {"text": _escape_text(axis.get_label_text())},
        "hoverformat": ",.4~g",
        "minorloglabels": "complete",
        "showline": True,
        "zeroline": False,
    }


def _is_in_data_coordinates(text: Text, axes: Axes) -> bool:
    return text.xycoords == "data" if isinstance(text, Annotation) else text.get_transform() == axes.transData


def _convert_label(text: Text) -> Spec:
    x, y = text.xy if isinstance(text, Annotation) else text.get_position()
    anchors = {"xanchor": text.get_horizontalalignment(), "yanchor": "bottom"}
    return {"x": x, "y": y, "text": _escape_text(text.get_text()), "showarrow": False, **anchors}


def _encode_points(parts: Sequence[ArrayLike]) -> Spec:
    """Join (vertex, 2) arrays into the coordinates of one trace, with NaN between them."""
    separator = np.full((1, 2), np.nan)
    pieces = [piece for part in parts for piece in (separator, np.asarray(part, float))]
    points: FloatArray = np.concatenate([separator, *pieces])[2:]
    if len(points) > _MAX_VERTEX_COUNT:
        raise _UnsupportedFigureError
    return {"x": _encode_array(points[:, 0]), "y": _encode_array(points[:, 1])}


def _encode_array(values: ArrayLike) -> Spec:
    """Encode an array as Plotly's base64 typed array, with NaN for masked values."""
    array = np.ma.filled(np.ma.asarray(values, "<f4"), np.nan)
    shape = ",".join(map(str, array.shape))
    return {"dtype": "f4", "shape": shape, "bdata": base64.b64encode(array.tobytes()).decode()}


def _format_color(color: Any, alpha: float | None = None) -> str:
    red, green, blue, opacity = to_rgba(color, alpha)
    return f"rgba({255 * red:.0f},{255 * green:.0f},{255 * blue:.0f},{opacity:.2f})"


def _escape_text(text: str) -> str:
    """Escape Plotly's HTML subset. It does not decode &quot;, and quotes need no escaping there."""
    return escape(text, quote=False)
