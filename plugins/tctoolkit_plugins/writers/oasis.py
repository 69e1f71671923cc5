"""Hazard as the model files of the Oasis Loss Modelling Framework."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow import csv

from tctoolkit import setting
from tctoolkit.files import name_write_errors, write_json
from tctoolkit.geo import Grid
from tctoolkit.runtime import IntArray, TctError
from tctoolkit.wind import Footprints, HazardConfig

_MAX_WIND_MS = 160
_COVERAGES = (1, 3)  # buildings and contents
_INTERVAL_TYPE = 1202  # as in PiWind, the framework's example model

TableColumns = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class OasisWriter:
    """Oasis LMF events, occurrences, footprints and their dictionaries, as CSV."""

    bin_ms: float = setting(1.0, "The width of an intensity bin, in m/s", ge=0.1, le=20)

    @contextmanager
    def open(self, directory: Path, config: HazardConfig) -> Iterator[Callable[[Footprints], None]]:
        """Write the dictionaries into `directory`, and yield a function that appends a batch of events."""
        if config.grid is None:
            raise TctError("format='oasis' needs a grid, whose cells are its areas: pass a region")
        bin_count = int(np.ceil(_MAX_WIND_MS / self.bin_ms))
        metadata = {
            "number_of_periods": config.years,
            "number_of_intensity_bins": bin_count,
            **config.attributes,
        }
        write_json(metadata, directory / "about.json")

        def append_table(name: str, table: TableColumns) -> None:
            path = directory / f"{name}.csv"
            with name_write_errors(path), path.open("ab") as file:
                if file.tell() == 0:
                    file.write(",".join(table).encode() + b"\n")
                options = csv.WriteOptions(include_header=False, quoting_style="none")
                csv.write_csv(pa.table(table), file, options)

        def append_footprints(footprints: Footprints) -> None:
            for name, table in self._build_event_tables(footprints, config.cell_count, bin_count).items():
                append_table(name, table)

        append_table("intensity_bin_dict", self._build_bin_table(bin_count))
        append_table("areaperil_dict", _build_area_table(config.grid, config.uncovered_cells))
        yield append_footprints

    def _build_bin_table(self, count: int) -> TableColumns:
        edges = self.bin_ms * np.arange(count + 1)
        return {
            "bin_index": np.arange(1, count + 1),
            "bin_from": edges[:-1].round(6),
            "bin_to": edges[1:].round(6),
            "interpolation": (edges[:-1] + self.bin_ms / 2).round(6),
            "interval_type": np.full(count, _INTERVAL_TYPE),
        }

    def _build_event_tables(
        self, footprints: Footprints, cell_count: int, bin_count: int
    ) -> dict[str, TableColumns]:
        """Build the rows of the storms that affect the grid. An event id is the storm's index plus 1."""
        is_on_grid = footprints.point_index < cell_count
        storm = footprints.storm_index[is_on_grid]
        events = np.flatnonzero(np.bincount(storm))
        first_id, year = footprints.first_storm_index + 1, footprints.year[events]
        day = footprints.time[events].astype("datetime64[D]")
        month = day.astype("datetime64[M]")
        return {
            "events": {"event_id": first_id + events},
            "occurrence": {
                "event_id": first_id + events,
                "period_no": year,
                "occ_year": year,
                "occ_month": month.astype(int) % 12 + 1,
                "occ_day": (day - month).astype(int) + 1,
            },
            "footprint": {
                "event_id": first_id + storm,
                "areaperil_id": footprints.point_index[is_on_grid] + 1,
                "intensity_bin_id": np.minimum(
                    (footprints.wind_ms[is_on_grid] / self.bin_ms).astype(int) + 1, bin_count
                ),
                "probability": np.ones(len(storm), int),
            },
        }


def _build_area_table(grid: Grid, uncovered_cells: IntArray) -> TableColumns:
    """Build a row per covered cell and coverage, and for each half of a cell that spans 180°."""
    lat, lon = (axis.ravel() for axis in np.meshgrid(grid.lat, grid.lon, indexing="ij"))
    half_cell_deg = grid.resolution_deg / 2
    lon_edges = lon[:, None, None] + np.array([0, -360, 360])[:, None] + [-half_cell_deg, half_cell_deg]
    lon_edges = lon_edges.clip(-180, 180).round(9)
    has_row = lon_edges[..., 0] < lon_edges[..., 1]
    has_row[uncovered_cells] = False
    cell, lon_shift = (index.repeat(len(_COVERAGES)) for index in np.nonzero(has_row))
    west, east = lon_edges[cell, lon_shift].T
    south, north = (lat[cell] - half_cell_deg).round(9), (lat[cell] + half_cell_deg).round(9)
    corners = [(west, south), (west, north), (east, south), (east, north)]
    return {
        "PERIL_ID": np.full(len(cell), "WTC"),
        "COVERAGE_TYPE": np.tile(_COVERAGES, len(cell) // len(_COVERAGES)),
        **{
            f"{axis}{number}": values
            for number, corner in enumerate(corners, 1)
            for axis, values in zip(("LON", "LAT"), corner, strict=True)
        },
        "AREA_PERIL_ID": cell + 1,
    }
