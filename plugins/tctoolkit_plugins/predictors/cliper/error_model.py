"""The distribution of forecast errors in units of the cone radius, with their correlation between leads."""

import numpy as np
from numpy.random import Generator

from tctoolkit.runtime import FloatArray

CONE_PROBABILITY = 2 / 3
_DEGREES_OF_FREEDOM = 12
_CALIBRATION_SAMPLE_COUNT = 20_000


def fit_error_factor(errors: FloatArray, rng: Generator) -> FloatArray:
    """Factorize the covariance of (case, knot, 2) `errors`.

    Returns
    -------
    ndarray of shape (mode, knot, 2)
        The factor, scaled so that `CONE_PROBABILITY` of the errors drawn from it have a norm below 1.
    """
    _, singular_values, modes = np.linalg.svd(errors.reshape(len(errors), -1), full_matrices=False)
    factor = (singular_values[:, None] * modes).reshape(-1, *errors.shape[1:])
    norms = np.linalg.norm(draw_errors(factor, (_CALIBRATION_SAMPLE_COUNT,), rng), axis=-1)
    return np.asarray(factor / np.quantile(norms, CONE_PROBABILITY, axis=0)[:, None])


def draw_errors(factor: FloatArray, shape: tuple[int, ...], rng: Generator) -> FloatArray:
    """Draw (*shape, knot, 2) errors from a multivariate Student's t, since track errors are heavy-tailed."""
    normal = np.tensordot(rng.standard_normal((*shape, len(factor))), factor, 1)
    return normal / np.sqrt(rng.chisquare(_DEGREES_OF_FREEDOM, (*shape, 1, 1)) / _DEGREES_OF_FREEDOM)
