"""The distribution of a location's damage ratio about its mean, discretized on fixed nodes.

Each node gets the expectation of its linear interpolation weight. The discrete distribution therefore has
the exact mean, and gives the exact expectation of any function that is linear between nodes.
"""

from typing import NamedTuple

import numpy as np

from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.wind.points import Float32Array

VARIANCE_RATIO_EXPONENT = 0.29
"""How the variance ratio falls towards means of 0 and 1, from `scripts/build_hazus_curves.py`."""
NODE_COUNT = 48
MEAN_STEP_COUNT = 128
"""Row i of a table is for the mean (i / MEAN_STEP_COUNT)². The kernel mixes two rows for other means."""


class DamageDistribution(NamedTuple):
    """Beta distributions for all means. Each table has shape (mean, node)."""

    nodes: FloatArray  # (node,): damage ratios from 0 to 1, densest at the size of deductibles
    probability: Float32Array
    cumulative_probability: FloatArray
    cumulative_mean: FloatArray  # the cumulative sum of probability × node


def discretize_beta(variance_ratio: float) -> DamageDistribution:
    """Tabulate the beta distributions that `DamageCurves.variance_ratio` describes."""
    from scipy.special import betaincc

    nodes = np.linspace(0, 1, NODE_COUNT) ** 2.5
    means = np.linspace(0, 1, MEAN_STEP_COUNT + 1)[:, None] ** 2
    expected_excess = np.maximum(means - nodes, 0)  # E[max(X − node, 0)], here of a point mass
    if variance_ratio > 0:
        inner_means = means[1:-1]
        ratio_by_mean = variance_ratio * (4 * inner_means * (1 - inner_means)) ** VARIANCE_RATIO_EXPONENT
        concentration = 1 / ratio_by_mean - 1
        alpha, beta = inner_means * concentration, (1 - inner_means) * concentration
        expected_excess[1:-1] = inner_means * betaincc(alpha + 1, beta, nodes) - nodes * betaincc(
            alpha, beta, nodes
        )
    mean_survival = -np.diff(expected_excess, axis=1) / np.diff(nodes)
    probability = np.maximum(-np.diff(mean_survival, axis=1, prepend=1, append=0), 0)
    return DamageDistribution(
        nodes,
        probability.astype(np.float32),
        probability.cumsum(axis=1),
        (probability * nodes).cumsum(axis=1),
    )
