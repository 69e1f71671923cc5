"""A disk cache of fitted models, keyed by a digest of their inputs, settings and source code."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tctoolkit.files import NamedArrays, get_cache_directory
from tctoolkit.files.weights import read_weights, save_weights
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import get_setting_fields
from tctoolkit.tracks import Tracks

_MAX_FILE_COUNT = 200
_MODEL_NAME, _FORMAT_VERSION = "cache", 1


def load_or_fit(fit_model: Callable[[], NamedArrays], plugins: list[object], *inputs: object) -> NamedArrays:
    """Load a model from the cache, or fit it and store it. A damaged or read-only cache is not an error.

    Parameters
    ----------
    fit_model
        Computes the model on a cache miss.
    plugins
        The plugin instances that `fit_model` uses. Their settings and source code are part of the key.
    *inputs
        The other inputs of `fit_model`: tracks, arrays, or values that `repr` identifies.

    Returns
    -------
    dict of ndarray
    """
    try:
        pipeline_sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
        plugin_digests = map(_compute_plugin_digest, plugins)
        digest = _compute_digest([version("tctoolkit"), *pipeline_sources, *plugin_digests, *inputs])
        path = get_cache_directory("models") / f"{digest}.safetensors"
    except OSError, TypeError:  # a plugin defined in a notebook has no source file to identify it
        return fit_model()
    try:
        with suppress(OSError):
            return read_weights(path, _MODEL_NAME, _FORMAT_VERSION)[0]
    except TctError:
        log_warning(f"{path}: the cached model is damaged, and is refitted")
    model = {name: np.array(values, order="C") for name, values in fit_model().items()}
    try:
        save_weights(path, _MODEL_NAME, _FORMAT_VERSION, model)
    except OSError as error:
        log_warning(f"{path}: {error.strerror}; the model is not cached")
    _evict_oldest_files(path.parent)
    return model


def _evict_oldest_files(directory: Path) -> None:
    with suppress(OSError):
        paths = sorted(directory.glob("*.safetensors"), key=lambda path: path.stat().st_mtime)
        for path in paths[:-_MAX_FILE_COUNT]:
            path.unlink()


def _compute_plugin_digest(plugin: object) -> str:
    plugin_class = type(plugin)
    settings = {name: getattr(plugin, name) for name in get_setting_fields(plugin_class)}
    sources = [path.read_bytes() for path in _list_source_files(plugin_class)]
    return _compute_digest([plugin_class.__module__, plugin_class.__qualname__, settings, *sources])


def _list_source_files(plugin_class: type) -> list[Path]:
    """List the class's module or package, and the private modules that it shares with its siblings."""
    path = Path(inspect.getfile(plugin_class))
    if path.name == "__init__.py":
        return sorted([*path.parent.glob("*.py"), *path.parent.parent.glob("_[!_]*.py")])
    return [path, *sorted(path.parent.glob("_[!_]*.py"))]


def _compute_digest(parts: list[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tracks):
            part = _compute_digest([part.offsets, part.storms.get("weight"), *part.fixes.values()])
        content = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()
