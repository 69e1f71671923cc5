import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.loss.exceedance import compute_exceedance_curve
from tctoolkit.pipelines.loss.reinsurance import ExcessLayer, compute_ceded_losses


def test_exceedance_curve_uses_ranks_and_tail_means():
    curve = compute_exceedance_curve(np.arange(1, 101), [10, 100, 200])
    np.testing.assert_allclose(curve.loss, [91, 100, np.nan])
    np.testing.assert_allclose(curve.tvar, [95.5, 100, np.nan])
    assert np.isnan(curve.high[1])


def test_exceedance_band_covers_true_quantile_nine_times_in_ten():
    records = np.random.default_rng(0).exponential(size=(500, 1000))
    curves = [compute_exceedance_curve(record, [20]) for record in records]
    assert 0.88 < np.mean([curve.low < np.log(20) < curve.high for curve in curves]) < 0.96


@pytest.mark.parametrize("text", ["50m xs 2.5M", "5e7xs2500k", "50,000,000 XS 0.0025bn"])
def test_excess_layer_parses_market_notation(text):
    assert ExcessLayer.from_text(text, "event_layer") == (50e6, 2.5e6)


@pytest.mark.parametrize("text", ["50m", "0 xs 5", "5 xs -1", "1,5m xs 1m"])
def test_excess_layer_rejects_other_text(text):
    with pytest.raises(TctError, match=r"event_layer=.*LIMIT xs ATTACHMENT"):
        ExcessLayer.from_text(text, "event_layer")


def test_annual_layer_erodes_in_time_order_after_event_layer():
    times = pd.to_datetime(["2000-10-01", "2000-08-01", "2000-09-01", "2000-08-15"])
    events = pd.DataFrame({"year": [1, 1, 1, 2], "time": times, "gross_loss": [100.0, 30, 100, 100]})
    event_layer, annual_layer = ExcessLayer(limit=50, attachment=10), ExcessLayer(limit=70, attachment=5)
    assert compute_ceded_losses(events, event_layer, None).tolist() == [50, 20, 50, 50]
    assert compute_ceded_losses(events, event_layer, annual_layer).tolist() == [5, 15, 50, 45]
