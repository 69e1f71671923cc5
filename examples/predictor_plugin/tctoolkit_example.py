"""A third-party predictor. Install this directory with pip, then run `tct run track --predictor example`."""

from dataclasses import dataclass

import numpy as np

from tctoolkit import hookimpl, setting
from tctoolkit.geo import offset_km


@dataclass(frozen=True)
class MeanMotion:
    """Extrapolates the mean velocity over the latest fixes."""

    fixes: int = setting(3, "The number of fixes to average over.", ge=2)

    def predict(self, cases, lead_h):
        history = cases.recent(self.fixes)
        east_km, north_km = offset_km(
            cases.lat, cases.lon, history.lat[history.first], history.lon[history.first]
        )
        span_h = (history.time[history.last] - history.time[history.first]) / np.timedelta64(1, "h")
        span_count = cases.hours_from_fix(lead_h) / np.where(span_h > 0, span_h, np.inf)[:, None]
        return cases.moved(-east_km[:, None] * span_count, -north_km[:, None] * span_count)


@hookimpl
def register_plugins(register):
    register("predictor", "example", MeanMotion)
