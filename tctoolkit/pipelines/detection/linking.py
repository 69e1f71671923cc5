"""Links the candidates of successive frames into tracks."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tctoolkit.geo.basins import find_basin_code
from tctoolkit.geo.sphere import compute_distance_km, displace_position, offset_km
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray
from tctoolkit.tracks import Tracks

NO_TRACK = -1
MAX_GAP_H = 24.0
"""The longest interval between two fixes of a track, as in TempestExtremes."""
_MAX_WEAK_GAP_H = 12.0
_MIN_DETECTED_H = 12.0
_MIN_UNLINKED_PROBABILITY = 0.7
_MAX_FRAME_WEIGHT_H = 6.0
_VELOCITY_WINDOW_H = 12.0
# Standard deviations on each axis in the tropics: of a storm's velocity, and of its change in 12 hours.
_SPEED_SPREAD_KMH = 16.0
_VELOCITY_ERROR_KMH = 8.0
_GATE_SIGMAS = 3.5
_MAX_GATE_KM = 890.0
"""8° of arc, the search range of TempestExtremes."""
_ESTABLISHED_BONUS = 3.0
_DETECTION_BONUS = 2.0


@dataclass(frozen=True)
class _CandidateArrays:
    hours: FloatArray
    lat: FloatArray
    lon: FloatArray
    error_km: FloatArray
    is_detection: BoolArray


@dataclass
class _Track:
    rows: list[int] = field(default_factory=list)
    detected_h: float = 0.0


def link_candidates(candidates: pd.DataFrame, frame_times: DatetimeArray) -> IntArray:
    """Assign candidates to tracks.

    Each frame's candidates are matched to the extrapolated tracks so that the total likelihood is highest. A
    track is kept if it has detections in 12 hours of one day, or in half of a shorter sequence.

    Parameters
    ----------
    candidates : pandas.DataFrame
        The columns time, lat, lon, position_error_km and is_detection, in time order.
    frame_times : ndarray of shape (frame_count,)
        The sorted times of all frames, with or without candidates.

    Returns
    -------
    ndarray of shape (len(candidates),)
        The track of each candidate, numbered from 0 in order of genesis, or `NO_TRACK`.
    """
    track_indices = np.full(len(candidates), NO_TRACK)
    if candidates.empty:
        return track_indices
    frame_hours = (frame_times - frame_times[0]) / HOUR
    frame_indices = np.searchsorted(frame_times, candidates.time.to_numpy("datetime64[s]"))
    arrays = _CandidateArrays(
        frame_hours[frame_indices],
        *(candidates[column].to_numpy() for column in ("lat", "lon", "position_error_km", "is_detection")),
    )
    weights_h, required_h = _weigh_frames(frame_hours)
    tracks: list[_Track] = []
    active: list[_Track] = []
    for rows in np.split(np.arange(len(candidates)), np.flatnonzero(np.diff(frame_indices)) + 1):
        active = [
            track for track in active if arrays.hours[rows[0]] - arrays.hours[track.rows[-1]] <= MAX_GAP_H
        ]
        track_by_row = _match_frame(active, rows, arrays)
        for row in rows.tolist():
            if (track := track_by_row.get(row)) is None:
                track = _Track()
                tracks.append(track)
                active.append(track)
            track.rows.append(row)
            track.detected_h += weights_h[frame_indices[row]] * arrays.is_detection[row]
    detected_h = weights_h[frame_indices] * arrays.is_detection
    kept = [
        track
        for track in tracks
        if _find_max_daily_sum(arrays.hours[track.rows], detected_h[track.rows])
        >= required_h[frame_indices[track.rows[0]]] - 1e-6
    ]
    for track_index, track in enumerate(kept):
        track_indices[track.rows] = track_index
    return track_indices


def select_detections(candidates: pd.DataFrame, track_indices: IntArray) -> BoolArray:
    """Decide which candidates are cyclones, with the evidence of the neighbouring frames.

    A detection that is on no track needs a probability of 0.7. A weak candidate with a probability above 0 is
    accepted between two detections of its track that are at most 12 hours apart.

    Parameters
    ----------
    candidates : pandas.DataFrame
        The table that was passed to `link_candidates`, which also has the column probability.
    track_indices : ndarray of shape (len(candidates),)
        Its result.
    """
    detection_times = candidates.time.where(candidates.is_detection).groupby(track_indices)
    is_bridged = detection_times.bfill() - detection_times.ffill() <= _MAX_WEAK_GAP_H * HOUR
    is_confirmed = candidates.is_detection | (is_bridged & (candidates.probability > 0))
    is_confident = candidates.is_detection & (candidates.probability >= _MIN_UNLINKED_PROBABILITY)
    return np.where(track_indices == NO_TRACK, is_confident, is_confirmed)


def build_tracks(candidates: pd.DataFrame, track_indices: IntArray) -> Tracks:
    """Convert linked candidates to `Tracks`.

    Parameters
    ----------
    candidates : pandas.DataFrame
        The table that was passed to `link_candidates`.
    track_indices : ndarray of shape (len(candidates),)
        Its result.

    Returns
    -------
    Tracks
        A storm's id is the time of its first fix and a serial number, such as 2017090700-01.
    """
    rows = np.flatnonzero(track_indices != NO_TRACK)
    fixes = candidates.iloc[rows[np.argsort(track_indices[rows], kind="stable")]]
    sizes = np.bincount(track_indices[rows])
    first_fixes = fixes.iloc[np.cumsum(sizes) - sizes]
    storm_ids = [f"{time:%Y%m%d%H}-{number:02}" for number, time in enumerate(first_fixes.time, 1)]
    storms = {
        "storm_id": np.array(storm_ids, object),
        "basin": find_basin_code(first_fixes.lat.to_numpy(), first_fixes.lon.to_numpy()),
    }
    names = "time", "lat", "lon", "wind_kt", "pressure_hpa", "position_error_km", "probability"
    return Tracks.from_columns(sizes, storms, {name: fixes[name].to_numpy() for name in names})


def _weigh_frames(frame_hours: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the hours that each frame represents, and the detected hours that a track from it needs."""
    steps_h = np.diff(frame_hours, prepend=-np.inf, append=np.inf)
    weights_h = np.minimum(np.minimum(steps_h[:-1], steps_h[1:]), _MAX_FRAME_WEIGHT_H)
    sequence_indices = np.cumsum(steps_h[:-1] > MAX_GAP_H)
    sequence_h = np.bincount(sequence_indices, weights_h)[sequence_indices]
    return weights_h, np.minimum(_MIN_DETECTED_H, sequence_h / 2)


def _find_max_daily_sum(hours: FloatArray, values: FloatArray) -> float:
    """Return the largest sum of `values` in any 24 hours, with both ends included."""
    sums = np.concatenate([[0], np.cumsum(values)])
    return float((sums[np.searchsorted(hours, hours + 24, "right")] - sums[:-1]).max())


def _match_frame(tracks: list[_Track], rows: IntArray, arrays: _CandidateArrays) -> dict[int, _Track]:
    """Return the track that continues with each matched row of one frame."""
    if not tracks:
        return {}
    scores = np.array([_score_continuations(track, rows, arrays) for track in tracks])
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    return {int(rows[column]): tracks[index] for index, column in pairs if scores[index, column] > 0}


def _score_continuations(track: _Track, rows: IntArray, arrays: _CandidateArrays) -> FloatArray:
    """Return a positive log-likelihood score for each row that can continue `track`, and 0 for the others."""
    last_row = track.rows[-1]
    last_lat, last_lon = arrays.lat[last_row], arrays.lon[last_row]
    gap_h = arrays.hours[rows[0]] - arrays.hours[last_row]
    velocity_kmh, velocity_error_kmh = _estimate_velocity(track, arrays)
    predicted_lat, predicted_lon = displace_position(last_lat, last_lon, *(velocity_kmh * gap_h))
    distance_km = compute_distance_km(predicted_lat, predicted_lon, arrays.lat[rows], arrays.lon[rows])
    sigma_km = np.sqrt(
        arrays.error_km[last_row] ** 2 + arrays.error_km[rows] ** 2 + (velocity_error_kmh * gap_h) ** 2
    )
    gate_km = np.minimum(_GATE_SIGMAS * sigma_km, _MAX_GATE_KM)
    is_detection = arrays.is_detection[rows]
    # A long gap is bridged only from a track that has a detection to another detection.
    max_gap_h = np.where(is_detection & (track.detected_h > 0), MAX_GAP_H, _MAX_WEAK_GAP_H)
    scores = (_GATE_SIGMAS**2 - (distance_km / sigma_km) ** 2) / 2 + 2 * np.log1p(_MAX_GATE_KM / sigma_km)
    scores += (
        _ESTABLISHED_BONUS * min(track.detected_h / _MIN_DETECTED_H, 1) + _DETECTION_BONUS * is_detection
    )
    return np.where((distance_km <= gate_km) & (gap_h <= max_gap_h), scores, 0.0)


def _estimate_velocity(track: _Track, arrays: _CandidateArrays) -> tuple[FloatArray, float]:
    """Return the eastward and northward velocity in km/h, shrunk towards 0, and its error on each axis."""
    last_row = track.rows[-1]
    earliest_h = arrays.hours[last_row] - _VELOCITY_WINDOW_H
    first_row = next((row for row in reversed(track.rows) if arrays.hours[row] <= earliest_h), track.rows[0])
    # Storms move and accelerate faster in the westerlies.
    latitude_factor = 1 + max(abs(arrays.lat[last_row]) - 25, 0) / 12
    prior_variance = (_SPEED_SPREAD_KMH * latitude_factor) ** 2
    if first_row == last_row:
        return np.zeros(2), float(np.sqrt(prior_variance))
    duration_h = arrays.hours[last_row] - arrays.hours[first_row]
    backward_km = offset_km(
        arrays.lat[last_row], arrays.lon[last_row], arrays.lat[first_row], arrays.lon[first_row]
    )
    noise_variance = (arrays.error_km[first_row] ** 2 + arrays.error_km[last_row] ** 2) / duration_h**2
    gain = prior_variance / (prior_variance + noise_variance)
    error_kmh = np.sqrt(gain * noise_variance + (_VELOCITY_ERROR_KMH * latitude_factor) ** 2)
    return -gain * np.array(backward_km) / duration_h, float(error_kmh)
