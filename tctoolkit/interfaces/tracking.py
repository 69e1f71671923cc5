"""The predictor and detector roles.

A predictor implements `predict` or `predict_frames`, and optionally `draw_members`, `analyze_centers`
and `train`. If it declares a setting named `weights`, the `weights` parameter of `run_track` sets it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from tctoolkit.interfaces.cases import FORECAST_STEP_HOURS as FORECAST_STEP_HOURS
from tctoolkit.interfaces.cases import Cases
from tctoolkit.interfaces.cases import Positions as Positions
from tctoolkit.interfaces.training import TrainingJob
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks import Tracks


@dataclass(frozen=True)
class Frames:
    """One predicted image for each case: a square, north-up window with a red marker at the storm center.

    Attributes
    ----------
    rgb : ndarray of float32, shape (case, y, x, 3)
        The image with the marker, from 0 to 1.
    lat, lon : ndarray, shape (case,)
        The center of each window in degrees.
    km_per_px
        The pixel size.
    image : ndarray of float32, shape (case, y, x)
        The predicted clouds without the marker, in the units of `Scene.sample`.
    cone_km : ndarray, shape (case,), optional
        The radius around the marker that should contain the true center with probability 2/3.
    """

    rgb: NDArray[np.float32]
    lat: FloatArray
    lon: FloatArray
    km_per_px: float
    image: NDArray[np.float32]
    cone_km: FloatArray | None = None


@runtime_checkable
class Predictor(Protocol):
    """A predictor that returns positions."""

    def predict(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Forecast the center of each case at each lead time.

        Parameters
        ----------
        cases
            The batch of cases.
        lead_h : ndarray, shape (lead,)
            Ascending multiples of 3 hours after each case's `init_time`.

        Returns
        -------
        Positions
            Arrays of shape (case, lead). NaN in both `lat` and `lon` means "no center".
        """


@runtime_checkable
class FramePredictor(Protocol):
    """A predictor that returns images, in which a `Detector` locates the center."""

    def predict_frames(self, cases: Cases, lead_h: FloatArray) -> Sequence[Frames]:
        """Forecast the satellite image of each case at each lead time.

        Parameters
        ----------
        cases
            The batch of cases. Every case has a scene with at least three frames.
        lead_h : ndarray, shape (lead,)
            Ascending multiples of 3 hours after each case's `init_time`.

        Returns
        -------
        sequence of Frames
            One element for each lead time.
        """


@runtime_checkable
class EnsemblePredictor(Protocol):
    """A predictor that samples from its forecast distribution."""

    def draw_members(
        self, cases: Cases, lead_h: FloatArray, count: int, rng: np.random.Generator
    ) -> Positions:
        """Sample equally likely tracks for each case.

        Parameters
        ----------
        cases
            The batch of cases.
        lead_h : ndarray, shape (lead,)
            Ascending multiples of 3 hours after each case's `init_time`.
        count
            The number of members for each case.
        rng
            The only source of randomness to use.

        Returns
        -------
        Positions
            Finite arrays of shape (case, member, lead).
        """


@runtime_checkable
class CenterAnalyzer(Protocol):
    """A predictor that also estimates the center in each observed frame.

    All calls of one run to such a predictor share one `Cases.memory`, so it need not read a frame twice.
    """

    def analyze_centers(self, cases: Cases, smooth: bool) -> Tracks:
        """Estimate each storm's center at the time of each frame, up to its last case.

        Parameters
        ----------
        cases
            Cases with scenes, which may have fewer than three frames. Fixes with an infinite
            `position_error_km` are centers that `follow` fed back, and are not observations.
        smooth
            If true, each estimate uses all frames and fixes up to the storm's last case. Otherwise it uses
            only those up to its own time.

        Returns
        -------
        Tracks
            One storm for each distinct `cases.storm_index`, in ascending order; a storm without any estimate
            may be omitted. The fix columns are `time`, `lat`, `lon`, `position_error_km` (the standard
            deviation on each axis), `probability` (that the system still exists) and `image_probability`
            (that this frame alone shows a system there, or NaN for a blank frame).
        """


@runtime_checkable
class Trainable(Protocol):
    """A predictor that `train_track` can fit."""

    def train(self, job: TrainingJob) -> dict[str, float]:
        """Fit the predictor, and write its weights to `job.weights`.

        Parameters
        ----------
        job
            The training data and options.

        Returns
        -------
        dict of str to float
            Metrics of the fit, which the command prints and the report lists.
        """


@runtime_checkable
class Detector(Protocol):
    """Locates the storm center in predicted frames."""

    def detect(self, frames: Frames, lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Locate the center in each frame.

        Parameters
        ----------
        frames
            The predicted frames of one lead time.
        lat, lon : ndarray, shape (case,)
            The previous center of each storm in degrees.

        Returns
        -------
        lat, lon : ndarray, shape (case,)
            The centers in degrees, or NaN where a frame has none.
        """
