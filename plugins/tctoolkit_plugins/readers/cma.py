"""The reader of the China Meteorological Administration's best tracks (CHYYYYBST.txt)."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tctoolkit.reading import Rows, TrackFile, make_ids_unique, normalize_storm_name
from tctoolkit.tracks import MS_PER_KT
from tctoolkit_plugins.readers._parsing.record_lines import (
    assign_fixes_to_headers,
    has_matching_line,
    match_lines,
)
from tctoolkit_plugins.readers._parsing.storm_numbers import infer_seasons
from tctoolkit_plugins.readers._parsing.times import parse_datetime_digits

# After the serial number come the Chinese numbers, two flags, the name, and the revision date.
_HEADER_PATTERN = r"66666\s+\d+\s+(?P<count>\d+)\s+(?P<serial>\d+)[\s\d,]*(?P<name>.*?)\s*(?:\d{8})?\s*$"
# The optional last value is a wind observed on the coast, which is not the storm's intensity.
_FIX_PATTERN = (
    r"(?P<hour>\d{10})(?P<minute>\d\d)?\s+(?P<category>\d)\s+(?P<lat>-?\d{1,3})\s+(?P<lon>\d{1,4})"
    r"\s+(?P<pressure>\d{1,4})\s+(?P<wind>\d{1,3})(?:\s+\d+)?\s*$"
)
_STATUS_BY_CATEGORY = {"1": "TD", "2": "TS", "3": "TS", "4": "TY", "5": "TY", "6": "ST", "9": "EX"}
_SECONDARY_CENTER_MARK = "(-)"


class CmaReader:
    """The best tracks of the China Meteorological Administration."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` has this format's fix lines. JMA's format has the same header lines."""
        return has_matching_line(file, _FIX_PATTERN) and has_matching_line(file, _HEADER_PATTERN)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Ids have the season and the serial number, as in CMA1964-01."""
        headers, cells = match_lines(file, [_HEADER_PATTERN, _FIX_PATTERN])
        storm_index = assign_fixes_to_headers(headers, cells)
        is_secondary = headers.match_text("name", lambda name: _SECONDARY_CENTER_MARK in name)
        headers.warn_rows(is_secondary, "a secondary center of another storm; dropped")
        cells, storm_index = cells[~is_secondary[storm_index]], storm_index[~is_secondary[storm_index]]
        minute = np.nan_to_num(cells.parse_numbers("minute"))
        time = parse_datetime_digits(cells.parse_numbers("hour") * 100 + minute)
        fixes = {
            "time": time,
            "lat": cells.parse_numbers("lat") / 10,
            "lon": cells.parse_numbers("lon") / 10,
            "wind_kt": cells.parse_numbers("wind") / MS_PER_KT,  # a 2-minute mean, which is not converted
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": cells.get_text("category", lambda category: _STATUS_BY_CATEGORY.get(category, "")),
        }
        serial_numbers = headers.parse_numbers("serial").astype(np.int64)
        seasons = infer_seasons(storm_index, time, serial_numbers)
        ids = [f"CMA{season}-{serial:02}" for season, serial in zip(seasons, serial_numbers, strict=True)]
        storms = {
            "storm_id": make_ids_unique(ids),
            "name": headers.get_text("name", lambda name: normalize_storm_name(name.strip("()"))),
            "season": seasons,
        }
        yield Rows(storm_index, storms, fixes, cells.line_numbers)
