"""Each kernel beside a plain twin."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from cst_core.sparse import expanded, strongest, take_rows, values_at

VALUES = np.random.default_rng(0).integers(0, 9, (30, 20)).astype(np.float32) / 7


@pytest.mark.parametrize("count", [1, 5, 40])
def test_strongest_keeps_each_rows_largest_and_the_earlier_of_equals(count):
    wanted = np.zeros_like(VALUES)
    places = np.argsort(-VALUES, axis=1, kind="stable")[:, :count]
    np.put_along_axis(wanted, places, np.take_along_axis(VALUES, places, 1), 1)
    assert np.array_equal(strongest(csr_array(VALUES), count).toarray(), wanted)


def test_an_expansion_is_a_product_in_which_late_columns_share_the_last_row():
    wanted = VALUES @ VALUES[np.minimum(np.arange(20), 11)]
    assert np.allclose(expanded(csr_array(VALUES), csr_array(VALUES[:12])).toarray(), wanted)


def test_rows_and_values_are_read_as_numpy_reads_them():
    rows, columns = np.array([3, 29, 3]), np.array([[0, 19, -1], [5, 4, 4], [-1, -1, 7]])
    assert np.array_equal(take_rows(csr_array(VALUES), rows).toarray(), VALUES[rows])
    wanted = VALUES[rows[:, None], columns] * (columns >= 0)
    assert np.array_equal(values_at(csr_array(VALUES), rows, columns), wanted)
