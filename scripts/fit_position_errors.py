"""Measure the position errors of tctoolkit/reading/agencies.py.

python scripts/fit_position_errors.py IBTrACS.last3years.v04r00.nc hurdat2-1851-2024-040425.txt CARQ.csv

CARQ.csv has the columns storm_id, init, model, lead_h, lat, lon and wind_kt of Atlantic a-decks.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from tctoolkit import read_tracks
from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.reading.agencies import classify_intensity

OTHER_AGENCIES = ("tokyo", "newdelhi", "reunion", "bom", "nadi")
LAST_SEASON = 2002  # Later seasons are the test set of the outlooks.


def read_original_fixes(ibtracs: Path, agency: str) -> pd.DataFrame:
    tracks = read_tracks(ibtracs, settings={"ibtracs": {"agency": agency}})
    return tracks.where(~tracks.fixes["interpolated"]).to_pandas()


def compute_position_spread(pairs: pd.DataFrame) -> pd.DataFrame:
    """The standard deviation on each axis of the difference between two positions, by intensity.

    It comes from the mean distance, as for a circular normal, so that a few gross errors weigh little.
    """
    distance_km = pd.Series(
        compute_distance_km(pairs["lat_x"], pairs["lon_x"], pairs["lat_y"], pairs["lon_y"])
    )
    by_intensity = distance_km.groupby(classify_intensity(pairs["wind_kt_x"].to_numpy()))
    return pd.DataFrame({"pairs": by_intensity.size(), "km": by_intensity.mean() / np.sqrt(np.pi / 2)})


@click.command(help=__doc__)
@click.argument("ibtracs", type=Path)
@click.argument("hurdat2", type=Path)
@click.argument("decks", type=Path)
def main(ibtracs: Path, hurdat2: Path, decks: Path) -> None:
    other_fixes = pd.concat([read_original_fixes(ibtracs, agency) for agency in OTHER_AGENCIES])
    best_track = compute_position_spread(
        read_original_fixes(ibtracs, "usa").merge(other_fixes, on=["storm_id", "time"])
    )
    best_track["km"] /= np.sqrt(2)  # The two agencies' errors are assumed independent and equal.

    carq = pd.read_csv(decks).query("model == 'CARQ' and lead_h == 0")
    carq["time"] = pd.to_datetime(carq["init"]).dt.tz_localize(None)
    best_track_fixes = read_tracks(hurdat2, seasons=f"1990:{LAST_SEASON}").to_pandas()
    real_time = compute_position_spread(carq.merge(best_track_fixes, on=["storm_id", "time"]))
    real_time["km"] = np.hypot(real_time["km"], best_track["km"])
    click.echo(pd.concat({"best track": best_track, "real time": real_time}, axis=1).round())


if __name__ == "__main__":
    main()
