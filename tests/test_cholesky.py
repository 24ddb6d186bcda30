import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from matrices import backward_error, definite, grid_edges, laplacian, poisson
from numpy.linalg import LinAlgError

import spx
from spx.linalg import cholesky
from spx.linalg._direct import _tuning

from support import check, from_entries, run_capped, run_python, threaded

ORDERINGS = ["auto", "natural", "minimum_degree", "nested_dissection"]


def star(n):
    return laplacian(np.zeros(n - 1, int), np.arange(1, n), 1.0, n) + sp.eye_array(n)


def complex_grid(*shape):
    A = poisson(*shape)
    return (A + 0.1j * (sp.triu(A, 1) - sp.tril(A, -1)) + sp.eye_array(A.shape[0])).tocsr()


SHAPES = {
    "line": lambda: poisson(900),
    "square": lambda: poisson(30, 31),
    "cube": lambda: poisson(11, 10, 9),
    "complex cube": lambda: complex_grid(9, 9, 9),
    "three unknowns a node": lambda: sp.kron(poisson(7, 7, 6), np.eye(3) + 1, format="csr"),
    "components": lambda: sp.block_diag([poisson(15, 15), sp.eye_array(200), poisson(6, 6, 6)], format="csr"),
    "star": lambda: star(700),
    "dense": lambda: sp.csr_array(np.ones((450, 450)) + np.eye(450)),
    "diagonal": lambda: sp.diags_array(np.arange(1.0, 500)).tocsr(),
    "random": lambda: definite(800, np.random.default_rng(0)),
}


def check_factor(F, D, rtol=1e-11):
    L, b = F.L.to_scipy(), np.cos(np.arange(len(D) * 7.0)).reshape(len(D), 7)
    assert not sp.triu(L, 1).count_nonzero()
    product = (L @ L.conj().T).toarray()
    np.testing.assert_allclose(product, D[np.ix_(F.perm, F.perm)], atol=rtol * abs(D).max(initial=0))
    assert F.logdet() == pytest.approx(2 * np.log(L.diagonal().real.astype(float)).sum(), rel=rtol, abs=rtol)
    for side in b, b[:, 0], b[:, :2], b[:, :3] * (1 + 2j):
        np.testing.assert_allclose(D @ F.solve(side), side, atol=100 * rtol)


@pytest.mark.parametrize("name", SHAPES)
def test_factors_of_many_shapes(name, threads):
    A = SHAPES[name]()
    for ordering in ORDERINGS[threads > 1 :: 2]:
        check_factor(cholesky(A, ordering), A.toarray())


@pytest.mark.parametrize("dtype", "fdFD")
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_small_random_matrices_unsorted_and_with_duplicates(format, dtype, threads):
    rng = np.random.default_rng(1)
    for n in 0, 1, 2, 3, 9, 17, 40, 75:
        A = definite(n, rng, np.dtype(dtype)).tocoo()
        shuffle = rng.permutation(2 * A.nnz) % max(A.nnz, 1)
        coords, index_dtype = [axis[shuffle] for axis in A.coords], [np.int32, np.int64][n % 2]
        F = cholesky(from_entries(format, A.shape, coords, A.data[shuffle] / 2, index_dtype), ORDERINGS[n % 4])
        assert F.dtype == F.L.dtype == F.solve(np.ones(n, dtype)).dtype == dtype
        check_factor(F, A.toarray(), 1e-5 if dtype in "fF" else 1e-12)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64])
def test_exact_matrices_are_factorised_in_double_precision(dtype):
    check(cholesky(spx.eye_array(3, dtype=dtype)).solve(np.arange(3, dtype=np.int8)), np.arange(3.0))


def test_orderings_of_odd_graphs(threads, monkeypatch):
    """Forests, twins, hubs and lone vertices, cut down to the smallest parts."""
    monkeypatch.setattr(_tuning, "LEAF_SIZES", (1, 3))
    rng = np.random.default_rng(2)
    for _ in range(40):
        n = rng.integers(1, 250)
        ends = (n * rng.random((2, rng.integers(4 * n))) ** rng.integers(1, 6, (2, 1))).astype(int)
        A = sp.kron(laplacian(*ends, 1.0, n) + sp.eye_array(n), np.eye(rng.integers(1, 3)) + 1, format="csr")
        b = rng.random(A.shape[0])
        for ordering in "minimum_degree", "nested_dissection":
            assert backward_error(A, cholesky(A, ordering).solve(b), b) < 2e-15


def test_dissection_beats_minimum_degree_on_a_cube_and_both_beat_the_band():
    entries = [cholesky(poisson(20, 20, 20), ordering).L.nnz for ordering in ORDERINGS[1:]]
    assert entries[0] > 3 * entries[1] > 3 * entries[2]


def test_an_ordering_can_be_given():
    A = poisson(12, 12)
    F = cholesky(A)
    assert (cholesky(A, F.perm).L != F.L).nnz == 0
    for wrong in "amd", [0] * 144, np.arange(143), np.arange(144) + 2**32, np.arange(144.0):
        with pytest.raises(ValueError, match="ordering"):
            cholesky(A, wrong)


def test_the_bits_of_the_factor_do_not_depend_on_threads():
    A, b, factors = poisson(16, 16, 16), np.cos(np.arange(4096.0)), set()
    for count in 1, 2, 3, 16:
        with threaded(count):
            F = cholesky(A, "nested_dissection")
            factors.add(F.L.data.tobytes())
            assert len({F.solve(b).tobytes() for _ in range(3)}) == 1
            assert backward_error(A, F.solve(b), b) < 1e-15
    assert len(factors) == 1


@pytest.mark.parametrize("name", ["cube", "complex cube"])
def test_beside_a_blas_that_cannot_be_held(name, threads):
    """While another Python thread lives, as in a notebook, BLAS keeps its threads."""
    A = SHAPES[name]()
    with ThreadPoolExecutor(1) as pool:
        check_factor(pool.submit(cholesky, A).result(), A.toarray())


def test_threads_may_share_a_factor():
    A, sides = poisson(40, 40), np.random.default_rng(0).random((16, 1600))
    F = cholesky(A)
    with ThreadPoolExecutor(4) as pool:
        check(np.array(list(pool.map(F.solve, sides))), np.array([F.solve(b) for b in sides]))


def test_new_values_on_the_same_analysis(threads):
    A = poisson(9, 8, 7)
    F = cholesky(A)
    for B in 3 * A, A + sp.eye_array(504), sp.eye_array(504), complex_grid(9, 8, 7).tocsc():
        check_factor(F.refactor(B), B.toarray())
    check_factor(F, A.toarray())
    with pytest.raises(ValueError, match="outside the pattern"):
        F.refactor(np.ones((504, 504)) + np.eye(504))
    with pytest.raises(ValueError, match="504"):
        F.refactor(poisson(5))


@pytest.mark.parametrize("row", [0, 500, 999])
def test_the_failed_pivot_is_named(row, threads):
    A = poisson(10, 10, 10)
    A[row, row] = -1
    with pytest.raises(LinAlgError, match=f"pivot in row {row} "):
        cholesky(A)


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (laplacian(*grid_edges(30, 30)[:2], 1.0, 900), "pivot"),
        (poisson(20, 20) - 0.1 * sp.eye_array(400), "pivot"),
        (sp.csr_array((3, 3)), "pivot"),
        (sp.tril(poisson(5)), "both triangles"),
        (poisson(5) * (1 + 1j), "Hermitian"),
        (poisson(5) * np.nan, "NaN"),
        (poisson(5) * np.inf, "infinity"),
    ],
)
def test_matrices_that_are_not_positive_definite(A, message, threads):
    with pytest.raises(LinAlgError, match=message):
        cholesky(A)


def test_rounding_may_leave_the_pattern_unsymmetric():
    D = poisson(8, 8).toarray()
    D[3, 60], D[50, 2] = 1e-17, -1e-17
    check_factor(cholesky(sp.csr_array(D)), D)


def test_bad_operands():
    with pytest.raises(ValueError, match="square"):
        cholesky(sp.eye_array(2, 3))
    with pytest.raises(ValueError, match="shape must be"):
        cholesky(poisson(3)).solve(np.ones(4))
    for index_dtype, index in (np.int32, -1), (np.int32, 64), (np.int64, 2**32):
        A = spx.csr_array(poisson(8, 8))
        A.indices = A.indices.astype(index_dtype)
        A.indices[0] = index
        for call in cholesky, cholesky(poisson(8, 8)).refactor:
            with pytest.raises(ValueError, match=str(index)):
                call(A)


def test_a_factor_is_a_value():
    A = poisson(6, 6)
    F, D = cholesky(A), A.toarray()
    A.data[:], F.perm[:], F.L.data[:] = 0, 0, 0
    check_factor(copy.deepcopy(F), D)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(F)


def test_a_factor_beyond_any_memory_is_refused():
    with pytest.raises(MemoryError, match="500,000,500,000 entries"):
        cholesky(star(1_000_000), "natural")


@pytest.mark.capped
def test_a_factor_beyond_a_cap_is_refused():
    run_capped("""
        A = spx.eye_array(30_000, format="lil")
        A[0, 1:] = A[1:, 0] = 1e-3
        with pytest.raises(MemoryError):
            spx.linalg.cholesky(A, "natural")
    """)


@pytest.mark.skipif(sys.platform == "win32", reason="needs setitimer")
def test_a_signal_stops_a_factorisation():
    """Left alone, this one would make 1e12 operations."""
    run_python("""
        import signal, pytest, spx
        A = spx.eye_array(14_000, format="lil")
        A[0, 1:] = A[1:, 0] = 1e-3
        A = A.tocsr()
        spx.linalg.cholesky(A)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt) as caught:
            spx.linalg.cholesky(A, "natural")
        assert "factorise" in str(caught.traceback[-1]) + str(caught.traceback[-2])
    """)
