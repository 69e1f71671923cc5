"""Random changes of geometry, sensor and damage, computed on the training device.

Clips are (clip, frame, y, x). A clip's frames share their random parameters. Positions are (east, poleward)
in km from the middle of a window.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tctoolkit_plugins.predictors.gan.coldness import scale_to_quantiles
from tctoolkit_plugins.predictors.gan.networks import KM_PER_PX, WINDOW_PX, compute_axis_km

_WATER_VAPOUR_SHARE = 0.3
_DISPLAY_COUNT_SHARE = 0.4


def warp_windows(windows: Tensor, source_km: Tensor, target_km: Tensor) -> Tensor:
    """Rotate, scale and stretch windows, move a point to another position, and crop them to `WINDOW_PX`.

    The map is linear. A network finds the middle of a twist or a bulge, and would learn that instead.

    Parameters
    ----------
    windows
        (clip, frame, channel, y, x).
    source_km, target_km
        (clip, frame, 2): the point's position in `windows`, and in the result.
    """
    x, y = _compute_offsets_km(target_km)
    scale, angle = torch.exp(_draw_uniform(x, -0.3, 0.2)), _draw_uniform(x, -math.pi, math.pi)
    stretch = torch.exp(_draw_uniform(x, -0.12, 0.12))
    x, y, cos, sin = x * stretch, y / stretch, scale * angle.cos(), scale * angle.sin()
    points_km = torch.stack([x * cos - y * sin, x * sin + y * cos], dim=-1) + source_km[:, :, None, None]
    # Each frame is reflected at edges of its own, since fixed ones would reveal the center and its motion.
    half_side_km = windows.shape[-1] * KM_PER_PX / 2
    low_km, high_km = half_side_km * x.new_empty(2, *x.shape[:2], 1, 1, 2).uniform_(0.75, 1)
    return _sample_points(windows, 2 * points_km.clamp(-low_km, high_km) - points_km)


def crop_windows(windows: Tensor, middle_km: Tensor, size_px: int) -> Tensor:
    """Crop (clip, frame, channel, y, x) `windows` around (clip, frame, 2) positions, with no distortion."""
    return _sample_points(windows, torch.stack(_compute_offsets_km(-middle_km, size_px), dim=-1))


def change_sensor(clips: Tensor) -> Tensor:
    """Give infrared coldness another channel, sharpness, noise and grey scale."""
    clips = torch.where(_draw_flags(clips, _WATER_VAPOUR_SHARE), imitate_water_vapour(clips), clips)
    blurred = functional.avg_pool2d(clips, 3, 1, 1, count_include_pad=False)
    clips = torch.lerp(clips, blurred, _draw_uniform(clips, -1.3, 0.8))
    clips = clips + torch.randn_like(clips) * _draw_uniform(clips, -0.006, 0.01).clamp(min=0)
    counts = (scale_frames(clips).clamp(min=-0.05) + 0.051) ** torch.exp(_draw_uniform(clips, -0.6, 0.6))
    temperatures = clips * _draw_uniform(clips, 0.88, 1.12) + _draw_uniform(clips, -0.06, 0.06)
    return torch.where(_draw_flags(clips, _DISPLAY_COUNT_SHARE), scale_frames(counts), temperatures)


def imitate_water_vapour(clips: Tensor) -> Tensor:
    """Hide the low cloud of infrared clips under a layer of 240 to 255 K that is colder near convection."""
    floor = _draw_uniform(clips, 0.05, 0.4)
    high_cloud = functional.softplus((clips - floor) / (1 - floor), beta=25).clamp(max=1.3)
    coarse = functional.avg_pool2d(functional.avg_pool2d(clips, 4), 5, 1, 2, count_include_pad=False)
    vapour = (
        _draw_uniform(clips, 0.4, 0.56)
        + _draw_uniform(clips, 0.05, 0.3) * functional.interpolate(coarse, clips.shape[-2:], mode="bilinear")
        + _draw_uniform(clips, 0, 0.04) * _draw_smooth_noise(clips[:, :1], 5)
        + _draw_uniform(clips, 0, 0.012) * _draw_smooth_noise(clips, 14)
    )
    return vapour + (_draw_uniform(clips, 0.9, 1) - vapour) * high_cloud ** _draw_uniform(clips, 1, 1.7)


def add_damage(clips: Tensor) -> Tensor:
    """Give some clips the edge of a scene, and some frames a hole or a lost line that was not repaired."""
    size_px = clips.shape[-1]
    column = compute_axis_km(size_px, 1, clips.device)
    row, frames = column[:, None], clips.flatten(0, 1)[:, None]

    def draw_band(axis: Tensor, max_half_width_px: float) -> Tensor:
        distance_px = (axis - _draw_uniform(frames, -size_px / 2, size_px / 2)).abs()
        return distance_px < _draw_uniform(frames, 0.5, max_half_width_px)

    is_lost_line = draw_band(row, 0.7) & _draw_flags(frames, 0.04)
    frames = torch.where(is_lost_line, _draw_uniform(frames, -2, 3).clamp(0, 1), frames)
    is_hole = draw_band(row, size_px / 6) & draw_band(column, size_px / 2) & _draw_flags(frames, 0.1)
    angle = _draw_uniform(clips, -math.pi, math.pi)
    is_outside = row * angle.cos() + column * angle.sin() > _draw_uniform(clips, size_px / 6, size_px / 2)
    is_missing = is_hole.view_as(clips) | is_outside & _draw_flags(clips, 0.1)
    return frames.view_as(clips).masked_fill(is_missing, math.nan)


def scale_frames(clips: Tensor) -> Tensor:
    """Scale each frame by its own quantiles, as display counts are at inference."""
    return scale_to_quantiles(clips.flatten(0, 1)).view_as(clips)


def _sample_points(windows: Tensor, points_km: Tensor) -> Tensor:
    grid = points_km.flatten(0, 1) / (windows.shape[-1] * KM_PER_PX / 2)
    sampled = functional.grid_sample(
        windows.flatten(0, 1).float(), grid, padding_mode="reflection", align_corners=False
    )
    return sampled.view(*windows.shape[:3], *sampled.shape[2:])


def _compute_offsets_km(point_km: Tensor, size_px: int = WINDOW_PX) -> tuple[Tensor, Tensor]:
    """Return each pixel's (clip, frame, y, x) offsets east and poleward of a (clip, frame, 2) point."""
    axis_km = compute_axis_km(size_px, KM_PER_PX, point_km.device)
    shape = (*point_km.shape[:2], size_px, size_px)
    east_km, poleward_km = point_km[..., None, None].unbind(2)
    return (axis_km - east_km).expand(shape), (axis_km[:, None] - poleward_km).expand(shape)


def _draw_uniform(clips: Tensor, low: float, high: float) -> Tensor:
    return clips.new_empty(len(clips), 1, 1, 1).uniform_(low, high)


def _draw_flags(clips: Tensor, probability: float) -> Tensor:
    return _draw_uniform(clips, 0, 1) < probability


def _draw_smooth_noise(clips: Tensor, knot_count: int) -> Tensor:
    knots = torch.randn(*clips.shape[:2], knot_count, knot_count, device=clips.device)
    return functional.interpolate(knots, clips.shape[-2:], mode="bilinear")
