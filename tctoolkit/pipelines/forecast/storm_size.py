"""Gives ensemble members the observed size of their storm, which then relaxes to the modelled size."""

import numpy as np

from tctoolkit.reading.agencies import QUADRANTS, THRESHOLDS_KT, WIND_RADII
from tctoolkit.runtime.arrays import HOUR, FloatArray
from tctoolkit.tracks import Tracks
from tctoolkit.wind.size import estimate_decay, fit_decay, solve_outer_isobar_km

_RELAXATION_TIME_H = 48.0
_MAX_OBSERVATION_AGE_H = 12


def apply_observed_size(members: Tracks, history: Tracks) -> Tracks:
    """Start `members` at the radii of `history`.

    Parameters
    ----------
    members
        Tracks with `wind_kt`, `pressure_hpa` and `rmw_km`, which start at the last fix of `history`.
    history
        The fixes of one storm. A radius counts if it is at most 12 hours older than the last fix.

    Returns
    -------
    Tracks
        `rmw_km` starts at the observed value. If `history` has wind radii or an outer isobar, `roci_km`
        gives the outer size, and the first fix has the wind radii.
    """
    recent = history.where(history.time >= history.time[-1] - _MAX_OBSERVATION_AGE_H * HOUR)
    weight = np.exp(-((members.time - history.time[-1]) / HOUR) / _RELAXATION_TIME_H)

    def relax_from_observed(modelled: FloatArray, observed: FloatArray) -> FloatArray:
        initial_ratio = np.nan_to_num(observed / modelled[members.first], nan=1)
        return np.asarray(modelled * initial_ratio[members.storm_index] ** weight)

    rmw_km = relax_from_observed(members.fixes["rmw_km"], _get_latest_km(recent, ["rmw_km"]))
    members = members.with_fixes(rmw_km=rmw_km)
    radius_names = [f"{name}_km" for name in WIND_RADII]
    radii_km, roci_km = _get_latest_km(recent, radius_names), _get_latest_km(recent, ["roci_km"])
    if np.isnan(radii_km).all() and np.isnan(roci_km).all():
        return members

    is_first = members.time == members.time[0]
    initial = members.where(is_first).with_fixes(roci_km=np.repeat(roci_km, len(members)))
    # The profile describes the stronger side, which lies between the two largest quadrants.
    by_quadrant_km = np.sort(np.nan_to_num(radii_km).reshape(len(THRESHOLDS_KT), len(QUADRANTS)))
    fitted_decay = fit_decay(initial, THRESHOLDS_KT, by_quadrant_km[:, -2:].mean(axis=1))
    initial_decay = np.where(np.isnan(fitted_decay), estimate_decay(initial), fitted_decay)
    decay = relax_from_observed(estimate_decay(members), initial_decay)
    initial_radii_km = {
        name: np.where(is_first, radius_km, np.nan)
        for name, radius_km in zip(radius_names, radii_km, strict=True)
        if np.isfinite(radius_km)
    }
    return members.with_fixes(
        roci_km=solve_outer_isobar_km(members.wind_kt, rmw_km, decay), **initial_radii_km
    )


def _get_latest_km(storm: Tracks, names: list[str]) -> FloatArray:
    """Return the columns `names` at the latest fix where any of them is positive; otherwise NaN."""
    values_km = np.column_stack([storm.get_column(name) for name in names])
    rows = np.flatnonzero((values_km > 0).any(axis=1))
    return values_km[rows[-1]] if len(rows) else np.full(len(names), np.nan)
