"""Reads and writes the networks' weights, and chooses their device."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tctoolkit.files import NamedArrays, load_weights, save_weights
from tctoolkit.runtime import TctError, create_file_error
from tctoolkit_plugins.predictors.gan.marker_model import MarkerModel
from tctoolkit_plugins.predictors.gan.networks import TrackingNetworks
from tctoolkit_plugins.predictors.gan.rotation_layers import fuse_network

FORMAT_VERSION = 2
_MODEL_NAME = "gan"

type Model = TrackingNetworks | MarkerModel


def save_model(model: nn.Module, path: Path, **metadata: Any) -> None:
    """Write the weights of `model` with any JSON `metadata`."""
    arrays = to_arrays(model.state_dict())
    save_weights(
        path,
        _MODEL_NAME,
        FORMAT_VERSION,
        arrays,
        center_network=isinstance(model, TrackingNetworks),
        **metadata,
    )


def load_model(path: Path, device: str = "cpu") -> Model:
    """Read weights of any format version onto `device`, ready for inference."""
    arrays, metadata = load_weights(path, _MODEL_NAME, FORMAT_VERSION)
    model = (
        TrackingNetworks()
        if metadata.get("center_network")
        else MarkerModel(bool(metadata.get("motion_prior")))
    )
    try:
        model.load_state_dict(to_tensors(arrays))
    except RuntimeError as error:
        raise create_file_error(path, "its arrays are not those of the gan's networks") from error
    if not all(np.isfinite(values).all() for values in arrays.values()):
        raise create_file_error(path, "its weights hold NaN or infinity")
    fuse_network(model)
    return model.to(select_device(device)).eval().requires_grad_(False)


def select_device(name: str) -> torch.device:
    """Return the torch device called `name`; "auto" prefers an accelerator."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise TctError(f"device {name!r} is not available: use 'auto' or 'cpu'") from error
    return torch.device(name)


def to_arrays(tensors: Mapping[str, Tensor]) -> NamedArrays:
    return {name: values.cpu().numpy() for name, values in tensors.items()}


def to_tensors(arrays: NamedArrays) -> dict[str, Tensor]:
    return {name: torch.tensor(values) for name, values in arrays.items()}
