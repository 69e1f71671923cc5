"""End-to-end runs on full-size GridSat-B1 files and ERA5, matched written from simulated scenes."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tctoolkit
from benchmarks.archives import MockArchiveServer, build_era5_dataset, write_gridsat
from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.scene import open_scenes
from tests.storms import make_storm

LAM_STORM_ID = "2015047S12142"
WATER_VAPOUR_SETTINGS = {"simulated": {"channel": "water-vapour"}}


def test_run_track_follows_lam_through_both_archives(tct, tmp_path, monkeypatch):
    pytest.importorskip("cdsapi")
    (scene,) = open_scenes(
        lam := tctoolkit.read_tracks("bundled", storm=LAM_STORM_ID), settings=WATER_VAPOUR_SETTINGS
    )
    with MockArchiveServer(scene, tmp_path).run_in_background() as server:
        for name, value in (server.environment | {"TCT_CACHE": str(tmp_path / "cache")}).items():
            monkeypatch.setenv(name, value)
        command = (
            f"run track --predictor gan --imagery gridsat --reanalysis era5 --storm {LAM_STORM_ID} --follow"
        )
        run = tct(*command.split(), "--set", f"gridsat.url={server.url}", "--out", "out", "--no-report")
    assert run.status == 0, run.err
    forecasts = pd.read_csv("out/forecasts.csv", parse_dates=["valid_time"])
    matched = forecasts.merge(scene.truth.to_pandas(), left_on="valid_time", right_on="time")
    errors_km = compute_distance_km(matched.lat_x, matched.lon_x, matched.lat_y, matched.lon_y)
    is_remnant = matched.time > lam.time[-1]
    assert is_remnant.sum() >= 6
    assert errors_km[~is_remnant].mean() < 35
    assert errors_km[is_remnant].mean() < 80
    assert len(server.requested_paths) == len(set(server.requested_paths))


def test_australia_example_trains_and_scores_remnants(tmp_path, monkeypatch, capsys):
    labels = []
    for year in (2010, 2016):
        best_track = make_storm(-13 - 0.6 * np.arange(4), 131, f"storm{year}", f"{year}-02-01", wind_kt=60)
        (scene,) = open_scenes(best_track, settings=WATER_VAPOUR_SETTINGS)
        times = scene.times[:11]
        for time in times:
            write_gridsat(scene, time, tmp_path)
        fields = build_era5_dataset(scene, times, np.arange(0, -30, -0.25), np.arange(115, 145, 0.25))
        fields.to_netcdf(tmp_path / f"era5_{year}.nc")
        track_types = np.where(times > best_track.time[-1], "extended", "best")
        labels.append(scene.truth.to_pandas()[:11].assign(track_type=track_types))
    pd.concat(labels).to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "quick.toml").write_text("[gan]\nsimulated_storms = 0")
    options = {
        "imagery": "GRIDSAT*",
        "reanalysis": "era5*",
        "labels": "labels.csv",
        "config": "quick.toml",
        "out": "out",
    }
    arguments = [f"--{name}={tmp_path / value}" for name, value in options.items()]
    monkeypatch.setattr(sys, "argv", ["australia.py", *arguments, "--steps=2"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/australia.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "Trained on 1 storms and tested on 1" in printed
    assert "extended" in printed
    assert (tmp_path / "out/train/weights.safetensors").is_file()
