"""Pairs the forecasts of a run with the truth, and runs the baselines on the same cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.geo.land import is_land
from tctoolkit.interfaces.cases import Positions
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.pipelines.forecast.forecasts import Forecasts, predict_in_batches
from tctoolkit.pipelines.forecast.inputs import ForecastInputs
from tctoolkit.pipelines.verification.sample import (
    BASELINES,
    MIN_OUTLOOK_LEAD_H,
    OUTLOOK_BASELINE,
    OUTLOOK_LEADS_H,
    VerificationSample,
)
from tctoolkit.runtime.arrays import HOUR, FloatArray, IntArray
from tctoolkit.settings import Settings

_CYCLE_INTERVAL = 6 * HOUR


def build_verification_sample(
    forecasts_by_predictor: Mapping[str, Forecasts], inputs: ForecastInputs, settings: Settings | None
) -> VerificationSample:
    """Collect the predictions of every predictor, baseline and a-deck model where the truth is known.

    Parameters
    ----------
    forecasts_by_predictor
        Forecasts with the same cases and leads, by predictor name.
    inputs
        The inputs of the run.
    settings
        Plugin settings, by plugin name.
    """
    forecasts = next(iter(forecasts_by_predictor.values()))
    rows = _select_verifiable_rows(forecasts, inputs)
    case_index, lead_index = rows["case_index"].to_numpy(), rows["lead_index"].to_numpy()
    predictions = {
        name: _take_positions(predictor_forecasts.positions, case_index, lead_index)
        for name, predictor_forecasts in forecasts_by_predictor.items()
    }
    baselines = [*BASELINES, OUTLOOK_BASELINE] if forecasts.lead_h[-1] >= MIN_OUTLOOK_LEAD_H else BASELINES
    for name in baselines:
        if len(rows) and name not in predictions:
            predictions[name] = _run_baseline(name, forecasts, case_index, lead_index, settings)

    row_keys = rows[["storm_index", "init_time", "lead_h"]].reset_index(names="row")
    for model, model_rows in row_keys.merge(inputs.adeck.forecasts).groupby("model"):
        aligned = model_rows.set_index("row")[["lat", "lon", "wind_kt"]].reindex(rows.index)
        predictions.setdefault(str(model), {name: aligned[name].to_numpy(float) for name in aligned.columns})
    return VerificationSample(rows, list(forecasts_by_predictor), baselines, predictions)


def _run_baseline(
    name: str, forecasts: Forecasts, case_index: IntArray, lead_index: IntArray, settings: Settings | None
) -> dict[str, FloatArray]:
    """Forecast only the cases and leads that are verified."""
    unique_cases, case_inverse = np.unique(case_index, return_inverse=True)
    unique_leads, lead_inverse = np.unique(lead_index, return_inverse=True)
    baseline = Forecaster(name, registry.create_plugin("predictor", name, settings))
    positions = predict_in_batches(
        baseline, forecasts.cases.select(unique_cases), forecasts.lead_h[unique_leads]
    )
    return _take_positions(positions, case_inverse, lead_inverse)


def _take_positions(
    positions: Positions, case_index: IntArray, lead_index: IntArray
) -> dict[str, FloatArray]:
    return {name: values[case_index, lead_index] for name, values in positions.to_dict().items()}


def _select_verifiable_rows(forecasts: Forecasts, inputs: ForecastInputs) -> pd.DataFrame:
    """Return `VerificationSample.rows`: leads under 12 hours with a truth, and longer ones by NHC rules."""
    cases, lead_h, truth = forecasts.cases, forecasts.lead_h, inputs.truth
    # The NHC verifies from 00, 06, 12 or 18 UTC to a reported fix, if the storm is tropical at both times.
    is_synoptic = (cases.init_time - np.datetime64(0, "s")) % _CYCLE_INTERVAL == np.timedelta64(0, "s")
    starts_tropical = truth.interpolate_at(cases.storm_index, cases.init_time)["tropical"].to_numpy()
    is_nhc_forecast = (is_synoptic & starts_tropical)[:, None] & np.isin(lead_h, OUTLOOK_LEADS_H)
    is_short_lead = lead_h < MIN_OUTLOOK_LEAD_H
    case_index, lead_index = np.nonzero(forecasts.is_requested & (is_short_lead | is_nhc_forecast))

    storm_index = cases.storm_index[case_index]
    rows = truth.interpolate_at(storm_index, forecasts.compute_valid_time(case_index, lead_index)).assign(
        case_index=case_index,
        lead_index=lead_index,
        storm_index=storm_index,
        storm_id=pd.Categorical(cases.storm_id).take(case_index),
        season=inputs.tracks.season[storm_index],
        init_time=cases.init_time[case_index],
        lead_h=lead_h.astype(int)[lead_index],
        followed=forecasts.is_followed[case_index],
    )
    if forecasts.faults is not None:
        rows["damaged"] = forecasts.faults[case_index] != ""
    rows = rows[rows["lat"].notna() & (is_short_lead[lead_index] | (rows["reported"] & rows["tropical"]))]
    return rows.assign(land=is_land(rows["lat"].to_numpy(), rows["lon"].to_numpy())).reset_index(drop=True)
