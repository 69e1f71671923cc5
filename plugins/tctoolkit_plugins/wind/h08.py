"""The pressure-driven wind model of Holland (2008), with the parameter choices of CLIMADA 6.1."""

import math
from dataclasses import dataclass

import numpy as np

from tctoolkit.interfaces import Terrain
from tctoolkit.runtime import HOUR, FloatArray, compute_offsets, concatenate_ranges
from tctoolkit.tracks import MS_PER_KT, Tracks, interpolate_fixes
from tctoolkit.wind import (
    PLANAR_KM_PER_DEGREE,
    SEA_GUST_FACTOR,
    Float32Array,
    Points,
    SurfaceFactors,
    Vortices,
    clip_to_box,
    prepare_tracks,
)

REACH_KM = 300.0

_AIR_DENSITY_KG_M3 = 1.15
_EARTH_ROTATION_PER_S = 7.29e-5
_MAX_MOTION_MS = 30 * MS_PER_KT
_MIN_VALID_PRESSURE_HPA = 850
_RMW_KM_BY_PRESSURE_HPA = {872: 27.608353, 940: 29.126269, 980: 47.674447, 1021: 105.298279}


@dataclass(frozen=True)
class H08:
    """CLIMADA's default: wind from the central pressure, at whole hours, as if over the sea."""

    surface_description = "open sea everywhere: no reduction over land"

    def peak_wind(self, tracks: Tracks, points: Points) -> Float32Array:
        """Return the peak 1-minute wind in m/s, of shape (storm, point)."""
        return self.compute_surface_wind(tracks, SurfaceFactors(points))

    def gust_factor(self, points: Points) -> FloatArray:
        """Return the gust factor at sea, with shape (point,)."""
        return np.full(len(points), SEA_GUST_FACTOR)

    def resolve_terrain(self, terrain: Terrain | None) -> Terrain | None:
        """Return `terrain`. There is none by default, as in CLIMADA."""
        return terrain

    def compute_surface_wind(self, tracks: Tracks, surface: SurfaceFactors) -> Float32Array:
        """Return the peak wind over `surface` in m/s, of shape (storm, point)."""
        nearby = clip_to_box(prepare_with_pressure_rmw(tracks), surface.points.box.pad_by_km(REACH_KM))
        vortices = build_vortices(resample_to_whole_hours(nearby))
        return vortices.peak_wind(surface.points, REACH_KM, surface=surface)


def build_vortices(hourly: Tracks) -> Vortices:
    """Build a vortex for each fix of prepared hourly tracks, except a storm's first, which has no motion."""
    env_pressure_hpa = hourly.fixes["env_pressure_hpa"]
    lon, pressure_hpa = hourly.unwrapped_lon, np.minimum(hourly.pressure_hpa, env_pressure_hpa)
    rows = concatenate_ranges(hourly.first + 1, hourly.sizes - 1)
    previous_rows, lat = rows - 1, hourly.lat[rows]

    ms_per_degree_hour = PLANAR_KM_PER_DEGREE * 1000 / 3600
    cos_lat = np.cos(np.radians(hourly.lat[previous_rows]))
    east_ms = ms_per_degree_hour * (lon[rows] - lon[previous_rows]) * cos_lat
    north_ms = ms_per_degree_hour * (lat - hourly.lat[previous_rows])
    motion_ms = np.sqrt(east_ms**2 + north_ms**2)
    motion_scale = _MAX_MOTION_MS / np.maximum(motion_ms, _MAX_MOTION_MS)

    deficit_hpa = env_pressure_hpa[rows] - pressure_hpa[rows]
    previous_hpa = pressure_hpa[previous_rows]
    tendency_hpa_h = np.where(previous_hpa < _MIN_VALID_PRESSURE_HPA, 0, pressure_hpa[rows] - previous_hpa)
    shape = _compute_shape(deficit_hpa, tendency_hpa_h, lat, motion_ms * motion_scale)
    rmw_km = hourly.fixes["rmw_km"][rows]
    return Vortices(
        offsets=compute_offsets(hourly.sizes - 1),
        lat=lat,
        lon=lon[rows],
        rmw_km=rmw_km,
        shape=shape,
        power=np.ones(len(rows)),
        strength_ms=np.sqrt(100 * deficit_hpa * shape / (_AIR_DENSITY_KG_M3 * math.e)),
        coriolis_ms_per_km=1000 * _EARTH_ROTATION_PER_S * np.sin(np.radians(abs(lat))),
        east_ms=east_ms * motion_scale,
        north_ms=north_ms * motion_scale,
        asymmetry_radius_km=rmw_km,
        spin=hourly.storms["spin"][hourly.storm_index[rows]],
    )


def prepare_with_pressure_rmw(tracks: Tracks) -> Tracks:
    """Do as `prepare_tracks`, but estimate a missing `rmw_km` from the pressure, as CLIMADA does."""
    prepared, recorded_km = prepare_tracks(tracks), tracks.get_column("rmw_km")
    estimated_km = np.interp(
        prepared.pressure_hpa, list(_RMW_KM_BY_PRESSURE_HPA), list(_RMW_KM_BY_PRESSURE_HPA.values())
    )
    return prepared.with_fixes(rmw_km=np.where(recorded_km > 0, recorded_km, estimated_km))


def resample_to_whole_hours(tracks: Tracks) -> Tracks:
    """Interpolate each storm to whole UTC hours. A storm that spans none keeps its last fix."""
    end_time = tracks.time[tracks.last]
    first_hour = (tracks.time[tracks.first] - np.timedelta64(1, "s")).astype("datetime64[h]") + HOUR
    start_time = np.minimum(first_hour, end_time)
    sizes = (end_time - start_time) // HOUR + 1
    storm_index = np.repeat(np.arange(len(tracks)), sizes)
    times = start_time[storm_index] + HOUR * concatenate_ranges(np.zeros(len(tracks)), sizes)
    return Tracks(compute_offsets(sizes), tracks.storms, interpolate_fixes(tracks, storm_index, times))


def _compute_shape(
    deficit_hpa: FloatArray, tendency_hpa_h: FloatArray, lat: FloatArray, motion_ms: FloatArray
) -> FloatArray:
    """Return Holland's b at the surface (Holland 2008), within the limits that CLIMADA sets."""
    pressure_term = -4.4e-5 * deficit_hpa**2 + 0.01 * deficit_hpa + 0.03 * tendency_hpa_h
    motion_term = 0.15 * motion_ms ** np.maximum(0.6 * (1 - deficit_hpa / 215), 0)
    return np.asarray(np.clip(1 + pressure_term - 0.014 * abs(lat) + motion_term, 0.81, 2.025))
