"""The winds of a single storm, and their comparison with observations."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tctoolkit.files import write_geotiff
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks import Tracks
from tctoolkit.wind.config import HazardConfig
from tctoolkit.wind.footprints import Footprints


@dataclass(frozen=True, eq=False)
class StormFootprint:
    """The peak winds of one storm.

    Attributes
    ----------
    track : Tracks
        The storm.
    config : HazardConfig
    wind : ndarray of shape (point,)
        The peak wind at `config.points`, in `config.unit`.
    """

    track: Tracks
    config: HazardConfig
    wind: FloatArray

    def add_footprints(self, footprints: Footprints) -> None:
        """Store the storm's batch in `wind`."""
        self.wind[footprints.point_index] = self.config.convert_wind(footprints.wind_ms)

    def write_geotiff(self, path: Path) -> None:
        """Write the map as one band, which is named as the peak column of the site table."""
        config = self.config
        assert config.grid is not None
        bands = {config.peak_column: config.reshape_to_grid(self.wind)}
        tags = {"storm_id": str(self.track.storm_id[0]), "storm": format_storm_title(self.track)}
        lat, lon, resolution_deg = config.grid
        write_geotiff(bands, lat, lon, resolution_deg, path, **tags, **config.output_attributes)

    def compare_observations(self) -> pd.DataFrame | None:
        """Return the columns site, lat, lon, observed and modelled, or None with no observations."""
        sites, column = self.config.sites, self.config.observed_column
        if sites is None or column is None:
            return None
        winds = sites[["site", "lat", "lon"]].assign(
            observed=sites[column], modelled=self.wind[self.config.cell_count :]
        )
        return winds.dropna(subset="observed")

    def describe_errors(self) -> str:
        """Summarise the errors against the observations in a sentence, which is empty if there are none."""
        if (winds := self.compare_observations()) is None:
            return ""
        # A modelled 0 stands for any wind under the threshold, so it has no defined error.
        errors, label = (winds["modelled"] - winds["observed"])[winds["modelled"] > 0], self.config.unit.label
        if not len(errors):
            return f"The modelled wind is 0 at all {len(winds):,} observations."
        return (
            f"Of {len(winds):,} observations, {len(errors):,} have a modelled wind above 0: there the bias is"
            f" {errors.mean():+.1f} {label} and the RMS error {np.sqrt((errors**2).mean()):.1f} {label}."
        )


def format_storm_title(track: Tracks) -> str:
    """Return a title such as "Ike (2008)". A storm with no name is called by its id."""
    name = str(track.storms["name"][0]).title() or f"Storm {track.storm_id[0]}"
    return name if track.years is not None else f"{name} ({track.season[0]})"
