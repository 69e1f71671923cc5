"""Cyclone seasons: calendar years in the north; July to June in the south, named for the final year."""

import re
from collections.abc import Iterable

import numpy as np

from tctoolkit.runtime.arrays import DatetimeArray, FloatArray, IntArray
from tctoolkit.runtime.errors import TctError

Seasons = str | int | Iterable[int]
"""One season, a collection of seasons, or text that lists seasons and `FIRST:LAST[:STEP]` ranges."""

YEAR = np.timedelta64(round(365.2425 * 86400), "s")

_MAX_EXPECTED_STORMS_IN_GAP = 9  # a Poisson count with this mean is 0 with probability 1/8,000
_RATE_ITERATIONS = 100


def compute_season(time: DatetimeArray, lat: FloatArray) -> IntArray:
    """Compute the season of storms.

    Parameters
    ----------
    time, lat : ndarray of shape (storm_count,)
        The UTC time and the latitude in degrees of each storm's first fix.
    """
    months_since_1970 = time.astype("datetime64[M]").astype(np.int64) + np.where(lat < 0, 6, 0)
    return np.asarray(1970 + months_since_1970 // 12)


def parse_seasons(seasons: Seasons) -> IntArray:
    """Convert a `seasons` argument to ascending, unique seasons.

    Parameters
    ----------
    seasons
        One season, a collection of seasons, or text such as `"1992,2004:2005,2010:2020:2"`. A range includes
        both ends. Commas, semicolons or spaces separate the items.
    """
    text = str(seasons)
    if isinstance(seasons, Iterable) and not isinstance(seasons, str):
        items = list(seasons)
        if not any(isinstance(item, str) for item in items):
            return np.unique(np.array(items, np.int64))
        text = ",".join(map(str, items))
    text = re.sub(r"\s*[-–:]\s*", ":", text)
    ranges = [_parse_season_range(item) for item in re.findall(r"[^,;\s]+", text)]
    if not ranges or not all(ranges):
        raise TctError(
            f"seasons={seasons!r}: list seasons or ranges FIRST:LAST[:STEP], such as 1992,2004:2024"
        )
    return np.unique(np.concatenate([np.array(season_range) for season_range in ranges]))


def _parse_season_range(text: str) -> range:
    """Parse `SEASON` or `FIRST:LAST[:STEP]`. Invalid text gives an empty range."""
    match = re.fullmatch(r"([0-9]{1,4})(?::([0-9]{1,4})(?::0*([1-9][0-9]{0,3}))?)?", text)
    if match is None:
        return range(0)
    first, last, step = match.groups()
    return range(int(first), int(last or first) + 1, int(step or 1))


def format_seasons(seasons: IntArray) -> str:
    """Format ascending `seasons` as, for example, `1980-1985, 1990` or `1951-2023 in steps of 2`."""
    steps = np.unique(np.diff(seasons))
    if len(steps) == 1 and steps[0] > 1 and len(seasons) > 2:
        return f"{seasons[0]}-{seasons[-1]} in steps of {steps[0]}"
    consecutive_runs = np.split(seasons, np.flatnonzero(np.diff(seasons) > 1) + 1)
    return ", ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in consecutive_runs if len(run)
    )


def find_covered_seasons(recorded: IntArray, requested: Seasons | None = None) -> IntArray:
    """Find the seasons that a record covers.

    A season with no storm is covered if it lies inside the record, unless it belongs to a gap that is too
    long for the record's storm rate. Such gaps, and seasons outside the record, are unobserved.

    Parameters
    ----------
    recorded : ndarray of shape (storm_count,)
        The season of each storm.
    requested
        If given, only these seasons are returned.

    Returns
    -------
    ndarray of shape (season_count,)
        Ascending seasons.
    """
    if not len(recorded):
        return np.empty(0, np.int64)
    storm_counts = np.bincount(recorded - recorded.min())
    has_storms = storm_counts > 0
    # Solve for the Poisson rate whose zero-truncated mean is that of the seasons with storms.
    rate = truncated_mean = storm_counts[has_storms].mean()
    for _ in range(_RATE_ITERATIONS):
        rate = truncated_mean * -np.expm1(-rate)
    gap_index = np.cumsum(has_storms)
    expected_storms_in_gap = rate * np.bincount(gap_index, ~has_storms)[gap_index]
    is_covered = has_storms | (expected_storms_in_gap < _MAX_EXPECTED_STORMS_IN_GAP)
    covered = recorded.min() + np.flatnonzero(is_covered)
    return np.asarray(covered if requested is None else np.intersect1d(covered, parse_seasons(requested)))
