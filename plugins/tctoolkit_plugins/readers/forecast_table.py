"""The reader of forecasts in a plain table: an a-deck saved as CSV, or the forecasts.csv of another run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from tctoolkit.geo import wrap_lon
from tctoolkit.reading import ANALYSIS_MODEL, VALID_RANGES, Rows, TrackFile, estimate_position_error_km
from tctoolkit_plugins.readers._parsing.cells import Cells, TextArray
from tctoolkit_plugins.readers._parsing.delimited import (
    Header,
    find_header,
    normalize_column_name,
    read_cells,
)
from tctoolkit_plugins.readers._parsing.times import TimeFormatSettings

_REQUIRED_COLUMNS = {"storm_id", "model", "init_time", "lead_h", "lat", "lon"}
_INTENSITY_COLUMNS = ("wind_kt", "pressure_hpa")
_COLUMN_SYNONYMS = {"init": "init_time", "predictor": "model"}


@dataclass(frozen=True)
class ForecastTableReader(TimeFormatSettings):
    """CSV with storm_id, model, init_time, lead_h, lat and lon. Model CARQ gives the real-time fixes."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        return _find_forecast_header(file) is not None

    def read(self, file: TrackFile) -> Iterator[Rows]:
        cells = _read_forecast_cells(file)
        cells = cells[(_get_model_names(cells) == ANALYSIS_MODEL) & (cells.parse_numbers("lead_h") == 0)]
        if not len(cells):
            raise file.context.create_error(
                "it has forecasts and no fixes: pass it as forecasts, not as tracks"
            )
        storm_index, ids = cells.factorize_labels("storm_id")
        fixes = {name: cells.parse_numbers(name) for name in _INTENSITY_COLUMNS} | {
            "time": self.parse_times(cells, "init_time", storm_index),
            "lat": cells.parse_degrees("lat", "latitude"),
            "lon": cells.parse_degrees("lon", "longitude"),
            "position_error_km": estimate_position_error_km(cells.parse_numbers("wind_kt"), real_time=True),
        }
        yield Rows(storm_index, {"storm_id": ids}, fixes, cells.line_numbers)

    def read_forecasts(self, file: TrackFile) -> pd.DataFrame:
        cells = _read_forecast_cells(file)
        storm_index, ids = cells.factorize_labels("storm_id")
        lat = cells.parse_degrees("lat", "latitude")
        lead_h, wind_kt = cells.parse_numbers("lead_h"), cells.parse_numbers("wind_kt")
        columns = {
            "storm_id": ids[storm_index],
            "model": _get_model_names(cells),
            "init_time": self.parse_times(cells, "init_time", storm_index),
            "lead_h": np.where((np.abs(lead_h) < 1000) & (lead_h == np.round(lead_h)), lead_h, np.nan),
            "lat": np.where(VALID_RANGES["lat"].is_outside(lat), np.nan, lat),
            "lon": wrap_lon(VALID_RANGES["lon"].mask_fill_values(cells.parse_degrees("lon", "longitude"))),
            "wind_kt": np.where(VALID_RANGES["wind_kt"].is_outside(wind_kt), np.nan, wind_kt),
        }
        return pd.DataFrame(columns).dropna(subset=list(_REQUIRED_COLUMNS))


def _get_model_names(cells: Cells) -> TextArray:
    return cells.get_text("model", lambda text: text.strip().upper())


def _normalize_titles(titles: Sequence[str]) -> list[str]:
    return [_COLUMN_SYNONYMS.get(key, key) for key in map(normalize_column_name, titles)]


def _find_forecast_header(file: TrackFile) -> Header | None:
    if "lead_h" not in normalize_column_name(file.head):
        return None
    return find_header(file, lambda titles: set(_normalize_titles(titles)) >= _REQUIRED_COLUMNS)


def _read_forecast_cells(file: TrackFile) -> Cells:
    file.check_fits_memory()
    header = _find_forecast_header(file) or Header([])
    used_keys = {*_REQUIRED_COLUMNS, *_INTENSITY_COLUMNS}
    column_indices = {
        key: index for index, key in enumerate(_normalize_titles(header.names)) if key in used_keys
    }
    numeric_keys = ("lead_h", "lat", "lon", *_INTENSITY_COLUMNS)
    return Cells.concatenate_blocks(list(read_cells(file, header, column_indices, numeric_keys)))
