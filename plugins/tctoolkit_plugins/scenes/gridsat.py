"""The `gridsat` scene source: NOAA's 3-hourly GridSat-B1 imagery, at 0.07° from 70°S to 70°N."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from tctoolkit import setting
from tctoolkit.files import (
    RemoteFileNotFoundError,
    detect_file_format,
    download_file,
    get_cache_directory,
    get_source_name,
    open_netcdf,
    passes_check,
    translate_read_errors,
)
from tctoolkit.runtime import BoolArray, DatetimeArray, FloatArray, create_file_error, limits, log_warning
from tctoolkit.scene import (
    FRAME_STEP,
    Layer,
    PixelArray,
    VariableStack,
    create_deferred_layer,
    list_archive_times,
)

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Cutout, SceneQuery
    from tctoolkit.tracks import Tracks

_FILE_NAME_PATTERN = re.compile(r"GRIDSAT-B1\.(\d{4})\.(\d\d)\.(\d\d)\.(\d\d)\.v02r01\.nc", re.IGNORECASE)
_FIRST_TIME = np.datetime64("1980-01-01")
_DEFAULT_VALID_RANGE_K = (140.0, 375.0)
_LAYER_CACHE_SIZE = 256


@dataclass(frozen=True)
class GridSat:
    """GridSat-B1 imagery from 1980, from your own files or downloaded from NOAA's archive."""

    channel: Literal["irwvp", "irwin_cdr"] | None = setting(
        None, "water vapour, or the 11 µm window; by default the first that a file has"
    )
    url: str = setting(
        "https://noaa-cdr-gridsat-b1-pds.s3.amazonaws.com/data", "the archive, which has a directory per year"
    )
    _requested_times: set[datetime] = field(default_factory=set, init=False, repr=False, compare=False)

    def read(self, source: Path | xr.Dataset) -> list[Layer] | None:
        """Open a GridSat-B1 file or Dataset as one image layer in kelvin; None for any other source."""
        if not isinstance(source, Path):
            return self._read_dataset(source, get_source_name(source))
        if match := _FILE_NAME_PATTERN.fullmatch(source.name):
            # The name gives the time, so only the files that are sampled need to be opened.
            with translate_read_errors(source):
                times = np.array(["{}-{}-{}T{}".format(*match.groups())], "datetime64[s]")
            layer = create_deferred_layer(
                times,
                ("image",),
                lambda _: self._open_file(source),
                covers=_is_in_coverage,
                source_name=str(source),
            )
            return [layer]
        if detect_file_format(source) != "netcdf":
            return None
        return self._read_dataset(open_netcdf(source), str(source))

    def layers(self, storm: Tracks, seed: int) -> list[Layer]:
        """Return a layer for `storm` that downloads each frame on first use."""
        times = list_archive_times(storm)
        times = times[times >= _FIRST_TIME]
        self._requested_times.update(times[times <= storm.time[-1]].tolist())
        limits.MAX_GRIDSAT_DOWNLOADS.check_amount(
            len(self._requested_times), "imagery='gridsat' without storm or with too many seasons"
        )
        return [self._create_remote_layer(times)]

    def query_layers(self, query: SceneQuery, seed: int) -> list[Layer]:
        """Return a layer for the period of `query` that downloads each frame on first use."""
        times = query.list_times(FRAME_STEP, "gridsat")
        times = times[times >= _FIRST_TIME]
        limits.MAX_GRIDSAT_DOWNLOADS.check_amount(len(times), "imagery='gridsat' from start to end")
        return [self._create_remote_layer(times)]

    def _create_remote_layer(self, times: DatetimeArray) -> Layer:
        download_frame = cache(self._download_frame)

        def fetch_layers(time: np.datetime64) -> list[Layer]:
            path = download_frame(time)
            return [] if path is None else self._open_file(path)

        return create_deferred_layer(
            times, ("image",), fetch_layers, covers=_is_in_coverage, source_name="gridsat"
        )

    def _read_dataset(self, dataset: xr.Dataset, source_name: str) -> list[Layer] | None:
        is_gridsat = "irwin_cdr" in dataset or "irwvp" in dataset
        return [_build_layer(dataset, self.channel, source_name)] if is_gridsat else None

    def _open_file(self, path: Path) -> list[Layer]:
        return [_open_cached_layer(path, self.channel, path.stat().st_mtime_ns)]

    def _download_frame(self, time: np.datetime64) -> Path | None:
        """Return the cached file of `time`, downloading it if necessary; None if the archive lacks it."""
        file_name = f"GRIDSAT-B1.{time.item():%Y.%m.%d.%H}.v02r01.nc"
        url = f"{self.url.rstrip('/')}/{time.item():%Y}/{file_name}"
        path = get_cache_directory("gridsat") / file_name
        if passes_check(path, _check_netcdf):
            return path
        try:
            return download_file(url, path, check=_check_netcdf)
        except RemoteFileNotFoundError:
            log_warning("The GridSat archive lacks some files; their frames count as missing.")
            return None


def _check_netcdf(path: Path) -> None:
    """Raise unless the file is complete NetCDF. Opening it detects truncation."""
    if detect_file_format(path) != "netcdf":
        raise create_file_error(path, "the content is not NetCDF")
    open_netcdf(path)


def _is_in_coverage(lat: FloatArray, lon: FloatArray) -> BoolArray:
    return (np.abs(lat) <= 70) & np.isfinite(lon)


@lru_cache(_LAYER_CACHE_SIZE)
def _open_cached_layer(path: Path, channel: str | None, modification_time_ns: int) -> Layer:
    return _build_layer(open_netcdf(path), channel, str(path))


def _build_layer(dataset: xr.Dataset, channel: str | None, source_name: str) -> Layer:
    channel = channel or ("irwvp" if "irwvp" in dataset else "irwin_cdr")
    if channel not in dataset:
        raise create_file_error(source_name, f"it has no {channel}: change the setting gridsat.channel")
    stack = VariableStack.from_arrays(dataset, {"image": dataset[channel]}, source_name)
    min_k, max_k = _get_valid_range_k(dataset[channel])

    def read_channels(frame_index: int, cutout: Cutout, requested: Collection[str]) -> dict[str, PixelArray]:
        kelvin = stack.read_cutout("image", frame_index, cutout)
        return {"image": np.where((min_k <= kelvin) & (kelvin <= max_k), kelvin, np.float32(np.nan))}

    return stack.build_layer(["image"], read_channels)


def _get_valid_range_k(image: xr.DataArray) -> FloatArray:
    """GridSat gives `valid_range` in kelvin, whereas CF gives it in packed units. Accept both."""
    valid_range = np.asarray(image.attrs.get("valid_range", _DEFAULT_VALID_RANGE_K), float)
    if valid_range[0] >= 0 and valid_range[1] < 1000:
        return valid_range
    scale, offset = image.encoding.get("scale_factor", 1), image.encoding.get("add_offset", 0)
    return np.asarray(valid_range * scale + offset)
