"""The reader of the Japan Meteorological Agency's best tracks (RSMC Tokyo's bst_all.txt)."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tctoolkit.reading import Rows, TrackFile, convert_to_one_minute, make_ids_unique, normalize_storm_name
from tctoolkit_plugins.readers._parsing.record_lines import (
    assign_fixes_to_headers,
    has_matching_line,
    match_lines,
)
from tctoolkit_plugins.readers._parsing.times import add_century, parse_datetime_digits

# The international number YYNN, the count of fixes, further numbers and flags, the name, the revision date.
_HEADER_PATTERN = r"66666\s+(?P<number>\d{4})\s+(?P<count>\d+)[\s\d]*(?P<name>\D*)"
_FIX_PATTERN = (
    r"(?P<time>\d{8})\s+002\s+(?P<grade>\d)\s+(?P<lat>-?\d{1,3})\s+(?P<lon>\d{1,4})\s+(?P<pressure>\d{3,4})"
    r"(?:\s+(?P<wind>\d{3}))?(?:\s+\d{5}\s|[\s#]*$)"
)
_STATUS_BY_GRADE = {"2": "TD", "3": "TS", "4": "TS", "5": "TY", "6": "EX", "9": "TC"}
_TWO_DIGIT_YEAR_PIVOT = 1950
_AVERAGING_MINUTES = 10


class JmaReader:
    """The best tracks of the Japan Meteorological Agency (RSMC Tokyo)."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` has this format's fix lines. CMA's format has the same header lines."""
        return has_matching_line(file, _FIX_PATTERN) and has_matching_line(file, _HEADER_PATTERN)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Ids are the international numbers, as in JMA1501."""
        headers, cells = match_lines(file, [_HEADER_PATTERN, _FIX_PATTERN])
        storm_index = assign_fixes_to_headers(headers, cells)
        short_year, month_day_hour = np.divmod(cells.parse_numbers("time"), 10**6)
        year = add_century(short_year, _TWO_DIGIT_YEAR_PIVOT)
        fixes = {
            "time": parse_datetime_digits((year * 10**6 + month_day_hour) * 100),
            "lat": cells.parse_numbers("lat") / 10,
            "lon": cells.parse_numbers("lon") / 10,
            "wind_kt": convert_to_one_minute(cells.parse_numbers("wind"), _AVERAGING_MINUTES),
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": cells.get_text("grade", lambda grade: _STATUS_BY_GRADE.get(grade, "")),
        }
        storms = {
            "storm_id": make_ids_unique(headers.get_text("number", "JMA{}".format)),
            "name": headers.get_text("name", normalize_storm_name),
            "season": add_century(headers.parse_numbers("number") // 100, _TWO_DIGIT_YEAR_PIVOT),
        }
        yield Rows(storm_index, storms, fixes, cells.line_numbers)
