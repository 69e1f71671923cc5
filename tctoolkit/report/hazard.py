"""The report of `tct hazard`."""

from collections.abc import Iterable

from tctoolkit.pipelines.hazard.exceedance import CONFIDENCE, MIN_EXCEEDANCES
from tctoolkit.pipelines.hazard.result import MAX_HISTORY_SITE_COUNT, WindHazard, format_site_label
from tctoolkit.report.hazard_curves import draw_hazard_curves
from tctoolkit.report.hazard_maps import draw_hazard_maps
from tctoolkit.report.hazard_storm import draw_storm_figures
from tctoolkit.report.page import ReportPage
from tctoolkit.tracks.climate import format_climate

_MAX_CURVE_COUNT = MAX_HISTORY_SITE_COUNT
_MAX_TABLE_ROW_COUNT = 20


def build_hazard_page(result: WindHazard, notes: Iterable[str]) -> ReportPage:
    """Build the report of `result`, with the run's warnings `notes` under its summary."""
    if result.storm is not None:
        return _build_storm_page(result, notes)
    location = "at the sites" if result.region is None else f"in {result.region.title}"
    figures = draw_hazard_maps(result)
    page = ReportPage(f"Wind hazard {location}", _format_summary(result), list(notes))
    scale_caption = "The maps share one colour scale. " if len(figures) > 1 else ""
    page.add_figures(*figures, caption=f"{scale_caption}A wind of 0 has no colour.")
    _add_site_section(page, result)
    _add_method_section(page, result)
    return page


def _build_storm_page(result: WindHazard, notes: Iterable[str]) -> ReportPage:
    assert result.storm is not None
    config = result.study
    max_speed = _format_speed(result.storm.wind.max(), result)
    summary = f"The highest {config.averaging} on this map is {max_speed}. {result.storm.describe_errors()}"
    page = ReportPage(f"The winds of {result.span}", summary.strip(), list(notes))
    caption = "The black line is the track of the center."
    if config.observed_column is not None:
        caption += " The circles are the observations, in the colours of the map."
    page.add_figures(*draw_storm_figures(result), caption=caption)
    _add_site_section(page, result)
    page.add_section("What the figures mean", _describe_winds(result))
    return page


def _format_summary(result: WindHazard) -> str:
    config, period = result.study, result.headline_period
    noun = "gust" if config.averaging_period == "3s" else "wind"
    basis = f"That is the {config.averaging}, from {result.span}. {format_climate(config.climate)}".strip()
    if period is None or result.sites is None:
        subject = noun if period is None else f"{period:,}-year {noun} on this map"
        return f"The strongest {subject} is {_format_speed(result.get_wind(period).max(), result)}. {basis}"
    winds, names = result.sites[result.headline_column], result.sites["site"]
    extreme_rows = sorted(result.sample_site_rows(2).tolist(), key=lambda row: -winds[row])
    extremes = [
        f"{_format_speed(winds[row], result)} at {format_site_label(names[row])}" for row in extreme_rows
    ]
    if len(winds) > _MAX_CURVE_COUNT:
        basis = f"The median of the {len(winds):,} sites is {_format_speed(winds.median(), result)}. {basis}"
    return f"The {period:,}-year {noun} is {' and '.join(extremes)}. {basis}"


def _format_speed(wind: float, result: WindHazard) -> str:
    return f"{wind:.0f} {result.study.unit.label}" if wind else "less than a gale"


def _add_site_section(page: ReportPage, result: WindHazard) -> None:
    site_count = 0 if result.sites is None else len(result.sites)

    def describe_sample(sample_size: int) -> str:
        if site_count <= sample_size:
            return ""
        return f"{sample_size} of the {site_count:,} sites, evenly ranked by wind; sites.csv has all. "

    page.add_section(result.summary_title)
    table = result.build_summary(_MAX_TABLE_ROW_COUNT)
    table = table.rename(columns=lambda name: name.replace(" ", "\N{NO-BREAK SPACE}"))
    page.add_table(table, f"{describe_sample(_MAX_TABLE_ROW_COUNT)}Winds are in {result.study.unit.label}.")
    if not site_count or not result.periods:
        return
    caption = describe_sample(_MAX_CURVE_COUNT)
    caption += f"The shading is the {CONFIDENCE:.0%} band for a record of this length."
    if result.history is None:
        caption += " The dots are the strongest storms, each at the record's length divided by its rank."
    else:
        caption += (
            f" The dots are the storms of {result.history.span}, under the same wind model. If those seasons"
            f" had the catalogue's climate, each dot has a {CONFIDENCE:.0%} chance of lying between"
            " the dashes."
        )
    page.add_figures(*draw_hazard_curves(result, result.sample_site_rows(_MAX_CURVE_COUNT)), caption=caption)


def _add_method_section(page: ReportPage, result: WindHazard) -> None:
    exceedance = result.exceedance
    page.add_section(
        "What the figures mean",
        "The wind of a return period is reached on average once in that many years. A period is given"
        f" only if the record is at least {MIN_EXCEEDANCES} times as long. The bands leave out the errors of"
        " the tracks and of the wind model.",
    )
    counts = f"Storms: {exceedance.storm_count:,}, with gales from {exceedance.affecting_storm_count:,}."
    page.add_text(f"{counts} {_describe_winds(result)}")


def _describe_winds(result: WindHazard) -> str:
    config = result.study
    return (
        f"Wind model: {config.wind_model}. Averaging: {config.averaging}. Surface: {config.exposure}."
        f" A wind of 0 means that {config.threshold_description}."
    )
