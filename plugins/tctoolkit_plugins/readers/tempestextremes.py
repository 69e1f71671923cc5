"""The reader of the text output of TempestExtremes' StitchNodes (its default format, "gfdl")."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tctoolkit import setting
from tctoolkit.reading import Rows, TrackFile
from tctoolkit.runtime import FloatArray, log_warning
from tctoolkit.tracks import MS_PER_KT
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.record_lines import (
    assign_fixes_to_headers,
    has_matching_line,
    match_lines,
)
from tctoolkit_plugins.readers._parsing.times import compose_datetimes

_HEADER_PATTERN = r"start\s+(?P<count>\d+)(?:\s+\d+){4}\s*$"
# One grid index on an unstructured grid and two on a regular one, the variables, and the time.
_FIX_PATTERN = (
    r"\d+\s+(?:\d+\s+)?(?P<variables>\S*\.\S*\s.*?)"
    r"\s+(?P<year>\d+)\s+(?P<month>\d+)\s+(?P<day>\d+)\s+(?P<hour>\d+)\s*$"
)
_USUAL_VARIABLES = ("lon", "lat", "slp", "wind")
_PRESSURE_RANGE_PA = (80_000, 110_000)
_WIND_RANGE_MS = (0, 130)


@dataclass(frozen=True)
class TempestExtremesReader:
    """Tracks that TempestExtremes' StitchNodes found in model output."""

    variables: str = setting(
        "", "The --in_fmt of StitchNodes, such as lon,lat,slp,wind,zs. Only these first four names are read."
    )

    published: ClassVar[bool] = False

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` has the `start` lines of this format."""
        return has_matching_line(file, _HEADER_PATTERN) and has_matching_line(file, _FIX_PATTERN)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Storms are numbered from 1, `wind` is in m/s, and `slp` is in Pa or hPa."""
        headers, cells = match_lines(file, [_HEADER_PATTERN, _FIX_PATTERN])
        storm_index = assign_fixes_to_headers(headers, cells)
        year, month, day, hour = map(cells.parse_numbers, ("year", "month", "day", "hour"))
        time = compose_datetimes(year, month, day, np.where(hour < 24, hour * 3600, np.nan))
        file.context.reject_rows(
            cells.line_numbers[np.isnat(time)], "no real calendar has this date and hour"
        )
        values = self._name_variables(_parse_variables(cells), file)
        fixes = {"time": time, "lat": values["lat"], "lon": values["lon"]}
        if "wind" in values:
            fixes["wind_kt"] = values["wind"] / MS_PER_KT
        if "slp" in values:
            fixes["pressure_hpa"] = values["slp"] / np.where(values["slp"] >= _PRESSURE_RANGE_PA[0], 100, 1)
        ids = np.array([str(number) for number in range(1, len(headers) + 1)], object)
        yield Rows(storm_index, {"storm_id": ids}, fixes, cells.line_numbers)

    def _name_variables(self, columns: list[FloatArray], file: TrackFile) -> dict[str, FloatArray]:
        """Name the columns by the setting or, if their values fit it, in the usual order."""
        hint = file.context.format_setting_hint("variables=lon,lat,slp,wind")
        if self.variables:
            names = [name.strip().lower() for name in self.variables.split(",")]
            if len(names) != len(columns) or not {"lon", "lat"} <= set(names):
                cause = f"it has {len(columns)} variables: name each, with lon and lat, as in {hint}"
                raise file.context.create_error(cause)
            values = dict(zip(names, columns, strict=True))
            if unread_names := [name for name in names if name not in _USUAL_VARIABLES]:
                log_warning(
                    f"{file.context.name}: not read, being neither slp nor wind: {', '.join(unread_names)}"
                )
            return values
        for column, (minimum, maximum) in zip(
            columns[2:], (_PRESSURE_RANGE_PA, _WIND_RANGE_MS), strict=False
        ):
            if ((column < minimum) | (column > maximum)).any():
                raise file.context.create_error(f"it does not name its {len(columns)} variables: see {hint}")
        values = dict(zip(_USUAL_VARIABLES, columns, strict=False))
        if len(columns) > 2:
            log_warning(
                f"{file.context.name}: its first variables are read as {','.join(values)}; see {hint}"
            )
        return values


def _parse_variables(cells: Cells) -> list[FloatArray]:
    fields = pc.ascii_split_whitespace(cells.table["variables"])
    field_counts = pc.list_value_length(fields).to_numpy()
    cause = f"the line does not have the {field_counts[0]} variables of the first fix"
    cells.context.reject_rows(cells.line_numbers[field_counts != field_counts[0]], cause)
    columns = {f"variable {index + 1}": pc.list_element(fields, index) for index in range(field_counts[0])}
    variable_cells = replace(cells, table=pa.table(columns))
    return [variable_cells.parse_numbers(key) for key in columns]
