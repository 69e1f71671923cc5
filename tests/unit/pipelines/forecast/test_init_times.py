import numpy as np
import pytest

from tctoolkit import TctError
from tctoolkit.pipelines.forecast.init_times import parse_init_time


@pytest.mark.parametrize(
    "text",
    [
        "2022-09-26T12",
        "2022-09-26 12:00",
        "2022092612",
        "2022-9-26 8:00-4:00",
        "202209261200",
        "2022/09/26 12:00 UTC",
        "2022-09-26t12z",
        "2022-09-26T08:00-04:00",
    ],
)
def test_parse_init_time_accepts_common_spellings(text):
    assert parse_init_time(text) == np.datetime64("2022-09-26T12")


@pytest.mark.parametrize("text", ["03/04/2022", "noon", "2022-13-01", ""])
def test_parse_init_time_refuses_ambiguous_text(text):
    with pytest.raises(TctError, match="at="):
        parse_init_time(text)
