"""The choice of test seasons and replayed seasons for `validate`."""

import numpy as np

from tctoolkit.pipelines.synthesis.history import BasinRecord, find_common_seasons
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import ValidationSplit
from tctoolkit.runtime.arrays import IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks.seasons import Seasons, format_seasons

_MIN_REPLAY_SEASON_COUNT = 5


def build_splits(
    test_records: list[BasinRecord],
    replay_records: list[BasinRecord],
    scope: CatalogueScope,
    replay: Seasons | None,
    fitted_seasons: IntArray | None,
) -> tuple[list[ValidationSplit], str]:
    """Pair the test seasons with the seasons of the baseline.

    Parameters
    ----------
    test_records, replay_records
        Each basin's record in the test seasons, and in the seasons that are available for the replay.
    scope
        The region's scope.
    replay
        The requested replay seasons. If None, the test seasons are excluded from the replay.
    fitted_seasons : ndarray of shape (season_count,) or None
        The seasons on which the catalogue was fitted, if it records them.

    Returns
    -------
    splits : list of ValidationSplit
        One split; or, if fewer than five seasons remain for the replay, two in which the even and the odd
        test seasons predict each other.
    description : str
        The splits in a sentence or two.
    """
    test_seasons, replay_seasons = find_common_seasons(test_records), find_common_seasons(replay_records)
    if replay is None:
        replay_seasons = np.setdiff1d(replay_seasons, test_seasons)
        if len(replay_seasons) < _MIN_REPLAY_SEASON_COUNT:
            return _build_alternating_splits(test_records, scope, fitted_seasons)
    elif not len(replay_seasons):
        raise TctError(f"replay={replay!r}: the tracks cover none of these seasons")
    split = ValidationSplit(
        StormSample.from_records(test_records, scope, test_seasons),
        StormSample.from_records(replay_records, scope, replay_seasons),
    )
    description = (
        f"Scored against {format_seasons(test_seasons)}, beside a replay of {format_seasons(replay_seasons)}."
    )
    return [split], f"{description} {_describe_overlap(test_seasons, fitted_seasons)}"


def _build_alternating_splits(
    records: list[BasinRecord], scope: CatalogueScope, fitted_seasons: IntArray | None
) -> tuple[list[ValidationSplit], str]:
    seasons = find_common_seasons(records)
    if len(seasons) < 2:
        raise TctError("the tracks have 1 season, and a replay needs another")
    even, odd = (StormSample.from_records(records, scope, seasons[start::2]) for start in (0, 1))
    description = (
        f"Scored against each half of {format_seasons(seasons)} in turn, beside a replay of the other half."
    )
    if fitted_seasons is None or np.isin(seasons, fitted_seasons).any():
        log_warning(
            "A catalogue that was fitted on the observed seasons has an advantage here: "
            "select other test seasons with `seasons`."
        )
    if fitted_seasons is not None:
        description += f" {_describe_overlap(seasons, fitted_seasons)}"
    return [ValidationSplit(even, odd), ValidationSplit(odd, even)], description


def _describe_overlap(test_seasons: IntArray, fitted_seasons: IntArray | None) -> str:
    if fitted_seasons is None:
        return "That is fair only if the catalogue was not fitted on the former."
    overlap = np.intersect1d(test_seasons, fitted_seasons)
    if not len(overlap):
        return "The catalogue was fitted on none of the test seasons."
    return (
        f"The catalogue was fitted on {len(overlap)} of the {len(test_seasons)} test seasons "
        f"({format_seasons(overlap)}), so it has an advantage."
    )
