"""Loss tables in the layout of Oasis LMF's Open Results Data (ORD)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tctoolkit.pipelines.loss.result import LossResult

# Oasis's file prefixes: ground-up loss, insured loss, and loss net of reinsurance.
_PREFIXES = {"ground_up": "gul", "gross": "il", "net": "ri"}
_SUMMARY_ID = 1
_SAMPLED_MEAN_TYPE, _SAMPLE_MEAN_CURVE = 2, 4
_CURVE_TYPES = {"oep_{}": 1, "oep_{}_tvar": 2, "aep_{}": 3, "aep_{}_tvar": 4}
_UNKNOWN_MOMENTS = ("SDLoss", "MaxLoss", "FootprintExposure", "MeanImpactedExposure", "MaxImpactedExposure")


def iterate_ord_tables(result: LossResult) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the file name and the content of each ORD table of the whole portfolio.

    The tables are the moment event losses (melt), the moment period losses (mplt), the exceedance curves
    (ept) and the average loss (palt). `EventId` is the storm's position in the record, from 1.
    """
    events, years = result.events, result.config.years
    event_id, time = events.index.to_numpy() + 1, events["time"].dt
    yield "event_ids.csv", pd.DataFrame({"EventId": event_id, "storm_id": events["storm_id"]})
    identifiers = {"SummaryId": _SUMMARY_ID, "SampleType": _SAMPLED_MEAN_TYPE}
    period_columns = {"Period": events["year"], "PeriodWeight": 1 / years, "EventId": event_id}
    period_columns |= {"Year": events.get("season", events["year"]), "Month": time.month, "Day": time.day}
    period_columns |= {"Hour": time.hour, "Minute": time.minute}
    for perspective, prefix in _PREFIXES.items():
        if perspective not in result.perspectives:
            continue
        stem, annual_losses = f"{prefix}_S{_SUMMARY_ID}", result.year_losses[f"{perspective}_loss"]
        moments = {"ChanceOfLoss": np.nan, "MeanLoss": events[f"{perspective}_loss"]}
        moments |= dict.fromkeys(_UNKNOWN_MOMENTS, np.nan)
        yield (
            f"{stem}_melt.csv",
            pd.DataFrame({"EventId": event_id, **identifiers, "EventRate": 1 / years, **moments}),
        )
        yield f"{stem}_mplt.csv", pd.DataFrame({**period_columns, **identifiers, **moments})
        yield (
            f"{stem}_palt.csv",
            pd.DataFrame([{**identifiers, "MeanLoss": annual_losses.mean(), "SDLoss": annual_losses.std()}]),
        )
        curves = result.exceedance[::-1]
        rows = [
            (_SUMMARY_ID, _SAMPLE_MEAN_CURVE, curve_type, period, loss)
            for template, curve_type in _CURVE_TYPES.items()
            for period, loss in zip(
                curves["return_period"], curves[template.format(perspective)], strict=True
            )
        ]
        yield (
            f"{stem}_ept.csv",
            pd.DataFrame(rows, columns=["SummaryId", "EPCalc", "EPType", "ReturnPeriod", "Loss"]),
        )
