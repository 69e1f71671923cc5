import pytest
from matplotlib.figure import Figure

from tctoolkit import TctError, train_track
from tests.storms import make_storm


class InterruptedTrainer:
    """Stops after a checkpoint, unless it is resumed."""

    def train(self, job):
        if not job.resume:
            job.checkpoint.write_text("halfway")
            raise KeyboardInterrupt
        job.weights.write_text(job.checkpoint.read_text())
        return {"storms": len(job.tracks)}


def test_train_track_keeps_checkpoint_until_resumed(registry, tmp_path):
    registry.register("predictor", "custom", InterruptedTrainer)
    options = {"tracks": make_storm([10, 11], 140), "out": tmp_path / "out", "report": False}
    with pytest.raises(TctError, match="interrupted run"):
        train_track("custom", resume=True, **options)
    with pytest.raises(KeyboardInterrupt):
        train_track("custom", **options)
    with pytest.raises(TctError, match="pass resume=True"):
        train_track("custom", **options)
    assert train_track("custom", resume=True, **options).weights.read_text() == "halfway"
    assert sorted(path.name for path in options["out"].iterdir()) == ["run.json", "weights.safetensors"]


def test_cli_refuses_untrainable_predictor(tct):
    result = tct("train", "track", "--predictor", "linear")
    assert (result.status, result.err) == (1, "Error: predictor 'linear' is not trainable\n")


def test_training_result_describes_and_plots_its_storms(tmp_path):
    result = train_track("cliper", seasons=2005, steps=1, out=tmp_path)
    assert repr(result) == f"<TrainingResult: cliper on {len(result.tracks)} storms, in {result.weights}>"
    axes = result.plot(Figure().add_subplot())
    assert len(axes.collections[-1].get_segments()) == result.figures["storms"]
