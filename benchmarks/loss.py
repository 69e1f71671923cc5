"""Storms per CPU second of `tct loss` beside CLIMADA's, their agreement, and growth with the portfolio.

python -m benchmarks.loss florida_tracks.csv florida_exposure.csv --peer PEER/bin/python climada_bench.py
"""

import json
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.measure import TCT, measure_process, peer_option, print_results, run_peer

CLIMADA_OPTIONS = ("--wind-model", "h08", "--vulnerability", "emanuel")
SCALING_LOCATION_COUNTS = (10_000, 100_000, 1_000_000)
LOCATIONS_PER_ACCOUNT = 10
MIN_COMPARED_LOSS = 1e6


def measure_loss(
    label: str, tracks_path: Path, exposure_path: Path, output_directory: Path, *options: object
) -> dict:
    """Run the whole command, without its report, and return a row of results."""
    arguments = ("--exposure", exposure_path, "--no-report", "--out", output_directory, *options)
    cost = measure_process(TCT, "loss", tracks_path, *arguments)
    summary = json.loads((output_directory / "summary.json").read_text())
    return {
        "run": label,
        "locations": summary["location_count"],
        "storms": summary["storm_count"],
        "CPU s": cost.cpu_s,
        "MB": cost.peak_mb,
        "storms per CPU s": summary["storm_count"] / cost.cpu_s,
    }


def write_insured_portfolio(
    exposure: pd.DataFrame, location_count: int, directory: Path
) -> tuple[Path, Path]:
    """Write OED files of locations near those of `exposure`, with 2% deductibles and a layer per account."""
    rng = np.random.default_rng(0)
    sample = exposure.sample(location_count, replace=True, random_state=rng)
    locations = pd.DataFrame(
        {
            "AccNumber": np.arange(location_count) // LOCATIONS_PER_ACCOUNT,
            "LocNumber": np.arange(location_count),
            "Latitude": sample["lat"].to_numpy() + rng.normal(0, 0.02, location_count),
            "Longitude": sample["lon"].to_numpy() + rng.normal(0, 0.02, location_count),
            "BuildingTIV": sample["value"].to_numpy(),
            "LocDed6All": 0.02,
            "LocDedType6All": 2,
        }
    )
    accounts = pd.DataFrame({"AccNumber": locations["AccNumber"].unique(), "LayerLimit": 5e6})
    paths = directory / "locations.csv", directory / "accounts.csv"
    locations.round(5).to_csv(paths[0], index=False)
    accounts.to_csv(paths[1], index=False)
    return paths


@click.command(help=__doc__)
@click.argument("tracks_path", type=Path)
@click.argument("exposure_path", type=Path)
@click.option("--catalogue", type=Path, help="A Florida catalogue.  [default: 10,000 new years]")
@click.option("--scaling-years", default=100, help="The years of the runs with more locations.")
@peer_option
def main(
    tracks_path: Path,
    exposure_path: Path,
    catalogue: Path | None,
    scaling_years: int,
    peer: tuple[Path, Path] | None,
) -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        output_directory, exposure = directory / "out", pd.read_csv(exposure_path)
        if catalogue is None:
            measure_process(
                TCT, "synth", "--region=florida", "--years=10000", "--no-report", "--out", directory / "synth"
            )
            catalogue = directory / "synth/catalogue.nc"
        # This run also compiles the kernels.
        measure_loss("", tracks_path, exposure_path, output_directory, *CLIMADA_OPTIONS)
        losses = pd.read_csv(output_directory / "event_losses.csv", index_col="storm_id")["ground_up_loss"]
        locations_path, accounts_path = write_insured_portfolio(exposure, len(exposure), directory)
        measure_loss("", tracks_path, locations_path, output_directory)

        rows = [
            measure_loss("h08 and emanuel", catalogue, exposure_path, output_directory, *CLIMADA_OPTIONS),
            measure_loss("defaults", catalogue, exposure_path, output_directory),
            measure_loss("with deductibles", catalogue, locations_path, output_directory),
            measure_loss(
                "with layers too", catalogue, locations_path, output_directory, "--accounts", accounts_path
            ),
        ]
        if peer:
            peer_figures = run_peer(peer, "loss", tracks_path, exposure_path, "--out", directory / "peer.csv")
            for row in rows:
                row["× CLIMADA"] = row["storms per CPU s"] / peer_figures["tracks_per_cpu_s"]
            expected = pd.read_csv(directory / "peer.csv", index_col="storm_id")["ground_up_loss"]
            expected = expected[expected > MIN_COMPARED_LOSS]
            difference = (losses.reindex(expected.index, fill_value=0) / expected - 1).abs().max()
            print_results("CLIMADA", [peer_figures | {"largest difference in loss, %": 100 * difference}])
        print_results("The whole catalogue", rows)

        rows = []
        for location_count in SCALING_LOCATION_COUNTS:
            locations_path, accounts_path = write_insured_portfolio(exposure, location_count, directory)
            options = ("--accounts", accounts_path, "--years", scaling_years)
            rows.append(measure_loss("with layers", catalogue, locations_path, output_directory, *options))
        print_results(f"The first {scaling_years:,} years", rows)


if __name__ == "__main__":
    main()
