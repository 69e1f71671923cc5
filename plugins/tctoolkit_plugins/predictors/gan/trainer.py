"""One optimisation step of the default model, and the state that a checkpoint holds."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.nn import functional

from tctoolkit_plugins.predictors.gan import losses
from tctoolkit_plugins.predictors.gan.batches import BatchSampler, ImageBatch, TrainingDataset
from tctoolkit_plugins.predictors.gan.muon import ConvMuon
from tctoolkit_plugins.predictors.gan.networks import (
    CLIP_PX,
    CLOUD_SCALE,
    WINDOW_PX,
    Discriminator,
    TrackingNetworks,
    build_pyramid,
    compute_field_planes,
    pool_motion,
)
from tctoolkit_plugins.predictors.gan.rotation_layers import TURN_COUNT
from tctoolkit_plugins.predictors.gan.settings import GanSettings

_WARMUP_SHARE, _DECAY_SHARE = 0.03, 0.6
_WEIGHT_DECAY = 0.05
_DISCRIMINATOR_LEARNING_RATE = 1e-3
_MIN_MUON_WIDTH = 16
_CYCLONE_WEIGHT, _POLARITY_WEIGHT = 0.15, 0.5


class Trainer(ABC):
    """The networks, their discriminator and their optimizers."""

    def __init__(
        self,
        settings: GanSettings,
        model: nn.Module,
        discriminator: Discriminator,
        device: torch.device,
        learning_rate: float,
    ) -> None:
        self.settings, self.model, self.discriminator, self.device = settings, model, discriminator, device
        self._modules = nn.ModuleDict({"model": model, "discriminator": discriminator}).to(device)
        kernels: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in model.parameters():
            is_wide_kernel = (
                parameter.ndim == 4 and len(parameter) >= TURN_COUNT and parameter.shape[1] >= _MIN_MUON_WIDTH
            )
            (kernels if is_wide_kernel else others).append(parameter)
        self._optimizers: dict[str, torch.optim.Optimizer] = {
            "kernels": ConvMuon(kernels, _WEIGHT_DECAY),
            "others": torch.optim.AdamW(others, weight_decay=_WEIGHT_DECAY, fused=True),
            "discriminator": torch.optim.AdamW(
                discriminator.parameters(), weight_decay=_WEIGHT_DECAY, fused=True
            ),
        }
        self._learning_rates = (learning_rate, learning_rate, _DISCRIMINATOR_LEARNING_RATE)

    @abstractmethod
    def compute_losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        """Draw a batch, and return the model's total loss, and each loss by name."""

    def run_step(self, progress: float) -> dict[str, Tensor]:
        """Update every network once at `progress`, from 0 to 1, and return the losses on the device."""
        schedule = min(progress / _WARMUP_SHARE, 1, (1 - progress) / _DECAY_SHARE)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.settings.bfloat16):
            total, parts = self.compute_losses()
        self._modules.zero_grad()
        torch.autograd.backward(total, inputs=list(self.model.parameters()))
        if "discriminator" in parts:
            torch.autograd.backward(parts["discriminator"])
        for optimizer, learning_rate in zip(self._optimizers.values(), self._learning_rates, strict=True):
            optimizer.param_groups[0]["lr"] = learning_rate * schedule
            optimizer.step()
        return {name: loss.detach() for name, loss in (parts | {"total": total}).items()}

    def compute_frame_losses(
        self, generated: list[Tensor], observed: list[Tensor], pyramids: tuple[list[Tensor], list[Tensor]]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return equation 1 of the paper and its parts. The discriminator judges the two `pyramids`."""
        settings, pairs = self.settings, list(zip(generated, observed, strict=True))
        parts = {
            "pixel": torch.stack([losses.compute_lp_loss(*pair, settings.lp_order) for pair in pairs]).sum(),
            "gradient": torch.stack(
                [losses.compute_gradient_difference_loss(*pair, settings.gdl_order) for pair in pairs]
            ).sum(),
        }
        total = settings.lp_weight * parts["pixel"] + settings.gdl_weight * parts["gradient"]
        if settings.adversarial_weight:
            fake, real = pyramids
            total = total + settings.adversarial_weight * losses.compute_adversarial_loss(
                self.discriminator(fake), True
            )
            fake_log_odds, real_log_odds = self.discriminator(
                [
                    torch.cat([fake_level.detach(), real_level])
                    for fake_level, real_level in zip(fake, real, strict=True)
                ]
            ).chunk(2)
            parts["discriminator"] = losses.compute_adversarial_loss(
                fake_log_odds, False
            ) + losses.compute_adversarial_loss(real_log_odds, True)
        return total, parts

    def copy_state(self) -> dict[str, Tensor]:
        """Return a copy of every network's and optimizer's tensors by name."""
        tensors = self._modules.state_dict()
        for name, optimizer in self._optimizers.items():
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{name}/{index}/{key}": values for key, values in state.items()}
        return {name: values.clone() for name, values in tensors.items()}

    def restore_state(self, tensors: dict[str, Tensor]) -> None:
        """Load the result of `copy_state`."""
        self._modules.load_state_dict({name: values for name, values in tensors.items() if "/" not in name})
        for name, optimizer in self._optimizers.items():
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for label in (label for label in tensors if label.startswith(f"{name}/")):
                _, index, key = label.split("/")
                state[int(index)][key] = tensors[label]
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


class TrackingTrainer(Trainer):
    """Trains the center network, its generator and the fields' finder together."""

    def __init__(self, settings: GanSettings, dataset: TrainingDataset) -> None:
        self.networks, self.sampler = TrackingNetworks(), BatchSampler(dataset)
        super().__init__(settings, self.networks, Discriminator(1, 8), dataset.weight.device, 6e-3)

    def compute_losses(self) -> tuple[Tensor, dict[str, Tensor]]:
        total = torch.zeros((), device=self.device)
        parts: dict[str, Tensor] = {}
        if self.sampler.has_clips:
            total, parts = self._compute_image_losses(self.sampler.draw_images())
        if self.sampler.has_fields:
            fields, center_km = self.sampler.draw_fields()
            heat = self.networks.field_finder(compute_field_planes(fields))
            parts["fields"] = losses.compute_center_losses(heat, center_km).mean()
            total = total + parts["fields"]
        return total, parts

    def _compute_image_losses(self, batch: ImageBatch) -> tuple[Tensor, dict[str, Tensor]]:
        frames, center_km = batch.clips.flatten(0, 1), batch.center_km.flatten(0, 1)
        windows = torch.cat([frames, batch.negatives, batch.inverted])
        output = self.networks.center_network(windows)
        upright = slice(len(windows) - len(batch.inverted))
        weight = windows.isfinite().flatten(1).any(1) / len(frames)
        inversion_logit = output.inversion_logit.mean((1, 2))
        polarity = functional.softplus(
            torch.cat([inversion_logit[upright], -inversion_logit[upright.stop :]])
        )
        cyclone = losses.compute_cyclone_losses(
            output.cyclone_logit[upright], center_km, batch.wind_kt.flatten()
        )

        clip_shape = batch.clips.shape[:2]
        fusion = self.networks.generator(output.encoding[: len(frames)].unflatten(0, clip_shape))
        heat = output.heat[: len(frames)].unflatten(0, clip_shape)[:, -1] + fusion.heat_change
        parts = {
            "center": (losses.compute_center_losses(output.heat[upright], center_km) * weight[upright]).sum(),
            "cyclone": (cyclone * weight[upright]).sum(),
            "polarity": (polarity * weight).sum(),
            "fused_center": losses.compute_center_losses(heat, batch.center_km[:, -1]).mean(),
            "motion": losses.compute_motion_loss(
                pool_motion(fusion.motion, heat.detach()), batch.velocity_kmh
            ),
        }
        generated, observed = (
            (frame[:, None] - 0.5) * CLOUD_SCALE
            for frame in (batch.clips[:, -1].nan_to_num(0.5) + fusion.cloud_change, batch.next_frames)
        )
        middle = slice((WINDOW_PX - CLIP_PX) // 2, (WINDOW_PX + CLIP_PX) // 2)
        pyramids = build_pyramid(generated[..., middle, middle]), build_pyramid(observed[..., middle, middle])
        frame_loss, frame_parts = self.compute_frame_losses([generated], [observed], pyramids)
        total = (
            parts["center"]
            + parts["fused_center"]
            + parts["motion"]
            + frame_loss / math.prod(frames.shape[1:])
        )
        return total + _CYCLONE_WEIGHT * parts["cyclone"] + _POLARITY_WEIGHT * parts[
            "polarity"
        ], parts | frame_parts
