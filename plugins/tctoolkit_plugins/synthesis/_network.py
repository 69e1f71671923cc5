"""Small dense neural networks in NumPy.

The catalogue's networks have a few thousand weights and train in about a second. Importing PyTorch takes
longer than that, and more memory than the rest of a run.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

import numpy as np
from numpy.random import Generator as Random
from numpy.typing import NDArray

Float32Array = NDArray[np.float32]

_BATCH_NORM_MOMENTUM, _BATCH_NORM_EPSILON = 0.1, 1e-5
_ADAM_MEAN_DECAY, _ADAM_SQUARE_DECAY, _ADAM_EPSILON = 0.9, 0.999, 1e-8


class Layer(Protocol):
    """A differentiable function of a batch with shape (sample_count, feature_count)."""

    parameters: list[Float32Array]
    gradients: list[Float32Array]

    def forward(self, inputs: Float32Array) -> Float32Array:
        """Compute the outputs in training mode, and retain what `backward` needs."""

    def backward(self, output_gradient: Float32Array) -> Float32Array:
        """Set `gradients`, and return the gradient of the loss with respect to the latest inputs."""


class Dense:
    """An affine `Layer`. Its parameters are a weight of shape (input_size, output_size) and a bias."""

    def __init__(self, input_size: int, output_size: int, rng: Random, initial_scale: float = 1.0) -> None:
        bound = initial_scale / np.sqrt(input_size)
        shapes = (input_size, output_size), (output_size,)
        self.parameters = [rng.uniform(-bound, bound, shape).astype(np.float32) for shape in shapes]
        self.gradients: list[Float32Array] = []

    def forward(self, inputs: Float32Array) -> Float32Array:
        self._inputs = inputs
        weight, bias = self.parameters
        return inputs @ weight + bias

    def backward(self, output_gradient: Float32Array) -> Float32Array:
        self.gradients = [self._inputs.T @ output_gradient, _sum_rows(output_gradient)]
        return output_gradient @ self.parameters[0].T


class BatchNorm:
    """A batch normalization `Layer` (Ioffe and Szegedy 2015). Its parameters are a scale and a shift."""

    def __init__(self, size: int) -> None:
        self.parameters = [np.ones(size, np.float32), np.zeros(size, np.float32)]
        self.gradients: list[Float32Array] = []
        self.running_mean, self.running_variance = np.zeros(size, np.float32), np.ones(size, np.float32)

    def forward(self, inputs: Float32Array) -> Float32Array:
        mean = _sum_rows(inputs) / len(inputs)
        centered = inputs - mean
        variance = _sum_rows(np.square(centered)) / len(inputs)
        self.running_mean += _BATCH_NORM_MOMENTUM * (mean - self.running_mean)
        self.running_variance += _BATCH_NORM_MOMENTUM * (variance - self.running_variance)
        self._inverse_std = np.asarray(1 / np.sqrt(variance + _BATCH_NORM_EPSILON), np.float32)
        self._normalized = np.asarray(centered * self._inverse_std, np.float32)
        scale, shift = self.parameters
        return self._normalized * scale + shift

    def backward(self, output_gradient: Float32Array) -> Float32Array:
        scale_gradient, shift_gradient = (
            _sum_rows(output_gradient * self._normalized),
            _sum_rows(output_gradient),
        )
        self.gradients = [scale_gradient, shift_gradient]
        batch_term = (shift_gradient + self._normalized * scale_gradient) / len(output_gradient)
        return np.asarray((output_gradient - batch_term) * (self.parameters[0] * self._inverse_std))


class Relu:
    """The rectified linear `Layer`."""

    def __init__(self) -> None:
        self.parameters: list[Float32Array] = []
        self.gradients: list[Float32Array] = []

    def forward(self, inputs: Float32Array) -> Float32Array:
        self._slope = (inputs > 0).astype(np.float32)
        return inputs * self._slope

    def backward(self, output_gradient: Float32Array) -> Float32Array:
        return output_gradient * self._slope


def run_forward(layers: Sequence[Layer], values: Float32Array) -> Float32Array:
    """Apply `layers` in order to a batch with shape (sample_count, feature_count), in training mode."""
    for layer in layers:
        values = layer.forward(values)
    return values


def run_backward(layers: Sequence[Layer], gradient: Float32Array) -> None:
    """Set the gradients of `layers`, given that of the loss with respect to their latest output."""
    for layer in reversed(layers):
        gradient = layer.backward(gradient)


def fold_batch_norms(layers: Sequence[Layer]) -> list[tuple[Float32Array, Float32Array]]:
    """Return each dense layer's weight and bias for inference, with a following batch norm folded in."""
    folded: list[tuple[Float32Array, Float32Array]] = []
    for layer in layers:
        if isinstance(layer, Dense):
            folded.append((layer.parameters[0], layer.parameters[1]))
        elif isinstance(layer, BatchNorm):
            (weight, bias), (scale, shift) = folded[-1], layer.parameters
            factor = np.asarray(scale / np.sqrt(layer.running_variance + _BATCH_NORM_EPSILON), np.float32)
            folded[-1] = weight * factor, (bias - layer.running_mean) * factor + shift
    return folded


class Adam:
    """The Adam optimizer (Kingma and Ba 2015).

    It replaces the parameters of `layers` with views of one flat array, so that a step is a few operations.
    """

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        arrays = [array for layer in layers for array in layer.parameters]
        self._values = np.concatenate([array.ravel() for array in arrays])
        views = iter(np.split(self._values, list(accumulate(array.size for array in arrays))))
        for layer in layers:
            layer.parameters = [next(views).reshape(array.shape) for array in layer.parameters]
        self._mean, self._mean_square = np.zeros_like(self._values), np.zeros_like(self._values)
        self._step_count = 0

    def update_parameters(self, learning_rate: float) -> None:
        """Take one step along the layers' current gradients."""
        gradient = np.concatenate([array.ravel() for layer in self._layers for array in layer.gradients])
        self._step_count += 1
        self._mean += (1 - _ADAM_MEAN_DECAY) * (gradient - self._mean)
        self._mean_square += (1 - _ADAM_SQUARE_DECAY) * (np.square(gradient) - self._mean_square)
        root_mean_square = np.sqrt(self._mean_square / (1 - _ADAM_SQUARE_DECAY**self._step_count))
        step_size = learning_rate / (1 - _ADAM_MEAN_DECAY**self._step_count)
        self._values -= step_size * self._mean / (root_mean_square + _ADAM_EPSILON)


def _sum_rows(batch: Float32Array) -> Float32Array:
    """Equivalent to ``batch.sum(axis=0)``, and several times faster on small matrices."""
    return np.ones(len(batch), np.float32) @ batch
