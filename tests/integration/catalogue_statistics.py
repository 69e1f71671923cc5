"""Statistics of a catalogue, for settings under which its individual storms differ between CPUs."""

import numpy as np
import pandas as pd

import tctoolkit
from tctoolkit.geo.sphere import offset_km

STATISTICS_FILENAME = "statistics.csv"
MAX_Z_SCORE = 4.5


def compute_statistics(catalogue_path):
    """The mean and standard error of annual counts and of per-storm quantities."""
    tracks = tctoolkit.read_tracks(catalogue_path)
    first, last, year = tracks.first, tracks.last, tracks.storms["year"]
    step_km = np.hypot(*offset_km(tracks.lat[:-1], tracks.lon[:-1], tracks.lat[1:], tracks.lon[1:]))
    distance_km = np.concatenate([[0], np.cumsum(step_km)])
    samples = {
        f"annual_count_{threshold_kt}_kt": np.bincount(
            year[tracks.peak_wind_kt >= threshold_kt] - 1, minlength=tracks.years
        )
        for threshold_kt in (34, 64, 96)
    } | {
        "fix_count": tracks.sizes,
        "genesis_lat": tracks.lat[first],
        "genesis_lon": tracks.lon[first],
        "final_lat": tracks.lat[last],
        "final_lon": tracks.lon[last],
        "step_km": (distance_km[last] - distance_km[first]) / (tracks.sizes - 1),
        "peak_wind_kt": tracks.peak_wind_kt,
        "min_pressure_hpa": tracks.per_storm(np.fmin, tracks.pressure_hpa),
        "min_rmw_km": tracks.per_storm(np.fmin, tracks.fixes["rmw_km"]),
    }
    statistics = {name: pd.Series(values).agg(["mean", "sem"]) for name, values in samples.items()}
    return pd.DataFrame(statistics).T.rename_axis("statistic")


def assert_statistics_close(catalogue_path, expected_path):
    actual, expected = compute_statistics(catalogue_path), pd.read_csv(expected_path, index_col="statistic")
    z_scores = (actual["mean"] - expected["mean"]) / (np.sqrt(2) * expected["sem"])
    assert (z_scores.abs() < MAX_Z_SCORE).all(), z_scores
