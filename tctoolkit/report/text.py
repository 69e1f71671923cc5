"""Formatting of table cells, for the terminal and for reports."""

import math
from numbers import Integral, Real


def format_cell(value: object) -> str:
    """Format `value`: a float to at least three significant digits, and a missing value as a dash."""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        if math.isfinite(number):
            return f"{number:.0f}" if abs(number) >= 100 or number == 0 else f"{number:#.3g}".rstrip(".")
    return "–" if str(value) in ("None", "nan", "NaT", "<NA>") else str(value)
