import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit.interfaces import Climate
from tctoolkit.pipelines.synthesis.thinning import compute_bin_weights, find_peak_bins

PEAKS_KT = np.linspace(25, 160, 2000)


def compute_storm_weights(observed_kt, rates):
    (weights,) = compute_bin_weights(PEAKS_KT[None], np.ones(1), np.array(observed_kt), np.array([rates]))
    return weights[find_peak_bins(PEAKS_KT)]


@given(st.floats(0.2, 0.8), st.floats(0.1, 0.9), st.lists(st.floats(34, 170), min_size=1, max_size=30))
def test_bin_weights_give_each_class_its_rate(hurricane_fraction, major_fraction, observed_kt):
    fractions = np.cumprod([1, hurricane_fraction, major_fraction])
    weights = compute_storm_weights(observed_kt, 10 * fractions)
    assert [np.mean(weights * (kt <= PEAKS_KT)) for kt in (34, 64, 96)] == pytest.approx(fractions)
    assert not weights[PEAKS_KT < 34].any()


def test_bin_weights_follow_a_long_record_more_than_a_short_one():
    short, long = (compute_storm_weights([140.0] * count, [10, 6, 3]) for count in (3, 3000))
    category_5_fractions = [
        weights[PEAKS_KT >= 137].sum() / weights[PEAKS_KT >= 96].sum() for weights in (short, long)
    ]
    assert category_5_fractions == pytest.approx([23 / 64, 1], abs=0.05)


def test_climate_from_counts_matches_record_and_has_no_zero_rate():
    climate = Climate.from_counts(np.array([[2, 1, 0], [10, 3, 0]]))
    assert climate.rates.tolist() == [6, 2, 0.25]
    assert climate.dispersion == pytest.approx(32 / 6)
    assert Climate.from_counts(np.array([[5, 2, 1]])).dispersion == 1
