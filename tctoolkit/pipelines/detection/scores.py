"""Verifies detections against true tracks."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tctoolkit.geo.sphere import compute_distance_km, wrap_lon
from tctoolkit.runtime.arrays import BoolArray, FloatArray
from tctoolkit.scene import Tile
from tctoolkit.tracks import Tracks, interpolate_fixes, is_tropical
from tctoolkit.tracks.physics import GALE_KT, HURRICANE_KT, MAJOR_KT

HIT_RADIUS_KM = 150.0
OPTIONAL_RADIUS_KM = 300.0
EDGE_MARGIN_DEG = 2.0
ALL_CYCLONES = "all cyclones"
_OTHER_SYSTEMS = "other systems"
_CENTER_DTYPES = {
    "time": "datetime64[s]",
    **dict.fromkeys(("lat", "lon", "wind_kt"), "float64"),
    "storm_index": "int64",
    **dict.fromkeys(("is_visible", "is_cyclone"), "bool"),
}
_WIND_CLASSES = {
    f"{GALE_KT}-{HURRICANE_KT - 1} kt": (GALE_KT, HURRICANE_KT),
    f"{HURRICANE_KT}-{MAJOR_KT - 1} kt": (HURRICANE_KT, MAJOR_KT),
    f"{MAJOR_KT} kt or more": (MAJOR_KT, np.inf),
}


@dataclass
class TrueCenters:
    """Collects the true centers at the times of the tiles that are scanned.

    Attributes
    ----------
    tracks : Tracks
        The true tracks.
    is_in_region : callable
        Tests whether latitudes and longitudes are in the region of the run.
    """

    tracks: Tracks
    is_in_region: Callable[[FloatArray, FloatArray], BoolArray]
    _tables: list[pd.DataFrame] = field(default_factory=list)

    def observe_tile(self, tile: Tile) -> None:
        """Record the centers that are in or near `tile`, and whether it shows their surroundings."""
        tracks = self.tracks
        storms = np.flatnonzero(
            (tracks.time[tracks.first] <= tile.time) & (tile.time <= tracks.time[tracks.last])
        )
        if not len(storms):
            return
        active = tracks.select(storms)
        active = active.with_fixes(is_tropical=is_tropical(active))
        fixes = interpolate_fixes(active, np.arange(len(storms)), np.full(len(storms), tile.time))
        lat, lon = fixes["lat"], fixes["lon"]
        is_visible = (
            tile.core.contains(lat, lon) & self.is_in_region(lat, lon) & _has_data_around(tile, lat, lon)
        )
        # A storm with no wind at any time cannot be classified, and counts as a cyclone.
        is_cyclone = fixes["is_tropical"] & ((fixes["wind_kt"] >= GALE_KT) | np.isnan(active.peak_wind_kt))
        columns = {name: fixes[name] for name in ("time", "lat", "lon", "wind_kt")}
        table = pd.DataFrame(
            columns | {"storm_index": storms, "is_visible": is_visible, "is_cyclone": is_cyclone}
        )
        self._tables.append(table[tile.core.pad_by_km(OPTIONAL_RADIUS_KM).contains(lat, lon)])

    def to_pandas(self) -> pd.DataFrame:
        """Return one row for each storm and time, with its position, wind, visibility and class."""
        empty_table = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in _CENTER_DTYPES.items()})
        table = pd.concat([empty_table, *self._tables]).sort_values("is_visible", ascending=False)
        return table.drop_duplicates(["time", "storm_index"]).sort_values(
            ["time", "storm_index"], ignore_index=True
        )


def score_detections(detector: str, detections: pd.DataFrame, centers: pd.DataFrame) -> pd.DataFrame:
    """Count hits and false alarms, and measure position errors by intensity.

    A cyclone is a hit if a detection is within 150 km. Weaker systems, and cyclones within 2° of the edge of
    the data, need not be detected, and each excuses one detection within 300 km.

    Parameters
    ----------
    detector : str
        The name for the table.
    detections : pandas.DataFrame
        The columns time, lat and lon.
    centers : pandas.DataFrame
        The result of `TrueCenters.to_pandas`.

    Returns
    -------
    pandas.DataFrame
        One row for all cyclones, one for each intensity class, and one for the other systems.
    """
    is_required = (centers.is_visible & centers.is_cyclone).to_numpy()
    errors_km = _match_centers(detections, centers, np.where(is_required, HIT_RADIUS_KM, OPTIONAL_RADIUS_KM))
    wind_kt = centers.wind_kt.to_numpy()
    groups = {ALL_CYCLONES: is_required}
    for label, (low_kt, high_kt) in _WIND_CLASSES.items():
        groups[label] = is_required & (wind_kt >= low_kt) & (wind_kt < high_kt)
    groups[_OTHER_SYSTEMS] = (centers.is_visible & ~centers.is_cyclone).to_numpy()
    rows = []
    for label, is_member in groups.items():
        hit_errors_km = pd.Series(errors_km[is_member]).dropna()
        center_count, hit_count = int(is_member.sum()), len(hit_errors_km)
        row = {"detector": detector, "intensity": label, "centers": center_count, "hits": hit_count}
        if label == ALL_CYCLONES:
            false_alarm_count = len(detections) - int(np.isfinite(errors_km).sum())
            denominator = center_count + hit_count + false_alarm_count
            row |= {
                "false_alarms": false_alarm_count,
                "f1": 2 * hit_count / denominator if denominator else np.nan,
            }
        rows.append(row | {"median_error_km": hit_errors_km.median(), "mean_error_km": hit_errors_km.mean()})
    return pd.DataFrame(rows).astype({"false_alarms": "Int64"})


def _has_data_around(tile: Tile, lat: FloatArray, lon: FloatArray) -> BoolArray:
    """Test for data at each position, and `EDGE_MARGIN_DEG` from it in four directions."""
    pixels = next(iter(tile.values.values()))
    offsets_deg = EDGE_MARGIN_DEG * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])
    probe_lat = lat[:, None] + offsets_deg[0]
    probe_lon = wrap_lon(lon, tile.lon.mean())[:, None] + offsets_deg[1]
    rows = np.interp(probe_lat, tile.lat, np.arange(len(tile.lat)), left=-1, right=-1).round().astype(int)
    columns = np.interp(probe_lon, tile.lon, np.arange(len(tile.lon)), left=-1, right=-1).round().astype(int)
    return np.asarray(((rows >= 0) & (columns >= 0) & np.isfinite(pixels[rows, columns])).all(axis=1))


def _match_centers(detections: pd.DataFrame, centers: pd.DataFrame, radius_km: FloatArray) -> FloatArray:
    """Match one to one at each time, and return each center's distance to its detection, or NaN."""
    errors_km = np.full(len(centers), np.nan)
    detection_rows_by_time = detections.groupby("time").indices
    true_lat, true_lon = centers.lat.to_numpy()[:, None], centers.lon.to_numpy()[:, None]
    lat, lon = detections.lat.to_numpy(), detections.lon.to_numpy()
    for time, center_rows in centers.groupby("time").indices.items():
        rows = detection_rows_by_time.get(time, [])
        distances_km = compute_distance_km(true_lat[center_rows], true_lon[center_rows], lat[rows], lon[rows])
        is_in_range = distances_km <= radius_km[center_rows][:, None]
        matched, columns = linear_sum_assignment(np.where(is_in_range, distances_km, 1e6))
        distances_km[~is_in_range] = np.nan
        errors_km[np.asarray(center_rows)[matched]] = distances_km[matched, columns]
    return errors_km
