import subprocess
import sys

import numpy as np
import pytest

from tctoolkit import TctError, run_track, train_track
from tests.storms import make_storm


def test_cliper_short_fit_beats_baselines_with_calibrated_cone(tct):
    options = ["--predictor", "cliper", "--seasons", "1990:1996", "--steps", 250, "--out", "fit"]
    assert tct("train", "track", *options).status == 0
    leads = run_track("cliper", weights="fit/weights.safetensors", seasons=1999, lead=72).leads
    errors_at_72_h = leads[leads.lead_h == 72].set_index("model")
    assert errors_at_72_h.error_km["cliper"] < 0.9 * errors_at_72_h.error_km.drop("cliper").min()
    assert 0.58 < errors_at_72_h.in_cone["cliper"] < 0.78


@pytest.mark.parametrize(("lat", "lon", "start"), [(27, 135, "2030-10-01"), (-24, 60, "2030-03-01")])
def test_cliper_recurves_subtropical_storms_eastward(lat, lon, start):
    """Such storms of the bundled record went a median of 7 and 2 degrees east in two days."""
    tracks = make_storm(lat + np.sign(lat) * 0.9 * np.arange(5), lon, start=start, wind_kt=80)
    forecasts = run_track("cliper", tracks=tracks, at="last", lead=72).forecasts
    assert forecasts.lon.iloc[-1] > lon + 2
    assert np.sign(lat) * (forecasts.lat.iloc[-1] - tracks.lat[-1]) > 4
    assert (np.diff(forecasts.cone_km) > 0).all()


@pytest.mark.parametrize(("lat", "lon", "start"), [(36, -72, "09"), (34, 138, "10"), (-30, 178, "02")])
def test_cliper_does_not_reverse_storms_in_westerlies(lat, lon, start):
    """A fit to verified cases alone would reverse them, as the few that stay tropical do reverse."""
    hemisphere_sign, steps = np.sign(lat), np.arange(5)
    tracks = make_storm(
        lat + hemisphere_sign * 1.5 * steps, lon + 2 * steps, start=f"2030-{start}-15", wind_kt=65
    )
    forecasts = run_track("cliper", tracks=tracks, at="last", lead=120).forecasts
    poleward_deg, east_deg = hemisphere_sign * forecasts.lat.to_numpy(), np.unwrap(forecasts.lon, period=360)
    assert poleward_deg[-1] > poleward_deg.max() - 3
    assert east_deg[-1] > max(east_deg.max() - 3, east_deg[0] + 16)  # two days at its present speed


def test_cliper_is_invariant_to_fix_interval():
    def forecast_positions(step_hours):
        hours = np.arange(0, 49, step_hours)
        tracks = make_storm(15 + 0.1 * hours, -50 - 0.2 * hours, step_hours=step_hours, wind_kt=60)
        return run_track("cliper", tracks=tracks, at="last", lead=48).forecasts[["lat", "lon"]]

    np.testing.assert_allclose(forecast_positions(1), forecast_positions(6), atol=1e-3)


def test_cliper_training_rejects_too_few_storms(tmp_path):
    with pytest.raises(TctError, match="needs 20 storms"):
        train_track("cliper", storm="2005236N23285", out=tmp_path)


def test_cliper_forecast_does_not_import_torch():
    code = (
        "import sys, tctoolkit as t; t.run_track('cliper', seasons=2005); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
