"""Selection of storms by season, id or name."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from tctoolkit.reading.context import format_list
from tctoolkit.runtime.arrays import BoolArray
from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import Seasons, parse_seasons

_MAX_SUGGESTION_CANDIDATES = 20_000
_MAX_LISTED_IDS = 20
_MAX_LISTED_MATCHES = 30


def select_seasons(chunks: Iterable[Tracks], seasons: Seasons) -> Iterator[Tracks]:
    """Filter a stream of observed tracks by season.

    Parameters
    ----------
    chunks
        Observed tracks. A catalogue is an error.
    seasons
        The seasons to keep, in any form that `parse_seasons` accepts.

    Yields
    ------
    Tracks
        The selected storms of each chunk that has any. An empty selection is an error.
    """
    selected_seasons, recorded_seasons, has_match = parse_seasons(seasons), set(), False
    for chunk in chunks:
        if chunk.years is not None:
            raise TctError(f"seasons={seasons!r}: a catalogue has simulated years, not seasons")
        recorded_seasons.update(np.unique(chunk.season).tolist())
        if (is_selected := np.isin(chunk.season, selected_seasons)).any():
            has_match = True
            yield chunk.select(is_selected)
    if not has_match:
        span = (
            f"; the tracks cover {min(recorded_seasons)}:{max(recorded_seasons)}" if recorded_seasons else ""
        )
        raise TctError(f"seasons={seasons!r}: no storm is of these seasons{span}")


def check_year_count(chunks: Iterable[Tracks], years: int) -> Iterator[Tracks]:
    """Yield `chunks`, and raise `TctError` once they have more than `years` distinct simulated years."""
    distinct_years: set[int] = set()
    for chunk in chunks:
        distinct_years.update(np.unique(chunk.storms.get("year", [])).tolist())
        if len(distinct_years) > years:
            raise TctError(
                f"years={years}: the tracks' year column has {len(distinct_years):,} or more distinct values"
            )
        yield chunk


def select_storm(chunks: Iterable[Tracks], query: str) -> Tracks:
    """Find one storm in a stream of tracks.

    Parameters
    ----------
    chunks
        The tracks to search.
    query
        An id, a name or `NAME:SEASON`, in any letter case.

    Returns
    -------
    Tracks
        Exactly one storm. No match, or several, is an error that lists the candidates.
    """
    parsed = re.fullmatch(r"(.*?)(?:[: ]\s*(\d{4}))?", query.strip(), re.DOTALL)
    name, season = (parsed[1], parsed[2]) if parsed else (query, None)
    is_name_query = not re.search(r"\d", name)
    matches_by_chunk, known_labels, has_names = [], list[str](), False
    for chunk in chunks:
        is_match = _has_id(chunk, query) | _has_id(chunk, name) | _has_name(chunk, name)
        matches_by_chunk.append(chunk.select(is_match))
        has_names |= any(chunk.storms["name"])
        if len(known_labels) < _MAX_SUGGESTION_CANDIDATES:
            known_labels += _format_labels(
                chunk.select(slice(_MAX_SUGGESTION_CANDIDATES)), by_name=is_name_query
            )
    matches = Tracks.concat(matches_by_chunk)
    is_in_season = np.full(len(matches), True) if season is None else matches.season == int(season)
    for is_selected in (matches.storm_id == query, _has_id(matches, query), is_in_season):
        if is_selected.sum() == 1:
            return matches.select(is_selected)
    if is_in_season.any():
        candidates = _format_storm_list(matches.select(is_in_season))
        raise TctError(f"storm={query!r}: several storms have this name: {candidates}")
    if len(matches):
        candidates = _format_storm_list(matches)
        raise TctError(f"storm={query!r}: no storm has this name in {season}. There are {candidates}")
    if is_name_query and not has_names and len(known_labels) > _MAX_LISTED_IDS:
        raise TctError(f"storm={query!r}: these tracks have ids but no names; the source 'ibtracs' has names")
    raise create_unknown_name_error("storm", query, known_labels)


def _has_id(tracks: Tracks, text: str) -> BoolArray:
    folded = text.strip().casefold()
    return np.array([storm_id.casefold() == folded for storm_id in tracks.storm_id], bool)


def _has_name(tracks: Tracks, text: str) -> BoolArray:
    """IBTrACS joins the names that several agencies gave one storm with colons."""
    folded = f":{text.strip().casefold()}:"
    return np.array([bool(name) and folded in f":{name.casefold()}:" for name in tracks.storms["name"]], bool)


def _format_labels(tracks: Tracks, *, by_name: bool) -> list[str]:
    storms = zip(tracks.storm_id, tracks.storms["name"], tracks.season, strict=True)
    return [f"{name}:{season}" if name and by_name else storm_id for storm_id, name, season in storms]


def _format_storm_list(tracks: Tracks) -> str:
    newest_first = tracks.select(np.argsort(-tracks.season, kind="stable"))
    pairs = zip(_format_labels(newest_first, by_name=True), newest_first.storm_id, strict=True)
    return format_list(
        (f"{label} ({storm_id})" for label, storm_id in pairs), len(tracks), _MAX_LISTED_MATCHES
    )
