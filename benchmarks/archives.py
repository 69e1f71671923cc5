"""Mock GridSat-B1 and ERA5 archives: simulated scenes in the published layouts, served on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tctoolkit.geo import wrap_lon
from tctoolkit.scene import GRAVITY_MS2, Scene

GRIDSAT_LAT = (-70 + 0.07 * np.arange(2000)).astype(np.float32)
GRIDSAT_LON = (-180 + 0.07 * np.arange(5143)).astype(np.float32)
GRIDSAT_FILL_VALUE = -31999
GRIDSAT_ATTRIBUTES = {
    "units": "Kelvin",
    "scale_factor": np.float32(0.01),
    "add_offset": np.float32(200),
    "valid_range": np.float32([140, 375]),
    "missing_value": np.int16(GRIDSAT_FILL_VALUE),
}
FAILURE_STATUS_CODES = {"unavailable": 503, "error_page": 200, "not_found": 404}


def render_near_storm(
    scene: Scene, time: np.datetime64, lat: np.ndarray, lon: np.ndarray, radius_deg: float, channel: str
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Return the indices of `lat` and `lon` within `radius_deg` of the storm, and the values there."""
    frame_index = min(int(np.searchsorted(scene.times, time)), len(scene.times) - 1)
    fix_index = min(frame_index, len(scene.truth.time) - 1)
    rows = np.flatnonzero(abs(lat - scene.truth.lat[fix_index]) < radius_deg)
    columns = np.flatnonzero(abs(wrap_lon(lon - scene.truth.lon[fix_index])) < radius_deg)
    points = np.meshgrid(lat[rows], lon[columns], indexing="ij")
    return rows, columns, scene.layers[0].draw(frame_index, *points, [channel]).values


def write_gridsat(scene: Scene, time: np.datetime64, directory: Path, *, worst_case: bool = False) -> Path:
    """Write a full-size file. With `worst_case`, each channel is one chunk with noise around the storm."""
    path = directory / f"GRIDSAT-B1.{time.item():%Y.%m.%d.%H}.v02r01.nc"
    radius_deg = 16 if worst_case else 6
    rows, columns, values = render_near_storm(scene, time, GRIDSAT_LAT, GRIDSAT_LON, radius_deg, "image")
    packed = np.round((values["image"] - 200) * 100)
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.simulated = "true"
        hours = np.array([time.astype("datetime64[h]").astype(np.int32)])
        coordinates = {"time": hours, "lat": GRIDSAT_LAT, "lon": GRIDSAT_LON}
        for name, coordinate in coordinates.items():
            dataset.createDimension(name, None if name == "time" else len(coordinate))
            dataset.createVariable(name, coordinate.dtype, (name,))[:] = coordinate
        dataset["time"].units = "hours since 1970-01-01 00:00:00"
        for name in ("irwin_cdr", "irwvp"):
            variable = dataset.createVariable(
                name,
                "i2",
                tuple(coordinates),
                "zlib",
                complevel=1,
                chunksizes=(1, 2000, 5143) if worst_case else (1, 250, 250),
                fill_value=GRIDSAT_FILL_VALUE,
            )
            variable.set_auto_maskandscale(False)
            variable.setncatts(GRIDSAT_ATTRIBUTES)
            if worst_case:
                frame = _generate_noise_frame().copy()
                frame[np.ix_(rows, columns)] = packed
                variable[0] = frame
            else:
                # A storm at 180° occupies two separate runs of columns.
                for run in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(columns) > 1) + 1):
                    variable[0, rows, columns[run]] = packed[:, run]
    return path


@cache
def _generate_noise_frame() -> np.ndarray:
    return np.random.default_rng(0).integers(4000, 4256, (2000, 5143), np.int16)


def build_era5_dataset(scene: Scene, times: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> xr.Dataset:
    """Render z, u and v at 700 hPa in the current CDS layout, on descending `lat` and on `lon`."""
    shape = len(times), 1, len(lat), len(lon)
    background = {"z": 3150 * GRAVITY_MS2, "u": 0, "v": 0}
    fields = {name: np.full(shape, value, np.float32) for name, value in background.items()}
    for time_index, time in enumerate(times):
        rows, columns, rendered = render_near_storm(scene, time, lat, lon, 14, "height")
        storm_fields = {"z": rendered["height"] * GRAVITY_MS2, "u": rendered["u"], "v": rendered["v"]}
        for name, values in storm_fields.items():
            fields[name][time_index, 0][np.ix_(rows, columns)] = values
    axes = {"valid_time": times, "pressure_level": [700.0], "latitude": lat, "longitude": lon}
    return xr.Dataset(
        {name: (tuple(axes), values) for name, values in fields.items()},
        coords=axes | {"number": 0, "expver": ("valid_time", ["0001"] * len(times))},
        attrs={"GRIB_centre": "ecmf", "simulated": "true"},
    )


@dataclass
class MockArchiveServer:
    """Serves both archives for one simulated storm. Each file is written when it is requested."""

    scene: Scene
    directory: Path
    worst_case: bool = False
    url: str = ""
    requested_paths: list[str] = field(default_factory=list)
    cds_orders: list[dict[str, Any]] = field(default_factory=list)
    pending_failures: list[str] = field(default_factory=list)
    """The failures of the next file requests: "truncated", or a key of `FAILURE_STATUS_CODES`."""

    @property
    def environment(self) -> dict[str, str]:
        """The environment variables that direct cdsapi to this server."""
        return {"CDSAPI_URL": f"{self.url}/api", "CDSAPI_KEY": "mock-key", "NO_PROXY": "127.0.0.1"}

    def write_file(self, name: str) -> Path | None:
        """Write the file called `name`, or return None if the scene has no frame at its time."""
        if name == "order.nc":
            return self._write_era5(self.cds_orders[-1])
        time = np.datetime64(datetime.strptime(name, "GRIDSAT-B1.%Y.%m.%d.%H.v02r01.nc"), "s")
        if time not in self.scene.times:
            return None
        return write_gridsat(self.scene, time, self.directory, worst_case=self.worst_case)

    def _write_era5(self, order: dict[str, Any]) -> Path:
        dates = product(*(order[key] for key in ("year", "month", "day", "time")))
        times = np.array(["{}-{}-{}T{}".format(*date) for date in dates], "datetime64[s]")
        north, west, south, east = order["area"]
        lat, lon = np.arange(north, south - 0.1, -0.25), np.arange(west, min(east + 0.1, west + 360), 0.25)
        build_era5_dataset(self.scene, times, lat, lon).to_netcdf(self.directory / "order.nc")
        return self.directory / "order.nc"

    @contextmanager
    def run_in_background(self) -> Iterator[MockArchiveServer]:
        """Serve on a free loopback port until the context exits."""
        with HTTPServer(("127.0.0.1", 0), _RequestHandler) as server:
            server.archive = self
            self.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        archive = self.server.archive
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        archive.cds_orders.append(request["inputs"])
        response = {"links": [{"rel": "monitor", "href": f"{archive.url}/api/job"}]}
        self._send_body(200, json.dumps(response).encode())

    def do_GET(self) -> None:
        archive = self.server.archive
        if self.path.startswith("/api"):
            response = {"status": "successful", "asset": {"value": {"href": "/order.nc"}}}
            return self._send_body(200, json.dumps(response).encode())
        archive.requested_paths.append(self.path)
        failure = archive.pending_failures.pop(0) if archive.pending_failures else ""
        if failure in FAILURE_STATUS_CODES or (path := archive.write_file(Path(self.path).name)) is None:
            return self._send_body(FAILURE_STATUS_CODES.get(failure, 404), b"<html>Error</html>")
        body = path.read_bytes()
        path.unlink()
        return self._send_body(200, body, len(body) // 2 if failure == "truncated" else None)

    def _send_body(self, status: int, body: bytes, max_bytes: int | None = None) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:max_bytes])

    def log_message(self, *_: object) -> None:
        pass
