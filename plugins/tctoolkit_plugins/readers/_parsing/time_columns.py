"""Assembly of UTC times from a table's columns for the date, the time of day and the zone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tctoolkit import setting
from tctoolkit.reading import ParseContext, quote_text
from tctoolkit.runtime import DatetimeArray, FloatArray, IntArray, log_warning
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_titles import ColumnLayout
from tctoolkit_plugins.readers._parsing.table_notes import (
    LOCAL_ZONE_PATTERN,
    find_local_time_note,
    parse_utc_offset_hours,
)
from tctoolkit_plugins.readers._parsing.times import TimeFormatSettings, add_seconds, compose_datetimes
from tctoolkit_plugins.readers._parsing.value_parsers import is_time_of_day, parse_month, parse_time_of_day_s

_DATE_COMPONENT_KEYS = ("year", "month", "day")
_ZONE_BEARING_KEYS = ("time", "date", "hour")
_UTC_PATTERN = re.compile(r"(?<![a-z])(utc?|gmt|z|zulu)(?![a-z])(?! ?[+-] ?0*[1-9])", re.IGNORECASE)
_FORMAT_WORD_PATTERN = re.compile(
    r"[ymdhsn]+|[ymd]+t[hms]+|(year|month|day|hour|hr|min(ute)?|sec(ond)?)s?|iso|[ap]m|utc|gmt"
)
_EXPLICIT_ZONE_PATTERN = re.compile(r":\d\d(\.\d+)? ?[+-]\d|\d ?(z|utc|gmt)", re.IGNORECASE)


@dataclass(frozen=True)
class TimeColumnSettings(TimeFormatSettings):
    """The setting for a table in local time, and the parser that applies it."""

    utc_offset_hours: float | None = setting(None, "How far a table's times are ahead of UTC.", ge=-14, le=14)

    def check_time_columns(self, layout: ColumnLayout, context: ParseContext) -> None:
        """Raise `TctError` if `layout` has no time, or a time whose title may name a zone other than UTC."""
        if not (layout.keys() & {"time", "date"} or layout.keys() >= set(_DATE_COMPONENT_KEYS)):
            hint = context.format_setting_hint("columns=time=NAME")
            raise context.create_header_error(f"it has no column of times: name one with {hint}")
        for title in [layout[key].title for key in _ZONE_BEARING_KEYS if key in layout]:
            if self.utc_offset_hours is None and _may_name_time_zone(title):
                raise context.create_header_error(_format_zone_error(title, context))

    def parse_table_times(
        self,
        cells: Cells,
        layout: ColumnLayout,
        storm_index: IntArray,
        reference_year: FloatArray,
        notes: Sequence[str],
    ) -> DatetimeArray:
        """Parse each row's time from one or several columns.

        Parameters
        ----------
        cells, layout
            The table.
        storm_index, reference_year : arrays of shape (n_rows,)
            As for `parse_times`.
        notes
            The table's title lines and footnotes, which may state its time zone.

        Returns
        -------
        DatetimeArray of shape (n_rows,)
            In UTC.
        """
        has_date = "date" in cells or all(key in cells for key in _DATE_COMPONENT_KEYS)
        has_time_of_day = has_date and "time" in cells and cells.match_text("time", is_time_of_day).any()
        if "time" in cells and not has_time_of_day:
            time = self.parse_times(cells, "time", storm_index, reference_year)
        elif "date" in cells:
            time = self.parse_times(cells, "date", storm_index, reference_year)
        else:
            time = _parse_date_components(cells)
        is_date_only = not (time[~np.isnat(time)].astype(np.int64) % 86_400).any()
        if is_date_only and has_time_of_day:
            time = add_seconds(time, _parse_time_of_day_column(cells, "time"))
        elif is_date_only and "hour" in cells:
            minutes = np.nan_to_num(cells.parse_numbers("minute"))
            cells.reject_rows((minutes < 0) | (minutes >= 60), "the minute is not 0 to 59")
            time = add_seconds(time, _parse_time_of_day_column(cells, "hour") + 60 * minutes)
        return self._convert_to_utc(cells, layout, time, notes)

    def _convert_to_utc(
        self, cells: Cells, layout: ColumnLayout, time: DatetimeArray, notes: Sequence[str]
    ) -> DatetimeArray:
        """An offset from `utc_offset_hours` or from `notes` applies only to times that state no zone."""
        is_local = np.full(len(cells), True)
        if "zone" in cells:
            is_local = ~cells.match_text("zone", _UTC_PATTERN.search)
            has_other_zone = is_local & ~cells.is_blank("zone")
            if self.utc_offset_hours is None and has_other_zone.any():
                cause = _format_zone_error(cells.get_text("zone")[has_other_zone][0], cells.context)
                raise cells.context.create_error(cause, cells.line_numbers[has_other_zone][0])
        offset_hours = self.utc_offset_hours
        zone_note = find_local_time_note(notes) if offset_hours is None else None
        if not (offset_hours or zone_note):
            return time
        for key in [key for key in _ZONE_BEARING_KEYS if key in cells]:
            is_local &= ~cells.match_text(key, _EXPLICIT_ZONE_PATTERN.search)
            is_local &= not _UTC_PATTERN.search(layout[key].title)
        if zone_note and is_local.any():
            if (offset_hours := parse_utc_offset_hours(zone_note)) is None:
                raise cells.context.create_error(_format_zone_error(zone_note, cells.context))
            log_warning(
                f"{cells.context.name}: times are converted from UTC{offset_hours:+g}, "
                f"as {quote_text(zone_note)} states"
            )
        return add_seconds(time, np.where(is_local, -3600 * (offset_hours or 0), 0))


def _may_name_time_zone(title: str) -> bool:
    """Zones have too many names to list, so any bracketed text but a date format counts as one."""
    if _UTC_PATTERN.search(title):
        return False
    if re.search(r"local|(utc|gmt) ?[+-]", title.lower()) or LOCAL_ZONE_PATTERN.search(title):
        return True
    bracketed_text = "".join(re.findall(r"[(\[].*", title.lower()))
    return not all(map(_FORMAT_WORD_PATTERN.fullmatch, re.findall(r"[^\W\d_]+", bracketed_text)))


def _format_zone_error(text: str, context: ParseContext) -> str:
    hint = context.format_setting_hint("utc_offset_hours=HOURS")
    return f"{quote_text(text)} suggests a time zone other than UTC: give the offset with {hint}"


def _parse_date_components(cells: Cells) -> DatetimeArray:
    year = cells.parse_numbers("year")
    month = cells.parse_column("month", parse_month, "{} is not a month")
    day = cells.parse_numbers("day")
    # Simulated years count from 0 or 1.
    if not ((year <= 1) | (year >= 100)).any():
        cells.reject_rows(year < 100, "the year has two digits: write it in full")
    time = compose_datetimes(year, month, day)
    cells.reject_rows(np.isnat(time) & ~np.isnan(year + month + day), "there is no such date")
    return time


def _parse_time_of_day_column(cells: Cells, key: str) -> FloatArray:
    """Seconds from midnight. Spreadsheets save 0600 as 600, so in such a column 15 means 00:15."""
    is_hhmm = cells.match_text(key, re.compile(r"\d{3,4}(\.0)?").fullmatch).any()

    def parse_cell(text: str) -> float | None:
        text = text.removesuffix(".0")
        if re.fullmatch(r"\d\d?\.(?!00)\d+", text):
            return None  # 12.30 may be 12:30 or 12.3 hours.
        return parse_time_of_day_s(text.zfill(4) if is_hhmm and text.isdecimal() else text)

    return cells.parse_column(key, parse_cell, "{} is not a time of day such as 18:30")
