"""Finds frame times in variables, attributes or file names when there is no CF time coordinate."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit.runtime import create_file_error
from tctoolkit.scene import find_time_coordinate

if TYPE_CHECKING:
    import xarray as xr

_TIME_NAMES = ("time", "datetime", "valid_time", "time_coverage_start", "start_time", "acquisitiondatetime")
_YEAR = r"(?<!\d)((?:19|20)\d\d)"
_SEPARATOR = r"[-_.:/]?"
_TIME_OF_DAY = r"[-_.T/ ]*(\d\d)(?:(?P<separator>[-_.:h]?)(\d\d)(?:(?P=separator)(\d\d)(?:\d{3})?)?)?"
_LOCAL_TIME_ZONES = "[ecmphijkl][sd]t|a[ecw][sd]t|nz[sd]t|hkt|pht|sgt|lt|local"
# Rejects digits that the following text identifies as a band number, a resolution or a local time.
_TIMESTAMP_END = (
    rf"(?!\d|[-_.:](?:\d\d){{1,2}}(?![\da-z])|\+\d|(?:k?m|[-_. ]?(?:{_LOCAL_TIME_ZONES}))(?![a-z]))"
)
_PATTERNS_BY_DATE_FORMAT = {
    "%Y %m %d": re.compile(
        rf"{_YEAR}{_SEPARATOR}(\d\d){_SEPARATOR}(\d\d){_TIME_OF_DAY}{_TIMESTAMP_END}", re.IGNORECASE
    ),
    "%Y %j": re.compile(
        rf"{_YEAR}{_SEPARATOR}(\d{{3}})(?=[-_.T]?\d{{4}}){_TIME_OF_DAY}{_TIMESTAMP_END}", re.IGNORECASE
    ),
}
_GOES_START_TIME_PATTERN = re.compile(r"_s(\d{13})\d_")


def assign_frame_times(
    dataset: xr.Dataset, array: xr.DataArray, source_name: str, name_pattern: str | None
) -> xr.DataArray:
    """Return `array` with a UTC time coordinate.

    Parameters
    ----------
    dataset : xarray.Dataset
        The dataset whose variables and attributes are searched.
    array : xarray.DataArray
        Returned unchanged if it has a time coordinate.
    source_name : str
        The file's path, which is searched too.
    name_pattern : str or None
        A `strptime` format for the end of the path.

    Raises
    ------
    TctError
        If no unambiguous time is found.
    """
    if find_time_coordinate(array) is not None:
        return array
    for dims, times in _iterate_time_candidates(dataset, array, Path(source_name), name_pattern):
        if None not in times:
            timestamps = np.array(times, "datetime64[s]")
            return array.assign_coords(valid_time=(dims, timestamps if dims else timestamps[0]))
    if array.sizes.get("time", 1) > 1:
        raise create_file_error(
            source_name, "the times are not dates: give them units, such as 'hours since 1970-01-01'"
        )
    raise create_file_error(
        source_name, "no UTC time found in the file or its name: pass the setting raster.name_pattern"
    )


def _iterate_time_candidates(
    dataset: xr.Dataset, array: xr.DataArray, path: Path, name_pattern: str | None
) -> Iterator[tuple[tuple[str, ...], list[datetime | None]]]:
    """Yield (dimensions, times) in order of reliability, with None for each unparsable time."""
    frame_dimensions = {*array.dims[:-2], "time"} & set(array.dims)
    for name, variable in dataset.variables.items():
        has_time_name = str(name).lower() in (*_TIME_NAMES, "label")
        is_per_frame = variable.ndim == 1 and variable.dims[0] in frame_dimensions
        if is_per_frame and (has_time_name or variable.dtype.kind == "M"):
            yield (str(variable.dims[0]),), [_parse_timestamp(str(value)) for value in variable.values]
        elif has_time_name and variable.size == 1:
            yield (), [_parse_timestamp(str(variable.values.flat[0]))]
    if array.sizes.get("time", 1) != 1:
        return
    if name_pattern is not None:
        yield (), [_parse_file_name(path, name_pattern)]
    attributes = {str(key).lower(): str(value) for key, value in (dataset.attrs | array.attrs).items()}
    texts = [attributes.get(name, "") for name in _TIME_NAMES]
    # The TIFF tag is last, because it may be the time at which the file was written.
    texts += [path.name, "/".join(path.parts[-4:]), attributes.get("tifftag_datetime", "")]
    for text in texts:
        yield (), [_parse_timestamp(text)]


def _parse_file_name(path: Path, name_pattern: str) -> datetime:
    path_suffix = "/".join(path.parts[-1 - name_pattern.count("/") :])
    try:
        return _convert_to_utc(datetime.strptime(path_suffix, name_pattern))
    except ValueError, re.error:
        raise create_file_error(
            path, f"the name does not match the setting raster.name_pattern={name_pattern}"
        ) from None


def _parse_timestamp(text: str) -> datetime | None:
    with suppress(ValueError):
        if ":" in text:
            return _convert_to_utc(datetime.fromisoformat(text))
    with suppress(ValueError):
        if match := _GOES_START_TIME_PATTERN.search(text):
            return datetime.strptime(match[1], "%Y%j%H%M%S")
    for date_format, pattern in _PATTERNS_BY_DATE_FORMAT.items():
        for match in pattern.finditer(text):
            *date_parts, hour, _, minute, second = match.groups("00")
            normalized = " ".join([*date_parts, hour, minute, second])
            with suppress(ValueError):
                return datetime.strptime(normalized, f"{date_format} %H %M %S")
    return None


def _convert_to_utc(time: datetime) -> datetime:
    utc_offset = time.utcoffset()
    return time if utc_offset is None else time.replace(tzinfo=None) - utc_offset
