"""Passes each file or Dataset to the `scene-source` plugin that recognizes its format."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tctoolkit import registry
from tctoolkit.files.sources import list_source_files
from tctoolkit.runtime import progress
from tctoolkit.runtime.errors import TctError, create_file_error
from tctoolkit.runtime.plugin_usage import record_plugin_usage
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene.layer import CHANNELS, Layer, UnsupportedContentError
from tctoolkit.settings import Settings

if TYPE_CHECKING:
    import xarray as xr

type Readers = dict[str, Any]
"""Plugins that implement `interfaces.SceneReader`, by name, in the order in which they are tried."""


def create_readers(settings: Settings | None) -> Readers:
    """Instantiate the scene sources that read files, with those that set `is_fallback` last."""
    plugins = registry.create_available_plugins("scene-source", settings)
    readers = [(name, plugin) for name, plugin in plugins.items() if hasattr(plugin, "read")]
    return dict(sorted(readers, key=lambda entry: getattr(entry[1], "is_fallback", False)))


def select_channels(layers: Iterable[Layer], channels: Collection[str]) -> list[Layer]:
    """Restrict `layers` to `channels`, and drop those that then have no channel or no frame."""
    selected = []
    for layer in layers:
        shared_channels = tuple(channel for channel in layer.channels if channel in channels)
        if shared_channels and len(layer.times):
            selected.append(replace(layer, channels=shared_channels))
    return selected


def read_layers(parameter: str, source: object, readers: Readers, channels: Collection[str]) -> list[Layer]:
    """Open one source as layers, without reading pixels.

    Parameters
    ----------
    parameter : {"imagery", "reanalysis"}
        The parameter name to use in messages.
    source : path, glob pattern, xarray.Dataset or xarray.DataArray
    readers : dict
        The result of `create_readers`.
    channels : collection of str
        The channels that the caller needs. The layers may have others too.
    """
    required_channels = ["image"] if "image" in channels else channels
    if not isinstance(source, str | PathLike):
        return _dispatch_to_readers(_convert_to_dataset(parameter, source), readers, required_channels) or []
    layers: list[Layer] = []
    skipped_errors = []
    recognized_count = 0
    paths = list_source_files(source, recursive=True, plugin_names=registry.list_plugin_names("scene-source"))
    for path in progress.iterate_with_progress(paths, f"Opening {parameter}"):
        try:
            file_layers = _dispatch_to_readers(path, readers, required_channels)
        except UnsupportedContentError as error:
            skipped_errors.append(error)
            continue
        if file_layers is not None:
            recognized_count += 1
            layers += file_layers
    if skipped_errors and not layers:
        raise skipped_errors[0]
    if skipped_errors:
        log_warning(
            f"{parameter}: skipped {len(skipped_errors):,} of the files, such as {skipped_errors[0]}."
        )
    if not recognized_count:
        raise create_file_error(
            source, "no imagery or reanalysis found: expected GeoTIFF, PNG, JPEG, GRIB or ungrouped NetCDF"
        )
    return layers


def _dispatch_to_readers(
    source: Path | xr.Dataset, readers: Readers, required_channels: Collection[str]
) -> list[Layer] | None:
    """Return the layers from the first reader that recognizes `source`, or None if no reader does."""
    if not set(required_channels) <= set(CHANNELS):
        for name, reader in readers.items():
            if hasattr(reader, "read_fields") and (fields := reader.read_fields(source)):
                record_plugin_usage(name)
                return list(fields)
    remaining_readers = iter(readers.items())
    for name, reader in remaining_readers:
        if (layers := reader.read(source)) is not None:
            record_plugin_usage(name)
            break
    else:
        return None
    if not layers or select_channels(layers, required_channels):
        return list(layers)
    # A file that merges imagery with reanalysis needs a second reader.
    for name, reader in remaining_readers:
        with suppress(TctError):
            if extra_layers := select_channels(reader.read(source) or (), required_channels):
                record_plugin_usage(name)
                return [*layers, *extra_layers]
    return list(layers)


def _convert_to_dataset(parameter: str, source: object) -> xr.Dataset:
    import xarray as xr

    if isinstance(source, xr.DataArray):
        return source.to_dataset(name=source.name or "image")
    if not isinstance(source, xr.Dataset):
        raise TctError(
            f"{parameter}: expected a path, an archive name or an xarray Dataset, got {type(source).__name__}"
        )
    return source
