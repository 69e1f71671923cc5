"""The reader of ATCF decks, following the Naval Research Laboratory's description abdeck.txt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo import wrap_lon
from tctoolkit.reading import (
    ANALYSIS_MODEL,
    FILE_INDEX_COLUMN,
    QUADRANTS,
    THRESHOLDS_KT,
    VALID_RANGES,
    RadiiSettings,
    Rows,
    TrackFile,
    convert_radius_to_km,
    estimate_position_error_km,
    find_run_starts,
    normalize_status,
    normalize_storm_name,
    take_first_valid,
    take_last_label,
)
from tctoolkit.runtime import DatetimeArray, FloatArray, IntArray
from tctoolkit_plugins.readers._parsing.agency_text import LineRepair, split_lines
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.delimited import TRUNCATED_ROW_MESSAGE
from tctoolkit_plugins.readers._parsing.storm_numbers import (
    EXERCISE_MESSAGE,
    identify_atcf_storms,
    is_exercise_number,
)
from tctoolkit_plugins.readers._parsing.times import add_seconds, parse_datetime_digits

_LEADING_FIELDS = (
    "basin number time minutes technique lead lat lon wind pressure status threshold shape ne se sw nw"
)
_FIELD_INDICES = {key: index for index, key in enumerate(_LEADING_FIELDS.split())}
_FIELD_INDICES |= {"env_pressure": 17, "roci": 18, "rmw": 19, "name": 27}
_FIELD_REGEXES = {"basin": "[A-Za-z]{2}", "number": "[0-9]{1,2}", "time": "[0-9]{10}"}
# A code with full-width letters or control characters would pass for another model, status or shape.
_FIELD_REGEXES |= {"technique": "[-+./0-9A-Z_a-z]*", "status": "[ -~]*", "shape": "[ -~]*"}
_MIN_FIELD_COUNT = 8
_RECORD_PATTERN = re.compile(
    r"^\W*[A-Z]{2}\W+\d\d?\W+\d{10}\b[^,;\t]*[,;\t][^,;\t]*[,;\t]\W*\w{1,5}\W+\d+\W+\d", re.M | re.I
)
_LINE_REPAIRS = (
    LineRepair(r"(\d[NSEW]) +(\d)"),
    LineRepair(r"(^[A-Z]{2}|\d{10}|BEST|\d[NSEW])\.(?:,|( ))", "a stray period; read as a comma"),
    LineRepair(r"(\d)\.( +\w)", "a stray period; read as a comma"),
)
_DECIMAL_PATTERN = re.compile(r"\.\d")
_NULL_COORDINATE_PATTERN = re.compile("0*[NSEWnsew]?")
_NON_FORECAST_TECHNIQUES = ("BEST", ANALYSIS_MODEL, "WRNG")


@dataclass(frozen=True)
class _Deck:
    """The valid records of a file. Each array but those in `storms` has shape (n_records,)."""

    cells: Cells
    time: DatetimeArray
    technique: TextArray
    file_index: IntArray
    storm_index: IntArray
    storms: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class AtcfReader(RadiiSettings):
    """ATCF b-decks (best tracks) and a-decks (real-time fixes, and the models' forecasts)."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return bool(_RECORD_PATTERN.search(file.head[:4096]))

    def read(self, file: TrackFile) -> Iterator[Rows]:
        yield self._extract_fixes(_read_deck(file, [file.context.name]))

    def read_batch(self, file: TrackFile, file_names: Sequence[str], first_lines: IntArray) -> Rows:
        deck = _read_deck(file, file_names, first_lines)
        storm_file_index = deck.file_index[np.unique(deck.storm_index, return_index=True)[1]]
        return self._extract_fixes(replace(deck, storms=deck.storms | {FILE_INDEX_COLUMN: storm_file_index}))

    def _extract_fixes(self, deck: _Deck) -> Rows:
        is_best = deck.technique == "BEST"
        storm_has_best_track = np.isin(deck.storm_index, deck.storm_index[is_best])
        # Each cycle also revises the previous day. That was not known at the time, so only lead 0 is a fix.
        lead_h = deck.cells.parse_numbers("lead")
        is_real_time_fix = (deck.technique == ANALYSIS_MODEL) & (lead_h == 0)
        is_fix = np.where(storm_has_best_track, is_best, is_real_time_fix)
        if not is_fix.any():
            raise deck.cells.context.create_error(
                "it has forecasts only: no BEST fixes and no real-time (CARQ) fixes"
            )
        if not is_fix.all():
            storm_has_forecasts = np.isin(deck.storm_index, deck.storm_index[lead_h > 0])
            is_unknown = ~storm_has_forecasts & ~np.isin(deck.technique, _NON_FORECAST_TECHNIQUES)
            deck.cells.warn_rows(storm_has_best_track & is_unknown, "the technique is not BEST; dropped")
        cells, storm_index, is_best = deck.cells[is_fix], deck.storm_index[is_fix], is_best[is_fix]

        minutes = np.zeros(len(cells))
        minutes[is_best] = np.nan_to_num(cells[is_best].parse_numbers("minutes"))
        minutes = np.where((minutes >= 0) & (minutes < 60), minutes, np.nan)
        lat, lon = _parse_positions(cells, storm_index)
        fixes: dict[str, NDArray[Any]] = {
            "time": add_seconds(deck.time[is_fix], 60 * minutes),
            "lat": lat,
            "lon": lon,
            "wind_kt": _parse_positive_numbers(cells, "wind"),
            "pressure_hpa": _parse_positive_numbers(cells, "pressure"),
            "status": cells.get_text("status", normalize_status),
            "rmw_km": convert_radius_to_km(_parse_positive_numbers(cells, "rmw")),
            "env_pressure_hpa": _parse_positive_numbers(cells, "env_pressure"),
            **(_parse_sizes(cells) if self.radii else {}),
        }
        real_time_error_km = estimate_position_error_km(fixes["wind_kt"], real_time=True)
        fixes["position_error_km"] = np.where(is_best, np.nan, real_time_error_km)
        names = take_last_label(
            storm_index, cells.get_text("name", normalize_storm_name), len(deck.storms["storm_id"])
        )
        # A fix has one record for each wind threshold.
        is_run_start = find_run_starts(storm_index, fixes["time"])
        fixes = {name: take_first_valid(values, is_run_start) for name, values in fixes.items()}
        return Rows(
            storm_index[is_run_start], deck.storms | {"name": names}, fixes, cells.line_numbers[is_run_start]
        )

    def read_forecasts(self, file: TrackFile) -> pd.DataFrame:
        deck = _read_deck(file, [file.context.name])
        lead_h = deck.cells.parse_numbers("lead")
        is_selected = ~np.isin(deck.technique, _NON_FORECAST_TECHNIQUES) & (lead_h >= 0) & (lead_h < 1000)
        # A cycle's analysis, with its revision of the previous day, is what forecasters knew at the time.
        is_selected |= (deck.technique == ANALYSIS_MODEL) & (lead_h >= -48) & (lead_h <= 0)
        cells, storm_index = deck.cells[is_selected], deck.storm_index[is_selected]
        lat, lon = _parse_positions(cells, storm_index)
        has_position = (np.abs(lat) <= 90) & (np.abs(lon) <= 360)
        wind_kt = _parse_positive_numbers(cells, "wind")
        forecasts = pd.DataFrame(
            {
                "storm_id": deck.storms["storm_id"][storm_index],
                "model": deck.technique[is_selected],
                "init_time": deck.time[is_selected],
                "lead_h": lead_h[is_selected],
                "lat": np.where(has_position, lat, np.nan),
                "lon": wrap_lon(np.where(has_position, lon, np.nan)),
                "wind_kt": np.where(VALID_RANGES["wind_kt"].is_outside(wind_kt), np.nan, wind_kt),
            }
        )
        return forecasts.dropna(subset=["lat", "wind_kt"], how="all")


def _read_deck(file: TrackFile, file_names: Sequence[str], first_lines: ArrayLike = (1,)) -> _Deck:
    cells, field_counts = split_lines(file, _FIELD_INDICES, repairs=_LINE_REPAIRS)
    may_be_truncated = len(cells) > 1 and not file.ends_with_newline()
    if may_be_truncated and field_counts[-1] < min(field_counts[:-1].min(), _FIELD_INDICES["threshold"]):
        raise file.context.create_error(TRUNCATED_ROW_MESSAGE, cells.line_numbers[-1])
    is_record = field_counts >= _MIN_FIELD_COUNT
    for key, pattern in _FIELD_REGEXES.items():
        is_record &= cells.match_text(key, re.compile(pattern).fullmatch)
    time_digits = np.full(len(cells), np.nan)
    time_digits[is_record] = cells[is_record].parse_numbers("time")
    time = parse_datetime_digits(time_digits * 100)
    cells.warn_rows(np.isnat(time), "no storm, time and position; dropped")
    cells, time = cells[~np.isnat(time)], time[~np.isnat(time)]

    number = cells.parse_numbers("number").astype(np.int64)
    is_exercise = is_exercise_number(number)
    if len(cells) and is_exercise.all():
        raise file.context.create_error(f"it holds no real storm: {EXERCISE_MESSAGE}")
    cells.warn_rows(is_exercise, f"{EXERCISE_MESSAGE}; dropped")
    cells, time, number = cells[~is_exercise], time[~is_exercise], number[~is_exercise]
    file_index = np.digitize(cells.line_numbers, np.asarray(first_lines)) - 1
    storm_index, storms = identify_atcf_storms(
        cells.get_text("basin", _normalize_code), number, time, file_names, file_index
    )
    return _Deck(cells, time, cells.get_text("technique", _normalize_code), file_index, storm_index, storms)


def _normalize_code(text: str) -> str:
    return text.strip().upper()


def _parse_positions(cells: Cells, storm_index: IntArray) -> tuple[FloatArray, FloatArray]:
    """Coordinates are in tenths of a degree, and 0N 0W means no position."""
    is_null = [cells.match_text(key, _NULL_COORDINATE_PATTERN.fullmatch) for key in ("lat", "lon")]
    has_position = ~(is_null[0] & is_null[1])
    positioned = cells[has_position]
    lat, lon = np.full((2, len(cells)), np.nan)
    for degrees, key, axis_name in ((lat, "lat", "latitude"), (lon, "lon", "longitude")):
        # Some programs write degrees instead of tenths. In a storm with no decimals, 142.N is a typing error.
        is_in_degrees = positioned.match_text(key, _DECIMAL_PATTERN.search)
        if is_in_degrees.any():
            is_in_degrees = np.isin(storm_index[has_position], storm_index[has_position][is_in_degrees])
            is_in_degrees &= positioned.match_text(key, lambda text: "." in text)
        degrees[has_position] = positioned.parse_degrees(
            key,
            axis_name,
            storm_index[has_position],
            requires_hemisphere=True,
            units_per_degree=np.where(is_in_degrees, 1, 10),
        )
    return lat, lon


def _parse_positive_numbers(cells: Cells, key: str) -> FloatArray:
    values = cells.parse_numbers(key)
    return np.where(values > 0, values, np.nan)


def _parse_sizes(cells: Cells) -> dict[str, FloatArray]:
    return {
        "roci_km": convert_radius_to_km(_parse_positive_numbers(cells, "roci")),
        **_parse_wind_radii(cells),
    }


def _parse_wind_radii(cells: Cells) -> dict[str, FloatArray]:
    """The shape NEQ has four radii from the north-east clockwise, and AAA has one for the full circle."""
    threshold_kt, shape = cells.parse_numbers("threshold"), cells.get_text("shape", _normalize_code)
    radius_nmi = np.array([cells.parse_numbers(quadrant) for quadrant in QUADRANTS])
    radius_km = convert_radius_to_km(
        np.where(shape == "NEQ", radius_nmi, np.where(shape == "AAA", radius_nmi[0], np.nan))
    )
    return {
        f"r{wind_kt}_{quadrant}_km": quadrant_km
        for wind_kt in THRESHOLDS_KT
        for quadrant, quadrant_km in zip(
            QUADRANTS, np.where(threshold_kt == wind_kt, radius_km, np.nan), strict=True
        )
    }
