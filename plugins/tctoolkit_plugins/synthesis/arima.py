"""HurriCast's frequency model, shrunk toward the long-term mean according to its hindcast skill."""

import warnings
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeInt

from tctoolkit import TctError, setting
from tctoolkit.interfaces import Climate
from tctoolkit.runtime import FloatArray, IntArray

_MIN_SEASON_COUNT = 15
_MAX_RATE_RATIO = 2.0
_MEMORY_SEASONS = 10
_MIN_VERIFYING_SEASON_COUNT = 3
# Candidate ratios of the variance of the level's annual step to that of a count about the level.
_SIGNAL_TO_NOISE_RATIOS = np.append(0, np.geomspace(1e-3, 0.3, 25))
# By class, the standard error of the hindcast slope that halves a forecast's weight. Hurricane counts are
# small, and most apparent shifts in them have not persisted.
_HALVING_STANDARD_ERRORS = (2.0, 1.0, 1.0)
_MAX_RECENT_TRACK_WEIGHT = 0.5


@dataclass(frozen=True)
class Arima:
    """An ARIMA forecast of each intensity class, weighted by its skill in rolling hindcasts."""

    order: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] | None = setting(
        None, "(p, d, q), such as 4,1,1; by default 0,1,1 without drift"
    )
    horizon: int = setting(10, "number of future seasons over which the forecast is averaged", ge=1, le=100)
    by_class: bool = setting(True, "forecast hurricanes and major hurricanes separately from all storms")
    trust: float | None = setting(
        None, "fixed weight of recent seasons for hurricanes and tracks; replaces the hindcasts", ge=0, le=1
    )

    def forecast(self, seasons: IntArray, counts: IntArray) -> Climate:
        """Estimate the mean climate of the next `horizon` seasons. See `FrequencyModel.forecast`."""
        counts = counts if self.by_class else counts[:, :1]
        long_term = Climate.from_counts(counts)
        if len(seasons) < _MIN_SEASON_COUNT:
            return long_term
        if self.order is not None and not self._can_fit(len(seasons)) and np.ptp(counts, axis=0).any():
            raise TctError(
                f"the setting arima.order={self.order} has too many terms for {len(seasons)} seasons"
            )
        # Gaps in the seasons are closed, so one step of the series may represent several years.
        step_count = int(np.ceil(self.horizon / np.median(np.diff(seasons))))
        class_series = counts.T.astype(float)
        forecasts = np.array([self._forecast_mean(series, step_count) for series in class_series])
        if self.trust is None:
            slopes, errors = np.transpose(
                [self._run_hindcasts(series, step_count) for series in class_series]
            )
            weights = np.clip(slopes, 0, 1) / (1 + (errors / _HALVING_STANDARD_ERRORS[: len(errors)]) ** 2)
            track_weight = _MAX_RECENT_TRACK_WEIGHT * weights[0]
        else:
            weights, track_weight = np.array([1, self.trust, self.trust])[: len(forecasts)], self.trust
        rates = long_term.rates + weights * (forecasts - long_term.rates)
        # A trend through small counts can reach zero or diverge, which no basin's climate has done.
        rates = np.clip(rates, long_term.rates / _MAX_RATE_RATIO, long_term.rates * _MAX_RATE_RATIO)
        recency = np.exp((seasons - seasons[-1]) / _MEMORY_SEASONS)
        season_weights = track_weight * recency / recency.mean() + 1 - track_weight
        return Climate(np.minimum.accumulate(rates), long_term.dispersion, season_weights)

    def _can_fit(self, season_count: int) -> bool:
        return self.order is None or sum(self.order) <= season_count // 2

    def _run_hindcasts(self, series: FloatArray, step_count: int) -> tuple[float, float]:
        """Regress observed on forecast departures from the mean to date; return the slope and its error."""
        hindcasts = []
        for origin in range(_MEMORY_SEASONS, len(series) - _MIN_VERIFYING_SEASON_COUNT + 1):
            if self._can_fit(origin):
                past, future = series[:origin], series[origin : origin + step_count]
                forecast = self._forecast_mean(past, len(future))
                hindcasts.append((forecast - past.mean(), future.mean() - past.mean(), len(future)))
        predicted, observed, lengths = np.reshape(hindcasts, (-1, 3)).T
        # Consecutive verification periods overlap, so each is worth a fraction of an independent one.
        weights = lengths / step_count**2
        sum_of_squares = weights @ predicted**2
        if sum_of_squares < 1e-9:
            return 0.0, 0.0
        slope = weights @ (predicted * observed) / sum_of_squares
        residual_variance = np.average((observed - slope * predicted) ** 2, weights=weights)
        return float(slope), float(np.sqrt(residual_variance / sum_of_squares))

    def _forecast_mean(self, series: FloatArray, step_count: int) -> float:
        if np.ptp(series) == 0:
            return float(series[0])
        if self.order is not None:
            import pmdarima

            with warnings.catch_warnings(action="ignore"):  # short count series rarely converge cleanly
                return float(np.mean(pmdarima.ARIMA(self.order).fit(series).predict(step_count)))
        # One outlying last season can resemble a new level, so the forecast is bounded by the means of the
        # last 10 seasons, the last 11, and so on.
        trailing_means = (np.cumsum(series[::-1]) / np.arange(1, len(series) + 1))[_MEMORY_SEASONS - 1 :]
        return float(np.clip(estimate_local_level(series), trailing_means.min(), trailing_means.max()))


def estimate_local_level(series: FloatArray) -> float:
    """Forecast a non-constant series with ARIMA(0, 1, 1), in its state-space form: a random walk plus noise.

    One Kalman filter pass evaluates the likelihood of every candidate signal-to-noise ratio. The hindcasts
    need a hundred fits, which take milliseconds this way and seconds with pmdarima.
    """
    level = np.full(len(_SIGNAL_TO_NOISE_RATIOS), series[0])
    variance, squared_errors, log_determinant = (
        np.ones_like(level),
        np.zeros_like(level),
        np.zeros_like(level),
    )
    for value in series[1:]:
        variance += _SIGNAL_TO_NOISE_RATIOS
        innovation, innovation_variance = value - level, variance + 1
        squared_errors += innovation**2 / innovation_variance
        log_determinant += np.log(innovation_variance)
        variance /= innovation_variance
        level += variance * innovation
    deviance = (len(series) - 1) * np.log(squared_errors) + log_determinant
    return float(level[deviance.argmin()])
