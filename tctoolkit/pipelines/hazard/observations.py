"""Reading of the winds that were measured in one storm."""

import pandas as pd

from tctoolkit.pipelines.hazard.scope import ELEVATION_RANGE, SiteSource
from tctoolkit.reading import read_sites
from tctoolkit.runtime.errors import TctError
from tctoolkit.wind.quantities import WIND_UNITS, WindUnit
from tctoolkit.wind.surface import Averaging

_MAX_WIND_MS = 150


def read_observations(
    source: SiteSource, storm_id: str, averaging: Averaging, unit: WindUnit
) -> tuple[pd.DataFrame, str]:
    """Read a table of sites with the peak wind that each one measured.

    Parameters
    ----------
    source : path or DataFrame
        It has a position, and a column such as `gust_kt` for gusts or `wind_mph` for sustained winds. If it
        has a column `storm_id`, the rows of other storms are left out.
    storm_id : str
    averaging : {"1min", "10min", "3s"}
        The averaging period of the run.
    unit : WindUnit
        The unit of the run.

    Returns
    -------
    sites : DataFrame
    column : str
        The name of the column of `sites` that was added, with the observations in `unit`.
    """
    source_name = "observations" if isinstance(source, pd.DataFrame) else str(source)
    prefix = "gust" if averaging == "3s" else "wind"
    units_by_column = {f"{prefix}_{suffix}": source_unit for suffix, source_unit in WIND_UNITS.items()}
    ranges = {
        name: (0.0, _MAX_WIND_MS / source_unit.size_ms) for name, source_unit in units_by_column.items()
    }
    sites = read_sites(source, numeric_ranges=ranges | ELEVATION_RANGE)
    columns = [name for name in units_by_column if name in sites]
    if len(columns) != 1:
        hint = "" if columns or averaging == "3s" else "; to compare gusts, pass gust=True"
        raise TctError(
            f"{source_name}: it must have exactly one of the columns {', '.join(units_by_column)}{hint}"
        )
    for title in sites.filter(regex=r"(?i)^storm[ _-]?id$"):
        sites = sites[sites[title].astype(str).str.strip().str.casefold() == storm_id.casefold()]
    if not sites[columns[0]].notna().any():
        raise TctError(f"{source_name}: it has no {columns[0]} for storm {storm_id}")
    observed = sites[columns[0]] * units_by_column[columns[0]].size_ms / unit.size_ms
    observed_column = f"observed_{unit.suffix}"
    return sites.assign(**{observed_column: observed.round(2)}).reset_index(drop=True), observed_column
