"""Catalogues and weights that 0.1.0 stored open whole. `format_v1/README.md` says how each was made."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tctoolkit
from tctoolkit.geo import compute_distance_km
from tests.integration.comparison import assert_tables_close

INPUT_DIRECTORY = Path(__file__).parent
STORED_DIRECTORY = INPUT_DIRECTORY / "format_v1"
GAN_INPUTS = {"tracks": INPUT_DIRECTORY / "noisy_fixes.csv", "imagery": "simulated", "seed": 1}
PREDICTOR_OPTIONS = {
    "cliper": {"storm": "2016041S14170", "at": "2016-02-19", "lead": 120, "members": 3, "seed": 1},
    "gan": GAN_INPUTS | {"reanalysis": "simulated"},
}


@pytest.fixture(params=["nc", "csv", "parquet"])
def catalogue_path(request, tmp_path):
    if request.param != "nc":
        return STORED_DIRECTORY / f"catalogue.{request.param}"
    path = tmp_path / "catalogue.nc"
    path.write_bytes(lzma.decompress((STORED_DIRECTORY / "catalogue.nc.xz").read_bytes()))
    return path


def predict_paper_frames():
    """The frames that the detector receives, since three training steps draw no marker to detect."""
    recorded_frames = []

    class RecordingDetector:
        def detect(self, frames, lat, lon):
            recorded_frames.append(frames.rgb)
            return lat, lon

    tctoolkit.register("detector", "recording", RecordingDetector)
    weights = STORED_DIRECTORY / "gan_paper.safetensors"
    tctoolkit.run_track("gan", weights=weights, detector="recording", at="last", **GAN_INPUTS)
    return np.concatenate(recorded_frames)


def test_catalogue_opens_with_every_value(catalogue_path):
    metadata_columns = ["catalogue_years", "complete_area", "catalogue_region", "tctoolkit_format"]
    expected = pd.read_csv(STORED_DIRECTORY / "catalogue.csv", parse_dates=["time"], keep_default_na=False)
    expected = expected.drop(columns=metadata_columns)

    tracks = tctoolkit.read_tracks(catalogue_path)

    actual = tracks.to_pandas()
    assert (len(tracks), len(actual), tracks.years) == (14, 430, 3)
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, rtol=0, atol=1e-9)
    assert set(actual["complete_area"]) == {"[173.5 -22.8 182.8 -11.4]"}
    assert set(actual["catalogue_region"]) == {"fiji"}


def test_catalogue_keeps_its_complete_area_in_hazard(catalogue_path, tmp_path):
    options = {"footprints": True, "report": False}

    result = tctoolkit.hazard(
        catalogue_path, sites=INPUT_DIRECTORY / "fiji_sites.csv", out=tmp_path / "inside", **options
    )

    assert result.sites["wind_peak_ms"].max() > 17.5
    with pytest.raises(tctoolkit.TctError, match="complete"):
        tctoolkit.hazard(
            catalogue_path, sites=INPUT_DIRECTORY / "florida_sites.csv", out=tmp_path / "outside", **options
        )


def test_cliper_weights_give_the_released_forecasts(tmp_path):
    weights = STORED_DIRECTORY / "cliper.safetensors"

    tctoolkit.run_track("cliper", weights=weights, out=tmp_path, report=False, **PREDICTOR_OPTIONS["cliper"])

    assert weights.name in (tmp_path / "run.json").read_text()
    for expected_path in STORED_DIRECTORY.glob("cliper_*.csv"):
        # Winds and pressures come from the intensity model, which no weights file determines.
        expected = pd.read_csv(expected_path).drop(columns=["wind_kt", "pressure_hpa"], errors="ignore")
        assert_tables_close(pd.read_csv(tmp_path / expected_path.name.removeprefix("cliper_")), expected, 0)


def test_gan_weights_give_forecasts_near_the_released_ones():
    expected = pd.read_csv(STORED_DIRECTORY / "gan_forecasts.csv")

    result = tctoolkit.run_track(
        "gan", weights=STORED_DIRECTORY / "gan.safetensors", **PREDICTOR_OPTIONS["gan"]
    )

    # The stored networks feed the current filter, so the centers are not identical.
    actual = result.forecasts
    assert compute_distance_km(actual.lat, actual.lon, expected.lat, expected.lon).max() < 15


@pytest.mark.usefixtures("registry")
def test_paper_weights_give_the_released_frames():
    expected = np.load(STORED_DIRECTORY / "gan_paper_frames.npy")

    np.testing.assert_allclose(predict_paper_frames(), expected, rtol=0, atol=1e-4)
