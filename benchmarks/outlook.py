"""The cost of a 1,000-member outlook beside 100 of CLIMADA's footprints, and cliper's skill in each basin.

python -m benchmarks.outlook bal092022.dat --peer PEER/bin/python climada_bench.py --peer-tracks TRACKS
"""

import tempfile
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import pandas as pd

import tctoolkit
from benchmarks.measure import TCT, measure_process, peer_option, print_results, run_peer
from tctoolkit.geo.basins import BASIN_NAMES, STORM_BASINS
from tctoolkit.pipelines.forecast.outlook import THRESHOLDS_KT, Outlook
from tctoolkit.pipelines.verification.tables import pivot_by_model
from tctoolkit.runtime.arrays import HOUR

MEMBER_COUNTS = (1_000, 10_000)
PEER_FOOTPRINT_COUNT = 100
TRAINING_SEASONS, TEST_SEASONS = "1980:2014", "2015:2024"
WIND_LEADS_H = (24, 72, 120)
RELIABILITY_CASE_COUNT = 150
PROBABILITY_BIN_EDGES = (0.02, 0.1, 0.3, 0.6, 1.0)

Rows = list[dict[str, object]]


def measure_costs(deck: Path, at: str, peer_cpu_s: float | None, output_directory: Path) -> Rows:
    """Measure whole commands, including imports, after one run that fills the caches."""
    base_command = [TCT, "run", "track", "--predictor", "cliper", "--lead", 120, "--out", output_directory]
    ensemble_command = [*base_command, "--tracks", deck, "--at", at, "--members"]
    commands = {f"{count:,} members, with the report": [*ensemble_command, count] for count in MEMBER_COUNTS}
    commands["1,000 members, no report"] = [*ensemble_command, MEMBER_COUNTS[0], "--no-report"]
    commands["every fix of 1980-2024, no members"] = [*base_command, "--no-report"]
    measure_process(*ensemble_command, 10)
    rows: Rows = []
    for label, command in commands.items():
        cost = measure_process(*command)
        cpu_ratio = None if peer_cpu_s is None else cost.cpu_s / peer_cpu_s
        rows.append(
            {"work": label, "CPU s": cost.cpu_s, "peak MB": cost.peak_mb, "ratio to CLIMADA": cpu_ratio}
        )
    return rows


def sample_outlooks(weights: Path) -> list[Outlook]:
    """Compute outlooks from random fixes that have at least 34 kt and are not their storm's last."""
    tracks = tctoolkit.read_tracks(seasons=TEST_SEASONS)
    is_before_last_fix = tracks.time < tracks.time[tracks.last][tracks.storm_index]
    candidate_rows = np.flatnonzero((tracks.wind_kt >= 34) & is_before_last_fix)
    outlooks: list[Outlook] = []
    for row in np.random.default_rng(0).choice(candidate_rows, RELIABILITY_CASE_COUNT, replace=False):
        storm = tracks.select(tracks.storm_index[row])
        result = tctoolkit.run_track(
            "cliper", tracks=storm, at=tracks.time[row], lead=120, weights=weights, members=200
        )
        outlooks += result.outlooks
    return outlooks


def compute_wind_errors(outlooks: list[Outlook]) -> Rows:
    """Compare the error of the members' median wind with that of persistence, while the storm exists."""
    rows = []
    for outlook in outlooks:
        members, true_track = outlook.members, outlook.true_track
        for lead_h in WIND_LEADS_H:
            time = members.time[0] + lead_h * HOUR
            low_kt, median_kt, high_kt = np.percentile(members.wind_kt[members.time == time], [10, 50, 90])
            rows += [
                {
                    "lead, h": lead_h,
                    "median, kt": abs(median_kt - true_kt),
                    "persistence, kt": abs(members.wind_kt[0] - true_kt),
                    "in the 80% band": low_kt <= true_kt <= high_kt,
                }
                for true_kt in true_track.wind_kt[(true_track.time == time) & np.isfinite(true_track.wind_kt)]
            ]
    rows_by_lead = pd.DataFrame(rows).groupby("lead, h")
    return rows_by_lead.mean().assign(cases=rows_by_lead.size()).reset_index().to_dict("records")


def compute_reliability(outlooks: list[Outlook]) -> Rows:
    """Compare gridded probabilities with the winds modelled from the true track, by probability bin."""
    shape = len(THRESHOLDS_KT), len(PROBABILITY_BIN_EDGES) - 1
    total_area, forecast_area, observed_area = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for outlook in outlooks:
        for index, threshold_kt in enumerate(THRESHOLDS_KT):
            probability = outlook.probability.sel(threshold_kt=threshold_kt).to_numpy()
            is_reached = outlook.true_track_wind_kt.to_numpy() >= threshold_kt
            summands = (
                (total_area, np.ones_like(probability)),
                (forecast_area, probability),
                (observed_area, is_reached),
            )
            for area, fraction in summands:
                weights = fraction * outlook.resolution_deg**2
                area[index] += np.histogram(probability, PROBABILITY_BIN_EDGES, weights=weights)[0]
    rows: Rows = []
    for bin_index, (low, high) in enumerate(pairwise(PROBABILITY_BIN_EDGES)):
        row: dict[str, object] = {"probability, %": f"{100 * low:.0f} to {100 * high:.0f}"}
        for index, threshold_kt in enumerate(THRESHOLDS_KT):
            for name, area in (("forecast", forecast_area), ("observed", observed_area)):
                row[f"{threshold_kt} kt, {name}"] = (
                    100 * area[index, bin_index] / total_area[index, bin_index]
                )
        rows.append(row)
    return rows


def compute_basin_errors(weights: Path) -> Rows:
    """Compare cliper's track error in each basin with that of the best baseline."""
    tracks = tctoolkit.read_tracks(seasons=TEST_SEASONS)
    rows: Rows = []
    for basin in STORM_BASINS:
        basin_tracks = tracks.select(tracks.storms["basin"] == basin)
        leads = tctoolkit.run_track("cliper", tracks=basin_tracks, weights=weights, lead=120).leads
        error_km = pivot_by_model(leads, "error_km").set_index("model")
        in_cone = pivot_by_model(leads, "in_cone").set_index("model")
        row: dict[str, object] = {"basin": BASIN_NAMES[basin]}
        for lead in ("24 h", "72 h", "120 h"):
            row |= {
                lead: error_km.loc["cliper", lead],
                f"baseline, {lead}": error_km[lead].drop("cliper").min(),
                f"in cone, {lead}": in_cone.loc["cliper", lead],
            }
        rows.append(row)
    return rows


@click.command(help=__doc__)
@click.argument("deck", type=Path)
@click.option("--at", default="2022-09-26T12", help="The initial time of the outlook.")
@peer_option
@click.option("--peer-tracks", type=Path, help="The hourly tracks from which CLIMADA computes footprints.")
@click.option(
    "--skill", is_flag=True, help=f"Also train on {TRAINING_SEASONS}, and verify on {TEST_SEASONS}."
)
def main(deck: Path, at: str, peer: tuple[Path, Path] | None, peer_tracks: Path | None, skill: bool) -> None:
    if (peer is None) != (peer_tracks is None):
        raise click.UsageError("--peer and --peer-tracks must be given together")
    with tempfile.TemporaryDirectory() as temporary_directory:
        rows: Rows = []
        peer_cpu_s = None
        if peer:
            peer_result = run_peer(peer, "wind", peer_tracks)
            peer_cpu_s = PEER_FOOTPRINT_COUNT * peer_result["cpu_s"] / peer_result["count"]
            rows.append(
                {"work": f"CLIMADA, {PEER_FOOTPRINT_COUNT} footprints, no imports", "CPU s": peer_cpu_s}
            )
        rows += measure_costs(deck, at, peer_cpu_s, Path(temporary_directory, "outlook"))
        print_results("120-hour outlooks", rows)
        if skill:
            model_directory = Path(temporary_directory, "model")
            weights = tctoolkit.train_track("cliper", seasons=TRAINING_SEASONS, out=model_directory).weights
            title = f"cliper's mean error on {TEST_SEASONS} in km, beside the best of stay, linear and kalman"
            print_results(title, compute_basin_errors(weights))
            outlooks = sample_outlooks(weights)
            print_results("Mean error of the maximum wind", compute_wind_errors(outlooks))
            print_results(f"Wind probabilities of {len(outlooks)} outlooks, %", compute_reliability(outlooks))


if __name__ == "__main__":
    main()
