"""Tracks as the directory that CLIMADA's `TCTracks.from_netcdf` reads: a NetCDF file per storm."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import find_basin_code
from tctoolkit.runtime import HOUR, DatetimeArray, TctError, log_warning
from tctoolkit.tracks import KM_PER_NMI, Tracks, classify_wind, select_known_intensity

_DEFAULT_STEP_HOURS = 6.0
_MAX_STEM_LENGTH = 100
_MAX_START_YEAR = 9999
"""CLIMADA converts the first fix of each track to a `datetime`."""
_MAX_NANOSECOND_YEAR = 2261
"""Later dates decode to cftime objects, which are slower than datetime64[ns]."""
_DEFAULT_FIRST_YEAR = 2001
_DAY = np.timedelta64(1, "D")


class ClimadaWriter:
    """A directory for CLIMADA's TCTracks.from_netcdf."""

    suffix: ClassVar[str] = ""
    requires_wind: ClassVar[bool] = True
    allows_new_columns: ClassVar[bool] = True

    def write(self, chunks: Iterable[Tracks], path: Path) -> None:
        """Write one NetCDF file per storm of `chunks` into the directory `path`."""
        from tctoolkit.tracks import serialize_metadata

        path.mkdir(exist_ok=True)
        storm_numbers = count(1)
        calendar = None
        for tracks in map(select_known_intensity, chunks):
            if calendar is None and tracks.years is not None:
                calendar = _CatalogueCalendar(tracks.years)
            variables, categories = _build_variables(tracks), classify_wind(tracks.peak_wind_kt)
            for storm_index, (start, stop) in enumerate(pairwise(tracks.offsets)):
                storm_id, number = tracks.storm_id[storm_index], next(storm_numbers)
                attributes = {
                    "max_sustained_wind_unit": "kn",
                    "central_pressure_unit": "mb",
                    "sid": storm_id,
                    "name": tracks.storms["name"][storm_index] or storm_id,
                    "data_provider": "tctoolkit",
                    "id_no": number,
                    "orig_event_flag": int(tracks.years is None),
                    "category": categories[storm_index],
                    **{
                        name: tracks.storms[name][storm_index]
                        for name in ("season", "year")
                        if name in tracks.storms
                    },
                    **serialize_metadata(tracks),
                }
                # The id is user text. The number makes file names unique, and preserves the storm order.
                stem = re.sub(r"[^A-Za-z0-9_-]", "_", storm_id)[:_MAX_STEM_LENGTH]
                storm_variables = {name: values[start:stop] for name, values in variables.items()}
                storm_path = path / f"{number:07d}_{stem}.nc"
                if calendar is not None:
                    storm_variables["time"] = calendar.assign_dates(
                        storm_variables["time"], attributes.get("year", 1), storm_path
                    )
                _write_storm(storm_variables, attributes, storm_path)
        if calendar is not None:
            calendar.extend_to_span()


@dataclass
class _CatalogueCalendar:
    """Dates that span exactly `years` calendar years.

    `TropCyclone.frequency_from_tracks` gives each event 1 / (latest year - earliest year + 1).
    """

    years: int
    _earliest_storms: list[tuple[np.datetime64, Path]] = field(default_factory=list)
    _latest_storms: list[tuple[bool, np.datetime64, Path]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.years > _MAX_START_YEAR + 1:
            raise TctError(
                f"the catalogue has {self.years:,} years, and CLIMADA's dates span at most "
                f"{_MAX_START_YEAR + 1:,}: use the format 'storm', and set the event frequency in CLIMADA"
            )
        fits_nanoseconds = _DEFAULT_FIRST_YEAR + self.years - 1 <= _MAX_NANOSECOND_YEAR
        self.first_year = _DEFAULT_FIRST_YEAR if fits_nanoseconds else 1
        self.last_year = self.first_year + self.years - 1

    def assign_dates(self, time: DatetimeArray, simulated_year: int, path: Path) -> DatetimeArray:
        """Shift `time`, the times of the storm stored at `path`, into `simulated_year`."""
        time = self._shift_to_year(time, min(self.first_year + simulated_year - 1, _MAX_START_YEAR))
        self._earliest_storms = sorted([*self._earliest_storms, (time[0], path)])[:2]
        self._latest_storms = [max([*self._latest_storms, (len(time) > 1, time[0], path)])]
        return time

    def extend_to_span(self) -> None:
        """Move the earliest storm to the first year and the latest to the last, since those may be empty."""
        from netCDF4 import Dataset

        if len(self._earliest_storms) < 2:
            if self.years > 1:
                log_warning(
                    f"With fewer than 2 storms, set the frequency in CLIMADA to 1/{self.years} yourself."
                )
            return
        last_path = self._latest_storms[0][-1]
        first_path = next(path for _, path in self._earliest_storms if path != last_path)
        for path, year in ((first_path, self.first_year), (last_path, self.last_year)):
            with Dataset(path, "a") as file:
                time = np.asarray(file["time"][:]).astype("datetime64[s]")
                file["time"][:] = self._shift_to_year(time, year).astype(np.int64)

    def _shift_to_year(self, time: DatetimeArray, year: int) -> DatetimeArray:
        """Shift to `year`, keeping the month, day and hour unless the track would end after `last_year`."""
        if year > _MAX_START_YEAR:
            return np.asarray(time + (_get_year_start(year) - time[-1]))  # only the last fix is in `year`
        month = time[0].astype("datetime64[M]")
        new_month = month + (_get_year_start(year) - month.astype("datetime64[Y]"))
        time = time + (new_month.astype("datetime64[s]") - month)
        excess_days = (time[-1] - _get_year_start(self.last_year + 1)) // _DAY + 1
        return np.asarray(time - max(excess_days, 0) * _DAY)


def _get_year_start(year: int) -> np.datetime64:
    return np.datetime64(int(year) - 1970, "Y")


def _build_variables(tracks: Tracks) -> dict[str, NDArray[Any]]:
    step_hours = np.diff(tracks.time, prepend=tracks.time[:1]) / HOUR
    second_rows = np.minimum(tracks.first + 1, tracks.last)
    step_hours[tracks.first] = np.where(tracks.sizes > 1, step_hours[second_rows], _DEFAULT_STEP_HOURS)
    return {
        "time": tracks.time,
        "lat": tracks.lat,
        "lon": tracks.lon,
        "time_step": step_hours,
        "max_sustained_wind": tracks.wind_kt,
        "central_pressure": tracks.pressure_hpa,
        "environmental_pressure": tracks.fixes["env_pressure_hpa"],
        "radius_max_wind": tracks.fixes["rmw_km"] / KM_PER_NMI,
        "radius_oci": np.full(len(step_hours), np.nan),
        "basin": find_basin_code(tracks.lat, tracks.lon),
    }


def _write_storm(variables: dict[str, NDArray[Any]], attributes: dict[str, Any], path: Path) -> None:
    from netCDF4 import Dataset

    with Dataset(path, "w") as file:
        file.setncatts({**attributes, "coordinates": "lat lon"})
        file.createDimension("time", len(variables["time"]))
        for name, values in (variables | {"time": variables["time"].astype(np.int64)}).items():
            variable = file.createVariable(name, str if values.dtype.kind == "O" else values.dtype, ("time",))
            variable[:] = values
        file["time"].setncatts({"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian"})
