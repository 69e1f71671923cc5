"""Corrections that take a profile through the observed wind radii of each quadrant."""

from dataclasses import replace

import numpy as np

from tctoolkit.geo import displace_position, is_land
from tctoolkit.runtime import FloatArray
from tctoolkit.tracks import MS_PER_KT, Tracks, interpolate_fixes
from tctoolkit.wind import EYEWALL_OUTER_RMW, OUTER_ISOBAR_WIND_MS, TAPER_LENGTH_KM, Profiles
from tctoolkit_plugins.wind._terrain.open_terrain import OPEN_LAND_FACTOR

THRESHOLDS_KT = np.array([64, 50, 34])
"""From the center outward."""
RADIUS_COLUMNS = [[f"r{kt}_{quadrant}_km" for kt in THRESHOLDS_KT] for quadrant in ("ne", "se", "sw", "nw")]

_QUADRANT_BEARINGS = np.radians([45, 135, 225, 315])
_ARC_OFFSETS = np.radians([-30, 0, 30])
_MAX_EYEWALL_FRACTION = 0.85  # of the innermost observed radius
# All three are base-2 logarithms of ratios.
_MIN_KNOT_SPACING, _MIN_ISOBAR_SPACING = 0.05, 0.3
_ABSENT_WIND_MARGIN = 0.05  # below a threshold that a quadrant does not reach


def stack_radii_km(tracks: Tracks) -> FloatArray:
    """Return the wind radii with shape (fix, quadrant, threshold), and NaN where they are missing."""
    return np.array([[tracks.get_column(name) for name in names] for names in RADIUS_COLUMNS]).transpose(
        2, 0, 1
    )


def interpolate_radii(tracks: Tracks) -> dict[str, FloatArray]:
    """Return the columns of wind radii and `roci_km` that `tracks` has, with gaps inside a storm filled."""
    columns = {}
    if any(name in tracks.fixes for names in RADIUS_COLUMNS for name in names):
        radii_km = stack_radii_km(tracks)
        # Zeros in all four quadrants mean that the radii were not analysed, or the wind is not reached.
        radii_km = np.where((radii_km > 0).any(axis=1, keepdims=True), radii_km, np.nan)
        columns = dict(zip(np.ravel(RADIUS_COLUMNS).tolist(), radii_km.reshape(-1, 12).T, strict=True))
    if "roci_km" in tracks.fixes:
        columns["roci_km"] = np.where(tracks.fixes["roci_km"] > 0, tracks.fixes["roci_km"], np.nan)
    if not any(np.isnan(values).any() for values in columns.values()):
        return columns
    sizes = Tracks(tracks.offsets, {}, {"time": tracks.time, "lon": tracks.lon, **columns})
    filled = interpolate_fixes(sizes, tracks.storm_index, tracks.time)
    return {name: filled[name] for name in columns}


def constrain_profiles(profiles: Profiles, tracks: Tracks) -> Profiles:
    """Take each profile through its fix's wind radii and outer isobar, at the centers of the quadrants.

    Parameters
    ----------
    profiles : Profiles
        With a row for each fix of `tracks`, and no knots.
    tracks : Tracks
        With the columns of `interpolate_radii`.
    """
    if RADIUS_COLUMNS[0][0] not in tracks.fixes:
        return profiles
    radii_km = np.where(tracks.wind_kt[:, None, None] >= THRESHOLDS_KT, stack_radii_km(tracks), np.nan)
    rows = np.flatnonzero((radii_km > 0).any(axis=(1, 2)))
    radii_km, peak_ms, decay = radii_km[rows], profiles.peak_ms[rows], profiles.decay[rows]

    max_radii_km = np.nan_to_num(radii_km).max(axis=1)
    innermost_km = np.where(max_radii_km > 0, max_radii_km, np.inf).min(axis=1)
    eyewall_km = np.minimum(EYEWALL_OUTER_RMW * profiles.rmw_km[rows], _MAX_EYEWALL_FRACTION * innermost_km)
    log_thresholds = np.log2(THRESHOLDS_KT * MS_PER_KT / peak_ms[:, None, None])
    asymmetry = np.outer(profiles.asymmetry_east[rows], np.sin(_QUADRANT_BEARINGS))
    asymmetry += np.outer(profiles.asymmetry_north[rows], np.cos(_QUADRANT_BEARINGS))
    log_eyewall_wind = _compute_log_eyewall_wind(asymmetry / np.log(2), radii_km, log_thresholds, eyewall_km)

    land_factors = _compute_arc_land_factors(profiles.lat[rows], profiles.lon[rows], np.nan_to_num(radii_km))
    log_marine_winds = np.where(radii_km > 0, log_thresholds - np.log2(land_factors), 0)
    log_marine_winds = np.minimum(
        np.minimum.accumulate(log_marine_winds, axis=2), log_eyewall_wind[..., None]
    )
    knots = np.zeros((len(profiles.lat), 4, len(THRESHOLDS_KT) + 2, 2))
    roci_km = tracks.get_column("roci_km")[rows]
    knots[rows] = _build_knots(
        log_eyewall_wind, radii_km, log_marine_winds, roci_km, peak_ms, eyewall_km, decay
    )
    rmw_km, east, north = (
        profiles.rmw_km.copy(),
        profiles.asymmetry_east.copy(),
        profiles.asymmetry_north.copy(),
    )
    rmw_km[rows], east[rows], north[rows] = (
        eyewall_km / EYEWALL_OUTER_RMW,
        0,
        0,
    )  # the knots hold the asymmetry
    return replace(profiles, rmw_km=rmw_km, asymmetry_east=east, asymmetry_north=north, knots=knots)


def _compute_arc_land_factors(lat: FloatArray, lon: FloatArray, radii_km: FloatArray) -> FloatArray:
    """Return the open-terrain factor on each quadrant's arc: a radius over land includes its friction."""
    offsets_km = radii_km[..., None] * np.exp(1j * (_QUADRANT_BEARINGS[:, None, None] + _ARC_OFFSETS))
    centers = (lat[:, None, None, None], lon[:, None, None, None])
    land_fraction = is_land(*displace_position(*centers, offsets_km.imag, offsets_km.real)).mean(axis=3)
    return np.asarray(OPEN_LAND_FACTOR**land_fraction)


def _compute_log_eyewall_wind(
    asymmetry: FloatArray, radii_km: FloatArray, log_thresholds: FloatArray, eyewall_km: FloatArray
) -> FloatArray:
    """Return log2(eyewall wind / peak) by quadrant: the motion's asymmetry, within what the radii allow."""
    ceilings = np.where(radii_km == 0, log_thresholds - _ABSENT_WIND_MARGIN, log_thresholds)
    upper = np.where(radii_km <= eyewall_km[:, None, None], ceilings, 0).min(axis=2)
    lower = np.where(radii_km > 0, log_thresholds, -np.inf).max(axis=2)
    # The peak goes to the quadrant that the motion favours, among those with the highest ceiling.
    can_hold_peak = upper == upper.max(axis=1, keepdims=True)
    log_wind = asymmetry - np.where(can_hold_peak, asymmetry, -np.inf).max(axis=1, keepdims=True)
    return np.asarray(np.minimum(np.maximum(log_wind, lower), upper))


def _build_knots(
    log_eyewall_wind: FloatArray,
    radii_km: FloatArray,
    log_winds: FloatArray,
    roci_km: FloatArray,
    peak_ms: FloatArray,
    eyewall_km: FloatArray,
    decay: FloatArray,
) -> FloatArray:
    """Return knots at the eyewall, each threshold and the outer isobar. A missing one repeats the last."""
    eyewall_km, decay = eyewall_km[:, None], decay[:, None]
    log_isobar_wind = np.log2(OUTER_ISOBAR_WIND_MS / peak_ms)[:, None] + log_eyewall_wind
    targets = [(radii_km[..., index], log_winds[..., index], 0.0) for index in range(len(THRESHOLDS_KT))]
    targets.append((roci_km[:, None], log_isobar_wind, _MIN_ISOBAR_SPACING))

    knots = [np.stack([np.zeros_like(log_eyewall_wind), log_eyewall_wind], axis=-1)]
    inner_log_wind = log_eyewall_wind
    for radius_km, log_wind, min_spacing in targets:
        inner_log_radius = knots[-1][..., 0]
        log_radius = np.log2(np.where(radius_km > eyewall_km, radius_km, np.nan) / eyewall_km)
        min_log_radius = inner_log_radius + min_spacing if min_spacing else 0
        is_usable = (log_radius > min_log_radius) & (log_wind <= inner_log_wind)
        log_radius = np.maximum(log_radius, inner_log_radius + _MIN_KNOT_SPACING)
        log_drop = decay * log_radius + eyewall_km * (np.exp2(log_radius) - 1) / (TAPER_LENGTH_KM * np.log(2))
        knots.append(
            np.where(is_usable[..., None], np.stack([log_radius, log_wind + log_drop], axis=-1), knots[-1])
        )
        inner_log_wind = np.where(is_usable, log_wind, inner_log_wind)
    return np.stack(knots, axis=2)
