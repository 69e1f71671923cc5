"""The reader of HURDAT2, following Landsea's format description of April 2022, and of earlier releases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from tctoolkit import setting
from tctoolkit.files import get_cache_directory
from tctoolkit.reading import (
    WIND_RADII,
    RadiiSettings,
    Rows,
    TrackFile,
    convert_radius_to_km,
    normalize_status,
    normalize_storm_name,
    read_tracks,
)
from tctoolkit.runtime import HOUR, DatetimeArray, IntArray, TctError, create_file_error, log_warning
from tctoolkit_plugins.readers._parsing.agency_text import LineRepair, split_lines
from tctoolkit_plugins.readers._parsing.archives import fetch_cached_archive
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.times import parse_datetime_digits

# A storm's header line has its id, name and fix count in the first three fields.
_FIELD_INDICES = {
    "date_or_id": 0,
    "time_or_name": 1,
    "flag_or_count": 2,
    "status": 3,
    "lat": 4,
    "lon": 5,
    "wind": 6,
    "pressure": 7,
    "rmw": 20,
}
_RADII_FIELD_INDICES = dict(zip(WIND_RADII, range(8, 20), strict=True))
_MIN_COMPLETE_FIELD_COUNT = 20
_STORM_ID_PATTERN = re.compile(r"[A-Z]{2}\d{6}", re.IGNORECASE | re.ASCII)
_FIRST_STORM_PATTERN = re.compile(
    r"^\W*[A-Z]{2}\d{6}\b.*\n\W*\d{8}\W+\d{1,4}\b|\A\s*[A-Z]{2}\d{6}, .*, +\d+,?\s*\Z", re.M | re.I
)
_LINE_REPAIRS = (
    LineRepair(r"(\w +|\d[NS])(-?\d|[A-Z]{2}[A-Z-]*,)"),
    LineRepair(r"^(\d{8}, *\d+ *,)( *[A-Z]{2},)"),
)
_RELEASE_NAME_PATTERN = re.compile(
    r"hurdat2-(?:atl-)?(?P<ocean>1851|nepac-1949)-(?P<season>\d{4})-"
    r"(?P<month_day>\d{4})(?:\d\d)?(?P<year>\d\d)[a-z]?\.txt"
)
_OCEAN_COUNT = 2
_MAX_TIME_STEP = 48 * HOUR


@dataclass(frozen=True)
class Hurdat2Reader(RadiiSettings):
    """The National Hurricane Center's best tracks; the source `hurdat2` downloads both oceans."""

    published: ClassVar[bool] = True
    url: str = setting("https://www.nhc.noaa.gov/data/hurdat/", "The directory of releases.")

    def recognizes(self, file: TrackFile) -> bool:
        return bool(_FIRST_STORM_PATTERN.search(file.head[:4096]))

    def read(self, file: TrackFile) -> Iterator[Rows]:
        field_indices = _FIELD_INDICES | (_RADII_FIELD_INDICES if self.radii else {})
        cells, field_counts = split_lines(file, field_indices, repairs=_LINE_REPAIRS)
        is_header = cells.match_text("date_or_id", _STORM_ID_PATTERN.fullmatch)
        storm_index = np.cumsum(is_header) - 1
        is_fix = (storm_index >= 0) & cells.match_text("date_or_id", lambda text: text[:1].isdigit())
        cells.warn_rows(~is_header & ~is_fix, "neither a storm's header nor one of its fixes; dropped")
        headers = cells[is_header]
        cells, storm_index, field_counts = cells[is_fix], storm_index[is_fix], field_counts[is_fix]

        date_digits = np.clip(cells.parse_numbers("date_or_id", "date"), 0, 1e8)
        time_digits = np.clip(cells.parse_numbers("time_or_name", "time"), 0, 9999)
        time = parse_datetime_digits(date_digits * 1e4 + time_digits)
        ids = headers.get_text("date_or_id", lambda text: text.strip().upper())
        is_last_fix_truncated = len(cells) > 1 and field_counts[-1] < min(
            field_counts[-2], _MIN_COMPLETE_FIELD_COUNT
        )
        _check_fix_counts(headers, ids, storm_index, time, is_last_fix_truncated=is_last_fix_truncated)
        fixes = {
            "time": time,
            "lat": cells.parse_degrees("lat", "latitude", storm_index, requires_hemisphere=True),
            "lon": cells.parse_degrees("lon", "longitude", storm_index, requires_hemisphere=True),
            "wind_kt": cells.parse_numbers("wind"),
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": cells.get_text("status", lambda text: normalize_status(text).replace("ET", "EX")),
        }
        for key in ("rmw", *WIND_RADII):
            if key in cells:
                fixes[f"{key}_km"] = convert_radius_to_km(cells.parse_numbers(key))
        storms = {
            "storm_id": ids,
            "name": headers.get_text("time_or_name", normalize_storm_name),
            "season": np.array([int(storm_id[4:]) for storm_id in ids], np.int64),
        }
        # The fixes of a storm that is listed twice all go to its first occurrence.
        _, first_occurrence, id_index = np.unique(ids, return_index=True, return_inverse=True)
        yield Rows(first_occurrence[id_index][storm_index], storms, fixes, cells.line_numbers)

    def fetch(self) -> list[Path]:
        directory, url = get_cache_directory("hurdat2"), self.url.rstrip("/")
        try:
            listing_path = fetch_cached_archive(f"{url}/", directory / "index.html", 1, _read_latest_releases)
            return [
                fetch_cached_archive(f"{url}/{name}", directory / name, np.inf, read_tracks)
                for name in _read_latest_releases(listing_path)
            ]
        except TctError as error:
            cached_names = _find_latest_releases(" ".join(path.name for path in directory.iterdir()))
            if len(cached_names) == _OCEAN_COUNT:
                log_warning(f"{error}; using the copies {' and '.join(cached_names)}")
                return [directory / name for name in cached_names]
            raise TctError(f"{error}: get the newest hurdat2-*.txt from {url}/ and pass its path") from error


def _check_fix_counts(
    headers: Cells, ids: TextArray, storm_index: IntArray, time: DatetimeArray, *, is_last_fix_truncated: bool
) -> None:
    """Each header states its number of fixes, which reveals a truncated file or a missing header."""
    context = headers.context
    stated_counts = headers.parse_numbers("flag_or_count", "count")
    actual_counts = np.bincount(storm_index, minlength=len(ids))
    if not len(ids):
        raise context.create_error("no line starts with a storm's id")
    if actual_counts[-1] < stated_counts[-1] or is_last_fix_truncated or not actual_counts[-1]:
        cause = f"the file is cut short inside {ids[-1]}, which should have {stated_counts[-1]:.0f} fixes"
        raise context.create_error(cause, headers.line_numbers[-1])
    has_time = ~np.isnat(time)
    step_storm = storm_index[has_time][1:]
    is_long_step = (np.diff(storm_index[has_time]) == 0) & (np.abs(np.diff(time[has_time])) > _MAX_TIME_STEP)
    if len(merged_storms := step_storm[is_long_step & (actual_counts > stated_counts)[step_storm]]):
        index = merged_storms[0]
        raise context.create_error(
            f"{ids[index]} has {actual_counts[index]} fixes, not {stated_counts[index]:.0f}: "
            "the next storm's header is missing",
            headers.line_numbers[index],
        )
    headers.warn_rows(actual_counts != stated_counts, "the count of fixes is wrong; all fixes were read")


def _read_latest_releases(listing_path: Path) -> list[str]:
    names = _find_latest_releases(listing_path.read_text(encoding="utf-8", errors="replace"))
    if len(names) != _OCEAN_COUNT:
        raise create_file_error(listing_path, "it does not list an Atlantic and a Pacific release")
    return names


def _find_latest_releases(text: str) -> list[str]:
    """Each ocean's latest file name in `text`. Names end in MMDDYY or MMDDYYYY, which do not sort."""
    releases = sorted(
        _RELEASE_NAME_PATTERN.finditer(text),
        key=lambda match: match.group("ocean", "season", "year", "month_day", 0),
    )
    return list({release["ocean"]: release[0] for release in releases}.values())
