"""Convolutions whose output turns with their input, by quarter turns (Cohen and Welling 2016).

A cyclone looks alike at every orientation, so each filter is shared by four. Planes come in groups of four,
which a quarter turn permutes as it does the corners of a 2 × 2 block. `pixel_unshuffle` gives this layout.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

TURN_COUNT = 4
_CORNER_TURNS = (0, 3, 1, 2)
"""The quarter turns that take a block's first corner to each corner, in row-major order."""


class RotationConv(nn.Module):
    """A convolution with tied kernels. An even `kernel_px` halves the resolution.

    Parameters
    ----------
    input_count, output_count
        The numbers of planes, in groups of four.
    kernel_px
        The side of the kernel.
    has_scalar_input
        Whether the input planes are plain images of any number, which a turn does not permute.
    """

    kernel_index: Tensor

    def __init__(
        self, input_count: int, output_count: int, kernel_px: int = 3, has_scalar_input: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Conv2d(input_count, output_count // TURN_COUNT, kernel_px).weight
        # An even kernel keeps the coarser pixels centered between the finer ones.
        self.stride, self.padding = 2 - kernel_px % 2, (kernel_px - 1) // 2
        block_shape = (-1, 1, 1) if has_scalar_input else (-1, 2, 2)
        index = torch.unflatten(torch.arange(self.weight.numel()).view_as(self.weight), 1, block_shape)
        turned = torch.stack([index.rot90(turn, (2, 3)).rot90(turn, (4, 5)) for turn in _CORNER_TURNS], dim=1)
        channels_last = turned.flatten(2, 4).flatten(0, 1).movedim(1, -1).contiguous()
        self.register_buffer("kernel_index", channels_last, persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        return functional.conv2d(planes, self.expand_kernel(), None, self.stride, self.padding)

    def expand_kernel(self) -> Tensor:
        """Return the (output, input, y, x) kernel of the equivalent plain convolution."""
        kernel = self.weight.flatten().index_select(0, self.kernel_index.flatten())
        return kernel.view_as(self.kernel_index).movedim(-1, 1)

    def fuse_layers(self) -> nn.Conv2d:
        """Return a plain convolution that gives the same result, for inference."""
        kernel = self.expand_kernel()
        output_count, input_count, kernel_px, _ = kernel.shape
        fused = nn.Conv2d(input_count, output_count, kernel_px, self.stride, self.padding)
        fused.weight, fused.bias = nn.Parameter(kernel), None
        return fused


class RotationBlock(nn.Module):
    """A `RotationConv`, a batch normalization that is tied within each group, and a ReLU."""

    running_mean: Tensor
    running_variance: Tensor

    def __init__(
        self, input_count: int, output_count: int, kernel_px: int = 3, has_scalar_input: bool = False
    ) -> None:
        super().__init__()
        self.conv = RotationConv(input_count, output_count, kernel_px, has_scalar_input)
        self.gain = nn.Parameter(torch.ones(output_count // TURN_COUNT))
        self.bias = nn.Parameter(torch.zeros(output_count // TURN_COUNT))
        self.register_buffer("running_mean", torch.zeros(output_count))
        self.register_buffer("running_variance", torch.ones(output_count))

    def forward(self, planes: Tensor) -> Tensor:
        gain, bias = (values.repeat_interleave(TURN_COUNT) for values in (self.gain, self.bias))
        return functional.batch_norm(
            self.conv(planes), self.running_mean, self.running_variance, gain, bias, self.training, 0.02
        ).relu_()

    def fuse_layers(self) -> nn.Module:
        """Return plain layers for inference, with each group's statistics averaged and folded in."""
        mean, variance = (
            values.view(-1, TURN_COUNT).mean(1) for values in (self.running_mean, self.running_variance)
        )
        scale, fused = self.gain * (variance + 1e-5).rsqrt(), self.conv.fuse_layers()
        fused.weight = nn.Parameter(fused.weight * scale.repeat_interleave(TURN_COUNT).view(-1, 1, 1, 1))
        fused.bias = nn.Parameter((self.bias - mean * scale).repeat_interleave(TURN_COUNT))
        return nn.Sequential(fused, nn.ReLU(inplace=True))


def fuse_network(network: nn.Module) -> None:
    """Replace every rotation layer in `network` with its `fuse_layers`. It cannot be trained afterwards."""
    for name, child in network.named_children():
        if isinstance(child, RotationConv | RotationBlock):
            setattr(network, name, child.fuse_layers())
        else:
            fuse_network(child)


def to_scalars(planes: Tensor) -> Tensor:
    """Return (batch, group, y, x): the value of each group that a turn leaves unchanged."""
    return torch.unflatten(planes.float(), 1, (-1, TURN_COUNT)).sum(2) / 2


def to_vectors(planes: Tensor) -> Tensor:
    """Return (batch, 2, y, x): the x and y components of one group, which turn with the image."""
    corners = torch.unflatten(planes.float(), 1, (2, 2))
    return torch.cat([corners.sum(1).diff(dim=1), corners.sum(2).diff(dim=1)], dim=1) / 2
