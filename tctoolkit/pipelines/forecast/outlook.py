"""The outlook of one storm: its ensemble members, and the wind probabilities that they imply."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from tctoolkit.geo.box import Box
from tctoolkit.reading.agencies import QUADRANTS
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.interpolation import interpolate_fixes
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT, MS_PER_KT, WIND_REACH_KM
from tctoolkit.wind.footprints import create_wind_calculator, peak_wind
from tctoolkit.wind.points import Points

THRESHOLDS_KT = (GALE_KT, 50, HURRICANE_KT)
_RESOLUTIONS_DEG = (0.1, 0.2, 0.25, 0.5, 1.0)
_TARGET_GRID_POINT_COUNT = 200_000
_OUTLIER_FRACTION = 0.01
_WIND_VALUES_PER_BATCH = 2**22


@dataclass(frozen=True, repr=False)
class Outlook:
    """An ensemble forecast of one storm, with wind probabilities.

    Attributes
    ----------
    storm_id
        The storm.
    members
        One storm for each member, with a fix at the initial time and at each lead.
    probability : xarray.DataArray on (threshold_kt, lat, lon)
        The fraction of members whose 1-minute wind reaches 34, 50 and 64 kt. The coordinates are ascending
        cell centers in degrees, and longitudes are continuous across 180°.
    resolution_deg
        The cell size.
    sites
        The sites with `p34`, `p50`, `p64` and, if the true track is known, `true_track_wind_kt`; or None.
    true_track
        The true track during the forecast period. Empty if it is unknown.
    true_track_wind_kt : xarray.DataArray on (lat, lon)
        The peak wind modelled from `true_track`.
    """

    storm_id: str
    members: Tracks
    probability: xr.DataArray
    resolution_deg: float
    sites: pd.DataFrame | None
    true_track: Tracks
    true_track_wind_kt: xr.DataArray

    def __repr__(self) -> str:
        period = f"{self.members.time[0]} to {self.members.time[-1]}"
        return f"<Outlook: {self.storm_id}, {len(self.members):,} members, {period}>"

    @property
    def lat(self) -> FloatArray:
        """The latitudes of the grid."""
        return self.probability["lat"].to_numpy()

    @property
    def lon(self) -> FloatArray:
        """The longitudes of the grid."""
        return self.probability["lon"].to_numpy()

    @property
    def bands(self) -> dict[str, FloatArray]:
        """The (lat, lon) slices of `probability`, under their GeoTIFF band names p34, p50 and p64."""
        return _label_by_threshold(self.probability.to_numpy())


def compute_outlook(
    storm_id: str, members: Tracks, true_track: Tracks, sites: pd.DataFrame | None, settings: Settings | None
) -> Outlook:
    """Compute wind probabilities on a grid around the members, and at sites.

    Parameters
    ----------
    storm_id
        The storm.
    members
        Member tracks with winds, all at the same times.
    true_track
        The storm's whole true track, or no storm.
    sites
        A table with `lat` and `lon` in degrees, or None.
    settings
        Plugin settings, by plugin name.
    """
    gale_radii_km = [members.get_column(f"r34_{quadrant}_km")[0] for quadrant in QUADRANTS]
    box = _compute_member_bounds(members).pad_by_km(np.nanmax([WIND_REACH_KM, *gale_radii_km]))
    area_deg2 = (box.east - box.west) * (box.north - box.south)
    resolution_deg = next(
        candidate for candidate in _RESOLUTIONS_DEG if area_deg2 / candidate**2 <= _TARGET_GRID_POINT_COUNT
    )
    lat, lon = box.rounded_out(resolution_deg).build_grid_axes(resolution_deg)
    grid_points, grid_shape = Points.from_grid(lat, lon), (len(lat), len(lon))
    true_track = _clip_to_period(true_track, members.time[0], members.time[-1])
    probability = _compute_probabilities(members, grid_points, settings).reshape(-1, *grid_shape)
    true_track_wind_kt = _compute_peak_wind_kt(true_track, grid_points, settings).reshape(grid_shape)
    if sites is not None:
        site_points = Points(sites["lat"], sites["lon"])
        sites = sites.assign(**_label_by_threshold(_compute_probabilities(members, site_points, settings)))
        if len(true_track):
            sites["true_track_wind_kt"] = _compute_peak_wind_kt(true_track, site_points, settings).round(1)
    coordinates = {
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    maps = xr.Dataset(
        {
            "probability": (("threshold_kt", "lat", "lon"), probability, {"long_name": "probability"}),
            "true_track_wind_kt": (
                ("lat", "lon"),
                true_track_wind_kt,
                {"long_name": "peak wind", "units": "kt"},
            ),
        },
        coordinates | {"threshold_kt": list(THRESHOLDS_KT)},
    )
    return Outlook(
        storm_id, members, maps["probability"], resolution_deg, sites, true_track, maps["true_track_wind_kt"]
    )


def _label_by_threshold(probability: FloatArray) -> dict[str, FloatArray]:
    return {f"p{threshold}": values for threshold, values in zip(THRESHOLDS_KT, probability, strict=True)}


def _compute_member_bounds(members: Tracks) -> Box:
    """Exclude outlying members, which would coarsen the grid for a negligible probability."""
    lat = members.lat.reshape(len(members), -1)
    lon = members.unwrapped_lon.reshape(len(members), -1)
    west, south = np.quantile([lon.min(axis=1), lat.min(axis=1)], _OUTLIER_FRACTION, axis=1)
    east, north = np.quantile([lon.max(axis=1), lat.max(axis=1)], 1 - _OUTLIER_FRACTION, axis=1)
    return Box.from_edges(west, south, east, north)


def _compute_probabilities(members: Tracks, points: Points, settings: Settings | None) -> FloatArray:
    """Return the fraction of `members` that reach each threshold, shape (threshold, point)."""
    calculator = create_wind_calculator(points, settings=settings)

    def count_exceedances(batch: Tracks) -> IntArray:
        _, point_index, wind_ms = calculator.compute_sparse_wind(batch)
        exceeding = (point_index[wind_ms >= threshold_kt * MS_PER_KT] for threshold_kt in THRESHOLDS_KT)
        return np.array([np.bincount(index, minlength=len(points)) for index in exceeding])

    batches = list(members.iterate_batches(max(_WIND_VALUES_PER_BATCH // len(points), 1)))
    counts_by_batch = map_chunks(count_exceedances, batches)
    total_counts: IntArray = np.zeros((len(THRESHOLDS_KT), len(points)), np.int64)
    for counts in progress.iterate_with_progress(counts_by_batch, "Wind probabilities", len(batches)):
        total_counts += counts
    return total_counts / len(members)


def _compute_peak_wind_kt(track: Tracks, points: Points, settings: Settings | None) -> FloatArray:
    wind_ms = peak_wind(track, points, settings=settings).max(axis=0, initial=0)
    return np.asarray(wind_ms.astype(float) / MS_PER_KT)


def _clip_to_period(track: Tracks, start: np.datetime64, end: np.datetime64) -> Tracks:
    """Return no storm unless `track` overlaps the period and has winds."""
    overlaps_period = len(track) > 0 and track.time[-1] > start and track.time[0] < end
    if not (overlaps_period and np.isfinite(track.wind_kt).any()):
        return track.select(slice(0))
    times = np.unique(np.clip(track.time, start, end))
    fixes = interpolate_fixes(track, np.zeros(len(times), int), times)
    return Tracks.from_columns([len(times)], track.storms, fixes)
