"""Shared benchmark tools: measuring a process, and printing a table of results."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

TCT = Path(sys.executable).with_name("tct")
EXAMPLE_PORTFOLIO = {
    "exposure": str(Path(__file__).parents[1] / "examples/portfolio/locations.csv"),
    "accounts": str(Path(__file__).parents[1] / "examples/portfolio/accounts.csv"),
}

# A child inherits its parent's peak memory, so a minimal launcher process starts the measured one.
_LAUNCHER_PROGRAM = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss, end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""

data_option = click.option(
    "--data", type=Path, required=True, help="The directory of real tracks and imagery."
)
peer_option = click.option(
    "--peer",
    nargs=2,
    type=Path,
    metavar="PYTHON SCRIPT",
    help="CLIMADA's Python interpreter and its timing script, to run for comparison.",
)


@dataclass(frozen=True)
class ProcessMeasurement:
    """The resource usage and standard output of one process."""

    cpu_s: float
    wall_s: float
    peak_mb: float
    stdout: str


def measure_process(*command: object, **environment: str) -> ProcessMeasurement:
    """Run `command` to completion with the additional `environment` variables, and measure it."""
    arguments = list(map(str, command))
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER_PROGRAM, *arguments],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        check=False,
    )
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    stdout, _, usage_line = process.stdout.rpartition("\n")
    cpu_s, wall_s, max_rss = map(float, usage_line.split())
    return ProcessMeasurement(cpu_s, wall_s, convert_rss_to_mb(max_rss), stdout)


def convert_rss_to_mb(max_rss: float) -> float:
    """Convert `ru_maxrss`, which is in bytes on macOS and in KiB elsewhere, to MiB."""
    return max_rss / (2**20 if sys.platform == "darwin" else 2**10)


def run_peer(peer: tuple[Path, Path], *arguments: object) -> dict[str, Any]:
    """Run the `peer` interpreter and script with `arguments`, and parse its last line as JSON."""
    return json.loads(measure_process(*peer, *arguments).stdout.splitlines()[-1])


def print_results(title: str, rows: list[dict[str, object]]) -> None:
    """Print `rows` as a table whose columns are the union of their keys."""
    from tctoolkit.cli.console import print_rows

    header = list(dict.fromkeys(name for row in rows for name in row))
    print_rows(title, header, [[row.get(name) for name in header] for row in rows])
