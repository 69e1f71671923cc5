"""HurriCast's track generator."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator as Random

from tctoolkit import Tracks, setting
from tctoolkit.files import NamedArrays
from tctoolkit.geo import KM_PER_DEGREE, is_land
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit_plugins.synthesis._shapes import compute_continuous_lon, resample_to_points
from tctoolkit_plugins.synthesis.autoencoder import latent
from tctoolkit_plugins.synthesis.autoencoder.corridors import fit_corridors, steer_points
from tctoolkit_plugins.synthesis.autoencoder.landfall import extend_to_landfall
from tctoolkit_plugins.synthesis.autoencoder.network import train_autoencoder
from tctoolkit_plugins.synthesis.autoencoder.timeline import Timeline

# One unit of the network's input and loss.
_UNIT_KM, _UNIT_HPA = 1100.0, 70.0
_MAX_LAT = 85.0
_CORRIDOR_TRACK_COUNT = 8000
# The fraction of a perturbation's change in log path length that rescaling about the centroid undoes.
_LENGTH_DAMPING = 0.7
_MAX_LIFETIME_RATIO = 2.0


@dataclass(frozen=True)
class Autoencoder:
    """Generates a track by adding noise to a seed's latent code."""

    latent_size: int = setting(12, "dimension of a track's latent code", ge=1, le=60)
    steps: int = setting(1000, "number of training steps", ge=1)
    spacing: Literal["time", "distance"] = setting("time", "axis on which the 20 points are evenly spaced")
    loss: Literal["km", "standardized"] = setting("km", "unit of position errors in training")
    training_noise: float = setting(0.02, "standard deviation of the noise on each normalized input", ge=0)
    training_shift: float = setting(0.15, "standard deviation of the shift of whole training tracks", ge=0)
    noise: Literal["neighbours", "multiplicative"] = setting("neighbours", "type of latent noise")
    spread: float = setting(0.88, "latent noise relative to the neighbours' spread or the code", ge=0, le=3)
    neighbours: int = setting(70, "number of similar storms whose spread sets the noise", ge=2, le=500)
    residuals: bool = setting(True, "keep the seed's forward speed, wobbles, loops and stalls")
    steer: bool = setting(True, "keep tracks in the broad corridors and latitudes of the record")
    redraws: int = setting(4, "maximum number of redraws of a track that starts on land", ge=0, le=100)
    stretch: float = setting(0.1, "relative spread added to a track's length and lifetime", ge=0, le=0.5)
    jitter_days: float = setting(5.0, "standard deviation of a track's date about its seed's", ge=0, le=90)

    def fit(self, history: Tracks, rng: Random) -> NamedArrays:
        """Train the network, and fit the noise and the corridors. See `TrackGenerator.fit`."""
        points = resample_to_points(history, self.spacing)
        mean, scale = points.mean(axis=0), self._compute_scale(points)
        normalized = (points - mean) / scale
        model = train_autoencoder(
            normalized, self.latent_size, self.steps, self.training_noise, self.training_shift, rng
        )
        model |= {"mean": mean, "scale": scale, "points": points, "path_length": _compute_path_length(points)}
        model["reconstruction"] = latent.decode_points(model, model["latent"])
        model["noise_factors"] = latent.fit_noise_factors(
            model["latent"], normalized, history.sizes, self.neighbours
        )
        if not self.steer:
            return model
        seeds = np.tile(np.arange(len(points)), 1 + _CORRIDOR_TRACK_COUNT // len(points))
        generated = self._perturb_points(model, seeds, rng).reshape(-1, *points.shape)
        return model | fit_corridors(points[..., :2], generated[..., :2], history.sizes.astype(float))

    def generate(self, model: NamedArrays, history: Tracks, seeds: IntArray, rng: Random) -> Tracks:
        """Generate one track from each seed. See `TrackGenerator.generate`."""
        points = self._draw_points_from_sea(model, seeds, rng)
        if self.residuals:
            # A lifetime in proportion to the path length preserves the seed's mean forward speed.
            length_ratios = _compute_path_length(points) / model["path_length"][seeds]
            lifetime_ratios = np.minimum(length_ratios, _MAX_LIFETIME_RATIO)
        else:
            lifetime_ratios = self._draw_stretch(len(seeds), rng)
        timeline = Timeline(history, seeds, lifetime_ratios, rng.normal(0, self.jitter_days, len(seeds)))
        if self.residuals:
            displacements = timeline.interpolate_points(points - model["points"][seeds])
            seed_columns = history.lat, compute_continuous_lon(history), history.pressure_hpa
            seed_values = timeline.interpolate_seeds(*seed_columns)
            lat, lon, pressure_hpa = map(np.add, displacements, seed_values, strict=True)
        else:
            lat, lon, pressure_hpa = timeline.interpolate_points(points)
        # Tropical cyclones do not cross the equator.
        lat = np.sign(history.lat.mean()) * np.minimum(np.abs(lat), _MAX_LAT)
        fixes = {"time": timeline.time, "lat": lat, "lon": lon, "pressure_hpa": pressure_hpa}
        tracks = Tracks.from_columns(timeline.sizes, {"storm_id": history.storm_id[seeds]}, fixes)
        if not self.residuals:
            return tracks
        return extend_to_landfall(
            tracks, is_land(history.lat[history.last], history.lon[history.last])[seeds]
        )

    def _compute_scale(self, points: FloatArray) -> FloatArray:
        if self.loss == "standardized":
            return np.asarray(np.maximum(points.std(axis=(0, 1)), 1e-3))
        unit_degrees = _UNIT_KM / KM_PER_DEGREE
        return np.array([unit_degrees, unit_degrees / np.cos(np.radians(points[..., 0].mean())), _UNIT_HPA])

    def _draw_stretch(self, count: int, rng: Random) -> FloatArray:
        return rng.lognormal(-(self.stretch**2) / 2, self.stretch, count)

    def _draw_points_from_sea(self, model: NamedArrays, seeds: IntArray, rng: Random) -> FloatArray:
        """Redraw each track that starts on land, unless its seed does too."""
        points = self._draw_points(model, seeds, rng)
        pending = np.flatnonzero(~is_land(*model["points"][seeds, 0, :2].T))
        for _ in range(self.redraws):
            pending = pending[is_land(*points[pending, 0, :2].T)]
            points[pending] = self._draw_points(model, seeds[pending], rng)
        return points

    def _draw_points(self, model: NamedArrays, seeds: IntArray, rng: Random) -> FloatArray:
        points = self._perturb_points(model, seeds, rng)
        if self.steer:
            points[..., :2] = steer_points(model, points[..., :2])
        return points

    def _perturb_points(self, model: NamedArrays, seeds: IntArray, rng: Random) -> FloatArray:
        is_additive = self.noise == "neighbours"
        perturb_codes = latent.add_neighbour_noise if is_additive else latent.apply_multiplicative_noise
        decoded = latent.decode_points(model, perturb_codes(model, seeds, self.spread, rng))
        if not self.residuals:
            return decoded
        points: FloatArray = model["points"][seeds]
        points += latent.smooth_displacements(decoded - model["reconstruction"][seeds])
        length_ratios = _compute_path_length(points) / model["path_length"][seeds]
        scale = self._draw_stretch(len(seeds), rng) / length_ratios**_LENGTH_DAMPING
        for coordinate in (points[..., 0], points[..., 1]):
            coordinate += (scale[:, None] - 1) * (coordinate - coordinate.mean(axis=1, keepdims=True))
        return points


def _compute_path_length(points: FloatArray) -> FloatArray:
    """Return the length of each track in degrees of arc; it is positive even for a stationary storm."""
    lat, lon = points[..., 0].astype(np.float32), points[..., 1].astype(np.float32)
    east = np.diff(lon) * np.cos(np.radians(lat[:, 1:]))
    return np.asarray(np.sqrt(np.diff(lat) ** 2 + east**2).sum(axis=1) + 1e-3, float)
