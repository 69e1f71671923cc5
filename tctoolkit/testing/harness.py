"""The plugin under test, and the sample storms that the checks use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tctoolkit.runtime.arrays import HOUR
from tctoolkit.runtime.errors import TctError
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks


class ConformanceError(TctError):
    """A plugin breaks a rule of its role."""


@dataclass(frozen=True)
class PluginUnderTest:
    """A constructed plugin, with the arguments of `check_plugin`."""

    role: str
    name: str
    plugin: Any
    settings: Settings | None
    sample_path: Path | None
    temporary_directory: Path

    def check_rule(self, condition: object, rule: str) -> None:
        """Raise `ConformanceError` if `condition` is false. `rule` completes "the plugin must ..."."""
        if not condition:
            raise ConformanceError(f"{self.role} {self.name!r} must {rule}")


def create_sample_tracks() -> Tracks:
    """Create two 100 kt storms with eight 3-hourly fixes: in the Gulf of Mexico, and southern across 180°."""
    steps = np.arange(8)
    start_times = np.array([["2005-09-01"], ["2006-02-01"]], "datetime64[s]")
    fixes = {
        "time": (start_times + 3 * HOUR * steps).ravel(),
        "lat": np.concatenate([24 + 0.2 * steps, -12 - 0.2 * steps]),
        "lon": np.concatenate([-87 - 0.4 * steps, 178.5 + 0.4 * steps]),
        "wind_kt": np.full(2 * len(steps), 100.0),
        "pressure_hpa": np.full(2 * len(steps), 950.0),
    }
    return Tracks.from_columns([len(steps)] * 2, {"storm_id": ["NORTH", "SOUTH"]}, fixes)
