import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import Tracks
from tctoolkit.interfaces.cases import Cases
from tctoolkit.runtime.arrays import HOUR
from tests.storms import make_storm

START = np.datetime64("2001-09-01", "s")
TWO_STORMS = Tracks.concat(
    [make_storm([10, 11, 12], 140, "A"), make_storm([20, 21, 22, 23, 24], -60, "B", step_hours=3)]
)


@given(st.integers(0, 1), st.integers(0, 20 * 60))
def test_cases_expose_exactly_the_fixes_up_to_init_time(storm_index, minutes):
    time = START + np.timedelta64(minutes, "m")
    cases, storm = Cases.from_tracks(TWO_STORMS, [storm_index], [time]), TWO_STORMS.select(storm_index)
    np.testing.assert_array_equal(cases.past.lat, storm.lat[storm.time <= time])
    np.testing.assert_array_equal(cases.recent(2).lat, storm.lat[storm.time <= time][-2:])
    assert cases.lat == cases.past.lat[-1]
    assert cases.fix_age_h == (time - cases.past.time[-1]) / HOUR


def test_cases_refuse_init_time_before_first_fix():
    with pytest.raises(ValueError, match="first fix"):
        Cases.from_tracks(TWO_STORMS, [1], [START - HOUR])
