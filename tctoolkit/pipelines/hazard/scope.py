"""Selection of the grid and the sites of a hazard calculation, within the area that the tracks cover."""

from os import PathLike

import numpy as np
import pandas as pd

from tctoolkit.geo.box import Box
from tctoolkit.geo.grid import Grid
from tctoolkit.geo.regions import Region, RegionLike, find_region
from tctoolkit.reading import read_sites
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.coverage import check_region_in_basin, find_catalogue_region, is_in_catalogue_basin
from tctoolkit.tracks.physics import GALE_KT

SiteSource = str | PathLike[str] | pd.DataFrame

ELEVATION_RANGE = {"elevation_m": (-500.0, 9000.0)}

_MAX_DEFAULT_MAP_DEG2 = 400
_TRACK_MARGIN_DEG, _SITE_MARGIN_DEG = 3.0, 1.5


def select_region(tracks: Tracks, region: RegionLike | None, has_sites: bool) -> Region | None:
    """Select the region to map.

    Parameters
    ----------
    tracks : Tracks
        Any chunk of the tracks.
    region : region-like or None
        The default is the catalogue's region.
    has_sites : bool
        With sites, a default region of over 400 square degrees is not mapped, because that would be slow.
    """
    if region is not None:
        requested_region = find_region(region)
        check_region_in_basin(requested_region, tracks)
        return requested_region
    catalogue_region = find_catalogue_region(tracks)
    if catalogue_region is None and not has_sites:
        raise TctError("the tracks record no region: pass region, sites or both")
    if catalogue_region is None or not has_sites:
        return catalogue_region
    box = catalogue_region.box
    return (
        catalogue_region if (box.east - box.west) * (box.north - box.south) <= _MAX_DEFAULT_MAP_DEG2 else None
    )


def find_storm_region(track: Tracks, sites: pd.DataFrame | None) -> Region:
    """Return the default map of one storm: around `sites`, or else around its fixes of gale force."""
    if sites is not None:
        box = Box.around(sites["lat"], sites["lon"]).padded(_SITE_MARGIN_DEG)
    else:
        is_gale = track.wind_kt >= GALE_KT
        rows = is_gale if is_gale.any() else np.full(len(is_gale), True)
        box = Box.around(track.lat[rows], track.lon[rows]).padded(_TRACK_MARGIN_DEG)
    return find_region(box.rounded_out(0.5))


def build_grid(region: Region, resolution_deg: float, complete_area: Box | None) -> Grid:
    """Build the grid of `region`, which must lie within a catalogue's `complete_area`."""
    grid = Grid.from_box(region.box, resolution_deg)
    if complete_area is not None:
        center_lat = (complete_area.south + complete_area.north) / 2
        contains_rows = complete_area.contains(grid.lat, complete_area.center_lon).all()
        contains_columns = complete_area.contains(center_lat, grid.lon).all()
        if not (contains_rows and contains_columns):
            raise TctError(f"region={region.name!r}: it reaches outside {_describe_area(complete_area)}")
    return grid


def select_sites(
    sites: SiteSource | None, region: Region | None, tracks: Tracks, *, reads_elevation: bool
) -> pd.DataFrame | None:
    """Read and check `sites`. The default is the large cities of `region`, or None if it has none."""
    complete_area = tracks.complete_area
    if sites is None:
        cities = pd.DataFrame(region.cities if region else (), columns=["site", "lat", "lon"])
        if complete_area is not None and len(cities):
            cities = cities[complete_area.contains(cities["lat"], cities["lon"])]
        return cities.reset_index(drop=True) if len(cities) else None
    table = read_sites(sites, numeric_ranges=ELEVATION_RANGE if reads_elevation else None).reset_index(
        drop=True
    )
    check_sites_covered(table, tracks, "sites" if isinstance(sites, pd.DataFrame) else str(sites))
    return table


def warn_unused_elevation(sites: pd.DataFrame) -> None:
    """Warn if `sites` lacks `elevation_m` but has a column that resembles it, whose unit is unknown."""
    titles = sites.filter(regex=r"(?i)^\W*(elev|altitude)").columns
    if len(titles) and "elevation_m" not in titles:
        log_warning(f"The sites' column {titles[0]!r} is not used: the terrain reads elevation_m, in metres.")


def check_sites_covered(sites: pd.DataFrame, tracks: Tracks, source_name: str) -> None:
    """Raise `TctError` if a site lies outside the area where a catalogue is complete.

    Parameters
    ----------
    sites : DataFrame
        With the columns site, lat and lon.
    tracks : Tracks
        Any chunk of the tracks.
    source_name : str
        The origin of `sites`, for the message.
    """
    if tracks.complete_area is None:
        return
    is_in_box = tracks.complete_area.contains(sites["lat"], sites["lon"])
    outside = sites[~(is_in_box & is_in_catalogue_basin(tracks, sites["lat"], sites["lon"]))]
    if len(outside):
        first_site = outside.iloc[0]
        subject = f"{str(first_site['site'])!r} (lat {first_site['lat']:g}, lon {first_site['lon']:g})"
        subject += f" and {len(outside) - 1:,} more lie" if len(outside) > 1 else " lies"
        basin = f"the {tracks.region} basin, the only one in which the catalogue is complete"
        area = basin if is_in_box.all() else _describe_area(tracks.complete_area)
        raise TctError(f"{source_name}: {subject} outside {area}")


def _describe_area(area: Box) -> str:
    edges = str(area).replace(" ", ",")
    return f"the area where the catalogue is complete (west,south,east,north = {edges}); "


"generate one that covers it"
