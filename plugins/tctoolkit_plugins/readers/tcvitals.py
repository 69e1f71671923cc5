"""The reader of TCVitals, the real-time storm records that initialize NCEP's models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tctoolkit.reading import (
    QUADRANTS,
    VALID_RANGES,
    RadiiSettings,
    Rows,
    TrackFile,
    estimate_position_error_km,
    normalize_status,
    normalize_storm_name,
    take_last_label,
)
from tctoolkit.runtime import FloatArray
from tctoolkit.tracks import MS_PER_KT
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.record_lines import has_matching_line, match_lines
from tctoolkit_plugins.readers._parsing.storm_numbers import (
    EXERCISE_MESSAGE,
    identify_atcf_storms,
    is_exercise_number,
)
from tctoolkit_plugins.readers._parsing.times import add_century, parse_datetime_digits

_SEPARATOR = r"[\sA-Z:*]+"  # NCEP's quality control writes flags into the blank columns
_RECORD_PATTERN = _SEPARATOR.join(
    [
        r"[A-Z]{3,4}\s+(?P<number>\d\d)(?P<basin>[A-Z])\s+(?P<name>\S+)\s+(?P<date>\d{8}|\d{6})",
        r"(?P<time_of_day>\d{4})",
        r"(?P<lat>\d{3}[NS])",
        r"(?P<lon>\d{4}[EW])",
        r"-?\d+",  # heading
        r"-?\d+",  # translation speed
        r"(?P<pressure>-?\d+)",
        r"(?P<env_pressure>-?\d+)",
        r"(?P<roci>-?\d+)",
        r"(?P<wind>-?\d+)",
        r"(?P<rmw>-?\d+)\b(?P<optional_fields>.*)",
    ]
)
# The optional fields: 34 kt radii, depth, 50 kt radii, a forecast's lead and position, 64 kt radii, status.
_RADIUS_INDICES = {
    f"r{threshold_kt}_{quadrant}_km": first_index + offset
    for threshold_kt, first_index in ((34, 0), (50, 5), (64, 12))
    for offset, quadrant in enumerate(QUADRANTS)
}
_STATUS_INDEX = 16
_BASIN_BY_LETTER = {"L": "AL", "E": "EP", "C": "CP", "Q": "SL"} | {
    letter: basin for letters, basin in (("WOT", "WP"), ("AB", "IO"), ("SPU", "SH")) for letter in letters
}
_TWO_DIGIT_YEAR_PIVOT = 1970


@dataclass(frozen=True)
class TcVitalsReader(RadiiSettings):
    """TCVitals: real-time positions and intensities, one line per storm and cycle."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` starts with TCVitals records."""
        return has_matching_line(file, _RECORD_PATTERN)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Storms get ATCF ids, and of several records for one time the last is used."""
        (cells,) = match_lines(file, [_RECORD_PATTERN])
        date = cells.parse_numbers("date")
        year, month_day = np.divmod(date, 10**4)
        year = add_century(year, _TWO_DIGIT_YEAR_PIVOT)
        time = parse_datetime_digits((year * 10**4 + month_day) * 10**4 + cells.parse_numbers("time_of_day"))
        number = cells.parse_numbers("number").astype(np.int64)
        basin = cells.get_text("basin", lambda letter: _BASIN_BY_LETTER.get(letter.upper(), ""))
        is_invalid, is_exercise = np.isnat(time) | (basin == ""), is_exercise_number(number)
        cells.warn_rows(is_invalid, "no valid time or basin; dropped")
        cells.warn_rows(is_exercise, f"{EXERCISE_MESSAGE}; dropped")
        is_superseded = pd.DataFrame({"basin": basin, "number": number, "time": time}).duplicated(keep="last")
        is_kept = ~(is_invalid | is_exercise | is_superseded.to_numpy())
        cells, time = cells[is_kept], time[is_kept]

        storm_index, storms = identify_atcf_storms(
            basin[is_kept], number[is_kept], time, [file.context.name], np.zeros(len(time), np.int64)
        )
        names = cells.get_text("name", normalize_storm_name)
        storms["name"] = take_last_label(storm_index, names, len(storms["storm_id"]))
        wind_kt = VALID_RANGES["wind_kt"].mask_fill_values(cells.parse_numbers("wind")) / MS_PER_KT
        optional_cells = _split_optional_fields(cells)
        fixes = {
            "time": time,
            "lat": _parse_tenths(cells, "lat", "latitude"),
            "lon": _parse_tenths(cells, "lon", "longitude"),
            "wind_kt": wind_kt,
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": optional_cells.get_text("status", normalize_status),
            "rmw_km": cells.parse_numbers("rmw"),
            "env_pressure_hpa": cells.parse_numbers("env_pressure"),
            "position_error_km": estimate_position_error_km(wind_kt, real_time=True),
            **(_parse_radii(cells, optional_cells) if self.radii else {}),
        }
        yield Rows(storm_index, storms, fixes, cells.line_numbers)


def _parse_tenths(cells: Cells, key: str, axis_name: str) -> FloatArray:
    return cells.parse_degrees(key, axis_name, requires_hemisphere=True, units_per_degree=10)


def _split_optional_fields(cells: Cells) -> Cells:
    """Split the end of each record. A field that a short record lacks is null."""
    fields = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(cells.table["optional_fields"]))
    padded_fields = pc.list_slice(fields, 0, _STATUS_INDEX + 1, return_fixed_size_list=True)
    indices = {**_RADIUS_INDICES, "status": _STATUS_INDEX}
    return replace(
        cells, table=pa.table({key: pc.list_element(padded_fields, index) for key, index in indices.items()})
    )


def _parse_radii(cells: Cells, optional_cells: Cells) -> dict[str, FloatArray]:
    """Radii are in km, and negative where they are missing."""
    radii_km = {key: optional_cells.parse_numbers(key) for key in _RADIUS_INDICES}
    radii_km["roci_km"] = cells.parse_numbers("roci")
    return {key: np.where(radius_km >= 0, radius_km, np.nan) for key, radius_km in radii_km.items()}
