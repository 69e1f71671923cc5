import numpy as np
import pytest
from numba import njit

from tctoolkit.wind.fast_math import approximate_exp2, approximate_log2
from tctoolkit.wind.points import SLOT_COUNT
from tctoolkit.wind.simd import (
    extract_exponent,
    extract_mantissa,
    find_lowest_bit,
    load_vector,
    pack_mask,
    shift_exponent,
    store_vector,
)


def apply_every_operation(left_row, right_row, out):
    left, right = load_vector(left_row), load_vector(right_row)
    store_vector(out[0], (left + 2) * right - 0.5 / left + -right)
    store_vector(out[1], np.where(left > right, np.minimum(left, 7), np.maximum(1, abs(right))))
    store_vector(out[2], np.rint(np.sqrt(left) * 10))
    store_vector(out[3], extract_exponent(left))
    store_vector(out[4], extract_mantissa(left))
    store_vector(out[5], shift_exponent(left, np.rint(right)))
    store_vector(out[6], np.min(right))
    bits = pack_mask(left <= right), pack_mask(right < 0), pack_mask(left >= left)
    return bits, find_lowest_bit(pack_mask(right > 8))


def test_vector_operations_match_numpy():
    rng = np.random.default_rng(0)
    left, right = rng.uniform([[0.1], [-10]], 10, (2, SLOT_COUNT)).astype(np.float32)
    expected, actual = np.empty((2, 7, SLOT_COUNT), np.float32)

    assert njit(apply_every_operation)(left, right, actual) == apply_every_operation(left, right, expected)

    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "reference", "values", "tolerance"),
    [
        (approximate_log2, np.log2, np.geomspace(1e-6, 1e7, 3200), {"atol": 4e-6}),
        (approximate_exp2, np.exp2, np.linspace(-60, 60, 3200), {"rtol": 4e-6}),
    ],
)
def test_approximation_matches_numpy(function, reference, values, tolerance):
    @njit
    def apply_to_rows(rows):
        for index in range(len(rows)):
            store_vector(rows[index], function(load_vector(rows[index])))

    rows = values.astype(np.float32).reshape(-1, SLOT_COUNT)
    expected = reference(rows, dtype=float)

    apply_to_rows(rows)

    np.testing.assert_allclose(rows, expected, **tolerance)
