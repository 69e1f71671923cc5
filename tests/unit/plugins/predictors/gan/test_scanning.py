import numpy as np
import pytest
import torch

from tctoolkit.scene import open_scenes
from tctoolkit_plugins.predictors.gan import SHIPPED_WEIGHTS
from tctoolkit_plugins.predictors.gan.coldness import compute_coldness
from tctoolkit_plugins.predictors.gan.scanning import find_cyclones, infer_inversion_log_odds
from tctoolkit_plugins.predictors.gan.weights_file import load_model
from tests.storms import make_storm

NETWORK = load_model(SHIPPED_WEIGHTS).center_network


@pytest.fixture(scope="module")
def coldness():
    """A simulated storm at row 74.5 and column 74.5, with rows running north."""
    storm = make_storm([15, 15.5, 16], [130, 129, 128], start="2019-09-01", wind_kt=100)
    [scene] = open_scenes(storm, settings={"simulated": {"neighbours": 0}})
    image = scene.sample(storm.time[1], storm.lat[1], storm.lon[1], 150, channels=("image",)).values[
        :, 0, ::-1
    ]
    return compute_coldness(torch.from_numpy(image.copy()), scene.image_units)[0]


def test_find_cyclones_locates_storm_in_image_of_any_size(coldness):
    rows, columns, probability = find_cyclones(NETWORK, coldness[10:, 31:141])
    assert (rows, columns) == (pytest.approx([64.5], abs=2), pytest.approx([43.5], abs=2))
    assert probability[0] > 0.8


@pytest.mark.parametrize("value", [0.05, np.nan])
def test_find_cyclones_finds_none_in_clear_or_missing_image(value):
    assert [len(values) for values in find_cyclones(NETWORK, torch.full((70, 90), value))] == [0, 0, 0]


def test_inversion_log_odds_change_sign_with_polarity(coldness):
    log_odds = infer_inversion_log_odds(NETWORK, coldness[None])
    assert log_odds < -1
    assert infer_inversion_log_odds(NETWORK, 200 - 90 * coldness[None]) == pytest.approx(-log_odds, rel=1e-3)
