"""Exceedance counts of wind speed at each point, in memory that is independent of the record's length.

The wind of return period T is the one that storms reach on average once in T years: in a record of N years,
the (N / T)-th strongest peak.
"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.wind.footprints import Footprints

RETURN_PERIODS = (10, 25, 50, 100, 200, 250, 500, 1000)
MIN_EXCEEDANCES = 3
"""The record must be this many times as long as a return period, or the band has no upper bound."""
CONFIDENCE = 0.9

_MIN_PERIOD = 2
_STEP_MS = 0.25
_LEVEL_COUNT = 640


def list_supported_periods(years: int) -> list[int]:
    """Return the standard return periods, in years, that a record of `years` supports."""
    return [period for period in RETURN_PERIODS if period * MIN_EXCEEDANCES <= years]


def parse_return_periods(return_periods: str | float | Iterable[float]) -> tuple[int, ...]:
    """Parse return periods to distinct, ascending years.

    Parameters
    ----------
    return_periods : str, number or iterable of numbers
        Whole years from 2, such as "300,700,1700". In text that has spaces, commas may group thousands.
    """
    items: Iterable[str | float]
    if isinstance(return_periods, str):
        text = return_periods.strip()
        items = re.findall(
            r"[^\s,;]+", re.sub(r"(?<!\d)(\d),(?=\d{3}\b)", r"\1", text) if " " in text else text
        )
    else:
        items = return_periods if isinstance(return_periods, Iterable) else [return_periods]
    error = TctError(
        f"return_periods={return_periods!r}: must be whole years from {_MIN_PERIOD}, such as 300,700,1700"
    )
    try:
        periods = [float(item) for item in items]
    except ValueError:
        raise error from None
    if not periods or not all(period.is_integer() and period >= _MIN_PERIOD for period in periods):
        raise error
    return tuple(sorted({int(period) for period in periods}))


def select_return_periods(requested: tuple[int, ...] | None, years: int) -> tuple[int, ...]:
    """Return the `requested` periods, which a record of `years` must support, or else the standard ones."""
    if requested is None:
        return tuple(list_supported_periods(years))
    if (required_years := requested[-1] * MIN_EXCEEDANCES) > years:
        raise TctError(
            f"return_periods: {requested[-1]:,} years needs a record of {required_years:,} years, "
            f"and the tracks span {years:,}"
        )
    return requested


class Exceedance:
    """Counts of storms by point and peak wind, to the nearest 0.25 m/s.

    Parameters
    ----------
    point_count : int
    years : int
        The length of the record.

    Attributes
    ----------
    storm_count, affecting_storm_count : int
        The number of storms added, and of those with a wind above 0 at any point.
    """

    def __init__(self, point_count: int, years: int) -> None:
        self.years = years
        self.storm_count = self.affecting_storm_count = 0
        # Rows for winds that never occur are never touched, and so take no memory.
        self._counts = np.zeros((_LEVEL_COUNT, point_count), np.uint32)
        self._max_level = 0

    def add_footprints(self, footprints: Footprints) -> None:
        """Count a batch of storms."""
        from tctoolkit.wind.footprint_kernel import count_levels  # numba is slow to import

        self.storm_count += len(footprints.storm_id)
        self.affecting_storm_count += int(np.count_nonzero(np.diff(footprints.offsets)))
        max_level = count_levels(footprints.wind_ms, footprints.point_index, _STEP_MS, self._counts)
        self._max_level = max(self._max_level, max_level)

    def get_ranked_wind(self, ranks: ArrayLike, points: slice | IntArray = slice(None)) -> FloatArray:
        """Return the k-th strongest wind at each point.

        Parameters
        ----------
        ranks
            Integers k from 1, of shape (rank,).
        points
            Indices into the calculation's points.

        Returns
        -------
        ndarray
            (rank, point) in m/s; 0 where fewer than k storms bring a gale.
        """
        requested = np.atleast_1d(np.asarray(ranks, float))
        if len(invalid := requested[(requested < 1) | (requested != np.floor(requested))]):
            raise TctError(f"ranks must be integers from 1, not {invalid[0]:g}")
        thresholds = np.minimum(requested, self.storm_count + 1).astype(np.uint32)[:, None]
        cumulative_counts = np.zeros_like(self._counts[0, points])
        levels = np.zeros((len(thresholds), len(cumulative_counts)), np.uint16)
        for level in range(self._max_level, 0, -1):
            cumulative_counts += self._counts[level, points]
            levels += cumulative_counts >= thresholds
        return levels * np.float64(_STEP_MS)

    def wind(self, periods: ArrayLike, points: slice | IntArray = slice(None)) -> FloatArray:
        """Return the wind of each return period at each point.

        Parameters
        ----------
        periods
            Return periods in years, of shape (period,).
        points
            Indices into the calculation's points.

        Returns
        -------
        ndarray
            (period, point) in m/s; 0 where gales are rarer, and NaN for a period longer than `years`.
        """
        rank = self._compute_expected_counts(periods)
        ranks, inverse = np.unique([np.floor(rank), np.ceil(rank)], return_inverse=True)
        stronger, weaker = self._select_winds(ranks, points)[inverse.reshape(2, -1)]
        wind_ms = np.where(weaker > 0, stronger + (rank % 1)[:, None] * (weaker - stronger), 0).round(2)
        wind_ms[rank < 1] = np.nan
        return wind_ms

    def band(
        self, periods: ArrayLike, points: slice | IntArray = slice(None)
    ) -> tuple[FloatArray, FloatArray]:
        """Return a 90% confidence band for `wind`, from the length of the record alone.

        The number of storms that pass the true wind is Poisson, so its quantiles are ranks that enclose it.

        Parameters
        ----------
        periods, points
            As for `wind`.

        Returns
        -------
        low, high : ndarray
            (period, point) in m/s. `high` is NaN for a period longer than about a third of `years`, where
            the band has no upper bound. Both are NaN for a period longer than `years`.
        """
        from scipy.special import pdtrik

        expected, tail = self._compute_expected_counts(periods), (1 - CONFIDENCE) / 2
        high_count, low_count = np.ceil(pdtrik(1 - tail, expected)), np.ceil(pdtrik(tail, expected))
        low_ranks = np.where(expected < 1, 0, high_count + 1)
        return self._select_winds(low_ranks, points), self._select_winds(low_count, points)

    def compute_expected_range(
        self, ranks: IntArray, years: int, points: slice | IntArray = slice(None)
    ) -> tuple[FloatArray, FloatArray]:
        """Return the 90% range of the k-th strongest wind in a shorter record of the same climate.

        The exceedance rate of that wind has a gamma distribution.

        Parameters
        ----------
        ranks
            Integers k from 1, of shape (rank,).
        years
            The length of the shorter record.
        points
            As for `wind`.

        Returns
        -------
        low, high : ndarray
            (rank, point) in m/s, and NaN where this record is too short to give the bound.
        """
        from scipy.special import gammaincinv

        def compute_bound(probability: float) -> FloatArray:
            periods = years / gammaincinv(ranks, probability)
            is_supported = periods * MIN_EXCEEDANCES <= self.years
            return np.where(is_supported[:, None], self.wind(periods, points), np.nan)

        return compute_bound((1 + CONFIDENCE) / 2), compute_bound((1 - CONFIDENCE) / 2)

    def _compute_expected_counts(self, periods: ArrayLike) -> FloatArray:
        """Return the mean number of storms in the record that reach the wind of each period."""
        period_years = np.atleast_1d(np.asarray(periods, float))
        if len(invalid := period_years[~(period_years > 0)]):
            raise TctError(f"periods must be greater than 0 years, not {invalid[0]:g}")
        return self.years / period_years

    def _select_winds(self, ranks: FloatArray, points: slice | IntArray) -> FloatArray:
        """Do as `get_ranked_wind`, with NaN for rank 0, whose wind exceeds every storm of the record."""
        wind_ms = self.get_ranked_wind(np.fmax(ranks, 1), points)
        wind_ms[~(ranks >= 1)] = np.nan
        return wind_ms
