"""Cross-validation of a synthesis method: fitted on alternate seasons, and scored on the others."""

from dataclasses import dataclass, replace

import pandas as pd

from tctoolkit.pipelines.synthesis.basin_model import PluginSelection
from tctoolkit.pipelines.synthesis.catalogue import Catalogue, Scenario
from tctoolkit.pipelines.synthesis.enso import EnsoRecord
from tctoolkit.pipelines.synthesis.history import (
    MIN_STORM_COUNT,
    BasinRecord,
    find_common_seasons,
    resample_six_hourly,
)
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import CatalogueScorer, ValidationSplit
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import format_seasons

_YEAR_COUNT = 500


@dataclass(frozen=True)
class HoldoutScores:
    """The result of `score_holdout`.

    Attributes
    ----------
    errors : DataFrame or None
        The table of `CatalogueScorer.compute_errors`; None if the method could not be fitted.
    description : str
        The split in a sentence, or the reason why there are no errors.
    """

    errors: pd.DataFrame | None
    description: str


def score_holdout(
    records: list[BasinRecord],
    plugins: PluginSelection,
    enso_record: EnsoRecord,
    scope: CatalogueScope,
    scorer: CatalogueScorer,
) -> HoldoutScores:
    """Refit a method on every second season, and score it on the seasons between.

    Parameters
    ----------
    records
        The record of each basin of the region.
    plugins
        The method. Its frequency model is replaced by the long-term climate, because the test seasons
        alternate with the fitted ones.
    enso_record
        The observed ENSO phases.
    scope, scorer
        The region's scope and scorer.

    Returns
    -------
    HoldoutScores
    """
    seasons = find_common_seasons(records)
    fit_seasons, test_seasons = seasons[1::2], seasons[::2]
    try:
        fit_records = [record.select_seasons(fit_seasons) for record in records]
        simulated = _simulate_sample(fit_records, plugins, Scenario(enso_record=enso_record), scope)
    except TctError as error:
        return HoldoutScores(None, f"This could not be checked: {error}.")
    split = ValidationSplit(
        StormSample.from_records(records, scope, test_seasons),
        StormSample.from_records(records, scope, fit_seasons),
    )
    description = (
        f"The same method was fitted on {format_seasons(fit_seasons)} alone, with their mean rates. "
        f"{_YEAR_COUNT} years of it are scored against the other seasons, beside a replay of the fitted ones."
    )
    return HoldoutScores(scorer.compute_errors(simulated, [split]), description)


def _simulate_sample(
    records: list[BasinRecord], plugins: PluginSelection, scenario: Scenario, scope: CatalogueScope
) -> StormSample:
    if min(len(resample_six_hourly(record.storms)) for record in records) < MIN_STORM_COUNT:
        raise TctError(f"half of the seasons have fewer than the {MIN_STORM_COUNT} storms that a model needs")
    catalogue = Catalogue.fit(records, replace(plugins, frequency=None), scope, scenario, _YEAR_COUNT, seed=0)
    return StormSample(Tracks.concat(list(catalogue.generate_chunks(workers=1))), _YEAR_COUNT, scope.region)
