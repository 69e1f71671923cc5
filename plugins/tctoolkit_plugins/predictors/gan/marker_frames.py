"""Predicted frames from a `MarkerModel`, which reads three marked frames."""

import numpy as np
import torch

from tctoolkit.geo import displace_position
from tctoolkit.interfaces import FORECAST_STEP_HOURS, Cases
from tctoolkit.runtime import HOUR, DatetimeArray, FloatArray
from tctoolkit.scene import PixelArray
from tctoolkit.tracks import Tracks
from tctoolkit_plugins.predictors._kalman_filter import KalmanState
from tctoolkit_plugins.predictors.gan.marker_model import MarkerModel, render_markers, standardize_images
from tctoolkit_plugins.predictors.gan.networks import WINDOW_PX
from tctoolkit_plugins.predictors.gan.observer import WindowPose
from tctoolkit_plugins.predictors.gan.windows import (
    compute_window_position_km,
    get_hemisphere,
    sample_windows,
)

_INPUT_HOURS = np.array([-2, -1, 0]) * FORECAST_STEP_HOURS
_FED_BACK_ERROR_KM = 15.0


def generate_marked_frames(
    model: MarkerModel, case: Cases, pose: WindowPose, errors_km: FloatArray
) -> tuple[PixelArray, PixelArray, PixelArray]:
    """Generate the frames of one case, each from the three before it.

    Parameters
    ----------
    model, case
        The generator, and a single case with a scene.
    pose
        The window at the case's `init_time`.
    errors_km
        (step,): the forecast's error at each 3-hour step, which only a model with a motion prior reads.

    Returns
    -------
    gray, image, opacity
        Each (step, y, x) with poleward rows: clouds from 0 to 1, clouds in the scene's units, and the marker.
    """
    fixes, times = case.past, pose.time + _INPUT_HOURS * HOUR
    hemisphere, device = get_hemisphere(fixes.lat[0]), next(model.parameters()).device
    east_km, poleward_km = np.outer(pose.velocity_kmh, _INPUT_HOURS)
    lat, lon = displace_position(pose.lat, pose.lon, east_km, poleward_km * hemisphere)
    values = torch.from_numpy(sample_windows(case.scene(0), times, lat, lon, hemisphere)[None]).to(device)
    mean, spread = standardize_images(values)
    fix_km = compute_window_position_km(lat, lon, *extrapolate_positions(fixes, times), hemisphere)
    fix_km[times < fixes.time[0]] = np.nan
    markers, frames = render_markers(values.new_tensor(fix_km[None]), WINDOW_PX), []
    for error_km in values.new_tensor(errors_km[:, None]):
        frames.append(model(values, markers, error_km if model.motion_prior else None)[-1][0])
        values, markers = values[:, [1, 2, 2]], markers[:, [1, 2, 2]]
        values[0, -1, 0], markers[0, -1] = frames[-1][0], frames[-1][1].clamp(0, 1)
    clouds, opacity = torch.stack(frames).unbind(1)
    gray, image, opacity = (0.5 + clouds / 4).clamp(0, 1), clouds * spread + mean, opacity.clamp(0, 1)
    return gray.cpu().numpy(), image.cpu().numpy(), opacity.cpu().numpy()


def extrapolate_positions(fixes: Tracks, query_times: DatetimeArray) -> tuple[FloatArray, FloatArray]:
    """Extrapolate one storm's position with a constant-velocity Kalman filter.

    Each of `query_times` uses the last four fixes at or before it, centers that following fed back included.
    Returns latitude and longitude in degrees.
    """
    error_km = fixes.get_column("position_error_km")
    fixes = fixes.with_fixes(position_error_km=np.where(np.isinf(error_km), _FED_BACK_ERROR_KM, error_km))
    cases = Cases.from_tracks(fixes, np.zeros(len(query_times)), np.maximum(query_times, fixes.time[0]))
    state = KalmanState.from_tracks(cases.recent(4)).predict_state(cases.fix_age_h)
    return state.lat, state.lon
