"""The acceptance weights that give simulated storms a climate's rate in each intensity class."""

import numpy as np

from tctoolkit.interfaces.synthesis import INTENSITY_CLASSES_KT
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks.physics import CATEGORY_THRESHOLDS_KT

MAX_WEIGHT = 6.0

# The Saffir-Simpson categories, with tropical storms split in two. The last bin has no upper edge, so the
# intensity model determines the tail.
_BIN_EDGES_KT = np.sort([*CATEGORY_THRESHOLDS_KT, 48])
_CLASS_OF_BIN = np.searchsorted(list(INTENSITY_CLASSES_KT.values()), _BIN_EDGES_KT, "right") - 1
_PRIOR_STORM_COUNT = 20


def find_peak_bins(peak_kt: FloatArray) -> IntArray:
    """Return the index of each peak wind's bin; 0 is below gale force."""
    return np.searchsorted(_BIN_EDGES_KT, peak_kt, "right")


def compute_bin_weights(
    simulated_peak_kt: FloatArray, frequencies: FloatArray, observed_peak_kt: FloatArray, rates: FloatArray
) -> FloatArray:
    """Compute the weight of each peak-wind bin in each ENSO phase.

    `rates` sets the fraction of each class. Within a class, the simulated fractions of the bins move toward
    the observed ones, further where the record has more storms.

    Parameters
    ----------
    simulated_peak_kt : ndarray of shape (phase_count, sample_size)
        The peak winds of unthinned storms.
    frequencies : ndarray of shape (phase_count,)
        The frequency of each phase.
    observed_peak_kt : ndarray of shape (storm_count,)
        The peak winds of the record.
    rates : ndarray of shape (phase_count, 3) or (phase_count, 1)
        Storms per year in each class. With one column, all storms with gales have the same weight.

    Returns
    -------
    ndarray of shape (phase_count, bin_count)
        Weights for the bins of `find_peak_bins`, whose mean over each phase's unthinned storms is 1.
    """
    simulated = (
        np.array([_count_gale_bins(peak_kt) for peak_kt in simulated_peak_kt]) / simulated_peak_kt.shape[1]
    )
    weights = np.ones_like(simulated)
    if rates.shape[1] > 1:
        observed = _count_gale_bins(observed_peak_kt)
        expected = _scale_classes(frequencies @ simulated, np.bincount(_CLASS_OF_BIN, observed))
        corrections = (observed + _PRIOR_STORM_COUNT) / (expected + _PRIOR_STORM_COUNT)
        class_fractions = -np.diff(rates, append=0) / rates[:, :1]
        targets = np.array(list(map(_scale_classes, simulated * corrections, class_fractions, strict=True)))
        weights = np.minimum(targets / np.maximum(simulated, 1e-9), MAX_WEIGHT)
    weights /= np.sum(weights * simulated, axis=1, keepdims=True)
    return np.pad(weights, ((0, 0), (1, 0)))


def _count_gale_bins(peak_kt: FloatArray) -> FloatArray:
    return np.bincount(find_peak_bins(peak_kt), minlength=len(_BIN_EDGES_KT) + 1)[1:].astype(float)


def _scale_classes(bin_values: FloatArray, class_totals: np.ndarray) -> FloatArray:
    """Scale the bins of each class so that they sum to its total, unless they are all 0."""
    scales = class_totals / np.maximum(np.bincount(_CLASS_OF_BIN, bin_values), 1e-12)
    return np.asarray(bin_values * scales[_CLASS_OF_BIN])
