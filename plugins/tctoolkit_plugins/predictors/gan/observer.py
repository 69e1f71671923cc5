"""Runs the networks on one storm's frames, and turns their outputs into observations for the filter."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tctoolkit.runtime import HOUR, FloatArray
from tctoolkit.scene import PixelArray, Scene
from tctoolkit_plugins.predictors.gan.candidates import Candidates, fit_candidates
from tctoolkit_plugins.predictors.gan.coldness import compute_coldness, restore_units
from tctoolkit_plugins.predictors.gan.marker_model import MarkerModel, compute_rank_planes
from tctoolkit_plugins.predictors.gan.networks import (
    HEAT_KM_PER_PX,
    KM_PER_PX,
    RELATIVE_SPEED_KMH,
    WINDOW_PX,
    TrackingNetworks,
    compute_field_planes,
    compute_log_prior,
    pool_motion,
)
from tctoolkit_plugins.predictors.gan.scanning import infer_inversion_log_odds
from tctoolkit_plugins.predictors.gan.windows import compute_window_position_km, is_readable, sample_windows

_THREAD_COUNT_LOCK = Lock()
_HISTORY_HOURS = (6, 3)
_TIME_TOLERANCE_H = 0.8
_MAX_CLOUD_AGE = 6 * HOUR
"""For how long the last generated frame stands in for missing frames."""
_FIELD_EVIDENCE_OFFSET = 1.5
"""The fields' finder knows simulated clutter only, so it needs this much more evidence."""
_PRIOR_INVERSION_LOG_ODDS, _DECISIVE_INVERSION_LOG_ODDS = -1.0, 30.0
_MOTION_ERROR_SCALE, _MIN_MOTION_ERROR_KMH = 2.6, 2.8
"""The scale is well above 1, since the filter has already read much of the motion from the heat maps."""


@dataclass(frozen=True)
class WindowPose:
    """The middle of a window at one time, and the window's (east, poleward) velocity."""

    time: np.datetime64
    lat: float
    lon: float
    velocity_kmh: FloatArray


@dataclass(frozen=True)
class Observation:
    """What one frame shows. Positions are measured from the middle of its window."""

    image: Candidates | None = None
    fields: Candidates | None = None
    log_evidence: float = np.nan
    """The log likelihood ratio of a system near the middle, or NaN for an unreadable frame."""
    velocity_kmh: FloatArray | None = None
    velocity_variance: float = np.inf


@dataclass(frozen=True)
class _GeneratedFrame:
    pose: WindowPose
    """That of the last observed frame."""
    image: Tensor
    encodings: Tensor
    clouds: Tensor


@contextmanager
def _enter_inference_mode() -> Iterator[None]:
    """Run torch without autograd on one thread. One window is too small to share, and idle threads spin."""
    with _THREAD_COUNT_LOCK, torch.inference_mode():
        thread_count = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(thread_count)


class StormObserver:
    """Reads one storm's frames in time order, and keeps what the generator needs of the last six hours."""

    def __init__(self, model: TrackingNetworks | MarkerModel, hemisphere: int, use_generator: bool) -> None:
        self._model, self._hemisphere, self._use_generator = model, hemisphere, use_generator
        self._device = next(model.parameters()).device
        self._history: deque[tuple[WindowPose, Tensor]] = deque()
        self._generated: _GeneratedFrame | None = None
        self._inversion_log_odds = _PRIOR_INVERSION_LOG_ODDS
        self._image_sign, self._image_units = 1, ""

    @_enter_inference_mode()
    def observe_frame(self, scene: Scene, pose: WindowPose) -> Observation:
        """Sample `scene` at `pose`, and return what its image and its fields show."""
        values = sample_windows(scene, pose.time, pose.lat, pose.lon, self._hemisphere)
        window, observation, model = torch.from_numpy(values).to(self._device), Observation(), self._model
        if is_readable(values[:, :1])[0]:
            if isinstance(model, TrackingNetworks):
                observation = self._observe_image(model, scene, pose, window[:, 0])
            else:
                heat = _find_heat(model.finders["image"], compute_rank_planes(window[:, 0]))
                observation = Observation(_fit_candidates(heat), log_evidence=_compute_evidence(heat))
        if is_readable(values[:, 1:])[0]:
            finder = model.field_finder if isinstance(model, TrackingNetworks) else model.finders["fields"]
            heat = _find_heat(finder, compute_field_planes(window[:, 1:]))
            log_evidence = np.fmax(observation.log_evidence, _compute_evidence(heat) - _FIELD_EVIDENCE_OFFSET)
            observation = replace(observation, fields=_fit_candidates(heat), log_evidence=log_evidence)
        return observation

    @_enter_inference_mode()
    def generate_frames(self, forecast: WindowPose, step_count: int) -> tuple[PixelArray, PixelArray]:
        """Return the next frames, 3 hours apart, as coldness and in the scene's units, each (step, y, x).

        `forecast` is the storm's position in the first of them, and becomes the middle of the window. They
        are NaN if no recent frame was readable.
        """
        last, networks = self._generated, self._model
        if last is None or forecast.time - last.pose.time > 3 * HOUR + _MAX_CLOUD_AGE:
            missing = np.full((step_count, WINDOW_PX, WINDOW_PX), np.nan, np.float32)
            return missing, missing
        assert isinstance(networks, TrackingNetworks)
        frames, encodings = [last.clouds], last.encodings.float()
        while len(frames) < step_count:
            if self._use_generator:
                encodings = torch.cat(
                    [encodings[:, 1:], networks.center_network(frames[-1]).encoding[:, None]], dim=1
                )
                frames.append((frames[-1] + networks.generator(encodings).cloud_change).clamp(-0.3, 1.3))
            else:
                frames.append(frames[-1])
        offset_km = self._compute_offset_km(last.pose, forecast, last.pose.velocity_kmh)
        coldness = _shift_planes(torch.stack(frames, dim=1), offset_km, KM_PER_PX, "border")[0]
        images = self._image_sign * restore_units(coldness, last.image, self._image_units)
        return coldness.cpu().numpy(), images.cpu().numpy()

    def _observe_image(
        self, networks: TrackingNetworks, scene: Scene, pose: WindowPose, image: Tensor
    ) -> Observation:
        self._image_units = scene.image_units
        if not scene.is_polarity_known and abs(self._inversion_log_odds) < _DECISIVE_INVERSION_LOG_ODDS:
            self._inversion_log_odds += infer_inversion_log_odds(networks.center_network, image)
            self._image_sign = -1 if self._inversion_log_odds > 0 else 1
        image = self._image_sign * image
        coldness = compute_coldness(image, self._image_units)
        output = networks.center_network(coldness)
        heat, clouds = output.heat, coldness.nan_to_num(0.5)
        observation = Observation(log_evidence=_compute_evidence(heat))
        earlier = [self._align_encoding(pose, hours, output.encoding) for hours in _HISTORY_HOURS]
        encodings = torch.stack([*earlier, output.encoding], dim=1)
        if self._use_generator:
            fusion = networks.generator(encodings)
            fused = heat + fusion.heat_change
            velocity_kmh, variance = _convert_motion(
                pool_motion(fusion.motion, fused)[0].cpu().numpy().astype(float)
            )
            observation = replace(
                observation, velocity_kmh=pose.velocity_kmh + velocity_kmh, velocity_variance=variance
            )
            # The generator has seen no negative examples, so the total likelihood stays that of the frame.
            heat = fused + (heat.logsumexp((1, 2)) - fused.logsumexp((1, 2)))
            clouds = clouds + fusion.cloud_change
        self._history.append((pose, output.encoding.half()))
        while (pose.time - self._history[0][0].time) / HOUR > _HISTORY_HOURS[0]:
            self._history.popleft()
        self._generated = _GeneratedFrame(pose, image, encodings.half(), clouds)
        return replace(observation, image=_fit_candidates(heat))

    def _align_encoding(self, pose: WindowPose, hours_before: int, like: Tensor) -> Tensor:
        """Return the encoding of `hours_before` in a window that moves with `pose`, or else zeros."""
        errors_h = [abs((pose.time - earlier.time) / HOUR - hours_before) for earlier, _ in self._history]
        if min(errors_h, default=np.inf) > _TIME_TOLERANCE_H:
            return torch.zeros_like(like)
        earlier, encoding = self._history[int(np.argmin(errors_h))]
        offset_km = self._compute_offset_km(earlier, pose, pose.velocity_kmh)
        return _shift_planes(encoding.float(), offset_km, HEAT_KM_PER_PX, "zeros")

    def _compute_offset_km(
        self, earlier: WindowPose, later: WindowPose, velocity_kmh: FloatArray
    ) -> FloatArray:
        """Return the position of `later` in the window of `earlier`, moved on at `velocity_kmh`."""
        position_km = compute_window_position_km(
            earlier.lat, earlier.lon, later.lat, later.lon, self._hemisphere
        )
        return np.asarray(position_km - velocity_kmh * ((later.time - earlier.time) / HOUR))


def _convert_motion(motion: FloatArray) -> tuple[FloatArray, float]:
    """Return a relative velocity and its variance: the pooled posterior divided by the training prior."""
    posterior_variance = np.clip(np.exp(motion[2]), 0.02, 0.97)
    gain = RELATIVE_SPEED_KMH / (1 - posterior_variance)
    variance = (
        _MOTION_ERROR_SCALE**2 * RELATIVE_SPEED_KMH * gain * posterior_variance + _MIN_MOTION_ERROR_KMH**2
    )
    return gain * motion[:2], variance


def _shift_planes(planes: Tensor, middle_km: FloatArray, km_per_px: float, padding_mode: str) -> Tensor:
    """Resample (window, plane, y, x) `planes` so that the position `middle_km` becomes the middle."""
    transform = np.tile(np.eye(2, 3), (len(planes), 1, 1))
    transform[:, :, 2] = middle_km / (planes.shape[-1] * km_per_px / 2)
    grid = functional.affine_grid(planes.new_tensor(transform), list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode=padding_mode, align_corners=False)


def _find_heat(finder: nn.Module, planes: Tensor) -> Tensor:
    """Return the mean heat of one window upright and after a half turn."""
    heat: Tensor = finder(torch.cat([planes, planes.flip(-2, -1)]))
    return (heat[:1] + heat[1:].flip(-2, -1)) / 2


def _compute_evidence(heat: Tensor) -> float:
    return float((heat.flatten() + compute_log_prior(heat)).logsumexp(0))


def _fit_candidates(heat: Tensor) -> Candidates:
    return fit_candidates(heat[0].cpu().numpy().astype(float), HEAT_KM_PER_PX)
