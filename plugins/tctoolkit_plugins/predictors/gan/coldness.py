"""Coldness, the networks' image scale: 0 for a warm sea and 1 for the coldest cloud tops."""

import math

import torch
from torch import Tensor

_WARMEST_K, _COLDEST_K = 295.0, 195.0
_ZERO_POINTS_K = {"K": 0.0, "degC": 273.15}
_QUANTILES = (0.01, 0.995)
_MAX_SAMPLE_COUNT = 4096


def compute_coldness(images: Tensor, units: str) -> Tensor:
    """Convert images to coldness.

    Parameters
    ----------
    images
        (image, ...), as `Scene.sample` gives them: cold is high, so temperatures are negated. NaN is kept.
    units
        The scene's `image_units`. "K" and "degC" give an absolute scale. With any other value, each image is
        scaled by its own quantiles, so the result does not depend on the gain or offset of its numbers.
    """
    if is_temperature(units):
        return (images + (_WARMEST_K - _ZERO_POINTS_K[units])) / (_WARMEST_K - _COLDEST_K)
    return scale_to_quantiles(images)


def restore_units(coldness: Tensor, images: Tensor, units: str) -> Tensor:
    """Convert `coldness` back with the scale that `compute_coldness` found for `images`."""
    if is_temperature(units):
        return coldness * (_WARMEST_K - _COLDEST_K) - (_WARMEST_K - _ZERO_POINTS_K[units])
    low, span = _compute_range(images)
    return coldness * span + low


def is_temperature(units: str) -> bool:
    return units in _ZERO_POINTS_K


def scale_to_quantiles(images: Tensor) -> Tensor:
    """Map the 1st percentile of each of (image, ...) `images` to 0, and its 99.5th to 1."""
    low, span = _compute_range(images)
    return ((images - low) / span).clamp(-0.3, 1.3)


def _compute_range(images: Tensor) -> tuple[Tensor, Tensor]:
    pixels = images.flatten(1)
    # The stride shares no factor with the width, so that every column is sampled.
    stride = max(pixels.shape[1] // _MAX_SAMPLE_COUNT, 7)
    while math.gcd(stride, images.shape[-1]) > 1:
        stride += 1
    ordered = pixels[:, ::stride].sort().values
    last_index = (ordered.isfinite().sum(1, keepdim=True) - 1).clamp(min=0)
    shape = (-1,) + (1,) * (images.ndim - 1)
    low, high = (ordered.gather(1, (last_index * quantile).long()).view(shape) for quantile in _QUANTILES)
    return low, torch.where(high > low, high - low, 1)
