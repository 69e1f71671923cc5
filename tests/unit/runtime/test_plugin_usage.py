import json
from pathlib import Path

import pandas as pd
import pytest

from tctoolkit import run_track
from tests.storms import make_storm

FIXES = pd.DataFrame({"time": ["2001-09-01 00:00", "2001-09-01 06:00"], "lat": [10, 11], "lon": [140, 139]})


def test_run_notes_only_the_settings_of_unused_plugins(tmp_path):
    settings = {"arima": {"trust": 0}, "raster": {"band": 1}, "simulated": {"blank": True}}
    options = {"imagery": "simulated", "out": tmp_path, "report": False, "settings": settings}
    run_track("linear", tracks=make_storm([10, 11, 12], 140), **options)
    notes = json.loads((tmp_path / "run.json").read_text())["notes"]
    assert [note.partition(" had no effect")[0] for note in notes if "no effect" in note] == [
        "arima.trust",
        "raster.band",
    ]


def test_convert_notes_the_settings_of_a_reader_that_read_no_file(tct):
    FIXES.to_csv("fixes.csv", index=False)
    assignments = ["--set", "ibtracs.agency=tokyo", "--set", "table.wind_unit=kt"]
    result = tct("convert", "fixes.csv", "out.csv", *assignments)
    assert result.status == 0
    assert "ibtracs.agency had no effect" in result.err
    assert "table.wind_unit had no effect" not in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hazard bundled --wind-model h08 --set holland.land_factor=0.9", "add --wind-model holland"),
        ("train track --set motion.trials=5", "add --cropper motion"),
        ("synth --region florida --frequency negative-binomial --set arima.trust=0", "add --frequency arima"),
    ],
)
def test_cli_refuses_a_setting_of_an_unselected_plugin(tct, arguments, message):
    result = tct(*arguments.split())
    assert result.status == 2
    assert message in result.err
    assert not Path("tct-output").exists() or not any(Path("tct-output").iterdir())
