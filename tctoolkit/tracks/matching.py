"""Identification of one storm in two sources, by id or by position."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import HOUR, BoolArray, FloatArray, IntArray, concatenate_ranges
from tctoolkit.tracks.container import Tracks
from tctoolkit.tracks.interpolation import interpolate_fixes
from tctoolkit.tracks.outliers import is_reachable

_MAX_SEPARATION_KM = 250
"""Agencies agree on a storm within 125 km at 99% of fixes, and two storms are seldom this close."""
_MAX_SAME_AGENCY_SEPARATION_KM = 50
"""Two ids of one agency denote two storms, unless one track is a copy of the other."""
_MIN_SHARED_FIXES = 3
_MAX_GAP_BETWEEN_PARTS = 24 * HOUR
_MAX_GAP_FOR_SAME_ID = 120 * HOUR
_LIMIT_SUBJECT = "matching these tracks"


def match_storms(storms: Tracks, reference: Tracks) -> IntArray:
    """Find each storm in a reference source, by id or else by position.

    Parameters
    ----------
    storms
        The storms to look up.
    reference
        The storms to search. Their ids may follow another convention.

    Returns
    -------
    IntArray of shape (len(storms),)
        The index of each storm in `reference`, or -1.
    """
    index_by_id = {storm_id: index for index, storm_id in enumerate(reference.storm_id)}
    match = np.array([index_by_id.get(storm_id, -1) for storm_id in storms.storm_id], np.int64)
    starts, ends = storms.time[storms.first], storms.time[storms.last]
    reference_starts, reference_ends = reference.time[reference.first], reference.time[reference.last]
    # Users number their storms from 1, so two tables may use one id for storms of different years.
    starts_later = reference_starts[match] > ends + _MAX_GAP_FOR_SAME_ID
    ends_earlier = reference_ends[match] < starts - _MAX_GAP_FOR_SAME_ID
    match[starts_later | ends_earlier] = -1
    unmatched = np.flatnonzero(match < 0)
    if not len(unmatched):
        return match

    candidates = [
        np.flatnonzero((reference_starts <= ends[index]) & (starts[index] <= reference_ends))
        for index in unmatched
    ]
    storm_index = np.repeat(unmatched, [len(indices) for indices in candidates])
    reference_index = np.concatenate(candidates)
    separation_km, _ = _measure_separation(storms, storm_index, reference, reference_index)
    close_pairs = np.flatnonzero(separation_km < _MAX_SEPARATION_KM)
    # The closest candidate is assigned last.
    for pair in close_pairs[np.argsort(-separation_km[close_pairs])]:
        match[storm_index[pair]] = reference_index[pair]
    return match


def find_duplicate_storms(
    tracks: Tracks, file_index: IntArray, group_index: IntArray, is_published: BoolArray
) -> IntArray:
    """Find the storms that several files of one concatenated record describe.

    Parameters
    ----------
    tracks
        The storms of all files, in order of precedence.
    file_index : IntArray of shape (len(tracks),)
        The file of each storm. Two storms of one file are never duplicates.
    group_index : IntArray of shape (len(tracks),)
        The group of each storm's file. Within a group, such as an ensemble, duplicates must share an id.
    is_published : BoolArray of shape (len(tracks),)
        Whether the group is an agency's record, in which a copy of a track under another id is a duplicate.

    Returns
    -------
    IntArray of shape (len(tracks),)
        For each storm, the index of its first occurrence, which is its own index if it has no earlier one.
    """
    earlier, later = _find_concurrent_pairs(tracks)
    id_codes = pd.factorize(tracks.storm_id)[0]
    has_same_id = id_codes[earlier] == id_codes[later]
    is_same_group = group_index[earlier] == group_index[later]
    is_comparable = (file_index[earlier] != file_index[later]) & (
        has_same_id | ~is_same_group | is_published[later]
    )
    max_separation_km = np.where(
        is_same_group & ~has_same_id, _MAX_SAME_AGENCY_SEPARATION_KM, _MAX_SEPARATION_KM
    )
    earlier, later, has_same_id = earlier[is_comparable], later[is_comparable], has_same_id[is_comparable]

    separation_km, shared_count = _measure_separation(tracks, later, tracks, earlier)
    min_shared_count = np.minimum(
        _MIN_SHARED_FIXES, np.minimum(tracks.sizes[earlier], tracks.sizes[later]) / 2
    )
    is_close = separation_km < max_separation_km[is_comparable]
    is_coincident = is_close & ((shared_count >= min_shared_count) | has_same_id)

    starts_first = tracks.time[tracks.first[earlier]] < tracks.time[tracks.first[later]]
    end_rows = tracks.last[np.where(starts_first, earlier, later)]
    start_rows = tracks.first[np.where(starts_first, later, earlier)]
    is_continuation = has_same_id & (shared_count == 0) & is_reachable(tracks.fixes, end_rows, start_rows)

    first_occurrence = np.arange(len(tracks))
    duplicate_pairs = np.flatnonzero(is_coincident | is_continuation)
    for pair in sorted(
        duplicate_pairs, key=lambda pair: (later[pair], has_same_id[pair], shared_count[pair])
    ):
        first_occurrence[later[pair]] = first_occurrence[earlier[pair]]
    return first_occurrence


def _measure_separation(
    tracks: Tracks, storm_index: IntArray, reference: Tracks, reference_index: IntArray
) -> tuple[FloatArray, IntArray]:
    """For each pair, the median distance in km at the fixes that `reference` spans, and their count."""
    sizes = tracks.sizes[storm_index]
    limits.MAX_COMPARED_FIXES.check_amount(int(sizes.sum()), _LIMIT_SUBJECT)
    pair_index = np.repeat(np.arange(len(storm_index)), sizes)
    rows = concatenate_ranges(tracks.first[storm_index], sizes)
    positions = replace(reference, fixes={name: reference.fixes[name] for name in ("time", "lat", "lon")})
    interpolated = interpolate_fixes(positions, reference_index[pair_index], tracks.time[rows])
    distance_km = compute_distance_km(
        tracks.lat[rows], tracks.lon[rows], interpolated["lat"], interpolated["lon"]
    )
    by_pair = pd.Series(distance_km).groupby(pair_index)
    return np.asarray(by_pair.median(), float), np.asarray(by_pair.count(), np.int64)


def _find_concurrent_pairs(tracks: Tracks) -> tuple[IntArray, IntArray]:
    """The lower and higher index of each pair of storms that overlap in time, or nearly do."""
    order = np.argsort(tracks.time[tracks.first], kind="stable")
    starts, ends = tracks.time[tracks.first][order], tracks.time[tracks.last][order]
    next_rank = np.arange(1, len(order) + 1)
    pair_counts = np.searchsorted(starts, ends + _MAX_GAP_BETWEEN_PARTS, "right") - next_rank
    limits.MAX_COMPARED_FIXES.check_amount(pair_counts.sum(), _LIMIT_SUBJECT)
    left, right = np.repeat(order, pair_counts), order[concatenate_ranges(next_rank, pair_counts)]
    return np.minimum(left, right), np.maximum(left, right)
