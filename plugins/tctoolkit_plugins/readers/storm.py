"""The reader of STORM catalogues (Bloemendaal et al. 2020)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tctoolkit.geo import STORM_BASINS
from tctoolkit.reading import Rows, TrackFile
from tctoolkit.tracks import MS_PER_KT, STORM_TEN_MINUTE_FACTOR
from tctoolkit_plugins.readers._parsing.cells import Cells, chunk_by_storm
from tctoolkit_plugins.readers._parsing.delimited import Header, find_header, read_cells
from tctoolkit_plugins.readers._parsing.number_formats import parse_number
from tctoolkit_plugins.readers._parsing.table_formats import find_position_header
from tctoolkit_plugins.readers._parsing.times import NOMINAL_YEAR, TimeFormatSettings, compose_datetimes

_USED_COLUMNS = ["year", "month", "number", "step", "basin", "lat", "lon", "pressure", "wind", "rmw"]
_UNUSED_COLUMNS = ["category", "landfall", "distance"]
_COLUMN_COUNT = len(_USED_COLUMNS + _UNUSED_COLUMNS)
_TIMESTAMP_INDEX = 2
_MAX_COUNTER_VALUES = {"year": 10**7, "month": 12, "number": 999, "step": 10**4, "basin": 5}
_BASIN_CODES = np.array(STORM_BASINS, object)
_TIME_STEP_S = 3 * 3600
_MAX_PREAMBLE_LINES = 6


@dataclass(frozen=True)
class StormReader(TimeFormatSettings):
    """STORM catalogues: 13 columns with no header, or 14 with a timestamp."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return _find_first_fix(file) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        first_fix = _find_first_fix(file) or Header([])
        keys = _USED_COLUMNS.copy()
        if parse_number(first_fix.names[_TIMESTAMP_INDEX]) is None:
            keys.insert(_TIMESTAMP_INDEX, "time")
        preamble = [line.strip() for line in file.head.split("\n")[: first_fix.line - 1]]
        file.context.warn_rows(1 + np.flatnonzero(preamble), "above the first fix; dropped")
        header = replace(first_fix, names=[*keys, *_UNUSED_COLUMNS], line=first_fix.line - 1, next_row=[])
        blocks = read_cells(file, header, {key: index for index, key in enumerate(keys)}, _USED_COLUMNS)
        year_count = _read_last_year(file) + 1
        for cells in chunk_by_storm(blocks, "year"):
            is_empty = cells.is_blank("year") & cells.is_blank("lat")
            yield self._parse_rows(cells[~is_empty], year_count)

    def _parse_rows(self, cells: Cells, year_count: int) -> Rows:
        counters = np.array([cells.parse_numbers(key) for key in _MAX_COUNTER_VALUES])
        max_values = np.array(list(_MAX_COUNTER_VALUES.values()))[:, None]
        is_valid = ((counters == np.floor(counters)) & (counters >= 0) & (counters <= max_values)).all(axis=0)
        cells.warn_rows(~is_valid, "no valid year, month, storm number, step and basin; dropped")
        cells = cells[is_valid]
        year, month, number, step, basin = counters[:, is_valid].astype(np.int64)
        storm_key = (year * len(_BASIN_CODES) + basin) * 1000 + number
        _, first_rows, storm_index = np.unique(storm_key, return_index=True, return_inverse=True)
        restart_rows = np.flatnonzero(np.diff(year) < 0) + 1
        if len(restart_rows) and (step == 0).sum() > len(first_rows) + 1:
            cause = "the years start again here: pass catalogues as separate files, and their years add up"
            raise cells.context.create_error(cause, cells.line_numbers[restart_rows[0]])
        if "time" in cells:
            time = self.parse_times(cells, "time", storm_index)
        else:  # The published layout has no day, so each storm starts on the first of its month.
            time = compose_datetimes(NOMINAL_YEAR, month[first_rows][storm_index], 1, step * _TIME_STEP_S)
        fixes = {
            "time": time,
            "lat": cells.parse_numbers("lat"),
            "lon": cells.parse_numbers("lon"),
            "wind_kt": cells.parse_numbers("wind") / STORM_TEN_MINUTE_FACTOR / MS_PER_KT,
            "pressure_hpa": cells.parse_numbers("pressure"),
            "rmw_km": cells.parse_numbers("rmw"),
        }
        basin_codes = _BASIN_CODES[basin[first_rows]]
        id_parts = zip(basin_codes, year[first_rows], number[first_rows], strict=True)
        storms = {
            "storm_id": np.array(["{}-{}-{}".format(*parts) for parts in id_parts], object),
            "basin": basin_codes,
            "season": year[first_rows] + 1,
            "year": year[first_rows] + 1,
        }
        metadata = {"years": max(year_count, year.max(initial=0) + 1)}
        return Rows(storm_index, storms, fixes, cells.line_numbers, metadata)


def _find_first_fix(file: TrackFile) -> Header | None:
    """The first line of 13 numbers that can be a fix, as a header; None if column titles precede it."""
    leading_lines = file.head.split("\n", _MAX_PREAMBLE_LINES)[:_MAX_PREAMBLE_LINES]
    file_start = replace(file, head="\n".join(leading_lines))
    first_fix = find_header(file_start, _is_fix_row)
    return first_fix if first_fix is not None and find_position_header(file_start, {}) is None else None


def _is_fix_row(row: list[str]) -> bool:
    if len(row) < _COLUMN_COUNT:
        return False
    texts = [
        text for index, text in enumerate(row) if text and not (index == _TIMESTAMP_INDEX and ":" in text)
    ]
    numbers = [parse_number(text.lower()) for text in texts]
    if len(numbers) != _COLUMN_COUNT or None in numbers:
        return False
    values = dict(zip(_USED_COLUMNS, numbers, strict=False))
    return values["month"] in range(1, 13) and values["basin"] in range(len(_BASIN_CODES))


def _read_last_year(file: TrackFile) -> int:
    """The format does not state its number of years, and the first chunk already needs it."""
    years = re.findall(r'[\r\n][ "]*([0-9]{1,7})\b', file.read_tail_text())
    return max(map(int, years), default=0)
