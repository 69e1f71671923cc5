"""The training loop and its checkpoints."""

import hashlib
from collections import deque
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tctoolkit.files import load_weights, save_weights
from tctoolkit.interfaces import TrainingJob
from tctoolkit.runtime import TctError, create_file_error, log_warning, progress
from tctoolkit_plugins.predictors.gan.batches import TrainingDataset
from tctoolkit_plugins.predictors.gan.dataset import build_dataset
from tctoolkit_plugins.predictors.gan.networks import WINDOW_PX
from tctoolkit_plugins.predictors.gan.paper_trainer import PaperTrainer
from tctoolkit_plugins.predictors.gan.settings import GanSettings
from tctoolkit_plugins.predictors.gan.trainer import TrackingTrainer, Trainer
from tctoolkit_plugins.predictors.gan.weights_file import (
    FORMAT_VERSION,
    save_model,
    select_device,
    to_arrays,
    to_tensors,
)

DEFAULT_STEP_COUNT = 8000
_WINDOWS_PER_STEP = 8
"""A short run cuts no more windows than it can learn from."""
_CHECKPOINT_NAME = "gan checkpoint"
_AVERAGED_STEP_COUNT = 100
_RESUMABLE_SETTINGS = ("weights", "device", "bfloat16", "checkpoint_steps", "use_generator")


def train_gan(settings: GanSettings, job: TrainingJob) -> dict[str, float]:
    """Train the networks, and write `job.weights`. An interrupt writes `job.checkpoint`.

    Returns
    -------
    dict
        The size of the dataset, and each loss averaged over the last 100 steps.
    """
    try:
        return _run_training(settings, job)
    except KeyboardInterrupt:
        if not job.checkpoint.exists():  # interrupted while building the dataset: `resume` starts at step 0
            save_weights(job.checkpoint, _CHECKPOINT_NAME, FORMAT_VERSION, {}, done=0)
        raise


def _run_training(settings: GanSettings, job: TrainingJob) -> dict[str, float]:
    device = select_device(settings.device if job.device == "auto" else job.device)
    step_count = job.steps or DEFAULT_STEP_COUNT
    saved_arrays, saved = (
        load_weights(job.checkpoint, _CHECKPOINT_NAME, FORMAT_VERSION) if job.resume else ({}, {})
    )
    first_step = saved.get("done", 0)
    max_window_count = saved.get("max_window_count", _WINDOWS_PER_STEP * step_count)
    if first_step > step_count:
        raise create_file_error(job.checkpoint, f"it is at step {first_step}, past steps={step_count}")
    dataset = build_dataset(job, settings.simulated_storms, max_window_count)
    settings = replace(settings, motion_prior=_resolve_motion_prior(settings, dataset))
    recipe = _describe_recipe(settings, job, dataset)
    if changed_keys := [
        key for key, value in recipe.items() if saved.get("recipe", recipe).get(key) != value
    ]:
        raise create_file_error(
            job.checkpoint, f"this run differs from it in {', '.join(changed_keys)}, and cannot resume it"
        )

    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.manual_seed(job.seed)
        trainer_class = TrackingTrainer if settings.motion_prior else PaperTrainer
        trainer = trainer_class(settings, TrainingDataset(*(values.to(device) for values in dataset)))
        if first_step:
            trainer.restore_state(to_tensors(saved_arrays))
        mean_losses = _run_steps(
            trainer, job, range(first_step, step_count), recipe=recipe, max_window_count=max_window_count
        )
    save_model(trainer.model, job.weights, steps=step_count, recipe=recipe)
    return {"steps": step_count, "windows": len(dataset.images), "clips": len(dataset.clips)} | mean_losses


def _run_steps(
    trainer: Trainer, job: TrainingJob, steps: range, **checkpoint_metadata: Any
) -> dict[str, float]:
    """Return the last mean losses. Only checkpoints wait for the device."""

    def save_checkpoint(step_count: int, state: dict[str, Tensor]) -> None:
        arrays = to_arrays(state)
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise TctError(f"training diverged by step {step_count}: lower the weights of the losses")
        save_weights(
            job.checkpoint, _CHECKPOINT_NAME, FORMAT_VERSION, arrays, done=step_count, **checkpoint_metadata
        )

    recent_losses: deque[dict[str, Tensor]] = deque(maxlen=_AVERAGED_STEP_COUNT)
    # An interrupt can arrive between two optimizers' updates, so only a copy made between steps is saved.
    snapshot = steps.start, trainer.copy_state()
    try:
        for step in progress.iterate_with_progress(steps, "Training"):
            # With a seed for each step, a resumed run draws the same batches as an uninterrupted one.
            torch.manual_seed(np.random.SeedSequence([job.seed, step]).generate_state(1)[0])
            recent_losses.append(trainer.run_step((step + 0.5) / steps.stop))
            snapshot = step + 1, trainer.copy_state()
            if (step + 1) % trainer.settings.checkpoint_steps == 0 or step + 1 == steps.stop:
                save_checkpoint(*snapshot)
    except KeyboardInterrupt:
        save_checkpoint(*snapshot)
        raise
    names = recent_losses[0] if recent_losses else ()
    return {
        f"{name}_loss": torch.stack([losses[name] for losses in recent_losses]).mean().item()
        for name in names
    }


def _resolve_motion_prior(settings: GanSettings, dataset: TrainingDataset) -> bool:
    if settings.motion_prior is False or dataset.images.shape[-1] >= WINDOW_PX:
        return settings.motion_prior is not False
    reason = f"the motion prior needs windows of {WINDOW_PX} pixels or more: use cropper='storm'"
    if settings.motion_prior:
        raise TctError(reason)
    log_warning(f"This is the paper's method, which is far less accurate, since {reason}.")
    return False


def _describe_recipe(settings: GanSettings, job: TrainingJob, dataset: TrainingDataset) -> dict[str, Any]:
    """Return what a resumed run must share with its checkpoint."""
    recipe = {key: value for key, value in asdict(settings).items() if key not in _RESUMABLE_SETTINGS}
    digest = hashlib.sha256(dataset.middle_km.round().long().numpy().tobytes()).hexdigest()[:16]
    return recipe | {"format": FORMAT_VERSION, "seed": job.seed, "clips": digest}
