"""Converts the GeoJSON that the `geojson` writer produces back to a table with one row per fix."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from tctoolkit.files.formats import translate_read_errors
from tctoolkit.files.json_files import read_json
from tctoolkit.runtime import limits
from tctoolkit.tracks.layouts import FORMAT_KEY, METADATA_KEYS

_SAMPLE_BYTES = 2**20
# The atomic group keeps the match linear in a GIS export that repeats FORMAT_KEY in every feature.
_SIGNATURE_PATTERN = re.compile(rb'(?>.*?"%s").*"peak_wind_kt"\s*:' % FORMAT_KEY.encode(), re.DOTALL)
_FLOAT_COLUMN_PATTERN = re.compile(r"lat|lon|.*_(kt|hpa|km)")


def is_track_geojson(path: Path) -> bool:
    """Test whether the vector file at `path` holds tracks that the toolkit wrote."""
    with path.open("rb") as file:
        return bool(_SIGNATURE_PATTERN.match(file.read(_SAMPLE_BYTES)))


def tabulate_track_geojson(path: Path, source_name: str) -> pa.Table:
    """Return the columns that the `parquet` writer would store. Messages call the file `source_name`."""
    limits.MAX_AGENCY_FILE_BYTES.check_amount(path.stat().st_size, source_name)
    with translate_read_errors(source_name, (ValueError, LookupError, TypeError)):
        collection = read_json(path)
        metadata = {key: collection[key] for key in METADATA_KEYS if key in collection}
        storms = [_tabulate_feature(feature, metadata) for feature in collection["features"]]
        return pa.concat_tables(storms, promote_options="permissive")


def _tabulate_feature(feature: dict[str, Any], metadata: dict[str, Any]) -> pa.Table:
    lon, lat = zip(*_list_fix_positions(feature["geometry"]), strict=True)
    columns = {
        name: values if isinstance(values, list) else [values] * len(lat)
        for name, values in (feature["properties"] | {"lat": list(lat), "lon": list(lon)} | metadata).items()
        if name != "peak_wind_kt"
    }
    return pa.table(
        {
            name: pa.array(values, pa.float64() if _FLOAT_COLUMN_PATTERN.fullmatch(name) else None)
            for name, values in columns.items()
        }
    )


def _list_fix_positions(geometry: dict[str, Any]) -> list[list[float]]:
    """Omit the vertices that were inserted on each side of the antimeridian."""
    coordinates = geometry["coordinates"]
    if geometry["type"] != "MultiLineString":
        return [coordinates] if geometry["type"] == "Point" else coordinates
    inner_positions = [position for line in coordinates for position in line[1:-1]]
    return [coordinates[0][0], *inner_positions, coordinates[-1][-1]]
