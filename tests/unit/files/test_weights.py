import json
from importlib.resources import files as package_files

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from tctoolkit import TctError
from tctoolkit.files.weights import load_weights, save_weights


def test_load_weights_checks_model_version_and_completeness(tmp_path):
    save_weights(path := tmp_path / "w.safetensors", "toy", 2, {"w": np.arange(6.0).reshape(2, 3).T}, steps=5)
    arrays, metadata = load_weights(path, "toy", 3)
    assert (arrays["w"].tolist(), metadata) == ([[0, 3], [1, 4], [2, 5]], {"steps": 5})
    with pytest.raises(TctError, match="for toy, not gan"):
        load_weights(path, "gan", 2)
    with pytest.raises(TctError, match="version 2"):
        load_weights(path, "toy", 1)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(TctError, match="not a whole"):
        load_weights(path, "toy", 2)


@pytest.mark.parametrize(
    ("original", "damaged"), [(np.ones(8).tobytes(), bytes(64)), (b"12345", b"12045"), (b"F64", b"I64")]
)
def test_load_weights_refuses_damaged_values_metadata_or_dtype(tmp_path, original, damaged):
    save_weights(path := tmp_path / "w.safetensors", "toy", 1, {"w": np.ones(100)}, steps=12345)
    path.write_bytes(path.read_bytes().replace(original, damaged, 1))
    with pytest.raises(TctError, match=r"w\.safetensors: the file is damaged"):
        load_weights(path, "toy", 1)


def test_load_weights_accepts_version_1_without_a_checksum(tmp_path):
    header = '{"about": {"steps": 5}, "format": 1, "model": "toy"}'
    save_file({"w": np.arange(3.0)}, path := tmp_path / "w.safetensors", {"tctoolkit": header})
    arrays, metadata = load_weights(path, "toy", 1)
    assert (arrays["w"].tolist(), metadata) == ([0, 1, 2], {"steps": 5})


@pytest.mark.parametrize("model", ["gan", "cliper"])
def test_shipped_weights_have_a_checksum(model):
    with safe_open(
        package_files("tctoolkit_plugins") / "predictors" / model / "weights.safetensors", "numpy"
    ) as file:
        assert len(json.loads(file.metadata()["tctoolkit"])["sha256"]) == 64
