"""Model weights in safetensors files, with the model name, a format version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tctoolkit.files.atomic import write_atomically
from tctoolkit.runtime.errors import create_file_error
from tctoolkit.runtime.run_log import record_input

NamedArrays = dict[str, NDArray[Any]]


def save_weights(
    path: Path, model: str, version: int, arrays: Mapping[str, NDArray[Any]], **metadata: Any
) -> None:
    """Write a weights file atomically.

    Parameters
    ----------
    path
        The output file.
    model, version
        The name of the model, and the version of its weights format.
    arrays
        The tensors by key.
    **metadata
        JSON-serializable values that `load_weights` returns.
    """
    # The round trip gives the header as a reader parses it, with string keys.
    header = json.loads(json.dumps({"model": model, "format": version, "about": metadata}))
    contiguous_arrays = {name: np.array(values, order="C") for name, values in arrays.items()}
    header["sha256"] = _compute_checksum(header, contiguous_arrays)
    with write_atomically(path) as staging_path:
        staging_path.write_bytes(save(contiguous_arrays, {"tctoolkit": json.dumps(header, sort_keys=True)}))


def load_weights(path: str | PathLike[str], model: str, version: int) -> tuple[NamedArrays, dict[str, Any]]:
    """Read and verify a weights file, and record it as an input of the current run.

    Parameters
    ----------
    path
        A file written by `save_weights`.
    model
        The expected model name.
    version
        The newest format version that the caller supports.

    Returns
    -------
    arrays : dict of ndarray
    metadata : dict
    """
    path = Path(path)
    if not path.is_file():
        raise create_file_error(path, "no such file")
    record_input(path)
    return read_weights(path, model, version)


def read_weights(path: Path, model: str, version: int) -> tuple[NamedArrays, dict[str, Any]]:
    """Read and verify a file as `load_weights` does, without recording it as an input of the run."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["tctoolkit"])
            if header["model"] != model:
                raise create_file_error(path, f"these weights are for {header['model']}, not {model}")
            if header["format"] > version:
                raise create_file_error(
                    path, f"its format is version {header['format']}: upgrade tctoolkit to read it"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        # The checksum is optional in format version 1.
        expected_checksum = header.pop("sha256", None)
        if expected_checksum not in (None, _compute_checksum(header, arrays)):
            raise create_file_error(
                path, "the file is damaged: its content does not match its SHA-256 checksum"
            )
        return arrays, header["about"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise create_file_error(path, "not a whole safetensors file written by `tct train`") from error


def _compute_checksum(header: Mapping[str, Any], arrays: NamedArrays) -> str:
    """Compute the SHA-256 of the header and each array's name, dtype, shape and little-endian bytes."""
    layout = {name: (values.dtype.name, values.shape) for name, values in arrays.items()}
    digest = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for _, values in sorted(arrays.items()):
        digest.update(values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()
