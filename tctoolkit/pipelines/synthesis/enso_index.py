"""Reading a user's ENSO index."""

from os import PathLike

import numpy as np
import pandas as pd

from tctoolkit.pipelines.synthesis.enso import EL_NINO, LA_NINA, NEUTRAL, EnsoRecord, parse_phase
from tctoolkit.reading import Table, read_table
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.errors import TctError

_THRESHOLD = 0.5
_MAX_ABSOLUTE_INDEX = 8.0
# Three-month periods as NOAA abbreviates them, in the order of their middle months.
_PERIOD_NAMES = ("DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ")
_NORTHERN_PEAK_MONTH, _SOUTHERN_PEAK_MONTH = 9, 1


def read_enso_record(source: str | PathLike[str] | pd.DataFrame) -> EnsoRecord:
    """Read the ENSO phase of each season from a table.

    Parameters
    ----------
    source
        A table in one of these layouts. An index of +0.5 or more is El Niño, and -0.5 or less La Niña.

        - `season` or `year`, and `phase` or `index`: one row per cyclone season.
        - `year`, `month` and `index`: averaged over August-October in the north, and over
          December-February in the south.
        - `SEAS`, `YR` and `ANOM`: NOAA's Oceanic Niño Index, read at ASO and DJF.

    Returns
    -------
    EnsoRecord
    """
    table = read_table(source, required_columns=["season|year|yr"], name="enso_index")
    year_title = table.find_column("year", "yr", "season")
    index_title, phase_title = table.find_column("index", "anom", "oni"), table.find_column("phase", "enso")
    value_title = phase_title or index_title
    if year_title is None or value_title is None:
        raise table.context.create_error(
            f"an ENSO table needs a column phase or index; it has {', '.join(table.titles)}"
        )
    table = table.select_rows(~table.is_blank(value_title))
    years = _parse_integers(table, year_title, 1, 9999)
    if value_title == phase_title:
        _reject_duplicates(table, years)
        phases = dict(zip(years.tolist(), _parse_phases(table, value_title), strict=True))
        return EnsoRecord(phases, phases)

    index = table.parse_numbers(value_title)
    table.context.reject_rows(
        table.line_numbers[np.abs(index) > _MAX_ABSOLUTE_INDEX],
        f"{value_title} must be an anomaly within ±{_MAX_ABSOLUTE_INDEX:g}; leave missing values blank",
    )
    if period_title := table.find_column("seas"):
        periods = np.array([text.upper() for text in table.get_text(period_title)])
        table.context.reject_rows(
            table.line_numbers[~np.isin(periods, _PERIOD_NAMES)],
            f"{period_title} must be three months, such as ASO",
        )
        months, window = np.array([_PERIOD_NAMES.index(period) + 1 for period in periods]), 1
    elif month_title := table.find_column("month", "mon"):
        months, window = _parse_integers(table, month_title, 1, 12), 3
    else:
        _reject_duplicates(table, years)
        phases = _classify_seasons(years, index)
        return EnsoRecord(phases, phases)
    month_numbers = 12 * years + months - 1
    _reject_duplicates(table, month_numbers)
    northern, southern = (
        _classify_peak_period(pd.Series(index, month_numbers), month, window)
        for month in (_NORTHERN_PEAK_MONTH, _SOUTHERN_PEAK_MONTH)
    )
    return EnsoRecord(northern, southern)


def _classify_peak_period(monthly_index: pd.Series, month: int, window: int) -> dict[int, int]:
    """Classify each year by the mean of `window` months centered on `month`, if all of them are present."""
    centers = monthly_index.index[monthly_index.index % 12 == month - 1].to_numpy()
    means = np.mean(
        [monthly_index.reindex(centers + offset - window // 2) for offset in range(window)], axis=0
    )
    is_complete = ~np.isnan(means)
    return _classify_seasons(centers[is_complete] // 12, means[is_complete].round(6))


def _classify_seasons(seasons: IntArray, index: FloatArray) -> dict[int, int]:
    phases = np.select([index >= _THRESHOLD, index <= -_THRESHOLD], [EL_NINO, LA_NINA], NEUTRAL)
    return dict(zip(seasons.tolist(), phases.tolist(), strict=True))


def _parse_integers(table: Table, title: str, minimum: int, maximum: int) -> IntArray:
    values = table.parse_numbers(title)
    is_valid = (values >= minimum) & (values <= maximum) & (values == np.round(values))
    table.context.reject_rows(
        table.line_numbers[~is_valid], f"{title} must be an integer from {minimum} to {maximum}"
    )
    return values.astype(np.int64)


def _parse_phases(table: Table, title: str) -> list[int]:
    phases = []
    for line_number, text in zip(table.line_numbers.tolist(), table.get_text(title), strict=True):
        try:
            phases.append(parse_phase(text))
        except TctError as error:
            raise table.context.create_error(str(error), line_number) from None
    return phases


def _reject_duplicates(table: Table, keys: IntArray) -> None:
    table.context.reject_rows(table.line_numbers[pd.Index(keys).duplicated()], "this period occurs twice")
