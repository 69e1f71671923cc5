"""The default wind model: a profile that peaks at the track's wind and passes through its wind radii."""

from dataclasses import dataclass

import numpy as np

from tctoolkit import setting
from tctoolkit.interfaces import Terrain
from tctoolkit.runtime import HOUR, FloatArray, TctError
from tctoolkit.tracks import MS_PER_KT, WIND_REACH_KM, Tracks
from tctoolkit.wind import (
    OBSERVED_REACH_KM,
    PLANAR_KM_PER_DEGREE,
    SIZE_MODEL,
    Float32Array,
    Points,
    Profiles,
    SizeModel,
    SurfaceFactors,
    clip_to_box,
    estimate_decay,
    fill_missing_rmw_km,
    prepare_tracks,
)
from tctoolkit_plugins.wind._terrain.open_terrain import OpenTerrain
from tctoolkit_plugins.wind.holland.landfalls import insert_landfall_states
from tctoolkit_plugins.wind.holland.radii import RADIUS_COLUMNS, constrain_profiles, interpolate_radii

_MOTION_FRACTION = 0.8  # the amplitude of the asymmetry in ln(wind), over the ratio of the motion to the peak
_MAX_ASYMMETRY = 0.3
_MOTION_HALF_WINDOW_H = 3  # over less, rounded positions make the motion erratic


@dataclass(frozen=True)
class Holland:
    """A continuous swath that peaks at the track's wind, and follows its radii or the sizes of its basin."""

    step_rmw: float = setting(
        0.25, "The time step: how many radii of maximum wind a storm may move in one", ge=0.01, le=2
    )
    land_factor: float | None = setting(
        None, "Replaces 0.82, the open terrain's 1-minute wind inland over that at sea", gt=0, le=1
    )
    land_gust_factor: float | None = setting(
        None, "Replaces 1.32, the open terrain's 3-second gust over its 1-minute wind inland", ge=1, le=2
    )

    @property
    def surface_description(self) -> str:
        """The surface of `peak_wind`, which is the `open` terrain."""
        return self.resolve_terrain(None).surface_description

    def peak_wind(self, tracks: Tracks, points: Points) -> Float32Array:
        """Return the peak 1-minute wind over open terrain in m/s, of shape (storm, point)."""
        factors = self.resolve_terrain(None).compute_factors(points)
        return self.compute_surface_wind(tracks, factors.select_averaging(points, "1min"))

    def gust_factor(self, points: Points) -> FloatArray:
        """Return the gust factor of open terrain, averaged over wind directions, with shape (point,)."""
        factors = self.resolve_terrain(None).compute_factors(points)
        return np.asarray(np.divide(factors.gust, factors.one_minute).mean(axis=1), float)

    def resolve_terrain(self, terrain: Terrain | None) -> Terrain:
        """Return `terrain`. The default is `open`, which takes this model's two land settings."""
        if terrain is None or isinstance(terrain, OpenTerrain):
            return OpenTerrain(self.land_factor, self.land_gust_factor)
        if self.land_factor or self.land_gust_factor:
            raise TctError(
                "the settings holland.land_factor and land_gust_factor apply only to terrain='open'"
            )
        return terrain

    def compute_surface_wind(self, tracks: Tracks, surface: SurfaceFactors) -> Float32Array:
        """Return the peak wind over `surface` in m/s, of shape (storm, point)."""
        prepared = prepare_structure(tracks)
        reach_km = OBSERVED_REACH_KM if RADIUS_COLUMNS[0][0] in prepared.fixes else WIND_REACH_KM
        nearby = clip_to_box(prepared, surface.points.box.pad_by_km(reach_km))
        return insert_landfall_states(build_profiles(nearby)).compute_peak_wind(surface, self.step_rmw)


def prepare_structure(tracks: Tracks, size_model: SizeModel = SIZE_MODEL) -> Tracks:
    """Do as `prepare_tracks`, but keep the observed sizes, and estimate a missing `rmw_km` by basin."""
    prepared = prepare_tracks(tracks).with_fixes(rmw_km=tracks.get_column("rmw_km"))
    return prepared.with_fixes(rmw_km=fill_missing_rmw_km(prepared, size_model), **interpolate_radii(tracks))


def build_profiles(tracks: Tracks, size_model: SizeModel = SIZE_MODEL) -> Profiles:
    """Build a profile for each fix of tracks from `prepare_structure`."""
    peak_ms, spin = np.maximum(tracks.wind_kt, 1) * MS_PER_KT, tracks.storms["spin"][tracks.storm_index]
    east_ms, north_ms = _compute_motion_ms(tracks)
    motion_ms = np.maximum(np.sqrt(east_ms**2 + north_ms**2), 0.01)
    asymmetry_per_ms = np.minimum(_MOTION_FRACTION / peak_ms, _MAX_ASYMMETRY / motion_ms)
    profiles = Profiles(
        offsets=tracks.offsets,
        lat=tracks.lat,
        lon=tracks.unwrapped_lon,
        peak_ms=peak_ms,
        rmw_km=tracks.fixes["rmw_km"],
        decay=estimate_decay(tracks, size_model),
        # The stronger side is to the right of the motion in the north, and to its left in the south.
        asymmetry_east=spin * asymmetry_per_ms * north_ms,
        asymmetry_north=-spin * asymmetry_per_ms * east_ms,
        spin=spin,
    )
    return constrain_profiles(profiles, tracks)


def _compute_motion_ms(tracks: Tracks) -> tuple[FloatArray, FloatArray]:
    """Return the eastward and northward motion, averaged over a window around each fix."""
    # One ascending time axis for all storms lets a single interpolation serve them all.
    step_h = np.diff(tracks.time, prepend=tracks.time[:1]) / HOUR
    step_h[tracks.first] = 1
    time_h = np.cumsum(step_h)
    start_h = np.maximum(time_h - _MOTION_HALF_WINDOW_H, time_h[tracks.first][tracks.storm_index])
    end_h = np.minimum(time_h + _MOTION_HALF_WINDOW_H, time_h[tracks.last][tracks.storm_index])
    east_deg, north_deg = (
        np.interp(end_h, time_h, degrees) - np.interp(start_h, time_h, degrees)
        for degrees in (tracks.unwrapped_lon, tracks.lat)
    )
    ms_per_degree = PLANAR_KM_PER_DEGREE / 3.6 / np.maximum(end_h - start_h, 1e-4)
    return east_deg * np.cos(np.radians(tracks.lat)) * ms_per_degree, north_deg * ms_per_degree
