"""Fits the ensemble. Each network holds out one fold of the storms, which then calibrates the cone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits

from tctoolkit.files import NamedArrays, save_weights
from tctoolkit.geo import find_basin_code
from tctoolkit.interfaces import TrainingJob
from tctoolkit.runtime import FloatArray, IntArray, progress
from tctoolkit_plugins.predictors.cliper.dataset import TrainingDataset
from tctoolkit_plugins.predictors.cliper.error_model import CONE_PROBABILITY, fit_error_factor
from tctoolkit_plugins.predictors.cliper.network import (
    FORMAT_VERSION,
    KNOTS_H,
    LAYER_COUNT,
    MODEL_NAME,
    OUTPUT_COUNT,
    OUTPUT_SCALE_KM,
    TROPICAL_FORECAST,
    TROPICAL_LOGIT,
    UNCONDITIONAL_FORECAST,
    decode_outputs,
    run_networks,
    standardize_features,
)
from tctoolkit_plugins.predictors.cliper.optimizer import OneCycleAdamW

_NETWORK_COUNT = 6
_HIDDEN_WIDTH = 96
_BATCH_SIZE = 256
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_DROPOUT_RATE = 0.125
_ERROR_EXPONENT = 1.3
_EXAMPLES_PER_STEP = 10
_MIN_STEP_COUNT, _MAX_STEP_COUNT = 500, 12_000
# Forecasts are verified only while a storm is tropical, so other stages and their outputs get low weights.
_NONTROPICAL_LOSS_WEIGHT = 0.04
_NONTROPICAL_SAMPLING_WEIGHT = 0.25
_AUXILIARY_LOSS_WEIGHT = 0.25
_CONE_LOSS_WEIGHT = 0.3
# Old tracks sample the climate well, but are too smooth to give the magnitude of errors.
_FIT_HALF_LIFE_YEARS = 60
_CONE_HALF_LIFE_YEARS = 15
# Best tracks are smoothed with later data, so they leak the future even with noise added. With this
# inflation, the cone holds 62 to 69% of the forecasts from real-time fixes of 1998-2002.
_CONE_INFLATION = 0.1 * np.exp(-KNOTS_H / 48)
_MIN_FIXES_PER_BASIN = 200
_REPORTED_LEADS_H = (12, 24, 48, 72, 120)


def train_cliper(job: TrainingJob, fix_noise: float) -> dict[str, float]:
    """Fit the model to `job.tracks`, and write `job.weights`.

    Parameters
    ----------
    job
        The tracks, the number of steps, the seed and the output path.
    fix_noise
        The noise added to fixes, as a multiple of real-time errors.

    Returns
    -------
    dict
        The size of the dataset, and the held-out mean error in km at several leads.
    """
    rng = np.random.default_rng(job.seed)
    dataset = TrainingDataset.from_tracks(job.tracks, rng)
    folds = rng.permutation(len(job.tracks))[dataset.storm_index] % _NETWORK_COUNT
    step_count = job.steps or int(np.clip(len(folds) // _EXAMPLES_PER_STEP, _MIN_STEP_COUNT, _MAX_STEP_COUNT))
    arrays = _fit_networks(dataset, folds, step_count, fix_noise, rng)
    calibration, metrics = _calibrate_cone(arrays, dataset, folds, fix_noise, rng)
    fix_counts = Counter(find_basin_code(job.tracks.lat, job.tracks.lon))
    metadata = {
        "basins": sorted(basin for basin, count in fix_counts.items() if count >= _MIN_FIXES_PER_BASIN),
        "seasons": np.unique(job.tracks.season).tolist(),
        "steps": step_count,
        "seed": job.seed,
    }
    save_weights(job.weights, MODEL_NAME, FORMAT_VERSION, arrays | calibration, **metadata)
    return {"storms": len(job.tracks), "examples": len(folds), "steps": step_count} | metrics


def _fit_networks(
    dataset: TrainingDataset, folds: IntArray, step_count: int, fix_noise: float, rng: Generator
) -> NamedArrays:
    features = dataset.history.add_real_time_noise(fix_noise, rng).build_features()
    scaling = {
        "low": features.min(0),
        "high": features.max(0),
        "mean": features.mean(0),
        "spread": features.std(0) + 1e-3,
    }
    parameters = {
        name: torch.tensor(values, requires_grad=True)
        for name, values in _initialize_parameters(features.shape[1], rng).items()
    }
    optimizer = OneCycleAdamW(list(parameters.values()), _LEARNING_RATE, _WEIGHT_DECAY, step_count + 20)
    loss_weights, sampling_cdfs = _compute_example_weights(dataset, folds)
    is_tropical = torch.from_numpy(dataset.is_tropical).float()

    def apply_dropout(hidden: torch.Tensor) -> torch.Tensor:
        mask = torch.from_numpy(rng.random(hidden.shape, np.float32) >= _DROPOUT_RATE)
        return hidden * mask / (1 - _DROPOUT_RATE)

    for _ in progress.iterate_with_progress(range(step_count), "Training cliper"):
        rows = np.concatenate(
            [np.searchsorted(cdf, cdf[-1] * rng.random(_BATCH_SIZE)) for cdf in sampling_cdfs]
        )
        batch = dataset.history.select_rows(rows).add_real_time_noise(fix_noise, rng)
        batch = batch.jitter_position_and_date(rng)
        inputs = torch.from_numpy(standardize_features(scaling, batch.build_features()))
        inputs = inputs.reshape(_NETWORK_COUNT, _BATCH_SIZE, -1)
        target_km = dataset.target_km[rows] - batch.offsets_km[:, :1]
        target = torch.from_numpy(target_km / OUTPUT_SCALE_KM[:, None]).float()
        outputs = run_networks(parameters, inputs, apply_dropout).flatten(0, 1).unbind(-1)
        tropical_loss = loss_weights[rows] * _compute_forecast_loss(outputs[TROPICAL_FORECAST], target)
        unconditional_loss = _compute_forecast_loss(outputs[UNCONDITIONAL_FORECAST], target)
        status_loss = binary_cross_entropy_with_logits(
            outputs[TROPICAL_LOGIT], is_tropical[rows], reduction="none"
        )
        loss = tropical_loss + _AUXILIARY_LOSS_WEIGHT * (unconditional_loss + status_loss)
        optimizer.minimize_loss(loss.mean())
    return scaling | {name: tensor.detach().numpy() for name, tensor in parameters.items()}


def _compute_example_weights(dataset: TrainingDataset, folds: IntArray) -> tuple[torch.Tensor, FloatArray]:
    """Return (example, knot) loss weights, and (network, example) cumulative sampling weights."""
    status_weights = np.where(dataset.is_tropical, 1, _NONTROPICAL_LOSS_WEIGHT) * dataset.is_recorded
    sampling_weights = np.where(dataset.is_tropical[:, 0], 1, _NONTROPICAL_SAMPLING_WEIGHT)
    importance_weights = status_weights[:, 0] / sampling_weights
    loss_weights = status_weights * importance_weights[:, None] / np.sqrt(status_weights.mean(0))
    sampling_weights = sampling_weights * 0.5 ** (dataset.age_years / _FIT_HALF_LIFE_YEARS)
    is_in_training_set = folds != np.arange(_NETWORK_COUNT)[:, None]
    return torch.from_numpy(loss_weights).float(), np.cumsum(sampling_weights * is_in_training_set, axis=1)


def _initialize_parameters(feature_count: int, rng: Generator) -> NamedArrays:
    widths = [feature_count, *[_HIDDEN_WIDTH] * (LAYER_COUNT - 1), OUTPUT_COUNT * len(KNOTS_H)]
    arrays = {"direct": np.zeros((_NETWORK_COUNT, feature_count, widths[-1]))}
    for layer in range(LAYER_COUNT):
        std = widths[layer] ** -0.5 * (0.1 if layer == LAYER_COUNT - 1 else 1)
        arrays[f"weight{layer}"] = rng.normal(0, std, (_NETWORK_COUNT, widths[layer], widths[layer + 1]))
        arrays[f"bias{layer}"] = np.zeros((_NETWORK_COUNT, 1, widths[layer + 1]))
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def _compute_forecast_loss(outputs: Sequence[torch.Tensor], target: torch.Tensor) -> torch.Tensor:
    """Add a power of the distance error to the pinball loss of the cone's log radius."""
    east, poleward, log_radius = outputs
    error = ((east - target[..., 0]) ** 2 + (poleward - target[..., 1]) ** 2 + 1e-4).sqrt()
    residual = error.detach().log() - log_radius
    return error**_ERROR_EXPONENT + _CONE_LOSS_WEIGHT * residual * (CONE_PROBABILITY - (residual < 0).float())


def _calibrate_cone(
    arrays: NamedArrays, dataset: TrainingDataset, folds: IntArray, fix_noise: float, rng: Generator
) -> tuple[NamedArrays, dict[str, float]]:
    """Fit the cone's scale and the error model to held-out errors, and return them with the mean errors."""
    history = dataset.history.add_real_time_noise(fix_noise, rng)
    inputs = standardize_features(arrays, history.build_features())
    outputs = np.empty((len(folds), len(KNOTS_H), OUTPUT_COUNT), np.float32)
    for fold in range(_NETWORK_COUNT):
        parameters = {name: values[fold, None] for name, values in arrays.items() if values.ndim == 3}
        outputs[folds == fold] = run_networks(parameters, inputs[folds == fold])[0]
    offsets_km, cone_km = decode_outputs(outputs)
    errors_km = dataset.target_km - history.offsets_km[:, :1] - offsets_km
    distance_km = np.linalg.norm(errors_km, axis=-1)

    is_verified = dataset.is_tropical & dataset.is_tropical[:, :1]
    recency_weights = 0.5 ** (dataset.age_years[:, None] / _CONE_HALF_LIFE_YEARS)
    weights: FloatArray = np.where(is_verified, 1, 1e-6) * dataset.is_recorded * recency_weights
    cone_scale = np.quantile(
        distance_km / cone_km, CONE_PROBABILITY, axis=0, weights=weights, method="inverted_cdf"
    )
    has_all_knots = weights[:, -1] > 0
    normalized_errors = (errors_km / cone_km[..., None])[has_all_knots]
    error_factor = fit_error_factor(normalized_errors * np.sqrt(weights[has_all_knots, -1, None, None]), rng)

    mean_error_km = dict(zip(KNOTS_H, np.average(distance_km, axis=0, weights=weights), strict=True))
    metrics = {f"held-out error at {lead} h, km": float(mean_error_km[lead]) for lead in _REPORTED_LEADS_H}
    return {"cone_scale": cone_scale * (1 + _CONE_INFLATION), "error_factor": error_factor}, metrics
