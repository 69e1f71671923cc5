"""The table layout and the CF trajectory layout of tracks, in memory and in files."""

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.files import FORMAT_KEY as FORMAT_KEY
from tctoolkit.files import FORMAT_VERSION
from tctoolkit.geo.box import Box
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks.climate import CLIMATE_ATTRIBUTES
from tctoolkit.tracks.columns import STORM_COLUMNS, Columns, TrackColumns

if TYPE_CHECKING:
    import pyarrow as pa
    import xarray as xr

METADATA_KEYS = (
    "catalogue_years",
    "complete_area",
    "catalogue_region",
    *CLIMATE_ATTRIBUTES.values(),
    FORMAT_KEY,
)
"""File-level metadata: constant columns in a table, and global attributes in NetCDF."""
ROW_COUNT_KEY = "catalogue_row_count"
"""The last column of a catalogue CSV: the number of data rows, in the last row only."""

CF_ATTRIBUTES: dict[str, dict[str, str]] = {
    "track_id": {"cf_role": "trajectory_id", "long_name": "storm identifier"},
    "name": {"long_name": "storm name"},
    "season": {"long_name": "cyclone season"},
    "basin": {"long_name": "basin of genesis"},
    "row_size": {"sample_dimension": "obs", "long_name": "number of fixes"},
    "year": {"long_name": "simulated year, from 1"},
    "enso": {"long_name": "ENSO phase of the simulated year"},
    "time": {"standard_name": "time"},
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
    "wind_kt": {"long_name": "maximum 1-minute wind at 10 m", "units": "knot"},
    "pressure_hpa": {"long_name": "central pressure", "units": "hPa"},
    "env_pressure_hpa": {"long_name": "environmental pressure", "units": "hPa"},
    "roci_km": {"long_name": "radius of the outermost closed isobar", "units": "km"},
    "rmw_km": {"long_name": "radius of maximum wind", "units": "km"},
    "position_error_km": {"long_name": "standard deviation of the position on each axis", "units": "km"},
}
CF_GLOBALS = {
    "Conventions": "CF-1.8",
    "featureType": "trajectory",
    "title": "Tropical cyclone tracks",
    "history": "Written by tctoolkit",
}
CHECKSUM_GROUP = "crc32"
"""The NetCDF group whose attributes are the variables' checksums. xarray omits it from an edited copy."""


def update_checksum(checksum: int, stored: NDArray[Any]) -> int:
    """Extend a CRC-32 with the next values of a NetCDF variable.

    Parameters
    ----------
    checksum
        The CRC-32 of the preceding values; 0 at the start.
    stored
        The values in their stored dtype. The padding of character arrays is excluded.
    """
    content = stored.astype(stored.dtype.newbyteorder("<"), copy=False).tobytes()
    return zlib.crc32(content.replace(b"\0", b"") if stored.dtype.kind == "S" else content, checksum)


def serialize_metadata(tracks: TrackColumns) -> dict[str, int | str]:
    """Return the file-level metadata of `tracks` under the names of `METADATA_KEYS`, omitting None."""
    values = (
        tracks.years,
        None if tracks.complete_area is None else f"[{tracks.complete_area}]",
        tracks.region,
        *map(tracks.climate.get, CLIMATE_ATTRIBUTES),
        FORMAT_VERSION,
    )
    return {key: value for key, value in zip(METADATA_KEYS, values, strict=True) if value is not None}


def parse_metadata(stored: Mapping[Any, Any]) -> dict[str, Any]:
    """Convert stored metadata to keyword arguments of `Tracks`: the inverse of `serialize_metadata`.

    Parameters
    ----------
    stored
        A table row or the global attributes of a NetCDF file. Other keys are ignored.

    Raises
    ------
    TctError
        If the format version is newer than `FORMAT_VERSION`.
    """
    values = (stored.get(key) for key in METADATA_KEYS)
    years, area, region, *climate, version = (
        None if pd.isna(value) or value == "" else value for value in values
    )
    if version is not None and int(version) > FORMAT_VERSION:
        raise TctError(f"its format is version {version}, from a newer tctoolkit: upgrade to read it")
    return {
        "years": None if years is None else int(years),
        "complete_area": None if area is None else Box.parse(area),
        "region": None if region is None else str(region),
        "climate": {
            key: str(value)
            for key, value in zip(CLIMATE_ATTRIBUTES, climate, strict=True)
            if value is not None
        },
    }


def to_frame(tracks: TrackColumns) -> pd.DataFrame:
    """Convert `tracks` to a DataFrame with one row per fix."""
    storms = pd.DataFrame(dict(tracks.storms)).take(tracks.storm_index).reset_index(drop=True)
    return storms.assign(**tracks.fixes, **serialize_metadata(tracks))


def split_frame(frame: pd.DataFrame) -> tuple[NDArray[Any], Columns, Columns, dict[str, Any]]:
    """Split a table into the `sizes`, `storms`, `fixes` and metadata of `Tracks.from_columns`.

    Parameters
    ----------
    frame
        One row per fix. Storms keep the order of their first rows, and their fixes are sorted by time.
    """
    time = pd.to_datetime(frame["time"], utc=True).dt.tz_localize(None)
    storm_index, _ = pd.factorize(frame["storm_id"])
    frame = frame.assign(time=time).take(np.lexsort((time.to_numpy(), storm_index)))
    sizes = np.bincount(storm_index)
    first_rows = frame.take(np.cumsum(sizes) - sizes).astype({"storm_id": str})
    storms = {str(name): _to_numpy(first_rows[name]) for name in frame if name in STORM_COLUMNS}
    excluded_names = (*STORM_COLUMNS, *METADATA_KEYS, ROW_COUNT_KEY)
    fixes = {str(name): _to_numpy(frame[name]) for name in frame if name not in excluded_names}
    return sizes, storms, fixes, parse_metadata(dict(first_rows.iloc[0]) if len(first_rows) else {})


def _to_numpy(column: pd.Series[Any]) -> NDArray[Any]:
    if column.dtype.kind == "O" or column.name in ("name", "basin", "status"):
        return column.to_numpy(object, na_value="")
    is_measurement = str(column.name).endswith(("_kt", "_hpa", "_km"))
    return column.to_numpy(float if is_measurement else None)


def build_cf_variables(tracks: TrackColumns) -> dict[str, tuple[str, NDArray[Any], dict[str, str]]]:
    """Build the dimension, values and attributes of each variable of `tracks` (CF conventions, H.4)."""
    storm_columns = {"track_id": tracks.storms["storm_id"], "row_size": tracks.sizes, **tracks.storms}
    del storm_columns["storm_id"]
    return {
        name: (dimension, values, CF_ATTRIBUTES.get(name, {"long_name": name.replace("_", " ")}))
        for dimension, columns in (("trajectory", storm_columns), ("obs", tracks.fixes))
        for name, values in columns.items()
    }


def to_dataset(tracks: TrackColumns) -> xr.Dataset:
    """Convert `tracks` to CF trajectories."""
    import xarray as xr

    dataset = xr.Dataset(build_cf_variables(tracks), attrs=CF_GLOBALS | serialize_metadata(tracks))
    return dataset.set_coords(["time", "lat", "lon"])


def split_dataset(dataset: xr.Dataset) -> tuple[NDArray[Any], Columns, Columns, dict[str, Any]]:
    """Split a `dataset` from `to_dataset` into the arguments of `Tracks.from_columns`."""
    storms, fixes = (_get_variables_along(dataset, dimension) for dimension in ("trajectory", "obs"))
    storms["storm_id"] = storms.pop("track_id")
    sizes = storms.pop("row_size")
    return sizes, storms, fixes, parse_metadata(dataset.attrs)


def _get_variables_along(dataset: xr.Dataset, dimension: str) -> dict[str, NDArray[Any]]:
    return {
        str(name): variable.values
        for name, variable in dataset.variables.items()
        if variable.dims == (dimension,)
    }


def to_arrow(tracks: TrackColumns) -> pa.Table:
    """Convert `tracks` to the table of `to_frame`, with dictionary-encoded text to save memory."""
    import pyarrow as pa

    def to_arrow_array(values: NDArray[Any]) -> pa.Array:
        if values.dtype.kind == "O":
            return pa.array(values, pa.string(), mask=values == "").dictionary_encode()
        return pa.array(values, from_pandas=True)

    storm_index = pa.array(tracks.storm_index)
    zero_index = pa.array(np.zeros(len(storm_index), np.int8))
    metadata = {
        key: np.array([value], object if isinstance(value, str) else int)
        for key, value in serialize_metadata(tracks).items()
    }
    return pa.table(
        {name: to_arrow_array(values).take(storm_index) for name, values in tracks.storms.items()}
        | {name: to_arrow_array(values) for name, values in tracks.fixes.items()}
        | {name: to_arrow_array(values).take(zero_index) for name, values in metadata.items()}
    )
