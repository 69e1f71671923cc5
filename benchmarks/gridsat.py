"""Measure the cost of tracking Cyclone Lam in simulated full-size GridSat-B1 and ERA5 files.

The files are served on loopback, and need about 2 GB of temporary disk space.
"""

import tempfile
from pathlib import Path

import click

from benchmarks.archives import MockArchiveServer
from benchmarks.measure import TCT, measure_process, print_results
from tctoolkit import read_tracks
from tctoolkit.scene import open_scenes

LAM_STORM_ID = "2015047S12142"
MAX_MEMORY_MB = 1500


@click.command(help=__doc__)
def main() -> None:
    storm = read_tracks("bundled", storm=LAM_STORM_ID)
    (scene,) = open_scenes(storm, settings={"simulated": {"channel": "water-vapour"}})
    rows = []
    with (
        tempfile.TemporaryDirectory() as directory,
        MockArchiveServer(scene, Path(directory), worst_case=True).run_in_background() as server,
    ):
        command = [
            TCT,
            "run",
            "track",
            "--predictor=gan",
            "--imagery=gridsat",
            "--reanalysis=era5",
            "--follow",
        ]
        command += [f"--storm={LAM_STORM_ID}", f"--set=gridsat.url={server.url}", f"--out={directory}/out"]
        for run_name in ("downloading", "from the cache"):
            measurement = measure_process(*command, TCT_CACHE=f"{directory}/cache", **server.environment)
            sizes_mb = [path.stat().st_size / 1e6 for path in Path(directory, "cache/gridsat").iterdir()]
            rows.append(
                {
                    "run": run_name,
                    "files": len(sizes_mb),
                    "MB per file": round(sum(sizes_mb) / len(sizes_mb)),
                    "CPU s": round(measurement.cpu_s, 1),
                    "peak MB": round(measurement.peak_mb),
                }
            )
    print_results(f"Lam, with its report; the limit is {MAX_MEMORY_MB} MB", rows)
    if max(row["peak MB"] for row in rows) > MAX_MEMORY_MB:
        raise click.ClickException(f"peak memory exceeds {MAX_MEMORY_MB} MB")


if __name__ == "__main__":
    main()
