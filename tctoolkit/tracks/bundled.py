"""The bundled IBTrACS extract."""

from functools import cache

import pandas as pd

from tctoolkit.data import DATA_DIRECTORY
from tctoolkit.tracks.container import Tracks

BUNDLED_TRACKS_PATH = DATA_DIRECTORY / "ibtracs.parquet"


@cache
def load_bundled_tracks() -> Tracks:
    """Load the US agencies' best tracks of all basins for 1980-2024. The arrays are shared and read-only."""
    tracks = Tracks.from_pandas(pd.read_parquet(BUNDLED_TRACKS_PATH))
    for values in (*tracks.storms.values(), *tracks.fixes.values()):
        values.flags.writeable = False
    return tracks
