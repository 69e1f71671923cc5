"""The linear extrapolation baseline."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.interfaces import Cases, Positions
from tctoolkit.runtime import HOUR, FloatArray


@dataclass(frozen=True)
class Linear:
    """Linear extrapolation of latitude and longitude from the last two fixes."""

    def predict(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Extrapolate each case. See `tctoolkit.interfaces.Predictor.predict`."""
        fixes = cases.recent(2)
        interval_h = (fixes.time[fixes.last] - fixes.time[fixes.first]) / HOUR
        # A case with one fix has no velocity, and stays at that fix.
        interval_count = cases.hours_from_fix(lead_h) / np.where(interval_h > 0, interval_h, np.inf)[:, None]
        lat, lon = (
            degrees[fixes.last, None] + interval_count * (degrees[fixes.last] - degrees[fixes.first])[:, None]
            for degrees in (fixes.lat, fixes.unwrapped_lon)
        )
        return Positions(np.clip(lat, -90, 90), lon)
