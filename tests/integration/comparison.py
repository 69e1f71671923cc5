"""Numerical comparison of an output with a stored one. Columns and variables may be added, but not lost."""

import numpy as np
import pandas as pd
import xarray as xr

RELATIVE_TOLERANCE = 1e-6
# Absolute tolerances by the suffix of a column's name: above the rounding differences between CPUs, and
# above one unit of the last digit that a CSV file holds.
ABSOLUTE_TOLERANCES = {
    "lat": 2e-3,
    "lon": 2e-3,
    "_km": 0.15,
    "_kt": 0.15,
    "_hpa": 0.15,
    "_ms": 0.015,
    "wind": 0.015,
}
# A rounding difference can move a value into the next bin of a lookup. At most `outlier_share` of the values
# may therefore differ by up to this many tolerances.
OUTLIER_FACTOR = 25


def assert_values_close(actual, expected, name, outlier_share):
    tolerance = next((value for suffix, value in ABSOLUTE_TOLERANCES.items() if name.endswith(suffix)), 0)
    np.testing.assert_allclose(actual, expected, RELATIVE_TOLERANCE, OUTLIER_FACTOR * tolerance, err_msg=name)
    is_outlier = ~np.isclose(actual, expected, RELATIVE_TOLERANCE, tolerance, equal_nan=True)
    assert is_outlier.mean() <= outlier_share, f"{name}: {is_outlier.sum()} values differ by over {tolerance}"


def assert_tables_close(actual, expected, outlier_share):
    assert len(actual) == len(expected) > 0
    for name, column in expected.items():
        if pd.api.types.is_float_dtype(column):
            assert_values_close(actual[name], column, name, outlier_share)
        else:
            pd.testing.assert_series_equal(actual[name], column, check_dtype=False)


def assert_files_close(actual_path, expected_path, outlier_share=0):
    if expected_path.suffix == ".csv":
        assert_tables_close(pd.read_csv(actual_path), pd.read_csv(expected_path), outlier_share)
        return
    actual, expected = xr.load_dataset(actual_path), xr.load_dataset(expected_path)
    for name, variable in expected.variables.items():
        assert actual[name].sizes == variable.sizes
        assert_values_close(actual[name].values, variable.values, name, outlier_share)
