"""Synthetic tracks per CPU second beside CLIMADA's, and how time and memory grow with the years.

python -m benchmarks.synth hurdat2-1851-2024-040425.txt --peer PEER/bin/python climada_bench.py
"""

import tempfile
from pathlib import Path

import click
import xarray as xr

from benchmarks.measure import TCT, measure_process, peer_option, print_results, run_peer

SEASONS = "1950:2010"


def measure_synth(work: str, cache: Path, *options: object) -> dict[str, object]:
    """Measure the whole process: imports, reading, fitting and writing. An empty `cache` forces a fit."""
    out = cache.with_name("out")
    cost = measure_process(TCT, "synth", *options, "--out", out, TCT_CACHE=str(cache))
    with xr.open_dataset(out / "catalogue.nc") as catalogue:
        tracks = catalogue.sizes["trajectory"]
    return {"work": work, "tracks": tracks, "CPU s": cost.cpu_s, "wall s": cost.wall_s, "MB": cost.peak_mb}


@click.command(help=__doc__)
@click.argument("hurdat2", type=Path)
@peer_option
@click.option("--members", default=10, help="CLIMADA's number of perturbed copies of each storm.")
@click.option("--years", default=10_000, help="The catalogue's length; Florida runs ten times this too.")
def main(hurdat2: Path, peer: tuple[Path, Path] | None, members: int, years: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        atlantic = ["--region=north-atlantic", "--tracks", hurdat2, "--seasons", SEASONS, "--years", years]
        rows = [
            measure_synth("first run", directory / "first", *atlantic),
            measure_synth("fit cached", directory / "first", *atlantic),
            measure_synth("first run, --no-report", directory / "second", *atlantic, "--no-report"),
            measure_synth("fit cached, --no-report", directory / "second", *atlantic, "--no-report"),
        ]
        if peer:
            figures = run_peer(peer, "synth", "--fit", SEASONS, "--members", members)
            peer_row = {"tracks": figures["count"], "CPU s": figures["cpu_s"], "MB": figures["peak_rss_mb"]}
            rows.append({"work": "CLIMADA, computation alone", **peer_row})
        for row in rows:
            row["per CPU s"] = row["tracks"] / row["CPU s"]
        for row in rows if peer else []:
            row["× CLIMADA"] = row["per CPU s"] / rows[-1]["per CPU s"]
        print_results(f"{years:,} Atlantic years", rows)

        lengths = (years, 10 * years)
        florida = ["--region=florida", "--years"]
        print_results(
            "Florida, from nothing to a report",
            [
                measure_synth(f"{length:,} years", directory / str(length), *florida, length)
                for length in lengths
            ],
        )


if __name__ == "__main__":
    main()
