"""Wind footprints per CPU second beside CLIMADA's, their agreement, and how time and memory grow with years.

python -m benchmarks.wind florida_tracks.csv --peer PEER/bin/python climada_bench.py
"""

import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import xarray as xr

import tctoolkit
from benchmarks.measure import TCT, measure_process, peer_option, print_results, run_peer
from tctoolkit.geo.box import Box
from tctoolkit.wind.footprints import peak_wind
from tctoolkit.wind.points import Points
from tctoolkit.wind.surface import GALE_MS
from tctoolkit_plugins.wind.holland import Holland

PEER_BOX = "-88,24,-79.5,31"
MODELS = ("h08", "holland")

_SAMPLE_STORM_COUNT = 200


def build_rate_row(work: str, storms: int, cpu_s: float, peer_rate: float | None = None) -> dict[str, object]:
    ratio = None if peer_rate is None else storms / cpu_s / peer_rate
    return {"work": work, "storms": storms, "CPU s": cpu_s, "per CPU s": storms / cpu_s, "× CLIMADA": ratio}


def measure_median_cpu_s(work: Callable[[], object]) -> float:
    work()
    return float(np.median(timeit.repeat(work, timer=time.process_time, repeat=20, number=1)))


def measure_models(source: Path, peer_rate: float | None) -> list[dict[str, object]]:
    """Whole tracks in memory to footprints in memory, after a warm-up, as the peer's script times it."""
    tracks, points = (
        tctoolkit.read_tracks(source),
        Points.from_grid(*Box.parse(PEER_BOX).build_grid_axes(0.1)),
    )
    jobs = {f"{model}, tracks to footprints": partial(peak_wind, tracks, points, model) for model in MODELS}
    return [
        build_rate_row(name, len(tracks), measure_median_cpu_s(job), peer_rate) for name, job in jobs.items()
    ]


def measure_compilation(source: Path, directory: Path) -> list[dict[str, object]]:
    """The same small job twice, starting with no compiled code."""
    command = (TCT, "hazard", source, f"--region={PEER_BOX}", "--out", directory / "small")
    costs = {
        name: measure_process(*command, NUMBA_CACHE_DIR=str(directory / "numba"))
        for name in ("first", "later")
    }
    return [{"run": name, "CPU s": cost.cpu_s, "MB": cost.peak_mb} for name, cost in costs.items()]


def compare_with_peer(source: Path, peer_path: Path, directory: Path) -> dict[str, object]:
    options = ["--wind-model", "h08", f"--region={PEER_BOX}", "--footprints", "--no-report"]
    measure_process(TCT, "hazard", source, *options, "--out", directory / "h08")
    peer = xr.load_dataset(peer_path)["wind"]
    modelled = xr.load_dataset(directory / "h08/footprints.nc")["wind"].sel(storm=peer["storm"]).to_numpy()
    difference, at_threshold = (
        abs(modelled - peer.to_numpy()),
        np.maximum(modelled, peer.to_numpy()) < GALE_MS + 0.1,
    )
    flipped_count = int((difference[at_threshold] > 0.1).sum())
    return {
        "largest difference, m/s": float(difference[~at_threshold].max()),
        "cells across the threshold": flipped_count,
    }


def measure_time_step_effect(catalogue: Path) -> dict[str, object]:
    steps = (Holland().step_rmw, Holland().step_rmw / 2)
    results = [tctoolkit.hazard(catalogue, settings={"holland": {"step_rmw": step}}) for step in steps]
    default, halved = (result.exceedance.wind([100]) for result in results)
    return {"largest move of a 100-year wind, m/s": float(abs(default - halved).max())}


def measure_commands(catalogue: Path, directory: Path, peer_rate: float | None) -> list[dict[str, object]]:
    rng = np.random.default_rng(0)
    sites = pd.DataFrame({"lat": rng.uniform(25, 30.5, 5000), "lon": rng.uniform(-83, -80, 5000)})
    sites.rename_axis("site").to_csv(directory / "sites.csv")
    storms, rows = len(tctoolkit.read_tracks(catalogue)), []
    runs = {model: ["--wind-model", model] for model in MODELS}
    runs["holland, no report"] = ["--no-report"]
    runs["holland, local terrain"] = ["--terrain", "local"]
    runs["holland, 5,000 sites too"] = ["--sites", f"{directory}/sites.csv"]
    for name, options in runs.items():
        cost = measure_process(
            TCT, "hazard", catalogue, f"--region={PEER_BOX}", *options, "--out", directory / "hazard"
        )
        row = build_rate_row(f"tct hazard, {name}", storms, cost.cpu_s, peer_rate)
        rows.append(row | {"wall s": cost.wall_s, "MB": cost.peak_mb})
    return rows


def measure_peer_on_sample(peer: tuple[Path, Path], catalogue: Path, directory: Path) -> dict[str, object]:
    """A catalogue has more storms that stay far from the grid, and these cost the peer less too."""
    sample = tctoolkit.read_tracks(catalogue).select(slice(_SAMPLE_STORM_COUNT))
    sample.to_pandas().to_csv(directory / "sample.csv", index=False)
    figures = run_peer(peer, "wind", directory / "sample.csv")
    return build_rate_row("CLIMADA, the catalogue's first storms", figures["count"], figures["cpu_s"])


def measure_scaling(years: int, directory: Path) -> dict[str, object]:
    """Both commands, with the fit of the catalogue's models and both reports."""
    catalogue_directory = directory / str(years)
    options = ["--region=florida", f"--years={years}", f"--out={catalogue_directory}"]
    synth = measure_process(TCT, "synth", *options, TCT_CACHE=f"{catalogue_directory}-cache")
    hazard = measure_process(
        TCT, "hazard", catalogue_directory / "catalogue.nc", "--out", directory / "hazard"
    )
    row: dict[str, object] = {"years": years}
    for name, cost in (("synth", synth), ("hazard", hazard)):
        row |= {f"{name} CPU s": cost.cpu_s, f"{name} wall s": cost.wall_s, f"{name} MB": cost.peak_mb}
    return row


@click.command(help=__doc__)
@click.argument("tracks", type=Path)
@peer_option
@click.option("--years", default=10_000, help="The catalogue's length; ten times this is run too.")
def main(tracks: Path, peer: tuple[Path, Path] | None, years: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        directory, rows, peer_rate = Path(scratch), [], None
        print_results("A small job, with and without compiling", measure_compilation(tracks, directory))
        if peer:
            figures = run_peer(peer, "wind", tracks, "--out", directory / "peer.nc")
            peer_rate = figures["count"] / figures["cpu_s"]
            rows.append(
                build_rate_row("CLIMADA, tracks to footprints", figures["count"], figures["cpu_s"], peer_rate)
            )
            print_results(
                "h08 against CLIMADA", [compare_with_peer(tracks, directory / "peer.nc", directory)]
            )
        print_results(
            "Footprints of the given tracks on the Florida grid", rows + measure_models(tracks, peer_rate)
        )

        sizes, catalogue = [measure_scaling(years, directory)], directory / str(years) / "catalogue.nc"
        rows = measure_commands(catalogue, directory, peer_rate)
        rows += [measure_peer_on_sample(peer, catalogue, directory)] if peer else []
        print_results(f"{years:,} Florida years on the same grid", rows)
        print_results("holland with half the time step", [measure_time_step_effect(catalogue)])
        print_results("Florida, from nothing to a report", [*sizes, measure_scaling(10 * years, directory)])


if __name__ == "__main__":
    main()
