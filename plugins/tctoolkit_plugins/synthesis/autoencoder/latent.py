"""Decoding, and perturbations in the autoencoder's latent space."""

import numpy as np
from numpy.random import Generator as Random

from tctoolkit.files import NamedArrays
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit_plugins.synthesis._shapes import POINT_COUNT
from tctoolkit_plugins.synthesis.autoencoder.network import apply_layers

# Decoded points have tens of km of noise, so a displacement is projected on its constant, linear and
# quadratic modes. The last two are damped, because they distort the speed along the track.
_MODES = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, POINT_COUNT), 2)).Q
_SMOOTHING_MATRIX = _MODES * [1.0, 0.9, 0.9] @ _MODES.T

# With these weights, 1,000 km of path, a fourfold lifetime and 20 km/h of velocity are similar distances.
_LOG_LIFETIME_WEIGHT, _VELOCITY_WEIGHT = 0.7, 10


def decode_points(model: NamedArrays, codes: FloatArray) -> FloatArray:
    """Decode `codes` to latitude, longitude (degrees) and pressure (hPa), with shape (storm_count, 20, 3)."""
    normalized = apply_layers(model, codes.astype(np.float32)).reshape(-1, POINT_COUNT, 3)
    return np.asarray(normalized * model["scale"] + model["mean"])


def fit_noise_factors(
    codes: FloatArray, normalized: FloatArray, fix_counts: IntArray, neighbour_count: int
) -> FloatArray:
    """Factorize, for each storm, the covariance of its nearest neighbours' codes.

    Parameters
    ----------
    codes : ndarray of shape (storm_count, latent_size)
        The latent codes.
    normalized : ndarray of shape (storm_count, 20, 3)
        Normalized tracks. Neighbours are similar in path, pressure, lifetime and mean velocity.
    fix_counts : ndarray of shape (storm_count,)
        The lifetimes in 6-hourly fixes.
    neighbour_count
        The number of neighbours, including the storm itself.

    Returns
    -------
    ndarray of shape (storm_count, rank, latent_size)
        Matrices ``R`` for which ``R.T @ R`` is the covariance.
    """
    from scipy.spatial import KDTree

    path = normalized.reshape(len(codes), -1) / np.sqrt(POINT_COUNT)
    velocity = _VELOCITY_WEIGHT * (normalized[:, -1, :2] - normalized[:, 0, :2]) / fix_counts[:, None]
    features = np.column_stack([path, _LOG_LIFETIME_WEIGHT * np.log(fix_counts), velocity])
    neighbour_count = min(neighbour_count, len(codes))
    neighbour_codes = codes[KDTree(features).query(features, range(1, neighbour_count + 1))[1]]
    deviations = neighbour_codes - neighbour_codes.mean(axis=1, keepdims=True)
    return np.asarray(np.linalg.qr(deviations / np.sqrt(neighbour_count - 1), mode="r"), np.float32)


def add_neighbour_noise(model: NamedArrays, seeds: IntArray, spread: float, rng: Random) -> FloatArray:
    """Return the codes of `seeds` plus Gaussian noise with `spread` times their neighbours' deviation."""
    factors = model["noise_factors"][seeds]
    noise = rng.standard_normal((len(seeds), 1, factors.shape[1]), np.float32) @ factors
    return np.asarray(model["latent"][seeds] + spread * noise[:, 0])


def apply_multiplicative_noise(model: NamedArrays, seeds: IntArray, spread: float, rng: Random) -> FloatArray:
    """Return the codes of `seeds` times HurriCast's noise: a normal variate folded into [0, 1]."""
    codes = model["latent"][seeds]
    return np.asarray(codes * np.clip(1 - np.abs(rng.normal(0, spread, codes.shape)), 0, 1))


def smooth_displacements(displacements: FloatArray) -> FloatArray:
    """Keep the shift, tilt and bend of `displacements`, which have shape (storm_count, 20, 3)."""
    return np.asarray(_SMOOTHING_MATRIX @ displacements)
