"""The Muon optimizer (Jordan et al. 2024) for convolution kernels.

`torch.optim.Muon` takes matrices only, and computes in bfloat16, which is slow on most CPUs.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.93
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEP_COUNT = 4
_UPDATE_RMS = 0.2
"""That of a typical AdamW update, so that both optimizers take the same learning rate (Liu et al. 2025)."""


class ConvMuon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalised as a matrix of (output, input × kernel)."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        with torch.no_grad():
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                update = _orthogonalize_matrix(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
                scale = _UPDATE_RMS * max(update.shape) ** 0.5
                kernel.sub_((kernel * group["weight_decay"] + update.view_as(kernel) * scale) * group["lr"])


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEP_COUNT):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
