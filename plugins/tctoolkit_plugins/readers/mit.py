"""The reader of the MIT downscaling model: Emanuel's event sets, and its open-source version."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tctoolkit.reading import ParseContext, Rows, TrackFile
from tctoolkit.runtime import BoolArray, DatetimeArray, FloatArray, IntArray, limits
from tctoolkit.tracks import MS_PER_KT
from tctoolkit_plugins.readers._parsing.simulated_years import (
    StormRateSettings,
    assign_simulated_years,
    warn_uncalibrated_rate,
)
from tctoolkit_plugins.readers._parsing.times import NOMINAL_YEAR, add_seconds, compose_datetimes

if TYPE_CHECKING:
    from netCDF4 import Dataset

_MATLAB_SIGNATURE = re.compile(rb"MATLAB (\d\.\d) MAT-file")
_MATLAB_TRACK_ARRAYS = (
    "latstore",
    "longstore",
    "vstore",
    "pstore",
    "rmstore",
    "monthstore",
    "daystore",
    "hourstore",
)
# Latitude, longitude, wind, year and month, as two versions of the open model name them.
_NETCDF_LAYOUTS = (
    ("lat_trks", "lon_trks", "vmax_trks", "tc_years", "tc_month"),
    ("lat_track", "lon_track", "vmax_track", "year_track", "month_track"),
)


@dataclass(frozen=True)
class MitReader(StormRateSettings):
    """Catalogues of the MIT downscaling model, as MATLAB event sets or NetCDF."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` is a MATLAB file, or NetCDF with this model's variables."""
        if file.format != "netcdf":
            return _read_matlab_version(file) is not None
        with file.open_netcdf() as dataset:
            return _find_netcdf_layout(dataset) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file` as a catalogue, whose storms are numbered from 1."""
        if file.format != "netcdf":
            yield self._read_event_set(file)
            return
        with file.open_netcdf() as dataset:
            yield self._read_netcdf(dataset, file.context)

    def _read_event_set(self, file: TrackFile) -> Rows:
        """An event set is a sample of storms, with their annual rate in `freq`. Rows are padded with 0."""
        arrays = _load_matlab_arrays(file)
        storms_per_year = self.storms_per_year or float(np.ravel(arrays.get("freq", 0))[0])
        if not 0 < storms_per_year < math.inf:
            hint = file.context.format_setting_hint("storms_per_year")
            raise file.context.create_error(f"it has no annual frequency `freq`: see {hint}")
        month, day, hour = (arrays[f"{unit}store"].astype(float) for unit in ("month", "day", "hour"))
        # Some dates are invalid, such as 30 February, so times count from the start of the first month.
        hour_steps = np.diff(hour, prepend=0, axis=1) % 24
        hours_into_month = (day[:, :1] - 1) * 24 + np.cumsum(hour_steps, axis=1)
        fixes = {
            "time": add_seconds(_get_month_start(month[:, 0]), hours_into_month * 3600),
            "lat": arrays["latstore"],
            "lon": arrays["longstore"],
            "wind_kt": arrays.get("vnet", arrays["vstore"]),  # vnet adds the storm's motion to vstore
            "pressure_hpa": arrays["pstore"],
            "rmw_km": arrays["rmstore"],
        }
        is_fix = (arrays["latstore"] != 0) | (arrays["longstore"] != 0)
        return _build_rows(fixes, is_fix, *assign_simulated_years(len(is_fix), storms_per_year))

    def _read_netcdf(self, dataset: Dataset, context: ParseContext) -> Rows:
        """Tracks share a time axis in seconds from genesis, and have a year and a month but no day."""
        names = _find_netcdf_layout(dataset) or ()
        limits.MAX_PADDED_FIXES.check_amount(dataset[names[0]].size, context.name)
        lat, lon, wind_ms, model_year, month, seconds = (
            np.ma.filled(np.ma.asarray(dataset[name][:], float), np.nan) for name in (*names, "time")
        )
        if dataset[names[0]].dimensions[0] == "time":
            lat, lon, wind_ms = lat.T, lon.T, wind_ms.T
        if not lat.shape == lon.shape == wind_ms.shape == (*month.shape, *seconds.shape):
            raise context.create_error(f"{', '.join(names)} and time do not describe the same tracks")
        time = add_seconds(_get_month_start(month), seconds)
        fixes = {"time": time, "lat": lat, "lon": lon, "wind_kt": wind_ms / MS_PER_KT}
        is_fix = np.isfinite(lat + lon)
        if self.storms_per_year is not None:
            return _build_rows(fixes, is_fix, *assign_simulated_years(len(lat), self.storms_per_year))
        simulated_years = np.union1d(model_year, dataset["year"][:] if "year" in dataset.variables else [])
        warn_uncalibrated_rate(len(lat), max(len(simulated_years), 1), context)
        return _build_rows(
            fixes, is_fix, np.searchsorted(simulated_years, model_year) + 1, len(simulated_years)
        )


def _get_month_start(month: FloatArray) -> DatetimeArray:
    """Return the start of each month in the nominal year, with the shape (storm, 1)."""
    return compose_datetimes(NOMINAL_YEAR, month, 1)[:, None]


def _build_rows(fixes: dict[str, NDArray[Any]], is_fix: BoolArray, year: IntArray, year_count: int) -> Rows:
    """Flatten padded arrays of shape (storm, step)."""
    ids = np.array([str(number) for number in range(1, len(year) + 1)], object)
    return Rows(
        np.nonzero(is_fix)[0],
        {"storm_id": ids, "season": year, "year": year},
        {name: values[is_fix] for name, values in fixes.items()},
        metadata={"years": year_count},
    )


def _find_netcdf_layout(dataset: Dataset) -> tuple[str, ...] | None:
    return next((names for names in _NETCDF_LAYOUTS if {*names, "time"} <= dataset.variables.keys()), None)


def _read_matlab_version(file: TrackFile) -> str | None:
    with file.path.open("rb") as stream:
        signature = _MATLAB_SIGNATURE.match(stream.read(32))
    return signature[1].decode() if signature else None


def _load_matlab_arrays(file: TrackFile) -> dict[str, NDArray[Any]]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    context = file.context
    if _read_matlab_version(file) != "5.0":
        raise context.create_error("MATLAB's format 7.3 is not supported: save the file with -v7")
    try:
        shapes = {name: shape for name, shape, _ in whosmat(file.path, appendmat=False)}
        if missing_names := [name for name in _MATLAB_TRACK_ARRAYS if name not in shapes]:
            raise context.create_error(f"this is not an MIT event set: it lacks {', '.join(missing_names)}")
        track_names = [name for name in (*_MATLAB_TRACK_ARRAYS, "vnet") if name in shapes]
        if len({shapes[name] for name in track_names}) > 1:
            raise context.create_error(f"{', '.join(track_names)} differ in shape")
        limits.MAX_PADDED_FIXES.check_amount(math.prod(shapes["latstore"]), context.name)
        return dict(loadmat(file.path, appendmat=False, variable_names=[*track_names, "freq"]))
    except (MatReadError, ValueError, TypeError) as error:
        raise context.create_error(f"it cannot be read, and may be damaged or cut short ({error})") from error
