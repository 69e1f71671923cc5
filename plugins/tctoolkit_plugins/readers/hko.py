"""The reader of the Hong Kong Observatory's best tracks (HKOYYYYBST.csv)."""

import re
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tctoolkit.reading import (
    Rows,
    TrackFile,
    convert_to_one_minute,
    make_ids_unique,
    normalize_storm_name,
    take_last_label,
)
from tctoolkit_plugins.readers._parsing.agency_text import split_lines
from tctoolkit_plugins.readers._parsing.delimited import (
    TRUNCATED_ROW_MESSAGE,
    Header,
    drop_malformed_rows,
    find_header,
    find_short_rows,
)
from tctoolkit_plugins.readers._parsing.storm_numbers import infer_seasons
from tctoolkit_plugins.readers._parsing.times import compose_datetimes, split_at_gaps

# Each title continues with its Chinese translations, after a slash.
_TITLE_BY_KEY = {
    "name": "Tropical Cyclone Name",
    "year": "Year",
    "month": "Month",
    "day": "Day",
    "hour": "Time (UTC)",
    "intensity": "Intensity",
    "lat": "Latitude (0.01 degree N)",
    "lon": "Longitude (0.01 degree E)",
    "pressure": "Estimated minimum central pressure (hPa)",
    "wind": "Estimated maximum surface winds (knot)",
    "number": "HKO Code",
}
_STATUS_BY_INTENSITY = {
    "TD": "TD",
    "TS": "TS",
    "STS": "TS",
    "T": "TY",
    "ST": "TY",
    "SUPERT": "ST",
    "LOW": "LO",
}
_MAX_HKO_CODE = 9999
_AVERAGING_MINUTES = 10


class HkoReader:
    """The best tracks of the Hong Kong Observatory."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` has the Observatory's column titles."""
        return _find_header(file) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Ids have the season and the Observatory's number, as in HKO2023-10."""
        header = _find_header(file) or Header([])
        field_indices = _find_field_indices(header.names)
        if missing_titles := [title for key, title in _TITLE_BY_KEY.items() if key not in field_indices]:
            raise file.context.create_error(f"this HKO table lacks: {', '.join(missing_titles)}", header.line)
        cells, field_counts = split_lines(file, field_indices, header=header)
        if not file.ends_with_newline() and field_counts[-1] < len(header.names):
            raise file.context.create_error(TRUNCATED_ROW_MESSAGE, cells.line_numbers[-1])
        cells = drop_malformed_rows(cells, find_short_rows(field_counts, len(header.names)))
        # Concatenated annual files repeat the header, and the titles above it.
        is_fix = cells.match_text("year", lambda text: text[:1].isdecimal())
        cells.warn_rows(~is_fix, "no year; dropped")
        cells = cells[is_fix]
        year, month, day, hour = map(cells.parse_numbers, ("year", "month", "day", "hour"))
        time = compose_datetimes(year, month, day, np.where((hour >= 0) & (hour < 24), hour * 3600, np.nan))
        hko_code = cells.parse_numbers("number")
        is_identified = ~np.isnat(time) & (hko_code >= 0) & (hko_code <= _MAX_HKO_CODE)
        cells.warn_rows(~is_identified, "no valid time or HKO code; dropped")
        cells, time, number = (
            cells[is_identified],
            time[is_identified],
            hko_code[is_identified].astype(np.int64),
        )

        storm_index = split_at_gaps(number, time)
        storm_numbers = number[np.unique(storm_index, return_index=True)[1]]
        seasons = infer_seasons(storm_index, time, storm_numbers)
        ids = [f"HKO{season}-{serial:02}" for season, serial in zip(seasons, storm_numbers, strict=True)]
        storms = {
            "storm_id": make_ids_unique(ids),
            "name": take_last_label(storm_index, cells.get_text("name", normalize_storm_name), len(ids)),
            "season": seasons,
        }
        fixes = {
            "time": time,
            "lat": cells.parse_numbers("lat") / 100,
            "lon": cells.parse_numbers("lon") / 100,
            "wind_kt": convert_to_one_minute(cells.parse_numbers("wind"), _AVERAGING_MINUTES),
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": cells.get_text(
                "intensity", lambda text: _STATUS_BY_INTENSITY.get(text.strip().upper(), "")
            ),
        }
        yield Rows(storm_index, storms, fixes, cells.line_numbers)


def _normalize_title(title: str) -> str:
    """Reduce a title to the letters and digits of its English part."""
    return re.sub("[^a-z0-9]", "", title.partition("/")[0].lower())


def _find_field_indices(titles: list[str]) -> dict[str, int]:
    key_by_title = {_normalize_title(title): key for key, title in _TITLE_BY_KEY.items()}
    return {
        key_by_title[title]: index
        for index, title in enumerate(map(_normalize_title, titles))
        if title in key_by_title
    }


def _find_header(file: TrackFile) -> Header | None:
    if not re.search(r"0\D?01\D?degree", file.head, re.IGNORECASE):
        return None
    return find_header(file, lambda titles: {"lat", "lon"} <= _find_field_indices(titles).keys())
