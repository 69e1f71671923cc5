"""Tracks as STORM text (Bloemendaal et al. 2020): 13 columns, no header, a row every 3 hours."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import STORM_BASINS, compute_coast_distance_km, find_basin_code, is_land
from tctoolkit.runtime import log_warning
from tctoolkit.tracks import (
    MS_PER_KT,
    STORM_TEN_MINUTE_FACTOR,
    Tracks,
    classify_wind,
    find_covered_seasons,
    format_climate,
    resample_tracks,
    select_known_intensity,
)

_STEP_HOURS = 3
# STORM has no South Atlantic; the North Atlantic's code gives its readers the same ambient pressure.
_BASIN_NUMBERS = {code: number for number, code in enumerate(STORM_BASINS)} | {"SA": 1}


class StormWriter:
    """The text format of the STORM catalogues, with 10-minute winds in m/s."""

    suffix: ClassVar[str] = ".txt"
    requires_wind: ClassVar[bool] = True
    allows_new_columns: ClassVar[bool] = True

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write `chunks` to the text file `path`, resampled to 3-hour steps."""
        import pyarrow as pa
        from pyarrow import csv

        storm_counts_by_year: Counter[int] = Counter()
        with path.open("wb") as file:
            for chunk in _assign_years(iter(chunks)):
                columns = _build_columns(
                    resample_tracks(select_known_intensity(chunk), _STEP_HOURS), storm_counts_by_year
                )
                csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))


def _assign_years(chunks: Iterator[Tracks]) -> Iterable[Tracks]:
    """Number the covered seasons of observed tracks consecutively, which loads all chunks at once."""
    first_chunk = next(chunks)
    if first_chunk.climate:
        log_warning(f"STORM text does not store the climate. {format_climate(first_chunk.climate)}")
    if "year" in first_chunk.storms:
        return chain([first_chunk], chunks)
    observed = Tracks.concat([first_chunk, *chunks])
    sorted_tracks = observed.select(np.lexsort((observed.time[observed.first], observed.season)))
    return [
        sorted_tracks.with_storms(
            year=np.searchsorted(find_covered_seasons(sorted_tracks.season), sorted_tracks.season) + 1
        )
    ]


def _build_columns(tracks: Tracks, storm_counts_by_year: Counter[int]) -> dict[str, NDArray[Any]]:
    storm_numbers = np.zeros(len(tracks), int)
    for storm, year in enumerate(tracks.storms["year"].tolist()):
        storm_numbers[storm] = storm_counts_by_year[year]
        storm_counts_by_year[year] += 1
    first_rows, storm_index = tracks.first, tracks.storm_index
    is_over_land = is_land(tracks.lat, tracks.lon)
    basins = np.array(
        [_BASIN_NUMBERS[code] for code in find_basin_code(tracks.lat[first_rows], tracks.lon[first_rows])],
        int,
    )
    return {
        "year": tracks.storms["year"][storm_index] - 1,
        "month": tracks.time[first_rows].astype("datetime64[M]").astype(int)[storm_index] % 12 + 1,
        "number": storm_numbers[storm_index],
        "step": np.arange(len(storm_index)) - first_rows[storm_index],
        "basin": basins[storm_index],
        "lat": tracks.lat.round(3),
        "lon": (tracks.lon % 360).round(3),
        "pressure_hpa": tracks.pressure_hpa.round(2),
        "wind_ms": (tracks.wind_kt * MS_PER_KT * STORM_TEN_MINUTE_FACTOR).round(3),
        "rmw_km": tracks.fixes["rmw_km"].round(2),
        "category": classify_wind(tracks.wind_kt),
        "over_land": is_over_land.astype(int),
        "to_land_km": np.where(is_over_land, 0, compute_coast_distance_km(tracks.lat, tracks.lon)).round(1),
    }
