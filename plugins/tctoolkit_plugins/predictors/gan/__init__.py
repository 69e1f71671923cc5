"""The multi-scale GAN that predicts a storm's next frame. See docs/models/gan.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tctoolkit_plugins.predictors.gan.settings import GanSettings

if TYPE_CHECKING:
    import numpy as np

    from tctoolkit.interfaces import Cases, Frames, Positions, TrainingJob
    from tctoolkit.runtime import FloatArray
    from tctoolkit.tracks import Tracks
    from tctoolkit_plugins.predictors.gan.inference import GanInference

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


@dataclass(frozen=True)
class Gan(GanSettings):
    """A multi-scale GAN that predicts the next satellite frame with the storm's center marked."""

    def predict_frames(self, cases: Cases, lead_h: FloatArray) -> Sequence[Frames]:
        """Generate a frame at each lead. See `tctoolkit.interfaces.FramePredictor.predict_frames`."""
        return self._inference.predict_frames(cases, lead_h)

    def draw_members(
        self, cases: Cases, lead_h: FloatArray, count: int, rng: np.random.Generator
    ) -> Positions:
        """Sample tracks from the filter. See `tctoolkit.interfaces.EnsemblePredictor.draw_members`."""
        return self._inference.draw_members(cases, lead_h, count, rng)

    def analyze_centers(self, cases: Cases, smooth: bool) -> Tracks:
        """Estimate the center in each frame. See `tctoolkit.interfaces.CenterAnalyzer.analyze_centers`."""
        return self._inference.analyze_centers(cases, smooth)

    def train(self, job: TrainingJob) -> dict[str, float]:
        """Train the networks. See `tctoolkit.interfaces.Trainable.train`."""
        from tctoolkit_plugins.predictors.gan.training import train_gan

        return train_gan(self, job)

    @cached_property
    def _inference(self) -> GanInference:
        from tctoolkit_plugins.predictors.gan.inference import GanInference
        from tctoolkit_plugins.predictors.gan.weights_file import load_model

        return GanInference(load_model(self.weights or SHIPPED_WEIGHTS, self.device), self.use_generator)
