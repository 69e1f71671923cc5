"""The reader of IBTrACS."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from tctoolkit import setting
from tctoolkit.files import get_cache_directory
from tctoolkit.geo import BASIN_NAMES
from tctoolkit.reading import (
    WIND_RADII,
    RadiiSettings,
    Rows,
    TrackFile,
    convert_radius_to_km,
    normalize_storm_name,
    read_tracks,
    take_last_label,
)
from tctoolkit.runtime import FloatArray, IntArray, TctError
from tctoolkit_plugins.readers._parsing.archives import fetch_cached_archive
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.times import TimeFormatSettings
from tctoolkit_plugins.readers.ibtracs.formats import is_ibtracs, read_ibtracs_cells
from tctoolkit_plugins.readers.ibtracs.intensity import PERIOD_MINUTES, Agency, select_intensity

Subset = Literal["ALL", "since1980", "last3years", "ACTIVE", "NA", "EP", "WP", "NI", "SI", "SP", "SA"]

_ARCHIVE_URL = (
    "https://www.ncei.noaa.gov/data/international-best-track-archive-for-climate-stewardship-ibtracs"
)
_MAX_CACHE_AGE_DAYS = 7
# Version 3 has the track types merge, split and other, which version 4 prefixes with spur.
_SPUR_PATTERN = re.compile("spur|^(merge|split|other)$", re.IGNORECASE)
_STATUS_BY_NATURE = {"TS": "TC", "SS": "SS", "ET": "EX", "DS": "DB"}


@dataclass(frozen=True)
class IbtracsReader(TimeFormatSettings, RadiiSettings):
    """NOAA's global best tracks, as CSV or NetCDF; the source `ibtracs` downloads them."""

    published: ClassVar[bool] = True
    agency: Agency = setting(
        "any", "Whose values to use. any: for each storm, the US agencies' or else the official one's."
    )
    subset: Subset = setting("ALL", "The part to download.")
    url: str = setting(f"{_ARCHIVE_URL}/v04r01/access/netcdf/", "The directory to download from.")

    def fetch(self) -> list[Path]:
        name = f"IBTrACS.{self.subset}.v04r01.nc"
        url, path = f"{self.url.rstrip('/')}/{name}", get_cache_directory("ibtracs") / name
        try:
            return [fetch_cached_archive(url, path, _MAX_CACHE_AGE_DAYS, read_tracks)]
        except TctError as error:
            raise TctError(f"{error}: get that file by other means and pass its path") from error

    def recognizes(self, file: TrackFile) -> bool:
        return is_ibtracs(file)

    def read(self, file: TrackFile) -> Iterator[Rows]:
        agencies = list(PERIOD_MINUTES) if self.agency == "any" else [self.agency]
        primary_agency = agencies[0]
        radius_keys = ("rmw", "roci", *WIND_RADII) if self.radii else ("rmw",)
        agency_keys = ["wind", "pres", "poci", *radius_keys]
        if self.agency != "any":
            agency_keys += ["lat", "lon"]
        numeric_keys = ["season", "lat", "lon"]
        numeric_keys += [f"{agency}_{key}" for agency in agencies for key in agency_keys]
        cells = read_ibtracs_cells(file, numeric_keys)
        if "track_type" in cells:
            cells = cells[~cells.match_text("track_type", _SPUR_PATTERN.search)]
        cells = self._select_agency_rows(cells[~cells.is_blank("sid")])

        storm_index, ids = cells.factorize_labels("sid")
        has_agency_position = f"{primary_agency}_lat" in cells and f"{primary_agency}_lon" in cells
        position_prefix = f"{primary_agency}_" if has_agency_position else ""
        season = cells.parse_numbers("season")
        time = self.parse_times(cells, "iso_time", storm_index, season)
        # NetCDF stores positions in single precision. One that overflows here is reported later.
        with np.errstate(over="ignore"):
            lat = np.round(cells.parse_degrees(f"{position_prefix}lat", "latitude"), 4)
            lon = np.round(cells.parse_degrees(f"{position_prefix}lon", "longitude"), 4)
        fixes: dict[str, NDArray[Any]] = {"time": time, "lat": lat, "lon": lon, "season": season}
        agency_index, intensity_columns = select_intensity(cells, agencies, storm_index, fixes)
        fixes |= intensity_columns
        fixes["status"] = _parse_status(cells, primary_agency)
        for key in radius_keys:
            fixes[f"{key}_km"] = convert_radius_to_km(_read_agency_values(cells, key, agencies, agency_index))
        fixes["env_pressure_hpa"] = _read_agency_values(cells, "poci", agencies, agency_index)
        if "basin" in cells:
            fixes["basin"] = cells.get_text(
                "basin", lambda text: text.strip() if text.strip() in BASIN_NAMES else ""
            )
        storms = {"storm_id": ids}
        if "name" in cells:
            storms["name"] = take_last_label(
                storm_index, cells.get_text("name", normalize_storm_name), len(ids)
            )
        yield Rows(storm_index, storms, fixes, cells.line_numbers if file.format == "text" else None)

    def _select_agency_rows(self, cells: Cells) -> Cells:
        if self.agency == "any":
            return cells
        agency_values = [cells.parse_numbers(f"{self.agency}_{key}") for key in ("lat", "wind", "pres")]
        if not (is_reported := np.asarray(~np.isnan(agency_values).all(axis=0))).any():
            hint = cells.context.format_setting_hint("agency")
            raise cells.context.create_error(
                f"it has no values of the agency {self.agency}: choose another with {hint}"
            )
        return cells[is_reported]


def _read_agency_values(
    cells: Cells, key: str, agencies: Sequence[str], agency_index: IntArray
) -> FloatArray:
    """The quantity `key` from each row's agency or, where that has none, from the first of `agencies`."""
    values = cells.parse_numbers(f"{agencies[0]}_{key}")
    for index, agency in enumerate(agencies):
        if index and f"{agency}_{key}" in cells:
            agency_values = cells.parse_numbers(f"{agency}_{key}")
            values = np.where((agency_index == index) & (agency_values > 0), agency_values, values)
    return values


def _parse_status(cells: Cells, agency: str) -> TextArray:
    status = np.full(len(cells), "", object)
    if "nature" in cells:
        status = cells.get_text("nature", lambda text: _STATUS_BY_NATURE.get(text.strip(), ""))
    if "usa_status" in cells and agency == "usa":
        status = np.where(cells.is_blank("usa_status"), status, cells.get_text("usa_status"))
    return status
