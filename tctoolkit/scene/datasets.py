"""Builds a `Layer` from the variables of a lazy xarray Dataset."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tctoolkit.files import get_source_name, translate_read_errors
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import DatetimeArray, FloatArray
from tctoolkit.runtime.errors import create_file_error
from tctoolkit.runtime.run_log import record_input
from tctoolkit.scene.axes import find_time_coordinate, infer_grid
from tctoolkit.scene.block_cache import BlockCache
from tctoolkit.scene.grid import Cutout, PixelArray, SourceGrid
from tctoolkit.scene.layer import CHANNELS, ChannelReader, Fault, Layer, NativeGrid, SampledFrame
from tctoolkit.scene.repair import repair_image

if TYPE_CHECKING:
    import xarray as xr

_BLOCK_CACHE = BlockCache()


@dataclass(frozen=True, eq=False)
class VariableStack:
    """Lazy variables that share one grid and one time axis.

    Attributes
    ----------
    dataset : xarray.Dataset
        The dataset that holds the variables.
    variables : mapping of str to xarray.Variable
    times : ndarray of shape (frame_count,)
        UTC frame times, rounded to the minute.
    grid : SourceGrid
    source_name : str
        The file name to use in error messages.
    dims : tuple
        The names of the time dimension, if there is one, and of the y and x dimensions.
    """

    dataset: xr.Dataset
    variables: Mapping[str, xr.Variable[Any, Any, Any]]
    times: DatetimeArray
    grid: SourceGrid
    source_name: str
    dims: tuple[Hashable, ...]
    # A separate key object, so that the block cache holds no reference to the dataset.
    _cache_key: object = field(default_factory=object)

    @classmethod
    def from_arrays(
        cls, dataset: xr.Dataset, arrays: Mapping[str, xr.DataArray], source_name: str
    ) -> VariableStack:
        """Build a stack without reading any pixels.

        Parameters
        ----------
        dataset : xarray.Dataset
            The dataset that holds the coordinates and the grid mapping.
        arrays : mapping of str to xarray.DataArray
            Arrays on (time, y, x) or (y, x), in any dimension order. The keys name the variables.
        source_name : str
            The file name to use in error messages.
        """
        first_array = next(iter(arrays.values()))
        with translate_read_errors(source_name):
            y_dimension, x_dimension, grid = infer_grid(dataset, first_array, source_name)
        time_coordinate = find_time_coordinate(first_array)
        if time_coordinate is None:
            raise create_file_error(source_name, f"{first_array.name} has no time coordinate")
        dims = (*time_coordinate.dims, y_dimension, x_dimension)
        variables = {name: _squeeze_to_dims(array, dims, source_name) for name, array in arrays.items()}
        times = np.atleast_1d(time_coordinate.values)
        if np.isnat(times).any():
            raise create_file_error(source_name, "a frame has no time")
        rounded_times = (times + np.timedelta64(30, "s")).astype("datetime64[m]")
        return cls(dataset, variables, rounded_times.astype("datetime64[s]"), grid, source_name, dims)

    def read_cutout(self, name: str, frame_index: int, cutout: Cutout) -> PixelArray:
        """Read variable `name` at `frame_index` on `cutout`, as a (y, x) array with ascending axes."""
        cell_count = len(cutout.y.values) * len(cutout.x.values)
        limits.MAX_WINDOW_CELLS.check_amount(cell_count, self.source_name)
        record_input(Path(self.source_name))
        *time_dimensions, y_dimension, x_dimension = self.dims

        def get_frame() -> xr.Variable[Any, Any, Any]:
            frame = self.variables[name].isel(dict.fromkeys(time_dimensions, frame_index))
            return frame.transpose(y_dimension, x_dimension)

        frame_key = self._cache_key, name, frame_index
        with translate_read_errors(self.source_name):
            return cutout.read_pixels(partial(_BLOCK_CACHE.read_block, frame_key, get_frame))

    def build_layer(
        self, channels: Collection[str], read_channels: ChannelReader | None = None, **layer_attributes: Any
    ) -> Layer:
        """Build a layer that reads, repairs and resamples the variables on demand.

        Parameters
        ----------
        channels : collection of str
            The names of the layer's channels.
        read_channels : callable, optional
            Computes derived channels. By default each channel is the variable of the same name.
        **layer_attributes
            Further fields of `Layer`, such as `image_units` and `cold_is_high`.
        """
        native = NativeGrid(self.grid, read_channels or self._read_variables)

        def sample_frame(
            frame_index: int, lat: FloatArray, lon: FloatArray, requested: Collection[str]
        ) -> SampledFrame:
            cutout = self.grid.find_cutout(lat, lon)
            if cutout is None:
                return SampledFrame()
            values = dict(native.read_channels(frame_index, cutout, requested))
            fault: Fault = ""
            if "image" in values:
                values["image"], fault = repair_image(values["image"], cutout.interior)
            resampled = {channel: cutout.resample_values(pixels) for channel, pixels in values.items()}
            return SampledFrame(resampled, fault)

        is_simulated = str(self.dataset.attrs.get("simulated", "")).lower() in ("1", "true", "yes")
        return Layer(
            self.times,
            tuple(channels),
            sample_frame,
            self.grid.contains_points,
            simulated=is_simulated,
            source_name=self.source_name,
            native=native,
            **layer_attributes,
        )

    def _read_variables(
        self, frame_index: int, cutout: Cutout, names: Collection[str]
    ) -> dict[str, PixelArray]:
        return {name: self.read_cutout(name, frame_index, cutout) for name in names}


def dataset_layer(
    dataset: xr.Dataset, channels: Collection[str] = CHANNELS, **layer_attributes: Any
) -> Layer:
    """Build a layer from a Dataset whose variables are named as channels.

    Parameters
    ----------
    dataset : xarray.Dataset
        Georeferenced variables on (time, y, x).
    channels : collection of str, default: image, vorticity, wind_speed and height
        The variables to expose. Names that `dataset` lacks are skipped.
    **layer_attributes
        Further fields of `Layer`, such as `image_units` and `cold_is_high`.

    Returns
    -------
    Layer
    """
    arrays = {channel: dataset[channel] for channel in channels if channel in dataset}
    source_name = get_source_name(dataset)
    if not arrays:
        raise create_file_error(source_name, f"it has none of the variables {', '.join(channels)}")
    units = {name: str(array.attrs["units"]) for name, array in arrays.items() if "units" in array.attrs}
    stack = VariableStack.from_arrays(dataset, arrays, source_name)
    layer_attributes.setdefault("field_units", units)
    return stack.build_layer(arrays, **layer_attributes)


def _squeeze_to_dims(
    array: xr.DataArray, dims: tuple[Hashable, ...], source_name: str
) -> xr.Variable[Any, Any, Any]:
    extra_dims = [dim for dim in array.dims if dim not in dims]
    if any(array.sizes[dim] > 1 for dim in extra_dims) or array.ndim - len(extra_dims) != len(dims):
        actual = ", ".join(map(str, array.dims))
        raise create_file_error(
            source_name, f"{array.name} has dimensions ({actual}); expected time and two map axes"
        )
    return array.variable.isel(dict.fromkeys(extra_dims, 0))
