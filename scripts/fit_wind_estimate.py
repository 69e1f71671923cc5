"""Fit the weights of the `center-network` detector's wind estimate, and print them with their errors."""

import click
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from tctoolkit import read_tracks
from tctoolkit.geo import displace_position
from tctoolkit.scene import open_scenes
from tctoolkit.settings import read_settings
from tctoolkit.tracks import interpolate_fixes
from tctoolkit_plugins.predictors.gan.wind_estimate import (
    WINDOW_RADIUS_PX,
    compute_pattern_features,
    estimate_wind_kt,
)

CENTER_ERROR_KM = 20
FRAMES_PER_STORM = 40


def sample_windows(tracks, scenes, rng):
    """Yield (storm index, windows, wind in kt). The centers get errors like those of detections."""
    for storm_index, scene in enumerate(scenes):
        times = rng.permutation(scene.times)
        fixes = interpolate_fixes(tracks, np.full(len(times), storm_index), times)
        rows = np.flatnonzero(np.isfinite(fixes["wind_kt"]))[:FRAMES_PER_STORM]
        lat, lon = displace_position(
            fixes["lat"][rows], fixes["lon"][rows], *rng.normal(0, CENTER_ERROR_KM, (2, len(rows)))
        )
        windows = scene.sample(times[rows], lat, lon, 2 * WINDOW_RADIUS_PX + 1, channels=["image"]).values[
            :, 0
        ]
        is_complete = np.isfinite(windows).mean((1, 2)) > 0.9
        yield storm_index, windows[is_complete], fixes["wind_kt"][rows][is_complete]


@click.command(help=__doc__)
@click.option("--imagery", multiple=True, required=True)
@click.option("--tracks", "track_sources", multiple=True, required=True)
@click.option("--set", "assignments", multiple=True, metavar="PLUGIN.KEY=VALUE")
@click.option("--score-only", is_flag=True, help="Score the shipped weights on these data, and fit nothing.")
def main(imagery, track_sources, assignments, score_only):
    tracks = read_tracks(list(track_sources))
    scenes = open_scenes(tracks, list(imagery), settings=read_settings(assignments=assignments))
    storm_indices, windows, winds_kt = zip(
        *sample_windows(tracks, scenes, np.random.default_rng(0)), strict=True
    )
    groups = np.repeat(storm_indices, list(map(len, windows)))
    windows, wind_kt = np.concatenate(windows), np.concatenate(winds_kt)
    if score_only:
        estimate_kt = estimate_wind_kt(windows)
    else:
        features, model = compute_pattern_features(windows), Ridge(0.1, fit_intercept=False)
        estimate_kt = (
            cross_val_predict(model, features, np.sqrt(wind_kt), groups=groups, cv=GroupKFold(5)) ** 2
        )
        click.echo(f"_WEIGHTS = {tuple(model.fit(features, np.sqrt(wind_kt)).coef_.round(3).tolist())}")
    errors_kt = estimate_kt - wind_kt
    click.echo(
        f"{len(wind_kt):,} frames of {len(set(groups))} storms: "
        f"RMSE {np.sqrt(np.mean(errors_kt**2)):.1f} kt, "
        f"against {wind_kt.std():.1f} kt for their mean; bias {errors_kt.mean():+.1f} kt"
    )
    if (wind_kt >= 96).any():
        click.echo(f"Bias at 96 kt or more: {errors_kt[wind_kt >= 96].mean():+.1f} kt")


if __name__ == "__main__":
    main()
