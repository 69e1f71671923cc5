"""Parsers for one angle, date or time of day. Each takes stripped, lowercase text."""

import math
import re
from typing import NamedTuple

from tctoolkit_plugins.readers._parsing.number_formats import parse_number

_ANGLE_PATTERN = re.compile(
    r"(?P<prefix>[nsew]?) *(?P<degrees>[-+\d.,]+) *"
    r"""(?:° *(?:(?P<minutes>[\d.,]+) *['′] *(?:(?P<seconds>[\d.,]+) *(?:"|''|′′))?)?)? *"""
    r"(?P<suffix>[nsew]?)"
)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)
}
_TIME_OF_DAY_REGEX = (
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d+)?))?)?h? ?(?P<meridiem>[ap]m)? ?"
    r"(?:z|utc|gmt)? ?(?:(?P<zone_sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
# Spreadsheets and databases store a time of day on the epoch of their calendar.
_EPOCH_DATE_REGEX = r"(?:1899-12-3[01]|(?:30/12|12/30)/1899|1900-01-0[01]|1970-01-01)[ t]"
_TIME_OF_DAY_PATTERN = re.compile(rf"(?:{_EPOCH_DATE_REGEX})?{_TIME_OF_DAY_REGEX}", re.ASCII)
_FLOAT_SUFFIX_PATTERN = re.compile(r"(?<=\d{8})\.0$")
_DATETIME_PATTERNS = [
    re.compile(rf"{date_regex}(?:[t ,_]{separator_quantifier}{_TIME_OF_DAY_REGEX})?", re.ASCII)
    for date_regex, separator_quantifier in (
        (r"(?P<year>\d{4})[-/. ](?P<month>\d\d?|[a-z]+)[-/. ](?P<day>\d\d?)", "+"),
        (r"(?P<year>(?:1[89]|2[0-2])\d\d)(?P<month>\d\d)(?P<day>\d\d)", "*"),
        (r"(?P<day>\d\d?)(?P<ambiguous>[-/.])(?P<month>\d\d?)[-/.](?P<year>\d{4}|\d\d)", "+"),
        (r"(?P<day>\d\d?)[-/. ]*(?P<month>[a-z]+)[-/., ]*(?P<year>\d{4}|\d\d)", "+"),
        (r"(?P<month>[a-z]+)[-/. ]+(?P<day>\d\d?)[-/, ]+(?P<year>\d{4})", "+"),
    )
]


class ParsedDatetime(NamedTuple):
    """The components of a date and time, before the date is validated.

    Attributes
    ----------
    year
        A two-digit year is stored minus 100, so it is negative.
    month, day
        From 1.
    seconds
        From the start of that day in UTC.
    is_order_ambiguous
        Whether `day` and `month` may be swapped.
    """

    year: int
    month: float
    day: int
    seconds: float
    is_order_ambiguous: bool = False


def parse_angle(text: str, positive_letter: str, negative_letter: str) -> tuple[float, bool] | None:
    """Parse an angle to signed degrees and whether it has one of the hemisphere letters; None if invalid."""
    if (number := parse_number(text)) is not None:
        return (number, False) if math.isfinite(number) else None
    if not (match := _ANGLE_PATTERN.fullmatch(text)):
        return None
    degrees, minutes, seconds = (
        parse_number(match[name] or "0") for name in ("degrees", "minutes", "seconds")
    )
    if degrees is None or minutes is None or seconds is None or max(minutes, seconds) >= 60:
        return None
    letter, has_minus = match["prefix"] + match["suffix"], match["degrees"].startswith("-")
    if letter not in ("", positive_letter, negative_letter) or (has_minus and letter == positive_letter):
        return None
    magnitude = abs(degrees) + minutes / 60 + seconds / 3600
    return -magnitude if has_minus or letter == negative_letter else magnitude, bool(letter)


def parse_month(text: str) -> float | None:
    """Parse a month's number, or its English name or abbreviation; None if invalid."""
    return _MONTH_NUMBERS.get(text.rstrip(".")) or parse_number(text)


def parse_datetime(text: str) -> ParsedDatetime | None:
    """Parse a date with an optional time of day and UTC offset; None if it has no known format."""
    text = _FLOAT_SUFFIX_PATTERN.sub("", text)
    for pattern in _DATETIME_PATTERNS:
        if match := pattern.fullmatch(text):
            month, seconds = parse_month(match["month"]), _compute_utc_seconds(match)
            if month is None or seconds is None:
                return None
            year = int(match["year"]) - (100 if len(match["year"]) == 2 else 0)
            return ParsedDatetime(year, month, int(match["day"]), seconds, "ambiguous" in pattern.groupindex)
    return None


def is_time_of_day(text: str) -> bool:
    """Test whether `text`, in any letter case, has the format of a time of day without a date."""
    return bool(_TIME_OF_DAY_PATTERN.fullmatch(text.lower().removesuffix(".0")))


def parse_time_of_day_s(text: str) -> float | None:
    """Parse a time of day to seconds from midnight UTC; None if invalid."""
    return _compute_utc_seconds(match) if (match := _TIME_OF_DAY_PATTERN.fullmatch(text)) else None


def _compute_utc_seconds(match: re.Match[str]) -> float | None:
    group_names = ("hour", "minute", "second", "zone_hour", "zone_minute")
    hour, minute, second, zone_hour, zone_minute = (float(match[name] or 0) for name in group_names)
    if hour + minute / 60 > 24 or max(minute, second) >= 60 or zone_hour > 14:
        return None
    if match["meridiem"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match["meridiem"] == "pm" else 0)
    zone_offset_s = (zone_hour * 3600 + zone_minute * 60) * (-1 if match["zone_sign"] == "-" else 1)
    return hour * 3600 + minute * 60 + second - zone_offset_s
