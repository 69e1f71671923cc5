"""Check that CLIMADA and huracanpy read the correct values from the files that tctoolkit writes.

Each consumer runs in its own Python, and prints what it read.
"""

import io
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

import tctoolkit
from benchmarks.measure import measure_process, print_results
from tctoolkit.tracks.interpolation import resample_tracks
from tctoolkit.tracks.physics import KM_PER_NMI, select_known_intensity

CLIMADA_PROGRAM = """
import sys, logging, pandas as pd
logging.disable(logging.WARNING)
from climada.hazard import Centroids, TCTracks, TropCyclone
path = sys.argv[1]
tracks = TCTracks.from_simulations_storm(path) if path.endswith(".txt") else TCTracks.from_netcdf(path)
names = {"max_sustained_wind": "wind_kt", "central_pressure": "pressure_hpa", "radius_max_wind": "rmw_nmi"}
table = pd.concat(track.to_dataframe() for track in tracks.data).rename(columns=names)
strongest = max(tracks.data, key=lambda track: float(track.max_sustained_wind.max()))
centroids = Centroids(lat=strongest.lat.values + 0.3, lon=strongest.lon.values)
hazard = TropCyclone.from_tracks(TCTracks([strongest]), centroids, ignore_distance_to_coast=True)
assert hazard.intensity.max() > 33, "the wind model gives no hurricane for the strongest storm"
print(table.to_csv())
"""
HURACANPY_PROGRAM = """
import sys, huracanpy
path = sys.argv[1]
tracks = huracanpy.load(path, rename={} if path.endswith(".nc") else {"storm_id": "track_id"})
assert len(set(tracks.track_id.values)) == int(sys.argv[2]), "the storms differ"
print(tracks[["time", "lat", "lon", "wind_kt", "pressure_hpa"]].to_dataframe().to_csv())
"""
TOLERANCE = 0.02


def compute_max_difference(actual: pd.DataFrame, tracks: tctoolkit.Tracks) -> float:
    """Compare sorted values, since a consumer may reorder the storms."""
    expected = tracks.to_pandas().assign(
        rmw_nmi=tracks.get_column("rmw_km") / KM_PER_NMI, lon=tracks.lon % 360
    )
    actual = actual.assign(lon=actual.lon % 360)
    common_columns = [name for name in ("lat", "lon", "wind_kt", "pressure_hpa", "rmw_nmi") if name in actual]
    return max(np.abs(np.sort(actual[name]) - np.sort(expected[name])).max() for name in common_columns)


@click.command(help=__doc__)
@click.option("--climada", type=Path, required=True, help="A Python that has CLIMADA.")
@click.option("--huracanpy", type=Path, required=True, help="A Python that has huracanpy.")
@click.option("--tracks", "source", default="bundled", help="The tracks to write.")
@click.option("--seasons", default=None)
def main(climada: Path, huracanpy: Path, source: str, seasons: str | None) -> None:
    tracks = select_known_intensity(tctoolkit.read_tracks(source, seasons=seasons))
    checks = [
        ("CLIMADA", climada, CLIMADA_PROGRAM, "climada", "tracks", tracks),
        ("CLIMADA", climada, CLIMADA_PROGRAM, "storm", "tracks.txt", resample_tracks(tracks, 3)),
        ("huracanpy", huracanpy, HURACANPY_PROGRAM, "cf", "tracks.nc", tracks),
        ("huracanpy", huracanpy, HURACANPY_PROGRAM, "csv", "tracks.csv", tracks),
        ("huracanpy", huracanpy, HURACANPY_PROGRAM, "parquet", "tracks.parquet", tracks),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for consumer, python, program, format, name, expected in checks:
            path = tctoolkit.write_tracks(tracks, Path(directory, name), format=format).path
            actual = pd.read_csv(
                io.StringIO(measure_process(python, "-c", program, path, len(tracks), HOME=directory).stdout)
            )
            difference = compute_max_difference(actual, expected)
            rows.append(
                {"consumer": consumer, "format": format, "fixes": len(actual), "difference": difference}
            )
    print_results(
        f"{len(tracks)} storms, as read back: the largest difference in degrees, kt, hPa or nmi", rows
    )
    if not all(row["difference"] <= TOLERANCE for row in rows):
        raise click.ClickException(f"a value differs by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
