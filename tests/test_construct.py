import numpy as np
import scipy.linalg

import spx

from support import FORMATS, check, property_test


@property_test
def test_stacks_and_grids(draw):
    (m, n), (p, q), format = draw.shape(), (draw.one_of([2, 0, 9]), draw.one_of([3, 0])), draw.one_of([None, *FORMATS])
    formats = draw.one_of([FORMATS, ["csr"], ["csc"]])
    (A, D), (B, E), (C, F) = (draw.sparse(shape, "dfbD?", formats, special=False) for shape in [(m, n), (m, q), (p, n)])
    check(spx.hstack([A, B, A], format), np.hstack([D, E, D]))
    check(spx.vstack([A, C], format), np.vstack([D, F]))
    check(spx.block_array([[A, B], [C, None]], format=format), np.block([[D, E], [F, np.zeros((p, q), D.dtype)]]))
    check(spx.block_diag([A, B, C], format), scipy.linalg.block_diag(D, E, F))


@property_test
def test_kron(draw):
    (A, D), (B, E) = draw.sparse(draw.shape((2, 1, 3))), draw.sparse(draw.one_of([(2, 3), (3,), (2, 1, 2)]))
    check(spx.kron(A, B), np.kron(D, E))


@property_test
def test_triangles_and_find(draw):
    (A, D), k, format = draw.sparse(special=True), draw.integer(-8, 8), draw.one_of([None, *FORMATS])
    check(spx.tril(A, k, format), np.tril(D, k))
    check(spx.triu(A, k, format), np.triu(D, k))
    for found, expected in zip(spx.find(A), (*D.nonzero(), D[D.nonzero()]), strict=True):
        check(found, expected, dtype=False)
