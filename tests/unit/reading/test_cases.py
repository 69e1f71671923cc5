"""Each fictitious file in cases/ represents a kind of defect, with its expected table or error."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.unit.reading.samples import CASES


@pytest.mark.parametrize(
    "case", json.loads((CASES / "cases.json").read_text()), ids=lambda case: case["file"]
)
def test_convert_gives_expected_table_or_error(case, tct, tmp_path):
    shutil.copy(CASES / case["file"], "input")
    result = tct("convert", "input", "out.csv", *case.get("options", []))
    if "refuse" in case:
        assert result.status
        assert re.search(case["refuse"], result.err, re.IGNORECASE)
        assert not (tmp_path / "out.csv").exists()
        return
    actual, expected = (
        pd.read_csv(path, parse_dates=["time"]).sort_values("time")
        for path in ("out.csv", CASES / case["expect"])
    )
    np.testing.assert_array_equal(actual["time"].values, expected["time"].values)
    np.testing.assert_array_equal(pd.factorize(actual["storm_id"])[0], pd.factorize(expected["storm_id"])[0])
    for name, tolerance in {"lat": 0.01, "lon": 0.01, "wind_kt": 0.1, "pressure_hpa": 0.1}.items():
        np.testing.assert_allclose(actual[name], expected[name], rtol=0, atol=tolerance)
