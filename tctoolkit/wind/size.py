"""The size of a cyclone: its radius of maximum wind, and the decay of its wind with distance.

Beyond the eyewall's edge r₀, the wind on the stronger side is Vm (r / r₀)^(−decay) e^(−(r − r₀) / L).
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from tctoolkit.geo.basins import BASIN_NAMES, find_basin_index
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.interpolation import interpolate_missing
from tctoolkit.tracks.physics import MS_PER_KT, estimate_pressure_hpa, estimate_wind_kt
from tctoolkit.wind.surface import GALE_MS

EYEWALL_INNER_RMW, EYEWALL_OUTER_RMW = 0.85, 1.1
"""The wind is at its maximum between these multiples of the radius of maximum wind."""
TAPER_LENGTH_KM = 2000.0
"""L, which stands for the Coriolis force: it steepens the profile far from the center."""
OUTER_ISOBAR_WIND_MS = 12.5
"""The wind at the outermost closed isobar. Its median in best tracks hardly varies with intensity."""
DEFAULT_SIZE_SPREAD = 0.4
"""The standard deviation between storms of ln(radius of maximum wind), at a given wind and position."""
FITTED_BASINS = ("NA", "EP", "WP", "NI", "SI", "SP")

_MIN_DECAY, _MAX_DECAY = 0.12, 1.5
_MAX_STANDARD_SCORE = 2.5
_AMBIENT_PRESSURE_HPA, _MIN_PRESSURE_HPA = 1010.0, 850.0
_DEFICIT_SIZE_EXPONENT = 0.1125


class SizeModel(NamedTuple):
    """The coefficients of the size relations, from `scripts/fit_holland.py`.

    Attributes
    ----------
    log_rmw_km, log_decay : tuple of float
        The coefficients of the predictors of `build_size_predictors`.
    rmw_anomaly : float
        The slope of ln(decay) against ln(the radius of maximum wind over its estimate).
    decay_spread, decay_shift : float
        The standard deviation and the mean of the rest of ln(decay), between the storms of a catalogue.
    """

    log_rmw_km: tuple[float, ...]
    log_decay: tuple[float, ...]
    rmw_anomaly: float
    decay_spread: float
    decay_shift: float


SIZE_MODEL = SizeModel(
    log_rmw_km=(3.618, 3.432, 3.537, 3.503, 3.483, 3.532, -0.886, 0.252, 0.087, 0.561),
    log_decay=(-0.783, -0.823, -0.97, -0.926, -0.932, -0.932, 0.498, -0.066, -0.1, -0.487),
    rmw_anomaly=0.382,
    decay_spread=0.203,
    decay_shift=0.053,
)


def build_size_predictors(tracks: Tracks) -> FloatArray:
    """Build the predictors of size from the position, wind and pressure of each fix.

    Returns
    -------
    ndarray of shape (fix, 10)
        An indicator for each of `FITTED_BASINS`, ln(wind / 80 kt), its square, the latitude beyond 25° in
        tens of degrees, and ln(the wind that the pressure implies / wind). The last is high in a large storm.
    """
    # The South Atlantic has too few storms to fit, and takes the North Atlantic's coefficients.
    indicators = np.array(
        [[code.replace("SA", "NA") == fitted for fitted in FITTED_BASINS] for code in BASIN_NAMES]
    )
    wind_kt = np.maximum(tracks.wind_kt, 1)
    log_wind = np.log(np.clip(wind_kt, 30, 160) / 80)
    pressure_wind_kt = estimate_wind_kt(tracks.pressure_hpa, tracks.lat, tracks.lon)
    return np.vstack(
        [
            indicators.T.take(find_basin_index(tracks.lat, tracks.lon), axis=1),
            log_wind,
            log_wind**2,
            (np.minimum(abs(tracks.lat), 45) - 25) / 10,
            np.log(np.clip(pressure_wind_kt / wind_kt, 2 / 3, 3 / 2)),
        ]
    ).T


def fill_missing_rmw_km(tracks: Tracks, model: SizeModel = SIZE_MODEL) -> FloatArray:
    """Return the radius of maximum wind in km, with shape (fix,), estimating it where `rmw_km` is missing.

    A storm that has the radius at some fixes keeps its ratio to the estimate, interpolated in time.
    `tracks` must have a wind and a pressure at every fix.
    """
    recorded_km = tracks.get_column("rmw_km")
    if (is_recorded := recorded_km > 0).all():
        return recorded_km
    estimated_km = np.exp(_apply_coefficients(build_size_predictors(tracks), model.log_rmw_km))
    ratio = interpolate_missing(tracks, np.where(is_recorded, recorded_km / estimated_km, np.nan))
    return np.asarray(estimated_km * np.nan_to_num(ratio, nan=1))


def estimate_decay(tracks: Tracks, model: SizeModel = SIZE_MODEL) -> FloatArray:
    """Estimate the decay exponent at each fix of tracks that have a wind, a pressure and `rmw_km`.

    Where `roci_km` is known, the exponent puts `OUTER_ISOBAR_WIND_MS` at that radius. Elsewhere it comes from
    the regression by basin.
    """
    rmw_km, roci_km = tracks.fixes["rmw_km"], tracks.get_column("roci_km")
    wind_ms, eyewall_km = tracks.wind_kt * MS_PER_KT, EYEWALL_OUTER_RMW * rmw_km
    has_isobar = (roci_km > 1.5 * eyewall_km) & (wind_ms >= GALE_MS)
    decay, predictors = np.empty(len(rmw_km)), build_size_predictors(tracks.where(~has_isobar))
    rmw_anomaly = np.log(rmw_km[~has_isobar]) - _apply_coefficients(predictors, model.log_rmw_km)
    decay[~has_isobar] = np.exp(
        _apply_coefficients(predictors, model.log_decay) + model.rmw_anomaly * rmw_anomaly
    )
    wind_ms, roci_km, eyewall_km = wind_ms[has_isobar], roci_km[has_isobar], eyewall_km[has_isobar]
    log_drop = _compute_power_law_drop(wind_ms / OUTER_ISOBAR_WIND_MS, roci_km, eyewall_km)
    decay[has_isobar] = log_drop / np.log(roci_km / eyewall_km)
    return np.asarray(np.clip(decay, _MIN_DECAY, _MAX_DECAY))


def fit_decay(tracks: Tracks, winds_kt: ArrayLike, radii_km: FloatArray) -> FloatArray:
    """Fit the decay exponent of each fix to the radii of some winds, by least squares on logarithms.

    Parameters
    ----------
    tracks : Tracks
        With `wind_kt` and `rmw_km`.
    winds_kt, radii_km : array of shape (threshold,)
        Winds on the stronger side, and their distances from the center.

    Returns
    -------
    ndarray of shape (fix,)
        NaN where no wind is both below the peak and outside the eyewall.
    """
    eyewall_km = EYEWALL_OUTER_RMW * tracks.fixes["rmw_km"][:, None]
    peak_ratio = np.maximum(tracks.wind_kt[:, None] / np.asarray(winds_kt), 1)
    log_radius = np.where(peak_ratio > 1, np.log(np.maximum(radii_km / eyewall_km, 1)), 0)
    covariance = (log_radius * _compute_power_law_drop(peak_ratio, radii_km, eyewall_km)).sum(axis=1)
    variance = (log_radius**2).sum(axis=1)
    return np.asarray(np.clip(covariance / np.where(variance > 0, variance, np.nan), _MIN_DECAY, _MAX_DECAY))


def solve_outer_isobar_km(wind_kt: FloatArray, rmw_km: FloatArray, decay: FloatArray) -> FloatArray:
    """Return the `roci_km` from which `estimate_decay` recovers `decay`. All shapes are (fix,)."""
    wind_ratio = OUTER_ISOBAR_WIND_MS / np.maximum(wind_kt * MS_PER_KT, GALE_MS)
    return solve_wind_radius_km(wind_ratio, rmw_km, np.clip(decay, _MIN_DECAY, _MAX_DECAY))


def solve_wind_radius_km(wind_ratio: ArrayLike, rmw_km: FloatArray, decay: FloatArray) -> FloatArray:
    """Return the radius in km at which the wind falls to `wind_ratio`, at most 1, times its maximum."""
    eyewall_km = EYEWALL_OUTER_RMW * rmw_km
    # NumPy's exponential is several times faster in single precision.
    log_drop, decay = -np.log(wind_ratio, dtype=np.float32), decay.astype(np.float32)
    taper = np.divide(eyewall_km, TAPER_LENGTH_KM, dtype=np.float32)
    log_radius = np.minimum(log_drop / decay, np.log1p(log_drop / taper))
    for _ in range(4):  # Newton's method, which converges from this upper bound because the drop is convex
        taper_drop = taper * np.exp(log_radius)
        log_radius -= (decay * log_radius + taper_drop - taper - log_drop) / (decay + taper_drop)
    return np.asarray(eyewall_km * np.exp(log_radius))


def draw_storm_structure(
    tracks: Tracks, rng: Generator, size_spread: float = DEFAULT_SIZE_SPREAD, model: SizeModel = SIZE_MODEL
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Draw pressures and sizes for simulated storms, with the spread of sizes that best tracks have.

    Each storm draws two anomalies for its whole life: one of its core, and one of its outer circulation.

    Parameters
    ----------
    tracks : Tracks
        With `wind_kt` at every fix.
    rng : Generator
    size_spread : float
        The standard deviation of ln(radius of maximum wind). The outer size varies in proportion.
    model : SizeModel

    Returns
    -------
    pressure_hpa, rmw_km, roci_km : ndarray of shape (fix,)
        The central pressure, the radius of maximum wind and the radius of the outermost closed isobar.
    """
    scores = np.clip(rng.standard_normal((2, len(tracks))), -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
    core_score, outer_score = scores[:, tracks.storm_index]
    rmw_anomaly, relative_spread = size_spread * core_score, size_spread / DEFAULT_SIZE_SPREAD

    # A wider storm needs a lower pressure for the same wind.
    typical_hpa = estimate_pressure_hpa(tracks.wind_kt, tracks.lat, tracks.lon)
    extra_deficit_hpa = np.expm1(_DEFICIT_SIZE_EXPONENT * rmw_anomaly) * np.maximum(
        _AMBIENT_PRESSURE_HPA - typical_hpa, 0
    )
    pressure_hpa = np.maximum(typical_hpa - extra_deficit_hpa, _MIN_PRESSURE_HPA)

    predictors = build_size_predictors(tracks.with_fixes(pressure_hpa=pressure_hpa))
    rmw_km = np.exp(_apply_coefficients(predictors, model.log_rmw_km) + rmw_anomaly)
    log_decay = _apply_coefficients(predictors, model.log_decay) + model.rmw_anomaly * rmw_anomaly
    log_decay += relative_spread * (model.decay_shift - model.decay_spread * outer_score)
    return pressure_hpa, rmw_km, solve_outer_isobar_km(tracks.wind_kt, rmw_km, np.exp(log_decay))


def _compute_power_law_drop(
    peak_ratio: FloatArray, radius_km: FloatArray, eyewall_km: FloatArray
) -> FloatArray:
    """Return ln(`peak_ratio`), the peak over the wind at `radius_km`, without the part due to the taper."""
    return np.asarray(np.log(peak_ratio) - (radius_km - eyewall_km) / TAPER_LENGTH_KM)


def _apply_coefficients(predictors: FloatArray, coefficients: tuple[float, ...]) -> FloatArray:
    """Unlike a BLAS product, `einsum` rounds each row the same in any batch."""
    return np.asarray(np.einsum("ij,j->i", predictors, np.array(coefficients)))
