"""The observed record as the models use it: one basin's seasons, storm counts and 6-hourly tracks."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tctoolkit.geo.basins import BASIN_NAMES, find_basin_code
from tctoolkit.interfaces.synthesis import INTENSITY_CLASSES_KT, SYNOPTIC_STEP_HOURS
from tctoolkit.runtime.arrays import HOUR, FloatArray, IntArray, compute_offsets, concatenate_ranges
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.coverage import find_complete_seasons
from tctoolkit.tracks.interpolation import interpolate_fixes
from tctoolkit.tracks.physics import GALE_KT, fill_missing_intensity
from tctoolkit.tracks.seasons import Seasons, parse_seasons

MIN_STORM_COUNT = 20
"""The minimum number of storms on which a model is fitted."""

# The start of aircraft reconnaissance in the Atlantic, and of satellite intensity estimates elsewhere.
_FIRST_RELIABLE_SEASON = {"NA": 1950, "EP": 1971}
_DEFAULT_FIRST_RELIABLE_SEASON = 1980
_WEAK_STAGE_HOURS = 24
_MAX_LIFETIME_HOURS = 60 * 24


@dataclass(frozen=True)
class BasinRecord:
    """The observed storms of one basin.

    Attributes
    ----------
    basin : str
        The basin code, such as "NA".
    seasons : ndarray of shape (season_count,)
        The ascending seasons that the record covers, including those with no storm.
    storms : Tracks
        The storms of those seasons that first reached gale force in the basin.
    """

    basin: str
    seasons: IntArray
    storms: Tracks

    @property
    def title(self) -> str:
        """The basin's name, such as "North Atlantic"."""
        return BASIN_NAMES[self.basin].replace("-", " ").title()

    @property
    def counts(self) -> IntArray:
        """The number of storms, with shape (season_count, class_count)."""
        season_index, peak_kt = np.searchsorted(self.seasons, self.storms.season), self.storms.peak_wind_kt
        class_counts = [
            np.bincount(season_index[peak_kt >= threshold_kt], minlength=len(self.seasons))
            for threshold_kt in INTENSITY_CLASSES_KT.values()
        ]
        return np.column_stack(class_counts)

    def select_seasons(self, seasons: IntArray) -> BasinRecord:
        """Return the record of those of `seasons` that this one covers."""
        selected = np.intersect1d(self.seasons, seasons)
        return BasinRecord(self.basin, selected, self.storms.select(np.isin(self.storms.season, selected)))


def find_common_seasons(records: list[BasinRecord]) -> IntArray:
    """Return the ascending seasons that all of `records` cover."""
    return reduce(np.intersect1d, (record.seasons for record in records))


def select_gale_storms(tracks: Tracks) -> Tracks:
    """Select the storms that reach 34 kt.

    Parameters
    ----------
    tracks
        Best tracks or a catalogue.

    Returns
    -------
    Tracks
        Time, position, wind and pressure, with missing intensities estimated. The storm column `basin` is
        the basin of the first gale, as in the agencies' counts.
    """
    fixes = {name: tracks.fixes[name] for name in ("time", "lat", "lon", "wind_kt", "pressure_hpa")}
    estimated = fill_missing_intensity(replace(tracks, fixes=fixes))
    storms = replace(tracks, fixes={name: estimated.fixes[name] for name in fixes})
    storms = storms.select(storms.peak_wind_kt >= GALE_KT)
    first_gale_rows, _ = find_gale_rows(storms)
    return storms.with_storms(basin=find_basin_code(storms.lat[first_gale_rows], storms.lon[first_gale_rows]))


def find_gale_rows(tracks: Tracks) -> tuple[IntArray, IntArray]:
    """Return the rows of each storm's first and last fix of 34 kt or more; undefined if it has none."""
    rows, is_gale = np.arange(len(tracks.lat)), tracks.wind_kt >= GALE_KT
    first_rows = tracks.per_storm(np.minimum, np.where(is_gale, rows, len(rows)))
    return first_rows, tracks.per_storm(np.maximum, np.where(is_gale, rows, -1))


def build_basin_record(storms: Tracks, basin: str, seasons: Seasons | None) -> BasinRecord:
    """Build the record of one basin.

    Parameters
    ----------
    storms
        The result of `select_gale_storms`, for any basins.
    basin
        The basin code.
    seasons
        The requested seasons; those that `storms` do not wholly cover are dropped. None selects the reliably
        observed seasons, or all seasons if those have fewer than `MIN_STORM_COUNT` storms.

    Returns
    -------
    BasinRecord
    """
    basin_storms = storms.select(storms.storms["basin"] == basin)
    record = BasinRecord(basin, find_complete_seasons(basin_storms, storms.time), basin_storms)
    if seasons is not None:
        return record.select_seasons(parse_seasons(seasons))
    first_season = _FIRST_RELIABLE_SEASON.get(basin, _DEFAULT_FIRST_RELIABLE_SEASON)
    if np.count_nonzero(basin_storms.season >= first_season) < MIN_STORM_COUNT:
        return record.select_seasons(record.seasons)
    return record.select_seasons(record.seasons[record.seasons >= first_season])


def resample_six_hourly(storms: Tracks, weak_hours: int = _WEAK_STAGE_HOURS) -> Tracks:
    """Interpolate storms to the synoptic hours, and trim their weak stages.

    How long agencies track a weak low has changed over the years, and such lows add nothing to the hazard.

    Parameters
    ----------
    storms
        The result of `select_gale_storms`.
    weak_hours
        The hours to keep before the first gale and after the last.

    Returns
    -------
    Tracks
        The storms that then have at least two fixes and last at most 60 days.
    """
    start_h, end_h = _find_lifetime_bounds_h(storms, weak_hours)
    first_step = np.ceil(start_h / SYNOPTIC_STEP_HOURS).astype(np.int64)
    sizes = (end_h // SYNOPTIC_STEP_HOURS).astype(np.int64) - first_step + 1
    is_usable = (sizes >= 2) & (end_h - start_h <= _MAX_LIFETIME_HOURS)
    storms, first_step, sizes = storms.select(is_usable), first_step[is_usable], sizes[is_usable]
    times = np.datetime64(0, "s") + concatenate_ranges(first_step, sizes) * (SYNOPTIC_STEP_HOURS * HOUR)
    fixes = interpolate_fixes(storms, np.repeat(np.arange(len(storms)), sizes), times)
    return replace(storms, offsets=compute_offsets(sizes), fixes=fixes)


def trim_weak_stages(storms: Tracks) -> Tracks:
    """Drop the fixes of `storms` more than a day before the first gale or after the last."""
    start_h, end_h = _find_lifetime_bounds_h(storms, _WEAK_STAGE_HOURS)
    time_h = _compute_epoch_hours(storms)
    return storms.where((start_h[storms.storm_index] <= time_h) & (time_h <= end_h[storms.storm_index]))


def _find_lifetime_bounds_h(storms: Tracks, weak_hours: int) -> tuple[FloatArray, FloatArray]:
    time_h = _compute_epoch_hours(storms)
    first_gale_rows, last_gale_rows = find_gale_rows(storms)
    start_h = np.maximum(time_h[first_gale_rows] - weak_hours, time_h[storms.first])
    return start_h, np.minimum(time_h[last_gale_rows] + weak_hours, time_h[storms.last])


def _compute_epoch_hours(storms: Tracks) -> FloatArray:
    return storms.time.astype(np.int64) / 3600
