import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.synthesis.warming import WarmingResponse, check_warming, fit_warming_response
from tests.unit.pipelines.synthesis.records import load_record

# Knutson et al. (2020), median per cent change at +2 °C: all storms, category 4-5 storms, intensity.
PUBLISHED_MEDIANS = {
    "NA": (-14.4, 11.3, 2.9),
    "WP": (-10.3, -4.8, 5.3),
    "EP": (-3.8, 22.6, 5.5),
    "NI": (-4.5, 5.3, 4.3),
    "SI": (-17.3, 4.5, 5.4),
    "SP": (-18.1, -14.5, 0.9),
}


def compute_changes_percent(basin, warming_c, percentile=50):
    """Apply the fitted response to the basin's observed peak winds, dithered across their 5 kt rounding."""
    peak_kt = (load_record(basin).storms.peak_wind_kt[:, None] + np.linspace(-1, 4, 20)).ravel()
    peak_kt = peak_kt[peak_kt >= 34]
    response = fit_warming_response(basin, warming_c, percentile, peak_kt, np.ones(len(peak_kt)))
    scaled_kt = response.wind_factor * peak_kt
    weights = response.compute_weights(scaled_kt)
    factors = [
        weights.mean(),
        weights[scaled_kt >= 113].sum() / np.sum(peak_kt >= 113),
        np.average(scaled_kt, weights=weights) / peak_kt.mean(),
    ]
    return 100 * (np.array(factors) - 1)


@pytest.mark.parametrize(("basin", "expected"), PUBLISHED_MEDIANS.items())
def test_warming_response_matches_published_medians(basin, expected):
    changes = compute_changes_percent(basin, 2)
    assert changes[:2] == pytest.approx(expected[:2], abs=0.01)
    assert changes[2] == pytest.approx(expected[2], abs=1.1)


@pytest.mark.parametrize(("percentile", "expected"), [(10, (-34.5, -38.0)), (90, (28.7, 81.9))])
def test_warming_response_matches_published_percentiles(percentile, expected):
    assert compute_changes_percent("NA", 2, percentile)[:2] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("warming_c", [-2, 4])
def test_warming_response_compounds(warming_c):
    expected = 100 * (np.array([0.827, 1.045]) ** (warming_c / 2) - 1)
    assert compute_changes_percent("SI", warming_c)[:2] == pytest.approx(expected, abs=0.01)


def test_warming_response_scales_the_count_when_no_storm_is_intense():
    response = fit_warming_response("NA", 2, 50, np.full(10, 60.0), np.ones(10))
    assert response.weak_weight == pytest.approx(0.856)
    assert response.wind_factor == pytest.approx(1.029, abs=0.001)


def test_warming_response_needs_a_published_basin_only_with_warming():
    sample = np.full(3, 60.0), np.ones(3)
    assert fit_warming_response("SA", 0, 50, *sample) == WarmingResponse(1, 1, 1)
    with pytest.raises(TctError, match="no change for basin SA"):
        fit_warming_response("SA", 1, 50, *sample)


@pytest.mark.parametrize(
    ("warming_c", "percentile", "message"), [(6, 50, "warming=6"), (2, 60, "one of 10"), (0, 90, "no effect")]
)
def test_check_warming_rejects_unsupported_scenarios(warming_c, percentile, message):
    with pytest.raises(TctError, match=message):
        check_warming(warming_c, percentile)
