"""Each basin's strongest landfalls beside the record, and its response to ENSO and to warming.

python -m benchmarks.scenarios
"""

import click
import numpy as np
import pandas as pd

import tctoolkit
from benchmarks.measure import print_results
from tctoolkit import Tracks
from tctoolkit.geo import BASIN_NAMES, is_land
from tctoolkit.pipelines.synthesis.enso import BUNDLED_ENSO_RECORD, PHASE_NAMES
from tctoolkit.pipelines.synthesis.history import (
    build_basin_record,
    find_gale_rows,
    resample_six_hourly,
    select_gale_storms,
)
from tctoolkit.tracks.physics import HURRICANE_KT

BASINS = ("NA", "EP", "WP", "NI", "SI", "SP")
LANDFALL_THRESHOLDS_KT = {"hurricane": 64, "major": 96, "category 4": 113, "category 5": 137}
CATEGORY_4_KT = 113


def count_landfalls(tracks: Tracks) -> pd.Series:
    """Count storms by their strongest landfall: the wind at the last fix at sea, rounded to 5 kt."""
    wind_kt = 5 * np.round(tracks.wind_kt / 5)
    rows = np.setdiff1d(np.flatnonzero(wind_kt >= HURRICANE_KT), tracks.last)
    fractions = np.linspace(0, 1, 13)[:, None]
    lat, lon = (
        values[rows] + fractions * (values[rows + 1] - values[rows])
        for values in (tracks.lat, tracks.unwrapped_lon)
    )
    is_over_land = is_land(lat, lon)
    rows = rows[~is_over_land[0] & is_over_land.any(axis=0)]
    peak_kt = pd.Series(wind_kt[rows]).groupby(tracks.storm_index[rows]).max()
    return pd.Series(
        {name: (peak_kt >= threshold).sum() for name, threshold in LANDFALL_THRESHOLDS_KT.items()}
    )


def compare_phases(tracks: Tracks, phases: np.ndarray) -> dict[str, float]:
    """Compare El Niño with La Niña years, given the phase name of each storm."""
    first_gale_rows, last_gale_rows = find_gale_rows(tracks)
    genesis_rows = np.where(last_gale_rows >= 0, first_gale_rows, tracks.first)
    storms = pd.DataFrame(
        {
            "year": tracks.season,
            "is_hurricane": tracks.peak_wind_kt >= HURRICANE_KT,
            "lon": tracks.lon[genesis_rows] % 360,
        }
    ).groupby(phases)
    rates, lon = storms["is_hurricane"].sum() / storms["year"].nunique(), storms["lon"].mean()
    return {
        "hurricane ratio": rates["el-nino"] / rates["la-nina"],
        "genesis shift east": lon["el-nino"] - lon["la-nina"],
    }


def compute_changes_percent(present: Tracks, warm: Tracks) -> dict[str, float]:
    """Compute the changes that Knutson et al. (2020) report."""
    present_kt, warm_kt = present.peak_wind_kt, warm.peak_wind_kt
    ratios = {
        "storms": len(warm) / len(present),
        "category 4-5": np.sum(warm_kt >= CATEGORY_4_KT) / np.sum(present_kt >= CATEGORY_4_KT),
        "mean peak wind": warm_kt.mean() / present_kt.mean(),
    }
    return {name: 100 * (ratio - 1) for name, ratio in ratios.items()}


@click.command(help=__doc__)
@click.option("--years", default=1500, help="The length of each catalogue.")
def main(years: int) -> None:
    storms = select_gale_storms(tctoolkit.read_tracks("bundled"))
    landfall_rows, enso_rows, warming_rows = [], [], []
    for basin in BASINS:
        record = build_basin_record(storms, basin, None)
        observed = resample_six_hourly(record.storms)
        present, warm = (
            tctoolkit.synth(
                BASIN_NAMES[basin],
                years=years,
                tracks=record.storms,
                frequency="negative-binomial",
                warming=warming_c,
            ).tracks
            for warming_c in (0, 2)
        )
        observed_phases = np.array(PHASE_NAMES)[BUNDLED_ENSO_RECORD.get_phases(basin, observed.season)]
        for source, tracks, scale, phases in (
            ("observed", observed, 1, observed_phases),
            ("simulated", present, len(record.seasons) / years, present.storms["enso"]),
        ):
            landfall_rows.append({"basin": basin, "source": source, **(scale * count_landfalls(tracks))})
            enso_rows.append({"basin": basin, "source": source, **compare_phases(tracks, phases)})
        warming_rows.append({"basin": basin, **compute_changes_percent(present, warm)})
    print_results("Landfalls in 45 years", landfall_rows)
    print_results("El Niño against La Niña", enso_rows)
    print_results("Change at +2 °C, %", warming_rows)


if __name__ == "__main__":
    main()
