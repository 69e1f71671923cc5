"""The table of annual storm rates: in the record, in the forecast climate and in the catalogue."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from tctoolkit.geo.regions import Region
from tctoolkit.geo.sphere import KM_PER_DEGREE
from tctoolkit.interfaces.synthesis import INTENSITY_CLASSES_KT
from tctoolkit.pipelines.synthesis.catalogue import Catalogue
from tctoolkit.pipelines.synthesis.enso import PHASE_NAMES
from tctoolkit.pipelines.synthesis.history import BasinRecord
from tctoolkit.pipelines.synthesis.scope import CatalogueScope
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import format_seasons
from tctoolkit.wind.track_preparation import find_steps_in_box

REACH_RADIUS_KM = 100.0
"""A storm reaches a region if its center passes within this distance of the outline."""

_SAMPLES_PER_STEP = 6


class RateCounter:
    """Counts the storms of a catalogue, and those that reach its region, chunk by chunk.

    Attributes
    ----------
    storm_count : int
        The number of storms added.
    class_counts : ndarray of shape (class_count,)
        The sum of `count_by_class` over the chunks added.
    """

    def __init__(self, scope: CatalogueScope) -> None:
        self.storm_count = 0
        self.class_counts = np.zeros(len(INTENSITY_CLASSES_KT), np.int64)
        self._reach = None if scope.region.basin else _buffer_region(scope.region, REACH_RADIUS_KM)

    def add_chunk(self, tracks: Tracks) -> None:
        """Add the storms of `tracks` to the totals."""
        self.storm_count += len(tracks)
        self.class_counts += self.count_by_class(tracks)

    def count_by_class(self, tracks: Tracks) -> IntArray:
        """Count storms by their maximum wind within `REACH_RADIUS_KM` of the region; in a basin, anywhere."""
        peak_kt = (
            tracks.peak_wind_kt if self._reach is None else _compute_peak_in_region_kt(tracks, self._reach)
        )
        return np.array(
            [np.count_nonzero(peak_kt >= threshold) for threshold in INTENSITY_CLASSES_KT.values()]
        )


def _buffer_region(region: Region, distance_km: float) -> Region:
    """Expand a region, with the scale of longitude at its middle latitude."""
    scale = np.array([np.cos(np.radians((region.box.south + region.box.north) / 2)), 1])
    distance_deg = distance_km / KM_PER_DEGREE
    projected = shapely.transform(region.outline, lambda points: points * scale).simplify(distance_deg / 20)
    outline = shapely.transform(projected.buffer(distance_deg), lambda points: points / scale)
    shapely.prepare(outline)
    return replace(region, box=region.box.pad_by_km(distance_km), outline=outline)


def _compute_peak_in_region_kt(tracks: Tracks, region: Region) -> FloatArray:
    is_step = np.ones(len(tracks.lat), bool)
    is_step[tracks.last] = False
    rows = np.flatnonzero(is_step & find_steps_in_box(tracks, region.box))
    fractions = np.linspace(0, 1, _SAMPLES_PER_STEP + 1)[:, None]
    lat, lon, wind_kt = (
        values[rows] + fractions * (values[rows + 1] - values[rows])
        for values in (tracks.lat, tracks.unwrapped_lon, tracks.wind_kt)
    )
    peak_kt = np.zeros(len(tracks))
    np.maximum.at(peak_kt, tracks.storm_index[rows], np.max(wind_kt * region.contains(lat, lon), axis=0))
    return peak_kt


def build_rate_table(records: list[BasinRecord], catalogue: Catalogue, counter: RateCounter) -> pd.DataFrame:
    """Tabulate storms per year for each basin and for the region.

    Parameters
    ----------
    records
        The record of each of `catalogue.models`.
    catalogue
        The catalogue.
    counter
        The counter to which every chunk of the catalogue was added.

    Returns
    -------
    DataFrame
        Columns `place`, `class`, `long_term`, `forecast` and `catalogue`. The region's rows are last.
    """
    scope, catalogue_rates = catalogue.scope, counter.class_counts / catalogue.years
    tables = [
        _build_class_rows(
            f"{record.title}, {format_seasons(record.seasons)}",
            long_term=record.counts.mean(axis=0),
            forecast=model.climate.rates,
        )
        for record, model in zip(records, catalogue.models, strict=True)
    ]
    if [record.basin for record in records] == [scope.region.basin]:
        return tables[0].assign(catalogue=catalogue_rates)
    observed_rates = sum(
        counter.count_by_class(scope.select_observed_storms(record)) / len(record.seasons)
        for record in records
    )
    title = f"reaching {scope.region.title}"
    tables.append(_build_class_rows(title, long_term=observed_rates, catalogue=catalogue_rates))
    return pd.concat(tables, ignore_index=True)


def build_enso_table(records: list[BasinRecord], catalogue: Catalogue) -> pd.DataFrame:
    """Tabulate each basin's modelled storms per year in each ENSO phase, before warming.

    Parameters
    ----------
    records, catalogue
        As in `build_rate_table`.

    Returns
    -------
    DataFrame
        Columns `basin`, `phase`, `seasons` (the number of fitted seasons in that phase), and one for each
        intensity class that the frequency model forecasts.
    """
    rows = []
    for record, model in zip(records, catalogue.models, strict=True):
        phases = catalogue.scenario.enso_record.get_phases(record.basin, record.seasons)
        for phase, name in enumerate(PHASE_NAMES):
            rates = dict(zip(INTENSITY_CLASSES_KT, model.phase_rates[phase], strict=False))
            rows.append(
                {"basin": record.title, "phase": name, "seasons": np.count_nonzero(phases == phase), **rates}
            )
    return pd.DataFrame(rows)


def _build_class_rows(title: str, **rates: ArrayLike) -> pd.DataFrame:
    """Return one row per class; a column with fewer values is padded with NaN."""
    columns = {name: pd.Series(np.asarray(values)) for name, values in rates.items()}
    return pd.DataFrame({"place": title, "class": pd.Series(list(INTENSITY_CLASSES_KT)), **columns})
