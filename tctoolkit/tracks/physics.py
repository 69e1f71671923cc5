"""Units, intensity scales, and the relations between a cyclone's wind, pressure and size."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.geo.basins import BASIN_NAMES, find_basin_index
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks.container import Tracks
from tctoolkit.tracks.interpolation import interpolate_missing

MS_PER_KT = 1852 / 3600
KM_PER_NMI = 1.852

GALE_KT, HURRICANE_KT, MAJOR_KT = 34, 64, 96
CATEGORY_THRESHOLDS_KT = (GALE_KT, HURRICANE_KT, 83, MAJOR_KT, 113, 137)
TROPICAL_STATUSES = ("TD", "TS", "HU", "SD", "SS", "TY", "ST", "TC", "HR")

WIND_REACH_KM = 500.0
"""The distance from the center beyond which a cyclone's wind is neglected."""

TEN_MINUTE_FACTOR = 0.93
"""The ratio of the 10-minute wind to the 1-minute wind at sea (WMO/TD-1555)."""
STORM_TEN_MINUTE_FACTOR = 0.88
"""The traditional value of the same ratio, which STORM catalogues use."""

_SURFACE_TO_GRADIENT_WIND_RATIO = 0.9
_ENV_PRESSURE_HPA = {
    "NA": 1010.0,
    "EP": 1010.0,
    "SA": 1010.0,
    "WP": 1005.0,
    "NI": 1005.0,
    "SI": 1005.0,
    "SP": 1004.0,
}

# p = p0 - a (V / 100 kt)^b (1 + c (|lat| - 20)), by least squares on the bundled tracks of 2001-2014.
# The Joint Typhoon Warning Center uses one curve for all of its basins.
_ATLANTIC_CURVE = (1015.6, 56.3, 1.592, 0.0089)
_WIND_PRESSURE_CURVES = {"NA": _ATLANTIC_CURVE, "SA": _ATLANTIC_CURVE, "EP": (1012.6, 53.8, 1.708, 0.0106)}
_JTWC_CURVE = (1013.7, 68.0, 1.320, 0.0009)


def classify_wind(wind_kt: ArrayLike) -> IntArray:
    """Classify winds on the Saffir-Simpson scale.

    Parameters
    ----------
    wind_kt
        The maximum 1-minute wind in knots.

    Returns
    -------
    ndarray of int
        1 to 5 for a hurricane, 0 for a tropical storm, and -1 for a weaker or missing wind.
    """
    return np.searchsorted(CATEGORY_THRESHOLDS_KT, np.nan_to_num(wind_kt), "right") - 1


def estimate_pressure_hpa(wind_kt: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> FloatArray:
    """Estimate the central pressure in hPa from the basin's wind-pressure relation.

    Parameters
    ----------
    wind_kt
        The maximum 1-minute wind in knots.
    lat, lon
        The position in degrees, which determines the basin. All arguments broadcast.
    """
    zero_wind_hpa, drop_hpa, exponent = _get_curve_coefficients(lat, lon)
    return np.asarray(zero_wind_hpa - drop_hpa * np.divide(wind_kt, 100) ** exponent)


def estimate_wind_kt(pressure_hpa: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> FloatArray:
    """Estimate the maximum 1-minute wind in knots. This is the inverse of `estimate_pressure_hpa`.

    Parameters
    ----------
    pressure_hpa
        The central pressure in hPa.
    lat, lon
        The position in degrees, which determines the basin. All arguments broadcast.
    """
    zero_wind_hpa, drop_hpa, exponent = _get_curve_coefficients(lat, lon)
    deficit_hpa = np.maximum(zero_wind_hpa - np.asarray(pressure_hpa), 0)
    return np.asarray(100 * (deficit_hpa / drop_hpa) ** (1 / exponent))


def _get_curve_coefficients(lat: ArrayLike, lon: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
    coefficients = np.array([_WIND_PRESSURE_CURVES.get(code, _JTWC_CURVE) for code in BASIN_NAMES]).T
    zero_wind_hpa, drop_hpa, exponent, lat_coefficient = coefficients.take(find_basin_index(lat, lon), axis=1)
    return zero_wind_hpa, drop_hpa * (1 + lat_coefficient * (np.abs(lat) - 20)), exponent


def get_env_pressure_hpa(lat: ArrayLike, lon: ArrayLike) -> FloatArray:
    """Return CLIMADA's default environmental pressure, in hPa, of the basin at `lat` and `lon` (degrees)."""
    return np.asarray(np.array([_ENV_PRESSURE_HPA[code] for code in BASIN_NAMES])[find_basin_index(lat, lon)])


def estimate_rmw_km(wind_kt: ArrayLike, lat: ArrayLike) -> FloatArray:
    """Estimate the radius of maximum wind in km, by Willoughby et al. (2006), eq. 7a.

    Parameters
    ----------
    wind_kt
        The maximum 1-minute surface wind in knots.
    lat
        The latitude in degrees.
    """
    gradient_wind_ms = np.multiply(wind_kt, MS_PER_KT / _SURFACE_TO_GRADIENT_WIND_RATIO)
    return np.asarray(46.4 * np.exp(-0.0155 * gradient_wind_ms + 0.0169 * np.abs(lat)))


def compute_potential_intensity_kt(sst_c: ArrayLike) -> FloatArray:
    """Compute the empirical maximum potential intensity of DeMaria and Kaplan (1994).

    Parameters
    ----------
    sst_c
        Sea surface temperature in °C. It is capped at 30.5, because the fit grows without limit.

    Returns
    -------
    ndarray
        The 1-minute wind in kt.
    """
    return np.asarray((28.2 + 55.8 * np.exp(0.1813 * (np.minimum(sst_c, 30.5) - 30))) / MS_PER_KT)


def fill_missing_intensity(tracks: Tracks) -> Tracks:
    """Fill wind_kt, pressure_hpa, rmw_km and env_pressure_hpa at every fix, leaving observations unchanged.

    Parameters
    ----------
    tracks
        The tracks to fill. Wind and pressure are estimated from each other, or else interpolated in time.
        They remain NaN only for a storm that has neither at any fix.
    """
    lat, lon = tracks.lat, tracks.lon
    wind_kt = _fill_gaps(tracks.wind_kt, estimate_wind_kt, tracks.pressure_hpa, lat, lon)
    if np.isnan(wind_kt).any():
        wind_kt = np.where(np.isnan(wind_kt), interpolate_missing(tracks, wind_kt), wind_kt)
    return tracks.with_fixes(
        wind_kt=wind_kt,
        pressure_hpa=_fill_gaps(tracks.pressure_hpa, estimate_pressure_hpa, wind_kt, lat, lon),
        rmw_km=_fill_gaps(tracks.get_column("rmw_km"), estimate_rmw_km, wind_kt, lat),
        env_pressure_hpa=_fill_gaps(tracks.get_column("env_pressure_hpa"), get_env_pressure_hpa, lat, lon),
    )


def _fill_gaps(
    values: FloatArray, estimator: Callable[..., FloatArray], *predictors: FloatArray
) -> FloatArray:
    """Replace NaN in `values` with `estimator(*predictors)`, which is evaluated only at those rows."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    filled = values.copy()
    filled[is_missing] = estimator(*(predictor[is_missing] for predictor in predictors))
    return filled


def select_known_intensity(tracks: Tracks) -> Tracks:
    """Apply `fill_missing_intensity` to `tracks`, and drop with a warning the storms that it cannot fill."""
    tracks = fill_missing_intensity(tracks)
    lacks_intensity = np.isnan(tracks.wind_kt[tracks.first])
    if not lacks_intensity.any():
        return tracks
    example_ids = ", ".join(tracks.storm_id[lacks_intensity][:3])
    log_warning(
        f"Storms with no wind or pressure at any fix are left out: {lacks_intensity.sum():,}, "
        f"such as {example_ids}."
    )
    return tracks.select(~lacks_intensity)


def is_tropical(tracks: Tracks) -> BoolArray:
    """Test whether each fix is tropical or subtropical. A fix with an unknown status counts as tropical.

    Parameters
    ----------
    tracks
        The storms, with or without a `status` column.

    Returns
    -------
    ndarray of bool, shape (fix,)
    """
    accepted_statuses = {*TROPICAL_STATUSES, "", "XX"}
    statuses = tracks.get_column("status", "")
    return np.fromiter(map(accepted_statuses.__contains__, statuses), bool, len(statuses))
