"""Training of the paper's method: three marked frames in, and the fourth out."""

import math

import torch
from torch import Tensor

from tctoolkit_plugins.predictors.gan.augmentation import crop_windows
from tctoolkit_plugins.predictors.gan.batches import TrainingDataset, draw_rows
from tctoolkit_plugins.predictors.gan.marker_model import MarkerModel, render_markers, standardize_images
from tctoolkit_plugins.predictors.gan.networks import CLIP_PX, KM_PER_PX, Discriminator, build_pyramid
from tctoolkit_plugins.predictors.gan.settings import GanSettings
from tctoolkit_plugins.predictors.gan.trainer import Trainer

_CLIP_COUNT = 8
_MAX_SHIFT_KM = 140.0
_MARKER_CONTRAST = 4.0
"""Full red against clouds, which are in standard deviations."""


class PaperTrainer(Trainer):
    """Trains a `MarkerModel` on clips that lie on one fixed grid, with no augmentation."""

    def __init__(self, settings: GanSettings, dataset: TrainingDataset) -> None:
        super().__init__(settings, MarkerModel(False), Discriminator(2, 16), dataset.weight.device, 1.5e-3)
        self.dataset = dataset
        self._clip_weight = dataset.weight[dataset.clips[:, 0]]
        self._contrast = torch.tensor([1, _MARKER_CONTRAST], device=self.device)[:, None, None]

    def compute_losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        values, markers = self._draw_clips()
        observed = build_pyramid(torch.stack([values[:, -1, 0], markers[:, -1]], dim=1) * self._contrast)
        # Where the observed frame has a gap, both frames get one.
        generated = [
            torch.where(target.isnan(), 0, level * self._contrast)
            for level, target in zip(self.model(values[:, :-1], markers[:, :-1]), observed, strict=True)
        ]
        observed = [level.nan_to_num() for level in observed]
        return self.compute_frame_losses(generated, observed, (generated, observed))

    def _draw_clips(self) -> tuple[Tensor, Tensor]:
        """Return the values as (clip, 4 frames, 4 channels, y, x), and the markers as (clip, 4, y, x)."""
        dataset = self.dataset
        clips = draw_rows(self._clip_weight, _CLIP_COUNT)
        rows = dataset.clips[clips]
        images = dataset.images[rows][:, :, None]
        fields = torch.full_like(images, math.nan).expand(-1, -1, 3, -1, -1)
        if len(dataset.fields):
            field_rows = dataset.field_index[rows]
            fields = torch.where(field_rows[..., None, None, None] < 0, fields, dataset.fields[field_rows])
        max_shift_km = min((images.shape[-1] - CLIP_PX) * KM_PER_PX / 2, _MAX_SHIFT_KM)
        shift_km = torch.empty(_CLIP_COUNT, 1, 2, device=self.device).uniform_(-max_shift_km, max_shift_km)
        middle_km = shift_km - dataset.middle_km[clips]
        values = crop_windows(torch.cat([images, fields], dim=2), middle_km, CLIP_PX)
        standardize_images(values)
        values[:, :, 0].clamp_(-5, 5)
        return values, render_markers(dataset.center_km[rows] - middle_km, CLIP_PX)
