import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit_plugins.synthesis.arima import Arima, estimate_local_level
from tests.unit.pipelines.synthesis.records import load_record

SEASONS = np.arange(1985, 2025)


def run_forecast(storms, hurricanes=3, majors=1, seasons=SEASONS, **settings):
    counts = np.column_stack(np.broadcast_arrays(storms, hurricanes, majors, seasons)[:3])
    return Arima(**settings).forecast(seasons, counts)


def test_arima_returns_mean_of_constant_or_short_series():
    assert run_forecast(8).rates.tolist() == [8, 3, 1]
    assert run_forecast([4, 8, 12], seasons=SEASONS[:3]).rates.tolist() == [8, 3, 1]


def test_arima_forecasts_each_class_separately():
    storms = np.random.default_rng(0).poisson(np.repeat([10, 18], [25, 15]))
    climate = run_forecast(storms)
    assert climate.rates[0] == pytest.approx(18, rel=0.15)
    assert climate.rates[1:].tolist() == [3, 1]
    assert climate.dispersion == pytest.approx(storms.var(ddof=1) / storms.mean())


def test_arima_discounts_an_outlying_last_season():
    storms = np.random.default_rng(1).poisson(10, len(SEASONS))
    storms[-1] = 30
    assert run_forecast(storms).rates[0] < 14


def test_arima_raises_atlantic_storms_more_than_hurricanes():
    atlantic = load_record("NA")
    storms, hurricanes, majors = Arima().forecast(
        atlantic.seasons, atlantic.counts
    ).rates / atlantic.counts.mean(axis=0)
    assert storms > 1.2
    assert 1 < hurricanes < 1.16
    assert 1 < majors < 1.2


def test_arima_fixed_order_follows_trend_down_to_half_the_mean():
    falling = 45 - np.arange(len(SEASONS)) // 2
    near, far, farthest = (
        run_forecast(falling, order=(0, 1, 0), horizon=seasons, by_class=False, trust=0).rates
        for seasons in (1, 21, 100)
    )
    assert near - far == pytest.approx([5], abs=0.3)
    assert farthest == pytest.approx([falling.mean() / 2])


def test_arima_rejects_order_too_large_for_record():
    with pytest.raises(TctError, match="too many terms for 40 seasons"):
        run_forecast(np.arange(40), order=(20, 1, 5))


def test_arima_stays_near_the_mean_of_stationary_counts():
    rng = np.random.default_rng(0)
    series = rng.poisson(10, (30, len(SEASONS)))
    shrunk, unshrunk = (
        np.array([run_forecast(storms, trust=trust).rates[0] / storms.mean() - 1 for storms in series])
        for trust in (None, 0.5)
    )
    assert np.abs(shrunk).mean() < min(0.01, 0.7 * np.abs(unshrunk).mean())


@pytest.mark.parametrize("basin", ["EP", "SI", "SP"])
def test_arima_stays_near_the_long_term_mean_where_hindcasts_have_no_skill(basin):
    record = load_record(basin)
    rates = Arima().forecast(record.seasons, record.counts).rates
    assert rates == pytest.approx(record.counts.mean(axis=0), rel=0.03)


def test_estimate_local_level_matches_pmdarima():
    import pmdarima

    storms = load_record("NA").counts[:, 0].astype(float)
    expected = pmdarima.ARIMA((0, 1, 1), with_intercept=False).fit(storms).predict(1)[0]
    assert estimate_local_level(storms) == pytest.approx(expected, abs=0.15)
