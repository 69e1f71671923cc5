from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest

from tctoolkit import setting
from tctoolkit.pipelines.synthesis.cache import load_or_fit
from tests.unit.pipelines.synthesis.records import make_seasons


@dataclass
class Plugin:
    size: int = setting(1, "any setting")


@pytest.fixture
def get_fit_index(tmp_path, monkeypatch):
    """Return the index of the fit that produced the loaded model."""
    monkeypatch.setenv("TCT_CACHE", str(tmp_path / "cache"))
    fits = count()
    return lambda plugin, tracks: load_or_fit(lambda: {"n": np.array([next(fits)])}, [plugin], tracks)["n"][0]


def test_load_or_fit_fits_once_per_settings_and_inputs(get_fit_index):
    tracks = make_seasons([2])
    assert get_fit_index(Plugin(), tracks) == 0
    assert get_fit_index(Plugin(2), tracks) == 1
    assert get_fit_index(Plugin(), tracks.with_fixes(wind_kt=tracks.wind_kt + 1)) == 2
    assert get_fit_index(Plugin(), tracks.with_storms(weight=[1.0, 2.0])) == 3
    assert get_fit_index(Plugin(), make_seasons([2])) == 0


def test_load_or_fit_refits_a_truncated_model(get_fit_index, tmp_path):
    get_fit_index(Plugin(), None)
    (stored,) = tmp_path.rglob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:-3])
    assert [get_fit_index(Plugin(), None) for _ in range(2)] == [1, 1]


def test_load_or_fit_tolerates_an_unwritable_cache(get_fit_index, tmp_path):
    (tmp_path / "cache").touch()
    assert [get_fit_index(Plugin(), None) for _ in range(2)] == [0, 1]


def test_load_or_fit_refits_a_model_with_a_zeroed_block(get_fit_index, tmp_path, caplog):
    get_fit_index(Plugin(2), None)
    (first_path,) = tmp_path.rglob("*.safetensors")
    assert get_fit_index(Plugin(), None) == 1
    (path,) = set(tmp_path.rglob("*.safetensors")) - {first_path}
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert [get_fit_index(Plugin(), None) for _ in range(2)] == [2, 2]
    assert f"{path}: the cached model is damaged" in caplog.text
