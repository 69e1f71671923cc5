"""The gan's 3-hour error on real imagery, beside baselines that use no imagery.

DIRECTORY holds NetCDF sequences of a uint8 `image`, and their best tracks as tracks.csv.

\b
exact    the best track's center at every frame
noisy    each of these fixes off by 40 km, as a standard deviation on each axis
damaged  as noisy, with lost lines in every frame and one frame in five blank
blank    as noisy, with every frame blank
follow   three exact fixes and then none; scored from 12 hours after them
offset   as follow, with the three fixes 100 km off in one direction
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.gan import LEAD_H, directory_argument, weights_option
from benchmarks.measure import print_results
from tctoolkit import Tracks, read_tracks
from tctoolkit.geo.sphere import compute_distance_km, displace_position
from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.following import follow_storms
from tctoolkit.pipelines.forecast.forecaster import Forecaster, create_forecaster
from tctoolkit.scene import FRAME_STEP, Scene, open_scenes
from tctoolkit.tracks.interpolation import interpolate_fixes

TRIALS = ("exact", "noisy", "damaged", "blank", "follow", "offset")
BASELINES = ("stay", "linear", "kalman")
FIX_ERROR_KM, FIX_OFFSET_KM, EDGE_MARGIN_DEG, LOST_LINE_FRACTION = 40.0, 100.0, 1.5, 0.08


def iterate_sequences(directory: Path) -> Iterator[tuple[xr.DataArray, Tracks]]:
    """Yield each sequence of four or more consecutive 3-hourly frames of a storm, with its true centers."""
    tracks = read_tracks(directory / "tracks.csv")
    for path in sorted(directory.glob("*.nc")):
        all_images = xr.load_dataset(path, mask_and_scale=False).image
        for _, images in all_images.groupby(all_images.time.dt.hour % 3):
            times = images.time.values.astype("datetime64[s]")
            for storm in map(tracks.select, range(len(tracks))):
                centers = interpolate_fixes(storm, np.zeros(len(times), int), times)
                is_inside_by_axis = [
                    np.abs(centers[axis] - images[axis].values.mean())
                    <= np.ptp(images[axis].values) / 2 - EDGE_MARGIN_DEG
                    for axis in ("lat", "lon")
                ]
                covered_rows = np.flatnonzero(np.all(is_inside_by_axis, axis=0))
                for rows in np.split(
                    covered_rows, np.flatnonzero(np.diff(times[covered_rows]) != FRAME_STEP) + 1
                ):
                    if len(rows) >= 4:
                        fixes = {name: centers[name][rows] for name in ("time", "lat", "lon")}
                        yield images[rows], Tracks.from_columns([len(rows)], storm.storms, fixes)


def degrade_images(images: xr.DataArray, trial: str, rng: np.random.Generator) -> xr.DataArray:
    values = images.values.copy()
    if trial == "damaged":
        is_pair_lost = rng.random((len(values), values.shape[1] // 2 + 1)) < LOST_LINE_FRACTION
        is_line_lost = is_pair_lost.repeat(2, axis=1)[:, : values.shape[1]]
        values[is_line_lost] = 255 * rng.integers(2, size=(is_line_lost.sum(), 1))
        values[rng.integers(5) :: 5] = 0
    packed = images.copy(data=np.zeros_like(values) if trial == "blank" else values)
    return xr.decode_cf(packed.to_dataset()).image


def simulate_reported_fixes(truth: Tracks, trial: str, rng: np.random.Generator) -> Tracks:
    fix_count = len(truth.time)
    if trial == "offset":
        angle = rng.uniform(0, 2 * np.pi)
        lat, lon = displace_position(
            truth.lat, truth.lon, FIX_OFFSET_KM * np.cos(angle), FIX_OFFSET_KM * np.sin(angle)
        )
        return truth.with_fixes(lat=lat, lon=lon).where(np.arange(fix_count) < 3)
    if trial in ("exact", "follow"):
        return truth.where(np.arange(fix_count) < (3 if trial == "follow" else fix_count))
    lat, lon = displace_position(truth.lat, truth.lon, *rng.normal(0, FIX_ERROR_KM, (2, fix_count)))
    return truth.with_fixes(lat=lat, lon=lon, position_error_km=np.full(fix_count, FIX_ERROR_KM))


def compute_errors_km(forecaster: Forecaster, fixes: Tracks, scene: Scene, truth: Tracks) -> np.ndarray:
    """Return the position error at each scored time, or NaN where there is no forecast."""
    is_follow_trial = len(fixes.time) < len(truth.time)
    scored = truth.to_pandas().set_index("time")[6 if is_follow_trial else 3 :]
    if scored.empty:
        return np.empty(0)
    if is_follow_trial and forecaster.predicts_frames:
        followed = follow_storms(forecaster, Cases.from_tracks(fixes, [0], fixes.time[-1:], [scene]), [scene])
        centers = pd.DataFrame({"lat": followed.lat, "lon": followed.lon}, followed.time).reindex(
            scored.index
        )
        return compute_distance_km(
            centers.lat.values, centers.lon.values, scored.lat.values, scored.lon.values
        )
    cases = Cases.from_tracks(fixes, np.zeros(len(scored)), scored.index.values - FRAME_STEP, [scene])
    predicted = forecaster.predict_positions(cases, LEAD_H)
    return compute_distance_km(predicted.lat[:, 0], predicted.lon[:, 0], scored.lat.values, scored.lon.values)


@click.command(help=__doc__)
@directory_argument
@weights_option
@click.option("--trial", "trials", type=click.Choice(TRIALS), multiple=True, default=TRIALS)
@click.option("--generator/--no-generator", "use_generator", default=True, help="The generator's ablation.")
def main(directory: Path, weights: Path, trials: tuple[str, ...], use_generator: bool) -> None:
    gan = create_forecaster("gan", weights=weights, settings={"gan": {"use_generator": use_generator}})
    forecasters = [gan, *map(create_forecaster, BASELINES)]
    sequences, rows = list(iterate_sequences(directory)), []
    for trial in trials:
        # Every trial with noisy fixes uses the same noise.
        fix_rng, damage_rng = np.random.default_rng(0).spawn(2)
        errors_by_sequence = []
        for images, truth in sequences:
            [scene] = open_scenes(truth, degrade_images(images, trial, damage_rng))
            fixes = simulate_reported_fixes(truth, trial, fix_rng)
            errors_by_sequence.append(
                [compute_errors_km(forecaster, fixes, scene, truth) for forecaster in forecasters]
            )
        errors = pd.DataFrame(np.hstack(errors_by_sequence).T, columns=["gan", *BASELINES])
        counts = {"trial": trial, "cases": len(errors), "missed": int(errors.gan.isna().sum())}
        rows.append(counts | errors.mean().map("{:.1f}".format).to_dict())
    print_results("Mean error in km; the gan's excludes its missed cases", rows)


if __name__ == "__main__":
    main()
