"""Five-day forecasts from climatology and persistence, after Neumann's CLIPER (1972)."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tctoolkit import setting, training_setting
from tctoolkit.files import NamedArrays, load_weights
from tctoolkit.geo import BASIN_NAMES, displace_position, find_basin_code
from tctoolkit.interfaces import Cases, Positions, TrainingJob
from tctoolkit.runtime import FloatArray, TctError, create_file_error, log_warning
from tctoolkit.tracks import compute_season
from tctoolkit_plugins.predictors.cliper.error_model import draw_errors
from tctoolkit_plugins.predictors.cliper.features import StormHistory, compute_hemisphere_factors
from tctoolkit_plugins.predictors.cliper.network import (
    FORMAT_VERSION,
    MODEL_NAME,
    REQUIRED_ARRAY_KEYS,
    interpolate_knots,
    predict_ensemble_mean,
)

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


@dataclass(frozen=True)
class Cliper:
    """Climatology and persistence to 120 hours, with a cone and ensembles. It needs no imagery."""

    weights: Path | None = setting(None, "A file from `tct train track`. By default, the shipped weights.")
    fix_noise: float = training_setting(
        1.0, "Training: the noise added to fixes, as a multiple of real-time errors.", ge=0, le=10
    )

    def predict(self, cases: Cases, lead_h: FloatArray) -> Positions:
        """Forecast positions and cone radii. See `tctoolkit.interfaces.Predictor.predict`."""
        offsets_km, cone_km = self._predict_at_knots(cases)
        hours = cases.hours_from_fix(lead_h)
        east_km, north_km = (interpolate_knots(offsets_km[..., axis], hours) for axis in (0, 1))
        positions = cases.moved(east_km, north_km)
        return Positions(positions.lat, positions.lon, cone_km=interpolate_knots(cone_km, hours))

    def draw_members(
        self, cases: Cases, lead_h: FloatArray, count: int, rng: np.random.Generator
    ) -> Positions:
        """Add correlated errors to the forecast. See `tctoolkit.interfaces.EnsemblePredictor`."""
        arrays, _ = self._loaded_weights
        offsets_km, cone_km = self._predict_at_knots(cases)
        normalized_errors = draw_errors(arrays["error_factor"], (len(cases), count), rng)
        error_scale_km = cone_km[..., None] * compute_hemisphere_factors(cases.lat)
        member_offsets_km = offsets_km[:, None] + normalized_errors * error_scale_km[:, None]
        hours = cases.hours_from_fix(lead_h)
        east_km, north_km = (interpolate_knots(member_offsets_km[..., axis], hours) for axis in (0, 1))
        lat, lon = displace_position(cases.lat[:, None, None], cases.lon[:, None, None], east_km, north_km)
        return Positions(lat, lon)

    def train(self, job: TrainingJob) -> dict[str, float]:
        """Fit the networks and calibrate the cone. See `tctoolkit.interfaces.Trainable.train`."""
        from tctoolkit_plugins.predictors.cliper.training import train_cliper

        if job.device not in ("auto", "cpu"):
            raise TctError(f"device={job.device!r}: cliper trains on the CPU only")
        if job.scenes:
            log_warning("cliper is trained on fixes alone: imagery and reanalysis have no effect.")
        return train_cliper(job, self.fix_noise)

    @cached_property
    def _loaded_weights(self) -> tuple[NamedArrays, dict[str, Any]]:
        path = self.weights or SHIPPED_WEIGHTS
        arrays, metadata = load_weights(path, MODEL_NAME, FORMAT_VERSION)
        if not (set(arrays) >= REQUIRED_ARRAY_KEYS and set(metadata) >= {"basins", "seasons"}):
            raise create_file_error(path, "some of cliper's weights are missing")
        return arrays, metadata

    def _predict_at_knots(self, cases: Cases) -> tuple[FloatArray, FloatArray]:
        """Return (case, knot, 2) east and north offsets from the latest fix, and (case, knot) cone radii."""
        arrays, metadata = self._loaded_weights
        for basin in set(find_basin_code(cases.lat, cases.lon)) - set(metadata["basins"]):
            log_warning(
                f"cliper was fitted on few or no storms in the {BASIN_NAMES[basin]}: do not rely on it there."
            )
        if np.isin(compute_season(cases.init_time, cases.lat), metadata["seasons"]).any():
            log_warning("cliper was fitted on some of these seasons, so its errors are slightly optimistic.")
        offsets_km, cone_km = predict_ensemble_mean(arrays, StormHistory.from_cases(cases).build_features())
        return offsets_km * compute_hemisphere_factors(cases.lat), cone_km * arrays["cone_scale"]
