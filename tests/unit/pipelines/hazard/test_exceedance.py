import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.hazard.exceedance import Exceedance, list_supported_periods
from tctoolkit.wind.footprints import Footprints


def build_exceedance(wind, years):
    """Count winds of shape (storm, point)."""
    storms, points = wind.shape
    storm, point = np.nonzero(wind)
    offsets, zeros = np.searchsorted(storm, np.arange(storms + 1)), np.zeros(storms)
    exceedance = Exceedance(points, years)
    exceedance.add_footprints(Footprints(0, zeros, zeros, zeros, offsets, point, wind[storm, point]))
    return exceedance


def test_wind_interpolates_between_ranks():
    exceedance = build_exceedance(np.array([[20.0, 60, 30, 50, 40]]).T, years=100)
    assert exceedance.wind([100, 50, 40, 20, 10]).ravel().tolist() == [60, 50, 45, 20, 0]


def test_wind_is_zero_between_last_gale_and_none():
    assert build_exceedance(np.array([[20.0, 60]]).T, years=25).wind([10]) == 0


def test_band_covers_true_wind_at_nominal_rate():
    rng, years, points = np.random.default_rng(1), 1000, 2000
    # Half a storm a year, each with a wind of 18 m/s plus an exponential of mean 10.
    wind = (18 + rng.exponential(10, (700, points))) * (np.arange(700)[:, None] < rng.poisson(500, points))
    true_wind = 18 + 10 * np.log(0.5 * np.array([[10], [100]]))
    exceedance = build_exceedance(wind, years)

    low, high = exceedance.band([10, 100])

    covered = ((low <= true_wind) & (true_wind <= high)).mean(1)
    assert ((covered > 0.88) & (covered < 0.96)).all()
    assert exceedance.wind([10, 100]).mean(1) == pytest.approx(true_wind.ravel(), abs=0.7)


# The 5% and 95% Poisson quantiles are 1 and 6 for a mean of 3, 1 and 7 for 3.48, and 1 and 8 for 4.
@pytest.mark.parametrize(
    ("years", "max_period", "low_rank"), [(30, 10, 7), (174, 50, 8), (1000, 250, 9), (3000, 1000, 7)]
)
def test_band_of_longest_period_ends_at_point_maximum(years, max_period, low_rank):
    assert list_supported_periods(years)[-1] == max_period
    winds = np.column_stack([np.arange(20.0, 60), np.arange(40.0, 80)])
    low, high = build_exceedance(winds, years).band([max_period])
    assert high.tolist() == [[59, 79]]
    assert low.tolist() == [[60 - low_rank, 80 - low_rank]]


def test_wind_is_nan_for_a_period_longer_than_the_record():
    exceedance = build_exceedance(np.array([[54.0, 18, 0], [40, 0, 0]]), years=45)
    expected = [[54, 18, 0], [np.nan] * 3, [np.nan] * 3, [np.nan] * 3]
    np.testing.assert_array_equal(exceedance.wind([45, 46, 1000, np.inf]), expected)


def test_band_is_nan_where_the_record_gives_no_bound():
    exceedance = build_exceedance(np.tile([54.0, 18], (10, 1)), years=45)
    low, high = exceedance.band([15, 16, 45, 1000])
    np.testing.assert_array_equal(low, [[54, 18]] * 3 + [[np.nan] * 2])
    np.testing.assert_array_equal(high, [[54, 18]] + [[np.nan] * 2] * 3)


def test_ranked_wind_is_zero_beyond_storm_count():
    assert build_exceedance(np.array([[54.0]]), years=45).get_ranked_wind([1, 2, 2**32]).tolist() == [
        [54],
        [0],
        [0],
    ]


@pytest.mark.parametrize(
    ("method", "value"),
    [
        *[(method, value) for method in ("wind", "band", "get_ranked_wind") for value in (0, -10, np.nan)],
        ("get_ranked_wind", 1.5),
    ],
)
def test_exceedance_rejects_invalid_periods_and_ranks(method, value):
    with pytest.raises(TctError, match=f"must be .*, not {value}"):
        getattr(build_exceedance(np.array([[54.0, 18]]), years=45), method)([value])
