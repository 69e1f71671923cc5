"""The model's inputs: position, day of the year, wind and the motion over the last 24 hours."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tctoolkit.geo import offset_km
from tctoolkit.interfaces import Cases
from tctoolkit.runtime import HOUR, FloatArray, IntArray
from tctoolkit.tracks import interpolate_fixes

LAGS_H = np.arange(0, 25, 6)
_MAX_FIX_COUNT = 289  # 24 hours of fixes at 5-minute intervals
_MIN_INTERVAL_H = 2.0
_DEFAULT_WIND_KT = 45.0
_DAYS_PER_YEAR = 365.2425
_SECONDS_PER_DAY = 86_400

# Real-time (CARQ) against best-track positions in the Atlantic, 1990-2002: the newest fix has the largest
# error, since earlier ones have been revised, and errors 6 hours apart correlate at 0.45. The magnitude is
# that of the last of those seasons, since fixes have improved steadily.
_NOISE_SCALE_BY_LAG = np.array([1.0, 0.6, 0.55, 0.45, 0.45])
_NOISE_CORRELATION_FACTOR = np.linalg.cholesky(0.45 ** (np.abs(LAGS_H[:, None] - LAGS_H) / 6)).T
_WIND_NOISE_KT = 4.0
_MISSING_WIND_PROBABILITY = 0.03
_JITTER_STD = np.array([[8], [1], [2]])  # days, degrees of latitude and degrees of longitude


@dataclass(frozen=True)
class StormHistory:
    """The recent history of each case. Arrays have shape (case,) unless stated otherwise."""

    lat: FloatArray
    lon: FloatArray
    year_phase: FloatArray
    """The day of the year in radians, shifted by half a year in the southern hemisphere."""
    lag_h: FloatArray
    """(case, lag): `LAGS_H`, capped at the storm's age."""
    offsets_km: FloatArray
    """(case, lag, 2): east and poleward offsets from the latest fix."""
    wind_kt: FloatArray

    @classmethod
    def from_cases(cls, cases: Cases) -> StormHistory:
        """Interpolate each case's fixes at `LAGS_H` before its latest fix."""
        fixes = cases.recent(_MAX_FIX_COUNT)
        latest_time = fixes.time[fixes.last, None]
        lag_times = np.maximum(latest_time - LAGS_H * HOUR, fixes.time[fixes.first, None])
        positions = interpolate_fixes(fixes, np.repeat(np.arange(len(fixes)), len(LAGS_H)), lag_times.ravel())
        lat, lon = (positions[name].reshape(lag_times.shape) for name in ("lat", "lon"))
        offsets_km = np.stack(offset_km(lat[:, :1], lon[:, :1], lat, lon), -1)
        elapsed = np.asarray(latest_time[:, 0] - np.datetime64("2000-01-01"), "timedelta64[s]")
        elapsed_days = elapsed.astype(float) / _SECONDS_PER_DAY
        return cls(
            lat=cases.lat,
            lon=cases.lon,
            year_phase=2 * np.pi * elapsed_days / _DAYS_PER_YEAR + np.where(cases.lat < 0, np.pi, 0),
            lag_h=np.asarray(latest_time - lag_times, "timedelta64[s]") / HOUR,
            offsets_km=offsets_km * compute_hemisphere_factors(cases.lat),
            wind_kt=cases.latest("wind_kt"),
        )

    def select_rows(self, rows: IntArray) -> StormHistory:
        """Return the cases at the indices `rows`."""
        return StormHistory(*(getattr(self, field.name)[rows] for field in fields(self)))

    def add_real_time_noise(self, noise_scale: float, rng: Generator) -> StormHistory:
        """Add the position and wind errors of unrevised fixes, times `noise_scale`, and drop some winds."""
        case_count = len(self.lat)
        wind_kt = np.nan_to_num(self.wind_kt[:, None], nan=_DEFAULT_WIND_KT)
        error_km = noise_scale * (7 + 36 * np.exp(-wind_kt / 40)) * rng.lognormal(-0.25, 0.5, (case_count, 1))
        white_noise = rng.standard_normal((2, case_count, len(LAGS_H)))
        noise_by_axis = white_noise @ _NOISE_CORRELATION_FACTOR * _NOISE_SCALE_BY_LAG
        # Lags that precede the first fix repeat that fix, and so share its error.
        fix_index = np.ceil(self.lag_h / LAGS_H[1]).astype(int)
        noise_km = [np.take_along_axis(noise, fix_index, 1) * error_km for noise in noise_by_axis]
        is_wind_missing = rng.random(case_count) < _MISSING_WIND_PROBABILITY
        noisy_wind_kt = self.wind_kt + rng.normal(0, noise_scale * _WIND_NOISE_KT, case_count)
        return replace(
            self,
            offsets_km=self.offsets_km + np.stack(noise_km, -1),
            wind_kt=np.where(is_wind_missing, np.nan, noisy_wind_kt),
        )

    def jitter_position_and_date(self, rng: Generator) -> StormHistory:
        """Perturb the position and date, so that a network cannot memorize a storm from them."""
        days, north_deg, east_deg = rng.standard_normal((3, len(self.lat))) * _JITTER_STD
        return replace(
            self,
            year_phase=self.year_phase + 2 * np.pi * days / _DAYS_PER_YEAR,
            lat=np.copysign(self.lat + north_deg, self.lat),
            lon=self.lon + east_deg,
        )

    def build_features(self) -> NDArray[np.float32]:
        """Return the networks' unscaled inputs, with shape (case, feature)."""
        lon_rad = np.radians(self.lon)
        angles = np.array([self.year_phase, lon_rad, 2 * lon_rad, 4 * lon_rad])
        columns = [
            np.abs(self.lat),
            self.lat < 0,
            *np.sin(angles),
            *np.cos(angles),
            *self._compute_velocities_kmh().reshape(len(self.lat), -1).T,
            self.lag_h[:, 1],
            np.nan_to_num(self.wind_kt, nan=_DEFAULT_WIND_KT),
            np.isnan(self.wind_kt),
        ]
        return np.array(columns, np.float32).T

    def _compute_velocities_kmh(self) -> FloatArray:
        """Return (case, interval, 2) velocities, newest first. Intervals before genesis repeat the next."""
        interval_h = np.diff(self.lag_h)
        velocities = -np.diff(self.offsets_km, axis=1) / np.maximum(interval_h, _MIN_INTERVAL_H)[..., None]
        for interval in range(1, velocities.shape[1]):
            is_too_short = interval_h[:, interval] < _MIN_INTERVAL_H
            velocities[is_too_short, interval] = velocities[is_too_short, interval - 1]
        return np.asarray(velocities)


def compute_hemisphere_factors(lat: FloatArray) -> FloatArray:
    """Return (case, 1, 2) factors that convert between (east, north) and (east, poleward) at `lat`."""
    return np.stack([np.ones(len(lat)), np.where(lat < 0, -1.0, 1.0)], -1)[:, None]
