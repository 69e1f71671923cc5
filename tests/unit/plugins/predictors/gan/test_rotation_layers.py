import copy

import pytest
import torch

from tctoolkit_plugins.predictors.gan.networks import TrackingNetworks
from tctoolkit_plugins.predictors.gan.rotation_layers import fuse_network


def create_random_networks(statistics_repeat_count=1):
    torch.manual_seed(0)
    networks = TrackingNetworks().requires_grad_(False).eval()
    for name, values in networks.state_dict().items():
        if not values.any() and values.is_floating_point():  # the output layers start at 0
            values.normal_(0, 0.1)
        if name.endswith(("running_mean", "running_variance")):
            statistics = torch.rand(len(values) // statistics_repeat_count) / 10 + 0.5 * ("variance" in name)
            values.copy_(statistics.repeat_interleave(statistics_repeat_count))
    return networks


def evaluate_clip(networks, clip):
    center = networks.center_network(clip)
    return center, networks.generator(center.encoding[None])


@pytest.mark.parametrize("turn_count", [1, 2, 3])
def test_network_outputs_turn_with_input(turn_count):
    networks, clip = create_random_networks(), torch.rand(3, 64, 48)
    clip[:, :9, :20] = torch.nan
    fuse_network(networks)
    center, fusion = evaluate_clip(networks, clip)
    turned_center, turned_fusion = evaluate_clip(networks, clip.rot90(turn_count, (1, 2)))

    # A quarter turn of the array takes the x axis to -y, which multiplies x + iy by -i.
    velocity = torch.complex(*fusion.motion[:, :2].unbind(1)) * (-1j) ** turn_count
    motion = torch.stack([velocity.real, velocity.imag, fusion.motion[:, 2]], dim=1)
    for upright, turned in zip(
        (*center[:3], *fusion._replace(motion=motion)), (*turned_center[:3], *turned_fusion), strict=True
    ):
        assert upright.std() > 1e-3
        torch.testing.assert_close(turned, upright.rot90(turn_count, (-2, -1)), atol=1e-4, rtol=1e-4)


def test_fuse_network_preserves_outputs():
    networks, clip = create_random_networks(statistics_repeat_count=4), torch.rand(3, 64, 64)
    fuse_network(fused := copy.deepcopy(networks))
    torch.testing.assert_close(
        evaluate_clip(fused, clip), evaluate_clip(networks, clip), atol=1e-4, rtol=1e-4
    )
