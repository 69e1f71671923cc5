"""Every option of a forecast run takes effect, or is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tctoolkit import TctError, run_track, train_track
from tctoolkit.scene import open_scenes
from tests.storms import make_storm

FIX_INDEX = np.arange(12)
CURVED_TRACK = make_storm(12 + 0.05 * FIX_INDEX**2, -40.0 - FIX_INDEX)


def test_run_track_scores_each_predictor_as_a_separate_run_does(tmp_path):
    combined = run_track(["stay", "cliper"], tracks=CURVED_TRACK, lead=12, out=tmp_path)
    separate = run_track("cliper", tracks=CURVED_TRACK, lead=12)
    assert combined.groups.cliper_km.tolist() == separate.groups.error_km.tolist()
    assert combined.groups.error_km.tolist() == separate.groups.stay_km.tolist()
    assert combined.leads.model.tolist() == ["stay", "cliper", "linear", "kalman"]
    rows = pd.read_csv(tmp_path / "forecasts.csv").query("predictor == 'cliper'")
    assert rows.lat.tolist() == separate.forecasts.lat.tolist()
    features = json.loads((tmp_path / "forecasts.geojson").read_text())["features"]
    assert {feature["properties"]["predictor"] for feature in features} == {"stay", "cliper"}


class AlternateDetector:
    """Returns the previous center for even cases, and no center for odd ones."""

    def detect(self, frames, lat, lon):
        return np.where(np.arange(len(lat)) % 2, np.nan, lat), lon


def test_run_track_excludes_cases_that_any_predictor_missed(registry):
    registry.register("detector", "alternate", AlternateDetector)
    options = {"tracks": make_storm([12, 13, 15], -40), "imagery": "simulated", "detector": "alternate"}
    combined = run_track(["linear", "gan"], **options).groups.iloc[0]
    separate = run_track("gan", **options).groups.iloc[0]
    assert combined.missed == separate.missed > 0
    assert (combined.error_km, combined.gan_km) == (separate.linear_km, separate.error_km)


def test_cli_accepts_a_repeated_predictor(tct):
    predictors = ["--predictor", "linear", "--predictor", "cliper"]
    result = tct("run", "track", *predictors, "--storm", "2005236N23285", "--no-report", "--out", "out")
    assert result.status == 0
    assert set(pd.read_csv("out/forecasts.csv").predictor) == {"linear", "cliper"}


@pytest.mark.parametrize(
    ("predictor", "options", "message"),
    [
        (["stay", "Stay"], {}, "each only once"),
        ([], {}, "at least one"),
        (["cliper", "stay"], {"follow": True}, "follow needs a single predictor"),
        (["cliper", "stay"], {"members": 5}, "members needs a single predictor"),
        (["cliper", "stay"], {"format": "parquet"}, "'parquet' needs a single predictor"),
        (["cliper", "gan"], {"weights": "weights.safetensors"}, "NAME.weights"),
        ("stay", {"detector": "other"}, "draws frames"),
        ("stay", {"forecasts": "forecasts.csv", "lead": 9}, "from 12 hours on"),
        ("stay", {"models": ["OFCL"]}, "from 12 hours on"),
        ("gan", {"settings": {"gan": {"lp_weight": 2}}}, "gan.lp_weight: a training setting"),
        ("cliper", {"settings": {"cliper": {"fix_noise": 2}}}, "cliper.fix_noise: a training setting"),
    ],
)
def test_run_track_refuses_an_argument_without_effect(predictor, options, message):
    with pytest.raises(TctError, match=message):
        run_track(predictor, tracks=CURVED_TRACK, **options)


def test_run_track_reports_forecasts_without_a_shared_case(tmp_path):
    run_track("linear", tracks=CURVED_TRACK, out=tmp_path, report=False)
    result = run_track("stay", tracks=CURVED_TRACK, lead=12, forecasts=tmp_path / "forecasts.csv")
    assert any("No model in forecasts is scored" in note for note in result.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run track --weights w --set gan.lp_order=1", "gan.lp_order is a training setting"),
        ("run track --set gan.device=cpu --set GAN.device=cuda", "gan.device is given twice"),
        ("run track --lead 6 --lead=12", "--lead is given 2 times"),
        ("run track --report --no-report", "--report/--no-report is given 2 times"),
        ("train track --predictor gan --predictor cliper", "--predictor is given 2 times"),
        ("train track --predictor cliper --seasons 2005 --cropper motion", "trained without any"),
        ("train track --predictor cliper --seasons 2005 --device cuda", "on the CPU only"),
        ("synth --region florida --region texas", "--region is given 2 times"),
        ("hazard bundled --sites a.csv --sites b.csv", "--sites is given 2 times"),
        ("validate a.nc --config a.toml --config b.toml", "--config is given 2 times"),
        ("convert bundled a.csv --storm a --storm b", "--storm is given 2 times"),
    ],
)
def test_cli_refuses_an_option_without_effect(tct, arguments, message):
    result = tct(*arguments.split())
    assert result.status != 0
    assert message in result.err


class SceneCounter:
    def train(self, job):
        job.weights.touch()
        return {"simulated_count": sum(scene.simulated for scene, _ in job.scenes)}


@pytest.mark.parametrize("name", ["simulated", "era5", "gridsat"])
def test_imagery_directory_takes_precedence_over_a_plugin_name(name, registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).mkdir()
    coordinates = {"time": CURVED_TRACK.time[:4], "lat": np.arange(5.0, 25), "lon": np.arange(-55.0, -35)}
    xr.DataArray(np.full((4, 20, 20), 280.0), coordinates, name="Tb").to_netcdf(f"{name}/frames.nc")

    result = run_track("linear", tracks=CURVED_TRACK, imagery=name)
    assert (result.simulated, len(result.forecasts)) == (False, 2)
    assert any("not from the plugin of that name" in note for note in result.notes)
    registry.register("predictor", "counter", SceneCounter)
    training_result = train_track("counter", tracks=CURVED_TRACK, imagery=name, out="model", report=False)
    assert training_result.figures == {"simulated_count": 0}
    assert open_scenes(CURVED_TRACK)[0].simulated  # the default is never a path
