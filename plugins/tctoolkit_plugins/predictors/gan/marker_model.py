"""The model that draws the marker itself: the paper's method, and weights of format version 1."""

import numpy as np
import torch
from torch import Tensor, nn

from tctoolkit.scene import MARKER_RADIUS_KM
from tctoolkit_plugins.predictors.gan.networks import (
    INPUT_FRAME_COUNT,
    KM_PER_PX,
    Finder,
    MarkerGenerator,
    build_pyramid,
    compute_axis_km,
)

_FRAME_PLANE_COUNT = INPUT_FRAME_COUNT * 6
_PRIOR_PLANE_COUNT = 4
_RANK_QUANTILES = np.linspace(0, 1, 17)


class MarkerModel(nn.Module):
    """A generator of marked frames. With `motion_prior`, which only version 1 trained, it has finders too."""

    def __init__(self, motion_prior: bool) -> None:
        super().__init__()
        self.motion_prior = motion_prior
        self.finders = nn.ModuleDict(
            {"image": Finder(3, 24), "fields": Finder(6, 12)} if motion_prior else {}
        )
        self.generator = MarkerGenerator(_FRAME_PLANE_COUNT + (_PRIOR_PLANE_COUNT if motion_prior else 0))

    def forward(self, values: Tensor, markers: Tensor, error_km: Tensor | None = None) -> list[Tensor]:
        """Return the next frame's clouds and marker at each scale, as (clip, 2, y, x).

        Parameters
        ----------
        values
            (clip, 3, 4, y, x), with the image as standard scores and NaN where absent.
        markers
            (clip, 3, y, x): the opacity of each frame's marker.
        error_km
            (clip,): with `motion_prior`, the error of the forecast, which is the middle of the window.
        """
        is_gap = values[:, :, 0].isnan()
        planes = [values.nan_to_num().flatten(1, 2), is_gap, markers]
        if error_km is None:
            return list(self.generator(torch.cat(planes, dim=1)))
        clouds = torch.zeros_like(values[:, 0, 0])
        for frame in range(INPUT_FRAME_COUNT):
            clouds = torch.where(is_gap[:, frame], clouds, values[:, frame, 0])
        prior = _compute_prior_planes(error_km, values.shape[-1])
        changes = self.generator(torch.cat([*planes, prior], dim=1))
        starts = build_pyramid(torch.stack([clouds, prior[:, 0]], dim=1))
        return [
            torch.stack([start[:, 0] + change[:, 0], start[:, 1]], dim=1)
            for start, change in zip(starts, changes, strict=True)
        ]


def render_markers(center_km: Tensor, size_px: int) -> Tensor:
    """Return (..., y, x): `tctoolkit.scene.render_marker` of (..., 2) centers, computed on their device."""
    offsets = (
        compute_axis_km(size_px, KM_PER_PX, center_km.device) - center_km[..., None]
    ) / MARKER_RADIUS_KM
    profile = torch.exp(-(offsets**2 / 2).clamp(max=30)).nan_to_num()
    return profile[..., 0, None, :] * profile[..., 1, :, None]


def standardize_images(values: Tensor) -> tuple[Tensor, Tensor]:
    """Standardize the images of (clip, frame, 4, y, x) `values` in place, by their first three frames.

    Returns the mean and the standard deviation, as (clip, 1, 1).
    """
    inputs = values[:, :INPUT_FRAME_COUNT, 0]
    mean = inputs.nanmean((1, 2, 3), keepdim=True)
    spread = (inputs - mean).square().nanmean((1, 2, 3), keepdim=True).sqrt().clamp(min=1e-6)
    values[:, :, 0] = (values[:, :, 0] - mean) / spread
    return mean[:, 0], spread[:, 0]


def compute_rank_planes(image: Tensor) -> Tensor:
    """Return the input of version 1's image finder: a (1, y, x) image's standard scores, ranks and gaps."""
    values = image.cpu().numpy()
    valid = values[np.isfinite(values)]
    ranks = np.interp(
        values, np.quantile(valid, _RANK_QUANTILES, method="lower"), (_RANK_QUANTILES - 0.5) * 12**0.5
    )
    planes = np.stack([(values - valid.mean()) / (valid.std() or 1), ranks, np.isnan(values)], axis=1)
    return image.new_tensor(np.nan_to_num(planes))


def _compute_prior_planes(error_km: Tensor, size_px: int) -> Tensor:
    """Return the marker in the middle, its uncertainty, and each pixel's position."""
    uncertainty = error_km**2 / (error_km**2 + (2 * MARKER_RADIUS_KM) ** 2)
    position = torch.tanh(compute_axis_km(size_px, KM_PER_PX, error_km.device) / 200)
    planes = (
        render_markers(error_km.new_zeros(2), size_px),
        uncertainty[:, None, None],
        position,
        position[:, None],
    )
    return torch.stack([plane.expand(len(error_km), size_px, size_px) for plane in planes], dim=1)
