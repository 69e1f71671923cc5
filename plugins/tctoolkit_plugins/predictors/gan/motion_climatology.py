"""How storms usually move at each latitude, from the world's best tracks up to 2008."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.runtime import FloatArray

_LATITUDES = (7, 17.5, 22.5, 27.5, 32.5, 37.5, 45)
_EAST_KMH = (-11.4, -8.7, -4.6, 0.8, 7.8, 18.0, 29.3)
_POLEWARD_KMH = (3.6, 6.0, 9.4, 12.0, 14.1, 18.6, 24.1)
_EQUATOR_TURN_KMH, _TURN_KMH_PER_DEGREE = 1.85, 0.095


@dataclass(frozen=True)
class MotionClimatology:
    """The motion of storms at one latitude."""

    velocity_kmh: FloatArray
    """The mean (east, poleward) velocity."""
    turn_kmh: float
    """The standard deviation of a slow storm's change of velocity in 3 hours, on each axis."""

    @classmethod
    def from_latitude(cls, lat: float) -> MotionClimatology:
        """Interpolate the climatology to `lat`, in either hemisphere."""
        velocity_kmh = [np.interp(abs(lat), _LATITUDES, speeds) for speeds in (_EAST_KMH, _POLEWARD_KMH)]
        return cls(np.array(velocity_kmh), float(np.hypot(_EQUATOR_TURN_KMH, _TURN_KMH_PER_DEGREE * lat)))
