"""Time every command and its Python function, on a small input and on one ten times the usual size.

python -m benchmarks.commands [JOB ...] [--peer PEER/bin/python climada_bench.py]
"""

import json
import os
import sys
import tempfile
from collections.abc import Collection
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import tctoolkit
from benchmarks.detect import render_frame, write_frames
from benchmarks.measure import EXAMPLE_PORTFOLIO, TCT, measure_process, peer_option, print_results, run_peer

PEER_BOX = "-88,24,-79.5,31"
SMALL_YEARS, LARGE_YEARS = 100, 10_000
PEER_STORMS = 200
LOCATION_COUNT = 5000
FRAME_COUNTS = (2, 20)
IRMA = "2017242N16333"

# An initial warm-up call loads the imports and caches, as happens once in a notebook.
FUNCTION_TIMING_PROGRAM = """
import json, sys, time, resource, tctoolkit
from benchmarks.measure import convert_rss_to_mb
function, calls = getattr(tctoolkit, sys.argv[1]), json.loads(sys.argv[2])
for arguments, options in [calls[0], *calls]:
    start = time.process_time()
    function(*arguments, **options)
    print(time.process_time() - start, convert_rss_to_mb(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
"""


@dataclass(frozen=True)
class Workload:
    label: str
    options: dict[str, Any]
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    command: str
    workloads: tuple[Workload, ...]
    peer_task: str | None = None
    """The name of the equivalent task in CLIMADA's timing script."""

    @property
    def function(self) -> str:
        return self.command.replace(" ", "_")

    def build_command_line(self, workload: Workload) -> list[object]:
        options = [
            f"--{name}" if value is True else f"--{name}={value}" for name, value in workload.options.items()
        ]
        out = [] if self.command in ("convert", "plugins") or "out" in workload.options else ["--out=result"]
        return [TCT, *self.command.split(), *workload.arguments, *options, *out]


def build_synth_workloads(region: str) -> tuple[Workload, ...]:
    year_counts = (SMALL_YEARS, LARGE_YEARS)
    return tuple(
        Workload(f"{year_count:,} years", {"region": region, "years": year_count})
        for year_count in year_counts
    )


def build_catalogue_workloads(*arguments: str, **options: Any) -> tuple[Workload, ...]:
    year_counts = (SMALL_YEARS, LARGE_YEARS)
    return tuple(
        Workload(f"{year_count:,} years", options, (f"../{year_count}.nc", *arguments))
        for year_count in year_counts
    )


def vary_option(option: str, values: dict[str, Any], **options: Any) -> tuple[Workload, ...]:
    return tuple(Workload(label, options | {option: value}) for label, value in values.items())


JOBS = {
    "synth-florida": Job("synth", build_synth_workloads("florida")),
    "synth-atlantic": Job("synth", build_synth_workloads("north-atlantic"), "synth"),
    "validate": Job("validate", build_catalogue_workloads(seasons="2011:2024")),
    "hazard": Job("hazard", build_catalogue_workloads(region=PEER_BOX), "wind"),
    "loss": Job("loss", build_catalogue_workloads(exposure="../exposure.csv"), "loss"),
    "detect": Job(
        "detect",
        vary_option("imagery", {f"{count} frames": f"../frames{count}.nc" for count in FRAME_COUNTS}),
    ),
    "gan": Job(
        "run track",
        (
            Workload("1 storm", {"predictor": "gan", "storm": IRMA}),
            Workload("10 storms", {"predictor": "gan", "tracks": "../ten.nc", "imagery": "simulated"}),
        ),
    ),
    "verify": Job(
        "run track",
        vary_option("seasons", {"1 season": "2024", "10 seasons": "2015:2024"}, predictor="cliper", lead=120),
    ),
    "outlook": Job(
        "run track",
        vary_option(
            "members",
            {"100 members": 100, "10,000 members": 10_000},
            predictor="cliper",
            storm=IRMA,
            at="2017-09-07T00",
            lead=120,
        ),
    ),
    "train-gan": Job(
        "train track",
        vary_option("steps", {"10 steps": 10, "100 steps": 100}, predictor="gan", storm=IRMA, out="model"),
    ),
    "train-cliper": Job(
        "train track",
        vary_option(
            "seasons",
            {"4 seasons": "2021:2024", "45 seasons": "1980:2024"},
            predictor="cliper",
            steps=100,
            out="model",
        ),
    ),
    "convert": Job("convert", build_catalogue_workloads("copy.csv", force=True)),
    "plugins": Job("plugins", (Workload("all", {}),)),
}


def write_inputs(jobs: Collection[str]) -> None:
    for year_count in (SMALL_YEARS, LARGE_YEARS):
        tctoolkit.write_tracks(tctoolkit.synth("florida", years=year_count).tracks, f"{year_count}.nc")
    tctoolkit.write_tracks(tctoolkit.read_tracks(f"{SMALL_YEARS}.nc").select(slice(PEER_STORMS)), "peer.csv")
    tctoolkit.write_tracks(tctoolkit.read_tracks(seasons=2017).select(slice(-10, None)), "ten.nc")
    examples = pd.read_csv(EXAMPLE_PORTFOLIO["exposure"])[["Latitude", "Longitude"]].to_numpy()
    rng = np.random.default_rng(0)
    lat, lon = rng.normal(rng.choice(examples, LOCATION_COUNT), 0.1).T
    pd.DataFrame({"lat": lat, "lon": lon, "value": 1e6}).to_csv("exposure.csv", index=False)
    if "detect" in jobs:
        frame = render_frame()
        for count in FRAME_COUNTS:
            write_frames(Path(f"frames{count}.nc"), frame, count)


def measure_peer_rate(peer: tuple[Path, Path], task: str) -> float:
    """Return CLIMADA's storms per CPU second. Its winds and losses are for the catalogue's first storms."""
    arguments = {
        "synth": ["--fit=1950:2010", "--members=2"],
        "wind": ["peer.csv"],
        "loss": ["peer.csv", "exposure.csv"],
    }
    figures = run_peer(peer, task, *arguments[task])
    click.echo(f"CLIMADA, {task}: {figures['count']:,} storms in {figures['cpu_s']:.1f} CPU s", err=True)
    return figures["count"] / figures["cpu_s"]


def count_storms(workload: Workload) -> int:
    return sum(map(len, tctoolkit.stream_tracks(workload.arguments or "result/catalogue.nc")))


def measure_job(name: str, job: Job, peer_rate: float | None) -> list[dict[str, object]]:
    calls = json.dumps([(workload.arguments, workload.options) for workload in job.workloads])
    function_lines = measure_process(
        sys.executable, "-c", FUNCTION_TIMING_PROGRAM, job.function, calls
    ).stdout.splitlines()[1:]
    rows = []
    for workload, line in zip(job.workloads, function_lines, strict=True):
        measurement, (python_s, python_mb) = (
            measure_process(*job.build_command_line(workload)),
            map(float, line.split()),
        )
        row = {"job": name, "input": workload.label, "wall s": measurement.wall_s, "CPU s": measurement.cpu_s}
        row |= {"MB": measurement.peak_mb, "Python CPU s": python_s, "Python MB": python_mb}
        rows.append(row)
    if peer_rate is not None:
        # The comparison is for the large input, without the report, and includes the fit of any model.
        command_line = [*job.build_command_line(workload), "--no-report"]
        bare = measure_process(*command_line, TCT_CACHE=str(Path("empty-cache").absolute()))
        ratio = count_storms(workload) / bare.cpu_s / peer_rate
        rows[-1] |= {"--no-report CPU s": bare.cpu_s, "--no-report MB": bare.peak_mb, "× CLIMADA": ratio}
    return rows


def measure_startup() -> dict[str, object]:
    help_s, baseline_s = (
        min(measure_process(*command).wall_s for _ in range(10))
        for command in ([TCT, "--help"], [sys.executable, "-c", "import click, rich"])
    )
    return {"tct --help, s": help_s, "import click, rich, s": baseline_s, "ratio": help_s / baseline_s}


@click.command(help=__doc__)
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
@peer_option
def main(jobs: tuple[str, ...], peer: tuple[Path, Path] | None) -> None:
    peer = peer and (peer[0].absolute(), peer[1].absolute())
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ |= {"TCT_CACHE": f"{directory}/cache", "PYTHONPATH": str(Path(__file__).parents[1])}
        write_inputs(jobs or JOBS)
        rows = []
        for name in jobs or JOBS:
            task = JOBS[name].peer_task
            peer_rate = measure_peer_rate(peer, task) if peer and task else None
            Path(name).mkdir()
            with chdir(name):
                rows += measure_job(name, JOBS[name], peer_rate)
            click.echo(f"{name}, {rows[-1]['input']}: {rows[-1]['CPU s']:.1f} CPU s", err=True)
    print_results(
        "Each command as a whole process with its report, and its function in a running Python", rows
    )
    print_results("Start-up, best of ten runs", [measure_startup()])


if __name__ == "__main__":
    main()
