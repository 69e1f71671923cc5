"""The data for training a predictor, and the cropper role, which selects training clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from tctoolkit.interfaces.cases import FORECAST_STEP_HOURS
from tctoolkit.runtime.arrays import HOUR, DatetimeArray, FloatArray, IntArray

if TYPE_CHECKING:
    from tctoolkit.scene import Scene
    from tctoolkit.tracks import Tracks

CLIP_FRAME_COUNT = 4
"""Three input frames and one target frame."""


@dataclass(frozen=True)
class Clips:
    """Square windows of a scene, and their grouping into clips.

    Attributes
    ----------
    size_px
        The side length of every window.
    time : ndarray of datetime64, shape (window,)
        The time of each window, in UTC.
    lat, lon : ndarray, shape (window,)
        The center of each window in degrees. The storm may lie outside the window.
    frames : ndarray of int, shape (clip, 4)
        Indices of windows that are 3 hours apart. A window may belong to any number of clips.
    """

    size_px: int
    time: DatetimeArray
    lat: FloatArray
    lon: FloatArray
    frames: IntArray


@runtime_checkable
class Cropper(Protocol):
    """Selects training clips from a scene."""

    def crop(self, scene: Scene, storm: Tracks, km_per_px: float, rng: np.random.Generator) -> Clips:
        """Select the clips of one storm.

        Parameters
        ----------
        scene
            The storm's imagery.
        storm
            One storm, with exactly one fix for each frame that contains it.
        km_per_px
            The pixel size at which the windows will be sampled.
        rng
            The only source of randomness to use.

        Returns
        -------
        Clips
        """


@dataclass(frozen=True)
class TrainingJob:
    """The data and options that `train_track` passes to a predictor.

    Attributes
    ----------
    tracks
        The training storms.
    scenes
        A (scene, storm) pair for each storm in the imagery. Empty when training without imagery.
    cropper
        The plugin that selects clips from `scenes`.
    steps
        The number of training steps, or None for the predictor's default.
    device
        "auto", "cpu", "cuda" or another torch device name.
    seed
        The seed of all random numbers.
    weights
        The path to write the trained weights to.
    checkpoint
        The path for periodic checkpoints. The file is kept when a run is interrupted.
    resume
        Whether to continue from `checkpoint`, which then exists.
    """

    tracks: Tracks
    scenes: Sequence[tuple[Scene, Tracks]]
    cropper: Cropper
    steps: int | None
    device: str
    seed: int
    weights: Path
    checkpoint: Path
    resume: bool


def find_consecutive_frames(times: DatetimeArray) -> IntArray:
    """Find every sequence of four times that are 3 hours apart.

    Parameters
    ----------
    times : ndarray of datetime64, shape (frame,)
        Ascending frame times.

    Returns
    -------
    ndarray of int, shape (clip, 4)
        Indices into `times`.
    """
    clip_times = times[:, None] + np.arange(CLIP_FRAME_COUNT) * FORECAST_STEP_HOURS * HOUR
    is_complete = np.isin(clip_times, times).all(axis=1)
    return np.asarray(np.searchsorted(times, clip_times[is_complete]), np.int64)
