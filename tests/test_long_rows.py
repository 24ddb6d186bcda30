"""Many lookups in long rows, which are answered from sorted copies of those rows."""

import numpy as np
import pytest

from spx._kernels import Matrix, backend, to_host

from support import from_entries, put

pytestmark = pytest.mark.device


def with_long_rows(order, dtype, index_dtype):
    """Rows 1 and 4 are long, and the others short."""
    rng = np.random.default_rng(0)
    rows, cols = rng.choice(6, 3000, p=[0.01, 0.5, 0, 0.01, 0.47, 0.01]), rng.integers(0, 2000, 3000)
    if order != "unsorted":
        cells = rows * 2000 + cols
        rows, cols = divmod(np.unique(cells) if order == "canonical" else np.sort(cells), 2000)
    return from_entries("csr", (6, 2000), (rows, cols), rng.integers(0, 90, len(rows)).astype(dtype), index_dtype)


def as_matrix(A):
    return Matrix(put(A.indptr), None, put(A.indices), put(A.data), *A.shape)


@pytest.mark.parametrize(("dtype", "index_dtype"), [(float, np.int32), (bool, np.int32), (np.int64, np.int64)])
@pytest.mark.parametrize("order", ["canonical", "sorted", "unsorted"])
def test_values_and_positions(threads, order, dtype, index_dtype):
    A = with_long_rows(order, dtype, index_dtype)
    M, stored = as_matrix(A), (np.repeat(np.arange(6), np.diff(A.indptr)), A.indices)
    values, counts, places = np.zeros(A.shape, dtype), np.zeros(A.shape, int), np.full(A.shape, -1)
    np.add.at(values, stored, A.data)
    np.add.at(counts, stored, 1)
    places[stored] = np.arange(A.nnz)
    places[counts > 1] = -2
    rows, cols = np.random.default_rng(1).integers(0, A.shape, (5000, 2)).T.copy()
    for positions, expected in (False, values), (True, places):
        found = backend(M.data).look_up(M, put(rows), put(cols), positions=positions)
        np.testing.assert_array_equal(to_host(found), expected[rows, cols], strict=True)


@pytest.mark.parametrize(("queries", "sorts"), [(5, 0), (5000, 1)])
def test_a_long_row_is_sorted_only_for_many_queries(monkeypatch, queries, sorts):
    M, calls = as_matrix(with_long_rows("unsorted", float, np.int32)), []
    kernels, sort_rows = backend(M.data), backend(M.data).sort_rows
    monkeypatch.setattr(kernels, "sort_rows", lambda *args, **options: calls.append(1) or sort_rows(*args, **options))
    kernels.look_up(M, put(np.ones(queries, int)), put(np.arange(queries) % 2000))
    assert len(calls) == sorts


def test_a_bad_index_in_a_long_row_is_reported():
    A = with_long_rows("unsorted", float, np.int32)
    A.indices[100] = 2000
    M = as_matrix(A)
    with pytest.raises(ValueError, match="indices must be < 2000"):
        backend(M.data).look_up(M, put(np.ones(5000, int)), put(np.arange(5000) % 2000))
