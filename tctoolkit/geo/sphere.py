"""Spherical geometry in degrees and km. All array arguments broadcast."""

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.runtime.arrays import FloatArray

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def wrap_lon(lon: ArrayLike, center: ArrayLike = 0.0) -> FloatArray:
    """Wrap longitudes into [center - 180, center + 180). Values already in that range are unchanged.

    Parameters
    ----------
    lon, center
        Longitudes in degrees.
    """
    lon = np.asarray(lon, float)
    west = np.asarray(center) - 180
    if not west.ndim and west <= lon.min(initial=np.inf) and lon.max(initial=-np.inf) < west + 360:
        return lon.copy()
    wrapped = lon - 360 * np.floor((lon - west) / 360)
    # Just below the eastern limit, the quotient above rounds up to a whole number.
    return np.asarray(np.where(wrapped < west, wrapped + 360, wrapped))


def compute_distance_km(lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike) -> FloatArray:
    """Compute the great-circle distance in km, by the haversine formula.

    Parameters
    ----------
    lat, lon, to_lat, to_lon
        The origin and the destination in degrees.
    """
    lat_rad, to_lat_rad = np.radians(lat), np.radians(to_lat)
    delta_lon_rad = np.radians(np.subtract(to_lon, lon))
    meridional_term = np.sin((to_lat_rad - lat_rad) / 2) ** 2
    zonal_term = np.cos(lat_rad) * np.cos(to_lat_rad) * np.sin(delta_lon_rad / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(meridional_term + zonal_term, 1))))


def compute_bearing_deg(lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike) -> FloatArray:
    """Compute the initial great-circle bearing, in degrees clockwise from north.

    Parameters
    ----------
    lat, lon, to_lat, to_lon
        The origin and the destination in degrees.
    """
    lat_rad, to_lat_rad = np.radians(lat), np.radians(to_lat)
    delta_lon_rad = np.radians(np.subtract(to_lon, lon))
    east = np.sin(delta_lon_rad) * np.cos(to_lat_rad)
    north = np.cos(lat_rad) * np.sin(to_lat_rad) - np.sin(lat_rad) * np.cos(to_lat_rad) * np.cos(
        delta_lon_rad
    )
    return np.asarray(np.degrees(np.arctan2(east, north)) % 360)


def offset_km(
    lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Compute the offset of a destination in the azimuthal equidistant projection about an origin.

    Parameters
    ----------
    lat, lon, to_lat, to_lon
        The origin and the destination in degrees.

    Returns
    -------
    east_km, north_km : ndarray
    """
    distance_km = compute_distance_km(lat, lon, to_lat, to_lon)
    bearing_rad = np.radians(compute_bearing_deg(lat, lon, to_lat, to_lon))
    return distance_km * np.sin(bearing_rad), distance_km * np.cos(bearing_rad)


def displace_position(
    lat: ArrayLike, lon: ArrayLike, east_km: ArrayLike, north_km: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Compute the position at an offset from an origin. This is the inverse of `offset_km`.

    Parameters
    ----------
    lat, lon
        The origin in degrees.
    east_km, north_km
        The offset in km.

    Returns
    -------
    lat, lon : ndarray
        The destination in degrees, with longitudes in [-180, 180).
    """
    lat_rad = np.radians(lat)
    arc_rad = np.hypot(east_km, north_km) / EARTH_RADIUS_KM
    bearing_rad = np.arctan2(east_km, north_km)
    eastward, northward = np.sin(arc_rad) * np.sin(bearing_rad), np.sin(arc_rad) * np.cos(bearing_rad)
    cos_arc = np.cos(arc_rad)
    sin_to_lat = np.sin(lat_rad) * cos_arc + np.cos(lat_rad) * northward
    delta_lon_rad = np.arctan2(eastward, np.cos(lat_rad) * cos_arc - np.sin(lat_rad) * northward)
    return np.degrees(np.arcsin(np.clip(sin_to_lat, -1, 1))), wrap_lon(np.add(lon, np.degrees(delta_lon_rad)))


def to_cartesian_km(lat: ArrayLike, lon: ArrayLike) -> FloatArray:
    """Convert positions to Earth-centered coordinates, for nearest-neighbor searches.

    Parameters
    ----------
    lat, lon
        Positions in degrees.

    Returns
    -------
    ndarray of shape (..., 3)
        x, y and z in km.
    """
    lat_rad, lon_rad = np.broadcast_arrays(np.radians(lat), np.radians(lon))
    components = [np.cos(lat_rad) * np.cos(lon_rad), np.cos(lat_rad) * np.sin(lon_rad), np.sin(lat_rad)]
    return np.asarray(EARTH_RADIUS_KM * np.stack(components, -1))
