import numpy as np
import pytest
from scipy.sparse import csr_array

from tctoolkit.wind.footprint_kernel import compress_rows, count_levels


@pytest.mark.parametrize("column_count", [1, 31, 32, 101])
def test_compress_rows_matches_scipy(column_count):
    dense = np.random.default_rng(0).choice(np.float32([0, 0, 0, 20, -1, np.nan]), (9, column_count))
    offsets, columns = np.empty(10, np.int64), np.empty(dense.size, np.int32)
    values, expected = np.empty(dense.size, np.float32), csr_array(dense)

    compress_rows(dense, offsets, columns, values)

    np.testing.assert_array_equal(offsets, expected.indptr)
    np.testing.assert_array_equal(columns[: expected.nnz], expected.indices)
    np.testing.assert_array_equal(values[: expected.nnz], expected.data)


@pytest.mark.parametrize(("wind_ms", "point"), [(1, 2), (1, -1), (-1, 0), (np.nan, 0)])
def test_count_levels_rejects_entry_outside_counts(wind_ms, point):
    with pytest.raises(IndexError):
        count_levels(np.float32([wind_ms]), np.int32([point]), 0.25, np.zeros((8, 2), np.uint32))
