"""A catalogue beside the observed seasons: the tables and maps that the reports draw, computed on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tctoolkit.geo import Box, Grid
from tctoolkit.pipelines.validation.density import count_cell_passages, count_nearby_passages
from tctoolkit.pipelines.validation.sample import StormSample
from tctoolkit.pipelines.validation.scores import CatalogueScorer, compute_statistics
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT

_DENSITY_RESOLUTION_DEG, _GENESIS_RESOLUTION_DEG = 2.0, 4.0
_EXTENT_QUANTILES = (0.01, 0.99)


class RateMaps(NamedTuple):
    """Storms per year in each cell of `grid`, as arrays of shape `grid.shape`."""

    grid: Grid
    observed: FloatArray
    simulated: FloatArray


@dataclass(frozen=True, eq=False)
class CatalogueComparison:
    """A catalogue and the observed seasons in one region.

    Attributes
    ----------
    simulated, observed : StormSample
        The catalogue's first years, and the observed storms.
    seasons : ndarray of shape (season_count,)
        The observed seasons.
    replay : StormSample, optional
        The baseline's seasons, if one split was scored.
    """

    simulated: StormSample
    observed: StormSample
    seasons: IntArray
    replay: StormSample | None = None

    @cached_property
    def scorer(self) -> CatalogueScorer:
        """The region's scorer."""
        return CatalogueScorer(self.observed.region)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """Annual rates, and the mean peak wind, lifetime and speed, of each sample."""
        samples = {"observed": self.observed, "catalogue": self.simulated}
        return compute_statistics(samples if self.replay is None else samples | {"replay": self.replay})

    @cached_property
    def landfalls(self) -> pd.DataFrame:
        """The table of `CatalogueScorer.compute_landfall_rates`."""
        return self.scorer.compute_landfall_rates(self.simulated, self.observed)

    @cached_property
    def extent(self) -> Box:
        """A box around the region and the central 98% of the observed positions on each axis."""
        box = self.observed.region.box
        tracks = self.observed.gale_tracks if len(self.observed.gale_tracks) else self.observed.tracks
        south, north = np.quantile(tracks.lat, _EXTENT_QUANTILES)
        west, east = np.quantile(box.unwrap_lon(tracks.lon), _EXTENT_QUANTILES)
        edges = min(west, box.west), min(south, box.south), max(east, box.east), max(north, box.north)
        return Box.from_edges(*edges).rounded_out(_DENSITY_RESOLUTION_DEG)

    @cached_property
    def track_density(self) -> RateMaps:
        """Storms that cross each 2° cell at gale force."""
        tracks = self.observed.hourly_tracks, self.simulated.hourly_tracks
        return self._map_passages(Grid.cover_box(self.extent, _DENSITY_RESOLUTION_DEG), *tracks)

    @cached_property
    def genesis_density(self) -> RateMaps:
        """Storms that first reach gale force in each 4° cell."""
        first_fixes = (_select_first_fixes(sample.gale_tracks) for sample in (self.observed, self.simulated))
        return self._map_passages(Grid.cover_box(self.extent, _GENESIS_RESOLUTION_DEG), *first_fixes)

    @cached_property
    def hurricane_frequency(self) -> RateMaps:
        """Storms whose center passes within `PASSAGE_RADIUS_KM` of each cell at hurricane force."""
        box = self.observed.region.box
        grid, observed_counts = count_nearby_passages(self.observed.hourly_tracks, box, HURRICANE_KT)
        _, simulated_counts = count_nearby_passages(self.simulated.hourly_tracks, box, HURRICANE_KT)
        return RateMaps(grid, observed_counts / self.observed.years, simulated_counts / self.simulated.years)

    def _map_passages(self, grid: Grid, observed: Tracks, simulated: Tracks) -> RateMaps:
        return RateMaps(
            grid,
            count_cell_passages(observed, grid, GALE_KT) / self.observed.years,
            count_cell_passages(simulated, grid, GALE_KT) / self.simulated.years,
        )


def _select_first_fixes(tracks: Tracks) -> Tracks:
    return tracks.slice_rows(np.arange(len(tracks)), tracks.first, np.ones(len(tracks), int))
