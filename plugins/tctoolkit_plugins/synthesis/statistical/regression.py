"""The distribution of the 6-hour wind change: fitting it, and simulating winds along tracks.

The mean is the inland decay plus a regression, and the scale is a second output of the same regression: a
linear model plus one hidden layer. Standardized residuals are resampled from the record's.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator as Random

from tctoolkit import Tracks
from tctoolkit.files import NamedArrays
from tctoolkit.geo import Box
from tctoolkit.interfaces import InitialState
from tctoolkit.runtime import FloatArray, IntArray
from tctoolkit_plugins.synthesis._network import Adam, Dense, Float32Array, Relu, run_backward, run_forward
from tctoolkit_plugins.synthesis.statistical.dynamics import (
    IntensityState,
    apply_bounded_change,
    compute_inland_decay_kt,
)
from tctoolkit_plugins.synthesis.statistical.features import compute_track_features

_HIDDEN_SIZE = 48
_WARMUP_STEP_COUNT, _BATCH_SIZE, _LEARNING_RATE = 50, 256, 4e-3
# L2 penalties on the summed loss, so that a short record gets a nearly linear model.
_HIDDEN_PENALTY, _LINEAR_PENALTY = 30.0, 3.0
# Training samples a step in proportion to this power of its wind: intense storms are rare, and matter most.
_WIND_WEIGHT_EXPONENT = 0.6
_UNIT_KT = 5.0
_MAX_LOG_SCALE = 2.0
_FEATURE_BATCH_SIZE = 1000  # storms, whose predictors fit in the CPU's cache

# Residuals are skewed differently in weak and strong storms, and in intensifying and weakening ones.
_GROUP_WIND_EDGES_KT, _GROUP_CHANGE_EDGES_KT = (33, 48, 83, 113), (-2, 1.5)
_GROUP_COUNT = (len(_GROUP_WIND_EDGES_KT) + 1) * (len(_GROUP_CHANGE_EDGES_KT) + 1)
_MIN_GROUP_SIZE = 40
_QUANTILE_LEVELS = (np.arange(200) + 0.5) / 200


def fit_wind_change(history: Tracks, is_whole_life: bool, step_count: int, rng: Random) -> NamedArrays:
    """Fit the distribution of the wind change.

    Parameters
    ----------
    history : Tracks
        Observed 6-hourly storms.
    is_whole_life : bool
        True for catalogues, whose tracks run from genesis to dissipation; false for forecasts.
    step_count : int
        The number of optimizer steps.
    rng : numpy.random.Generator

    Returns
    -------
    dict of ndarray
        The model that `simulate_wind` takes.
    """
    reference_lon = Box.around(history.lat[history.first], history.lon[history.first]).center_lon
    features = compute_track_features(history, reference_lon, is_whole_life)
    rows, state = _collect_observed_states(history, features.land_fraction)
    land_fraction = features.land_fraction[rows]
    state_predictors = state.compute_predictors(
        features.potential_intensity_kt[rows], land_fraction, is_whole_life
    )
    predictors = np.vstack([features.values[:, rows], state_predictors]).T.copy()
    change_kt = history.wind_kt[rows].astype(np.float32) - state.wind
    decay_kt = compute_inland_decay_kt(state.wind, land_fraction)
    target = np.asarray((change_kt - decay_kt) / _UNIT_KT, np.float32)
    sample_weights = np.maximum(state.wind, 1, dtype=float) ** _WIND_WEIGHT_EXPONENT
    model = _train_network(predictors, target, sample_weights, step_count, rng)

    correction_kt, scale_kt = _apply_output_layer(model, predictors @ model["input_weight"])
    mean_kt = decay_kt + correction_kt
    residuals, groups = (change_kt - mean_kt) / scale_kt, _assign_residual_groups(state.wind, mean_kt)
    pools = (residuals[groups == group] for group in range(_GROUP_COUNT))
    quantiles = [
        np.quantile(pool if len(pool) >= _MIN_GROUP_SIZE else residuals, _QUANTILE_LEVELS) for pool in pools
    ]
    return model | {
        "residual_quantiles": np.array(quantiles, np.float32),
        "reference_lon": np.array([reference_lon]),
    }


def simulate_wind(
    model: NamedArrays,
    tracks: Tracks,
    initial: InitialState,
    noise_scale: FloatArray,
    is_whole_life: bool,
    rng: Random,
) -> FloatArray:
    """Simulate the wind along tracks.

    Parameters
    ----------
    model : dict of ndarray
        The result of `fit_wind_change` with the same `is_whole_life`.
    tracks : Tracks
        Positions at 6-hour steps.
    initial : InitialState
        The wind at each track's first fix.
    noise_scale : ndarray of shape (storm_count,)
        The factor on each storm's residuals.
    is_whole_life : bool
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (fix_count,)
        1-minute wind in kt.
    """
    track_activations, environment, state_weight = _apply_track_weights(model, tracks, is_whole_life)
    order = _sort_by_lifetime(tracks)
    state = IntensityState.from_wind(initial.wind_kt[order], initial.change_kt[order])
    sorted_noise_scale = noise_scale[order].astype(np.float32)
    wind_kt = np.repeat(initial.wind_kt, tracks.sizes).astype(float)
    for rows in _iterate_step_rows(tracks, order):
        state = state.select_first(len(rows))
        potential_intensity_kt, land_fraction = environment.take(rows, axis=1)
        activations = track_activations.take(rows, axis=0)
        activations += (
            state.compute_predictors(potential_intensity_kt, land_fraction, is_whole_life).T @ state_weight
        )
        correction_kt, scale_kt = _apply_output_layer(model, activations)
        mean_kt = compute_inland_decay_kt(state.wind, land_fraction) + correction_kt
        levels = rng.integers(len(_QUANTILE_LEVELS), size=len(rows))
        residuals = model["residual_quantiles"][_assign_residual_groups(state.wind, mean_kt), levels]
        change_kt = mean_kt + sorted_noise_scale[: len(rows)] * scale_kt * residuals
        state = state.advance_to(
            apply_bounded_change(state.wind, change_kt, potential_intensity_kt, land_fraction), land_fraction
        )
        wind_kt[rows] = state.wind
    return wind_kt


def _apply_track_weights(
    model: NamedArrays, tracks: Tracks, is_whole_life: bool
) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Return each fix's activations, its potential intensity and land fraction, and the unapplied weights."""
    weight, start = model["input_weight"], 0
    activations = np.empty((len(tracks.lat), weight.shape[1]), np.float32)
    environment = np.empty((2, len(tracks.lat)), np.float32)
    for batch in tracks.iterate_batches(_FEATURE_BATCH_SIZE):
        features = compute_track_features(batch, model["reference_lon"][0], is_whole_life)
        rows = slice(start, start + len(batch.lat))
        start = rows.stop
        np.matmul(features.values.T, weight[: len(features.values)], out=activations[rows])
        environment[:, rows] = features.potential_intensity_kt, features.land_fraction
    return activations, environment, weight[len(features.values) :]


def _train_network(
    predictors: Float32Array, target: Float32Array, sample_weights: FloatArray, step_count: int, rng: Random
) -> NamedArrays:
    """Fit the mean by weighted least squares, and the log scale by the Laplace likelihood."""
    sample_count, predictor_count = predictors.shape
    hidden = Dense(predictor_count, _HIDDEN_SIZE, rng, initial_scale=1.7)
    output = Dense(_HIDDEN_SIZE, 2, rng, initial_scale=0.2)
    linear = Dense(predictor_count, 2, rng, initial_scale=0)
    nonlinear_layers, optimizer = (hidden, Relu(), output), Adam([hidden, output, linear])
    penalties = (hidden, _HIDDEN_PENALTY), (output, _HIDDEN_PENALTY), (linear, _LINEAR_PENALTY)
    batches = rng.choice(sample_count, (step_count, _BATCH_SIZE), p=sample_weights / sample_weights.sum())
    for step, batch in enumerate(batches):
        inputs = predictors.take(batch, axis=0)
        mean, log_scale = (run_forward(nonlinear_layers, inputs) + linear.forward(inputs)).T
        residuals = (target[batch] - mean) * np.exp(-log_scale.clip(-_MAX_LOG_SCALE, _MAX_LOG_SCALE))
        gradient = np.stack([-residuals, 1 - np.abs(residuals)], axis=1) / _BATCH_SIZE
        run_backward(nonlinear_layers, gradient)
        linear.backward(gradient)
        for layer, penalty in penalties:
            layer.gradients[0] += penalty / sample_count * layer.parameters[0]
        schedule = min((step + 1) / _WARMUP_STEP_COUNT, 1, 2 * (1 - step / step_count))
        optimizer.update_parameters(_LEARNING_RATE * schedule)
    # The two linear outputs follow the hidden units, with no lower bound, so that one product gives both.
    # max(x + b, 0) is max(x, -b) + b, which moves the hidden bias to the output.
    (hidden_weight, hidden_bias), (output_weight, output_bias) = hidden.parameters, output.parameters
    linear_weight, linear_bias = linear.parameters
    return {
        "input_weight": np.hstack([hidden_weight, linear_weight]),
        "activation_floor": np.append(-hidden_bias, np.full(2, -np.inf, np.float32)),
        "output_weight": np.vstack([output_weight, np.eye(2, dtype=np.float32)]),
        "output_bias": hidden_bias @ output_weight + output_bias + linear_bias,
    }


def _apply_output_layer(model: NamedArrays, activations: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Return the correction to the mean change, and the mean absolute residual, both in kt."""
    outputs = np.maximum(activations, model["activation_floor"]) @ model["output_weight"]
    mean, log_scale = outputs.T + model["output_bias"][:, None]
    return _UNIT_KT * mean, _UNIT_KT * np.exp(log_scale.clip(-_MAX_LOG_SCALE, _MAX_LOG_SCALE))


def _assign_residual_groups(wind_kt: Float32Array, mean_change_kt: Float32Array) -> IntArray:
    wind_bin = sum((wind_kt > edge).view(np.int8) for edge in _GROUP_WIND_EDGES_KT)
    change_bin = sum((mean_change_kt > edge).view(np.int8) for edge in _GROUP_CHANGE_EDGES_KT)
    return np.asarray((len(_GROUP_CHANGE_EDGES_KT) + 1) * wind_bin + change_bin, np.int64)


def _sort_by_lifetime(tracks: Tracks) -> IntArray:
    """Return storm indices, longest first, so that the storms alive at any step are a prefix."""
    return np.argsort(-tracks.sizes, kind="stable")


def _iterate_step_rows(tracks: Tracks, order: IntArray) -> Iterator[IntArray]:
    """Yield the rows of the storms' second fixes, then their third, and so on, in `order`."""
    first_rows, sizes = tracks.first[order], tracks.sizes[order]
    for step in range(1, sizes.max(initial=0)):
        yield first_rows[: np.count_nonzero(sizes > step)] + step


def _collect_observed_states(history: Tracks, land_fraction: Float32Array) -> tuple[IntArray, IntensityState]:
    """Return the row of every fix but each storm's first, and the storm's state at the fix before it."""
    order = _sort_by_lifetime(history)
    state = IntensityState.from_wind(history.wind_kt[history.first[order]], np.zeros(len(history)))
    step_rows, states = list(_iterate_step_rows(history, order)), []
    for rows in step_rows:
        state = state.select_first(len(rows))
        states.append(list(vars(state).values()))
        state = state.advance_to(history.wind_kt[rows].astype(np.float32), land_fraction[rows])
    return np.concatenate(step_rows), IntensityState(*np.hstack(states))
