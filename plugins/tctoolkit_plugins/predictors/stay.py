"""The stationary baseline."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.interfaces import Cases, Positions
from tctoolkit.runtime import FloatArray


@dataclass(frozen=True)
class Stay:
    """The storm stays at its latest fix."""

    def predict(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Repeat the latest fix at every lead. See `tctoolkit.interfaces.Predictor.predict`."""
        lat, lon = (np.repeat(degrees[:, None], len(lead_h), axis=1) for degrees in (cases.lat, cases.lon))
        return Positions(lat, lon)
