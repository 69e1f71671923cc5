"""Training examples from best tracks: for each fix, the preceding day and the following track."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.geo import offset_km
from tctoolkit.interfaces import Cases, find_last_row_at
from tctoolkit.runtime import HOUR, BoolArray, FloatArray, IntArray, TctError
from tctoolkit.tracks import Tracks, interpolate_fixes, is_tropical
from tctoolkit_plugins.predictors.cliper.features import StormHistory, compute_hemisphere_factors
from tctoolkit_plugins.predictors.cliper.network import KNOTS_H

_MIN_LONG_STORM_COUNT = 20
_MAX_EXAMPLE_COUNT = 250_000
# After a track ends, its mean velocity over the final interval decays with this time constant.
_FINAL_INTERVAL = 12 * HOUR
_VELOCITY_DECAY_H = 48.0


@dataclass(frozen=True)
class TrainingDataset:
    """One example for each sampled fix. Arrays have shape (example,) unless stated otherwise."""

    history: StormHistory
    storm_index: IntArray
    age_years: IntArray
    """The number of seasons between the example and the latest training season."""
    target_km: FloatArray
    """(example, knot, 2): east and poleward offsets from the fix, extrapolated past the track's end."""
    is_recorded: BoolArray
    """(example, knot): whether the knot lies within the track."""
    is_tropical: BoolArray
    """(example, knot): whether the storm is recorded as tropical or subtropical at the knot."""

    @classmethod
    def from_tracks(cls, tracks: Tracks, rng: np.random.Generator) -> TrainingDataset:
        """Sample up to 250,000 fixes of `tracks`, excluding the last fix of each storm."""
        _check_long_storm_count(tracks)
        candidate_rows = np.delete(np.arange(len(tracks.time)), tracks.last)
        rows = np.sort(rng.permutation(candidate_rows)[:_MAX_EXAMPLE_COUNT])
        cases = Cases.from_tracks(tracks, tracks.storm_index[rows], tracks.time[rows])

        start_time = tracks.time[tracks.first][cases.storm_index, None]
        end_time = tracks.time[tracks.last][cases.storm_index, None]
        knot_times = cases.init_time[:, None] + KNOTS_H.astype(int) * HOUR
        final_interval_start = np.maximum(end_time - _FINAL_INTERVAL, start_time)
        # The last column is not a knot: it gives the velocity over the final interval.
        query_times = np.hstack([np.minimum(knot_times, end_time), final_interval_start])
        query_storms = np.repeat(cases.storm_index, query_times.shape[1])
        position_columns = {name: tracks.fixes[name] for name in ("time", "lat", "lon")}
        position_tracks = Tracks.from_columns(tracks.sizes, tracks.storms, position_columns)
        positions = interpolate_fixes(position_tracks, query_storms, query_times.ravel())
        lat, lon = (positions[name].reshape(query_times.shape) for name in ("lat", "lon"))
        offsets_km = np.stack(offset_km(cases.lat[:, None], cases.lon[:, None], lat, lon), -1)

        final_interval_h = np.asarray(end_time - final_interval_start, "timedelta64[s]") / HOUR
        final_velocity_kmh = (offsets_km[:, -2] - offsets_km[:, -1]) / final_interval_h
        hours_past_end = np.maximum((knot_times - end_time) / HOUR, 0)
        effective_hours = _VELOCITY_DECAY_H * -np.expm1(-hours_past_end / _VELOCITY_DECAY_H)
        target_km = offsets_km[:, :-1] + effective_hours[..., None] * final_velocity_kmh[:, None]

        is_recorded = knot_times <= end_time
        status_rows = find_last_row_at(tracks, query_storms, query_times.ravel())
        has_tropical_status = is_tropical(tracks)[status_rows].reshape(query_times.shape)[:, :-1]
        return cls(
            history=StormHistory.from_cases(cases),
            storm_index=cases.storm_index,
            age_years=tracks.season.max() - tracks.season[cases.storm_index],
            target_km=target_km * compute_hemisphere_factors(cases.lat),
            is_recorded=is_recorded,
            is_tropical=has_tropical_status & is_recorded,
        )


def _check_long_storm_count(tracks: Tracks) -> None:
    duration_h = (tracks.time[tracks.last] - tracks.time[tracks.first]) / HOUR
    long_storm_count = (duration_h >= KNOTS_H[-1]).sum()
    if long_storm_count < _MIN_LONG_STORM_COUNT:
        raise TctError(
            f"cliper needs {_MIN_LONG_STORM_COUNT} storms that last {KNOTS_H[-1]:.0f} hours or more, "
            f"and tracks has {long_storm_count}"
        )
