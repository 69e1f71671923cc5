"""Maps of wind hazard, on a grid or at sites."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from tctoolkit.geo.box import Box
from tctoolkit.pipelines.hazard.result import MAX_HISTORY_SITE_COUNT, WindHazard, format_site_label
from tctoolkit.report.hazard_curves import mask_zeros
from tctoolkit.report.maps import MapFigure, create_map
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.colors import OBSERVED_COLOR
from tctoolkit.runtime.fonts import apply_fallback_fonts
from tctoolkit.wind.quantities import WindUnit

_MAX_LABEL_COUNT = MAX_HISTORY_SITE_COUNT
_MAX_MARKER_COUNT = 20_000
_MARKER_RADIUS_PX = 3
_COLOR_STEP_BY_UNIT = {"ms": 5, "kt": 10, "mph": 10, "kmh": 20}
_MIN_COLOR_MS = 15
_LABEL_BOX = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1}


class MapContent(NamedTuple):
    """What one map shows."""

    result: WindHazard
    wind: FloatArray  # (point), in the unit of the result
    title: str
    shows_grid: bool


def draw_hazard_maps(result: WindHazard) -> list[Figure]:
    """Draw the maps of the report, with one color scale."""
    contents = _select_maps(result)
    style = create_color_style(max(content.wind.max() for content in contents), result.study.unit)
    return [
        (draw_grid_map if content.shows_grid else _draw_site_map)(content, style).figure
        for content in contents
    ]


def draw_period_map(result: WindHazard, period: int | None, axes: Axes) -> MapFigure:
    """Draw the wind of one return period, or for None the peak wind, on `axes`."""
    content = _build_content(result, period)
    draw_map = draw_grid_map if content.shows_grid else _draw_site_map
    return draw_map(content, create_color_style(content.wind.max(), result.study.unit), axes=axes)


def create_color_style(max_wind: float, unit: WindUnit) -> dict[str, Any]:
    """Return matplotlib's `cmap` and `norm` for winds up to `max_wind`, in round steps of `unit`."""
    step, colormap = _COLOR_STEP_BY_UNIT[unit.suffix], colormaps["YlOrRd"]
    min_wind = step * round(_MIN_COLOR_MS / unit.size_ms / step)
    edges = np.arange(min_wind, max(max_wind, min_wind + 2 * step) + step, step)
    return {"cmap": colormap, "norm": BoundaryNorm(edges, colormap.N)}


def _build_content(result: WindHazard, period: int | None) -> MapContent:
    title = "The strongest of any storm" if period is None else f"Once in {period:,} years"
    return MapContent(result, result.get_wind(period), title, result.study.grid is not None)


def _select_maps(result: WindHazard) -> list[MapContent]:
    """Select the headline, longest and shortest periods, and the history's shortest or the record's peak."""
    history, has_grid = result.history, result.study.grid is not None
    headline = result.headline_period
    periods = [headline, result.periods[-1], result.periods[0]] if headline else []
    contents = []
    # Sites that are too many to label on the grid get their own map, instead of the longest period.
    if has_grid and headline and result.sites is not None and len(result.sites) > _MAX_LABEL_COUNT:
        title = f"Once in {headline:,} years, at the {len(result.sites):,} sites"
        contents.append(MapContent(result, result.get_wind(headline), title, False))
        if len(set(periods)) == len(periods):
            del periods[1]
    contents += [_build_content(result, period) for period in dict.fromkeys(periods)]
    if history is None:
        contents.append(_build_content(result, None))
    elif has_grid and history.periods[:1] == result.periods[:1]:
        title = f"Once in {history.periods[0]} years, in {history.span}"
        contents.append(MapContent(history, history.get_wind(history.periods[0]), title, True))
    return contents


def draw_grid_map(
    content: MapContent,
    style: dict[str, Any],
    width_in: float = 5.0,
    *,
    labels_sites: bool = True,
    axes: Axes | None = None,
) -> MapFigure:
    """Draw the wind on the grid, in the `style` of `create_color_style`. Up to six sites are labelled."""
    config, region = content.result.study, content.result.region
    assert config.grid is not None
    assert region is not None
    chart = create_map(region.box, content.title, width_in, axes)
    wind = config.build_map(mask_zeros(content.wind))
    chart.draw_field(
        config.grid.lat, config.grid.lon, wind, f"{config.quantity}, {config.unit.label}", **style
    )
    if labels_sites and config.sites is not None and len(config.sites) <= _MAX_LABEL_COUNT:
        _label_sites(chart, config.sites)
    return chart


def _draw_site_map(content: MapContent, style: dict[str, Any], *, axes: Axes | None = None) -> MapFigure:
    """Draw a marker per site, with the strongest wind on top, and label the sites that have curves."""
    config = content.result.study
    assert config.sites is not None
    wind = content.wind[config.cell_count :]
    step = int(np.ceil(len(wind) / _MAX_MARKER_COUNT))
    order = np.argsort(wind)[::-step][::-1]
    lat, lon = (config.sites[axis].to_numpy()[order] for axis in ("lat", "lon"))
    box = Box.around(lat, lon)
    chart = create_map(
        box.padded(max(box.east - box.west, box.north - box.south, 8) / 12), content.title, axes=axes
    )
    position, size = (chart.box.unwrap_lon(lon), lat), np.clip(2e4 / len(order), 4, 70)
    chart.axes.scatter(
        *position, size, "white", edgecolors=OBSERVED_COLOR, linewidths=max(size / 50, 0.5), zorder=3
    )
    markers = chart.axes.scatter(*position, size, mask_zeros(wind[order]), linewidths=0, zorder=4, **style)
    chart.add_colorbar(markers, f"{config.quantity}, {config.unit.label}")
    _label_sites(chart, config.sites.iloc[content.result.sample_site_rows(_MAX_LABEL_COUNT)])
    return chart


def _label_sites(chart: MapFigure, sites: pd.DataFrame) -> None:
    """Put each label at the first free corner of its marker, starting toward the map's center."""
    halo, lons = [withStroke(linewidth=2, foreground="white")], chart.box.unwrap_lon(sites["lon"])
    chart.axes.plot(lons, sites["lat"], ".", color="black", markersize=4, zorder=5, path_effects=halo)
    chart.axes.apply_aspect()
    # A label covers no marker, no other label, and nothing outside the map.
    markers = chart.axes.transData.transform(np.column_stack([lons, sites["lat"]]))
    occupied = [Bbox([marker - _MARKER_RADIUS_PX, marker + _MARKER_RADIUS_PX]) for marker in markers]
    for name, lat, lon in zip(sites["site"], sites["lat"], lons, strict=True):
        label = chart.axes.annotate(format_site_label(name), (lon, lat), (0, 0), textcoords="offset points")
        label.set(fontsize=8, parse_math=False, bbox=_LABEL_BOX, zorder=5)
        apply_fallback_fonts(label)
        inward = -1 if lon > chart.box.center_lon else 1
        for side, y_offset in product((inward, -inward), (4, -10)):
            label.set(position=(4 * side, y_offset), horizontalalignment="left" if side > 0 else "right")
            extent = label.get_window_extent().padded(_MARKER_RADIUS_PX)
            if chart.axes.bbox.count_contains(extent.corners()) == 4 and not extent.count_overlaps(occupied):
                occupied.append(extent)
                break
        else:
            label.remove()
