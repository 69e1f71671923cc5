"""Composites simulated cyclones over background weather."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import KM_PER_DEGREE, wrap_lon
from tctoolkit.runtime import HOUR, DatetimeArray, FloatArray
from tctoolkit.scene import (
    AFTER_LAST_FIX,
    CHANNELS,
    FIELD_CHANNELS,
    FRAME_STEP,
    Layer,
    PixelArray,
    SampledFrame,
)
from tctoolkit.tracks import Tracks
from tctoolkit_plugins.scenes.simulated.cyclone import Cyclone, CycloneSnapshot
from tctoolkit_plugins.scenes.simulated.noise import Texture, apply_sigmoid, generate_smooth_noise
from tctoolkit_plugins.scenes.simulated.trajectory import (
    FRAME_STEP_H,
    simulate_neighbour_trajectory,
    simulate_storm_trajectory,
)

# (feature_km, lifetime_h, spectral_slope)
_BACKGROUND_TEXTURES = {
    "synoptic": (750, 48, 2.8),
    "clusters": (200, 10, 2.2),
    "cirrus": (90, 6, 1.8),
    "grain": (25, 3, 1.5),
    "eddy_x": (260, 12, 3.0),
    "eddy_y": (260, 12, 3.0),
    "filaments": (110, 6, 3.0),
}


@dataclass(frozen=True)
class SceneRenderer:
    """Renders the frames of one simulated scene at any positions.

    Attributes
    ----------
    image_channel : {"infrared", "water-vapour"} or None
        None renders no image.
    truth : Tracks
        The storm centers at every frame in which they are visible.
    times : ndarray of shape (frame_count,)
    cyclones : list of Cyclone
        The storms, followed by any neighbours.
    textures : dict of str to Texture
        The components of the background weather.
    cloud_logit : ndarray of shape (frame_count,)
        The mean level of background cloud.
    steering_ms : ndarray of shape (2, frame_count)
        The mean eastward and northward wind.
    texture_velocity_kmh : tuple of float
        The background's velocity along and across `texture_angle`.
    texture_angle : float
        The direction in which background features are elongated, in radians.
    field_noise_scale : float
        Scales the background vorticity and wind.
    origin_lon : float
        The longitude from which the background textures are laid out, in degrees.
    """

    image_channel: str | None
    truth: Tracks
    times: DatetimeArray
    cyclones: list[Cyclone]
    textures: dict[str, Texture]
    cloud_logit: FloatArray
    steering_ms: FloatArray
    texture_velocity_kmh: tuple[float, float]
    texture_angle: float
    field_noise_scale: float
    origin_lon: float

    @classmethod
    def from_storm(
        cls, storm: Tracks, seed: int, image_channel: str | None, neighbour_count: int
    ) -> SceneRenderer:
        """Create a random scene along the track of `storm`, with `neighbour_count` other systems."""
        rng, remnant_rng, *cyclone_rngs = create_storm_rngs(storm, seed, 3 + neighbour_count)
        times = _list_frame_times(storm)
        elapsed_h = (times - times[0]) / HOUR
        trajectory = simulate_storm_trajectory(storm, times, remnant_rng)
        neighbours = [
            simulate_neighbour_trajectory(trajectory, elapsed_h, stream) for stream in cyclone_rngs[1:]
        ]
        cyclones = [
            Cyclone.create_random(cyclone_trajectory, elapsed_h, stream)
            for cyclone_trajectory, stream in zip([trajectory, *neighbours], cyclone_rngs, strict=True)
        ]
        truth = trajectory.build_track(storm, times)
        return cls.create_random(
            rng, image_channel, truth, times, cyclones, trajectory.velocity_kmh, truth.lon[0]
        )

    @classmethod
    def create_random(
        cls,
        rng: np.random.Generator,
        image_channel: str | None,
        truth: Tracks,
        times: DatetimeArray,
        cyclones: list[Cyclone],
        steering_kmh: FloatArray,
        origin_lon: float,
    ) -> SceneRenderer:
        """Add random weather to `cyclones`, with a mean wind that follows `steering_kmh`, (2, frame)."""
        elapsed_h = (times - times[0]) / HOUR
        textures = {
            name: Texture.create_random(rng, *parameters) for name, parameters in _BACKGROUND_TEXTURES.items()
        }
        cloud_logit = rng.normal(-0.9, 0.4) + 0.35 * generate_smooth_noise(rng, elapsed_h, 100)
        steering_noise = np.array([generate_smooth_noise(rng, elapsed_h, 50) for _ in "xy"])
        return cls(
            image_channel=image_channel,
            truth=truth,
            times=times,
            cyclones=cyclones,
            textures=textures,
            cloud_logit=cloud_logit,
            steering_ms=0.7 * steering_kmh / 3.6 + 2 * steering_noise,
            texture_velocity_kmh=(rng.normal(0, 16), rng.normal(0, 8)),
            texture_angle=rng.uniform(0, np.pi),
            field_noise_scale=rng.uniform(0.7, 1.6),
            origin_lon=origin_lon,
        )

    def build_layer(self) -> Layer:
        """Return a global layer that renders each frame on demand."""
        return Layer(
            self.times,
            CHANNELS,
            self.render_frame,
            simulated=True,
            truth=self.truth,
            source_name="simulated",
            has_intact_images=self.image_channel is not None,
        )

    def render_frame(
        self, frame_index: int, lat: FloatArray, lon: FloatArray, channels: Collection[str]
    ) -> SampledFrame:
        """Render one frame.

        Parameters
        ----------
        frame_index : int
        lat, lon : ndarray of shape (height, width)
            Pixel positions in degrees.
        channels : collection of str
            Any field channel renders all of them, and the wind components `u` and `v` too.
        """
        pixel_lat, pixel_lon = lat.astype(np.float32), lon.astype(np.float32)
        snapshots = (cyclone.create_snapshot(frame_index, pixel_lat, pixel_lon) for cyclone in self.cyclones)
        x_km = (wrap_lon(lon - self.origin_lon) * 0.93 * KM_PER_DEGREE).astype(np.float32)
        frame = _FrameRenderer(
            self, frame_index, list(filter(None, snapshots)), x_km, pixel_lat * KM_PER_DEGREE
        )
        values = frame.render_fields() if set(channels) & set(FIELD_CHANNELS) else {}
        if "image" in channels and self.image_channel is not None:
            values["image"] = frame.render_image()
        return SampledFrame(values)


def create_storm_rngs(storm: Tracks, seed: int, count: int) -> list[np.random.Generator]:
    """Create `count` generators from `seed` and the id of `storm`.

    With a separate generator for each component, extending the track changes no earlier frame.
    """
    return np.random.default_rng([seed, zlib.crc32(str(storm.storm_id[0]).encode())]).spawn(count)


def _list_frame_times(storm: Tracks) -> DatetimeArray:
    """List 3-hourly times that are aligned with the first fix on a whole hour."""
    whole_hours = storm.time[storm.time == storm.time.astype("datetime64[h]")]
    reference_time = whole_hours[0] if len(whole_hours) else storm.time[0]
    start = storm.time[0] + (reference_time - storm.time[0]) % FRAME_STEP
    return np.arange(start, storm.time[-1] + AFTER_LAST_FIX, FRAME_STEP)


@dataclass(frozen=True)
class _FrameRenderer:
    """One frame, at pixels that are `x_km` east of the origin and `y_km` north of the equator."""

    scene: SceneRenderer
    frame_index: int
    snapshots: list[CycloneSnapshot]
    x_km: PixelArray
    y_km: PixelArray

    def render_image(self) -> PixelArray:
        """Render brightness temperature in kelvin."""
        synoptic, clusters, grain = map(self._sample_texture, ("synoptic", "clusters", "grain"))
        cirrus = self._sample_texture("cirrus", elongation=2.5)
        mean_logit = float(self.scene.cloud_logit[self.frame_index])
        cloud_logit = mean_logit + 0.8 * synoptic + 0.7 * clusters + 0.3 * cirrus
        high_cloud = 0.93 * apply_sigmoid(2 * cloud_logit - 0.6)
        low_cloud = apply_sigmoid(1.2 * cirrus + grain - 0.8 * synoptic - 1)
        humidity = apply_sigmoid(1.1 * synoptic + 0.3 * clusters + 0.25 * cirrus)
        for snapshot in self.snapshots:
            cloud = snapshot.render_cloud()
            high_cloud = ((high_cloud * (1 - 0.8 * cloud.weight)) ** 4 + cloud.high_cloud**4) ** 0.25
            low_cloud = low_cloud * (1 - cloud.weight) + cloud.low_cloud
            humidity += (1 - humidity) * 0.5 * cloud.weight
        if self.scene.image_channel == "water-vapour":
            clear_sky_k = 256 - 22 * humidity
            return clear_sky_k - (clear_sky_k - 197) * high_cloud**1.35 + 0.3 * grain
        clear_sky_k = 295 - 4 * humidity - 19 * low_cloud
        grain_amplitude_k = 0.5 + 4 * high_cloud * np.maximum(1 - high_cloud, 0)
        return np.asarray(clear_sky_k - (clear_sky_k - 195) * high_cloud + grain_amplitude_k * grain)

    def render_fields(self) -> dict[str, PixelArray]:
        """Render the 700 hPa fields in SI units."""
        eddy_x, eddy_y, synoptic = map(self._sample_texture, ("eddy_x", "eddy_y", "synoptic"))
        filaments = self._sample_texture("filaments", elongation=2)
        noise_scale = self.scene.field_noise_scale
        steering_u_ms, steering_v_ms = map(float, self.scene.steering_ms[:, self.frame_index])
        cyclonic_sign = np.tanh(self.y_km / 300)
        # Background vorticity is skewed: its strongest patches and shear lines are cyclonic.
        patches = np.maximum(filaments + 0.7 * synoptic + 0.5 * eddy_x - 1, 0) ** 1.5
        vorticity = noise_scale * cyclonic_sign * (2.2e-5 * filaments + 1.2e-5 * eddy_y + 4e-5 * patches)
        u_ms = steering_u_ms + 2.2 * noise_scale * eddy_x
        v_ms = steering_v_ms + 2.2 * noise_scale * eddy_y
        poleward_decrease_m = 2e-5 * np.maximum(abs(self.y_km) - 2800, 0) ** 2
        height_m = 3150 - 12 * synoptic + 2 * eddy_x + filaments - poleward_decrease_m
        for snapshot in self.snapshots:
            vortex = snapshot.render_vortex(eddy_x, eddy_y)
            vorticity += vortex.vorticity * (1 + 0.22 * filaments)
            u_ms, v_ms = u_ms + vortex.u_ms, v_ms + vortex.v_ms
            height_m = height_m + vortex.height_anomaly_m
        wind_speed_ms = np.sqrt(u_ms * u_ms + v_ms * v_ms) * (1 + 0.06 * filaments)
        return {"vorticity": vorticity, "wind_speed": wind_speed_ms, "height": height_m, "u": u_ms, "v": v_ms}

    def _sample_texture(self, name: str, elongation: float = 1) -> PixelArray:
        cos, sin = float(np.cos(self.scene.texture_angle)), float(np.sin(self.scene.texture_angle))
        along_km = (self.x_km * cos + self.y_km * sin) / elongation
        across_km = self.y_km * cos - self.x_km * sin
        along_kmh, across_kmh = self.scene.texture_velocity_kmh

        def trace_backward(age_h: float) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
            return along_km - along_kmh * age_h / elongation, across_km - across_kmh * age_h

        return self.scene.textures[name].sample_values(self.frame_index * FRAME_STEP_H, trace_backward)
