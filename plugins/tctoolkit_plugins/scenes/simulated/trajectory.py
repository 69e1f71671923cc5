"""Simulates the position, intensity and structure of a cyclone at each frame."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.geo import displace_position, is_land, offset_km
from tctoolkit.runtime import HOUR, DatetimeArray, FloatArray
from tctoolkit.tracks import Tracks, fill_missing_intensity, interpolate_fixes
from tctoolkit_plugins.scenes.simulated.noise import generate_smooth_noise

FRAME_STEP_H = 3
_DEFAULT_WIND_KT = 55.0
_REMNANT_LIFETIME_RANGE_H = (24, 96)
_MIN_VISIBLE_AMPLITUDE = 0.55
_FADE_OUT_H = 6
_REMNANT_WIND_KT = 20.0


@dataclass(frozen=True)
class Trajectory:
    """The state of one cyclone at each frame.

    Attributes
    ----------
    lat, lon : ndarray of shape (frame_count,)
        The center in degrees.
    wind_kt : ndarray of shape (frame_count,)
    amplitude : ndarray of shape (frame_count,)
        Scales the cloud and the vortex: 1 until the last fix, then decreasing to 0.
    """

    lat: FloatArray
    lon: FloatArray
    wind_kt: FloatArray
    amplitude: FloatArray

    def build_track(self, storm: Tracks, times: DatetimeArray) -> Tracks:
        """Return the centers at those of `times` at which the cyclone is visible, under the id of `storm`."""
        centers = {"time": times, "lat": self.lat, "lon": self.lon, "wind_kt": self.wind_kt}
        track = Tracks.from_columns([len(times)], storm.storms, centers)
        return track.where(self.amplitude >= _MIN_VISIBLE_AMPLITUDE)

    @property
    def velocity_kmh(self) -> FloatArray:
        """The (2, frame_count) eastward and northward velocity over the step before each frame."""
        steps_km = offset_km(self.lat[:-1], self.lon[:-1], self.lat[1:], self.lon[1:])
        return np.pad(np.array(steps_km) / FRAME_STEP_H, [(0, 0), (1, 0)])


def simulate_storm_trajectory(storm: Tracks, times: DatetimeArray, rng: np.random.Generator) -> Trajectory:
    """Interpolate `storm` to `times`, and continue it after its last fix as a drifting, decaying remnant."""
    track_times = times[times <= storm.time[-1]]
    fixes = interpolate_fixes(
        fill_missing_intensity(storm), np.zeros(len(track_times), np.int64), track_times
    )
    wind_kt = np.nan_to_num(fixes["wind_kt"], nan=_DEFAULT_WIND_KT)

    remnant_age_h = (times[len(track_times) :] - track_times[-1]) / HOUR
    lifetime_h = rng.uniform(*_REMNANT_LIFETIME_RANGE_H)
    remnant_amplitude = np.interp(
        remnant_age_h, [0, lifetime_h, lifetime_h + _FADE_OUT_H], [1, _MIN_VISIBLE_AMPLITUDE, 0]
    )
    remnant_lat, remnant_lon = _simulate_remnant_drift(fixes["lat"], fixes["lon"], remnant_age_h, rng)
    final_wind_kt = min(_REMNANT_WIND_KT, wind_kt[-1])
    remnant_wind_kt = final_wind_kt + (wind_kt[-1] - final_wind_kt) * np.exp(-remnant_age_h / 14)
    return Trajectory(
        lat=np.concatenate([fixes["lat"], remnant_lat]),
        lon=np.concatenate([fixes["lon"], remnant_lon]),
        wind_kt=np.concatenate([wind_kt, remnant_wind_kt]),
        amplitude=np.concatenate([np.ones(len(track_times)), remnant_amplitude]),
    )


def simulate_neighbour_trajectory(
    storm: Trajectory, elapsed_h: FloatArray, rng: np.random.Generator
) -> Trajectory:
    """Simulate an intermittent system that orbits `storm` at 550 km or more, at the times `elapsed_h`."""
    base_distance_km = rng.uniform(100, 700)
    distance_km = 550 + base_distance_km * np.exp(0.5 * generate_smooth_noise(rng, elapsed_h, 160)).clip(
        max=2
    )
    angle = rng.uniform(0, 2 * np.pi) + 0.8 * generate_smooth_noise(rng, elapsed_h, 300)
    lat, lon = displace_position(
        storm.lat, storm.lon, distance_km * np.cos(angle), distance_km * np.sin(angle)
    )
    wind_kt = 15 + rng.exponential(20) * np.exp(0.3 * generate_smooth_noise(rng, elapsed_h, 150))
    amplitude = np.clip(0.6 + generate_smooth_noise(rng, elapsed_h, 200), 0, 1)
    return Trajectory(lat, lon, wind_kt.clip(max=130), amplitude)


def simulate_structure(
    trajectory: Trajectory, elapsed_h: FloatArray, rng: np.random.Generator
) -> dict[str, FloatArray]:
    """Simulate the parameters from which the cloud and the vortex are rendered.

    Parameters
    ----------
    trajectory : Trajectory
    elapsed_h : ndarray of shape (frame_count,)
        Hours since the first frame.
    rng : numpy.random.Generator

    Returns
    -------
    dict of str to ndarray of shape (frame_count,)
        In offsets, x is eastward and y is poleward.
    """

    def generate_noise(period_h: float) -> FloatArray:
        return generate_smooth_noise(rng, elapsed_h, period_h)

    def generate_offset(name: str, scale_km: FloatArray, period_h: float) -> dict[str, FloatArray]:
        return {f"{name}_{axis}_km": scale_km * generate_noise(period_h) for axis in "xy"}

    # Over land, the eye closes and the bands loosen in about half a day.
    land_influence = np.convolve(is_land(trajectory.lat, trajectory.lon), 0.4 * 0.6 ** np.arange(12))
    land_influence = land_influence[: len(elapsed_h)]
    wind_kt = trajectory.wind_kt * (1 - 0.25 * land_influence)
    organization = np.clip((wind_kt + 9 * generate_noise(40) - 22) / 80, 0, 1)
    size_factor = np.exp(rng.normal(0, 0.22) + 0.14 * generate_noise(60))
    shear_km = (1 - organization) * (62 + 1.5 * np.maximum(np.abs(trajectory.lat) - 22, 0)) + 14
    return {
        "amplitude": trajectory.amplitude,
        "organization": organization,
        "shield_radius_km": size_factor * (180 + 100 * np.sqrt(organization)) * (1 - 0.15 * land_influence),
        "cloud_depth": np.clip(
            0.9 + 0.1 * organization + 0.07 * generate_noise(24) - 0.15 * land_influence, 0.5, 1.05
        ),
        **generate_offset("shear", shear_km, 90),
        "band_phase": rng.uniform(0, 2 * np.pi)
        + 1.3 * generate_noise(60)
        + elapsed_h * rng.uniform(0.02, 0.1),
        "band_amplitude": np.clip(1 + 0.45 * generate_noise(36), 0.1, 2),
        "spiral_rate": rng.uniform(1.0, 2.2) * (0.45 + organization) * np.exp(0.15 * generate_noise(48)),
        "eye_clarity": np.clip((wind_kt - 60 + 15 * generate_noise(30)) / 45, 0, 1)
        * (1 - land_influence) ** 2,
        "eye_radius_km": np.exp(rng.normal(np.log(24), 0.3) + 0.22 * generate_noise(50)),
        "moat_depth": np.clip(0.25 + 0.45 * generate_noise(36), 0, 1)
        * np.sin(np.pi * np.minimum(organization, 0.85)),
        # Parallax and vortex tilt displace the cloud from the surface center.
        **generate_offset("tilt", 5 + 9 * (1 - organization), 30),
        # The position error of a reanalysis is largest for weak vortices.
        **generate_offset("analysis_error", 12 + 11 * (1 - organization), 20),
        "vortex_radius_km": size_factor * (135 - 55 * organization) * np.exp(0.15 * generate_noise(24)),
        "vortex_wind_ms": np.exp(rng.normal(0, 0.12) + 0.1 * generate_noise(18))
        * (6 + 0.27 * wind_kt)
        * trajectory.amplitude**0.6,
    }


def _simulate_remnant_drift(
    lat: FloatArray, lon: FloatArray, age_h: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Relax the track's final velocity towards a random steering flow, and integrate it."""
    step_count = min(len(lat) - 1, 3)
    backward_km = np.array(offset_km(lat[-1], lon[-1], lat[-1 - step_count], lon[-1 - step_count]))
    final_velocity_kmh = -backward_km / max(step_count * FRAME_STEP_H, 1)
    mean_steering_kmh = np.array([[rng.normal(0, 9)], [np.sign(lat[-1]) * rng.normal(4, 5)]])
    steering_kmh = mean_steering_kmh + 7 * np.array([generate_smooth_noise(rng, age_h, 70) for _ in "xy"])
    persistence = np.exp(-age_h / 30)
    velocity_kmh = persistence * final_velocity_kmh[:, None] + (1 - persistence) * steering_kmh
    east_km, north_km = np.cumsum(velocity_kmh, axis=1) * FRAME_STEP_H
    return displace_position(lat[-1], lon[-1], east_km, north_km)
