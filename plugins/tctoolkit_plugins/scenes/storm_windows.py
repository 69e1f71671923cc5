"""Storm-centered image windows in a NumPy archive, with a table of their times and centers beside it."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tctoolkit import setting
from tctoolkit.geo import wrap_lon
from tctoolkit.runtime import BoolArray, DatetimeArray, FloatArray, create_file_error, limits, record_input

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Layer

_ARRAY_NAMES = ("image", "lat_offset", "lon_offset")
_TABLE_SUFFIXES = (".csv", ".csv.xz", ".csv.gz")


@dataclass(frozen=True)
class StormWindows:
    """Storm-centered windows in NAME.npz, with their times and centers in NAME.csv."""

    kelvin_offset: float | None = setting(
        None,
        "Add this to get kelvin, in files where cold cloud has the low values. By default they are counts.",
    )

    def read(self, source: Path | xr.Dataset) -> list[Layer] | None:
        """Return one layer for each window, or None if `source` is not an .npz file."""
        if not isinstance(source, Path) or source.suffix.lower() != ".npz":
            return None
        from tctoolkit.scene import create_deferred_layer

        images, lat_offset, lon_offset = _load_arrays(source)
        times, lat, lon = _read_centers(source, len(images))
        cold_is_high = _infer_cold_is_high(images)
        kelvin_offset = None if cold_is_high else self.kelvin_offset
        layers = []
        for index, image in enumerate(images):
            window = _Window(image, lat[index] + lat_offset, lon[index] + lon_offset, kelvin_offset or 0)
            layers.append(
                create_deferred_layer(
                    times[index : index + 1],
                    ("image",),
                    window.open_layers,
                    covers=window.covers,
                    image_units="counts" if kelvin_offset is None else "K",
                    cold_is_high=cold_is_high,
                    source_name=str(source),
                )
            )
        return layers


@dataclass(frozen=True)
class _Window:
    image: NDArray[np.number]
    lat: FloatArray
    lon: FloatArray
    value_offset: float

    def covers(self, lat: FloatArray, lon: FloatArray) -> BoolArray:
        return np.asarray(
            (np.abs(lat - self.lat.mean()) <= np.ptp(self.lat) / 2)
            & (np.abs(wrap_lon(lon - self.lon.mean())) <= np.ptp(self.lon) / 2)
        )

    def open_layers(self, time: np.datetime64) -> list[Layer]:
        import xarray as xr

        from tctoolkit.scene import dataset_layer

        values = np.where(self.image == 0, np.nan, self.image.astype(np.float32) + self.value_offset)
        coordinates = {"time": [time], "lat": self.lat, "lon": self.lon}
        return [dataset_layer(xr.Dataset({"image": (tuple(coordinates), values[None])}, coordinates))]


def _load_arrays(path: Path) -> tuple[NDArray[np.number], FloatArray, FloatArray]:
    record_input(path)
    try:
        with zipfile.ZipFile(path) as archive:
            limits.MAX_WINDOW_ARCHIVE_BYTES.check_amount(
                sum(member.file_size for member in archive.infolist()), str(path)
            )
            images, lat_offset, lon_offset = (
                np.lib.format.read_array(archive.open(f"{name}.npy")) for name in _ARRAY_NAMES
            )
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise create_file_error(path, f"cannot read the arrays {', '.join(_ARRAY_NAMES)}: {error}") from error
    if images.ndim != 3 or images.shape[1:] != (*lat_offset.shape, *lon_offset.shape) or not images.size:
        raise create_file_error(path, f"image has shape {images.shape}, not (frame, lat_offset, lon_offset)")
    return images, lat_offset.astype(float), lon_offset.astype(float)


def _read_centers(archive_path: Path, frame_count: int) -> tuple[DatetimeArray, FloatArray, FloatArray]:
    """Read each window's time, to the nearest minute, and its latitude and longitude."""
    from tctoolkit.reading import read_table

    paths = [archive_path.with_suffix(suffix) for suffix in _TABLE_SUFFIXES]
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise create_file_error(archive_path, f"the table of its centers, {paths[0].name}, is missing")
    table = read_table(path, has_position=True, required_columns=("time",))
    if len(table) != frame_count:
        raise create_file_error(
            path, f"it has {len(table)} rows, and {archive_path.name} {frame_count} windows"
        )
    times = table.parse_times(str(table.find_column("time")))
    lat, lon = table.parse_coordinate("lat"), table.parse_coordinate("lon")
    table.context.reject_rows(table.line_numbers[np.isnat(times)], "time is missing")
    is_position = (np.abs(lat) <= 90) & (np.abs(lon) <= 360)
    table.context.reject_rows(table.line_numbers[~is_position], "center_lat and center_lon must be degrees")
    return (times + np.timedelta64(30, "s")).astype("datetime64[m]").astype("datetime64[s]"), lat, lon


def _infer_cold_is_high(images: NDArray[np.number]) -> bool:
    """On average, the middle of a storm-centered window is colder than the whole."""
    mean = images.mean(axis=0, dtype=float)
    height, width = mean.shape
    return bool(mean[height // 3 : -height // 3, width // 3 : -width // 3].mean() > mean.mean())
