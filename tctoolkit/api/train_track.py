"""`train_track`: fits a predictor, and writes its weights."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tctoolkit import registry
from tctoolkit.api.run_context import REPORT_FILE_NAME, RunContext
from tctoolkit.files.sources import is_plugin_name
from tctoolkit.interfaces.tracking import FramePredictor, Trainable
from tctoolkit.interfaces.training import TrainingJob
from tctoolkit.pipelines.forecast.inputs import read_reported_fixes
from tctoolkit.reading import Sources
from tctoolkit.runtime.arrays import ensure_list
from tctoolkit.runtime.errors import TctError, create_file_error
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene import Scene, SceneInput, open_scenes
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.seasons import Seasons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WEIGHTS_FILE_NAME = "weights.safetensors"
_CHECKPOINT_FILE_NAME = "checkpoint.safetensors"
_DEFAULT_CROPPER = "storm"


@dataclass(frozen=True, repr=False)
class TrainingResult:
    """The result of `train_track`.

    Attributes
    ----------
    weights
        The weights file, for the `weights` parameter of `run_track`.
    figures
        The metrics of the fit, as the predictor defines them.
    paths
        The files that were written.
    predictor
        The name of the predictor.
    tracks
        The storms that it was trained on. With imagery, a storm appears once for each of its scenes.
    """

    weights: Path
    figures: dict[str, float]
    paths: list[Path]
    predictor: str
    tracks: Tracks

    def __repr__(self) -> str:
        return f"<TrainingResult: {self.predictor} on {len(self.tracks):,} storms, in {self.weights}>"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the report's map of the training storms on `ax`, or on a new figure, and return the axes."""
        return self.tracks.plot(ax, title="Training storms")


def train_track(
    predictor: str = "gan",
    *,
    out: str | PathLike[str],
    imagery: SceneInput = None,
    reanalysis: SceneInput = None,
    tracks: Sources = "bundled",
    storm: str | None = None,
    seasons: Seasons | None = None,
    cropper: str = _DEFAULT_CROPPER,
    steps: int | None = None,
    device: str = "auto",
    resume: bool = False,
    seed: int = 0,
    report: bool = True,
    settings: Settings | None = None,
) -> TrainingResult:
    """Train a predictor, and write weights.safetensors.

    Parameters
    ----------
    predictor
        The name of a predictor that has a `train` method.
    out
        The output directory.
    imagery, reanalysis
        Satellite frames and 700 hPa fields: paths, archive names, "simulated" or xarray Datasets.
    tracks
        The training storms: paths, archive names, `Tracks`, DataFrames or xarray Datasets.
    storm, seasons
        Select one storm by id or name, or some seasons, from `tracks`.
    cropper
        The plugin that selects training clips from the imagery.
    steps
        The number of training steps. By default, the predictor chooses it.
    device
        "auto", "cpu", "cuda" or another torch device name.
    resume
        Whether to continue from the checkpoint that an interrupted run left in `out`.
    seed
        The seed of all random numbers.
    report
        Whether to write report.html.
    settings
        Plugin settings, as ``{plugin_name: {key: value}}``.

    Returns
    -------
    TrainingResult
    """
    with RunContext.from_arguments("train track", locals()) as run:
        name = registry.normalize_name("predictor", predictor)
        plugin = registry.create_plugin("predictor", predictor, settings)
        if not isinstance(plugin, Trainable):
            raise TctError(f"predictor {name!r} is not trainable")
        if steps is not None and steps < 1:
            raise TctError(f"steps={steps}: must be at least 1")
        if "weights" in (settings or {}).get(name, {}):
            log_warning(f"{name}.weights applies to forecasts only: training does not start from it.")
        checkpoint_path = Path(out, _CHECKPOINT_FILE_NAME)
        _check_checkpoint(checkpoint_path, resume)
        weights_path = run.reserve_path(_WEIGHTS_FILE_NAME)
        cropper_plugin = registry.create_plugin("cropper", cropper, settings)

        storms = read_reported_fixes(tracks, storm, seasons, settings)
        uses_imagery = isinstance(plugin, FramePredictor) or ensure_list(imagery) or ensure_list(reanalysis)
        if cropper.lower() != _DEFAULT_CROPPER and not uses_imagery:
            raise TctError(f"cropper={cropper!r} crops imagery, and {name} is trained without any")
        scenes = _open_training_scenes(storms, imagery, reanalysis, seed, settings) if uses_imagery else []
        job = TrainingJob(
            storms, scenes, cropper_plugin, steps, device, seed, weights_path, checkpoint_path, resume
        )
        metrics = plugin.train(job)
        if not weights_path.is_file():
            raise TctError(f"predictor {name!r} wrote no weights")
        training_storms = Tracks.concat([track for _, track in scenes]) if scenes else storms
        if report:
            from tctoolkit.report.tracking_training import write_training_report

            write_training_report(
                name, job, training_storms, metrics, run.notes, run.reserve_path(REPORT_FILE_NAME)
            )
    checkpoint_path.unlink(missing_ok=True)
    return TrainingResult(Path(out, _WEIGHTS_FILE_NAME), metrics, run.paths, name, training_storms)


def _check_checkpoint(path: Path, resume: bool) -> None:
    if resume and not path.is_file():
        raise create_file_error(path, "no such file: resume needs the output directory of an interrupted run")
    if path.exists() and not resume:
        raise create_file_error(
            path, "an interrupted run left this checkpoint: pass resume=True, or another directory as out"
        )


def _open_training_scenes(
    storms: Tracks, imagery: SceneInput, reanalysis: SceneInput, seed: int, settings: Settings | None
) -> list[tuple[Scene, Tracks]]:
    """Open real and simulated imagery as separate scenes, so that one never fills gaps in the other."""
    sources = ensure_list(imagery)
    real_sources = [source for source in sources if not is_plugin_name(source, ["simulated"])]
    scene_lists = []
    if real_sources or not sources:
        scene_lists.append(open_scenes(storms, real_sources, reanalysis, seed=seed, settings=settings))
    if len(real_sources) < len(sources):
        scene_lists.append(open_scenes(storms, seed=seed, settings=settings))
    pairs = [
        (scene, storms.select(storm_index))
        for scenes in scene_lists
        for storm_index, scene in enumerate(scenes)
        if len(scene.times)
    ]
    if not pairs:
        raise TctError("the imagery shows none of these storms: check its times and area")
    return pairs
