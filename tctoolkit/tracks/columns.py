"""The columnar data of storm tracks, which `Tracks` extends with its operations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo.box import Box
from tctoolkit.runtime.arrays import IntArray
from tctoolkit.tracks.climate import CLIMATE_TEMPLATES, ClimateMetadata

Columns = Mapping[str, NDArray[Any]]

METADATA_FIELDS = ("years", "complete_area", "region", "climate")
MISSING_VALUE_BY_DTYPE_KIND = {"f": np.nan, "O": "", "b": False}
STORM_COLUMNS = ("storm_id", "name", "season", "basin", "year", "enso")
"""Columns with one value per storm.

`basin` is the genesis basin, `year` counts simulated years from 1, and `enso` is the ENSO phase of that year.
"""


@dataclass(frozen=True, eq=False, repr=False)
class TrackColumns:
    """The fields of `Tracks`, which documents them. File layouts depend on this class alone."""

    offsets: IntArray
    storms: Columns
    fixes: Columns
    years: int | None = None
    complete_area: Box | None = None
    region: str | None = None
    climate: ClimateMetadata = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown_keys := self.climate.keys() - CLIMATE_TEMPLATES.keys():
            raise ValueError(f"climate key {min(unknown_keys)!r} is not one of {list(CLIMATE_TEMPLATES)}")
        for columns, expected_length in ((self.storms, len(self)), (self.fixes, self.offsets[-1])):
            for name, values in columns.items():
                if values.shape != (expected_length,):
                    raise ValueError(f"column {name!r} has shape {values.shape}, not ({expected_length},)")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> IntArray:
        """The number of fixes of each storm."""
        return np.diff(self.offsets)

    @cached_property
    def storm_index(self) -> IntArray:
        """The index of each fix's storm."""
        return np.repeat(np.arange(len(self)), self.sizes)
