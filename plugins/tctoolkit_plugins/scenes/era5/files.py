"""Opens the file formats of the Climate Data Store: NetCDF, GRIB, or a zip of either under any name."""

import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tctoolkit.files import (
    compute_sha256,
    detect_file_format,
    get_cache_directory,
    open_netcdf,
    translate_read_errors,
    write_atomically,
)
from tctoolkit.runtime import create_file_error, limits

if TYPE_CHECKING:
    import xarray as xr

INSTALL_COMMAND = "pip install cdsapi cfgrib eccodes"
PRESSURE_LEVEL_FILTER = {"typeOfLevel": "isobaricInhPa"}
_MEMBER_SUFFIXES = (".nc", ".grib", ".grb")


def open_datasets(path: Path, grib_filters: Sequence[Mapping[str, object]]) -> list[xr.Dataset]:
    """Open a file as lazy datasets.

    Parameters
    ----------
    path : pathlib.Path
    grib_filters : sequence of mapping
        Each selects the GRIB messages of one dataset by their keys. If none matches, all pressure levels are
        opened.

    Returns
    -------
    list of xarray.Dataset
        The datasets of the file or of its zip members; empty for any other format.
    """
    datasets = []
    for member_path in _extract_zip(path) if detect_file_format(path) == "zip" else [path]:
        match detect_file_format(member_path):
            case "netcdf":
                datasets.append(open_netcdf(member_path))
            case "grib":
                datasets += _open_grib(member_path, grib_filters)
    return datasets


def _extract_zip(path: Path) -> list[Path]:
    """Extract the data files to the cache, because NetCDF needs random access."""
    extracted_paths = []
    try:
        with translate_read_errors(path), zipfile.ZipFile(path) as archive:
            members = [
                info for info in archive.infolist() if info.filename.lower().endswith(_MEMBER_SUFFIXES)
            ]
            limits.MAX_EXTRACTED_BYTES.check_amount(sum(member.file_size for member in members), path)
            directory = get_cache_directory("era5", "unzipped") / compute_sha256(path)[:24]
            for index, member in enumerate(members):
                target_path = directory / f"{index}{Path(member.filename).suffix}"
                if not target_path.exists():
                    with (
                        write_atomically(target_path) as temporary_path,
                        archive.open(member) as source,
                        temporary_path.open("wb") as target,
                    ):
                        shutil.copyfileobj(source, target)
                extracted_paths.append(target_path)
    except zipfile.BadZipFile as error:
        raise create_file_error(path, f"the zip file is damaged or truncated ({error})") from error
    return extracted_paths


def _open_grib(path: Path, grib_filters: Sequence[Mapping[str, object]]) -> list[xr.Dataset]:
    import xarray as xr

    try:
        from cfgrib.xarray_plugin import CfGribBackend
        from eccodes import GribInternalError
    except (ImportError, RuntimeError) as error:
        raise create_file_error(path, f"reading GRIB needs cfgrib: {INSTALL_COMMAND}") from error

    def open_messages(filter_keys: Mapping[str, object]) -> xr.Dataset:
        options = {
            "indexpath": "",
            "errors": "raise",  # By default cfgrib silently skips a damaged message.
            "filter_by_keys": dict(filter_keys),
        }
        return xr.open_dataset(
            path, engine=CfGribBackend, cache=False, decode_timedelta=False, backend_kwargs=options
        )

    try:
        with translate_read_errors(path):
            datasets = [dataset for dataset in map(open_messages, grib_filters) if dataset.data_vars]
            return datasets or [open_messages(PRESSURE_LEVEL_FILTER)]
    except GribInternalError as error:
        raise create_file_error(path, f"the GRIB file is damaged or truncated ({error})") from error
