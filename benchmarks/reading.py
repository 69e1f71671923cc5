"""Reading times: HURDAT2 beside hurdat2parser, ten times its size, a portfolio, and jobs past a limit.

python -m benchmarks.reading hurdat2-1851-2024-040425.txt --peer PEER/bin/python --sites portfolio.csv
"""

import gzip
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import tctoolkit
from benchmarks.measure import TCT, measure_process, print_results
from tctoolkit.reading import parse_site_positions, read_table
from tctoolkit.runtime import limits

MEMORY_CAP_BYTES = 2 * 10**9
TIMER_SCRIPT = """
import statistics, sys, time
from {} as read
times = []
for _ in range(int(sys.argv[2])):
    start = time.process_time()
    result = read(sys.argv[1])
    times.append(time.process_time() - start)
    del result
print(statistics.median(times))
"""
TCTOOLKIT_IMPORT, PEER_IMPORT = "tctoolkit import read_tracks", "hurdat2parser import Hurdat2"


def read_portfolio(path: str) -> list[object]:
    """Parse every column of a table. Unlike `read_sites`, allow missing positions."""
    table = read_table(path, has_position=True)
    return [*parse_site_positions(table), *map(table.get_values, table.titles)]


def measure_read_cost(python: Path | str, function: str, path: Path) -> dict[str, float]:
    """The median of five reads after the imports, and a whole process that reads once."""
    repeated, once = (
        measure_process(python, "-c", TIMER_SCRIPT.format(function), path, count) for count in (5, 1)
    )
    return {
        "read, CPU s": float(repeated.stdout.split()[-1]),
        "process, CPU s": once.cpu_s,
        "peak MB": once.peak_mb,
    }


def write_scaled_files(source: Path, directory: Path) -> Iterator[tuple[str, Path, Path]]:
    """The record in each format, once and as ten copies under other ids."""
    text = source.read_text()
    copies = [re.sub(r"(?m)^AL(?=\d{6})", f"A{letter}", text) for letter in "ABCDEFGHIJ"]
    (large := directory / "large.txt").write_text("".join(copies))
    yield "HURDAT2", source, large
    tracks_by_size = {"small": tctoolkit.read_tracks(source), "large": tctoolkit.read_tracks(large)}
    for suffix in ("csv", "parquet", "nc"):
        small, large = (
            tctoolkit.write_tracks(tracks_by_size[name], directory / f"{name}.{suffix}").path
            for name in tracks_by_size
        )
        yield f"native .{suffix}", small, large
    for name, tracks in tracks_by_size.items():
        frame = tracks.to_pandas()[["storm_id", "time", "lat", "lon", "wind_kt"]]
        frame.to_csv(
            directory / f"{name}.tsv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False
        )
    yield "a spreadsheet's table", directory / "small.tsv", directory / "large.tsv"


def measure_scaling(name: str, *paths: Path) -> dict[str, object]:
    small, large = (
        measure_read_cost(sys.executable, TCTOOLKIT_IMPORT, path)["read, CPU s"] for path in paths
    )
    return {"format": name, "CPU s": small, "at ten times the size": large, "ratio": large / small}


def create_oversized_jobs(directory: Path) -> dict[str, list[object]]:
    with (directory / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_TRACK_FILE_BYTES.maximum + 1)
    (directory / "bomb.gz").write_bytes(gzip.compress(b"0" * 2**24) * 1000)
    (directory / "sites.csv").write_text("lat,lon\n" + "25.5,-80.5\n" * (limits.MAX_SITES.maximum + 1))
    fix = {"time": np.array(["2001-09-01"], "datetime64[s]"), "lat": [25], "lon": [-80]}
    catalogue = tctoolkit.Tracks.from_columns([1], {"storm_id": ["A"], "year": [1]}, fix)
    tctoolkit.write_tracks(replace(catalogue, years=limits.MAX_YEARS.maximum + 1), directory / "long.nc")
    florida, outlook = ["--region", "florida"], ["run", "track", "--predictor", "cliper"]
    return {
        "years to simulate": ["synth", *florida, "--years", limits.MAX_YEARS.maximum + 1],
        "years of a catalogue": ["hazard", "long.nc", *florida],
        "grid points": ["hazard", "bundled", *florida, "--resolution", 1e-5],
        "sites": ["hazard", "bundled", "--sites", "sites.csv"],
        "members": [*outlook, "--members", limits.MAX_MEMBERS.maximum + 1],
        "file size": ["convert", "huge.csv", "out.csv"],
        "unpacked size": ["convert", "bomb.gz", "out.csv"],
    }


def measure_refusal(name: str, arguments: list[object], directory: Path) -> dict[str, object]:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = subprocess.run(
        [TCT, *map(str, arguments)],
        cwd=directory,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES)),
    )
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if not process.returncode or "past the limit" not in " ".join(process.stderr.split()):
        raise click.ClickException(f"{name}: not refused as past a limit: {process.stderr}")
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"past the limit": name, "CPU s": cpu_s, "wall s": wall_s}


@click.command(help=__doc__)
@click.argument("hurdat2", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--peer", type=Path, help="A Python that has hurdat2parser.")
@click.option("--sites", type=Path, help="A large table of sites.")
def main(hurdat2: Path, sites: Path | None, peer: Path | None) -> None:
    readers = {"tctoolkit": (sys.executable, TCTOOLKIT_IMPORT)} | (
        {"hurdat2parser": (peer, PEER_IMPORT)} if peer else {}
    )
    print_results(
        "HURDAT2",
        [{"reader": name, **measure_read_cost(*command, hurdat2)} for name, command in readers.items()],
    )
    if sites:
        print_results(
            "Sites", [measure_read_cost(sys.executable, "benchmarks.reading import read_portfolio", sites)]
        )
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        print_results("Growth", [measure_scaling(*case) for case in write_scaled_files(hurdat2, directory)])
        print_results(
            "Refusals, in 2 GB",
            [measure_refusal(*job, directory) for job in create_oversized_jobs(directory).items()],
        )


if __name__ == "__main__":
    main()
