"""`detect`: finds and tracks cyclones with no first guess."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from tctoolkit import registry
from tctoolkit.api.convert import write_tracks
from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files import write_csv
from tctoolkit.files.sources import is_plugin_name
from tctoolkit.geo.regions import Region, RegionLike, find_region
from tctoolkit.pipelines.detection.pipeline import DetectionJob, run_detection
from tctoolkit.pipelines.detection.result import DetectionResult
from tctoolkit.reading import Sources, read_tracks
from tctoolkit.runtime import progress
from tctoolkit.runtime.arrays import ensure_list
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.times import TimeLike, parse_period_end, parse_time
from tctoolkit.scene import SceneInput, SceneQuery
from tctoolkit.settings import Settings
from tctoolkit.tracks.physics import WIND_REACH_KM

_DEFAULT_DETECTORS = {"imagery": "center-network", "reanalysis": "closed-contour"}
_DEFAULT_BASELINES = {"imagery": "cold-cloud", "reanalysis": "pressure-minimum"}
_DEFAULT_IMAGERY = "simulated"
_TABLE_FORMAT = "csv"
# Hurricanes Irma, Jose and Katia.
_DEMO_REGION, _DEMO_START, _DEMO_END = "-100,8,-48,32", "2017-09-07", "2017-09-09"


def detect(
    *,
    imagery: SceneInput = None,
    reanalysis: SceneInput = None,
    region: RegionLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    detector: str | Sequence[str] | None = None,
    truth: Sources | None = None,
    format: str = _TABLE_FORMAT,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> DetectionResult:
    """Find cyclones in imagery or in gridded fields, and link them into tracks.

    Parameters
    ----------
    imagery, reanalysis
        Satellite frames, and pressure or height fields: paths, globs, archive names or xarray objects.
        With both, the detections are merged. With neither, the imagery is simulated.
    region
        The area to search: a basin, a `Box`, a GIS file, or a country or state, which stands for its
        bounding box and 500 km around it. By default, all the data.
    start, end
        The inclusive UTC period, which an archive needs. An `end` without a time of day includes that day.
    detector
        The `storm-detector` plugin, or several whose detections are merged. The default is
        "center-network" for the imagery and "closed-contour" for the fields.
    truth
        Tracks against which the detector and a baseline are scored.
    format
        A writer plugin for a further copy of the tracks. tracks.csv is always written.
    workers
        The number of tiles to process at once. The default is one per core.
    scheduler
        The address of a Dask scheduler. By default the tiles are processed in this process.
    out
        The output directory. With None, nothing is written.
    seed
        The seed of a simulated scene.
    report
        Whether to write report.html.
    settings
        Plugin settings, as ``{plugin_name: {key: value}}``.

    Returns
    -------
    DetectionResult
    """
    with RunContext.from_arguments("detect", locals()) as run:
        if not (ensure_list(imagery) or ensure_list(reanalysis)):
            imagery = _DEFAULT_IMAGERY
        sources = [*ensure_list(imagery), *ensure_list(reanalysis)]
        if (
            start is None
            and end is None
            and all(is_plugin_name(source, [_DEFAULT_IMAGERY]) for source in sources)
        ):
            region, start, end = region or _DEMO_REGION, _DEMO_START, _DEMO_END
        if out is None and format != _TABLE_FORMAT:
            raise TctError(f"format={format!r} applies to files: pass out, or use the result's tracks")
        track_formats = _name_track_files(format.lower(), settings)
        names = ["detections.csv", "scores.csv", *track_formats]
        paths = {} if out is None else {name: run.reserve_path(name) for name in names}
        source_names = [
            name for name, source in (("imagery", imagery), ("reanalysis", reanalysis)) if ensure_list(source)
        ]
        search_region = None if region is None else _find_search_region(region)
        job = DetectionJob(
            imagery=imagery,
            reanalysis=reanalysis,
            region=search_region,
            query=SceneQuery(
                None if search_region is None else search_region.box, *_parse_period(start, end)
            ),
            detectors=ensure_list(detector) or [_DEFAULT_DETECTORS[name] for name in source_names],
            baselines=[_DEFAULT_BASELINES[name] for name in source_names],
            truth=read_tracks(truth, settings=settings) if truth is not None else None,
            workers=workers,
            scheduler=scheduler,
            seed=seed,
            settings=settings,
        )
        result = run_detection(job, run.notes, run.paths)
        if out is None:
            return result
        write_csv(result.detections, paths["detections.csv"])
        if result.scores is not None:
            write_csv(result.scores.round(3), paths["scores.csv"])
        for name, track_format in track_formats.items():
            write_tracks(result.tracks, paths[name], format=track_format, settings=settings)
        if report:
            from tctoolkit.report.detection import build_detection_page

            with progress.start_task("Drawing the report"):
                build_detection_page(result).write_html(run.reserve_path(REPORT_FILE_NAME))
    return result


def _find_search_region(region: RegionLike) -> Region:
    """The outline of a country or a state is its land, whereas its cyclones are mostly at sea."""
    found = find_region(region)
    return find_region(found.box.pad_by_km(WIND_REACH_KM)) if found.is_administrative else found


def _name_track_files(format: str, settings: Settings | None) -> dict[str, str]:
    """Return the writer of each file of tracks."""
    suffix = registry.create_plugin("writer", format, settings).suffix
    has_distinct_suffix = format == _TABLE_FORMAT or suffix not in ("", ".csv")
    return {
        "tracks.csv": _TABLE_FORMAT,
        f"tracks{'' if has_distinct_suffix else f'-{format}'}{suffix}": format,
    }


def _parse_period(
    start: TimeLike | None, end: TimeLike | None
) -> tuple[np.datetime64 | None, np.datetime64 | None]:
    start_time = None if start is None else parse_time(start, "start")
    end_time = None if end is None else parse_period_end(end, "end")
    if start_time is not None and end_time is not None and end_time < start_time:
        raise TctError(f"end={end!r} is before start={start!r}")
    return start_time, end_time
