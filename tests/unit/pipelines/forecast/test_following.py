from dataclasses import dataclass, field

import numpy as np
import pytest

from tctoolkit import Tracks
from tctoolkit.interfaces.cases import Cases
from tctoolkit.interfaces.tracking import Positions
from tctoolkit.pipelines.forecast.following import follow_storms
from tctoolkit.scene import Layer, SampledFrame, Scene
from tests.storms import make_storm

START, HOUR = np.datetime64("2001-09-01", "s"), np.timedelta64(1, "h")


@dataclass
class NorthwardForecaster:
    """Moves each storm north by the next element of `steps_deg`, and records its input."""

    steps_deg: list
    received_cases: list = field(default_factory=list)

    def predict_positions(self, cases, lead_h):
        self.received_cases.append(cases)
        return Positions(
            cases.lat[:, None] + self.steps_deg[len(self.received_cases) - 1], cases.lon[:, None]
        )


def make_scene(hours=range(0, 31, 3), north=90):
    times = START + np.array(hours) * HOUR
    return Scene([Layer(times, ("image",), lambda *_: SampledFrame(), lambda lat, lon: lat < north)])


def follow_from_last_fix(forecaster, *scenes):
    tracks = Tracks.concat(
        [make_storm([9, 10], 130, f"S{index}", step_hours=3) for index in range(len(scenes))]
    )
    return follow_storms(
        forecaster, Cases.from_tracks(tracks, range(len(scenes)), tracks.time[tracks.last], scenes), scenes
    )


def test_follow_storms_feeds_back_centers_without_later_frames():
    forecaster = NorthwardForecaster([1] * 20)
    centers = follow_from_last_fix(forecaster, make_scene(range(0, 10, 3)))
    assert centers.lat.tolist() == [11, 12, 13]
    assert ((centers.time - START) / HOUR).tolist() == [6, 9, 12]
    np.testing.assert_array_equal(
        forecaster.received_cases[-1].past.fixes["position_error_km"], [np.nan] * 2 + [np.inf] * 2
    )
    assert all(cases.scene(0).times[-1] == cases.init_time[0] for cases in forecaster.received_cases)
    assert forecaster.received_cases[0].memory is forecaster.received_cases[-1].memory


def test_follow_storms_stops_at_each_scene_boundary():
    centers = follow_from_last_fix(
        NorthwardForecaster([1] * 20), make_scene(north=11.5), make_scene(north=14.5)
    )
    assert centers.lat[centers.last].tolist() == [12, 15]


@pytest.mark.parametrize("third_step_deg", [np.nan, 5], ids=["not found", "a jump to a neighbour"])
def test_follow_storms_stops_on_nan_or_excessive_speed(third_step_deg):
    assert follow_from_last_fix(
        NorthwardForecaster([1, 1, third_step_deg, 1]), make_scene()
    ).lat.tolist() == [11, 12]


def test_follow_storms_omits_storm_without_centers():
    assert len(follow_from_last_fix(NorthwardForecaster([np.nan]), make_scene())) == 0


@pytest.mark.parametrize(("resumes_h", "last_h"), [(15, 18), (48, 9)])
def test_follow_storms_bridges_only_short_frame_gaps(resumes_h, last_h):
    assert (
        follow_from_last_fix(NorthwardForecaster([0.5] * 20), make_scene([0, 3, 6, resumes_h])).time[-1]
        == START + last_h * HOUR
    )
