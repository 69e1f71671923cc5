"""The storms that a hazard is computed from, and the number of years that they represent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from tctoolkit.geo.basins import BASIN_NAMES
from tctoolkit.geo.box import Box
from tctoolkit.pipelines.hazard.exceedance import list_supported_periods
from tctoolkit.pipelines.hazard.storm_footprint import format_storm_title
from tctoolkit.reading import Sources, read_tracks
from tctoolkit.reading.selection import check_year_count
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.coverage import find_complete_seasons, warn_missing_basins
from tctoolkit.tracks.seasons import Seasons, find_covered_seasons, format_seasons
from tctoolkit.wind.track_preparation import has_intensity, passes_near

_MIN_BASIN_FRACTION, _MIN_BASIN_STORM_COUNT = 0.1, 30
_MAX_UNKNOWN_FRACTION, _ERA_HALF_WIDTH_SEASONS = 0.25, 5
_MIN_EMPTY_YEARS_PROBABILITY = 0.001


@dataclass(frozen=True)
class StormRecord:
    """A stream of storms, and the years that they represent.

    Attributes
    ----------
    chunks : iterator of Tracks
        Each storm has a `year` from 1 to `years`.
    years : int
        Including those with no storm.
    span : str
        The years in words, such as "the seasons 1980-2024".
    """

    chunks: Iterator[Tracks]
    years: int
    span: str


def open_record(
    first_chunk: Tracks, later_chunks: Iterator[Tracks], box: Box, years: int | None, seasons: Seasons | None
) -> StormRecord:
    """Determine the years that a stream of tracks represents. Only observed tracks are loaded whole.

    Parameters
    ----------
    first_chunk, later_chunks
        The output of `stream_tracks`.
    box : Box
        The area in which winds are needed.
    years, seasons
        As for `tctoolkit.hazard`.
    """
    chunks: Iterator[Tracks] = chain([first_chunk], later_chunks)
    if first_chunk.years is not None:
        if seasons is not None:
            raise TctError(
                f"seasons={seasons!r}: a catalogue has no seasons; years=N takes its first N years"
            )
        return _open_catalogue(chunks, first_chunk.years, years or first_chunk.years)
    if years is None:
        tracks = Tracks.concat(list(chunks))
        record = build_observed_record(tracks, box, seasons)
        if list_supported_periods(record.years):
            warn_missing_basins(set(tracks.storms["basin"]), box, "this area")
        return record
    if seasons is not None:
        chunks = build_observed_record(Tracks.concat(list(chunks)), box, seasons).chunks
    elif "year" not in first_chunk.storms:
        season_count = len(find_covered_seasons(first_chunk.season))
        if season_count not in (0, 1, years):
            log_warning(
                f"The tracks' dates cover {season_count:,} seasons or more, but years={years} overrides them."
            )
    return StormRecord(
        _assign_years_cyclically(check_year_count(chunks, years), years), years, f"{years:,} years"
    )


def open_storm_record(
    tracks: Sources, storm: str, seasons: Seasons | None, settings: Settings | None
) -> tuple[StormRecord, Tracks]:
    """Read one storm, and return a record of one year that holds it, and the storm.

    The parameters are as for `read_tracks`.
    """
    track = read_tracks(tracks, storm=storm, seasons=seasons, settings=settings)
    return StormRecord(iter([track.with_storms(year=[1])]), 1, format_storm_title(track)), track


def build_observed_record(tracks: Tracks, box: Box, seasons: Seasons | None = None) -> StormRecord:
    """Keep the seasons, with or without a storm, in which the basins that affect `box` were observed.

    Parameters
    ----------
    tracks : Tracks
    box : Box
    seasons : str or sequence of int, optional
        A restriction on the seasons. It also keeps eras in which many storms have no intensity.
    """
    record_seasons = find_covered_seasons(tracks.season, seasons)
    if not len(record_seasons):
        available = format_seasons(find_covered_seasons(tracks.season))
        raise TctError(f"seasons={seasons!r}: the tracks cover only {available}")
    is_known = has_intensity(tracks)
    for basin in _find_main_basins(tracks.select(is_known), box):
        is_in_basin = tracks.storms["basin"] == basin
        title = BASIN_NAMES.get(basin, basin).replace("-", " ").title()
        wind_seasons = find_covered_seasons(tracks.season[is_in_basin & is_known])
        if not np.isin(record_seasons, wind_seasons).any():
            raise TctError(f"the tracks have winds for the {title} only in {format_seasons(wind_seasons)}")
        cause = f"the tracks have no winds for the {title}"
        record_seasons = _restrict_seasons(record_seasons, wind_seasons, cause)

        complete_seasons = find_complete_seasons(tracks.select(is_in_basin), tracks.time)
        if np.isin(record_seasons, complete_seasons).any():
            record_seasons = _restrict_seasons(record_seasons, complete_seasons, "the tracks begin or end")

        unknown_fraction = _compute_unknown_fraction(
            record_seasons, tracks.season[is_in_basin], is_known[is_in_basin]
        )
        reliable_seasons = record_seasons[unknown_fraction <= _MAX_UNKNOWN_FRACTION]
        if seasons is None and list_supported_periods(len(reliable_seasons)):
            cause = f"many storms of the {title} have no wind or pressure; pass seasons to include them"
            record_seasons = _restrict_seasons(record_seasons, reliable_seasons, cause)
    tracks = tracks.select(np.isin(tracks.season, record_seasons))
    tracks = tracks.with_storms(year=np.searchsorted(record_seasons, tracks.season) + 1)
    noun = "seasons" if len(record_seasons) > 1 else "season"
    return StormRecord(iter([tracks]), len(record_seasons), f"the {noun} {format_seasons(record_seasons)}")


def _find_main_basins(tracks: Tracks, box: Box) -> list[str]:
    """Return the basins that send a tenth of the storms to `box`, and have enough storms to date a record."""
    basins = tracks.storms["basin"]
    codes, nearby_counts = np.unique(basins[passes_near(tracks, box)], return_counts=True)
    main_codes = codes[nearby_counts >= _MIN_BASIN_FRACTION * nearby_counts.sum()]
    return [code for code in main_codes if (basins == code).sum() >= _MIN_BASIN_STORM_COUNT]


def _compute_unknown_fraction(seasons: IntArray, storm_seasons: IntArray, is_known: BoolArray) -> FloatArray:
    """Return the fraction of storms with no intensity in the era around each season."""
    is_in_era = abs(storm_seasons - seasons[:, None]) <= _ERA_HALF_WIDTH_SEASONS
    return np.asarray((is_in_era & ~is_known).sum(axis=1) / np.maximum(is_in_era.sum(axis=1), 1))


def _restrict_seasons(seasons: IntArray, allowed_seasons: IntArray, cause: str) -> IntArray:
    if len(excluded := np.setdiff1d(seasons, allowed_seasons)):
        log_warning(f"Seasons left out: {format_seasons(excluded)}, in which {cause}.")
    return np.intersect1d(seasons, allowed_seasons)


def _open_catalogue(chunks: Iterator[Tracks], catalogue_years: int, years: int) -> StormRecord:
    if years < catalogue_years:
        log_warning(f"Only the first {years:,} of the catalogue's {catalogue_years:,} years are used.")
        chunks = (chunk.select(chunk.storms["year"] <= years) for chunk in chunks)
    elif years > catalogue_years:
        chunks = _check_added_years(chunks, catalogue_years, years)
    return StormRecord(chunks, years, f"{years:,} simulated years")


def _check_added_years(chunks: Iterator[Tracks], catalogue_years: int, years: int) -> Iterator[Tracks]:
    """A STORM file omits its last empty years, so `years` may add as many as its Poisson rate allows."""
    storm_count, added_years = 0, years - catalogue_years
    for chunk in chunks:
        storm_count += len(chunk)
        if storm_count / catalogue_years * added_years > -np.log(_MIN_EMPTY_YEARS_PROBABILITY):
            raise TctError(
                f"years={years}: the catalogue spans only {catalogue_years:,} years, and its storm rate "
                f"rules out {added_years:,} more with no storm"
            )
        yield chunk
    log_warning(
        f"The catalogue spans {catalogue_years:,} years; years={years} adds {added_years:,} with no storm."
    )


def _assign_years_cyclically(chunks: Iterator[Tracks], years: int) -> Iterator[Tracks]:
    """Give storms with no `year` the years 1 to `years` in turn."""
    storm_count = 0
    for chunk in chunks:
        year = chunk.storms.get("year", storm_count + 1 + np.arange(len(chunk)))
        yield chunk.with_storms(year=(year - 1) % years + 1)
        storm_count += len(chunk)
