"""Synthetic storms for tests."""

import numpy as np

from tctoolkit import Tracks


def make_storm(lat, lon, storm_id="A", start="2001-09-01", step_hours=6, name="", **columns):
    """Create one storm. A scalar column value is broadcast to every fix."""
    lat, lon, *values = np.broadcast_arrays(np.atleast_1d(lat), lon, *columns.values())
    time = np.datetime64(start, "s") + np.arange(len(lat)) * np.timedelta64(round(step_hours * 3600), "s")
    column_arrays = [array.astype(float if array.dtype.kind == "i" else array.dtype) for array in values]
    fixes = {"time": time, "lat": lat, "lon": lon, **dict(zip(columns, column_arrays, strict=True))}
    return Tracks.from_columns([len(lat)], {"storm_id": [storm_id], "name": [name]}, fixes)


def assert_same_tracks(actual, expected):
    np.testing.assert_array_equal(actual.offsets, expected.offsets)
    for actual_columns, expected_columns in (
        (actual.storms, expected.storms),
        (actual.fixes, expected.fixes),
    ):
        for name, values in expected_columns.items():
            np.testing.assert_array_equal(actual_columns[name], values, err_msg=name)
    assert actual.climate == expected.climate
    assert (actual.years, actual.complete_area, actual.region) == (
        expected.years,
        expected.complete_area,
        expected.region,
    )
