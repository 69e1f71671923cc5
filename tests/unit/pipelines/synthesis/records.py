"""Observed and synthetic records for the synthesis tests."""

from functools import cache

import numpy as np

from tctoolkit import Tracks
from tctoolkit.pipelines.synthesis.history import build_basin_record, resample_six_hourly, select_gale_storms
from tctoolkit.tracks.bundled import load_bundled_tracks
from tests.storms import make_storm

FAST_SYNTH_OPTIONS = {
    "frequency": "negative-binomial",
    "settings": {"autoencoder": {"steps": 100}, "statistical": {"steps": 400}},
}


@cache
def load_record(basin, seasons=None):
    return build_basin_record(select_gale_storms(load_bundled_tracks()), basin, seasons)


@cache
def load_history(basin, seasons=None):
    return resample_six_hourly(load_record(basin, seasons).storms)


def make_seasons(counts, first=2000, lat=20.0, lon=-60.0, month="09", **columns):
    """Build `counts[i]` westward storms, a day apart, in the i-th season."""
    columns = {"wind_kt": 70.0} | columns
    return Tracks.concat(
        [
            make_storm(
                lat + index / 10,
                lon - np.arange(9),
                f"{year}-{index}",
                np.datetime64(f"{year}-{month}-01") + np.timedelta64(index, "D"),
                **columns,
            )
            for year, count in enumerate(counts, first)
            for index in range(count)
        ]
    )
