"""The training windows as tensors, and random batches of them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from tctoolkit_plugins.predictors.gan import augmentation
from tctoolkit_plugins.predictors.gan.networks import CENTER_SPREAD_KM, INPUT_FRAME_COUNT, RELATIVE_SPEED_KMH

CLIP_COUNT = 16
NEGATIVE_COUNT = 12
OUTSKIRT_COUNT = 4
"""This many negatives show the outskirts of a storm's window, so that every sensor has negative examples.
A fifth of them include the storm's mirror image, which rotates the wrong way for a cyclone."""
INVERTED_COUNT = 2
FIELD_COUNT = 8

_STEP_HOURS = 3
_OUTSKIRT_KM = 600.0
_TRACK_JITTER_KM = 4.0


class TrainingDataset(NamedTuple):
    """Square windows with poleward rows. Positions are (east, poleward) in km."""

    images: Tensor
    """(window, y, x): coldness in float16, all NaN for a missing frame."""
    fields: Tensor
    """(window with fields, 3, y, x): the scaled 700 hPa fields in float16, NaN where absent."""
    field_index: Tensor
    """(window,): the row of `fields`, or -1."""
    center_km: Tensor
    """(window, 2): the storm's position from the middle of the window."""
    wind_kt: Tensor
    """(window,), NaN where unknown."""
    weight: Tensor
    """(window,): the relative frequency of draws."""
    is_positive: Tensor
    is_negative: Tensor
    """(window,): whether the center is near the middle, and whether no storm is in or near the window."""
    clips: Tensor
    """(clip, 4): rows of `images`, 3 hours apart."""
    middle_km: Tensor
    """(clip, 4, 2): the middle of each frame's window from that of the third frame."""


class ImageBatch(NamedTuple):
    """Windows of coldness for the center network and its generator."""

    clips: Tensor
    """(clip, 3, y, x), NaN where damaged or dropped."""
    next_frames: Tensor
    """(clip, y, x)."""
    center_km: Tensor
    """(clip, 3, 2)."""
    wind_kt: Tensor
    """(clip, 3)."""
    velocity_kmh: Tensor
    """(clip, 2): the center's velocity relative to the windows."""
    negatives: Tensor
    inverted: Tensor
    """(window, y, x): windows with no center, and windows in which cold cloud has the low values."""


class BatchSampler:
    """Draws augmented batches on the dataset's device, with torch's global random generator."""

    def __init__(self, dataset: TrainingDataset) -> None:
        self.dataset = dataset
        has_image, has_fields = dataset.images[:, 0, 0].isfinite(), dataset.field_index >= 0
        positive, negative = dataset.weight * dataset.is_positive, dataset.weight * dataset.is_negative
        self._clip_weight = (positive * has_image)[dataset.clips].amin(1)
        self._positive_weight, self._negative_weight = positive * has_image, negative * has_image
        self._field_weights = positive * has_fields, negative * has_fields
        self.has_clips = bool(self._clip_weight.any())
        self.has_fields = bool(self._field_weights[0].any())
        self._outskirt_count = OUTSKIRT_COUNT if self._negative_weight.any() else NEGATIVE_COUNT
        self._negative_field_count = FIELD_COUNT // 4 if self._field_weights[1].any() else 0

    def draw_images(self) -> ImageBatch:
        """Return clips whose windows follow the storm with a tracker's errors, and single windows."""
        dataset = self.dataset
        rows = dataset.clips[draw_rows(self._clip_weight, CLIP_COUNT)]
        velocity_kmh = RELATIVE_SPEED_KMH * self._draw_normal(CLIP_COUNT, 1, 2)
        hours = _STEP_HOURS * torch.arange(1 - INPUT_FRAME_COUNT, 2, device=rows.device)[:, None]
        center_km = CENTER_SPREAD_KM * self._draw_normal(CLIP_COUNT, 1, 2) + velocity_kmh * hours
        center_km += _TRACK_JITTER_KM * torch.randn_like(center_km)
        frames = self._draw_views(rows, center_km)
        is_dropped = (torch.rand_like(center_km[:, :-1, 0]) < 0.08) | (
            torch.rand_like(center_km[:, :1, 0]) < 0.05
        )
        is_dropped[:, -1] = False
        clips = augmentation.add_damage(frames[:, :-1]).masked_fill(is_dropped[..., None, None], math.nan)
        singles = self._draw_singles()
        return ImageBatch(
            clips,
            frames[:, -1],
            center_km[:, :-1],
            dataset.wind_kt[rows[:, :-1]],
            velocity_kmh[:, 0],
            singles[:NEGATIVE_COUNT],
            singles[NEGATIVE_COUNT:],
        )

    def draw_fields(self) -> tuple[Tensor, Tensor]:
        """Return (window, 3, y, x) fields, and the centers of the first ones. The rest hold no center."""
        counts = FIELD_COUNT - self._negative_field_count, self._negative_field_count
        rows = torch.cat([draw_rows(*pair) for pair in zip(self._field_weights, counts, strict=True)])[
            :, None
        ]
        center_km = CENTER_SPREAD_KM * self._draw_normal(FIELD_COUNT, 1, 2)
        windows = self.dataset.fields[self.dataset.field_index[rows]]
        fields = augmentation.warp_windows(windows, self._get_source_km(rows), center_km)[:, 0]
        is_dropped = torch.rand_like(fields[..., :1, :1]) < 0.15
        is_dropped &= ~is_dropped.all(1, keepdim=True)
        return fields.masked_fill(is_dropped, math.nan), center_km[: counts[0], 0]

    def _draw_singles(self) -> Tensor:
        """Return the outskirts of storms, then other negatives, then inverted windows."""
        rows = torch.cat(
            [
                draw_rows(self._positive_weight, self._outskirt_count),
                draw_rows(self._negative_weight, NEGATIVE_COUNT - self._outskirt_count),
                draw_rows(self._positive_weight + self._negative_weight, INVERTED_COUNT),
            ]
        )[:, None]
        center_km = CENTER_SPREAD_KM * self._draw_normal(len(rows), 1, 2)
        outskirts = slice(self._outskirt_count)
        center_km[outskirts] *= _OUTSKIRT_KM / center_km[outskirts].norm(dim=2, keepdim=True)
        windows = self._draw_views(rows, center_km)
        windows[NEGATIVE_COUNT:] = 1 - augmentation.scale_frames(windows[NEGATIVE_COUNT:])
        return augmentation.add_damage(windows)[:, 0]

    def _draw_views(self, rows: Tensor, center_km: Tensor) -> Tensor:
        windows = self.dataset.images[rows][:, :, None]
        frames = augmentation.warp_windows(windows, self._get_source_km(rows), center_km)[:, :, 0]
        return augmentation.change_sensor(frames)

    def _get_source_km(self, rows: Tensor) -> Tensor:
        return self.dataset.center_km[rows] * self.dataset.is_positive[rows, None]

    def _draw_normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.dataset.weight.device).clamp(-3.3, 3.3)


def draw_rows(weight: Tensor, count: int) -> Tensor:
    """Draw `count` indices with replacement, in proportion to `weight`, without waiting for the device."""
    cumulative = weight.double().cumsum(0)
    return torch.searchsorted(
        cumulative, torch.rand_like(cumulative[:1].expand(count)) * cumulative[-1], right=True
    )
