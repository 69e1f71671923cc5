"""The autoencoder's architecture, training and inference."""

import numpy as np
from numpy.random import Generator as Random

from tctoolkit.files import NamedArrays
from tctoolkit.runtime import FloatArray, progress
from tctoolkit_plugins.synthesis._network import (
    Adam,
    BatchNorm,
    Dense,
    Float32Array,
    Layer,
    Relu,
    fold_batch_norms,
    run_backward,
    run_forward,
)

_DENSE_LAYER_COUNT = 4
_HIDDEN_SIZE = 64
_BATCH_SIZE = 128
_LEARNING_RATE = 1e-3


def train_autoencoder(
    points: FloatArray, latent_size: int, step_count: int, noise_std: float, shift_std: float, rng: Random
) -> NamedArrays:
    """Train a denoising autoencoder on tracks.

    Parameters
    ----------
    points : ndarray of shape (storm_count, 20, 3)
        Normalized tracks.
    latent_size
        The dimension of a track's latent code.
    step_count
        The number of optimizer steps.
    noise_std
        The standard deviation of the noise on each input value.
    shift_std
        The standard deviation of a shift of each whole track, target included. It trains the decoder on the
        tracks between the observed ones.
    rng
        The source of random numbers.

    Returns
    -------
    dict of ndarray
        ``latent``, with shape (storm_count, latent_size), and the decoder's arrays for `apply_layers`.
    """
    tracks = points.astype(np.float32)
    encoder = build_layers(tracks[0].size, latent_size, rng)
    decoder = build_layers(latent_size, tracks[0].size, rng)
    layers = encoder + decoder
    optimizer = Adam(layers)
    for _ in progress.iterate_with_progress(range(step_count), "Training the autoencoder"):
        batch = tracks[rng.integers(len(tracks), size=_BATCH_SIZE)]
        shift = shift_std * rng.standard_normal(batch[:, :1].shape, np.float32)
        target = (batch + shift).reshape(_BATCH_SIZE, -1)
        output = run_forward(layers, target + noise_std * rng.standard_normal(target.shape, np.float32))
        run_backward(layers, (output - target) * (2 / target.size))
        optimizer.update_parameters(_LEARNING_RATE)
    codes = apply_layers(export_layers(encoder), tracks.reshape(len(tracks), -1))
    return {"latent": codes, **export_layers(decoder)}


def build_layers(input_size: int, output_size: int, rng: Random) -> list[Layer]:
    """Build an encoder or a decoder: four dense layers and two batch norms, as in HurriCast."""
    return [
        *(Dense(input_size, _HIDDEN_SIZE, rng), BatchNorm(_HIDDEN_SIZE), Relu()),
        *(Dense(_HIDDEN_SIZE, _HIDDEN_SIZE, rng), BatchNorm(_HIDDEN_SIZE), Relu()),
        *(Dense(_HIDDEN_SIZE, _HIDDEN_SIZE, rng), Relu()),
        Dense(_HIDDEN_SIZE, output_size, rng),
    ]


def export_layers(layers: list[Layer]) -> NamedArrays:
    """Convert the result of `build_layers` to the arrays that `apply_layers` takes."""
    arrays: NamedArrays = {}
    for index, (weight, bias) in enumerate(fold_batch_norms(layers)):
        arrays |= {f"weight{index}": weight, f"bias{index}": bias}
    return arrays


def apply_layers(model: NamedArrays, values: Float32Array) -> Float32Array:
    """Run an exported encoder or decoder on inputs with shape (storm_count, feature_count)."""
    for index in range(_DENSE_LAYER_COUNT):
        activations = np.maximum(values, 0) if index else values
        values = activations @ model[f"weight{index}"] + model[f"bias{index}"]
    return values
