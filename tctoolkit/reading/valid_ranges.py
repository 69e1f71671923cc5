"""The physically possible range and the conventional fill values of each column."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.reading.context import ParseContext
from tctoolkit.runtime.arrays import BoolArray, FloatArray

SWAPPED_AXES_HINT = "are latitude and longitude swapped?"
SWAPPED_AXES_SETTING = "columns=lat=NAME,lon=NAME"

_ALL_NINES_FILL_VALUES = (
    999,
    999.9,
    999.99,
    9999,
    9999.9,
    9999.99,
    99_999,
    99_999.9,
    999_999,
    9_999_999,
    99_999_999,
)
_INTEGER_LIMITS = (2**15 - 1, 2**15, 2**16 - 1)
_NEGATIVE_FILL_VALUES = tuple(-value for value in (*_ALL_NINES_FILL_VALUES, *_INTEGER_LIMITS, 888, 8888))
_SMALL_FILL_VALUES = (-1, -9, -9.9, -99, -99.9, -99.99)
_LARGE_FILL_VALUES = (*_ALL_NINES_FILL_VALUES, *_INTEGER_LIMITS)
_MIN_FLOAT_FILL_MAGNITUDE = 1e9


@dataclass(frozen=True)
class ValidRange:
    """The possible values of one quantity.

    Attributes
    ----------
    value_template
        Describes a value in a message, with `{}` for the number.
    minimum, maximum
        Inclusive bounds, in the unit of the column of `Tracks`.
    fill_values
        Values that mean "missing" for this quantity, besides those that do for every quantity.
    question, setting
        The likely cause of a value out of range, and the reader's setting that corrects it.
    """

    value_template: str
    minimum: float
    maximum: float
    fill_values: tuple[float, ...] = (*_SMALL_FILL_VALUES, *_LARGE_FILL_VALUES)
    question: str = ""
    setting: str = ""

    def mask_fill_values(self, values: FloatArray) -> FloatArray:
        """Replace the fill values among `values` with NaN."""
        magnitude = np.abs(values)
        is_fill = np.isfinite(values) & (magnitude >= _MIN_FLOAT_FILL_MAGNITUDE)
        # In single precision, since a binary file stores -999.9 as -999.90002.
        rounded = np.where(magnitude < _MIN_FLOAT_FILL_MAGNITUDE, values, np.nan).astype(np.float32)
        is_fill |= np.isin(rounded, np.array(self.fill_values + _NEGATIVE_FILL_VALUES, np.float32))
        return np.where(is_fill, np.nan, values) if is_fill.any() else values

    def is_outside(self, values: FloatArray) -> BoolArray:
        """Mark the `values` that are out of range. NaN is not marked."""
        return (values < self.minimum) | (values > self.maximum)

    def format_error(self, value: float, context: ParseContext) -> str:
        """Describe an impossible `value` of the source in `context`."""
        advice = format_advice(self.question, self.setting, context)
        return f"a {self.value_template.format(f'{value:.6g}')} is impossible{advice}"


# 999 hPa and 99,999.9 Pa are real pressures.
_LARGE_PRESSURE_FILL_VALUES = tuple(
    value for value in _LARGE_FILL_VALUES if value > 1000 and value != 99_999.9
)
_PRESSURE_RANGE = ValidRange(
    "pressure of {} hPa", 800, 1100, (0, *_SMALL_FILL_VALUES, *_LARGE_PRESSURE_FILL_VALUES)
)
VALID_RANGES = {
    "lat": ValidRange(
        "latitude of {}",
        -90,
        90,
        (-99, -99.9, -99.99, *_LARGE_FILL_VALUES),
        SWAPPED_AXES_HINT,
        SWAPPED_AXES_SETTING,
    ),
    "lon": ValidRange("longitude of {}", -360, 540, _LARGE_FILL_VALUES),
    "wind_kt": ValidRange(
        "wind of {} kt", 0, 250, question="is the header's unit right?", setting="wind_unit=UNIT"
    ),
    "pressure_hpa": _PRESSURE_RANGE,
    "env_pressure_hpa": _PRESSURE_RANGE,
    "rmw_km": ValidRange(
        "radius of maximum wind of {} km", 1e-9, 2000, (0, *_SMALL_FILL_VALUES, *_LARGE_FILL_VALUES)
    ),
    "position_error_km": ValidRange("position error of {} km", 0, np.inf),
}


def format_advice(question: str, setting: str, context: ParseContext) -> str:
    """Format a parenthesis with `question` and `setting`; empty for a file that the user cannot correct."""
    if context.is_published or not question:
        return ""
    return (
        f" ({question} See {context.format_setting_hint(setting)})"
        if context.reader_name
        else f" ({question})"
    )
