"""The center network, the multi-scale generator and the multi-scale discriminator.

Attribute names are the tensor keys of weights files.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tctoolkit_plugins.predictors.gan.rotation_layers import (
    TURN_COUNT,
    RotationBlock,
    RotationConv,
    to_scalars,
    to_vectors,
)

KM_PER_PX = 12.5
WINDOW_PX = 64
HEAT_KM_PER_PX = 2 * KM_PER_PX
CELL_KM = 8 * KM_PER_PX
"""The spacing of the cyclone and polarity outputs."""
CLIP_PX = 32
SCALES_PX = (4, 8, 16, CLIP_PX)
"""The sides at which the discriminator and the generator work on a training clip."""
INPUT_FRAME_COUNT = 3
MIN_VALID_SHARE = 0.2
"""A window with a smaller share of valid pixels counts as missing."""
CLOUD_SCALE = 3.0
"""Coldness times this has a standard deviation near 1."""
CENTER_SPREAD_KM = 90.0
RELATIVE_SPEED_KMH = 8.0
"""In training, the standard deviations on each axis of a center's position and velocity in its windows."""

_FEATURE_COUNT = 16
_ENCODING_PLANE_COUNT = _FEATURE_COUNT + 2 * TURN_COUNT
_FUSION_PLANE_COUNT = 4 * TURN_COUNT
"""One group each for the heat, the velocity's variance, the velocity and the clouds."""
_CYCLONE_PRIOR_LOG_ODDS = -4.0
_MIN_DETAIL = 0.012
"""About 1 K: local contrast below this is sensor noise, and is not amplified."""


class CenterOutput(NamedTuple):
    """What `CenterNetwork` gives for images of shape (image, y, x)."""

    heat: Tensor
    """(image, y / 2, x / 2): the log likelihood ratio of a center at each pixel against no system."""
    cyclone_logit: Tensor
    """(image, y / 8, x / 8): the log odds that a center of 34 kt or more is within 90 km of each cell."""
    inversion_logit: Tensor
    """(image, y / 8, x / 8): their mean is the log odds that cold cloud has the low values."""
    encoding: Tensor
    """(image, plane, y / 2, x / 2): the input of `FusionGenerator`, all 0 where the image is missing."""


class CenterNetwork(nn.Module):
    """A fully convolutional U-Net that finds centers in one frame. Its outputs turn with the frame."""

    def __init__(
        self, widths: Sequence[int] = (16, 32, 64, 96), depths: Sequence[int] = (1, 1, 2, 2)
    ) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(
                RotationBlock(before, after, 4, has_scalar_input=not level),
                *(_ResidualBlock(after) for _ in range(depths[level])),
            )
            for level, (before, after) in enumerate(pairwise((3, *widths)))
        )
        self.narrow = nn.ModuleList(
            RotationConv(before, after, 1) for before, after in pairwise(widths[::-1])
        )
        self.up = nn.ModuleList(RotationBlock(width, width) for width in widths[-2::-1])
        self.cell_head = zero_parameters(RotationConv(widths[2], 2 * TURN_COUNT))
        self.heat_head = zero_parameters(RotationConv(widths[0], TURN_COUNT))
        self.feature_head = RotationConv(widths[0], _FEATURE_COUNT, 1)

    def forward(self, coldness: Tensor) -> CenterOutput:
        """Evaluate (image, y, x) coldness with NaN gaps, poleward rows and sides that are multiples of 16."""
        planes = _compute_planes(coldness[:, None])
        decoded = self._decode_planes(planes, len(self.up))
        heat, cells = self.heat_head(decoded[-1]), to_scalars(self.cell_head(decoded[1]))
        clouds = functional.pixel_unshuffle(planes[:, :1], 2).contiguous(memory_format=torch.channels_last)
        encoding = torch.cat([heat.clamp(min=-6) / 2, self.feature_head(decoded[-1]), clouds], dim=1)
        is_readable = 1 - planes[:, 2:].mean((1, 2, 3), keepdim=True) >= MIN_VALID_SHARE
        return CenterOutput(
            to_scalars(heat)[:, 0], cells[:, 0] + _CYCLONE_PRIOR_LOG_ODDS, cells[:, 1], encoding * is_readable
        )

    def compute_cell_logits(self, coldness: Tensor) -> tuple[Tensor, Tensor]:
        """Return only the cyclone and inversion logits of `forward`, which skips the finer decoder stages."""
        cells = to_scalars(self.cell_head(self._decode_planes(_compute_planes(coldness[:, None]), 1)[1]))
        return cells[:, 0] + _CYCLONE_PRIOR_LOG_ODDS, cells[:, 1]

    def _decode_planes(self, planes: Tensor, stage_count: int) -> list[Tensor]:
        """Return the coarsest features, then the output of each of the first `stage_count` decoder stages."""
        levels = [planes.contiguous(memory_format=torch.channels_last)]
        for down in self.down:
            levels.append(down(levels[-1]))
        decoded = [levels.pop()]
        for narrow, up in list(zip(self.narrow, self.up, strict=True))[:stage_count]:
            decoded.append(up(levels.pop() + upsample_planes(narrow(decoded[-1]))))
        return decoded


class FusionOutput(NamedTuple):
    """What `FusionGenerator` gives for windows of side `y`."""

    heat_change: Tensor
    """(clip, y / 2, x / 2): what the earlier frames add to the last frame's heat."""
    motion: Tensor
    """(clip, 3, y / 2, x / 2): for a center at each pixel, its east and poleward velocity relative to the
    windows and the log of that velocity's variance, in units of `RELATIVE_SPEED_KMH`."""
    cloud_change: Tensor
    """(clip, y, x): the next frame's coldness minus the last frame's."""


class FusionGenerator(nn.Module):
    """Maps three encoded frames to the center, its motion and the next frame, at four scales."""

    def __init__(self, widths: Sequence[int] = (64, 48, 32, 16)) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            nn.Sequential(
                RotationBlock(INPUT_FRAME_COUNT * _ENCODING_PLANE_COUNT + _FUSION_PLANE_COUNT, width, 1),
                RotationBlock(width, width),
                RotationBlock(width, width),
                zero_parameters(RotationConv(width, _FUSION_PLANE_COUNT)),
            )
            for width in widths
        )

    def forward(self, encodings: Tensor) -> FusionOutput:
        """Evaluate (clip, frame, plane, y, x) encodings, 3 hours apart in windows that follow the storm."""
        planes = torch.cat(encodings.unbind(1), dim=1)
        output = refine_across_scales(self.scales, planes, _FUSION_PLANE_COUNT)[-1]
        heat, log_variance, velocity, clouds = torch.split(output, TURN_COUNT, dim=1)
        motion = torch.cat([to_vectors(velocity), to_scalars(log_variance)], dim=1)
        return FusionOutput(
            to_scalars(heat)[:, 0], motion, functional.pixel_shuffle(clouds, 2)[:, 0] / CLOUD_SCALE
        )


class Finder(nn.Module):
    """A small U-Net that gives heat at every second pixel: for 700 hPa fields, and for version 1's images."""

    def __init__(self, plane_count: int, width: int) -> None:
        super().__init__()
        fine, middle, coarse = width, 2 * width, 3 * width
        self.down = nn.ModuleList(
            nn.Sequential(
                _create_block(before, after, halve=True), *(_create_block(after, after) for _ in range(depth))
            )
            for before, after, depth in ((plane_count, fine, 1), (fine, middle, 1), (middle, coarse, 2))
        )
        self.narrow = nn.ModuleList([nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)])
        self.up = nn.ModuleList([_create_block(middle, middle), _create_block(fine, fine)])
        self.head = zero_parameters(nn.Conv2d(fine, 1, 3, padding=1))

    def forward(self, planes: Tensor) -> Tensor:
        levels = [planes.contiguous(memory_format=torch.channels_last)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + upsample_planes(narrow(features)))
        heat: Tensor = self.head(features)
        return heat[:, 0].float()


class TrackingNetworks(nn.Module):
    """The networks of the default model."""

    def __init__(self) -> None:
        super().__init__()
        self.center_network = CenterNetwork()
        self.generator = FusionGenerator()
        self.field_finder = Finder(6, 8)


class MarkerGenerator(nn.Module):
    """The paper's generator: four convolutions at each scale give the next frame's clouds and marker."""

    def __init__(self, plane_count: int, width: int = 32) -> None:
        super().__init__()
        self.scales = nn.ModuleList()
        for _ in SCALES_PX:
            layers: list[nn.Module] = []
            for before, after in pairwise([plane_count + 2, width, width, width]):
                layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(inplace=True)]
            self.scales.append(nn.Sequential(*layers, zero_parameters(nn.Conv2d(width, 2, 3, padding=1))))

    def forward(self, planes: Tensor) -> list[Tensor]:
        return refine_across_scales(self.scales, planes, 2)


class Discriminator(nn.Module):
    """Four convolutions and a dense layer at each scale, which give the log odds that a frame is real."""

    def __init__(self, plane_count: int, width: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList()
        for halving_count in range(len(SCALES_PX)):
            layers: list[nn.Module] = []
            for depth, (before, after) in enumerate(
                pairwise([plane_count, width, width, 2 * width, 2 * width])
            ):
                layers += [
                    nn.Conv2d(before, after, 3, 2 if depth < halving_count else 1, 1),
                    nn.LeakyReLU(0.2),
                ]
            self.scales.append(
                nn.Sequential(*layers, nn.Flatten(), nn.Linear(2 * width * SCALES_PX[0] ** 2, 1))
            )

    def forward(self, frames: list[Tensor]) -> Tensor:
        return torch.cat([scale(frame) for scale, frame in zip(self.scales, frames, strict=True)], 1).float()


class _ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = RotationBlock(width, width)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.block(features)
        return features + change


def refine_across_scales(scales: nn.ModuleList, planes: Tensor, output_count: int) -> list[Tensor]:
    """Return each scale's output, coarsest first. A scale adds its result to that of the scale below."""
    outputs: list[Tensor] = []
    for scale, level in zip(scales, build_pyramid(planes), strict=True):
        below = upsample_planes(outputs[-1]) if outputs else torch.zeros_like(level[:, :output_count])
        joined = torch.cat([level, below], dim=1).contiguous(memory_format=torch.channels_last)
        outputs.append(below + scale(joined).float())
    return outputs


def build_pyramid(planes: Tensor) -> list[Tensor]:
    """Return (batch, plane, y, x) `planes` at each scale, coarsest first."""
    levels = [planes]
    while len(levels) < len(SCALES_PX):
        levels.insert(0, functional.avg_pool2d(levels[0], 2))
    return levels


def compute_field_planes(fields: Tensor) -> Tensor:
    """Return the planes for a `Finder`: (window, 3, y, x) `fields` with 0 for NaN, then their gaps."""
    return torch.cat([fields.nan_to_num(), fields.isnan()], dim=1)


def compute_axis_km(size_px: int, km_per_px: float, device: torch.device) -> Tensor:
    """Return each row's or column's distance from the middle of a window."""
    return (torch.arange(size_px, device=device) - (size_px - 1) / 2) * km_per_px


def compute_log_prior(heat: Tensor) -> Tensor:
    """Return the log probability that training puts a center at each pixel of `heat`, flattened."""
    axis_km = compute_axis_km(heat.shape[-1], HEAT_KM_PER_PX, heat.device)
    return (-(axis_km[:, None] ** 2 + axis_km**2) / (2 * CENTER_SPREAD_KM**2)).flatten().log_softmax(0)


def pool_motion(motion: Tensor, heat: Tensor) -> Tensor:
    """Return (clip, 3): `FusionOutput.motion` averaged over the probable positions of the center."""
    weight = (heat.flatten(1) + compute_log_prior(heat)).softmax(1)
    return (motion.flatten(2) * weight[:, None]).sum(2)


def _create_block(before: int, after: int, halve: bool = False) -> nn.Module:
    kernel, stride = (4, 2) if halve else (3, 1)
    convolution = nn.Conv2d(before, after, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


def zero_parameters(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def upsample_planes(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2.0, mode="bilinear")


def _compute_planes(coldness: Tensor) -> Tensor:
    """Return coldness, its local contrast, which brings out swirls of low cloud, and the gaps."""

    def blur_planes(values: Tensor) -> Tensor:
        return upsample_planes(functional.avg_pool2d(functional.avg_pool2d(values, 2), 3, 1, 1))

    valid, filled = (~coldness.isnan()).float(), coldness.nan_to_num()
    support = blur_planes(valid) + 1e-3
    detail = (filled - blur_planes(filled) / support) * valid
    contrast = 0.7 * detail / (blur_planes(detail.abs()) / support + _MIN_DETAIL)
    return torch.cat([(filled - 0.5) * CLOUD_SCALE * valid, contrast, 1 - valid], dim=1)
