"""Measure the detection rate, the false-alarm rate and the residual error of image repair on real windows."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import xarray as xr

from benchmarks.measure import print_results
from tctoolkit.scene.repair import repair_image

HALF_SIZE_PX, MARGIN_PX = 46, 10
INTERIOR = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]

type Transform = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def generate_band_mask(shape: tuple[int, ...], rng: np.random.Generator, slanted: bool = False) -> np.ndarray:
    """Return the fraction of each pixel that is covered by 1 to 5 bands, each 1 to 6 rows high."""
    rows, columns = np.indices(shape)
    x = columns - shape[1] / 2
    row_offsets = rng.uniform(-0.15, 0.15) * x + rng.uniform(-4e-4, 4e-4) * x**2
    y = rows + row_offsets if slanted else rows
    start_rows = rng.integers(20, shape[0] - 20, rng.integers(1, 6))
    masks = [np.minimum(y - start + 1, start + rng.integers(1, 7) - y).clip(0, 1) for start in start_rows]
    return np.max(masks, axis=0)


def erase_rows(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    fill_value = rng.choice([np.nan, 0, 255, rng.integers(256)])
    return np.where(generate_band_mask(image.shape, rng), fill_value, image)


def erase_columns(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return erase_rows(image.T, rng).T


def add_slanted_noisy_bands(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mask = generate_band_mask(image.shape, rng, slanted=True)
    return image + mask * (rng.choice([8, 8, 250]) + rng.normal(0, 4, image.shape) - image)


def add_dashed_lines(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    is_dash = np.arange(image.shape[1]) // rng.integers(2, 8) % 2
    return image + is_dash * (add_slanted_noisy_bands(image, rng) - image)


def add_stripes(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    is_stripe = np.arange(len(image))[:, None] % rng.integers(4, 17) == 0
    return image + is_stripe * rng.choice([-1, 1]) * rng.uniform(15, 60)


def erase_rectangle(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = rng.integers(0, 60, 2)
    mask = np.zeros(image.shape, bool)
    mask[top : top + rng.integers(20, 70), left : left + rng.integers(20, 90)] = True
    return np.where(mask, rng.choice([np.nan, 0, 255, rng.integers(256)]), image)


def erase_frame(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.round(rng.integers(256) + rng.normal(0, rng.choice([0, 0.3, 2, 30]), image.shape))


def keep_unchanged(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return image


def pixelate_image(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Imitate nearest-neighbour resampling of coarse pixels, as in archives far from the satellite."""
    factors = rng.uniform(1, 1.6), rng.uniform(1, 3)
    rows, columns = (
        (np.arange(size) // factor * factor).astype(int)
        for size, factor in zip(image.shape, factors, strict=True)
    )
    return image[np.ix_(rows, columns)] // 2 * 2


def quantize_levels(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    step = rng.integers(3, 13)
    return image // step * step


def saturate_levels(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return image.clip(*np.percentile(image, [rng.uniform(0, 40), rng.uniform(70, 100)]))


BENIGN_TRANSFORMS: dict[str, Transform] = {
    "none": keep_unchanged,
    "none, but blocky": pixelate_image,
    "none, but quantized": quantize_levels,
    "none, but saturated": saturate_levels,
}
DAMAGING_TRANSFORMS: dict[str, Transform] = {
    "lost lines": erase_rows,
    "lost columns": erase_columns,
    "slanted, noisy bands": add_slanted_noisy_bands,
    "dashed lines": add_dashed_lines,
    "stripes": add_stripes,
    "blank area": erase_rectangle,
    "blank frame": erase_frame,
}


def iterate_storm_windows(directory: Path) -> Iterator[np.ndarray]:
    """Yield a window at each labelled storm center in the NetCDF files of `directory`."""
    for path in sorted(directory.glob("*.nc")):
        dataset = xr.load_dataset(path)
        for storm_index, frame_index in np.argwhere(dataset.centre_lat.notnull().values):
            row = np.searchsorted(dataset.lat, dataset.centre_lat[storm_index, frame_index].item())
            column = np.searchsorted(dataset.lon, dataset.centre_lon[storm_index, frame_index].item())
            top, left = max(row - HALF_SIZE_PX, 0), max(column - HALF_SIZE_PX, 0)
            size_px = 2 * HALF_SIZE_PX
            yield dataset.image.values[frame_index, top : top + size_px, left : left + size_px]


def compute_squared_error(image: np.ndarray, original: np.ndarray) -> float:
    """Return the mean squared error in gray levels. Masked pixels contribute zero."""
    return float(np.mean(np.nan_to_num(image - original)[INTERIOR] ** 2))


def compute_rmse(images: list[np.ndarray], originals: list[np.ndarray]) -> float:
    return float(np.sqrt(np.mean(list(map(compute_squared_error, images, originals, strict=True)))))


def score_real_damage(path: Path) -> dict[str, object]:
    """Return the percentage of flagged windows in the damaged and the intact frames of a labelled file."""
    dataset = xr.load_dataset(path)
    windows = np.lib.stride_tricks.sliding_window_view(
        dataset.image.values, (2 * HALF_SIZE_PX,) * 2, axis=(1, 2)
    )
    is_flagged = np.array(
        [
            [bool(repair_image(window, INTERIOR)[1]) for row in frame[::38, ::49] for window in row]
            for frame in windows
        ]
    )
    is_damaged = dataset.damaged.values == 1
    return {
        "file": path.name,
        "damaged frame, %": round(100 * is_flagged[is_damaged].mean(), 1),
        "intact frames, %": round(100 * is_flagged[~is_damaged].mean(), 1),
    }


def score_simulated_damage(name: str, transform: Transform, windows: list[np.ndarray]) -> dict[str, object]:
    """Apply `transform` to `windows`, repair them, and return one row of results."""
    rng = np.random.default_rng(0)
    inputs = [transform(window, rng).astype(np.float32) for window in windows]
    originals = inputs if name in BENIGN_TRANSFORMS else windows
    start_s = time.process_time()
    repaired, faults = zip(*(repair_image(window, INTERIOR) for window in inputs), strict=True)
    return {
        "damage": name,
        "ms per window": round(1e3 * (time.process_time() - start_s) / len(windows), 1),
        "flagged, %": round(100 * np.mean([bool(fault) for fault in faults]), 1),
        "RMSE before": round(compute_rmse(inputs, originals), 1),
        "RMSE after": round(compute_rmse(repaired, originals), 1),
    }


@click.command(help=__doc__)
@click.argument("directory", type=Path)
@click.option("--every", "stride", default=1, help="Use one window in this many.")
@click.option("--labelled", is_flag=True, help="The files have real damage, and a `damaged` variable.")
def main(directory: Path, stride: int, labelled: bool) -> None:
    if labelled:
        rows = [score_real_damage(path) for path in sorted(directory.glob("*.nc"))]
        print_results("Windows flagged in real damage", rows)
        return
    windows = list(iterate_storm_windows(directory))[::stride]
    transforms = BENIGN_TRANSFORMS | DAMAGING_TRANSFORMS
    rows = [score_simulated_damage(name, transform, windows) for name, transform in transforms.items()]
    print_results(f"{len(windows)} real storm windows with simulated damage", rows)


if __name__ == "__main__":
    main()
