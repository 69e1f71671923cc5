"""The selection of the storms and basins that belong in a region's catalogue."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.geo.box import Box
from tctoolkit.geo.regions import Region
from tctoolkit.pipelines.synthesis.history import (
    MIN_STORM_COUNT,
    BasinRecord,
    build_basin_record,
    resample_six_hourly,
    trim_weak_stages,
)
from tctoolkit.runtime.arrays import BoolArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import WIND_REACH_KM, Tracks
from tctoolkit.tracks.coverage import COMPLETE_MARGIN_DEGREES
from tctoolkit.tracks.physics import GALE_KT
from tctoolkit.tracks.seasons import Seasons, find_covered_seasons, format_seasons, parse_seasons
from tctoolkit.wind.track_preparation import find_steps_in_box

_MIN_REGION_STORM_COUNT = 5
_MIN_BASIN_FRACTION = 0.01


@dataclass(frozen=True)
class CatalogueScope:
    """The rule for which storms a region's catalogue contains.

    A basin contains the storms that form in it, and those of other basins that bring it gales. Any other
    region contains the storms that pass within `WIND_REACH_KM` of its `complete_area`.
    """

    region: Region

    @property
    def complete_area(self) -> Box:
        """The box in which the catalogue's winds are complete."""
        return self.region.box.padded(COMPLETE_MARGIN_DEGREES)

    def contains_storms(self, tracks: Tracks, basin: str) -> BoolArray:
        """Test each storm of `tracks`, which have winds and formed in `basin`."""
        if self.region.basin in (None, basin):
            return self.may_contain_storms(tracks, basin)
        is_gale_in_region = (tracks.wind_kt >= GALE_KT) & self.region.contains(tracks.lat, tracks.lon)
        return tracks.per_storm(np.logical_or, is_gale_in_region)

    def may_contain_storms(self, tracks: Tracks, basin: str) -> BoolArray:
        """Test each storm by its positions alone. The result is true wherever `contains_storms` is."""
        if basin == self.region.basin:
            return np.ones(len(tracks), bool)
        if self.region.basin is not None:
            return tracks.per_storm(np.logical_or, self.region.contains(tracks.lat, tracks.lon))
        search_box = self.complete_area.pad_by_km(WIND_REACH_KM)
        return tracks.per_storm(np.logical_or, find_steps_in_box(tracks, search_box))

    def select_observed_storms(self, record: BasinRecord) -> Tracks:
        """Return the storms of `record` that the catalogue would contain, trimmed as its storms are."""
        storms = trim_weak_stages(record.storms)
        return storms.select(self.contains_storms(storms, record.basin))

    def build_basin_records(self, storms: Tracks, seasons: Seasons | None) -> list[BasinRecord]:
        """Build the record of each basin that supplies at least 1% of the region's storms.

        Parameters
        ----------
        storms
            The result of `select_gale_storms`.
        seasons
            As in `build_basin_record`.

        Returns
        -------
        list of BasinRecord
            In descending order of the number of storms supplied.
        """
        if seasons is not None and len(storms) and not len(find_covered_seasons(storms.season, seasons)):
            requested, covered = parse_seasons(seasons), find_covered_seasons(storms.season)
            raise TctError(
                f"seasons={format_seasons(requested)!r}: the tracks cover only {format_seasons(covered)}"
            )
        records = [build_basin_record(storms, basin, seasons) for basin in np.unique(storms.storms["basin"])]
        storm_counts = {record.basin: len(self.select_observed_storms(record)) for record in records}
        total_count = sum(storm_counts.values())
        if total_count < _MIN_REGION_STORM_COUNT:
            raise TctError(
                f"too few storms come near {self.region.title}: the tracks have {total_count} with gales "
                f"in the selected seasons, and the minimum is {_MIN_REGION_STORM_COUNT}"
            )
        records = [
            record for record in records if storm_counts[record.basin] >= _MIN_BASIN_FRACTION * total_count
        ]
        records.sort(key=lambda record: -storm_counts[record.basin])
        if seasons is not None and len(missing := np.setdiff1d(parse_seasons(seasons), records[0].seasons)):
            log_warning(
                f"Seasons that the tracks do not wholly cover are left out: {format_seasons(missing)}."
            )
        return records


def drop_sparse_basins(records: list[BasinRecord], region: Region) -> list[BasinRecord]:
    """Drop, with a warning, each record that has too few storms for a model; raise if the first has."""
    selected = []
    for record in records:
        storm_count = len(resample_six_hourly(record.storms))
        if storm_count >= MIN_STORM_COUNT:
            selected.append(record)
            continue
        cause = (
            f"the {record.title} has {storm_count} in {format_seasons(record.seasons)}, "
            f"and a model needs {MIN_STORM_COUNT}"
        )
        if not selected:
            raise TctError(f"too few storms for {region.title}: {cause}")
        log_warning(f"Some storms reach {region.title} from a basin that is left out: {cause}.")
    return selected
