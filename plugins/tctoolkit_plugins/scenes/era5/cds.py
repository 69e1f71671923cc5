"""Downloads ERA5 from the Copernicus Climate Data Store (CDS) with the user's API key."""

import hashlib
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tctoolkit.files import detect_file_format, download_file, get_cache_directory, open_netcdf, passes_check
from tctoolkit.geo import Box
from tctoolkit.runtime import HOUR, DatetimeArray, TctError, create_file_error, progress
from tctoolkit.scene import SceneQuery, list_archive_times
from tctoolkit.tracks import Tracks
from tctoolkit_plugins.scenes.era5.files import INSTALL_COMMAND

_FIRST_TIME = np.datetime64("1940-01-01")
_PUBLICATION_DELAY = np.timedelta64(6, "D")
_TRACK_MARGIN_DEG = 7
_LAST_FIX_MARGIN_DEG = 22
_REGION_MARGIN_DEG = 10
_DEFAULT_AREA = Box(-180, -50, 180, 50)
_DATE_FORMATS = {"year": "%Y", "month": "%m", "day": "%d", "time": "%H:00"}
# With its defaults, cdsapi retries for 17 hours before it reports a connection failure.
_MAX_ATTEMPTS = 4
_MAX_RETRY_DELAY_S = 10


@dataclass(frozen=True)
class CdsRequest:
    """The UTC times, area, variables and pressure levels to download. Surface variables have no levels."""

    times: DatetimeArray
    area: Box
    variables: tuple[str, ...]
    levels_hpa: tuple[int, ...] = ()

    @classmethod
    def from_storm(cls, storm: Tracks, level_hpa: int, step_hours: int) -> CdsRequest:
        """Cover a window at every fix of `storm`, and a wider area for its remnant after the last fix."""
        times = list_archive_times(storm)
        if len(times):
            times = np.arange(times[0], times[-1] + HOUR, step_hours * HOUR)
        margin_deg = np.r_[np.full(len(storm.time) - 1, _TRACK_MARGIN_DEG), _LAST_FIX_MARGIN_DEG]
        lat, lon = storm.lat, storm.unwrapped_lon
        area = Box.from_edges(
            min(lon - margin_deg), min(lat - margin_deg), max(lon + margin_deg), max(lat + margin_deg)
        )
        variables = "geopotential", "u_component_of_wind", "v_component_of_wind"
        return cls(_select_published_times(times), area.rounded_out(1), variables, (level_hpa,))

    @classmethod
    def from_query(cls, query: SceneQuery, step_hours: int) -> tuple[CdsRequest, CdsRequest]:
        """Return the surface request and the pressure-level request for detecting the storms of `query`."""
        times = _select_published_times(query.list_times(step_hours * HOUR, "era5"))
        area = (query.box or _DEFAULT_AREA).padded(_REGION_MARGIN_DEG).rounded_out(1)
        return (
            cls(times, area, ("mean_sea_level_pressure",)),
            cls(times, area, ("geopotential", "vorticity"), (300, 500, 850)),
        )

    def download_month(self, month: np.datetime64) -> Path:
        """Return the cached file of one `month`, after downloading it if necessary.

        Months are separate orders, because the CDS returns the Cartesian product of the date fields.
        """
        return _download_order(self._build_order(month))

    def _build_order(self, month: np.datetime64) -> dict[str, Any]:
        # The CDS documents no area that crosses 180°, so such an order covers all longitudes.
        west, east = (self.area.west, self.area.east) if self.area.east <= 180 else (-180, 180)
        times = self.times[self.times.astype("datetime64[M]") == month].tolist()
        date_fields = {
            name: sorted({time.strftime(date_format) for time in times})
            for name, date_format in _DATE_FORMATS.items()
        }
        return {
            "product_type": ["reanalysis"],
            "variable": list(self.variables),
            **({"pressure_level": list(map(str, self.levels_hpa))} if self.levels_hpa else {}),
            **date_fields,
            "area": [self.area.north, west, self.area.south, east],
            "data_format": "netcdf",
            "download_format": "unarchived",
        }


def _select_published_times(times: DatetimeArray) -> DatetimeArray:
    return np.asarray(times[(times >= _FIRST_TIME) & (times < np.datetime64("today") - _PUBLICATION_DELAY)])


def _download_order(order: dict[str, Any]) -> Path:
    month = f"{order['year'][0]}-{order['month'][0]}"
    digest = hashlib.sha256(json.dumps(order, sort_keys=True).encode()).hexdigest()[:16]
    path = get_cache_directory("era5") / f"era5_{month}_{digest}.nc"
    if passes_check(path, _check_complete):
        return path
    with progress.start_task(f"Waiting for the Climate Data Store to prepare ERA5 for {month}"):
        url = _submit_order(order)
    return download_file(url, path, check=_check_complete)


def _check_complete(path: Path) -> None:
    """Raise for a truncated file. The CDS may answer a NetCDF order with a zip or GRIB file."""
    match detect_file_format(path):
        case "netcdf":
            open_netcdf(path)
        case "zip" if not zipfile.is_zipfile(path):
            raise create_file_error(path, "the zip file is truncated")
        case "":
            raise create_file_error(path, "the content is not NetCDF")


def _submit_order(order: dict[str, Any]) -> str:
    """Submit the order, wait until it is complete, and return the URL of the result."""
    try:
        import cdsapi
    except ImportError as error:
        raise TctError(f"reanalysis='era5' needs cdsapi: {INSTALL_COMMAND}") from error
    try:
        client = cdsapi.Client(
            quiet=True, progress=False, retry_max=_MAX_ATTEMPTS, sleep_max=_MAX_RETRY_DELAY_S
        )
        level_type = "pressure" if "pressure_level" in order else "single"
        return str(client.retrieve(f"reanalysis-era5-{level_type}-levels", order).location)
    except Exception as error:  # cdsapi raises plain Exception
        cause = " ".join(str(error).split())
        raise TctError(
            f"reanalysis='era5': {cause}. Put your key in ~/.cdsapirc and accept the dataset's licence: "
            "see https://cds.climate.copernicus.eu/how-to-api"
        ) from error
