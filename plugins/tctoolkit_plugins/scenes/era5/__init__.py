"""The `era5` scene source: pressure-level fields of ECMWF's ERA5 reanalysis."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit import setting
from tctoolkit.files import get_source_name
from tctoolkit.runtime import limits
from tctoolkit.scene import FIELD_CHANNELS, Layer, create_deferred_layer
from tctoolkit_plugins.scenes.era5.cds import CdsRequest
from tctoolkit_plugins.scenes.era5.detection_fields import GRIB_FILTERS, build_detection_layer
from tctoolkit_plugins.scenes.era5.fields import LevelVariables, build_field_layer
from tctoolkit_plugins.scenes.era5.files import PRESSURE_LEVEL_FILTER, open_datasets

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import SceneQuery
    from tctoolkit.tracks import Tracks


@dataclass(frozen=True)
class Era5:
    """ERA5 vorticity, wind speed and height, from NetCDF, zip or GRIB files, or ordered with your CDS key."""

    level_hpa: int = setting(700, "the pressure level; the shipped weights expect 700", ge=1, le=1000)
    step_hours: int = setting(3, "the interval between the requested times", ge=1, le=3)
    _unpaired_winds: list[LevelVariables] = field(default_factory=list, init=False, repr=False, compare=False)
    _requested_storm_ids: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def read(self, source: Path | xr.Dataset) -> list[Layer] | None:
        """Open an ERA5 file or Dataset as layers of the fields at `level_hpa`; None if it is not ERA5."""
        grib_filters = [{**PRESSURE_LEVEL_FILTER, "level": self.level_hpa}]
        datasets = open_datasets(source, grib_filters) if isinstance(source, Path) else [source]
        source_name = get_source_name(source)
        candidates = [
            LevelVariables.from_dataset(dataset, self.level_hpa, source_name) for dataset in datasets
        ]
        levels = [self._pair_wind_components(level) for level in candidates if level is not None]
        if not levels:
            return None
        return [layer for layer in map(build_field_layer, levels) if layer is not None]

    def read_fields(self, source: Path | xr.Dataset) -> list[Layer]:
        """Open the sea level pressure and pressure-level fields of ERA5, or of a model with CF-like names."""
        datasets = open_datasets(source, GRIB_FILTERS) if isinstance(source, Path) else [source]
        layers = (build_detection_layer(dataset, get_source_name(source)) for dataset in datasets)
        return [layer for layer in layers if layer is not None]

    def layers(self, storm: Tracks, seed: int) -> list[Layer]:
        """Return a layer for `storm` that orders each month from the Climate Data Store on first use."""
        self._requested_storm_ids.add(storm.storm_id[0])
        limits.MAX_ERA5_STORMS.check_amount(
            len(self._requested_storm_ids), "reanalysis='era5' without storm or with too many seasons"
        )
        request = CdsRequest.from_storm(storm, self.level_hpa, self.step_hours)
        return [_create_remote_layer(request, FIELD_CHANNELS, self.read)]

    def query_layers(self, query: SceneQuery, seed: int) -> list[Layer]:
        """Return layers of the fields that storm detectors use, which order each month on first use."""
        surface_request, level_request = CdsRequest.from_query(query, self.step_hours)
        month_count = len(np.unique(surface_request.times.astype("datetime64[M]")))
        limits.MAX_ERA5_MONTHS.check_amount(month_count, "reanalysis='era5' from start to end")
        return [
            _create_remote_layer(surface_request, ("sea_level_pressure",), self.read_fields),
            _create_remote_layer(
                level_request, ("vorticity_850", "height_500", "height_300"), self.read_fields
            ),
        ]

    def _pair_wind_components(self, level: LevelVariables) -> LevelVariables:
        """Merge u or v with its counterpart from an earlier file, or store it for a later file."""
        if ("u" in level.arrays) == ("v" in level.arrays):
            return level
        for unpaired in self._unpaired_winds:
            if (merged := level.merge_wind_component(unpaired)) is not None:
                self._unpaired_winds.remove(unpaired)
                return merged
        self._unpaired_winds.append(level)
        return level


def _create_remote_layer(
    request: CdsRequest, channels: tuple[str, ...], read_file: Callable[[Path], list[Layer] | None]
) -> Layer:
    @cache
    def open_month(month: np.datetime64) -> list[Layer]:
        return read_file(request.download_month(month)) or []

    def fetch_layers(time: np.datetime64) -> list[Layer]:
        return open_month(time.astype("datetime64[M]"))

    return create_deferred_layer(
        request.times, channels, fetch_layers, covers=request.area.contains, source_name="era5"
    )
