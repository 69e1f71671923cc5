import numpy as np
import torch
from torch import nn

from tctoolkit_plugins.synthesis._network import Adam, BatchNorm, Dense, run_backward, run_forward
from tctoolkit_plugins.synthesis.autoencoder.network import apply_layers, build_layers, export_layers


def convert_to_torch(layer):
    if isinstance(layer, BatchNorm):
        return nn.BatchNorm1d(len(layer.running_mean))
    if not isinstance(layer, Dense):
        return nn.ReLU()
    weight, bias = layer.parameters
    linear = nn.Linear(*weight.shape)
    linear.weight.data, linear.bias.data = torch.tensor(weight.T), torch.tensor(bias)
    return linear


def test_training_and_inference_match_torch():
    rng = np.random.default_rng(0)
    layers = build_layers(6, 4, rng)
    reference = nn.Sequential(*map(convert_to_torch, layers))
    optimizer, reference_optimizer = Adam(layers), torch.optim.Adam(reference.parameters(), 1e-3)
    inputs, target = (rng.standard_normal((512, size), np.float32) + 1 for size in (6, 4))
    initial_output = apply_layers(export_layers(layers), inputs)
    for _ in range(10):
        run_backward(layers, (run_forward(layers, inputs) - target) * (2 / target.size))
        optimizer.update_parameters(1e-3)
        reference_optimizer.zero_grad()
        nn.functional.mse_loss(reference(torch.tensor(inputs)), torch.tensor(target)).backward()
        reference_optimizer.step()
    expected = reference.eval()(torch.tensor(inputs)).detach().numpy()
    assert np.abs(expected - initial_output).mean() > 0.1
    np.testing.assert_allclose(apply_layers(export_layers(layers), inputs), expected, atol=0.01)


def test_build_layers_has_four_dense_layers_and_two_batch_norms():
    layer_types = [type(layer) for layer in build_layers(60, 12, np.random.default_rng(0))]
    assert (layer_types.count(Dense), layer_types.count(BatchNorm)) == (4, 2)
