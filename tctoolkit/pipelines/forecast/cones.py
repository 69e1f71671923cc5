"""Forecast geometry: the center line, the cone of uncertainty, and their GeoJSON features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from tctoolkit.geo import geojson
from tctoolkit.geo.sphere import displace_position, wrap_lon
from tctoolkit.pipelines.forecast.forecasts import Forecasts
from tctoolkit.runtime.arrays import BoolArray, FloatArray

_CIRCLE_BEARINGS_RAD = np.radians(np.arange(0, 360, 7.5))


def build_center_line(forecasts: Forecasts, case_index: int) -> tuple[FloatArray, FloatArray]:
    """Return the line from a case's latest fix through its forecast centers.

    Parameters
    ----------
    forecasts
        The forecasts of a run.
    case_index
        The case. The line of a followed case omits the fix.

    Returns
    -------
    lat, lon : ndarray, shape (vertex,)
        In degrees. Longitudes are continuous across 180°.
    """
    case, positions = forecasts.cases.select(case_index), forecasts.positions
    is_vertex = np.append(not forecasts.is_followed[case_index], _has_center(forecasts, case_index))
    lat = np.append(case.lat, positions.lat[case_index])[is_vertex]
    lon = np.append(case.lon, positions.lon[case_index])[is_vertex]
    return lat, np.unwrap(lon, period=360)


def build_cone(forecasts: Forecasts, case_index: int) -> BaseGeometry | None:
    """Return the area that the circles of radius `cone_km` sweep along a case's center line.

    Parameters
    ----------
    forecasts
        The forecasts of a run.
    case_index
        The case.

    Returns
    -------
    BaseGeometry or None
        Longitudes are continuous across 180°. None if the case is followed, or has no center or no `cone_km`.
    """
    has_center = _has_center(forecasts, case_index)
    if forecasts.positions.cone_km is None or forecasts.is_followed[case_index] or not has_center.any():
        return None
    lat, lon = (coordinate[:, None] for coordinate in build_center_line(forecasts, case_index))
    radius_km = np.append(0, forecasts.positions.cone_km[case_index, has_center])[:, None]
    circle_lat, circle_lon = displace_position(
        lat, lon, radius_km * np.sin(_CIRCLE_BEARINGS_RAD), radius_km * np.cos(_CIRCLE_BEARINGS_RAD)
    )
    circles = np.stack([wrap_lon(circle_lon, lon), circle_lat], axis=-1).round(5)
    consecutive_circles = shapely.linestrings(np.concatenate([circles[:-1], circles[1:]], axis=1))
    return shapely.union_all(shapely.convex_hull(consecutive_circles))


def iterate_features(
    forecasts: Forecasts, predictor_name: str
) -> Iterator[tuple[geojson.Geometry, dict[str, Any]]]:
    """Yield the (geometry, properties) of each case's center line and cone.

    Parameters
    ----------
    forecasts
        The forecasts of a run. Values by lead become list properties of the center line.
    predictor_name
        The value of the `predictor` property.
    """
    storm_ids = forecasts.cases.storm_id
    variables = forecasts.positions.to_dict()
    del variables["lat"], variables["lon"]
    for case_index, has_center in enumerate(forecasts.has_center):
        if not has_center.any():
            continue
        identity = {
            "storm_id": storm_ids[case_index],
            "predictor": predictor_name,
            "init_time": f"{forecasts.cases.init_time[case_index]}Z",
        }
        values_by_lead = {name: values[case_index, has_center].round(1) for name, values in variables.items()}
        values_by_lead["lead_h"] = forecasts.lead_h[has_center].astype(int)
        line = geojson.build_line_geometry(*build_center_line(forecasts, case_index))
        yield line, {"kind": "forecast", **identity, **values_by_lead}
        if (cone := build_cone(forecasts, case_index)) is not None:
            yield geojson.build_polygon_geometry(cone), {"kind": "cone", **identity}


def _has_center(forecasts: Forecasts, case_index: int) -> BoolArray:
    return np.asarray(np.isfinite(forecasts.positions.lat[case_index]))
