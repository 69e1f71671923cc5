import numpy as np
import pandas as pd
import pytest

from tctoolkit import Tracks
from tctoolkit.geo import KM_PER_DEGREE, Box
from tctoolkit.pipelines.detection.scores import TrueCenters, score_detections
from tctoolkit.scene import Tile
from tests.storms import make_storm

TIME = np.datetime64("2001-09-01T03:00:00")


def score_positions(storms, positions):
    true_centers = TrueCenters(Tracks.concat(storms), lambda lat, lon: np.ones(len(lat), bool))
    lat, lon = np.arange(0, 40.1, 0.5), np.arange(150, 210.1, 0.5)
    tile = Tile(TIME, lat, lon, {"image": np.zeros((len(lat), len(lon)))}, Box(150, 0, 210, 40))
    true_centers.observe_tile(tile)
    true_centers.observe_tile(tile)
    detections = pd.DataFrame(np.reshape(positions, (-1, 2)), columns=["lat", "lon"]).assign(time=TIME)
    return score_detections("test", detections, true_centers.to_pandas()).set_index("intensity")


def test_score_detections_counts_hits_misses_and_false_alarms():
    storms = [
        make_storm([10, 12], -175, wind_kt=100),  # hit at 1° from the interpolated center
        make_storm([20, 20], 160, wind_kt=50),  # missed: the nearest detection is 2° away
        make_storm([30, 30], 170, wind_kt=25),  # weak, so it excuses a detection
        make_storm([39, 39], 180, wind_kt=90),  # at the edge, so it is not required
        make_storm([20, 20], 100, wind_kt=90),  # outside the scene
    ]
    scores = score_positions(storms, [(12, -175), (9.8, -175), (22, 160), (32, 170)])
    overall = scores.loc["all cyclones"]
    assert (overall.centers, overall.hits, overall.false_alarms) == (2, 1, 2)
    assert overall.f1 == pytest.approx(2 / 5)
    assert overall.median_error_km == pytest.approx(KM_PER_DEGREE)
    assert scores.centers.tolist()[1:] == [1, 0, 1, 1]
    assert scores.hits.tolist()[1:] == [0, 0, 1, 1]


def test_score_detections_accepts_no_detections_or_no_storms():
    assert score_positions([make_storm([20, 20], 160)], []).f1["all cyclones"] == 0
    later_storm = make_storm([20, 20], 160, start="2005-01-01")
    assert score_positions([later_storm], [(20, 160)]).false_alarms["all cyclones"] == 1
