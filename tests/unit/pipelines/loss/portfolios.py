"""Small portfolios under a storm whose wind is known exactly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import tctoolkit
from tctoolkit.interfaces import DamageCurves, WindDefinition
from tests.storms import make_storm

STORM = make_storm([25, 25.5], -80, wind_kt=100)


class LatitudeWind:
    """A wind in m/s that equals each point's latitude."""

    surface_description = "a test surface"

    def peak_wind(self, tracks, points):
        return np.tile(points.lat, (len(tracks), 1))


@dataclass(frozen=True)
class PercentDamage:
    """A mean damage in percent that is twice the wind in m/s."""

    variance_ratio: float = 0.0
    wind = WindDefinition(terrain=None, wind_model="latitude")
    description = "a test curve"

    def build_curves(self, locations):
        return DamageCurves([0, 50], [0, 1], variance_ratio=self.variance_ratio)


def make_locations(damage_ratio=0.5, **columns):
    """Create locations worth 1,000 with the given mean damage ratios. A column of None values is omitted."""
    columns = {
        "lat": 50 * np.asarray(damage_ratio),
        "lon": -80.0,
        "BuildingTIV": 1000.0,
        "AccNumber": "A",
    } | columns
    return make_table(**columns)


def make_table(**columns):
    columns = {name: values for name, values in columns.items() if values is not None}
    return pd.DataFrame(columns, index=range(max(np.size(values) for values in columns.values())))


def run_loss(exposure, accounts=None, variance_ratio=0.0, tracks=STORM, **options):
    """Run the test plugins. A dict of `accounts` holds the columns of account A."""
    tctoolkit.register("wind-model", "latitude", LatitudeWind)
    tctoolkit.register("vulnerability", "percent", PercentDamage)
    if isinstance(accounts, dict):
        accounts = make_table(**{"AccNumber": "A"} | accounts)
    settings = {"percent": {"variance_ratio": variance_ratio}}
    return tctoolkit.loss(
        tracks, exposure=exposure, accounts=accounts, vulnerability="percent", settings=settings, **options
    )


def compute_gross(exposure, accounts=None, **options):
    """Return the gross loss of each location."""
    return run_loss(exposure, accounts, **options).locations["aal_gross"].to_numpy()
