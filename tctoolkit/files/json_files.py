"""Strict JSON, with support for NumPy values."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.files.atomic import name_write_errors


def encode_json(content: Any, indent: int | None = None) -> bytes:
    """Encode a value as strict UTF-8 JSON.

    Parameters
    ----------
    content
        The value. NaN becomes null, an array a list, a datetime64 a UTC timestamp, and an unknown object
        its `str`.
    indent
        Spaces per nesting level; None gives a single line.
    """
    from pydantic_core import to_json

    return to_json(content, indent=indent, inf_nan_mode="null", fallback=_convert_to_builtin)


def _convert_to_builtin(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        return str(value)
    array: NDArray[Any] = np.asarray(value)
    if array.dtype.kind == "M":
        return np.datetime_as_string(array, "s", "UTC").tolist()
    return array.tolist()


def write_json(content: Any, path: Path) -> None:
    """Write `content` to `path` as indented JSON, converted as in `encode_json`."""
    with name_write_errors(path):
        path.write_bytes(encode_json(content, indent=2) + b"\n")


def read_json(path: Path) -> Any:
    """Parse the JSON file at `path`."""
    return json.loads(path.read_bytes())
