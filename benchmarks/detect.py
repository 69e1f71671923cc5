"""Measure the CPU time and the memory of `tct detect` on simulated global frames.

The frames span 40°S to 40°N at 0.1°, and are stored as compressed 16-bit kelvin in one NetCDF file.
"""

import tempfile
from pathlib import Path

import click
import netCDF4
import numpy as np

from benchmarks.measure import TCT, measure_process, print_results
from tctoolkit.scene import SceneQuery, query_scene

LAT, LON = np.linspace(-40, 40, 801), np.arange(-180, 180, 0.1)
# Four hurricanes and typhoons were active at this time.
TIME = np.datetime64("2018-09-12T00", "s")
SHORT_FRAME_COUNT = 2
MAX_CPU_S_PER_FRAME = 1.0
MAX_MEMORY_MB = 1500


def render_frame() -> np.ndarray:
    (layer,) = query_scene(SceneQuery(None, TIME, TIME), "simulated").layers
    blocks = [np.meshgrid(LAT, lon, indexing="ij") for lon in np.split(LON, 12)]
    return np.hstack([layer.draw(0, *block, ["image"]).values["image"] for block in blocks])


def write_frames(path: Path, frame: np.ndarray, frame_count: int) -> None:
    """Write 3-hourly copies of `frame`, which move west by 0.5° in each step."""
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.simulated = "true"
        for name, values in {"time": 3.0 * np.arange(frame_count), "lat": LAT, "lon": LON}.items():
            dataset.createDimension(name, len(values))
            dataset.createVariable(name, "f8", (name,))[:] = values
        dataset["time"].units = f"hours since {TIME}"
        image = dataset.createVariable(
            "image", "i2", ("time", "lat", "lon"), "zlib", 1, chunksizes=(1, *frame.shape)
        )
        image.setncatts({"units": "K", "scale_factor": np.float32(0.01), "add_offset": np.float32(200)})
        for frame_index in range(frame_count):
            image[frame_index] = np.roll(frame, -5 * frame_index, axis=1)


@click.command(help=__doc__)
@click.option("--frames", "frame_count", default=40, type=click.IntRange(SHORT_FRAME_COUNT + 1))
@click.option("--workers", default=1)
def main(frame_count: int, workers: int) -> None:
    frame, measurements = render_frame(), {}
    with tempfile.TemporaryDirectory() as directory:
        for count in (SHORT_FRAME_COUNT, frame_count):
            write_frames(path := Path(directory, f"{count}.nc"), frame, count)
            options = [f"--imagery={path}", f"--workers={workers}", f"--out={directory}/out", "--no-report"]
            measurements[count] = measure_process(TCT, "detect", *options)
    short_run, long_run = measurements.values()
    cpu_s_per_frame = (long_run.cpu_s - short_run.cpu_s) / (frame_count - SHORT_FRAME_COUNT)
    rows = [
        {"frames": count, "CPU s": round(measurement.cpu_s, 1), "peak MB": round(measurement.peak_mb)}
        for count, measurement in measurements.items()
    ]
    print_results(f"{cpu_s_per_frame:.2f} CPU s for each further frame", rows)
    if cpu_s_per_frame > MAX_CPU_S_PER_FRAME or long_run.peak_mb > MAX_MEMORY_MB:
        raise click.ClickException(
            f"the limits are {MAX_CPU_S_PER_FRAME} CPU s per frame and {MAX_MEMORY_MB} MB"
        )


if __name__ == "__main__":
    main()
