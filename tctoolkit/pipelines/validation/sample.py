"""Samples of observed or simulated years, restricted to one region."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tctoolkit.geo.regions import Region
from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.interfaces.synthesis import SYNOPTIC_STEP_HOURS
from tctoolkit.pipelines.synthesis.history import BasinRecord, find_gale_rows
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.runtime.arrays import HOUR, BoolArray, FloatArray, IntArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.interpolation import resample_tracks
from tctoolkit.tracks.physics import GALE_KT

MAX_SAMPLE_STORM_COUNT = 25_000
"""Far more storms than any record has, so that the sampling noise of a catalogue is negligible."""


@dataclass(frozen=True, eq=False)
class StormSample:
    """The storms of a number of years in one region.

    Attributes
    ----------
    tracks : Tracks
        Storms that the region's `CatalogueScope` contains, with a wind at every fix.
    years : int
        The number of years that they represent, including empty ones.
    region : Region
    """

    tracks: Tracks
    years: int
    region: Region

    @classmethod
    def from_records(
        cls, records: list[BasinRecord], scope: CatalogueScope, seasons: IntArray
    ) -> StormSample:
        """Collect the observed storms of `seasons` that `scope` contains."""
        parts = [scope.select_observed_storms(record.select_seasons(seasons)) for record in records]
        return cls(Tracks.concat(parts), len(seasons), scope.region)

    @cached_property
    def gale_tracks(self) -> Tracks:
        """Each storm that has gales in the scored area, from its first gale to its last."""
        tracks = self.tracks
        first_rows, last_rows = find_gale_rows(tracks)
        is_gale_in_area = (tracks.wind_kt >= GALE_KT) & self._is_in_area(tracks)
        storms = np.flatnonzero(tracks.per_storm(np.logical_or, is_gale_in_area))
        tracks = replace(
            tracks, fixes={name: tracks.fixes[name] for name in ("time", "lat", "lon", "wind_kt")}
        )
        return tracks.slice_rows(storms, first_rows[storms], (last_rows - first_rows + 1)[storms])

    @cached_property
    def hourly_tracks(self) -> Tracks:
        """`gale_tracks` at 1-hour steps."""
        return resample_tracks(self.gale_tracks, 1)

    @cached_property
    def peak_kt(self) -> FloatArray:
        """The maximum wind in the scored area of each of `gale_tracks`."""
        tracks = self.gale_tracks
        return tracks.per_storm(np.maximum, tracks.wind_kt * self._is_in_area(tracks))

    @property
    def lifetime_h(self) -> FloatArray:
        """The duration of each of `gale_tracks`."""
        tracks = self.gale_tracks
        return np.asarray((tracks.time[tracks.last] - tracks.time[tracks.first]) / HOUR)

    @cached_property
    def speed_kmh(self) -> FloatArray:
        """The forward speed over each 6-hour step of `gale_tracks` that starts in the scored area."""
        steps = resample_tracks(self.gale_tracks, SYNOPTIC_STEP_HOURS)
        rows = np.flatnonzero((np.diff(steps.storm_index) == 0) & self._is_in_area(steps)[:-1])
        distance_km = compute_distance_km(
            steps.lat[rows], steps.lon[rows], steps.lat[rows + 1], steps.lon[rows + 1]
        )
        return distance_km / SYNOPTIC_STEP_HOURS

    def _is_in_area(self, tracks: Tracks) -> BoolArray:
        """Test each fix. If the region is a basin, its storms are scored wherever they go."""
        if self.region.basin is not None:
            return np.ones(len(tracks.lat), bool)
        return CatalogueScope(self.region).complete_area.contains(tracks.lat, tracks.lon)


@dataclass
class FirstYearsCollector:
    """Retains as many of a catalogue's first years as have at most `MAX_SAMPLE_STORM_COUNT` storms.

    Attributes
    ----------
    years : int
        The number of years retained. It starts at the catalogue's span, and decreases as chunks arrive.
    """

    years: int
    _parts: list[Tracks] = field(default_factory=list)

    def add_chunk(self, chunk: Tracks) -> None:
        """Add storms that have the storm column `year`. Chunks may arrive in any order."""
        is_retained = chunk.storms["year"] <= self.years
        if is_retained.any() or not self._parts:
            self._parts.append(chunk.select(is_retained))
        if sum(map(len, self._parts)) > MAX_SAMPLE_STORM_COUNT:
            tracks = self.tracks
            first_excess_year = int(np.sort(tracks.storms["year"])[MAX_SAMPLE_STORM_COUNT])
            self.years = max(first_excess_year - 1, 1)
            self._parts = [tracks.select(tracks.storms["year"] <= self.years)]

    @property
    def tracks(self) -> Tracks:
        """The storms of years 1 to `years`."""
        return Tracks.concat(self._parts)
