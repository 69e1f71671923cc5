"""The reader of CIRA's Extended Best Track (Demuth et al. 2006), in its old and new layouts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tctoolkit.reading import (
    WIND_RADII,
    RadiiSettings,
    Rows,
    TrackFile,
    convert_radius_to_km,
    make_ids_unique,
    normalize_storm_name,
    take_last_label,
)
from tctoolkit.runtime import FloatArray
from tctoolkit.tracks import classify_wind
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.record_lines import has_matching_line, match_lines
from tctoolkit_plugins.readers._parsing.times import parse_datetime_digits

# The old layout's ids have a two-digit year. Wind radii follow in three groups of four abutting fields.
_RECORD_PATTERN = (
    r"(?P<id>[A-Z]{2}\d{4}(?:\d\d)?)\s+(?P<name>.*?)\s*(?P<month_day_hour>\d{6})\s+(?P<year>\d{4})"
    r"\s+(?P<lat>-?\d+\.\d+)\s+(?P<lon_west>-?\d+\.\d+)\s+(?P<wind>-?\d+)\s+(?P<pressure>-?\d+)"
    r"\s+(?P<rmw>-?\d+)\s+-?\d+\s+(?P<env_pressure>-?\d+)\s+(?P<roci>-?\d+)"
    r"\s(?P<radii>[-\d\s]*)(?P<type>[*A-Z?]?)"
)
_RADIUS_WIDTH, _RADII_GROUP_WIDTH = 3, 13
_STATUS_BY_TYPE = {"E": "EX", "W": "WV", "L": "LO", "D": "DB"}


@dataclass(frozen=True)
class ExtendedBestTrackReader(RadiiSettings):
    """The Extended Best Track, which adds storm size to HURDAT2 from 1988."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` starts with Extended Best Track records."""
        return has_matching_line(file, _RECORD_PATTERN)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file`. Storms get ATCF ids with four-digit years."""
        (cells,) = match_lines(file, [_RECORD_PATTERN])
        year, wind_kt = cells.parse_numbers("year"), cells.parse_numbers("wind")
        storm_index, labels = cells.factorize_labels("id", str.upper)
        first_year = year[np.unique(storm_index, return_index=True)[1]]
        short_season = np.array([int(label[-2:]) for label in labels])
        seasons = (short_season + 100 * np.round((first_year - short_season) / 100)).astype(np.int64)
        ids = [f"{label[:4]}{season}" for label, season in zip(labels, seasons, strict=True)]
        storms = {
            "storm_id": make_ids_unique(ids),
            "name": take_last_label(storm_index, cells.get_text("name", normalize_storm_name), len(ids)),
            "season": seasons,
        }
        fixes = {
            "time": parse_datetime_digits((year * 10**6 + cells.parse_numbers("month_day_hour")) * 100),
            "lat": cells.parse_numbers("lat"),
            "lon": -cells.parse_numbers("lon_west"),
            "wind_kt": wind_kt,
            "pressure_hpa": cells.parse_numbers("pressure"),
            "status": _parse_status(cells, wind_kt),
            "rmw_km": convert_radius_to_km(cells.parse_numbers("rmw")),
            "env_pressure_hpa": cells.parse_numbers("env_pressure"),
            **(_parse_wind_radii(cells) if self.radii else {}),
        }
        yield Rows(storm_index, storms, fixes, cells.line_numbers)


def _parse_status(cells: Cells, wind_kt: FloatArray) -> NDArray[Any]:
    """Convert the storm type, of which * (tropical) and S (subtropical) depend on the wind."""
    storm_type, category = cells.get_text("type", str.upper), classify_wind(wind_kt)
    tropical_status = np.select([category < 0, category == 0], ["TD", "TS"], "HU")
    subtropical_status = np.where(category < 0, "SD", "SS")
    other_status = cells.get_text("type", lambda code: _STATUS_BY_TYPE.get(code.upper(), ""))
    return np.select(
        [storm_type == "*", storm_type == "S"], [tropical_status, subtropical_status], other_status
    )


def _parse_wind_radii(cells: Cells) -> dict[str, FloatArray]:
    columns = {}
    for index, name in enumerate(WIND_RADII):
        group, quadrant = divmod(index, 4)
        start = group * _RADII_GROUP_WIDTH + quadrant * _RADIUS_WIDTH
        columns[name] = pc.utf8_slice_codeunits(cells.table["radii"], start, start + _RADIUS_WIDTH)
    radius_cells = replace(cells, table=pa.table(columns))
    radii_km = {f"{name}_km": convert_radius_to_km(radius_cells.parse_numbers(name)) for name in WIND_RADII}
    roci_nmi = cells.parse_numbers("roci")
    return radii_km | {"roci_km": convert_radius_to_km(np.where(roci_nmi > 0, roci_nmi, np.nan))}
