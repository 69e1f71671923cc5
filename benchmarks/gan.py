"""The gan predictor: its cost per forecast, the quality of its frames, and its errors on remnants."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
import torch

from benchmarks.measure import print_results
from tctoolkit import Tracks, read_tracks, run_track
from tctoolkit.geo import compute_distance_km
from tctoolkit.interfaces import Cases
from tctoolkit.pipelines.forecast.forecaster import create_forecaster
from tctoolkit.pipelines.forecast.init_times import build_cases
from tctoolkit.scene import FRAME_STEP, Scene, open_scenes
from tctoolkit.tracks import interpolate_fixes
from tctoolkit_plugins.predictors.gan import SHIPPED_WEIGHTS
from tctoolkit_plugins.predictors.gan.weights_file import load_model

LEAD_H = np.array([3.0])
PAPER_FRAME_PX = (992, 1184)  # 989 x 1187, rounded to multiples of the coarsest scale
MIN_SPEEDUP = 30

directory_argument = click.argument("directory", type=Path)
weights_option = click.option("--weights", type=Path, default=SHIPPED_WEIGHTS)


@click.group(help=__doc__)
def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def load_covered_cases(directory: Path) -> tuple[Tracks, Sequence[Scene], Cases]:
    """Load the cases whose three input frames and verifying frame all cover the storm."""
    tracks = read_tracks(directory / "tracks.csv")
    scenes = open_scenes(tracks, directory)
    cases = build_cases(tracks, scenes, None)
    columns = zip(cases.storm_index, cases.init_time, cases.lat, cases.lon, strict=True)
    is_covered = [
        scenes[storm].covers(init_time + FRAME_STEP * np.arange(-2, 2), lat, lon).all()
        for storm, init_time, lat, lon in columns
    ]
    return tracks, scenes, cases.select(np.array(is_covered))


@main.command("cost")
@directory_argument
def measure_cost(directory: Path) -> None:
    """Time a forecast from the files in DIRECTORY, and one forward pass over the paper's full frame."""
    forecaster = create_forecaster("gan", settings={"gan": {"device": "cpu"}})
    _, _, cases = load_covered_cases(directory)
    forecaster.predict_positions(replace(cases.select(0), memory={}), LEAD_H)  # loads the weights
    start_s = time.process_time()
    forecaster.predict_positions(cases, LEAD_H)
    forecast_s = (time.process_time() - start_s) / len(cases)

    model = load_model(SHIPPED_WEIGHTS)
    frames = torch.rand(3, *PAPER_FRAME_PX)
    durations_s = []
    with torch.no_grad():
        for _ in range(3):
            start_s = time.process_time()
            model.generator(model.center_network(frames).encoding[None])
            durations_s.append(time.process_time() - start_s)
    speedup = min(durations_s) / forecast_s
    row = {
        "forecast ms": round(forecast_s * 1e3, 1),
        "full frame ms": round(min(durations_s) * 1e3),
        "speedup": round(speedup),
    }
    print_results(f"CPU time, {len(cases)} cases; the target speedup is {MIN_SPEEDUP}", [row])
    if speedup < MIN_SPEEDUP:
        raise click.ClickException(f"the speedup is {speedup:.1f}, below the target of {MIN_SPEEDUP}")


def advect_image(previous_image: np.ndarray, last_image: np.ndarray) -> np.ndarray:
    """Extrapolate `last_image` by one step with the optical flow (Farnebäck 2003) from `previous_image`."""
    images = np.nan_to_num([last_image, previous_image], nan=np.nanmean(last_image))
    gray = cv2.normalize(images, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    backward_flow = cv2.calcOpticalFlowFarneback(gray[0], gray[1], None, 0.5, 3, 41, 3, 5, 1.1, 0)
    source_pixels = np.indices(last_image.shape, np.float32)[::-1].transpose(1, 2, 0) + backward_flow
    return cv2.remap(images[0], source_pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def build_reference_images(
    scene: Scene, init_time: np.datetime64, lat: float, lon: float, size_px: int
) -> list[np.ndarray]:
    """Return the observed, persisted and advected images. The flow uses a window of twice `size_px`."""
    times = init_time + FRAME_STEP * np.arange(-1, 2)
    previous, last, observed = scene.sample(times, lat, lon, 2 * size_px, channels=("image",)).values[:, 0]
    crop = slice(size_px // 2, size_px // 2 + size_px)
    return [image[crop, crop] for image in (observed, last, advect_image(previous, last))]


@main.command("frames")
@directory_argument
@weights_option
def score_frames(directory: Path, weights: Path) -> None:
    """Compare predicted frames with persistence and optical flow. DIRECTORY has imagery and tracks.csv."""
    forecaster = create_forecaster("gan", weights=weights)
    tracks, scenes, cases = load_covered_cases(directory)
    [frames] = forecaster.predict_frames(cases, LEAD_H)
    windows = zip(cases.storm_index, cases.init_time, frames.lat, frames.lon, strict=True)
    references = [
        build_reference_images(scenes[storm], init_time, lat, lon, frames.image.shape[-1])
        for storm, init_time, lat, lon in windows
    ]
    images = np.stack([*np.swapaxes(references, 0, 1), frames.image])
    images[:, np.isnan(images).any(axis=0)] = np.nan
    rmse = np.sqrt(np.nanmean((images - images[0]) ** 2, axis=(1, 2, 3)))
    sharpness = np.nanmean(np.hypot(*np.gradient(images, axis=(2, 3))), axis=(1, 2, 3))
    rows = [
        {"frame": name, "RMSE": f"{rmse[index]:.2f}", "sharpness": f"{sharpness[index] / sharpness[0]:.2f}"}
        for index, name in enumerate(["observed", "last frame", "optical flow", "gan"])
    ]
    detected = forecaster.detect_centers(cases, [frames])
    truth = interpolate_fixes(tracks, cases.storm_index, cases.init_time + FRAME_STEP)
    error_km = compute_distance_km(detected.lat[:, 0], detected.lon[:, 0], truth["lat"], truth["lon"])
    rows[-1] |= {"center km": f"{np.nanmean(error_km):.1f}", "no center": int(np.isnan(detected.lat).sum())}
    print_results(f"{len(cases)} frames; sharpness is the mean gradient relative to the observed frame", rows)


@main.command("remnants")
@click.option("--seasons", default="2015:2020", help="Seasons later than those of the training data.")
@click.option("--storms", "storm_count", default=30)
@weights_option
def score_remnants(seasons: str, storm_count: int, weights: Path) -> None:
    """Follow simulated remnants from their last fix, and compare with linear extrapolation."""
    tracks = read_tracks("bundled", seasons=seasons)
    tracks = tracks.select(np.sort(np.random.default_rng(0).choice(len(tracks), storm_count, replace=False)))
    truth = Tracks.concat([scene.truth for scene in open_scenes(tracks)])
    remnants = truth.where(truth.time > tracks.time[tracks.last][truth.storm_index])
    last_cases = Cases.from_tracks(tracks, np.arange(storm_count), tracks.time[tracks.last])
    lead_h = 3.0 * np.arange(1, remnants.sizes.max() + 1)
    linear = create_forecaster("linear").predict_positions(last_cases, lead_h)
    lead_index = np.arange(len(remnants.time)) - remnants.first[remnants.storm_index]
    expected = remnants.with_fixes(
        lat_linear=linear.lat[remnants.storm_index, lead_index],
        lon_linear=linear.lon[remnants.storm_index, lead_index],
    ).to_pandas()
    rows = []
    for is_image_blank in (False, True):
        settings = {"simulated": {"blank": is_image_blank}, "gan": {"weights": weights}}
        result = run_track(imagery="simulated", tracks=tracks, at="last", follow=True, settings=settings)
        followed = result.extended.to_pandas()
        pairs = expected.merge(followed, on=["storm_id", "time"], suffixes=("", "_gan"))
        error_km = compute_distance_km(pairs.lat, pairs.lon, pairs.lat_gan, pairs.lon_gan)
        linear_error_km = compute_distance_km(pairs.lat, pairs.lon, pairs.lat_linear, pairs.lon_linear)
        overrun = followed.groupby("storm_id").time.max() - expected.groupby("storm_id").time.max()
        overrun_h = overrun.dropna() / np.timedelta64(1, "h")
        rows.append(
            {
                "input": "700 hPa" if is_image_blank else "image, 700 hPa",
                "mean km": round(error_km.mean(), 1),
                "linear km": round(linear_error_km.mean()),
                "90% km": round(np.quantile(error_km, 0.9)),
                "followed": f"{len(pairs) / len(expected):.0%}",
                "median overrun h": round(overrun_h.median()),
                "max overrun h": round(overrun_h.max()),
            }
        )
    print_results(f"{storm_count} simulated remnants, {len(expected)} positions", rows)


if __name__ == "__main__":
    main()
