"""The response of each basin's cyclones to global warming, after Knutson et al. (2020), BAMS 101, E303.

The source gives changes in the number of storms, in the number of category 4-5 storms, and in mean intensity.
Three parameters reproduce them: a factor on the wind, and one weight each for category 4-5 and weaker storms.
"""

from dataclasses import dataclass

import numpy as np

from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks.physics import CATEGORY_THRESHOLDS_KT, GALE_KT

PERCENTILES = (10, 25, 50, 75, 90)
MEDIAN_PERCENTILE = 50

# Per cent change at +2 °C, at each of `PERCENTILES` across studies. For the number of all storms, the outer
# values are the 5th and 95th percentiles. Rows: all storms, category 4-5 storms, mean peak wind.
_CHANGE_PERCENT = {
    "NA": ((-34.5, -24.9, -14.4, 3.0, 28.7), (-38.0, -22.3, 11.3, 38.3, 81.9), (0.5, 1.5, 2.9, 4.7, 6.8)),
    "WP": ((-30.4, -20.0, -10.3, 0.4, 17.3), (-25.8, -14.3, -4.8, 16.1, 42.0), (1.9, 3.2, 5.3, 6.5, 9.3)),
    "EP": ((-32.1, -18.5, -3.8, 11.6, 36.7), (-24.8, -6.8, 22.6, 57.3, 104.3), (-2.2, 0.6, 5.5, 9.2, 10.4)),
    "NI": ((-35.1, -15.1, -4.5, 5.8, 29.4), (-30.6, -16.4, 5.3, 38.5, 79.1), (-1.0, 1.9, 4.3, 6.2, 7.8)),
    "SI": ((-32.8, -22.5, -17.3, -9.0, 7.2), (-23.2, -13.6, 4.5, 26.6, 63.5), (1.6, 3.5, 5.4, 7.7, 10.9)),
    "SP": ((-40.4, -26.3, -18.1, -8.2, 4.7), (-42.5, -29.4, -14.5, -0.5, 19.1), (-6.3, -0.8, 0.9, 5.3, 12.2)),
}
_MIN_WARMING_C, _MAX_WARMING_C = -2.0, 5.0
_CATEGORY_4_KT = CATEGORY_THRESHOLDS_KT[4]
_MAX_CATEGORY_4_FRACTION = 0.9
# The wind factor is searched among these powers of the published intensity factor, so it has the same sign.
_WIND_FACTOR_EXPONENTS = np.linspace(0, 1.5, 31)


@dataclass(frozen=True)
class WarmingResponse:
    """The transformation of a basin's storms into those of a warmer climate.

    Attributes
    ----------
    wind_factor : float
        The factor on every wind.
    weak_weight, intense_weight : float
        The factors on the frequency of storms whose scaled peak wind is below category 4, and the others.
    """

    wind_factor: float = 1.0
    weak_weight: float = 1.0
    intense_weight: float = 1.0

    def compute_weights(self, scaled_peak_kt: FloatArray) -> FloatArray:
        """Return the frequency factor of each storm; it is 0 for one that no longer reaches gale force."""
        weights = np.where(scaled_peak_kt >= _CATEGORY_4_KT, self.intense_weight, self.weak_weight)
        return np.where(scaled_peak_kt >= GALE_KT, weights, 0)


def check_warming(warming_c: float, percentile: int) -> None:
    """Raise `TctError` unless `warming_c` (°C) and `percentile` are a supported scenario."""
    if not _MIN_WARMING_C <= warming_c <= _MAX_WARMING_C:
        raise TctError(f"warming={warming_c:g}: must be from {_MIN_WARMING_C:g} to {_MAX_WARMING_C:g} °C")
    if percentile not in PERCENTILES:
        raise TctError(
            f"warming_percentile={percentile!r}: must be one of {', '.join(map(str, PERCENTILES))}"
        )
    if percentile != MEDIAN_PERCENTILE and not warming_c:
        raise TctError(f"warming_percentile={percentile} has no effect with warming=0: pass a `warming`")


def fit_warming_response(
    basin: str, warming_c: float, percentile: int, peak_kt: FloatArray, weights: FloatArray
) -> WarmingResponse:
    """Find the response that matches both published frequency changes, and the intensity change most nearly.

    Parameters
    ----------
    basin
        The basin code.
    warming_c
        The warming in °C. Each published factor is raised to the power ``warming_c / 2``.
    percentile
        One of `PERCENTILES`.
    peak_kt, weights : ndarray of shape (storm_count,)
        The peak winds of a sample of the basin's simulated storms without warming, and their frequencies.

    Returns
    -------
    WarmingResponse
    """
    if not warming_c:
        return WarmingResponse()
    if basin not in _CHANGE_PERCENT:
        raise TctError(f"warming={warming_c:g}: Knutson et al. (2020) give no change for basin {basin}")
    change_percent = np.array(_CHANGE_PERCENT[basin])[:, PERCENTILES.index(percentile)]
    count_factor, intense_factor, intensity_factor = (1 + change_percent / 100) ** (warming_c / 2)
    weights = weights / weights.sum()
    intense_target = min(
        intense_factor * weights[peak_kt >= _CATEGORY_4_KT].sum(), _MAX_CATEGORY_4_FRACTION * count_factor
    )

    def match_frequencies(wind_factor: float) -> WarmingResponse:
        scaled_kt = wind_factor * peak_kt
        intense_fraction = weights[scaled_kt >= _CATEGORY_4_KT].sum()
        weak_fraction = weights[scaled_kt >= GALE_KT].sum() - intense_fraction
        if min(intense_fraction, weak_fraction, intense_target) <= 0:
            return WarmingResponse(wind_factor, count_factor, count_factor)
        weak_weight = (count_factor - intense_target) / weak_fraction
        return WarmingResponse(wind_factor, weak_weight, intense_target / intense_fraction)

    def compute_intensity_error(response: WarmingResponse) -> float:
        scaled_kt = response.wind_factor * peak_kt
        mean_kt = np.average(scaled_kt, weights=weights * response.compute_weights(scaled_kt))
        return float(abs(mean_kt / (weights @ peak_kt) - intensity_factor))

    candidates = map(match_frequencies, intensity_factor**_WIND_FACTOR_EXPONENTS)
    return min(candidates, key=compute_intensity_error)
