"""The result of a hazard calculation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tctoolkit.geo.grid import Grid
from tctoolkit.geo.regions import Region
from tctoolkit.pipelines.hazard.counting import count_exceedances
from tctoolkit.pipelines.hazard.exceedance import Exceedance, list_supported_periods
from tctoolkit.pipelines.hazard.outputs import (
    WindMaps,
    build_coordinates,
    build_file_attributes,
    build_site_table,
    build_wind_maps,
)
from tctoolkit.pipelines.hazard.record import build_observed_record
from tctoolkit.pipelines.hazard.storm_footprint import StormFootprint
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks.bundled import load_bundled_tracks
from tctoolkit.wind.config import HazardConfig, combine_points
from tctoolkit.wind.footprints import WindCalculator
from tctoolkit.wind.points import Points
from tctoolkit.wind.track_preparation import has_intensity

if TYPE_CHECKING:
    import xarray as xr

MAX_HISTORY_SITE_COUNT = 6

_HEADLINE_PERIOD = 100
_MAX_LABEL_LENGTH = 28
_MAX_HISTORY_CELL_COUNT = 50_000


def format_site_label(site: object) -> str:
    """Shorten a site's name for a sentence or a label, where a bare number would read as a year."""
    name = " ".join(str(site).split())
    if len(name) > _MAX_LABEL_LENGTH:
        name = f"{name[:_MAX_LABEL_LENGTH]}…"
    return f"site {name}" if name.isdecimal() else name


@dataclass(frozen=True, eq=False, repr=False)
class WindHazard:
    """The winds of a hazard calculation, as counts, tables and maps.

    Attributes
    ----------
    exceedance : Exceedance
        The counts of storms by point and wind, which give the wind of any return period.
    study : HazardConfig
        The points, the years and the meaning of the winds.
    region : Region or None
        The region of the maps.
    span : str
        The years in words.
    paths : list of Path
        The files that were written.
    storm : StormFootprint or None
        The winds of the storm, if a single one was selected.
    """

    exceedance: Exceedance
    study: HazardConfig
    region: Region | None
    span: str
    paths: list[Path] = field(default_factory=list)
    storm: StormFootprint | None = None
    _create_history_calculator: Callable[[Points], WindCalculator] | None = None

    def __repr__(self) -> str:
        point_count, storm_count = len(self.study.points), self.exceedance.storm_count
        return f"<{type(self).__name__}: {point_count:,} points, {storm_count:,} storms in {self.span}>"

    @cached_property
    def sites(self) -> pd.DataFrame | None:
        """A row per site: `wind_100y_ms`, `wind_100y_low_ms` and so on, or `wind_peak_ms` under 30 years."""
        return build_site_table(self.study, self.exceedance, None if self.storm is None else self.storm.wind)

    @cached_property
    def map_arrays(self) -> WindMaps | None:
        """The content of `maps` as plain arrays."""
        return build_wind_maps(self.study, self.exceedance)

    @cached_property
    def maps(self) -> xr.Dataset | None:
        """`wind(return_period, lat, lon)`, or `wind(lat, lon)` of a single storm, in `study.unit`.

        It is None with no region, or if the record supports no return period.
        """
        import xarray as xr

        config = self.study
        if self.storm is not None and config.grid is not None:
            wind = (("lat", "lon"), config.reshape_to_grid(self.storm.wind), config.output_attributes)
            return xr.Dataset({**build_coordinates(config.grid), "wind": wind})
        if self.map_arrays is None:
            return None
        dataset = xr.Dataset(self.map_arrays.variables, attrs=build_file_attributes(self.study))
        return dataset.set_coords("crs")

    @cached_property
    def history(self) -> WindHazard | None:
        """The hazard of the bundled best tracks under the same wind model, computed on first use.

        It covers the sites of `sample_site_rows(6)`, and the grid thinned to at most about 50,000 cells.
        It is None if the tracks were themselves an observed record, or support no return period.
        """
        if self._create_history_calculator is None or not self.periods:
            return None
        grid, sites = self.study.grid, self.study.sites
        if grid is not None:
            step = int(np.ceil(np.sqrt(grid.cell_count / _MAX_HISTORY_CELL_COUNT)))
            grid = Grid(grid.lat[::step], grid.lon[::step], grid.resolution_deg * step)
        if sites is not None:
            sites = sites.iloc[self.sample_site_rows(MAX_HISTORY_SITE_COUNT)]
        points, tracks = combine_points(grid, sites), load_bundled_tracks()
        record = build_observed_record(tracks.select(has_intensity(tracks)), points.box)
        config = replace(
            self.study,
            grid=grid,
            sites=sites,
            points=points,
            years=record.years,
            periods=tuple(list_supported_periods(record.years)),
            uncovered_cells=np.empty(0, np.int64),
            climate={},
        )
        exceedance = count_exceedances(record, self._create_history_calculator(points))
        return WindHazard(exceedance, config, self.region, record.span)

    @property
    def periods(self) -> list[int]:
        """The return periods, in years, of the outputs."""
        return list(self.study.periods)

    @property
    def headline_period(self) -> int | None:
        """The longest period up to 100 years, or else the shortest period."""
        short_periods = [period for period in self.periods if period <= _HEADLINE_PERIOD]
        return max(short_periods, default=min(self.periods, default=None))

    @property
    def headline_column(self) -> str:
        """The column of `sites` for `headline_period`."""
        return (
            self.study.peak_column
            if self.headline_period is None
            else self.study.format_wind_column(self.headline_period)
        )

    @property
    def summary_title(self) -> str:
        """The title for the table of `build_summary`."""
        if self.storm is not None:
            return "Peak wind"
        return "Wind by return period" if self.periods else "The strongest wind of any storm"

    def get_wind(self, period: int | None) -> FloatArray:
        """Return the wind of a return period, or for None the peak, in `study.unit` with shape (point,)."""
        if self.storm is not None:
            return self.storm.wind
        wind_ms = self.exceedance.get_ranked_wind([1]) if period is None else self.exceedance.wind([period])
        return self.study.convert_wind(wind_ms[0])

    def sample_site_rows(self, max_count: int) -> IntArray:
        """Return all rows of `sites` or, beyond `max_count`, evenly ranked ones, by descending wind."""
        if self.sites is None:
            return np.empty(0, np.int64)
        if len(self.sites) <= max_count:
            return np.arange(len(self.sites))
        ranked_rows = np.argsort(-self.sites[self.headline_column].to_numpy(), kind="stable")
        return np.take(ranked_rows, np.linspace(0, len(ranked_rows) - 1, max_count).round().astype(int))

    def build_summary(self, max_site_count: int) -> pd.DataFrame:
        """Tabulate the winds by return period, at up to `max_site_count` sites and the map's peak."""
        columns = {f"{period:,} y": self.study.format_wind_column(period) for period in self.periods}
        columns = columns or {"peak": self.study.peak_column}
        rows = []
        if self.sites is not None:
            sample = self.sites.iloc[self.sample_site_rows(max_site_count)]
            if self.study.observed_column is not None:
                columns["observed"] = self.study.observed_column
            sample = sample.assign(site=sample["site"].map(format_site_label))
            rows += sample[["site", *columns.values()]].to_numpy().tolist()
        if self.map_arrays is not None:
            rows.append(["map maximum", *np.nanmax(self.map_arrays.wind, axis=(1, 2)).tolist()])
        elif self.study.grid is not None:
            peak = self.get_wind(None)[: self.study.cell_count].max()
            rows.append(["map maximum", peak, *[np.nan] * (len(columns) - 1)])
        return pd.DataFrame(rows, columns=["location", *columns])
