"""A batched constant-velocity Kalman filter (Bar-Shalom, Li and Kirubarajan 2001, section 6.2.2)."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from tctoolkit.geo import EARTH_RADIUS_KM, KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import HOUR, BoolArray, FloatArray
from tctoolkit.tracks import Tracks

DEFAULT_PROCESS_NOISE = 3.0
"""The growth of the velocity variance on each axis, in (km/h)² per hour."""
INITIAL_VELOCITY_STD_KMH = 16.0
"""The prior standard deviation of a storm's velocity on each axis."""
_MIN_ERROR_KM = 0.01


@dataclass(frozen=True)
class KalmanState:
    """The estimated position and velocity of a batch of storms.

    Every attribute has shape (storm,). The east and north axes are independent and share one covariance
    matrix, whose entries are in km², km²/h and (km/h)².
    """

    lat: FloatArray
    lon: FloatArray
    east_kmh: FloatArray
    north_kmh: FloatArray
    position_variance: FloatArray
    covariance: FloatArray
    velocity_variance: FloatArray

    @classmethod
    def from_first_fix(cls, lat: FloatArray, lon: FloatArray, error_km: ArrayLike) -> KalmanState:
        """Initialize the state at a fix whose error has the standard deviation `error_km` on each axis."""
        zeros = np.zeros(np.shape(lat))
        position_variance = zeros + _compute_variance(np.minimum(error_km, EARTH_RADIUS_KM))
        return cls(lat, lon, zeros, zeros, position_variance, zeros, zeros + INITIAL_VELOCITY_STD_KMH**2)

    @classmethod
    def from_tracks(cls, tracks: Tracks, process_noise: float = DEFAULT_PROCESS_NOISE) -> KalmanState:
        """Filter each storm's fixes, and return the state at its last fix.

        Parameters
        ----------
        tracks
            The fixes. The optional column `position_error_km` gives their observation errors.
        process_noise
            The growth of the velocity variance, in (km/h)² per hour.
        """
        error_km = tracks.get_column("position_error_km")
        first_rows = tracks.first
        state = cls.from_first_fix(tracks.lat[first_rows], tracks.lon[first_rows], error_km[first_rows])
        for step in range(1, tracks.sizes.max(initial=0)):
            rows = np.minimum(first_rows + step, tracks.last)
            hours = (tracks.time[rows] - tracks.time[np.maximum(rows - 1, first_rows)]) / HOUR
            predicted = state.predict_state(hours, process_noise)
            updated = predicted.update_state(tracks.lat[rows], tracks.lon[rows], error_km[rows])
            state = updated._select_where(step < tracks.sizes, state)
        return state

    @property
    def error_km(self) -> FloatArray:
        """The standard deviation of the position on each axis."""
        return np.sqrt(self.position_variance)

    def predict_state(
        self, hours: ArrayLike, process_noise: ArrayLike = DEFAULT_PROCESS_NOISE
    ) -> KalmanState:
        """Propagate the state without an observation.

        Parameters
        ----------
        hours
            The time step. It is broadcast against the shape (storm,).
        process_noise
            The growth of the velocity variance, in (km/h)² per hour.
        """
        dt, noise = np.asarray(hours, float), np.asarray(process_noise)
        position_growth = dt * (2 * self.covariance + dt * (self.velocity_variance + dt * noise / 3))
        return replace(
            self._shift_position(self.east_kmh * dt, self.north_kmh * dt),
            position_variance=self.position_variance + position_growth,
            covariance=self.covariance + dt * (self.velocity_variance + dt * noise / 2),
            velocity_variance=self.velocity_variance + dt * noise,
        )

    def update_state(self, lat: FloatArray, lon: FloatArray, error_km: ArrayLike) -> KalmanState:
        """Assimilate one observed position for each storm.

        Parameters
        ----------
        lat, lon
            The observation in degrees, with shape (storm,). NaN leaves the state unchanged.
        error_km
            Its standard deviation on each axis. NaN means exact, and infinity leaves the state unchanged.
        """
        km_per_degree_east = _compute_km_per_degree_east((lat + self.lat) / 2)
        east_innovation_km = np.nan_to_num(wrap_lon(lon - self.lon) * km_per_degree_east)
        north_innovation_km = np.nan_to_num((lat - self.lat) * KM_PER_DEGREE)
        observation_variance = np.where(np.isnan(lat + lon), np.inf, _compute_variance(error_km))
        innovation_variance = self.position_variance + observation_variance
        position_gain = self.position_variance / innovation_variance
        velocity_gain = self.covariance / innovation_variance
        return replace(
            self._shift_position(position_gain * east_innovation_km, position_gain * north_innovation_km),
            east_kmh=self.east_kmh + velocity_gain * east_innovation_km,
            north_kmh=self.north_kmh + velocity_gain * north_innovation_km,
            position_variance=(1 - position_gain) * self.position_variance,
            covariance=(1 - position_gain) * self.covariance,
            velocity_variance=self.velocity_variance - velocity_gain * self.covariance,
        )

    def _select_where(self, mask: BoolArray, other: KalmanState) -> KalmanState:
        """Take this state where `mask` is true, and `other` elsewhere."""
        names = [field.name for field in fields(self)]
        return KalmanState(*(np.where(mask, getattr(self, name), getattr(other, name)) for name in names))

    def _shift_position(self, east_km: FloatArray, north_km: FloatArray) -> KalmanState:
        """Move along a rhumb line, so that the east and north velocity components stay valid."""
        lat = np.clip(self.lat + north_km / KM_PER_DEGREE, -90, 90)
        lon = wrap_lon(self.lon + east_km / _compute_km_per_degree_east((lat + self.lat) / 2))
        return replace(self, lat=lat, lon=lon)


def _compute_km_per_degree_east(lat: FloatArray) -> FloatArray:
    return np.asarray(KM_PER_DEGREE * np.cos(np.radians(lat)))


def _compute_variance(error_km: ArrayLike) -> FloatArray:
    return np.asarray(np.fmax(error_km, _MIN_ERROR_KM) ** 2)
