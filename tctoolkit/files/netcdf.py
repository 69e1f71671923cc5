"""Opening of NetCDF files, as netCDF4 handles or as lazy xarray datasets."""

import mmap
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from tctoolkit.files.formats import read_signature, translate_read_errors
from tctoolkit.files.hdf5_heaps import check_global_heaps
from tctoolkit.runtime.errors import create_file_error

if TYPE_CHECKING:
    import netCDF4
    import xarray as xr

_TRUNCATED_MESSAGE = "it is damaged or cut short, and too small for its variables"
_memory_maps: WeakSet[mmap.mmap] = WeakSet()
_HEAP_SEARCH_BYTES = 2**22
"""A gridded file is read lazily, and its only heap, with the dimension lists, usually precedes the data."""


def map_file(path: Path) -> mmap.mmap:
    """Create a read-only memory map of the file at `path`."""
    with path.open("rb") as file:
        memory_map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    _memory_maps.add(memory_map)
    return memory_map


def release_mapped_pages() -> None:
    """Drop the pages of all mapped files from this process's memory. They are read again on demand."""
    for memory_map in list(_memory_maps):
        if hasattr(memory_map, "madvise") and not memory_map.closed:
            memory_map.madvise(mmap.MADV_DONTNEED)


def open_netcdf_handle(
    path: Path, source_name: str | None = None, memory_map: mmap.mmap | None = None
) -> netCDF4.Dataset:
    """Open a NetCDF file with netCDF4, after checking that it is not truncated.

    Parameters
    ----------
    path
        A classic or HDF5-based NetCDF file.
    source_name
        The file's name in messages; `path` by default.
    memory_map
        The result of `map_file(path)`, for a caller that manages the mapped pages.

    Returns
    -------
    netCDF4.Dataset
        A read-only handle, which the caller closes.
    """
    import netCDF4

    signature = read_signature(path)
    if not signature.startswith(b"CDF"):
        # HDF5 crashes if a file with string variables is open twice in a process (Unidata/netcdf-c 2510).
        # It treats a memory map as a separate file.
        return netCDF4.Dataset(path.name, memory=map_file(path) if memory_map is None else memory_map)
    # netCDF4 reads the missing end of a classic file as zeros, which unpack to plausible values.
    if not _is_complete_classic_file(path, is_cdf5=signature.startswith(b"CDF\x05")):
        raise create_file_error(source_name or path, _TRUNCATED_MESSAGE)
    return netCDF4.Dataset(path)


def open_netcdf(path: Path) -> xr.Dataset:
    """Open a NetCDF file as a lazy dataset, with its CF times decoded.

    The last result is cached, since several readers may inspect one file in turn.

    Parameters
    ----------
    path
        A classic or HDF5-based NetCDF file.

    Returns
    -------
    xarray.Dataset
        The root group, which must not be modified.
    """
    status = path.stat()
    return _open_dataset(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


def get_source_name(source: Path | xr.Dataset) -> str:
    """Get the name by which messages refer to `source`, a file or a dataset."""
    return str(source) if isinstance(source, Path) else str(source.encoding.get("source", "the dataset"))


def _is_complete_classic_file(path: Path, *, is_cdf5: bool) -> bool:
    """scipy checks every variable's extent, but cannot parse CDF-5, for which the sizes are summed."""
    if is_cdf5:
        import netCDF4

        with netCDF4.Dataset(path) as dataset:
            data_bytes = sum(
                variable.size * variable.dtype.itemsize for variable in dataset.variables.values()
            )
        return bool(path.stat().st_size >= data_bytes)

    from scipy.io import netcdf_file

    try:
        netcdf_file(path, mmap=True).close()
    except ValueError, LookupError, TypeError:
        return False
    return True


@lru_cache(1)
def _open_dataset(path: Path, file_version: object) -> xr.Dataset:
    """`file_version` is only a cache key, which changes when the file is replaced."""
    import xarray as xr

    with translate_read_errors(path):
        check_global_heaps(path, str(path), _HEAP_SEARCH_BYTES)
        manager: Any = xr.backends.CachingFileManager(open_netcdf_handle, path.absolute(), str(path))
        store = xr.backends.NetCDF4DataStore(manager, mode="r")  # type: ignore[no-untyped-call]
        # Without an explicit engine, xarray imports every installed one, which takes a second.
        engine = xr.backends.StoreBackendEntrypoint
        return _decode_times(xr.open_dataset(store, engine=engine, cache=False, decode_times=False))


def _decode_times(dataset: xr.Dataset) -> xr.Dataset:
    """Decode each time variable separately, so that one in "seconds since launch" does not fail the file."""
    import xarray as xr

    decoded = {}
    for name, variable in dataset.variables.items():
        if variable.ndim <= 1 and " since " in str(variable.attrs.get("units")):
            with suppress(ValueError, OverflowError):
                decoded[name] = xr.coders.CFDatetimeCoder().decode(variable.to_base_variable(), name).load()
    return dataset.assign(decoded)
