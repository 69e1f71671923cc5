"""Runs a detection: selects the detectors, scans the scene, links the candidates and scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tctoolkit import registry
from tctoolkit.geo.box import Box
from tctoolkit.geo.regions import Region
from tctoolkit.interfaces.detection import StormDetector
from tctoolkit.pipelines.detection.linking import NO_TRACK, build_tracks, link_candidates, select_detections
from tctoolkit.pipelines.detection.result import DetectionResult
from tctoolkit.pipelines.detection.scanning import Scan, merge_duplicates, scan_frames
from tctoolkit.pipelines.detection.scores import TrueCenters, score_detections
from tctoolkit.runtime.arrays import BoolArray, DatetimeArray, FloatArray, ensure_list
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene import SceneInput, SceneQuery, Tile, query_scene
from tctoolkit.scene.layer import SIMULATED_WARNING
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks

_DECIMALS = {"lat": 3, "lon": 3, "probability": 4, "wind_kt": 0, "pressure_hpa": 1, "position_error_km": 0}


@dataclass(frozen=True)
class DetectionJob:
    """The arguments of `detect`, after parsing."""

    imagery: SceneInput
    reanalysis: SceneInput
    region: Region | None
    query: SceneQuery
    detectors: Sequence[str]
    baselines: Sequence[str]
    truth: Tracks | None
    workers: int | None
    scheduler: str | None
    seed: int
    settings: Settings | None

    def is_in_region(self, lat: FloatArray, lon: FloatArray) -> BoolArray:
        """Test whether positions in degrees are in the region. Without a region, all are."""
        return np.ones(len(lat), bool) if self.region is None else self.region.contains(lat, lon)


def run_detection(job: DetectionJob, notes: list[str], paths: list[Path]) -> DetectionResult:
    """Detect, link and score the cyclones of `job`. The result refers to the run's `notes` and `paths`."""
    detectors = _create_detectors(job.detectors, job)
    baselines = _create_detectors(job.baselines, job) if job.truth is not None else {}
    field_channels = [
        channel
        for detector in (detectors | baselines).values()
        for channel in (*detector.scan_config.primary_channels, *detector.scan_config.auxiliary_channels)
        if channel != "image"
    ]
    scene = query_scene(
        job.query,
        job.imagery,
        job.reanalysis,
        field_channels=list(dict.fromkeys(field_channels)),
        seed=job.seed,
        settings=job.settings,
    )
    if scene.simulated:
        log_warning(SIMULATED_WARNING)
    scans = [Scan(name, detector, scene, job.query) for name, detector in detectors.items()]
    frame_times = _list_frame_times(scans)
    truth = scene.truth if job.truth is None else job.truth
    true_centers = None if truth is None else TrueCenters(truth, job.is_in_region)
    cores: set[Box] = set()

    def observe_tile(tile: Tile) -> None:
        cores.add(tile.core)
        if true_centers is not None:
            true_centers.observe_tile(tile)

    candidates = merge_duplicates(
        [scan_frames(scan, observe_tile, job.workers, job.scheduler) for scan in scans]
    )
    if not cores:
        max_lat = max(detector.scan_config.max_lat for detector in detectors.values())
        raise TctError(f"no frame has data in the region and within {max_lat:g}° of the equator")
    detections, tracks = _link_in_region(candidates, frame_times, job)
    display_channel = next(
        name for name in scans[0].detector.scan_config.primary_channels if name in scene.channels
    )
    result = DetectionResult(
        detections,
        tracks,
        None,
        None,
        list(detectors),
        frame_times,
        _bound_boxes(cores),
        scene,
        display_channel,
        notes,
        paths,
    )
    return result if true_centers is None else _add_scores(result, true_centers, job)


def _create_detectors(names: Sequence[str], job: DetectionJob) -> dict[str, StormDetector]:
    """Create the detectors `names`, and check that they use exactly the sources that `job` has."""
    names = [registry.normalize_name("storm-detector", name) for name in names]
    detectors = {name: registry.create_plugin("storm-detector", name, job.settings) for name in names}
    sources = {"imagery": ensure_list(job.imagery), "reanalysis": ensure_list(job.reanalysis)}
    unused_sources = {parameter for parameter, inputs in sources.items() if inputs}
    for name, detector in detectors.items():
        parameter = "imagery" if "image" in detector.scan_config.primary_channels else "reanalysis"
        if not sources[parameter]:
            raise TctError(f"detector={name!r} needs {parameter}")
        unused_sources.discard(parameter)
    if unused_sources:
        raise TctError(
            f"detector={list(detectors)} does not use {unused_sources.pop()}: add a detector that does"
        )
    return detectors


def _list_frame_times(scans: Sequence[Scan]) -> DatetimeArray:
    for scan in scans:
        if not len(scan.times):
            channels = " or ".join(scan.detector.scan_config.primary_channels)
            period = f" from start={scan.query.start} to end={scan.query.end}"
            has_period = scan.query.start is not None or scan.query.end is not None
            raise TctError(f"{scan.name} needs {channels}, and no frame{period if has_period else ''} has it")
    return np.unique(np.concatenate([scan.times for scan in scans]))


def _link_in_region(
    candidates: pd.DataFrame, frame_times: DatetimeArray, job: DetectionJob
) -> tuple[pd.DataFrame, Tracks]:
    """Return the table of detections and the tracks."""
    candidates = candidates[job.is_in_region(candidates.lat.to_numpy(), candidates.lon.to_numpy())].round(
        _DECIMALS
    )
    track_indices = link_candidates(candidates, frame_times)
    tracks = build_tracks(candidates, track_indices)
    storm_ids = np.full(len(candidates), "", object)
    is_linked = track_indices != NO_TRACK
    storm_ids[is_linked] = tracks.storm_id[track_indices[is_linked]]
    table = candidates[["time", "lat", "lon", "probability"]].assign(storm_id=pd.array(storm_ids, "str"))
    return table[select_detections(candidates, track_indices)].reset_index(drop=True), tracks


def _add_scores(result: DetectionResult, true_centers: TrueCenters, job: DetectionJob) -> DetectionResult:
    centers = true_centers.to_pandas()
    if centers.empty:
        log_warning("The true tracks have no storm in these frames, so every detection is a false alarm.")
    baselines = _create_detectors(job.baselines, job)
    scans = [Scan(name, detector, result.scene, job.query) for name, detector in baselines.items()]
    tables = [scan_frames(scan, lambda tile: None, job.workers, job.scheduler) for scan in scans]
    baseline_detections, _ = _link_in_region(merge_duplicates(tables), result.frame_times, job)
    scores = [
        score_detections(" + ".join(result.detectors), result.detections, centers),
        score_detections(" + ".join(baselines), baseline_detections, centers),
    ]
    truth = true_centers.tracks.select(np.unique(centers.storm_index.to_numpy(int)))
    return replace(result, scores=pd.concat(scores, ignore_index=True), truth=truth)


def _bound_boxes(boxes: set[Box]) -> Box:
    lon = np.concatenate([np.linspace(box.west, box.east, 181) for box in boxes])
    lon_range = Box.around(np.zeros(len(lon)), lon)
    is_global = lon_range.east - lon_range.west > 355
    west, east = (0, 360) if is_global else (lon_range.west, lon_range.east)
    return Box.from_edges(west, min(box.south for box in boxes), east, max(box.north for box in boxes))
