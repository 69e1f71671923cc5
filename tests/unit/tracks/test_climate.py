import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import xarray as xr
from click.testing import CliRunner

from tctoolkit import Tracks, read_tracks, synth, validate, write_tracks
from tctoolkit.cli.hazard import hazard
from tctoolkit.tracks.climate import parse_fitted_seasons
from tctoolkit.tracks.seasons import format_seasons
from tests.storms import make_storm
from tests.unit.pipelines.hazard.catalogues import make_ranked_catalogue
from tests.unit.pipelines.synthesis.records import FAST_SYNTH_OPTIONS

CLIMATE = {
    "frequency_model": "negative-binomial",
    "fitted_seasons": "1990-2010",
    "warming_celsius": "2",
    "warming_percentile": "50",
    "enso": "mixed",
}


@pytest.fixture(scope="module")
def catalogue():
    options = FAST_SYNTH_OPTIONS | {
        "frequency": "negative-binomial",
        "seasons": "1990:2010",
        "tracks": "bundled",
    }
    return synth("florida", years=20, warming=2, **options).tracks


def test_synth_records_the_climate(catalogue):
    assert Tracks.concat(list(catalogue.iterate_batches(5))).climate == CLIMATE


@pytest.mark.parametrize("seasons", [[1990], [1980, 1981, 1990], range(1951, 2024, 2)])
def test_parse_fitted_seasons_inverts_format_seasons(seasons):
    assert parse_fitted_seasons({"fitted_seasons": format_seasons(np.array(seasons))}).tolist() == list(
        seasons
    )


def test_merge_climates_lists_each_value():
    parts = [
        replace(make_storm([lat, lat + 1], -60).with_storms(year=[1]), years=5, climate=climate)
        for lat, climate in [(15, CLIMATE), (20, {"warming_celsius": "0"}), (25, CLIMATE)]
    ]
    climate = read_tracks(parts).climate
    assert (climate["warming_celsius"], climate["fitted_seasons"]) == ("2 and 0", "1990-2010 and unknown")
    assert parse_fitted_seasons(climate) is None


def test_hazard_outputs_show_the_climate(tmp_path):
    path, output_directory = (
        write_tracks(replace(make_ranked_catalogue(), climate=CLIMATE), tmp_path / "a.nc").path,
        tmp_path / "out",
    )
    result = CliRunner().invoke(hazard, [str(path), "--out", str(output_directory), "--resolution", "0.5"])
    assert "warming 2 °C" in " ".join(result.output.split())
    assert "warming 2 °C" in (output_directory / "report.html").read_text()
    assert json.loads((output_directory / "run.json").read_text())["climate"] == CLIMATE
    assert xr.load_dataset(output_directory / "return_periods.nc").climate_warming_celsius == "2"
    with rasterio.open(output_directory / "return_periods.tif") as tiff:
        assert tiff.tags()["climate_fitted_seasons"] == "1990-2010"


@pytest.mark.parametrize(
    ("seasons", "expected"),
    [("2011:2020", "none of the test seasons"), ("2008:2017", "3 of the 10 test seasons (2008-2010)")],
)
def test_validate_reports_the_overlap_with_the_fitted_seasons(tmp_path, catalogue, seasons, expected):
    assert expected in validate(catalogue, seasons=seasons, out=tmp_path, report=False).comparison
    for name in ("run.json", "scores.json"):
        assert json.loads((tmp_path / name).read_text())["climate"] == CLIMATE
