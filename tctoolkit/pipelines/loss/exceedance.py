"""Exceedance statistics of annual losses.

The loss of return period T is exceeded in a year with probability 1 / T. In a record of N years it is the
(N / T)-th largest annual value: the year's largest event for the occurrence curve (OEP), and the year's total
for the aggregate curve (AEP).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.pipelines.hazard.exceedance import CONFIDENCE
from tctoolkit.runtime.arrays import FloatArray


class ExceedanceCurve(NamedTuple):
    """Arrays of shape (period,). A value that the record is too short for is NaN."""

    loss: FloatArray
    low: FloatArray
    high: FloatArray
    """`low` and `high` bound a 90% confidence interval, from the length of the record alone."""
    tvar: FloatArray
    """The tail value at risk: the mean of the worst 1 / T of the years."""


def compute_exceedance_curve(annual_losses: ArrayLike, periods: ArrayLike) -> ExceedanceCurve:
    """Compute the losses of return periods.

    Parameters
    ----------
    annual_losses : array-like of shape (year,)
        Including the years with no loss.
    periods : array-like of shape (period,)
        In years, each at least 1.
    """
    from scipy.special import bdtrik

    descending = np.sort(np.asarray(annual_losses, float))[::-1]
    year_count, probability = len(descending), 1 / np.asarray(periods, float)
    rank = year_count / np.asarray(periods, float)

    def interpolate_ranks(ranks: FloatArray) -> FloatArray:
        return np.asarray(np.interp(ranks, np.arange(1, year_count + 1), descending, left=np.nan, right=0))

    # The number of years above the true loss is binomial, so its quantiles are ranks that enclose that loss.
    tail = (1 - CONFIDENCE) / 2
    inner_probability = np.minimum(probability, 1 - 1e-9)
    few_count, many_count = (
        np.ceil(bdtrik(level, year_count, inner_probability)) for level in (tail, 1 - tail)
    )
    tail_sums = np.interp(rank, np.arange(year_count + 1), np.append(0, descending.cumsum()))
    return ExceedanceCurve(
        loss=interpolate_ranks(rank),
        low=np.where(rank >= 1, interpolate_ranks(many_count + 1), np.nan),
        high=interpolate_ranks(few_count),
        tvar=np.where(rank >= 1, tail_sums / rank, np.nan),
    )
