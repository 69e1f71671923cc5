"""The reader of the Bureau of Meteorology's database of Australian tropical cyclones, IDCKMSTM0S.csv."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tctoolkit.reading import (
    QUADRANTS,
    THRESHOLDS_KT,
    VALID_RANGES,
    RadiiSettings,
    Rows,
    TrackFile,
    convert_to_one_minute,
    normalize_storm_name,
    take_last_label,
)
from tctoolkit.tracks import MS_PER_KT
from tctoolkit_plugins.readers._parsing.agency_text import split_lines
from tctoolkit_plugins.readers._parsing.delimited import (
    TRUNCATED_ROW_MESSAGE,
    Header,
    drop_malformed_rows,
    find_header,
    find_short_rows,
    normalize_column_name,
)
from tctoolkit_plugins.readers._parsing.times import TimeFormatSettings

_REQUIRED_COLUMNS = {"disturbance_id", "tm", "lat", "lon"}
_OPTIONAL_COLUMNS = {"name", "max_wind_spd", "wind_spd_per", "central_pres", "env_pres", "mn_radius_max_wind"}
# The Bureau's gale, storm and hurricane force are 10-minute winds of 34, 48 and 64 kt. Its radii are in km.
_SIZE_COLUMNS = {"roci_km": "mn_radius_outer_isobar"} | {
    f"r{threshold_kt}_{quadrant}_km": f"mn_radius_{force}_sec{quadrant}"
    for threshold_kt, force in zip(THRESHOLDS_KT, ("gf", "sf", "hf"), strict=True)
    for quadrant in QUADRANTS
}
_STORM_ID_PATTERN = re.compile(r"[A-Za-z]{2}\d{6}_\w+")
_DEFAULT_PERIOD_MINUTES = 10


@dataclass(frozen=True)
class BomReader(TimeFormatSettings, RadiiSettings):
    """The Australian Bureau of Meteorology's database, from a file that you download yourself."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return _find_bom_header(file) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        header = _find_bom_header(file) or Header([])
        keys = map(normalize_column_name, header.names)
        used_keys = {*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMNS, *_SIZE_COLUMNS.values()}
        column_indices = {key: index for index, key in enumerate(keys) if key in used_keys}
        cells, cell_counts = split_lines(file, column_indices, header=header)
        # A line break in a comment leaves a fragment without an id.
        has_id = cells.match_text("disturbance_id", _STORM_ID_PATTERN.fullmatch)
        cells.warn_rows(~has_id, "no valid DISTURBANCE_ID; dropped")
        if not file.ends_with_newline() and has_id[-1:].any() and cell_counts[-1] < len(header.names):
            raise file.context.create_error(TRUNCATED_ROW_MESSAGE, cells.line_numbers[-1])
        cells = drop_malformed_rows(cells[has_id], find_short_rows(cell_counts[has_id], len(header.names)))

        storm_index, ids = cells.factorize_labels("disturbance_id")
        season_start_year = np.array([int(storm_id[2:6]) for storm_id in ids], float)
        wind_kt = VALID_RANGES["wind_kt"].mask_fill_values(cells.parse_numbers("max_wind_spd")) / MS_PER_KT
        period_minutes = np.nan_to_num(cells.parse_numbers("wind_spd_per"), nan=_DEFAULT_PERIOD_MINUTES)
        fixes = {
            "time": self.parse_times(cells, "tm", storm_index, season_start_year[storm_index]),
            "lat": cells.parse_degrees("lat", "latitude"),
            "lon": cells.parse_degrees("lon", "longitude"),
            "wind_kt": convert_to_one_minute(wind_kt, period_minutes),
            "pressure_hpa": cells.parse_numbers("central_pres"),
            "env_pressure_hpa": cells.parse_numbers("env_pres"),
            "rmw_km": cells.parse_numbers("mn_radius_max_wind"),
        }
        if self.radii:
            fixes |= {name: cells.parse_numbers(key) for name, key in _SIZE_COLUMNS.items() if key in cells}
        storms = {"storm_id": ids}
        if "name" in cells:
            storms["name"] = take_last_label(
                storm_index, cells.get_text("name", normalize_storm_name), len(ids)
            )
        yield Rows(storm_index, storms, fixes, cells.line_numbers)


def _find_bom_header(file: TrackFile) -> Header | None:
    if "disturbance_id" not in normalize_column_name(file.head):
        return None
    return find_header(file, lambda names: set(map(normalize_column_name, names)) >= _REQUIRED_COLUMNS)
