"""Cuts the training windows from real and simulated scenes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage

from tctoolkit import registry
from tctoolkit.geo import compute_distance_km
from tctoolkit.interfaces import CLIP_FRAME_COUNT, Clips, TrainingJob
from tctoolkit.runtime import BoolArray, TctError, log_warning, progress
from tctoolkit.scene import PixelArray, Scene
from tctoolkit.tracks import Tracks, interpolate_fixes, load_bundled_tracks
from tctoolkit_plugins.predictors.gan.batches import TrainingDataset
from tctoolkit_plugins.predictors.gan.coldness import compute_coldness
from tctoolkit_plugins.predictors.gan.networks import CLIP_PX, KM_PER_PX
from tctoolkit_plugins.predictors.gan.windows import (
    compute_window_position_km,
    get_hemisphere,
    is_readable,
    sample_windows,
)

LAST_SIMULATED_SEASON = 2008
_SIMULATED_FRAME_COUNT = 5
_SIMULATED_NEGATIVE_COUNT = 2
_SIMULATED_SHARE = 0.08
_MAX_BYTES = 2e9
_MIN_NEGATIVE_DISTANCE_KM = 650

type _Example = tuple[Scene, Tracks]


def build_dataset(job: TrainingJob, simulated_storm_count: int, max_window_count: int) -> TrainingDataset:
    """Cut windows from the scenes of `job`, in random order, and from simulated storms.

    Parameters
    ----------
    job
        Supplies the scenes, the cropper and the seed.
    simulated_storm_count
        The number of simulated storms to add. A small `max_window_count` lowers it.
    max_window_count
        No further scene is read once this many windows are cut.
    """
    rng = np.random.default_rng(job.seed)
    examples = progress.iterate_with_progress(_iterate_given(job, rng), "Cutting clips", len(job.scenes))
    given = _cut_examples(job, examples, max_window_count, rng)
    if not any(len(part.clips) for part in given):
        raise TctError("nothing to train on: no storm is in four frames 3 hours apart")
    count = min(simulated_storm_count, max_window_count // (2 * _SIMULATED_FRAME_COUNT) + 1)
    examples = progress.iterate_with_progress(
        _iterate_simulated(count, job.seed, rng), "Simulating storms", count
    )
    simulated = _cut_examples(job, examples, math.inf, rng, _SIMULATED_NEGATIVE_COUNT)
    for parts, share in ((given, 1 - _SIMULATED_SHARE), (simulated, _SIMULATED_SHARE)):
        total_weight = sum(float(part.weight[~part.is_negative].sum()) for part in parts)
        for part in parts:
            part.weight.mul_(share / total_weight)
    return _concatenate_parts(given + simulated)


def _iterate_given(job: TrainingJob, rng: np.random.Generator) -> Iterator[_Example]:
    """Yield each scene with its storm's centers at the frames that show it."""
    for index in rng.permutation(len(job.scenes)):
        whole_scene, storm = job.scenes[index]
        for scene in _split_by_units(whole_scene):
            fixes = interpolate_fixes(storm, np.zeros(len(scene.times), int), scene.times)
            rows = np.flatnonzero(np.isfinite(fixes["lat"]))
            rows = rows[scene.covers(*(fixes[name][rows] for name in ("time", "lat", "lon")))]
            if len(rows):
                fixes = {name: values[rows] for name, values in fixes.items()}
                yield scene, replace(storm, offsets=np.array([0, len(rows)]), fixes=fixes)


def _split_by_units(scene: Scene) -> list[Scene]:
    """Return one scene for each unit of its images, so that no clip mixes kelvin with counts."""
    units = sorted({layer.image_units for layer in scene.layers if "image" in layer.channels})
    return [
        Scene([layer for layer in scene.layers if "image" not in layer.channels or layer.image_units == unit])
        for unit in units
    ] or [scene]


def _iterate_simulated(count: int, seed: int, rng: np.random.Generator) -> Iterator[_Example]:
    """Yield a few frames each of many storms, remnants included."""
    if not count:
        return
    log_warning(f"Training adds {count} simulated storms to the given scenes.")
    tracks = load_bundled_tracks()
    is_usable = (tracks.season <= LAST_SIMULATED_SEASON) & (tracks.sizes > CLIP_FRAME_COUNT)
    # Not `registry.create_plugin`, which would count the user's settings of `simulated` as used.
    entry = registry.load_registry().entries["scene-source", "simulated"]
    for index, storm_index in enumerate(rng.choice(np.flatnonzero(is_usable), count, replace=False)):
        source = entry.create_plugin({"channel": "water-vapour" if index % 4 == 3 else "infrared"})
        scene = Scene(source.layers(tracks.select(storm_index), seed))
        assert scene.truth is not None
        size = min(scene.truth.sizes[0], _SIMULATED_FRAME_COUNT)
        first = rng.integers(scene.truth.sizes[0] - size + 1)
        yield scene, scene.truth.slice_rows(np.array([0]), np.array([first]), np.array([size]))


def _cut_examples(
    job: TrainingJob,
    examples: Iterator[_Example],
    max_window_count: float,
    rng: np.random.Generator,
    max_negative_count: int | None = None,
) -> list[TrainingDataset]:
    parts: list[TrainingDataset] = []
    for scene, storm in examples:
        has_enough = sum(len(part.images) for part in parts if len(part.clips)) > max_window_count
        if has_enough or sum(part.images.nbytes + part.fields.nbytes for part in parts) > _MAX_BYTES:
            reason = "are enough for so few steps" if has_enough else "fill the 2 GB that it keeps in memory"
            log_warning(f"Training takes {len(parts)} storms at random, which {reason}.")
            break
        clips = job.cropper.crop(scene, storm, KM_PER_PX, rng)
        if clips.size_px < CLIP_PX or clips.frames.shape[1:] != (CLIP_FRAME_COUNT,):
            raise TctError(
                f"the cropper must give clips of {CLIP_FRAME_COUNT} frames and {CLIP_PX} pixels or more"
            )
        if len(clips.time):
            parts.append(_cut_storm(scene, storm, clips, job.tracks, max_negative_count, rng))
    return parts


def _cut_storm(
    scene: Scene,
    storm: Tracks,
    clips: Clips,
    all_storms: Tracks,
    max_negative_count: int | None,
    rng: np.random.Generator,
) -> TrainingDataset:
    hemisphere = get_hemisphere(storm.lat[0])
    truth = interpolate_fixes(storm, np.zeros(len(clips.time), int), clips.time)
    center_km = compute_window_position_km(clips.lat, clips.lon, truth["lat"], truth["lon"], hemisphere)
    distance_km = np.hypot(*center_km.T)
    is_positive = distance_km < clips.size_px * KM_PER_PX / 4
    is_negative = (distance_km > _MIN_NEGATIVE_DISTANCE_KM) & ~_is_near_any_storm(clips, all_storms)
    negative_rows = rng.permutation(np.flatnonzero(is_negative))[:max_negative_count]
    rows = np.unique(np.concatenate([np.flatnonzero(is_positive), negative_rows, clips.frames.ravel()]))

    values = sample_windows(
        scene, clips.time[rows], clips.lat[rows], clips.lon[rows], hemisphere, clips.size_px
    )
    images = torch.from_numpy(np.stack([_mirror_gaps(image) for image in values[:, 0]]))
    has_fields, third = is_readable(values[:, 1:]), clips.frames[:, 2:3]
    middle_km = compute_window_position_km(
        clips.lat[third], clips.lon[third], clips.lat[clips.frames], clips.lon[clips.frames], hemisphere
    )
    return TrainingDataset(
        images=compute_coldness(images[None], scene.image_units)[0].half(),
        fields=torch.from_numpy(values[has_fields, 1:]).half(),
        field_index=torch.from_numpy(np.where(has_fields, has_fields.cumsum() - 1, -1)),
        center_km=torch.from_numpy(center_km[rows]).float(),
        wind_kt=torch.from_numpy(truth["wind_kt"][rows]).float(),
        # The frames of one storm are alike, so a long storm counts less than in proportion.
        weight=torch.full((len(rows),), len(storm.time) ** -0.5),
        is_positive=torch.from_numpy(is_positive[rows]),
        is_negative=torch.from_numpy(is_negative[rows]),
        clips=torch.from_numpy(np.searchsorted(rows, clips.frames)),
        middle_km=torch.from_numpy(middle_km).float(),
    )


def _mirror_gaps(image: PixelArray) -> PixelArray:
    """Fill gaps by reflection, since the edge of a storm-centered source would reveal its center."""
    is_gap = np.isnan(image)
    if not is_readable(image[None, None])[0]:
        return np.full_like(image, np.nan)
    if not is_gap.any():
        return image
    nearest = ndimage.distance_transform_edt(is_gap, return_distances=False, return_indices=True)
    mirrored = image[*np.clip(2 * nearest - np.indices(image.shape), 0, len(image) - 1)]
    return np.asarray(np.where(np.isnan(mirrored), image[*nearest], mirrored))


def _is_near_any_storm(clips: Clips, tracks: Tracks) -> BoolArray:
    times = clips.time
    active = np.flatnonzero(
        (tracks.time[tracks.first] <= times.max()) & (tracks.time[tracks.last] >= times.min())
    )
    centers = interpolate_fixes(tracks, np.repeat(active, len(times)), np.tile(times, len(active)))
    lat, lon = (centers[name].reshape(-1, len(times)) for name in ("lat", "lon"))
    return np.asarray(
        (compute_distance_km(clips.lat, clips.lon, lat, lon) < _MIN_NEGATIVE_DISTANCE_KM).any(axis=0)
    )


def _concatenate_parts(parts: list[TrainingDataset]) -> TrainingDataset:
    shifted, window_count, field_count = [], 0, 0
    for part in parts:
        field_index = torch.where(part.field_index < 0, -1, part.field_index + field_count)
        shifted.append(part._replace(clips=part.clips + window_count, field_index=field_index))
        window_count, field_count = window_count + len(part.images), field_count + len(part.fields)
    return TrainingDataset(*map(torch.cat, zip(*shifted, strict=True)))
