"""Infers `position_error_km` for fixes that do not declare it, from the scatter of the track.

The residual of a fix from the straight line between its two neighbours has two causes: the storm's
acceleration, and the errors of the three fixes. Acceleration has a known distribution, so larger residuals
indicate fix errors.
"""

import numpy as np

from tctoolkit.geo.sphere import offset_km
from tctoolkit.interfaces.cases import Cases
from tctoolkit.runtime.arrays import HOUR, DatetimeArray, FloatArray, IntArray
from tctoolkit.tracks import Tracks

_WINDOW_RESIDUAL_COUNT = 16
_REVISED_FIX_COUNT = 5
_ERROR_PRIORS = {20.0: 0.22, 28.0: 0.26, 40.0: 0.24, 56.0: 0.16, 80.0: 0.08, 113.0: 0.04}
"""The prior probability of each error in km, given that the fixes are inexact."""
_INEXACT_PRIOR_ODDS = 0.25

# Student's t distribution, fitted to the residuals of the best tracks of 1990-2005. The fitted process noise
# is multiplied by 4, so that only about 1% of their fixes count as inexact.
_DEGREES_OF_FREEDOM = 3.2
_PROCESS_NOISE_KM2_H3 = 4 * 0.56
_PROCESS_NOISE_DOUBLING_SPEED_KMH = 14.0
_ROUNDING_ERROR_KM = 3.0


def infer_position_errors(tracks: Tracks) -> tuple[FloatArray, DatetimeArray]:
    """Estimate the standard deviation of each fix's position on each axis, separately for each storm.

    Parameters
    ----------
    tracks
        The fixes.

    Returns
    -------
    error_km : ndarray, shape (fix,)
        The error of each fix, or 0 if it is exact. Each estimate uses the fixes up to its own time, except
        that the five fixes before `detection_time` get the estimate of that time. An earlier case must
        therefore not see them: see `withhold_later_errors`.
    detection_time : ndarray of datetime64, shape (storm,)
        The time of the first fix at which the scatter is too large for exact fixes, or NaT.
    """
    error_km = _estimate_causal_errors_km(tracks)
    rows = np.arange(len(error_km))
    detection_row = tracks.per_storm(
        np.minimum, np.where(error_km > 0, rows, tracks.last[tracks.storm_index])
    )
    detection_time = np.where(
        error_km[detection_row] > 0, tracks.time[detection_row], np.datetime64("NaT", "s")
    )
    rows_to_detection = detection_row[tracks.storm_index] - rows
    is_revised = (rows_to_detection > 0) & (rows_to_detection <= _REVISED_FIX_COUNT)
    return error_km[rows + is_revised * rows_to_detection], detection_time


def withhold_later_errors(cases: Cases, detection_time: DatetimeArray) -> Cases:
    """Return `cases`, with exact fixes for those before their storm's `detection_time`, of shape (storm,)."""
    case_index = np.flatnonzero(cases.init_time < detection_time[cases.storm_index])
    if not len(case_index):
        return cases
    histories = cases.select(case_index).past
    histories = histories.with_fixes(position_error_km=np.zeros(len(histories.time)))
    return cases.replace_histories(case_index, histories)


def _estimate_causal_errors_km(tracks: Tracks) -> FloatArray:
    """Return each fix's posterior mean error given its latest residuals, or 0 if "exact" is more probable."""
    first_rows = tracks.first[tracks.storm_index]
    rows = np.flatnonzero(np.arange(len(tracks.time)) >= first_rows + 2)
    squared_residual_km2, motion_variance_km2, noise_gain = _compute_residuals(tracks, rows)
    exact_variance_km2 = motion_variance_km2 + noise_gain * _ROUNDING_ERROR_KM**2
    tail = np.log1p(squared_residual_km2 / exact_variance_km2 / _DEGREES_OF_FREEDOM)
    exact_log_density = -np.log(exact_variance_km2) - (_DEGREES_OF_FREEDOM / 2 + 1) * tail
    storm_starts = np.searchsorted(rows, first_rows[rows])
    window_starts = np.maximum(np.arange(len(rows)) + 1 - _WINDOW_RESIDUAL_COUNT, storm_starts)

    log_odds = log_weighted_error = np.full(len(rows), -np.inf)
    for candidate_km, prior in _ERROR_PRIORS.items():
        variance_km2 = exact_variance_km2 + noise_gain * candidate_km**2
        log_density = -np.log(variance_km2) - squared_residual_km2 / variance_km2 / 2
        cumulative_log_ratio = np.append(0, np.cumsum(log_density - exact_log_density))
        log_ratio = cumulative_log_ratio[1:] - cumulative_log_ratio[window_starts]
        log_weight = log_ratio + np.log(prior * _INEXACT_PRIOR_ODDS)
        log_odds = np.logaddexp(log_odds, log_weight)
        log_weighted_error = np.logaddexp(log_weighted_error, log_weight + np.log(candidate_km))

    error_km = np.zeros(len(tracks.time))
    error_km[rows] = np.where(log_odds > 0, np.exp(log_weighted_error - log_odds).round(1), 0)
    return error_km


def _compute_residuals(tracks: Tracks, rows: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For the three fixes that end at each row: residual², its variance from motion, and that per error²."""
    lat, lon, time = tracks.lat, tracks.lon, tracks.time
    first, middle, last = rows - 2, rows - 1, rows
    first_km = np.array(offset_km(lat[middle], lon[middle], lat[first], lon[first]))
    last_km = np.array(offset_km(lat[middle], lon[middle], lat[last], lon[last]))
    first_step_h, last_step_h = (time[middle] - time[first]) / HOUR, (time[last] - time[middle]) / HOUR
    span_h = first_step_h + last_step_h
    first_weight, last_weight = last_step_h / span_h, first_step_h / span_h
    squared_residual_km2 = np.square(first_weight * first_km + last_weight * last_km).sum(axis=0)

    speed_kmh = np.hypot(*(last_km - first_km)) / span_h
    process_noise = _PROCESS_NOISE_KM2_H3 * (1 + (speed_kmh / _PROCESS_NOISE_DOUBLING_SPEED_KMH) ** 2)
    motion_variance_km2 = process_noise * (first_step_h * last_step_h) ** 2 / (3 * span_h)
    return squared_residual_km2, motion_variance_km2, 1 + first_weight**2 + last_weight**2
