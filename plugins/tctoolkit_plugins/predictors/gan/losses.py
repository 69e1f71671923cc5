"""The training losses. Equation numbers are those of the multi-scale GAN paper."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tctoolkit_plugins.predictors.gan.networks import (
    CELL_KM,
    HEAT_KM_PER_PX,
    RELATIVE_SPEED_KMH,
    compute_axis_km,
    compute_log_prior,
)

_CYCLONE_RADIUS_KM = 90.0
_CYCLONE_WIND_KT = (25.0, 45.0)
"""The target rises from 0 to 1 between these winds, since a best track's wind is uncertain by about 10 kt."""
_NEGATIVE_CELL_WEIGHT = 3.0


def compute_lp_loss(generated: Tensor, observed: Tensor, order: float) -> Tensor:
    """Equation 2: summed over pixels and averaged over frames."""
    return (generated - observed).abs().pow(order).sum() / len(observed)


def compute_gradient_difference_loss(generated: Tensor, observed: Tensor, order: float) -> Tensor:
    """Equation 3."""
    along_x, along_y = (
        compute_lp_loss(generated.diff(dim=axis), observed.diff(dim=axis), order) for axis in (-1, -2)
    )
    return along_x + along_y


def compute_adversarial_loss(log_odds: Tensor, is_real: bool) -> Tensor:
    """Equation 4: the cross-entropy of (frame, scale) log odds, summed over scales."""
    return functional.softplus(-log_odds if is_real else log_odds).sum() / len(log_odds)


def compute_center_losses(heat: Tensor, center_km: Tensor) -> Tensor:
    """Return each window's cross-entropy over its pixels and the class "no system".

    The prior of the training batches is added to `heat`, which therefore learns a likelihood ratio.

    Parameters
    ----------
    heat
        (window, y, x).
    center_km
        (positive window, 2): the centers of the first windows. The remaining windows hold no system.
    """
    positive_count = len(center_km)
    negative_count = len(heat) - positive_count
    none_log_odds = math.log(negative_count / positive_count) if negative_count else -math.inf
    logits = functional.pad(heat.flatten(1) + compute_log_prior(heat), (0, 1), value=none_log_odds)
    log_probability = logits.log_softmax(1)
    # Sharing the center among the four nearest pixels preserves its position within a pixel.
    axis_km = compute_axis_km(heat.shape[-1], HEAT_KM_PER_PX, heat.device)
    share = (1 - (axis_km - center_km[..., None]).abs() / HEAT_KM_PER_PX).clamp(min=0)
    target = (share[:, 1, :, None] * share[:, 0, None, :]).flatten(1)
    positives = (log_probability[:positive_count, :-1] * target).sum(1)
    return -torch.cat([positives, log_probability[positive_count:, -1]])


def compute_cyclone_losses(logit: Tensor, center_km: Tensor, wind_kt: Tensor) -> Tensor:
    """Return each window's cross-entropy of `CenterOutput.cyclone_logit`, as for `compute_center_losses`."""
    axis_km = compute_axis_km(logit.shape[-1], CELL_KM, logit.device)
    east_km, poleward_km = center_km[..., None, None].unbind(1)
    distance_km, wind_kt = (
        torch.hypot(axis_km - east_km, axis_km[:, None] - poleward_km),
        wind_kt[:, None, None],
    )
    low_kt, high_kt = _CYCLONE_WIND_KT
    strength = ((wind_kt.nan_to_num() - low_kt) / (high_kt - low_kt)).clamp(0, 1)
    target = strength * torch.exp(-((distance_km / _CYCLONE_RADIUS_KM) ** 4))
    is_labelled = wind_kt.isfinite() | (distance_km > 2 * _CYCLONE_RADIUS_KM)
    positives = functional.binary_cross_entropy_with_logits(logit[: len(target)], target, reduction="none")
    negatives = _NEGATIVE_CELL_WEIGHT * functional.softplus(logit[len(target) :])
    return torch.cat([positives * is_labelled, negatives]).sum((1, 2))


def compute_motion_loss(motion: Tensor, velocity_kmh: Tensor) -> Tensor:
    """Return the Gaussian negative log likelihood of (clip, 2) velocities under (clip, 3) pooled motion."""
    squared_error = (motion[:, :2] - velocity_kmh / RELATIVE_SPEED_KMH).square().sum(1)
    return (squared_error * torch.exp(-motion[:, 2]) / 2 + motion[:, 2]).mean()
