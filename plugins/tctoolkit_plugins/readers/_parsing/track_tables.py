"""Conversion of a table of fixes to `Rows`, for CSV, Parquet, data frames and NetCDF trajectories alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit import setting
from tctoolkit.geo import BASIN_NAMES
from tctoolkit.reading import ParseContext, Rows, normalize_status, take_last_label
from tctoolkit.runtime import DatetimeArray, FloatArray, IntArray, create_unknown_name_error
from tctoolkit_plugins.readers._parsing import native_tables, storm_labels
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_matching import TRACK_ALIASES, match_columns
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout, parse_column_title
from tctoolkit_plugins.readers._parsing.measurements import UnitSettings, parse_coordinate
from tctoolkit_plugins.readers._parsing.number_formats import parse_number
from tctoolkit_plugins.readers._parsing.table_notes import find_wind_period_minutes
from tctoolkit_plugins.readers._parsing.time_columns import TimeColumnSettings
from tctoolkit_plugins.readers._parsing.times import NOMINAL_YEAR
from tctoolkit_plugins.readers._parsing.unread_columns import UNREAD_KEY_PREFIX, check_unread_columns

_STATUS_BY_DESCRIPTION = {
    "ET": "EX",
    "TROPICAL DEPRESSION": "TD",
    "TROPICAL STORM": "TS",
    "HURRICANE": "HU",
    "TYPHOON": "TY",
    "TROPICAL CYCLONE": "TC",
    "SUBTROPICAL DEPRESSION": "SD",
    "SUBTROPICAL STORM": "SS",
    "EXTRATROPICAL": "EX",
    "LOW": "LO",
    "OTHER LOW": "LO",
    "TROPICAL WAVE": "WV",
    "DISTURBANCE": "DB",
}


@dataclass(frozen=True)
class TableSettings(UnitSettings, TimeColumnSettings):
    """The settings that resolve a table's ambiguities, and the parser that applies them."""

    columns: str = setting("", "Columns to use, such as wind=usa_wind,time=when; wind= uses none.")

    @property
    def column_overrides(self) -> dict[str, str]:
        """The setting `columns` as a title for each quantity."""
        overrides = {}
        for assignment in filter(str.strip, self.columns.split(",")):
            quantity, _, title = assignment.partition("=")
            overrides[re.sub("_(kt|hpa|km)$", "", quantity.strip().lower())] = title.strip()
        if unknown_quantities := overrides.keys() - TRACK_ALIASES.keys():
            raise create_unknown_name_error(
                "quantity in the setting `columns`", min(unknown_quantities), TRACK_ALIASES
            )
        return overrides

    def build_layout(self, titles: Sequence[str], context: ParseContext) -> ColumnLayout:
        """Select the column of each quantity from `titles`, and report a bad header through `context`."""
        overrides = self.column_overrides
        if native_tables.is_native_layout(titles) and not set(overrides.values()) & set(titles):
            return native_tables.build_native_layout(titles)
        layout = match_columns(titles, TRACK_ALIASES, overrides, context)
        self.check_time_columns(layout, context)
        assigned_indices = {column.index for column in layout.values()}
        return layout | {
            f"{UNREAD_KEY_PREFIX}{index}": parse_column_title(index, title)
            for index, title in enumerate(titles)
            if title and index not in assigned_indices
        }

    def parse_rows(
        self,
        cells: Cells,
        layout: ColumnLayout,
        attributes: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
    ) -> Rows:
        """Parse a chunk of whole storms.

        Parameters
        ----------
        cells
            One row per fix, with the keys of `layout`.
        layout
            The result of `build_layout`.
        attributes
            The global attributes of a NetCDF file, as far as they are among `METADATA_KEYS`.
        notes
            Free text about the table, which may state its time zone and its wind's averaging period.

        Returns
        -------
        Rows
        """
        missing_quantities = {"wind", "pressure"} - layout.keys() - self.column_overrides.keys()
        cells, layout = check_unread_columns(cells, layout, missing_quantities)
        cells = _drop_non_fix_rows(cells, layout)
        stored_metadata = native_tables.read_metadata_columns(cells) | dict(attributes or {})
        metadata = native_tables.validate_metadata(stored_metadata, cells.context)
        is_catalogue = metadata["years"] is not None
        is_native = native_tables.is_native_layout(
            [*(column.title for column in layout.values()), *stored_metadata]
        )
        settings = replace(self, wind_minutes=1, utc_offset_hours=None) if is_native else self
        if "wind" in layout and not (layout["wind"].period_minutes or settings.wind_minutes):
            settings = replace(settings, wind_minutes=find_wind_period_minutes(notes, cells.context))
        if "track_type" in cells and not is_native:
            is_spur = cells.match_text("track_type", lambda text: "spur" in text.lower())
            cells.warn_rows(is_spur, "a spur, which duplicates part of another track; dropped")
            cells = cells[~is_spur]
        has_ids = is_native or storm_labels.has_storm_ids(cells, layout)
        if has_ids:
            storm_index, ids = storm_labels.group_by_id(cells, is_native=is_native)
        else:
            storm_index, ids = storm_labels.group_by_name(cells)

        season = _parse_seasons(cells)
        reference_year = np.full(len(cells), NOMINAL_YEAR) if is_catalogue else season
        time = settings.parse_table_times(cells, layout, storm_index, reference_year, notes)
        fixes: dict[str, NDArray[Any]] = {"time": time, "season": season}
        fixes |= {axis: parse_coordinate(cells, layout, axis, storm_index) for axis in ("lat", "lon")}
        fixes |= settings.parse_measurements(cells, layout)
        fixes |= native_tables.read_native_columns(cells) if is_native else _parse_categorical_columns(cells)
        if "interpolated" in cells:
            fixes["interpolated"] = cells.parse_booleans("interpolated")
        if "year" in cells and (is_native or is_catalogue or _has_simulated_years(cells, time)):
            fixes["year"] = _parse_simulated_years(cells)
            fixes["season"] = season if is_native else fixes["year"]

        if not is_native:
            storm_index, ids = storm_labels.split_reused_ids(cells, storm_index, ids, fixes, has_ids=has_ids)
        storms = {"storm_id": ids}
        if "name" in cells:
            names = storm_labels.get_labels(cells, "name", is_native=is_native)
            storms["name"] = take_last_label(storm_index, names, len(ids))
        return Rows(storm_index, storms, fixes, cells.line_numbers, metadata, is_native)


def _drop_non_fix_rows(cells: Cells, layout: ColumnLayout) -> Cells:
    """Drop empty rows silently, and footnotes and totals with a warning."""
    is_dropped = cells.is_blank("lat") & cells.is_blank("lon")
    time_key = next((key for key in ("time", "date", "day") if key in cells), None)
    if time_key and cells.context.is_text:
        is_dropped |= cells.is_blank(time_key)
    if is_dropped.any():
        dropped = cells[is_dropped]
        is_empty = np.all([dropped.is_blank(key) for key in layout], axis=0)
        dropped.warn_rows(~is_empty, "no time or no position; dropped")
    return cells[~is_dropped]


def _parse_seasons(cells: Cells) -> FloatArray:
    """A label such as 2018/19 becomes NaN, and the season is then derived from the first fix."""
    if "season" in cells and not cells.is_numeric("season"):
        codes, texts = cells.encode_dictionary("season")
        return np.array([parse_number(text.strip()) for text in texts], float)[codes]
    return cells.parse_numbers("season")


def _has_simulated_years(cells: Cells, time: DatetimeArray) -> bool:
    """Whether the column `year` differs from the calendar year on most rows."""
    calendar_year = np.where(np.isnat(time), np.nan, time.astype("datetime64[Y]").astype(float) + 1970)
    return bool(np.sum(np.abs(cells.parse_numbers("year") - calendar_year) > 1) > len(cells) / 2)


def _parse_simulated_years(cells: Cells) -> IntArray:
    year = cells.parse_numbers("year")
    is_valid = (year == np.floor(year)) & (year >= 0) & (year < 2**31)
    cells.reject_rows(~is_valid, "the year is not a whole number")
    return year.astype(np.int64)


def _parse_categorical_columns(cells: Cells) -> dict[str, NDArray[Any]]:
    """The basin, status and track type. An unknown value becomes empty."""

    def parse_basin(text: str) -> str:
        return code if (code := text.strip().upper()) in BASIN_NAMES else ""

    def parse_status(text: str) -> str:
        return _STATUS_BY_DESCRIPTION.get(text.strip().upper()) or normalize_status(text)

    def parse_track_type(text: str) -> str:
        return next((name for name in ("best", "extended") if text.strip().lower().startswith(name)), "")

    parsers = {"basin": parse_basin, "status": parse_status, "track_type": parse_track_type}
    return {key: cells.get_text(key, parser) for key, parser in parsers.items() if key in cells}
