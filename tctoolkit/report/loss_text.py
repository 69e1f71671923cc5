"""The sentences and tables of a loss result that the terminal and the report share."""

import pandas as pd

from tctoolkit.pipelines.loss.result import (
    PERSPECTIVE_LABELS,
    UNMODELLED_PERILS,
    LossResult,
    abbreviate_amount,
)
from tctoolkit.tracks.climate import format_climate


def describe_portfolio(result: LossResult) -> str:
    """State the size of the portfolio and the storms that it was run against."""
    summary = result.summary
    noun = "location" if summary["location_count"] == 1 else "locations"
    text = (
        f"{summary['location_count']:,} {noun} with a value of {result.format_amount(summary['total_value'])}"
    )
    if result.config.record_kind == "storm":
        return f"{text}, in {result.config.span}."
    storm_count, event_count = summary["storm_count"], summary["event_count"]
    return f"{text}. Storms in {result.config.span}: {storm_count:,}, with a loss from {event_count:,}."


def describe_model(result: LossResult) -> list[str]:
    """State the climate, the damage curves, their wind, any layers, and the perils that are left out."""
    config = result.config
    layers = {"Event layer": config.event_layer, "Annual layer": config.annual_layer}
    sentences = [
        format_climate(config.climate),
        f"Vulnerability: {config.vulnerability_description}.",
        f"Wind: {config.wind.wind_model}, {config.wind_description}.",
        *(f"{label}: {layer}." for label, layer in layers.items() if layer),
        UNMODELLED_PERILS,
    ]
    return list(filter(None, sentences))


def build_period_table(result: LossResult) -> pd.DataFrame:
    """Tabulate each perspective's OEP, and the gross loss's interval, AEP and tail value at risk, as text."""
    curves = result.exceedance

    def format_column(name: str) -> list[str]:
        return ["–" if pd.isna(amount) else abbreviate_amount(amount) for amount in curves[name]]

    bounds = zip(format_column("oep_gross_low"), format_column("oep_gross_high"), strict=True)
    return pd.DataFrame(
        {
            "Years": curves["return_period"],
            **{
                f"{PERSPECTIVE_LABELS[name]} OEP": format_column(f"oep_{name}")
                for name in result.perspectives
            },
            "Gross OEP, 90% interval": [
                f"{low} or more" if high == "–" else f"{low} to {high}" for low, high in bounds
            ],
            "Gross AEP": format_column("aep_gross"),
            "Gross AEP TVaR": format_column("aep_gross_tvar"),
        }
    )
