from itertools import count
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from tctoolkit import Tracks, run_track, train_track
from tctoolkit.files.weights import load_weights
from tctoolkit.interfaces.cases import Cases
from tctoolkit.pipelines.forecast.forecaster import Forecaster
from tctoolkit.runtime.errors import TctError
from tctoolkit.scene import open_scenes
from tctoolkit.settings import read_settings
from tctoolkit_plugins.predictors.gan import Gan, losses, training
from tctoolkit_plugins.predictors.gan.muon import ConvMuon
from tctoolkit_plugins.predictors.gan.networks import Discriminator, MarkerGenerator
from tests.storms import make_storm

STORM = make_storm([15, 15.5, 16], [130, 129, 128], start="2005-09-01", wind_kt=90)
PAPER_SETTINGS = read_settings(Path(__file__).parents[5] / "examples/gan_paper.toml")
ZERO_LOSS_SETTINGS = {
    "gan": PAPER_SETTINGS["gan"] | {"lp_weight": 0, "gdl_weight": 0, "adversarial_weight": 0}
}
QUICK_SETTINGS = {"gan": {"simulated_storms": 1}}


def run_training(out, settings=QUICK_SETTINGS, steps=2, tracks=STORM, **options):
    return train_track(
        imagery="simulated", tracks=tracks, out=out, steps=steps, report=False, settings=settings, **options
    )


def test_losses_match_paper_equations():
    generated, real = torch.tensor([[[[1.0, 3.0], [0.0, 0.0]]]] * 2), torch.zeros(2, 1, 2, 2)
    assert losses.compute_lp_loss(generated, real, 2) == 1 + 9
    assert losses.compute_lp_loss(generated, real, 1) == 1 + 3
    assert losses.compute_gradient_difference_loss(generated, real, 2) == 2**2 + 1 + 3**2
    logits = torch.full((2, 4), np.log(3))
    assert losses.compute_adversarial_loss(logits, is_real=True) == pytest.approx(-4 * np.log(0.75))
    assert losses.compute_adversarial_loss(logits, is_real=False) == pytest.approx(-4 * np.log(0.25))


def test_networks_have_four_scales():
    frames = MarkerGenerator(18, 8)(torch.zeros(5, 18, 32, 32))
    assert [frame.shape[-1] for frame in frames] == [4, 8, 16, 32]
    assert Discriminator(2, 8)(frames).shape == (5, 4)


def test_center_loss_is_minimal_at_true_center():
    def compute_loss(row, column, center_km):
        heat = torch.full((2, 32, 32), -20.0)
        heat[:, row, column] = 20
        return losses.compute_center_losses(heat, torch.tensor([center_km]))

    positive_loss, negative_loss = compute_loss(16, 18, [62.5, 12.5])
    assert positive_loss == pytest.approx(0, abs=1e-3)
    assert min(compute_loss(18, 16, [62.5, 12.5])[0], negative_loss) > 10


def test_train_resumes_to_identical_weights(tmp_path, monkeypatch):
    step_kernels, call_counter = ConvMuon.step, count(1)

    def interrupt_second_step(optimizer):
        step_kernels(optimizer)
        if next(call_counter) == 2:  # the kernels are already updated, and the other parameters are not
            raise KeyboardInterrupt

    uninterrupted = run_training(tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(ConvMuon, "step", interrupt_second_step)
        with pytest.raises(KeyboardInterrupt):
            run_training(tmp_path / "broken")
    assert load_weights(tmp_path / "broken/checkpoint.safetensors", "gan checkpoint", 2)[1]["done"] == 1
    with pytest.raises(TctError, match="differs from it in lp_order"):
        run_training(tmp_path / "broken", {"gan": QUICK_SETTINGS["gan"] | {"lp_order": 1}}, resume=True)
    resumed = run_training(tmp_path / "broken", resume=True)
    assert resumed.weights.read_bytes() == uninterrupted.weights.read_bytes()
    assert {"center_loss", "motion_loss", "fields_loss", "discriminator_loss"} <= set(uninterrupted.figures)


def test_train_resumes_after_interrupt_before_first_step(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(training, "build_dataset", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            run_training(tmp_path)
    assert "pixel_loss" in run_training(tmp_path, steps=1, resume=True).figures


def test_paper_method_trains_and_forecasts(tmp_path):
    trained = run_training(tmp_path / "trained", PAPER_SETTINGS, cropper="motion")
    arrays, _ = load_weights(trained.weights, "gan", 2)
    assert all(name.startswith("generator") for name in arrays)
    result = run_track(
        tracks=STORM, imagery="simulated", weights=trained.weights, at="last", settings=PAPER_SETTINGS
    )
    assert len(result.forecasts) == 1
    assert any("gan.lp_weight" in note for note in result.notes)

    # Two steps are too few to learn the marker, so the predicted frames are compared instead of centers.
    untrained = run_training(tmp_path / "untrained", PAPER_SETTINGS | ZERO_LOSS_SETTINGS, cropper="motion")
    cases = Cases.from_tracks(STORM, [0], STORM.time[-1:], open_scenes(STORM))
    trained_image, untrained_image = (
        Forecaster("gan", Gan(training_result.weights)).predict_frames(cases, np.array([3.0]))[0].image
        for training_result in (trained, untrained)
    )
    assert np.abs(trained_image - untrained_image).max() > 1e-3


def test_motion_cropper_disables_motion_prior(tmp_path):
    assert not load_weights(run_training(tmp_path, steps=1, cropper="motion").weights, "gan", 2)[1][
        "center_network"
    ]


def test_train_limits_dataset_for_few_steps(tmp_path):
    tracks = Tracks.concat([STORM.with_storms(storm_id=[f"S{index}"]) for index in range(50)])
    assert run_training(tmp_path, {}, steps=1, tracks=tracks).figures["clips"] < 10


def test_generator_learns_from_adversarial_loss_alone(tmp_path):
    adversarial_settings = {"gan": PAPER_SETTINGS["gan"] | {"lp_weight": 0, "gdl_weight": 0}}
    arrays, _ = load_weights(run_training(tmp_path, adversarial_settings, steps=1).weights, "gan", 2)
    assert all(arrays[f"generator.scales.{scale}.6.weight"].any() for scale in range(4))


def test_train_rejects_small_windows_and_short_storms(tmp_path):
    with pytest.raises(TctError, match="use cropper='storm'"):
        run_training(tmp_path, {"gan": QUICK_SETTINGS["gan"] | {"motion_prior": True}}, cropper="motion")
    with pytest.raises(TctError, match="no storm is in four frames"):
        run_training(tmp_path, tracks=make_storm([15, 15.5], 130))
