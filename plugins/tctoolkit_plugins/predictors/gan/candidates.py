"""Reduces a heat map to a few Gaussian candidates for the center."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.runtime import FloatArray

CANDIDATE_COUNT = 3
_EM_ITERATION_COUNT = 4
_INITIAL_SPREAD_KM = 45.0
_TAPER_SHARE = 0.3
"""The standard deviation of the taper over the map's side. Pixels near the edge have little context."""


@dataclass(frozen=True)
class Candidates:
    """A likelihood ratio of the center's position, as a sum of isotropic Gaussians."""

    position_km: FloatArray
    """(..., candidate, 2), east and poleward."""
    variance_km2: FloatArray
    """(..., candidate), on each axis."""
    log_mass: FloatArray
    """(..., candidate): the log of each Gaussian's integral, in km²."""


def fit_candidates(heat: FloatArray, km_per_px: float) -> Candidates:
    """Fit a Gaussian mixture to a heat map by expectation maximisation.

    Parameters
    ----------
    heat
        (y, x), square: the log likelihood ratio of a center at each pixel against no system.
    km_per_px
        The pixel spacing of `heat`.

    Returns
    -------
    Candidates
        With positions measured from the middle of the map.
    """
    axis_km = (np.arange(len(heat)) - (len(heat) - 1) / 2) * km_per_px
    pixel_km = np.stack(np.meshgrid(axis_km, axis_km), axis=-1).reshape(-1, 2)
    squared_radius = np.square(pixel_km).sum(axis=1)
    taper_variance = (_TAPER_SHARE * len(heat) * km_per_px) ** 2
    log_density = heat.ravel() - squared_radius / (2 * taper_variance)
    density = np.exp(log_density - log_density.max())

    def compute_squared_distances(position_km: FloatArray) -> FloatArray:
        return np.asarray(
            squared_radius - 2 * position_km @ pixel_km.T + np.square(position_km).sum(1)[:, None]
        )

    position_km, residual = np.empty((CANDIDATE_COUNT, 2)), density.copy()
    for index in range(CANDIDATE_COUNT):
        position_km[index] = pixel_km[residual.argmax()]
        residual *= (
            1 - np.exp(-np.square(pixel_km - position_km[index]).sum(1) / (2 * _INITIAL_SPREAD_KM**2)) ** 0.5
        )
    variance, mass = np.full(CANDIDATE_COUNT, _INITIAL_SPREAD_KM**2), 0.3 ** np.arange(CANDIDATE_COUNT)
    for _ in range(_EM_ITERATION_COUNT):
        exponent = np.log(mass / variance)[:, None] - compute_squared_distances(position_km) / (
            2 * variance[:, None]
        )
        share = np.exp(exponent - exponent.max(axis=0))
        share *= density / share.sum(axis=0)
        mass = share.sum(axis=1) + 1e-12
        position_km = share @ pixel_km / mass[:, None]
        variance = (share @ squared_radius / mass - np.square(position_km).sum(axis=1)) / 2
        variance = np.clip(variance, km_per_px**2 / 12, taper_variance / 2)
    # Dividing by the taper restores the variance and the position, and its weight stays on the mass.
    gain = 1 / (1 - variance / taper_variance)
    log_mass = np.log(mass * gain * km_per_px**2) + log_density.max()
    return Candidates(position_km * gain[:, None], variance * gain, log_mass)
