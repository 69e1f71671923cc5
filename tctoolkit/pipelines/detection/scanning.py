"""Streams the frames of a scene through a storm detector."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from tctoolkit.files import release_mapped_pages
from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import compute_distance_km, wrap_lon
from tctoolkit.interfaces.detection import Candidates, ScanConfig, StormDetector
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import DatetimeArray, FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit.scene import Scene, SceneQuery, Tile
from tctoolkit.scene.tiles import FrameSource, iterate_tiles, resolve_frame

CANDIDATE_COLUMNS = tuple(field.name for field in fields(Candidates))
_DEFAULT_POSITION_ERROR_KM = 50.0
_MIN_SEPARATION_KM = 300.0
# Two tiles can each place one center just inside the other's core, so the cores overlap a little.
_CORE_OVERLAP_DEG = 1.0


@dataclass(frozen=True)
class Scan:
    """A storm detector with the scene and the query to which it is applied."""

    name: str
    detector: StormDetector
    scene: Scene
    query: SceneQuery

    @property
    def area(self) -> Box:
        """The box of the query, limited to the detector's latitudes."""
        box, max_lat = self.query.box or Box(-180, -90, 180, 90), self.detector.scan_config.max_lat
        return replace(box, south=max(box.south, -max_lat), north=min(box.north, max_lat))

    @property
    def times(self) -> DatetimeArray:
        """The sorted times in the period at which the scene has a primary channel."""
        primary_channels = set(self.detector.scan_config.primary_channels)
        arrays = [layer.times for layer in self.scene.layers if primary_channels & set(layer.channels)]
        times = np.unique(np.concatenate([np.empty(0, "datetime64[s]"), *arrays]))
        return times[self.query.contains_times(times)]


def scan_frames(
    scan: Scan, observe_tile: Callable[[Tile], None], workers: int | None = None, scheduler: str | None = None
) -> pd.DataFrame:
    """Apply a detector to every frame. Tiles are read here and are sent to the workers.

    Parameters
    ----------
    scan : Scan
    observe_tile : callable
        Called with each tile, in time order.
    workers, scheduler
        As in `map_chunks`.

    Returns
    -------
    pandas.DataFrame
        The columns time, `CANDIDATE_COLUMNS` and is_detection, which marks the candidates that reach the
        threshold. A system that several tiles show has several rows.
    """
    config, area = scan.detector.scan_config, scan.area

    def read_tiles() -> Iterator[Tile]:
        sources_by_time = _index_frames(scan.scene)
        for time in progress.iterate_with_progress(scan.times, f"Scanning with {scan.name}"):
            primaries, auxiliaries = _select_sources(sources_by_time[time], config)
            for primary in primaries:
                for tile in iterate_tiles(
                    primary, auxiliaries, area, config.resolution_deg, config.margin_km
                ):
                    release_mapped_pages()
                    observe_tile(tile)
                    yield tile

    results = list(
        map_chunks(partial(detect_in_tile, scan.name, scan.detector), read_tiles(), workers, scheduler)
    )
    rows = np.concatenate([np.empty((0, len(CANDIDATE_COLUMNS))), *(rows for _, rows in results)])
    table = pd.DataFrame(rows, columns=CANDIDATE_COLUMNS)
    tile_times = np.array([time for time, _ in results], "datetime64[s]")
    table.insert(0, "time", np.repeat(tile_times, np.array([len(rows) for _, rows in results], int)))
    table["is_detection"] = table.probability >= config.threshold
    return table[area.contains(table.lat, table.lon)]


def detect_in_tile(name: str, detector: StormDetector, tile: Tile) -> tuple[np.datetime64, FloatArray]:
    """Call the detector `name` on `tile`, and validate its result.

    Returns
    -------
    time : numpy.datetime64
    rows : ndarray of shape (candidate_count, len(CANDIDATE_COLUMNS))
        The candidates in the tile's core.
    """
    candidates = detector.detect_storms(tile)
    if not isinstance(candidates, Candidates):
        raise TctError(f"storm-detector {name!r} returned {type(candidates).__name__}; expected Candidates")
    count = np.size(candidates.lat)
    columns = {}
    for column in CANDIDATE_COLUMNS:
        default = _DEFAULT_POSITION_ERROR_KM if column == "position_error_km" else np.nan
        values = getattr(candidates, column)
        columns[column] = np.full(count, default) if values is None else np.asarray(values, float)
        if columns[column].shape != (count,):
            raise TctError(
                f"storm-detector {name!r} returned {column} with shape {np.shape(values)}, not ({count},)"
            )
    rules = {
        "lat from -90 to 90": np.abs(columns["lat"]) <= 90,
        "a finite lon": np.isfinite(columns["lon"]),
        "probability from 0 to 1": (columns["probability"] >= 0) & (columns["probability"] <= 1),
        "position_error_km above 0": (columns["position_error_km"] > 0)
        & (columns["position_error_km"] < np.inf),
    }
    for rule, is_valid in rules.items():
        if not is_valid.all():
            raise TctError(f"storm-detector {name!r} must return {rule}")
    columns["lon"] = wrap_lon(columns["lon"])
    is_in_core = tile.core.padded(_CORE_OVERLAP_DEG).contains(columns["lat"], columns["lon"])
    return tile.time, np.column_stack(list(columns.values()))[is_in_core]


def merge_duplicates(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Keep one row of each system that several tiles, files or detectors report at one time.

    Parameters
    ----------
    tables : sequence of pandas.DataFrame
        Results of `scan_frames`, in order of preference. Within a table, higher probabilities are preferred.

    Returns
    -------
    pandas.DataFrame
        In time order. A kept row takes any missing intensity from its duplicates.
    """
    table = pd.concat([table.assign(rank=rank) for rank, table in enumerate(tables)])
    table = table.sort_values(
        ["time", "is_detection", "rank", "probability"],
        ascending=[True, False, True, False],
        ignore_index=True,
    )
    times, lat, lon = (table[column].to_numpy() for column in ("time", "lat", "lon"))
    kept_row = np.arange(len(table))
    for _, frame_rows in groupby(range(len(table)), key=times.__getitem__):
        kept_rows: list[int] = []
        for row in frame_rows:
            is_near = (
                compute_distance_km(lat[row], lon[row], lat[kept_rows], lon[kept_rows]) < _MIN_SEPARATION_KM
            )
            if is_near.any():
                kept_row[row] = kept_rows[is_near.argmax()]
            else:
                kept_rows.append(row)
    return table.drop(columns="rank").groupby(kept_row).first().reset_index(drop=True)


def _index_frames(scene: Scene) -> dict[np.datetime64, list[FrameSource]]:
    sources_by_time = defaultdict(list)
    for layer in scene.layers:
        for time, frame_index in zip(*np.unique(layer.times, return_index=True), strict=True):
            sources_by_time[time].append(FrameSource(layer, int(frame_index), layer.channels))
    return sources_by_time


def _select_sources(
    sources: list[FrameSource], config: ScanConfig
) -> tuple[list[FrameSource], list[FrameSource]]:
    """Return the frames that have the preferred primary channel, and those that have auxiliary channels."""

    def select_frames(channels: Sequence[str]) -> list[FrameSource]:
        selected = []
        for source in sources:
            if shared_channels := [channel for channel in channels if channel in source.channels]:
                selected += resolve_frame(source._replace(channels=shared_channels))
        return selected

    primaries = next(filter(None, (select_frames([channel]) for channel in config.primary_channels)), [])
    return primaries, select_frames(config.auxiliary_channels)
