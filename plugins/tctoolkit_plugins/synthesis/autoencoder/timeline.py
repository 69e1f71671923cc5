"""Interpolation from the autoencoder's 20 points to 6-hourly fixes."""

import numpy as np

from tctoolkit import Tracks
from tctoolkit.interfaces import SYNOPTIC_STEP_HOURS
from tctoolkit.runtime import HOUR, DatetimeArray, FloatArray, IntArray, concatenate_ranges
from tctoolkit_plugins.synthesis._shapes import POINT_COUNT


class Timeline:
    """The fix times of generated tracks, and the corresponding stage of each seed's life.

    Parameters
    ----------
    history
        Observed 6-hourly storms.
    seeds : ndarray of shape (storm_count,)
        Storm indices into `history`.
    lifetime_ratios : ndarray of shape (storm_count,)
        Each track's lifetime divided by its seed's.
    delay_days : ndarray of shape (storm_count,)
        Each track's start time minus its seed's.
    """

    def __init__(
        self, history: Tracks, seeds: IntArray, lifetime_ratios: FloatArray, delay_days: FloatArray
    ) -> None:
        step_counts = np.round((history.sizes[seeds] - 1) * lifetime_ratios).astype(np.int64)
        self.sizes = np.maximum(step_counts, 1) + 1
        step_index = concatenate_ranges(np.zeros(len(seeds)), self.sizes)
        step = SYNOPTIC_STEP_HOURS * HOUR
        delay = np.round(delay_days * 24 / SYNOPTIC_STEP_HOURS).astype(np.int64) * step
        start_time = history.time[history.first[seeds]] + delay
        self.time: DatetimeArray = np.repeat(start_time, self.sizes) + step_index * step
        # Slightly under 1 at the last fix, so that every fix has a following row to interpolate toward.
        self._life_fraction = step_index * np.repeat((1 - 1e-9) / (self.sizes - 1), self.sizes)
        self._history, self._seeds = history, seeds

    def interpolate_points(self, points: FloatArray) -> list[FloatArray]:
        """Interpolate each channel of `points`, with shape (storm_count, 20, 3), linearly to every fix."""
        first_rows = POINT_COUNT * np.arange(len(points))
        rows, fraction = self._locate_rows(first_rows, np.full(len(points), POINT_COUNT))
        channels = points.reshape(-1, points.shape[-1]).T.copy()
        return [values[rows] + fraction * np.diff(values)[rows] for values in channels]

    def interpolate_seeds(self, *columns: FloatArray) -> list[FloatArray]:
        """Interpolate fix columns of the history to every generated fix.

        A Catmull-Rom spline preserves the curvature that linear interpolation would remove.
        """
        history = self._history
        rows, fraction = self._locate_rows(history.first[self._seeds], history.sizes[self._seeds])
        curves = []
        for values in columns:
            step, slope = np.diff(values), np.gradient(values)
            slope[history.first], slope[history.last] = step[history.first], step[history.last - 1]
            quadratic = 3 * step - 2 * slope[:-1] - slope[1:]
            cubic = slope[:-1] + slope[1:] - 2 * step
            mean_slope = slope[rows] + fraction * (quadratic[rows] + fraction * cubic[rows])
            curves.append(values[rows] + fraction * mean_slope)
        return curves

    def _locate_rows(self, first_rows: IntArray, row_counts: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the source row before each fix, and the fraction of the interval to the next row."""
        position = self._life_fraction * np.repeat(row_counts - 1, self.sizes)
        offset = position.astype(np.int64)
        return np.repeat(first_rows, self.sizes) + offset, position - offset
