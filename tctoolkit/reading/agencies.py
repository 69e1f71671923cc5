"""Conventions shared by the agencies' formats: averaging periods, names, wind radii and position errors."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.settings import setting
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT, KM_PER_NMI, MAJOR_KT, TEN_MINUTE_FACTOR

THRESHOLDS_KT = (34, 50, 64)
QUADRANTS = ("ne", "se", "sw", "nw")
WIND_RADII = tuple(f"r{threshold}_{quadrant}" for threshold in THRESHOLDS_KT for quadrant in QUADRANTS)

_PLACEHOLDER_NAMES = {"UNNAMED", "NOT_NAMED", "NOT NAMED", "NONAME", "NO NAME", "NAMELESS", "INVEST"}

# The standard deviation on each axis by intensity class, as scripts/fit_position_errors.py measures it.
_BEST_TRACK_ERROR_KM = (28.0, 17.0, 10.0, 6.0)
_REAL_TIME_ERROR_KM = (42.0, 26.0, 17.0, 11.0)


@dataclass(frozen=True)
class RadiiSettings:
    """The setting of readers whose format has wind radii."""

    radii: bool = setting(
        True, "Read the wind radii, r34_ne_km to r64_nw_km, and the outer isobar's, roci_km."
    )


def convert_radius_to_km(radius_nmi: FloatArray) -> FloatArray:
    """Convert `radius_nmi` from nautical miles to km. A negative radius is a fill value, and becomes NaN."""
    return np.where(radius_nmi >= 0, np.round(radius_nmi * KM_PER_NMI, 3), np.nan)


def convert_to_one_minute(wind: FloatArray, period_minutes: ArrayLike) -> FloatArray:
    """Convert mean winds to 1-minute means, with the at-sea factor of WMO/TD-1555.

    Parameters
    ----------
    wind : FloatArray of shape (n,)
        Wind speeds in any unit.
    period_minutes : scalar or array of shape (n,)
        The averaging period. Means over 2 or 3 minutes differ by about 1%, and are left unchanged.

    Returns
    -------
    FloatArray of shape (n,)
        In the unit of `wind`.
    """
    return wind / np.where(np.greater(period_minutes, 3), TEN_MINUTE_FACTOR, 1)


def normalize_storm_name(text: str) -> str:
    """Convert a storm's name to uppercase. A placeholder such as UNNAMED, or a number, becomes empty."""
    name = unicodedata.normalize("NFKC", text).replace("\0", "").strip().upper()
    return "" if name in _PLACEHOLDER_NAMES or re.fullmatch(r"[-\d.]*", name) else name


def normalize_status(text: str) -> str:
    """Convert a two-letter status code such as HU to uppercase. Any other text becomes empty."""
    code = text.strip().upper()
    return code if re.fullmatch("[A-Z]{2}", code) and code != "NA" else ""


def classify_intensity(wind_kt: FloatArray) -> IntArray:
    """Classify 1-minute winds: 0 for a depression or NaN, 1 a storm, 2 a hurricane, 3 a major hurricane."""
    return np.searchsorted([GALE_KT, HURRICANE_KT, MAJOR_KT], np.nan_to_num(wind_kt), "right")


def estimate_position_error_km(wind_kt: FloatArray, *, real_time: bool = False) -> FloatArray:
    """Estimate the error of an agency's fixes, which is larger for weaker storms.

    Parameters
    ----------
    wind_kt : FloatArray of shape (n,)
        1-minute winds; NaN counts as a depression.
    real_time
        Whether the fixes are operational analyses, as opposed to best tracks.

    Returns
    -------
    FloatArray of shape (n,)
        The standard deviation on each axis, in km.
    """
    error_by_class_km = np.array(_REAL_TIME_ERROR_KM if real_time else _BEST_TRACK_ERROR_KM)
    return error_by_class_km[classify_intensity(wind_kt)]
