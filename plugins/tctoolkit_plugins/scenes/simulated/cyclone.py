"""Renders the cloud and the 700 hPa vortex of one cyclone. The formulas are tuned for appearance only."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tctoolkit.geo import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import FloatArray
from tctoolkit.scene import GRAVITY_MS2, PixelArray
from tctoolkit_plugins.scenes.simulated.noise import BackwardFlow, Texture, apply_sigmoid
from tctoolkit_plugins.scenes.simulated.trajectory import FRAME_STEP_H, Trajectory, simulate_structure

_MAX_RADIUS_KM = 1100


class CloudFields(NamedTuple):
    """A cyclone's cloud at each pixel, in [0, 1]. `weight` is its share relative to the background."""

    high_cloud: PixelArray
    low_cloud: PixelArray
    weight: PixelArray


class VortexFields(NamedTuple):
    """A cyclone's contribution to the 700 hPa fields at each pixel. Vorticity is in 1/s."""

    vorticity: PixelArray
    u_ms: PixelArray
    v_ms: PixelArray
    height_anomaly_m: PixelArray


@dataclass(frozen=True)
class Cyclone:
    """A trajectory, the structure parameters at each frame, and cloud textures at three scales."""

    trajectory: Trajectory
    structure: Mapping[str, FloatArray]
    coarse_texture: Texture
    streak_texture: Texture
    fine_texture: Texture

    @classmethod
    def create_random(
        cls, trajectory: Trajectory, elapsed_h: FloatArray, rng: np.random.Generator
    ) -> Cyclone:
        """Create a cyclone with a random structure along `trajectory`, at the times `elapsed_h`."""
        coarse = Texture.create_random(rng, feature_km=210, lifetime_h=12, spectral_slope=2.9)
        streak = Texture.create_random(rng, feature_km=110, lifetime_h=6, spectral_slope=2.3)
        fine = Texture.create_random(rng, feature_km=65, lifetime_h=4.5, spectral_slope=2.6)
        return cls(trajectory, simulate_structure(trajectory, elapsed_h, rng), coarse, streak, fine)

    def create_snapshot(self, frame_index: int, lat: PixelArray, lon: PixelArray) -> CycloneSnapshot | None:
        """Prepare to render one frame at pixels in degrees; None if the cyclone affects none of them."""
        center_lat = float(self.trajectory.lat[frame_index])
        cos_lat = np.cos(np.radians((lat + center_lat) / 2))
        x_km = wrap_lon(lon - self.trajectory.lon[frame_index]).astype(np.float32) * cos_lat * KM_PER_DEGREE
        y_km = (lat - center_lat) * (KM_PER_DEGREE if center_lat >= 0 else -KM_PER_DEGREE)
        is_in_range = x_km * x_km + y_km * y_km < _MAX_RADIUS_KM**2
        if self.trajectory.amplitude[frame_index] == 0 or not is_in_range.any():
            return None
        structure = {name: float(values[frame_index]) for name, values in self.structure.items()}
        return CycloneSnapshot(self, structure, frame_index * FRAME_STEP_H, center_lat, x_km, y_km)


@dataclass(frozen=True)
class CycloneSnapshot:
    """One cyclone at one frame. The pixels are `x_km` east and `y_km` poleward of its center."""

    cyclone: Cyclone
    structure: Mapping[str, float]
    elapsed_h: float
    center_lat: float
    x_km: PixelArray
    y_km: PixelArray

    def render_cloud(self) -> CloudFields:
        """Render the cloud shield, the spiral bands, the moat and the eye."""
        structure = self.structure
        organization, shield_radius_km = structure["organization"], structure["shield_radius_km"]
        x_km, y_km = self.x_km - structure["tilt_x_km"], self.y_km - structure["tilt_y_km"]
        radius_km = np.sqrt(x_km * x_km + y_km * y_km)
        # This angle is constant along a band, which is a logarithmic spiral.
        spiral_angle = np.arctan2(y_km, x_km) + structure["spiral_rate"] * np.log((radius_km + 45) / 250)

        def sample_texture(texture: Texture, isotropy: float) -> PixelArray:
            flow = self._create_rotating_flow(radius_km, spiral_angle, isotropy)
            return texture.sample_values(self.elapsed_h, flow)

        coarse = sample_texture(self.cyclone.coarse_texture, isotropy=0.5)
        streaks = sample_texture(self.cyclone.streak_texture, isotropy=0.1)
        fine = sample_texture(self.cyclone.fine_texture, isotropy=0.85)

        # Wind shear displaces the cloud shield from the center.
        sheared_x_km, sheared_y_km = x_km - structure["shear_x_km"], y_km - structure["shear_y_km"]
        shield_distance = np.sqrt(sheared_x_km**2 + sheared_y_km**2) / shield_radius_km
        band_phase = spiral_angle - structure["band_phase"] + 0.3 * coarse
        bands = structure["band_amplitude"] * (np.cos(band_phase) + 0.35 * np.cos(2 * band_phase + 1))
        texture_gain = 1 - (0.25 + 0.6 * organization) * np.exp(-(shield_distance**2) * 1.3)
        cloud_logit = (
            3.1 * np.exp(-(shield_distance**2) * 0.7)
            + 1.3 * np.exp(-shield_distance * 0.45)
            - 1.75
            - 3.6 * (1 - structure["amplitude"]) ** 1.5
        )
        cloud_logit += 0.75 * bands * np.tanh(shield_distance**2 * 1.5) * np.exp(-shield_distance * 0.18)
        cloud_logit += texture_gain * (
            (0.85 - 0.35 * organization) * coarse + (0.2 + 0.16 * organization) * streaks + 0.25 * fine
        )
        moat_distance = (radius_km - 0.42 * shield_radius_km) / (0.33 * shield_radius_km)
        moat_profile = np.exp(-(moat_distance**2)) * np.minimum(radius_km / 50, 1)
        moat_sector = apply_sigmoid(-4 * np.cos(band_phase + 0.3 * streaks) - 1.5)
        cloud_logit -= 2.9 * structure["moat_depth"] * moat_profile * moat_sector
        cloud_depth = structure["cloud_depth"] + 0.014 * fine + 0.014 * streaks + 0.02 * coarse
        high_cloud = apply_sigmoid(1.75 * cloud_logit) * cloud_depth

        eye_clarity = structure["eye_clarity"]
        eye_distance = (
            radius_km / structure["eye_radius_km"] * (1 + (0.3 - 0.2 * eye_clarity) * fine.clip(-2, 2))
        )
        high_cloud *= 1 - 0.85 * eye_clarity**1.3 * np.exp(-(np.minimum(eye_distance, 4) ** 3))
        weight = min(1.8 * structure["amplitude"], 1) * apply_sigmoid(
            (2.6 - radius_km / shield_radius_km) * 2.2
        )
        weight *= np.clip((_MAX_RADIUS_KM - radius_km) / 200, 0, 1)
        low_cloud = apply_sigmoid(streaks + fine) * np.tanh(radius_km / 45)
        return CloudFields(
            high_cloud * weight, np.asarray(low_cloud * weight * structure["amplitude"]), weight
        )

    def render_vortex(self, warp_x: PixelArray, warp_y: PixelArray) -> VortexFields:
        """Render a balanced vortex whose tangential wind is 2 V R r / (r² + R²).

        Parameters
        ----------
        warp_x, warp_y : ndarray of shape (height, width)
            Unit-variance noise that makes the vortex asymmetric.
        """
        structure = self.structure
        hemisphere_sign = 1 if self.center_lat >= 0 else -1
        max_wind_ms, radius_km = structure["vortex_wind_ms"], structure["vortex_radius_km"]
        # Coordinates in units of the radius of maximum wind.
        x = (self.x_km - structure["analysis_error_x_km"]) / radius_km
        y = (self.y_km - structure["analysis_error_y_km"]) / radius_km
        warp_scale = (0.3 - 0.17 * structure["organization"]) * np.minimum(
            0.3 + 0.7 * np.sqrt(x * x + y * y), 2
        )
        x, y = x + warp_scale * warp_x, y + warp_scale * warp_y
        profile = 1 / (1 + x * x + y * y)
        taper = np.clip(1 - (self.x_km**2 + self.y_km**2) / _MAX_RADIUS_KM**2, 0, 1) ** 2
        rotation_ms = 2 * max_wind_ms * profile * taper
        coriolis = 1.458e-4 * abs(float(np.sin(np.radians(self.center_lat))))
        outer_radius = _MAX_RADIUS_KM / 2 / radius_km
        geostrophic_term = coriolis * max_wind_ms * radius_km * 1e3 * np.log1p(profile * outer_radius**2)
        return VortexFields(
            vorticity=hemisphere_sign * 2 * rotation_ms * profile / (radius_km * 1e3),
            u_ms=-rotation_ms * y,
            v_ms=hemisphere_sign * rotation_ms * x,
            height_anomaly_m=-(max_wind_ms * rotation_ms + geostrophic_term * taper) / GRAVITY_MS2,
        )

    def _create_rotating_flow(
        self, radius_km: PixelArray, spiral_angle: PixelArray, isotropy: float
    ) -> BackwardFlow:
        """Create a differential rotation. With `isotropy` 0, texture features align with the bands."""
        angle = spiral_angle - isotropy * self.structure["spiral_rate"] * np.log((radius_km + 45) / 250)
        radians_per_h = (0.05 + 0.2 * self.structure["organization"]) * 130 / (radius_km + 100)

        def trace_backward(age_h: float) -> tuple[PixelArray, PixelArray]:
            initial_angle = angle - radians_per_h * age_h
            return radius_km * np.cos(initial_angle), radius_km * np.sin(initial_angle)

        return trace_backward
