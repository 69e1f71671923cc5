"""The basins, seasons and area that a record or a catalogue covers."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from tctoolkit.geo.basins import BASIN_NAMES
from tctoolkit.geo.box import Box
from tctoolkit.geo.regions import Region, find_region, is_region_file_name
from tctoolkit.runtime.arrays import BoolArray, DatetimeArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks.bundled import load_bundled_tracks
from tctoolkit.tracks.container import Tracks
from tctoolkit.tracks.physics import GALE_KT
from tctoolkit.tracks.seasons import YEAR, compute_season, find_covered_seasons

COMPLETE_MARGIN_DEGREES = 1.0
"""The margin by which a catalogue's complete area exceeds the box of its region."""

_MIN_MISSING_BASIN_FRACTION = 0.05
_MAX_EXPECTED_STORMS_BEYOND_FILE = 4.6  # a Poisson count with this mean is 0 with probability 0.01


def warn_missing_basins(present: Collection[str], box: Box, title: str) -> None:
    """Log a warning for each absent basin that supplies at least 5% of an area's storms.

    One agency's file may cover only one coast of a region. The bundled global record is the reference.

    Parameters
    ----------
    present
        The codes of the basins that the user's tracks contain.
    box
        The area of interest.
    title
        The name of the area in the warning.
    """
    global_tracks = load_bundled_tracks()
    is_gale_in_box = (global_tracks.wind_kt >= GALE_KT) & box.contains(global_tracks.lat, global_tracks.lon)
    storm_basins = global_tracks.storms["basin"][global_tracks.per_storm(np.logical_or, is_gale_in_box)]
    for basin in sorted(set(storm_basins) - set(present)):
        storm_fraction = np.mean(storm_basins == basin)
        if storm_fraction >= _MIN_MISSING_BASIN_FRACTION:
            log_warning(
                f"The tracks lack the {BASIN_NAMES[basin]} basin, which gives {title} {storm_fraction:.0%} "
                "of its storms. The result lacks it too: add that basin's tracks."
            )


def find_complete_seasons(basin_storms: Tracks, file_times: DatetimeArray) -> IntArray:
    """Find the seasons that one basin's record covers from start to end.

    Parameters
    ----------
    basin_storms
        The storms of one basin.
    file_times : ndarray of shape (fix_count,)
        The times of all fixes in the source, in all basins.

    Returns
    -------
    ndarray of shape (season_count,)
        The ascending seasons of `find_covered_seasons`, without those of `find_truncated_seasons`.
    """
    covered_seasons = find_covered_seasons(basin_storms.season)
    return np.setdiff1d(covered_seasons, find_truncated_seasons(basin_storms, file_times))


def find_truncated_seasons(basin_storms: Tracks, file_times: DatetimeArray) -> list[int]:
    """Find the seasons of one basin that the start or the end of the source interrupts.

    Parameters
    ----------
    basin_storms
        The storms of one basin.
    file_times : ndarray of shape (fix_count,)
        The times of all fixes in the source, in all basins.

    Returns
    -------
    list of int
        At most two seasons: those in which the basin's climatology expects storms beyond the source's limits.
    """
    if not len(basin_storms):
        return []
    season_count = len(find_covered_seasons(basin_storms.season))
    genesis_times = basin_storms.time[basin_storms.first]
    truncated_seasons = []
    for boundary_time, is_beyond in ((file_times.min(), np.less), (file_times.max(), np.greater)):
        (season,) = compute_season(np.array([boundary_time]), basin_storms.lat[:1])
        shifted_genesis_times = genesis_times + (season - basin_storms.season) * YEAR
        storms_beyond_count = is_beyond(shifted_genesis_times, boundary_time).sum()
        if storms_beyond_count > _MAX_EXPECTED_STORMS_BEYOND_FILE * season_count:
            truncated_seasons.append(int(season))
    return truncated_seasons


def find_catalogue_region(catalogue: Tracks) -> Region | None:
    """Find the region that a catalogue was generated for.

    A region file may have moved since, so such a region is the box that the catalogue itself records.

    Parameters
    ----------
    catalogue
        Any chunk of the catalogue.

    Returns
    -------
    Region or None
        None if the tracks record neither a region nor a complete area.
    """
    if catalogue.region is not None and not is_region_file_name(catalogue.region):
        return find_region(catalogue.region)
    if catalogue.complete_area is None:
        return None
    return find_region(catalogue.complete_area.padded(-COMPLETE_MARGIN_DEGREES))


def is_in_catalogue_basin(catalogue: Tracks, lat: ArrayLike, lon: ArrayLike) -> BoolArray:
    """Test whether positions lie in the basin of a basin-wide catalogue.

    The box of the North Atlantic contains Acapulco, for example, whose storms come from the Pacific.

    Parameters
    ----------
    catalogue
        Any chunk of the catalogue.
    lat, lon : array-like of shape (position_count,)
        Positions in degrees.

    Returns
    -------
    ndarray of shape (position_count,)
        All true if the catalogue's region is not a basin.
    """
    if catalogue.region not in BASIN_NAMES.values():
        return np.ones(np.shape(lat), bool)
    basin = find_region(str(catalogue.region))
    outline = basin.outline.buffer(COMPLETE_MARGIN_DEGREES, join_style="mitre")
    return replace(basin, outline=outline).contains(lat, lon)


def check_region_in_basin(region: Region, catalogue: Tracks) -> None:
    """Raise `TctError` if `region` extends outside the basin of a basin-wide catalogue.

    Parameters
    ----------
    region
        The requested region.
    catalogue
        Any chunk of the catalogue.
    """
    lon, lat = shapely.get_coordinates(region.outline).T
    if not is_in_catalogue_basin(catalogue, lat, lon).all():
        raise TctError(
            f"region={region.name!r}: it reaches outside the {catalogue.region} basin, where alone the "
            "catalogue is complete; make one that covers it"
        )
