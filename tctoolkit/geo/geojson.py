"""RFC 7946 GeoJSON: geometries split at the antimeridian, counterclockwise exteriors, and null for NaN."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from tctoolkit.files import FORMAT_KEY, FORMAT_VERSION, encode_json, name_write_errors
from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import FloatArray

Geometry = dict[str, Any]

_COORDINATE_DECIMALS = 5


def build_line_geometry(lat: FloatArray, lon: FloatArray) -> Geometry:
    """Build the geometry of a track.

    Parameters
    ----------
    lat, lon : ndarray of shape (position_count,)
        Consecutive positions in degrees.

    Returns
    -------
    dict
        A Point for one position, a MultiLineString if it crosses 180°, and otherwise a LineString.
    """
    points = np.column_stack([wrap_lon(lon), lat]).round(_COORDINATE_DECIMALS)
    if len(points) == 1:
        return {"type": "Point", "coordinates": points[0].tolist()}
    crossing_rows = np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180)
    if not len(crossing_rows):
        return {"type": "LineString", "coordinates": points.tolist()}
    lines = [line.tolist() for line in np.split(points, crossing_rows + 1)]
    for line_index, row in enumerate(crossing_rows):
        (lon_before, lat_before), (lon_after, lat_after) = points[row : row + 2].tolist()
        edge_lon = 180.0 if lon_before > 0 else -180.0
        lon_step = lon_after + 2 * edge_lon - lon_before
        fraction = (edge_lon - lon_before) / (lon_step or 1)
        edge_lat = round(lat_before + fraction * (lat_after - lat_before), _COORDINATE_DECIMALS)
        lines[line_index].append([edge_lon, edge_lat])
        lines[line_index + 1].insert(0, [-edge_lon, edge_lat])
    return {"type": "MultiLineString", "coordinates": lines}


def build_polygon_geometry(polygon: BaseGeometry) -> Geometry:
    """Build the geometry of an area.

    Parameters
    ----------
    polygon
        A shapely polygon in degrees, whose longitudes may extend beyond ±180.

    Returns
    -------
    dict
        A Polygon, or a MultiPolygon with the parts on each side of the antimeridian.
    """
    parts = []
    for lon_shift in (-360, 0, 360):
        clipped = translate(polygon, lon_shift).intersection(shapely.box(-180, -90, 180, 90))
        parts += [
            shapely.geometry.polygon.orient(part) for part in shapely.get_parts(clipped) if part.area > 0
        ]
    return shapely.geometry.mapping(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))


def write_features(
    features: Iterable[tuple[Geometry, Mapping[str, Any]]], path: Path, **members: Any
) -> None:
    """Write a FeatureCollection with one feature per line.

    Parameters
    ----------
    features
        Pairs of geometry and properties, consumed lazily.
    path
        The output file.
    **members
        Additional members of the collection.
    """
    header = encode_json({"type": "FeatureCollection", FORMAT_KEY: FORMAT_VERSION, **members})
    with name_write_errors(path), path.open("wb") as file:
        file.write(header.removesuffix(b"}") + b',"features":[')
        for feature_index, (geometry, properties) in enumerate(features):
            file.write(b",\n" if feature_index else b"\n")
            file.write(encode_json({"type": "Feature", "geometry": geometry, "properties": properties}))
        file.write(b"\n]}\n")
