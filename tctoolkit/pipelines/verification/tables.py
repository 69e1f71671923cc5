"""Summary tables of forecast errors: by group as in the tracking paper, and by lead as at the NHC."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tctoolkit.interfaces.tracking import FORECAST_STEP_HOURS
from tctoolkit.pipelines.verification.sample import (
    MIN_OUTLOOK_LEAD_H,
    OUTLOOK_BASELINE,
    OUTLOOK_LEADS_H,
    VerificationSample,
)
from tctoolkit.pipelines.verification.truth import BEST_TRACK_TYPE, EXTENDED_TRACK_TYPE
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.runtime.errors import TctError, create_unknown_name_error

OFFICIAL_MODEL = "OFCL"
OFFICIAL_BASELINE = "CLP5"
# The official forecast, then the consensus, the main dynamical models and the statistical baselines.
_PRIORITY_MODELS = (OFFICIAL_MODEL, "TVCN", "AVNI", "EMXI", "HFAI", "HWFI", "GFDI", OFFICIAL_BASELINE, "OCD5")
_SUBSET_COLUMNS = ("ocean_km", "land_km", "best_km", "extended_km")
_MIN_SHARED_CASE_FRACTION = 0.8
_BOOTSTRAP_SAMPLE_COUNT = 1000
_MIN_BOOTSTRAP_STORM_COUNT = 5
_INTERVAL_PERCENTILES = (2.5, 97.5)


def build_group_table(sample: VerificationSample) -> pd.DataFrame:
    """Average the 3-hour errors over groups of cases.

    Parameters
    ----------
    sample
        The verified forecasts. A case that any predictor missed is excluded for all models.

    Returns
    -------
    DataFrame
        One row for each (`by`, `group`), with `cases`, `missed`, the primary predictor's `error_km` and
        `sd_km`, `NAME_km` for each other model, `in_cone` if the primary predictor gives a cone, and its mean
        error over subsets of the group: `ocean_km`, `land_km`, `best_km` and `extended_km`. Empty if
        nothing is verified.
    """
    sample = sample.select_rows(sample.rows["lead_h"] < MIN_OUTLOOK_LEAD_H)
    rows = sample.rows
    if rows.empty:
        return pd.DataFrame()
    predictor_errors = sample.compute_errors(sample.primary_predictor)
    error_km = predictor_errors["error_km"].where(sample.has_all_predictions)
    other_models = [*sample.predictors[1:], *(name for name in sample.baselines if name != OUTLOOK_BASELINE)]
    averaged_columns = {
        f"{name}_km": sample.compute_errors(name)["error_km"].where(error_km.notna()) for name in other_models
    }
    if "cone_km" in sample.predictions[sample.primary_predictor]:
        averaged_columns["in_cone"] = predictor_errors["in_cone"].where(error_km.notna())
    subset_masks = [
        ~rows["land"],
        rows["land"],
        rows["track_type"] == BEST_TRACK_TYPE,
        rows["track_type"] == EXTENDED_TRACK_TYPE,
    ]
    for name, mask in zip(_SUBSET_COLUMNS, subset_masks, strict=True):
        averaged_columns[name] = error_km.where(mask)
    errors = pd.DataFrame(averaged_columns).assign(error_km=error_km, missed=error_km.isna())
    aggregations = {
        "cases": ("error_km", "count"),
        "missed": ("missed", "sum"),
        "error_km": ("error_km", "mean"),
        "sd_km": ("error_km", "std"),
    } | {name: (name, "mean") for name in averaged_columns}

    is_first_lead = rows["lead_h"] == FORECAST_STEP_HOURS
    tables = {
        grouping: errors[is_first_lead].groupby(labels[is_first_lead], observed=True).agg(**aggregations)
        for grouping, labels in _iterate_groupings(rows)
    }
    if not is_first_lead.all():
        tables["lead"] = errors.groupby(rows["lead_h"].astype(str) + " h").agg(**aggregations)
    return pd.concat(tables, names=["by", "group"]).reset_index()


def select_category_groups(groups: pd.DataFrame) -> pd.DataFrame:
    """Return `groups`, from `build_group_table`, without single seasons and storms or subset columns."""
    return groups[~groups["by"].isin(["season", "storm"])].drop(columns=list(_SUBSET_COLUMNS))


def _iterate_groupings(rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name of each applicable grouping, and the group label of each row."""
    yield "all", pd.Series("all", rows.index)
    yield "surface", rows["land"].map({True: "land", False: "ocean"})
    if (rows["track_type"] != "").any():
        yield "track", rows["track_type"].replace("", "unlabelled")
    if "damaged" in rows:
        yield "frames", rows["damaged"].map({True: "damaged", False: "sound"})
    if rows["followed"].any():
        yield "start", rows["followed"].map({True: "followed", False: "from fixes"})
    yield "truth", rows["reported"].map({True: "reported", False: "interpolated"})
    yield "season", rows["season"].astype(str)
    yield "storm", rows["storm_id"]


def build_lead_table(sample: VerificationSample, models: Sequence[str] | None, seed: int) -> pd.DataFrame:
    """Score all models on their shared cases, at each lead from 12 hours on.

    Parameters
    ----------
    sample
        The verified forecasts.
    models
        The a-deck models to include, or None for those that were issued for most cases.
    seed
        The seed of the bootstrap.

    Returns
    -------
    DataFrame
        One row for each lead and model, with the columns that docs/outlooks.md lists.
    """
    local_models = list(dict.fromkeys([*sample.predictors, *sample.baselines]))
    adeck_models = [name for name in sample.predictions if name not in local_models]
    if models and not adeck_models:
        raise TctError(
            f"models={list(models)} selects among other models: pass an a-deck as tracks or forecasts"
        )
    for name in models or ():
        if name.upper() not in adeck_models:
            raise create_unknown_name_error("model", name, adeck_models)
    # A lead that the a-deck models lack must not be scored on storms that they never forecast.
    has_adeck_forecast = np.any([sample.has_prediction(name) for name in adeck_models], axis=0)
    if has_adeck_forecast.any():
        storm_index = sample.rows["storm_index"]
        sample = sample.select_rows(storm_index.isin(storm_index[has_adeck_forecast]))

    rng = np.random.default_rng(seed)
    records = []
    for lead_h in np.intersect1d(sample.rows["lead_h"], OUTLOOK_LEADS_H):
        lead_sample = sample.select_rows(sample.rows["lead_h"] == lead_h)
        coverage = pd.DataFrame({name: lead_sample.has_prediction(name) for name in lead_sample.predictions})
        coverage = coverage.where(coverage[sample.primary_predictor], False, axis=0)
        selected_adeck_models = map(str.upper, models) if models else _select_models(coverage[adeck_models])
        candidates = dict.fromkeys([*local_models, *selected_adeck_models])
        scored_models = [name for name in candidates if coverage[name].any()]
        is_shared = coverage[scored_models].all(axis=1)
        if scored_models and is_shared.any():
            scores = _score_models(lead_sample.select_rows(is_shared), scored_models, rng)
            records += [{"lead_h": lead_h} | model_scores for model_scores in scores]
    return pd.DataFrame(records)


def pivot_by_model(leads: pd.DataFrame, column: str = "error_km") -> pd.DataFrame:
    """Reshape one `column` of `leads`, from `build_lead_table`, to a row per model and a column per lead."""
    table = leads.pivot(index="model", columns="lead_h", values=column).reindex(leads["model"].unique())
    return table.rename(columns="{} h".format).rename_axis(columns=None).reset_index()


def _select_models(coverage: pd.DataFrame) -> list[str]:
    """Select priority models that keep 80% of the first model's cases, and others that lose no case."""
    case_counts = coverage.sum()
    available = sorted(case_counts.index[case_counts > 0], key=lambda name: -case_counts[name])
    candidates = [name for name in _PRIORITY_MODELS if name in available]
    candidates += [name for name in available if name not in _PRIORITY_MODELS]
    selected: list[str] = []
    is_shared = np.ones(len(coverage), bool)
    for name in candidates:
        if name in _PRIORITY_MODELS or not selected:
            min_case_count = _MIN_SHARED_CASE_FRACTION * case_counts[candidates[0]]
        else:
            min_case_count = is_shared.sum()
        is_still_shared = is_shared & coverage[name].to_numpy()
        if is_still_shared.sum() >= min_case_count:
            selected.append(name)
            is_shared = is_still_shared
    return selected


def _score_models(
    sample: VerificationSample, models: Sequence[str], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Yield each model's scores. The bootstrap resamples whole storms, whose cases are correlated."""
    storms, row_storm = np.unique(sample.rows["storm_index"], return_inverse=True)
    storm_count = len(storms)
    storm_weights = rng.multinomial(
        storm_count, np.full(storm_count, 1 / storm_count), _BOOTSTRAP_SAMPLE_COUNT
    )
    storm_weights = storm_weights.astype(float)

    def compute_bootstrap_means(error_km: pd.Series) -> FloatArray:
        if storm_count < _MIN_BOOTSTRAP_STORM_COUNT:
            return np.full(_BOOTSTRAP_SAMPLE_COUNT, np.nan)
        totals_km = storm_weights @ np.bincount(row_storm, error_km)
        return np.asarray(totals_km / (storm_weights @ np.bincount(row_storm)))

    errors_by_model = {model: sample.compute_errors(model) for model in models}
    mean_km = {model: errors["error_km"].mean() for model, errors in errors_by_model.items()}
    bootstrap_km = {
        model: compute_bootstrap_means(errors["error_km"]) for model, errors in errors_by_model.items()
    }

    def build_skill_columns(prefix: str, model: str, reference: str) -> dict[str, float]:
        bootstrap_skill_pct = _compute_skill_pct(bootstrap_km[model], bootstrap_km[reference])
        low_pct, high_pct = np.percentile(bootstrap_skill_pct, _INTERVAL_PERCENTILES)
        skill_pct = _compute_skill_pct(mean_km[model], mean_km[reference])
        return {f"{prefix}_pct": skill_pct, f"{prefix}_low_pct": low_pct, f"{prefix}_high_pct": high_pct}

    for model, errors in errors_by_model.items():
        low_km, high_km = np.percentile(bootstrap_km[model], _INTERVAL_PERCENTILES)
        yield {
            "model": model,
            "cases": len(errors),
            "storms": storm_count,
            "error_km": mean_km[model],
            "error_low_km": low_km,
            "error_high_km": high_km,
            "along_km": errors["along_km"].abs().mean(),
            "cross_km": errors["cross_km"].abs().mean(),
            "along_bias_km": errors["along_km"].mean(),
            "cross_bias_km": errors["cross_km"].mean(),
            **build_skill_columns("skill", model, reference=OUTLOOK_BASELINE),
            **build_skill_columns("predictor_skill", sample.primary_predictor, reference=model),
            "wind_error_kt": errors["wind_error_kt"].mean(skipna=False),
            "in_cone": errors["in_cone"].mean(),
        }


def _compute_skill_pct(error_km: Any, reference_error_km: Any) -> Any:
    return 100 * (1 - error_km / np.maximum(reference_error_km, 1e-9))
