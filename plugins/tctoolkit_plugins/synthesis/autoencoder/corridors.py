"""A correction that keeps generated tracks in the broad corridors of the observed ones.

Latent noise blurs the track density: it depletes busy corridors and moves storms toward the equator. A drift
field displaces points from regions of excess density to regions of deficit, and the lowest latitudes are
then quantile-mapped to the record's. Both corrections are broad, since finer ones fit sampling noise.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from tctoolkit.files import NamedArrays
from tctoolkit.runtime import FloatArray

_SMOOTHING_DEGREES = 5.5
_MARGIN_DEGREES = 20
_ITERATION_COUNT, _STEP_SQUARE_DEGREES = 3, 22.0
_DENSITY_FLOOR_FRACTION = 0.1
_LOW_LATITUDE_QUANTILES = (0.001, 0.01, 0.04, 0.15)


def fit_corridors(observed: FloatArray, generated: FloatArray, lifetimes: FloatArray) -> NamedArrays:
    """Fit the drift field and the latitude mapping.

    Parameters
    ----------
    observed : ndarray of shape (storm_count, 20, 2)
        Latitude and continuous longitude in degrees.
    generated : ndarray of shape (draw_count, storm_count, 20, 2)
        Uncorrected perturbations of `observed`.
    lifetimes : ndarray of shape (storm_count,)
        The weight of each storm's points.

    Returns
    -------
    dict of ndarray
        The arrays that `steer_points` takes.
    """
    origin = np.floor(observed.min(axis=(0, 1))) - _MARGIN_DEGREES
    extent_degrees = observed.max(axis=(0, 1)) + _MARGIN_DEGREES - origin
    bin_edges = [np.arange(degrees) - 0.5 for degrees in extent_degrees]

    def compute_weights(points: FloatArray) -> FloatArray:
        weights = np.broadcast_to(lifetimes[:, None], points.shape[:-1]).ravel()
        return np.asarray(weights / weights.sum())

    def compute_density(points: FloatArray) -> FloatArray:
        positions = (points - origin).reshape(-1, 2)
        histogram, _ = np.histogramdd(positions, bin_edges, weights=compute_weights(points))
        return gaussian_filter(histogram, _SMOOTHING_DEGREES)

    def compute_low_latitudes(points: FloatArray) -> FloatArray:
        lat, weights = np.abs(points[..., 0]).ravel(), compute_weights(points)
        return np.quantile(lat, _LOW_LATITUDE_QUANTILES, weights=weights, method="inverted_cdf")

    target_density = compute_density(observed)
    # Below this density the record has too few storms to define corridors.
    density_floor = _DENSITY_FLOOR_FRACTION * np.sum(target_density**2)
    model = {"drift": np.zeros((2, *target_density.shape)), "drift_origin": origin}
    for _ in range(_ITERATION_COUNT):
        density = compute_density(_apply_drift(model, generated))
        log_deficit = np.log((target_density + density_floor) / (density + density_floor))
        model["drift"] += _STEP_SQUARE_DEGREES * np.array(np.gradient(log_deficit))
    generated_lat = compute_low_latitudes(_apply_drift(model, generated))
    poleward_shift = np.append((compute_low_latitudes(observed) - generated_lat)[:-1], 0)
    return model | {"low_lat": generated_lat, "poleward_shift": poleward_shift}


def steer_points(model: NamedArrays, points: FloatArray) -> FloatArray:
    """Displace `points`, with shape (..., 2) in degrees of latitude and longitude, toward the corridors."""
    points = _apply_drift(model, points)
    lat = points[..., 0]
    lat += np.sign(lat) * np.interp(abs(lat), model["low_lat"], model["poleward_shift"])
    return points


def _apply_drift(model: NamedArrays, points: FloatArray) -> FloatArray:
    coordinates = np.moveaxis(points - model["drift_origin"], -1, 0)
    components = [map_coordinates(component, coordinates, order=1) for component in model["drift"]]
    return np.asarray(points + np.stack(components, axis=-1))
