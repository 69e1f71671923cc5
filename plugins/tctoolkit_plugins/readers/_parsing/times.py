"""Parsing of one column of dates and times, and vectorized date arithmetic."""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from tctoolkit import setting
from tctoolkit.reading import quote_text
from tctoolkit.runtime import DatetimeArray, FloatArray, IntArray
from tctoolkit.tracks import MAX_FIX_GAP
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.number_formats import parse_number
from tctoolkit_plugins.readers._parsing.value_parsers import ParsedDatetime, parse_datetime

NOMINAL_YEAR = 2001
"""The calendar year of simulated storms' times."""

_NOT_A_TIME = np.datetime64("NaT", "s")
_EXCEL_DAYS_BEFORE_1970 = 25_569
_MAX_OFFSET_S = 2.5e11


@dataclass(frozen=True)
class TimeFormatSettings:
    """The setting for files that a spreadsheet may have saved, and the parser that applies it."""

    time_format: str | None = setting(
        None, "day-first, month-first, excel (day numbers), unix (seconds), or a pattern such as %d/%m/%y."
    )

    def parse_times(
        self, cells: Cells, key: str, storm_index: IntArray, reference_year: FloatArray | None = None
    ) -> DatetimeArray:
        """Parse one column of dates, each with an optional time of day.

        Parameters
        ----------
        cells, key
            The column.
        storm_index : IntArray of shape (n_rows,)
            Each row's storm. The continuity of storms may decide the order of day and month.
        reference_year : FloatArray of shape (n_rows,), optional
            Each row's approximate year, which decides the century of a two-digit year.

        Returns
        -------
        DatetimeArray of shape (n_rows,)
            NaT for a blank cell.
        """
        if pa.types.is_timestamp(cells.table[key].type):
            return _round_to_seconds(cells.table[key].to_numpy())
        codes, texts = cells.encode_dictionary(key)
        if self.time_format is None:
            with suppress(pa.ArrowInvalid):
                iso_times = pa.array([text or None for text in texts], pa.string()).cast(pa.timestamp("ms"))
                return _round_to_seconds(iso_times.to_numpy(zero_copy_only=False))[codes]
        if not any(self._parse_cell(text.strip().lower()) for text in texts):
            # An unknown format is an error even in a published file.
            cells = replace(cells, context=replace(cells.context, is_published=False))
        hint = self._format_hint(cells, "PATTERN|excel|unix")
        error_template = f"{{}} is not a date and time in a known format (use {hint})"
        components = cells.parse_column(key, self._parse_cell, error_template, len(ParsedDatetime._fields))
        year, month, day, seconds, is_order_ambiguous = components.T
        year = _expand_two_digit_years(cells, year, reference_year)
        time = compose_datetimes(year, month, day, seconds)
        if (is_order_ambiguous == 1).any():
            month_first = np.where(
                is_order_ambiguous == 1, compose_datetimes(year, day, month, seconds), time
            )
            if not self._is_day_first(cells, key, time, month_first, storm_index):
                month, day = np.where(is_order_ambiguous == 1, (day, month), (month, day))
                time = month_first
            if self.time_format is None:
                swapped = compose_datetimes(year, day, month, seconds)
                hint = self._format_hint(cells, "day-first|month-first")
                _check_one_date_order(cells, key, time, swapped, storm_index, hint)
        if (is_invalid := np.isnat(time) & ~np.isnan(year)).any():
            cells.reject_rows(
                is_invalid, f"there is no such date as {quote_text(texts[codes[is_invalid][0]])}"
            )
        return time

    def _format_hint(self, cells: Cells, values: str) -> str:
        return cells.context.format_setting_hint(f"time_format={values}")

    def _parse_cell(self, text: str) -> ParsedDatetime | None:
        if self.time_format in ("excel", "unix") and (number := parse_number(text)) is not None:
            if self.time_format == "unix":
                return ParsedDatetime(1970, 1, 1, number)
            # A day number has too few digits to resolve seconds.
            return ParsedDatetime(1970, 1, 1, 60 * np.round((number - _EXCEL_DAYS_BEFORE_1970) * 1440))
        if self.time_format is not None and "%" in self.time_format:
            with suppress(ValueError, OverflowError, re.error):
                time = datetime.strptime(text.upper(), self.time_format)
                return ParsedDatetime(1970, 1, 1, calendar.timegm(time.utctimetuple()))
        return parse_datetime(text)

    def _is_day_first(
        self,
        cells: Cells,
        key: str,
        day_first: DatetimeArray,
        month_first: DatetimeArray,
        storm_index: IntArray,
    ) -> bool:
        """The order is known if only one gives valid dates, or only one keeps every storm continuous."""
        differs = day_first.view(np.int64) != month_first.view(np.int64)
        if self.time_format in ("day-first", "month-first") or not differs.any():
            return self.time_format != "month-first"
        is_valid = [not np.isnat(time[differs]).any() for time in (day_first, month_first)]
        if is_valid[0] != is_valid[1]:
            return is_valid[0]
        is_continuous = [
            split_at_gaps(storm_index, time).max() == storm_index.max() for time in (day_first, month_first)
        ]
        example_lines = cells.line_numbers[differs][:1]
        if all(is_valid) and is_continuous[0] != is_continuous[1]:
            order = "day" if is_continuous[0] else "month"
            cells.context.warn_rows(
                example_lines, f"dates are read {order} first, which keeps storms continuous"
            )
            return bool(is_continuous[0])
        example = quote_text(cells.get_text(key)[differs][0])
        hint = self._format_hint(cells, "day-first|month-first")
        raise cells.context.create_error(
            f"dates such as {example} may be day or month first: use {hint}", example_lines[0]
        )


def compose_datetimes(
    year: ArrayLike, month: ArrayLike, day: ArrayLike, seconds: ArrayLike = 0
) -> DatetimeArray:
    """Compose times from their components.

    Parameters
    ----------
    year, month, day : scalars or arrays of shape (n,)
        Gregorian dates.
    seconds : scalar or array of shape (n,)
        From the start of each day.

    Returns
    -------
    DatetimeArray of shape (n,)
        NaT where the date does not exist.
    """
    components = np.array(np.broadcast_arrays(year, month, day), float)
    is_in_range = (components >= [[0], [1], [1]]) & (components <= [[9999], [12], [31]])
    is_valid = (is_in_range & (components == np.floor(components))).all(axis=0)
    years, months, days = np.where(is_valid, components, 1).astype(np.int64)
    month_start = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
    date = month_start.astype("datetime64[D]") + (days - 1)
    is_valid &= date < month_start + np.timedelta64(1, "M")
    return add_seconds(np.where(is_valid, date, _NOT_A_TIME), seconds)


def add_seconds(time: DatetimeArray, seconds: ArrayLike) -> DatetimeArray:
    """Add rounded `seconds` to `time`. The result is NaT where they are NaN or exceed about 8,000 years."""
    rounded = np.round(np.asarray(seconds, float))
    offset = np.where(np.abs(rounded) < _MAX_OFFSET_S, rounded, np.nan).astype("timedelta64[s]")
    return np.asarray(time + offset)


def add_century(year: FloatArray, pivot_year: int) -> FloatArray:
    """Expand each two-digit `year` to the first such year from `pivot_year` on. Other years are unchanged."""
    return np.where(year < 100, pivot_year + (year - pivot_year) % 100, year)


def parse_datetime_digits(digits: FloatArray) -> DatetimeArray:
    """Convert numbers of the form YYYYMMDDHHMM to times, with NaT for an invalid one."""
    digits = np.where((digits > 1e11) & (digits < 1e12), digits, 0).astype(np.int64)
    month, day, hour, minute = (digits // 10**power % 100 for power in (6, 4, 2, 0))
    seconds = np.where((hour < 24) & (minute < 60), hour * 3600 + minute * 60, np.nan)
    return compose_datetimes(digits // 10**8, month, day, seconds)


def split_at_gaps(group_key: IntArray, time: DatetimeArray, max_gap: ArrayLike = MAX_FIX_GAP) -> IntArray:
    """Number the storms, starting a new one wherever a key recurs after a long gap.

    Parameters
    ----------
    group_key, time : arrays of shape (n_rows,)
        Each row's label, as an integer, and its time. Rows may be in any order.
    max_gap : timedelta64, scalar or array of shape (n_rows,)
        The longest gap before a row that continues its storm.

    Returns
    -------
    IntArray of shape (n_rows,)
        Storm indices from 0, in order of key and then time.
    """
    order = np.lexsort((time, group_key))
    is_long_gap = np.diff(time[order]) > np.broadcast_to(max_gap, len(time))[order[1:]]
    storm_index = np.zeros(len(group_key), np.int64)
    storm_index[order[1:]] = np.cumsum((np.diff(group_key[order]) != 0) | is_long_gap)
    return storm_index


def _check_one_date_order(
    cells: Cells, key: str, time: DatetimeArray, swapped: DatetimeArray, storm_index: IntArray, hint: str
) -> None:
    """A spreadsheet in another locale swaps day and month where both are at most 12, which splits storms."""

    def count_segments(candidate: DatetimeArray) -> IntArray:
        first_rows = np.unique(split_at_gaps(storm_index, candidate), return_index=True)[1]
        return np.bincount(storm_index[first_rows])

    repaired = np.where(np.isnat(swapped), time, swapped)
    is_mixed = (
        (count_segments(repaired) < count_segments(time))[storm_index] & (repaired != time) & ~np.isnat(time)
    )
    if is_mixed.any():
        raise cells.context.create_error(
            f"dates such as {quote_text(cells.get_text(key)[is_mixed][0])} fit their storm only with day and "
            "month swapped, so the file may mix both orders: "
            f"correct the dates, or confirm one order with {hint}",
            cells.line_numbers[is_mixed][0],
        )


def _expand_two_digit_years(cells: Cells, year: FloatArray, reference_year: FloatArray | None) -> FloatArray:
    if not (is_two_digit := year < 0).any():
        return year
    reference = np.full(len(year), np.nan) if reference_year is None else np.clip(reference_year, 0, 9999)
    full_year = year + 100 * np.round((reference - year) / 100)
    if (is_ambiguous := is_two_digit & ~(np.abs(full_year - reference) <= 1)).any():
        hint = cells.context.format_setting_hint("time_format='%d/%m/%y %H:%M'")
        cause = f"the date has a two-digit year: write it in full, or name the format, as in {hint}"
        raise cells.context.create_error(cause, cells.line_numbers[is_ambiguous][0])
    return np.where(is_two_digit, full_year, year)


def _round_to_seconds(time: DatetimeArray) -> DatetimeArray:
    if time.dtype == _NOT_A_TIME.dtype:
        return time
    return (time + np.timedelta64(500, "ms")).astype(_NOT_A_TIME.dtype)
