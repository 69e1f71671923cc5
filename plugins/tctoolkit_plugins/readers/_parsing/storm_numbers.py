"""Identification of storms that an agency numbers within each season."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.reading import make_ids_unique
from tctoolkit.runtime import BoolArray, DatetimeArray, IntArray
from tctoolkit.tracks import compute_season
from tctoolkit_plugins.readers._parsing.cells import TextArray
from tctoolkit_plugins.readers._parsing.times import split_at_gaps

EXERCISE_MESSAGE = "the storm numbers 80 to 89 denote exercises"

_SOUTHERN_BASINS = ("SH", "SP", "SI", "SL")
_MIN_EXERCISE_NUMBER, _MIN_INVEST_NUMBER = 80, 90
_MAX_SEASON_OPENING_NUMBER = 2
_MAX_SEASON = 9999
_MAX_STORM_GAP = np.timedelta64(120, "D")
_MAX_INVEST_GAP = np.timedelta64(7, "D")
_DECK_NAME_PATTERN = re.compile(r"[ab]([A-Z]{2}\d\d)(\d{4})\b", re.IGNORECASE)


def is_exercise_number(number: IntArray) -> BoolArray:
    """Mark the ATCF numbers 80 to 89, which denote fictitious storms for training and tests."""
    return (number >= _MIN_EXERCISE_NUMBER) & (number < _MIN_INVEST_NUMBER)


def infer_seasons(
    storm_index: IntArray, time: DatetimeArray, number: IntArray, is_southern: ArrayLike = False
) -> IntArray:
    """Infer the season in which each storm was numbered.

    A storm that spans the change of season belongs to the new one if it has that season's first or second
    number. Any other storm belongs to the season of its first fix.

    Parameters
    ----------
    storm_index, time : arrays of shape (n_rows,)
    number : IntArray of shape (n_storms,)
    is_southern : bool or array of shape (n_storms,)
        Whether seasons run from July to June.
    """
    is_valid = ~np.isnat(time)
    storm_index, time = storm_index[is_valid], time[is_valid]
    hemisphere_sign = np.where(np.broadcast_to(is_southern, len(number)), -1.0, 1.0)
    row_season = compute_season(time, hemisphere_sign[storm_index])
    first_season, last_season = np.full(len(number), _MAX_SEASON), np.zeros(len(number), np.int64)
    np.minimum.at(first_season, storm_index, row_season)
    np.maximum.at(last_season, storm_index, row_season)
    opens_season = (number >= 1) & (number <= _MAX_SEASON_OPENING_NUMBER) & (last_season == first_season + 1)
    return np.where(opens_season, last_season, first_season)


def identify_atcf_storms(
    basin: TextArray, number: IntArray, time: DatetimeArray, file_names: Sequence[str], file_index: IntArray
) -> tuple[IntArray, dict[str, NDArray[Any]]]:
    """Group records into storms with ATCF ids such as AL092021.

    Parameters
    ----------
    basin, number, time : arrays of shape (n_rows,)
        Each record's two-letter basin, storm number and valid time.
    file_names
        A deck's name, such as bwp012018.dat, states the year of its storm.
    file_index : IntArray of shape (n_rows,)
        Each record's index in `file_names`. Files share no storm, and ids are unique within each.

    Returns
    -------
    storm_index : IntArray of shape (n_rows,)
    storms : dict
        The columns `storm_id` and `season`.
    """
    basin_codes, basin_index = np.unique(basin.astype(str), return_inverse=True)
    max_gap = np.where(number >= _MIN_INVEST_NUMBER, _MAX_INVEST_GAP, _MAX_STORM_GAP)
    storm_index = split_at_gaps((file_index * len(basin_codes) + basin_index) * 100 + number, time, max_gap)
    _, first_rows = np.unique(storm_index, return_index=True)
    basins, numbers = basin[first_rows], number[first_rows]
    prefixes = [f"{code}{storm_number:02}" for code, storm_number in zip(basins, numbers, strict=True)]
    is_southern = np.array([code in _SOUTHERN_BASINS for code in basins], bool)
    seasons = infer_seasons(storm_index, time, numbers, is_southern)
    ids, storm_file_index = np.empty(len(first_rows), object), file_index[first_rows]
    for index, file_name in enumerate(file_names):
        storms = np.flatnonzero(storm_file_index == index)
        deck_name = _DECK_NAME_PATTERN.match(Path(file_name).name)
        is_named_storm = deck_name and [prefixes[storm] for storm in storms] == [deck_name[1].upper()]
        if deck_name and is_named_storm and abs(int(deck_name[2]) - seasons[storms[0]]) == 1:
            seasons[storms] = int(deck_name[2])
        ids[storms] = make_ids_unique([f"{prefixes[storm]}{seasons[storm]}" for storm in storms])
    return storm_index, {"storm_id": ids, "season": seasons}
