"""The validation that converts the `Rows` of every reader to `Tracks`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo.basins import find_basin_code
from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.reading.agencies import estimate_position_error_km
from tctoolkit.reading.context import ParseContext, format_list, format_other_rows
from tctoolkit.reading.rows import Rows, find_run_starts, take_first_valid
from tctoolkit.reading.valid_ranges import (
    SWAPPED_AXES_HINT,
    SWAPPED_AXES_SETTING,
    VALID_RANGES,
    format_advice,
)
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import BoolArray, DatetimeArray
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import STORM_COLUMNS, Tracks
from tctoolkit.tracks.outliers import (
    MAX_FIX_GAP,
    MAX_SPEED_KMH,
    POSITION_TOLERANCE_KM,
    find_impossible_steps,
    find_outliers,
)
from tctoolkit.tracks.seasons import compute_season

_POLAR_LAT = 65
_SOUTHERN_OCEAN_LAT = -45
_MAX_SEASON = 1e7
_LINE_COLUMN = "source line"
"""A temporary fix column, which carries line numbers through sorting and filtering."""


def validate_rows(rows: Rows, context: ParseContext) -> Tracks:
    """Validate, repair and sort the output of a reader.

    Parameters
    ----------
    rows
        Whole storms.
    context
        Decides whether an invalid value is an error or a warning.

    Returns
    -------
    Tracks
        With possible values only, one fix per storm and time, and a season and a basin for each storm.
    """
    tracks = _group_by_storm(_mask_invalid_values(rows, context), context)
    if not rows.is_native:
        _check_axes_not_swapped(tracks, context)
        tracks = _drop_outliers(tracks, context)
    fixes = {
        name: values for name, values in tracks.fixes.items() if name not in (*STORM_COLUMNS, _LINE_COLUMN)
    }
    if context.is_published and tracks.years is None:
        stated_error_km = tracks.get_column("position_error_km")
        estimated_error_km = estimate_position_error_km(tracks.wind_kt)
        fixes["position_error_km"] = np.where(np.isnan(stated_error_km), estimated_error_km, stated_error_km)
    storm_columns = {name: tracks.fixes[name][tracks.first] for name in STORM_COLUMNS if name in tracks.fixes}
    tracks = fill_season_and_basin(replace(tracks, fixes=fixes).with_storms(**storm_columns))
    _check_catalogue_years(tracks, context)
    return tracks


def fill_season_and_basin(tracks: Tracks) -> Tracks:
    """Derive each missing season and basin of `tracks` from the storm's first fix."""
    lat, lon, time = (tracks.fixes[name][tracks.first] for name in ("lat", "lon", "time"))
    season, basin = tracks.season, tracks.storms.get("basin", np.full(len(tracks), "", object))
    tracks = tracks.with_storms(
        season=np.where(np.abs(season) < _MAX_SEASON, season, compute_season(time, lat)).astype(np.int64),
        basin=np.where(basin == "", find_basin_code(lat, lon), basin),
    )
    leading_columns = {name: tracks.storms[name] for name in STORM_COLUMNS if name in tracks.storms}
    return replace(tracks, storms=leading_columns | dict(tracks.storms))


def _mask_invalid_values(rows: Rows, context: ParseContext) -> Rows:
    """Replace fill values and impossible values with NaN, and drop rows without a time or a position."""
    fixes = dict(rows.fixes)
    if rows.line_numbers is not None:
        fixes[_LINE_COLUMN] = rows.line_numbers
    has_time = ~np.isnat(fixes["time"])
    for name, valid_range in VALID_RANGES.items():
        if name not in fixes:
            continue
        values = np.asarray(fixes[name], float)
        if name == "wind_kt" and context.is_published:
            values = np.where(values == 0, np.nan, values)
        if valid_range.is_outside(values).any():
            values = valid_range.mask_fill_values(values)
            is_invalid = valid_range.is_outside(values)
            if (is_reported := is_invalid & has_time).any():
                cause = valid_range.format_error(values[is_reported][0], context)
                _report_rows(rows, is_reported, context, cause, "treated as missing", is_error=True)
            values = np.where(is_invalid, np.nan, values)
        fixes[name] = values
    is_complete = has_time & ~np.isnan(fixes["lat"]) & ~np.isnan(fixes["lon"])
    if is_complete.all():
        return replace(rows, fixes=fixes)
    _report_rows(rows, ~is_complete, context, "no time or no position", "dropped")
    return _take_rows(replace(rows, fixes=fixes), is_complete)


def _group_by_storm(rows: Rows, context: ParseContext) -> Tracks:
    time = rows.fixes["time"]
    storm_step, time_step = np.diff(rows.storm_index), np.diff(time).astype(np.int64)
    is_sorted = ((storm_step > 0) | ((storm_step == 0) & (time_step > 0))).all()
    if not is_sorted:
        order = np.lexsort((_is_out_of_sequence(time), time, rows.storm_index))
        rows = _merge_duplicate_fixes(_take_rows(rows, order), context)
    sizes = np.bincount(rows.storm_index, minlength=len(rows.storms["storm_id"]))
    has_fixes = sizes > 0
    storms = {"season": np.full(len(sizes), np.nan), **rows.storms}
    storms = {name: values[has_fixes] for name, values in storms.items()}
    return Tracks.from_columns(sizes[has_fixes], storms, rows.fixes, **rows.metadata)


def _is_out_of_sequence(time: DatetimeArray) -> BoolArray:
    """Mark rows that break their neighbours' time order: of two fixes at one time, that one is mistyped."""
    previous, current, following = time[:-2], time[1:-1], time[2:]
    is_out_of_sequence = np.zeros(len(time), bool)
    is_out_of_sequence[1:-1] = (previous < following) & ((current <= previous) | (current > following))
    return is_out_of_sequence


def _merge_duplicate_fixes(rows: Rows, context: ParseContext) -> Rows:
    is_run_start = find_run_starts(rows.storm_index, rows.fixes["time"])
    if is_run_start.all():
        return rows
    lat, lon = rows.fixes["lat"], rows.fixes["lon"]
    first_rows = np.flatnonzero(is_run_start)[np.cumsum(is_run_start) - 1]
    is_conflict = compute_distance_km(lat, lon, lat[first_rows], lon[first_rows]) > POSITION_TOLERANCE_KM
    advice = format_advice("do two storms share an id?", "columns=storm_id=NAME", context)
    cause = f"the storm has another position at the same time{advice}"
    _report_rows(rows, is_conflict, context, cause, "dropped", is_error=True)
    cause = "the storm already has a fix at this time"
    _report_rows(rows, ~is_run_start & ~is_conflict, context, cause, "merged into it")
    rows, is_run_start = _take_rows(rows, ~is_conflict), is_run_start[~is_conflict]
    merged_fixes = {name: take_first_valid(values, is_run_start) for name, values in rows.fixes.items()}
    return replace(_take_rows(rows, is_run_start), fixes=merged_fixes)


def _drop_outliers(tracks: Tracks, context: ParseContext) -> Tracks:
    def report_fixes(is_reported: BoolArray, cause: str, action: str) -> None:
        rows = replace(Rows.from_tracks(tracks), line_numbers=tracks.fixes.get(_LINE_COLUMN))
        _report_rows(rows, is_reported, context, cause, action)

    if not find_impossible_steps(tracks).any():
        return tracks
    is_outlier = find_outliers(tracks, include_isolated_fixes=context.is_published)
    criterion = f"over {MAX_SPEED_KMH} km/h or {MAX_FIX_GAP}"
    report_fixes(is_outlier, f"{criterion} from the neighbouring fixes", "dropped")
    tracks = tracks.where(~is_outlier)
    report_fixes(
        find_impossible_steps(tracks), f"{criterion} from the previous fix", "kept, as either may be right"
    )
    return tracks


def _check_axes_not_swapped(tracks: Tracks, context: ParseContext) -> None:
    """Longitudes of the Americas and of India are valid latitudes, but no cyclone forms at those."""
    lat, lon = tracks.lat[tracks.first], tracks.lon[tracks.first]
    is_polar = (np.abs(lat) > _POLAR_LAT) | ((lat < _SOUTHERN_OCEAN_LAT) & (lon > 0))
    if not context.is_published and is_polar.sum() > len(lat) / 2 and np.abs(tracks.lon).max() <= 90:
        advice = format_advice(SWAPPED_AXES_HINT, SWAPPED_AXES_SETTING, context)
        raise context.create_error(f"its storms form at latitudes such as {lat[is_polar][0]:g}{advice}")


def _check_catalogue_years(tracks: Tracks, context: ParseContext) -> None:
    if tracks.years is None:
        return
    limits.MAX_YEARS.check_amount(tracks.years, context.name)
    year = tracks.storms.get("year", np.ones(0))
    if tracks.years < 1 or ((year < 1) | (year > tracks.years)).any():
        raise context.create_error(
            f"it spans {tracks.years:,} years, which does not fit the years of its storms"
        )


def _take_rows(rows: Rows, index: NDArray[Any]) -> Rows:
    fixes = {name: values[index] for name, values in rows.fixes.items()}
    return replace(
        rows, storm_index=rows.storm_index[index], fixes=fixes, line_numbers=fixes.get(_LINE_COLUMN)
    )


def _report_rows(
    rows: Rows,
    is_reported: BoolArray,
    context: ParseContext,
    cause: str,
    action: str,
    *,
    is_error: bool = False,
) -> None:
    """Warn of the marked rows and the `action` taken. With `is_error`, raise unless the file is published."""
    reported_rows = np.flatnonzero(is_reported)
    if not len(reported_rows):
        return

    def format_location(row: np.intp) -> str:
        storm_id = rows.storms["storm_id"][rows.storm_index[row]]
        if rows.line_numbers is None:
            return f"{storm_id} at {rows.fixes['time'][row]}"
        return f"{context.row_noun} {rows.line_numbers[row]} ({storm_id})"

    locations = map(format_location, reported_rows)
    if is_error and not context.is_published:
        first_row_context = replace(context, name=f"{context.name}, {next(locations)}")
        raise first_row_context.create_error(cause + format_other_rows(locations, len(reported_rows)))
    log_warning(f"{context.name}, {format_list(locations, len(reported_rows))}: {cause}; {action}")
