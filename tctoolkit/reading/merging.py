"""Merging of observed tracks from several files into one record without duplicate storms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tctoolkit.reading.context import format_list
from tctoolkit.reading.rows import find_run_starts, make_ids_unique, take_first_valid, take_last_label
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, IntArray, compute_offsets
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.matching import find_duplicate_storms
from tctoolkit.tracks.outliers import find_impossible_steps

_MIN_TIME_TO_EXISTING_FIX = 3 * HOUR


class FileGroup(NamedTuple):
    """Files that identify storms in one way: a source's files of one agency, or its files of the user's own.

    The user's files, such as the members of an ensemble, share a storm only if they give it the same id. An
    agency's files also share a storm whose tracks nearly coincide.
    """

    source_index: int
    agency_reader_name: str | None = None


def merge_tracks(parts: Sequence[Tracks], groups: Sequence[FileGroup]) -> Tracks:
    """Merge the storms of several files.

    Parameters
    ----------
    parts
        The tracks of each file. Where two describe one storm, the earlier one takes precedence.
    groups
        The group of each part.

    Returns
    -------
    Tracks
        Each storm once, with a unique id.
    """
    if any("position_error_km" in part.fixes for part in parts):
        parts = [
            part.with_fixes(position_error_km=part.get_column("position_error_km", 0.0)) for part in parts
        ]
    tracks = Tracks.concat(parts)
    storm_counts = [len(part) for part in parts]
    index_by_group = {group: index for index, group in enumerate(groups)}
    first_occurrence = find_duplicate_storms(
        tracks,
        file_index=np.repeat(np.arange(len(parts)), storm_counts),
        group_index=np.repeat([index_by_group[group] for group in groups], storm_counts),
        is_published=np.repeat([group.agency_reader_name is not None for group in groups], storm_counts),
    )
    duplicates = np.flatnonzero(first_occurrence != np.arange(len(tracks)))
    if len(duplicates):
        log_warning(
            f"{len(duplicates):,} of the storms are in more than one file; merged, with precedence for the "
            f"first file's fixes: {format_list(tracks.storm_id[duplicates], len(duplicates), max_count=5)}"
        )
        tracks = _merge_duplicates(tracks, first_occurrence)
    return tracks.with_storms(storm_id=make_ids_unique(tracks.storm_id))


def _merge_duplicates(tracks: Tracks, first_occurrence: IntArray) -> Tracks:
    rows = np.flatnonzero(_find_contributing_fixes(tracks, first_occurrence))
    storm_index = first_occurrence[tracks.storm_index[rows]]
    order = np.lexsort((tracks.time[rows], storm_index))
    rows, storm_index = rows[order], storm_index[order]
    is_run_start = find_run_starts(storm_index, tracks.time[rows])
    kept_storms, sizes = np.unique(storm_index[is_run_start], return_counts=True)
    first_names = take_last_label(first_occurrence[::-1], tracks.storms["name"][::-1], len(tracks))
    storms = {name: values[kept_storms] for name, values in {**tracks.storms, "name": first_names}.items()}
    fixes = {name: take_first_valid(values[rows], is_run_start) for name, values in tracks.fixes.items()}
    merged = replace(tracks, offsets=compute_offsets(sizes), storms=storms, fixes=fixes)
    is_primary = (tracks.storm_index[rows] == storm_index)[is_run_start]
    return merged.where(_is_connected_to_primary(merged, is_primary))


def _is_connected_to_primary(tracks: Tracks, is_primary: BoolArray) -> BoolArray:
    """Mark the fixes that reach a fix of the first source without an impossible step."""
    starts_segment = find_impossible_steps(tracks)
    starts_segment[tracks.first] = True
    segment_index = np.cumsum(starts_segment)
    return np.isin(segment_index, segment_index[is_primary])


def _find_contributing_fixes(tracks: Tracks, first_occurrence: IntArray) -> BoolArray:
    """A later source only extends a storm or fills its gaps, since interleaved agencies would zigzag."""
    is_contributing = np.ones(len(tracks.time), bool)
    is_interpolated = tracks.get_column("interpolated", False)
    merged_times: dict[int, DatetimeArray] = {}
    for duplicate in np.flatnonzero(first_occurrence != np.arange(len(tracks))):
        primary = first_occurrence[duplicate]
        rows = slice(tracks.offsets[duplicate], tracks.offsets[duplicate + 1])
        primary_rows = slice(tracks.offsets[primary], tracks.offsets[primary + 1])
        times, known_times = tracks.time[rows], merged_times.get(primary, tracks.time[primary_rows])
        window_start = np.searchsorted(known_times, times - _MIN_TIME_TO_EXISTING_FIX)
        window_end = np.searchsorted(known_times, times + _MIN_TIME_TO_EXISTING_FIX, "right")
        is_new = (window_start == window_end) | (times < known_times[0]) | (times > known_times[-1])
        is_contributing[rows] = is_new | (np.isin(times, known_times) & ~is_interpolated[rows])
        merged_times[primary] = np.union1d(known_times, times[is_new])
    return is_contributing
