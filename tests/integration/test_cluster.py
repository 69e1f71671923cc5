"""`synth`, `hazard` and `loss` on a real Dask cluster of two processes."""

import os
import runpy
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from distributed import LocalCluster

from tctoolkit import TctError, hazard, loss, read_tracks, synth
from tctoolkit.runtime.parallel import map_chunks
from tctoolkit_plugins.wind.holland import Holland
from tests.storms import assert_same_tracks

YEARS = 600
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
QUICK_FIT = {
    "frequency": "negative-binomial",
    "seasons": "2010:2024",
    "settings": {"autoencoder": {"steps": 20}},
}


@pytest.fixture(scope="module")
def scheduler_address():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def local_results(tmp_path_factory):
    out = tmp_path_factory.mktemp("local_results")
    synth("florida", years=YEARS, workers=1, out=out, report=False, **QUICK_FIT)
    return out / "catalogue.nc", hazard(out / "catalogue.nc", workers=1)


def test_cluster_results_equal_single_process_results(scheduler_address, local_results, tmp_path):
    synth("florida", years=YEARS, scheduler=scheduler_address, out=tmp_path, report=False, **QUICK_FIT)
    result = hazard(tmp_path / "catalogue.nc", scheduler=scheduler_address)

    assert_same_tracks(read_tracks(tmp_path / "catalogue.nc"), read_tracks(local_results[0]))
    xr.testing.assert_identical(result.maps, local_results[1].maps)
    assert result.sites.equals(local_results[1].sites)
    assert result.maps["wind"].sel(return_period=100).min() > 20


def test_cluster_losses_equal_single_process_losses(scheduler_address, local_results):
    directory = Path(__file__).parents[2] / "examples/portfolio"
    portfolio = {"exposure": directory / "locations.csv", "accounts": directory / "accounts.csv"}
    expected = loss(local_results[0], **portfolio, workers=1)
    result = loss(local_results[0], **portfolio, scheduler=scheduler_address)

    assert expected.summary["aal_gross"] > 0
    assert result.events.equals(expected.events)
    assert result.locations.equals(expected.locations)


def test_hazard_result_survives_a_killed_worker(scheduler_address, local_results, registry, tmp_path):
    crash_marker = tmp_path / "crash_marker"
    crash_marker.touch()

    class CrashingModel(Holland):
        """Terminates the first worker that runs it."""

        def compute_surface_wind(self, tracks, surface):
            try:
                crash_marker.unlink()
            except FileNotFoundError:
                return super().compute_surface_wind(tracks, surface)
            os._exit(1)

    registry.register("wind-model", "crashing", CrashingModel)
    result = hazard(local_results[0], wind_model="crashing", scheduler=scheduler_address)

    assert not crash_marker.exists()
    xr.testing.assert_equal(result.maps, local_results[1].maps)


def test_map_chunks_reports_a_lost_scheduler():
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
    ) as cluster:
        results = map_chunks(abs, count(), scheduler=cluster.scheduler_address)
        next(results)
    with pytest.raises(TctError, match="the connection to it was lost"):
        list(results)


def test_map_chunks_fails_after_losing_the_last_worker(monkeypatch, caplog):
    monkeypatch.setattr("tctoolkit.runtime.parallel._WORKER_TIMEOUT_S", 0.5)
    monkeypatch.setattr("tctoolkit.runtime.parallel._WORKER_POLL_INTERVAL_S", 0.1)
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
    ) as cluster:
        results = map_chunks(abs, count(), scheduler=cluster.scheduler_address)
        next(results)
        cluster.scale(0)
        with pytest.raises(TctError, match=r"no workers after 0\.5 s"):
            list(results)
    assert "has no workers: waiting up to 0.5 s" in caplog.text


def test_site_winds_example_writes_winds_at_addresses(monkeypatch, tmp_path):
    """The test is in this module so that it reuses the cached model."""
    source, target = tmp_path / "addresses.csv", tmp_path / "winds.csv"
    source.write_text("address,lat,lon\nbeach,25.79,-80.13\ninland,28.54,-81.38\n")
    monkeypatch.setattr("sys.argv", ["site_winds.py", str(source), str(target)])
    monkeypatch.setattr("tctoolkit.synth", lambda region, years: synth(region, years=YEARS, **QUICK_FIT))

    runpy.run_path(str(Path(__file__).parents[2] / "examples/site_winds.py"))

    beach, inland = pd.read_csv(target)["wind_100y_ms"]
    assert 70 > beach > inland > 20
