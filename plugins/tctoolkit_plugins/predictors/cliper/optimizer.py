"""AdamW with a one-cycle schedule, through PyTorch's functional interface.

The classes of `torch.optim` import PyTorch's compiler, which takes longer than a short training run.
"""

import numpy as np
import torch
from torch.optim.adamw import adamw

_WARMUP_FRACTION = 0.1
# At the start, the peak and the end of the cycle, as in `torch.optim.lr_scheduler.OneCycleLR`.
_LEARNING_RATE_FACTORS, _MOMENTA = (1 / 25, 1, 1 / 250_000), (0.95, 0.85, 0.95)


class OneCycleAdamW:
    """Optimizes `parameters` in a cycle of `cycle_length` steps that peaks at `max_learning_rate`."""

    def __init__(
        self, parameters: list[torch.Tensor], max_learning_rate: float, weight_decay: float, cycle_length: int
    ) -> None:
        self._parameters, self._weight_decay = parameters, weight_decay
        self._means, self._mean_squares = (
            [torch.zeros_like(tensor) for tensor in parameters] for _ in range(2)
        )
        self._step_counts = [torch.zeros(()) for _ in parameters]
        phase = np.interp(
            range(cycle_length), [0, _WARMUP_FRACTION * cycle_length - 1, cycle_length - 1], range(3)
        )
        eased_phase = np.floor(phase) + np.sin(np.pi / 2 * (phase % 1)) ** 2
        learning_rates = max_learning_rate * np.interp(eased_phase, range(3), _LEARNING_RATE_FACTORS)
        momenta = np.interp(eased_phase, range(3), _MOMENTA)
        self._schedule = zip(learning_rates.tolist(), momenta.tolist(), strict=True)

    def minimize_loss(self, loss: torch.Tensor) -> None:
        """Take the next step down the gradient of the scalar `loss`."""
        gradients = list(torch.autograd.grad(loss, self._parameters))
        learning_rate, momentum = next(self._schedule)
        with torch.no_grad():
            adamw(
                self._parameters,
                gradients,
                self._means,
                self._mean_squares,
                [],
                self._step_counts,
                fused=True,
                amsgrad=False,
                beta1=momentum,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
