"""The HTML reports of `synth` and `validate`."""

import pandas as pd

from tctoolkit.pipelines.synthesis.catalogue import Catalogue
from tctoolkit.pipelines.synthesis.rates import REACH_RADIUS_KM
from tctoolkit.pipelines.validation.comparison import CatalogueComparison
from tctoolkit.pipelines.validation.density import PASSAGE_RADIUS_KM
from tctoolkit.pipelines.validation.holdout import HoldoutScores
from tctoolkit.pipelines.validation.scores import compute_band_coverage, describe_wins
from tctoolkit.report import catalogue_charts as charts
from tctoolkit.report import catalogue_maps as maps
from tctoolkit.report.page import ReportPage
from tctoolkit.tracks.climate import format_climate
from tctoolkit.tracks.seasons import format_seasons

_LABELS = {
    "long_term": "long-term mean",
    "density_error": "Track density",
    "hurricane_density_error": "Hurricane density",
    "peak_wind_distance_kt": "Peak wind (kt)",
    "lifetime_distance_h": "Lifetime (h)",
    "speed_distance_kmh": "Speed (km/h)",
    "landfall_error": "Landfalls",
    "hurricane_landfall_error": "Hurricane landfalls",
    "storms_per_year": "Storms a year",
    "hurricanes_per_year": "Hurricanes a year",
    "major_hurricanes_per_year": "Major ones a year",
    "mean_peak_kt": "Mean peak (kt)",
    "mean_lifetime_h": "Mean lifetime (h)",
    "mean_speed_kmh": "Mean speed (km/h)",
}
_MAX_PLOTTED_SEGMENT_COUNT = 30
_ERRORS_CAPTION = (
    "Lower is better. Densities and landfalls: the squared error as a fraction of the observed sum of "
    "squares. The others: the mean distance between the two distributions."
)


def build_synthesis_page(
    catalogue: Catalogue,
    rates: pd.DataFrame,
    enso_rates: pd.DataFrame,
    holdout: HoldoutScores,
    comparison: CatalogueComparison,
    notes: list[str],
) -> ReportPage:
    """Build the report of `synth`.

    Parameters
    ----------
    catalogue
        The catalogue's specification.
    rates, enso_rates, holdout, comparison
        The `rates`, `enso_rates`, `holdout` and `diagnostics` of the result.
    notes
        The run's warnings.

    Returns
    -------
    ReportPage
    """
    region_title = catalogue.scope.region.title
    storms, hurricanes, _ = rates.tail(3).itertuples()
    summary = (
        f"In {catalogue.years:,} simulated years, {storms.catalogue:.1f} storms a year reach {region_title} "
        f"at gale force, and {hurricanes.catalogue:.1f} at hurricane force. The record has "
        f"{storms.long_term:.1f} and {hurricanes.long_term:.1f}. {format_climate(catalogue.climate)}"
    )
    if holdout.errors is not None:
        summary += f" On held-out seasons, the method {describe_wins(holdout.errors)}."
    page = ReportPage(f"Synthetic storms for {region_title}", summary, notes)
    _add_rate_tables(page, rates, catalogue.climate["frequency_model"])
    page.add_table(
        enso_rates if enso_rates["basin"].nunique() > 1 else enso_rates.drop(columns="basin"),
        "Modelled storms a year in the whole basin in each ENSO phase, before any warming.",
    )
    page.add_section("Does it beat a replay of history?")
    page.add_text(holdout.description)
    if holdout.errors is not None:
        page.add_table(_apply_labels(holdout.errors), _ERRORS_CAPTION)
    page.add_section(
        "Beside the fitted seasons",
        f"The rest of this report compares {format_seasons(comparison.seasons)} with the catalogue's first "
        f"{comparison.simulated.years:,} years, whose climate may differ from the long-term mean.",
    )
    page.add_figures(
        charts.plot_annual_counts(comparison),
        charts.plot_monthly_counts(comparison),
        caption="Storms by year and month.",
    )
    _add_comparison(page, comparison)
    page.add_section("Genesis and the strongest storms")
    page.add_figures(
        *maps.plot_rate_maps("Genesis", comparison.genesis_density, comparison),
        caption="Where storms first reach gale force.",
    )
    for category in (2, 3, 5):
        caption = f"Storms that reach category {category}, darker where they have that strength."
        page.add_figures(*maps.plot_category_tracks(comparison, category), caption=caption)
    return page


def build_validation_page(
    errors: pd.DataFrame, description: str, comparison: CatalogueComparison, notes: list[str]
) -> ReportPage:
    """Build the report of `validate`.

    Parameters
    ----------
    errors, description, comparison
        The `errors`, `comparison` and `diagnostics` of the result.
    notes
        The run's warnings.

    Returns
    -------
    ReportPage
    """
    simulated = comparison.simulated
    summary = (
        f"The catalogue {describe_wins(errors)}. {description} {format_climate(simulated.tracks.climate)}"
    )
    page = ReportPage(f"A catalogue against history: {simulated.region.title}", summary.strip(), notes)
    page.add_table(_apply_labels(errors), _ERRORS_CAPTION)
    page.add_section("Beside the observed seasons", f"{simulated.years:,} years of the catalogue are scored.")
    _add_comparison(page, comparison)
    return page


def _add_rate_tables(page: ReportPage, rates: pd.DataFrame, frequency_model: str) -> None:
    """Add one table for the region, then one for each basin."""
    for title, rows in reversed(list(rates.groupby("place", sort=False))):
        table = rows.drop(columns="place").dropna(axis=1, how="all")
        if "forecast" in table:
            explanation = f"Classes are by lifetime peak wind. The forecast is by {frequency_model}."
        else:
            explanation = (
                f"Classes are by the maximum wind while the center is within {REACH_RADIUS_KM:g} km."
            )
        page.add_table(_apply_labels(table), f"Storms a year: {title}. {explanation}")


def _add_comparison(page: ReportPage, comparison: CatalogueComparison) -> None:
    page.add_table(
        _apply_labels(comparison.statistics), "Storms with gales in the area, by their strongest wind there."
    )
    page.add_figures(
        *charts.plot_distributions(comparison), caption="Lifetimes run from the first gale to the last."
    )
    page.add_figures(
        *maps.plot_rate_maps("Track density", comparison.track_density, comparison),
        caption="Track density: storms that cross each 2° cell with gales.",
    )
    page.add_figures(
        *maps.plot_rate_maps("Hurricanes", comparison.hurricane_frequency, comparison),
        caption=f"Annual frequency: centers that pass within {PASSAGE_RADIUS_KM:g} km at hurricane force.",
    )
    if len(comparison.landfalls):
        _add_landfalls(page, comparison)


def _add_landfalls(page: ReportPage, comparison: CatalogueComparison) -> None:
    landfalls, coastline = comparison.landfalls, comparison.scorer.coastline
    page.add_section(
        "Landfalls along the coast",
        f"If the catalogue were right, the rate in {comparison.observed.years} seasons would lie inside the "
        f"band at least 9 times in 10. It does for {compute_band_coverage(landfalls):.0%} of the rates, on "
        f"coastline segments of about {coastline.segment_km:g} km.",
    )
    total_rates = landfalls.groupby("stretch")[["catalogue", "observed"]].sum().sum(axis=1)
    plotted = landfalls[landfalls["stretch"].isin(total_rates.nlargest(_MAX_PLOTTED_SEGMENT_COUNT).index)]
    figures = [
        charts.plot_landfall_rates(rows, str(name)) for name, rows in plotted.groupby("class", sort=False)
    ]
    page.add_figures(*figures, caption="The segments with the most landfalls, in order along each coast.")
    page.add_figures(maps.plot_segments(coastline, plotted), caption="The position of each segment.")


def _apply_labels(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=_LABELS).replace({table.columns[0]: _LABELS})
