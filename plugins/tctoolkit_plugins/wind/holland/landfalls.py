"""Insertion of a state at each landfall, so that interpolation does not start the inland decay at sea."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import is_land
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit.wind import Profiles

SEA_RATE = 0.15
"""Around a landfall, the rate of weakening at sea over that on land. From `scripts/fit_holland.py`."""

_SAMPLE_COUNT = 16


class LandfallSteps(NamedTuple):
    """The steps in which a storm makes landfall and weakens. Each field has shape (landfall,)."""

    rows: IntArray  # the step is from this row to the next
    distance_fraction: FloatArray  # of the step, at the coast
    change_fraction: FloatArray  # of the step's change in intensity and size, at the coast


def find_landfall_steps(profiles: Profiles, sea_rate: float = SEA_RATE) -> LandfallSteps:
    """Find the landfalls, where storms change `sea_rate` times as fast over the sea as over land."""
    lat, lon = profiles.lat, profiles.lon
    is_weakening = np.diff(profiles.peak_ms) < 0
    is_weakening[profiles.offsets[1:-1] - 1] = False
    rows = np.flatnonzero(is_weakening & ~is_land(lat[:-1], lon[:-1]))
    sample_fractions = (np.arange(_SAMPLE_COUNT)[:, None] + 0.5) / _SAMPLE_COUNT
    is_on_land = is_land(*(axis[rows] + sample_fractions * np.diff(axis)[rows] for axis in (lat, lon)))
    sea_sample_count = is_on_land.argmax(axis=0)
    has_landfall = sea_sample_count > 0
    sea_sample_count, is_on_land = sea_sample_count[has_landfall], is_on_land[:, has_landfall]
    change_fraction = sea_rate * sea_sample_count / np.where(is_on_land, 1, sea_rate).sum(axis=0)
    return LandfallSteps(rows[has_landfall], sea_sample_count / _SAMPLE_COUNT, change_fraction)


def insert_landfall_states(profiles: Profiles) -> Profiles:
    """Add a row at the coast to each step in which a storm makes landfall and weakens."""
    rows, distance_fraction, change_fraction = find_landfall_steps(profiles)

    def insert_values(name: str, values: NDArray[Any]) -> NDArray[Any]:
        fraction = distance_fraction if name in ("lat", "lon") else change_fraction
        change = (values[rows + 1] - values[rows]).T * fraction
        return np.insert(values, rows + 1, values[rows] + change.T, axis=0)

    columns = {
        name: insert_values(name, values)
        for name, values in vars(profiles).items()
        if name != "offsets" and values is not None
    }
    return replace(profiles, offsets=profiles.offsets + np.searchsorted(rows, profiles.offsets), **columns)
