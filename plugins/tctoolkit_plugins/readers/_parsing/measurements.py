"""Conversion of a table's winds, pressures, radii and positions to the units of `Tracks`."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from tctoolkit import setting
from tctoolkit.reading import VALID_RANGES, WIND_RADII, convert_to_one_minute, quote_text
from tctoolkit.runtime import FloatArray, IntArray, TctError
from tctoolkit.tracks import KM_PER_NMI, MS_PER_KT
from tctoolkit_plugins.readers._parsing.cells import Cells
from tctoolkit_plugins.readers._parsing.column_matching import HEMISPHERE_KEY_PREFIX
from tctoolkit_plugins.readers._parsing.column_titles import (
    AMBIGUOUS_UNIT,
    Column,
    ColumnLayout,
    normalize_words,
    parse_unit,
)

MEASUREMENT_COLUMNS: dict[str, str] = {
    "wind": "wind_kt",
    "pressure": "pressure_hpa",
    "env_pressure": "env_pressure_hpa",
    **{name: f"{name}_km" for name in ("rmw", "roci", "position_error", *WIND_RADII)},
}
"""The column of `Tracks` for each quantity."""

_KM_PER_MILE = 1.609344
_KT_PER_UNIT = {"kt": 1.0, "m/s": 1 / MS_PER_KT, "km/h": 1 / KM_PER_NMI, "mph": _KM_PER_MILE / KM_PER_NMI}
_KM_PER_UNIT = {"km": 1.0, "nmi": KM_PER_NMI, "mi": _KM_PER_MILE, "m": 1e-3}
_HPA_PER_UNIT = {"hPa": 1.0, "Pa": 0.01, "kPa": 10.0, "inHg": 33.8639}
_TEN_MINUTE_AGENCY_PATTERN = re.compile(r"\b(wmo|tokyo|jma|hko|kma|reunion|bom|nadi|wellington|pagasa)\b")
_NUMBER_WITH_UNIT_PATTERN = re.compile(r"([-\d.,]+) *([^\W\d_].*)")


@dataclass(frozen=True)
class UnitSettings:
    """The settings that supply the units which a table's header omits."""

    wind_unit: Literal["kt", "m/s", "km/h", "mph"] | None = setting(
        None, "The unit of a wind column whose title names none."
    )
    wind_minutes: int | None = setting(
        None, "The wind's averaging period, if its title names none; else 1.", ge=1, le=10
    )
    radius_unit: Literal["km", "nmi", "mi", "m"] | None = setting(
        None, "The unit of a radius column whose title names none."
    )

    def parse_measurements(self, cells: Cells, layout: ColumnLayout) -> dict[str, FloatArray]:
        """Parse each of `MEASUREMENT_COLUMNS` that `layout` has, to its name and unit in `Tracks`."""
        return {
            name: self._parse_measurement(cells, key, layout[key])
            for key, name in MEASUREMENT_COLUMNS.items()
            if key in layout
        }

    def _parse_measurement(self, cells: Cells, key: str, column: Column) -> FloatArray:
        cells, column = _extract_unit_from_cells(cells, key, column)
        values = cells.parse_numbers(key, column.title, expects_thousands=key.endswith("pressure"))
        # Wind radii have no range of their own: like position errors, they need only be non-negative.
        valid_range = VALID_RANGES.get(MEASUREMENT_COLUMNS[key], VALID_RANGES["position_error_km"])
        if key.endswith("pressure"):
            if column.unit == "hPa" and not valid_range.is_outside(values).any():
                return values
            return _convert_pressure_to_hpa(valid_range.mask_fill_values(values), column.unit)
        if column.unit == AMBIGUOUS_UNIT:
            raise _create_unit_error(cells, column)
        if key == "wind":
            factors, setting_name = _KT_PER_UNIT, "wind_unit"
        else:
            factors, setting_name = _KM_PER_UNIT, "radius_unit"
        unit = column.unit if column.unit in factors else getattr(self, setting_name)
        if unit is None and not np.isnan(values).all():
            hint = cells.context.format_setting_hint(f"{setting_name}={'|'.join(factors)}")
            raise cells.context.create_header_error(
                f"column {quote_text(column.title)} names no known unit: give it with {hint}"
            )
        if ((values <= 0) | (values >= 999)).any():
            values = valid_range.mask_fill_values(values)
        values = values * factors.get(unit or "", 1.0)
        if key == "wind":
            return convert_to_one_minute(values, self._get_period_minutes(cells, column))
        return values

    def _get_period_minutes(self, cells: Cells, column: Column) -> int:
        period_minutes = column.period_minutes or self.wind_minutes
        if period_minutes is None and _TEN_MINUTE_AGENCY_PATTERN.search(normalize_words(column.title)):
            hint = cells.context.format_setting_hint("wind_minutes=10|1")
            raise cells.context.create_header_error(
                f"{quote_text(column.title)} names an agency that may average winds over 10 minutes: "
                f"give the period with {hint}"
            )
        return period_minutes or 1


def parse_coordinate(
    cells: Cells, layout: ColumnLayout, axis: str, storm_index: IntArray | None = None
) -> FloatArray:
    """Parse a coordinate, whose hemisphere may be in its cells, in its title or in another column.

    Parameters
    ----------
    cells, layout
        The table.
    axis
        "lat" or "lon".
    storm_index : IntArray of shape (n_rows,), optional
        As for `Cells.parse_degrees`.

    Returns
    -------
    FloatArray of shape (n_rows,)
        Degrees north or east.
    """
    axis_name, negative_direction = ("latitude", "south") if axis == "lat" else ("longitude", "west")
    column, hemisphere_key = layout[axis], HEMISPHERE_KEY_PREFIX + axis
    if column.unit not in (None, "south", "west"):
        raise _create_unit_error(cells, column)
    degrees = cells.parse_degrees(axis, axis_name, storm_index)
    if hemisphere_key in cells:
        letter = negative_direction[0]
        spellings = (letter, f"{letter}h", negative_direction, f"{negative_direction}ern")
        if (is_negative := cells.match_text(hemisphere_key, lambda text: text.lower() in spellings)).any():
            return np.where(is_negative, -np.abs(VALID_RANGES[axis].mask_fill_values(degrees)), degrees)
    if column.unit != negative_direction:
        return degrees
    degrees = VALID_RANGES[axis].mask_fill_values(degrees)
    return -degrees if (degrees > 0).any() else degrees


def _extract_unit_from_cells(cells: Cells, key: str, column: Column) -> tuple[Cells, Column]:
    """Move the unit of cells such as "65 mph" to `column`, if they and the title agree on it."""
    if cells.is_numeric(key):
        return cells, column
    matches = {
        text: match
        for text in set(cells.get_text(key))
        if (match := _NUMBER_WITH_UNIT_PATTERN.fullmatch(text))
    }
    units = {parse_unit(match[2]) for match in matches.values()}
    if len(units) != 1 or None in units or column.unit not in (None, *units):
        return cells, column
    numbers = cells.get_text(key, lambda text: matches[text.strip()][1] if text.strip() in matches else text)
    table = cells.table.set_column(cells.table.column_names.index(key), key, pa.array(numbers, pa.string()))
    return replace(cells, table=table), replace(column, unit=units.pop())


def _create_unit_error(cells: Cells, column: Column) -> TctError:
    return cells.context.create_header_error(
        f"column {quote_text(column.title)} has an unknown unit, or two: convert it"
    )


def _convert_pressure_to_hpa(values: FloatArray, unit: str | None) -> FloatArray:
    """An unknown `unit` is inferred, since no number is a possible sea-level pressure in two units."""
    valid_range = VALID_RANGES["pressure_hpa"]
    candidates = [_HPA_PER_UNIT[unit]] if unit in _HPA_PER_UNIT else list(_HPA_PER_UNIT.values())
    factor = min(candidates, key=lambda candidate: valid_range.is_outside(values * candidate).sum())
    # "1.004" may parse as just over 1, where the mark can only be a thousands separator.
    has_thousands_separator = ~valid_range.is_outside(values * factor * 1000) & ~np.isnan(values)
    if factor == 1 and not has_thousands_separator.any():
        return values
    return np.round(np.where(has_thousands_separator, values * 1000, values) * factor, 9)
