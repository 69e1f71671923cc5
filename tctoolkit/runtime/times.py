"""Parsing of the times that are passed as arguments."""

import re
from datetime import UTC, date, datetime

import numpy as np

from tctoolkit.runtime.errors import TctError

TimeLike = str | date | np.datetime64

_DATE_PATTERN = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d{8}")


def parse_time(time: TimeLike, parameter: str, alternative: str = "") -> np.datetime64:
    """Parse a time, to the second.

    Parameters
    ----------
    time
        An ISO 8601 or ATCF (YYYYMMDDHH) time. A time without an offset is UTC.
    parameter
        The parameter's name, for the error message.
    alternative
        Text that ends the error message, for a parameter that takes other values too.
    """
    text = str(time).strip().upper().removesuffix("UTC").strip()
    separated_text = re.sub(r"^(\d{8})(\d\d|\d{4})(Z?)$", r"\1T\2\3", text.replace("/", "-"))
    zero_padded_text = re.sub(r"(?<=[-+T ])\d(?!\d)", r"0\g<0>", separated_text)
    try:
        parsed = datetime.fromisoformat(zero_padded_text)
    except ValueError:
        raise TctError(f"{parameter}={time!r}: expected a time such as 2022-09-26T12{alternative}") from None
    return np.datetime64(parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed, "s")


def parse_period_end(time: TimeLike, parameter: str) -> np.datetime64:
    """Parse like `parse_time`, except that a date without a time of day means its last second."""
    parsed = parse_time(time, parameter)
    return parsed + np.timedelta64(86399, "s") if _DATE_PATTERN.fullmatch(str(time).strip()) else parsed
