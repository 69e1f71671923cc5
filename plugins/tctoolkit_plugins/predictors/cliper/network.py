"""An ensemble of multilayer perceptrons. The forward pass accepts NumPy arrays and torch tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tctoolkit.files import NamedArrays
from tctoolkit.runtime import FloatArray

MODEL_NAME = "cliper"
FORMAT_VERSION = 1
KNOTS_H = np.arange(0, 133, 6.0)
"""The hours after the latest fix at which the model gives a position. Knot 0 corrects the fix itself."""
OUTPUT_SCALE_KM = 20 + 7 * KNOTS_H
"""The typical error at each knot. Outputs and losses use it as their unit, so leads have equal weight."""
LAYER_COUNT = 3

# The outputs at each knot are two forecasts, each (east, poleward, log radius), and one logit.
OUTPUT_COUNT = 7
TROPICAL_FORECAST = slice(0, 3)
UNCONDITIONAL_FORECAST = slice(3, 6)
TROPICAL_LOGIT = 6

# The forecasts have equal weight at a 3% probability of staying tropical. On held-out storms up to 2002,
# the blend adds 1% to the verified error at 120 hours, and less at shorter leads.
_BLEND_MIDPOINT_LOGIT = np.log(0.03 / 0.97)
_BLEND_STEEPNESS = 1.5
# On held-out storms, the networks overestimate how much the radius varies between cases.
_LOG_RADIUS_SHRINKAGE = 0.7

REQUIRED_ARRAY_KEYS = {"low", "high", "mean", "spread", "direct", "cone_scale", "error_factor"} | {
    f"{parameter}{layer}" for parameter in ("weight", "bias") for layer in range(LAYER_COUNT)
}
"""The keys of a weights file. The first four are the features' minimum, maximum, mean and deviation."""


def standardize_features(arrays: NamedArrays, features: Any) -> Any:
    """Clip (case, feature) inputs to the training range, to prevent extrapolation, and standardize them."""
    return (np.clip(features, arrays["low"], arrays["high"]) - arrays["mean"]) / arrays["spread"]


def run_networks(
    parameters: Mapping[str, Any], inputs: Any, dropout: Callable[[Any], Any] | None = None
) -> Any:
    """Run the forward pass of every network.

    Parameters
    ----------
    parameters
        The weights and biases, whose first axis is the network.
    inputs
        Standardized features, with shape (case, feature) or (network, case, feature).
    dropout
        A function that training applies to the last hidden layer.

    Returns
    -------
    array or tensor
        The outputs, with shape (network, case, knot, OUTPUT_COUNT).
    """
    hidden = inputs
    output_layer = LAYER_COUNT - 1
    for layer in range(output_layer):
        hidden = hidden @ parameters[f"weight{layer}"] + parameters[f"bias{layer}"]
        hidden = (hidden + (hidden * hidden + 4) ** 0.5) / 2 - 1  # squareplus, a smooth ReLU
    if dropout is not None:
        hidden = dropout(hidden)
    outputs = hidden @ parameters[f"weight{output_layer}"] + parameters[f"bias{output_layer}"]
    outputs = outputs + inputs @ parameters["direct"]
    return outputs.reshape(*outputs.shape[:2], len(KNOTS_H), OUTPUT_COUNT)


def decode_outputs(outputs: Any) -> tuple[FloatArray, FloatArray]:
    """Blend the two forecasts, and convert the result to kilometres.

    Only storms that stay tropical are verified, and in the westerlies those are the few that turn back.
    The weight of the tropical forecast therefore decreases with the probability of staying tropical.

    Parameters
    ----------
    outputs
        Network outputs, with shape (case, knot, OUTPUT_COUNT).

    Returns
    -------
    offsets_km
        East and poleward offsets from the latest fix, with shape (case, knot, 2).
    cone_km
        The uncalibrated cone radius, with shape (case, knot).
    """
    logit = np.minimum.accumulate(outputs[..., TROPICAL_LOGIT], axis=-1)
    weight = (1 + np.tanh(_BLEND_STEEPNESS * (logit[..., None] - _BLEND_MIDPOINT_LOGIT) / 2)) / 2
    blend = weight * outputs[..., TROPICAL_FORECAST] + (1 - weight) * outputs[..., UNCONDITIONAL_FORECAST]
    offsets_km = blend[..., :2] * OUTPUT_SCALE_KM[:, None]
    return offsets_km, np.exp(_LOG_RADIUS_SHRINKAGE * blend[..., 2]) * OUTPUT_SCALE_KM


def predict_ensemble_mean(arrays: NamedArrays, features: Any) -> tuple[FloatArray, FloatArray]:
    """Average the networks' outputs for (case, feature) inputs, and apply `decode_outputs`."""
    return decode_outputs(run_networks(arrays, standardize_features(arrays, features)).mean(0))


def interpolate_knots(values: FloatArray, hours: FloatArray) -> FloatArray:
    """Interpolate (case, ..., knot) `values` linearly at (case, lead) `hours`, extrapolating at the end."""
    fractional_index = (hours / KNOTS_H[1]).reshape(len(hours), *[1] * (values.ndim - 2), -1)
    index = np.minimum(fractional_index.astype(int), len(KNOTS_H) - 2)
    lower, upper = np.take_along_axis(values, index, -1), np.take_along_axis(values, index + 1, -1)
    return np.asarray(lower + (fractional_index - index) * (upper - lower))
