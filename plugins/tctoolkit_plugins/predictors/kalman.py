"""The Kalman filter baseline, which uses no imagery."""

from dataclasses import dataclass

from tctoolkit import setting
from tctoolkit.interfaces import Cases, Positions
from tctoolkit.runtime import FloatArray
from tctoolkit_plugins.predictors._kalman_filter import DEFAULT_PROCESS_NOISE, KalmanState

_MAX_FIX_COUNT = 32


@dataclass(frozen=True)
class Kalman:
    """A constant-velocity Kalman filter that weights each fix by its position_error_km."""

    agility: float = setting(
        DEFAULT_PROCESS_NOISE, "The process noise: the growth of velocity variance, in (km/h)²/h.", gt=0
    )

    def predict(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Extrapolate the filtered state. See `tctoolkit.interfaces.Predictor.predict`."""
        state = KalmanState.from_tracks(cases.recent(_MAX_FIX_COUNT), process_noise=self.agility)
        predicted = state.predict_state(cases.hours_from_fix(lead_h).T)
        return Positions(predicted.lat.T, predicted.lon.T)
