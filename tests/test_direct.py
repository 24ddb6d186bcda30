"""spsolve, factorized, inv, splu and spilu: scipy's behaviour, whichever method is chosen."""

import copy
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as theirs
from matrices import backward_error, definite, grid_edges, laplacian, poisson

import spx
import spx.linalg as ours
from spx.linalg._direct import _choice, _systems, _tuning

from support import check, run_capped, run_python

N = 144
GRID = poisson(12, 12)
RNG = np.random.default_rng(0)
SCALES = sp.diags_array(10 ** RNG.uniform(-12, 12, N))
PHASES = sp.diags_array(np.exp(0.01j * RNG.random(N)))
FIXED = np.arange(N) % 12 == 0


def changed(A, row, column, value):
    A = A.tolil()
    A[row, column] = value
    return A.tocsr()


def with_fixed_rows(A, diagonal=1.0):
    return (sp.diags_array(~FIXED * 1.0) @ A + sp.diags_array(FIXED * diagonal)).tocsr()


def rounded(A):
    return sp.csr_array((A.data * (1 + RNG.integers(-1, 2, A.nnz) * 2.0**-52), A.indices, A.indptr))


# Each matrix, and whether it is left to SuperLU as scipy calls it.
KINDS = {
    "definite": (GRID, False),
    "negative definite": (-GRID, False),
    "Hermitian": (definite(N, RNG, complex), False),
    "symmetric to rounding": (rounded(GRID), False),
    "a stray rounding error": (changed(GRID, 3, 99, 1e-17), False),
    "scaled on both sides": (SCALES @ GRID @ SCALES, False),
    "penalty": (GRID + sp.diags_array(FIXED * 1e30), False),
    "fixed rows": (with_fixed_rows(GRID), False),
    "fixed rows, negative": (with_fixed_rows(-GRID), False),
    "fixed rows, Hermitian": (with_fixed_rows(definite(N, RNG, complex), 2j), False),
    "fixed rows with a penalty": (with_fixed_rows(GRID, 1e30), False),
    "lower": (sp.tril(GRID), False),
    "upper, complex": (sp.triu(GRID) * (1 + 1j), False),
    "diagonal": (sp.diags_array(np.arange(N) - 3.5), False),
    "barely indefinite": (GRID - 0.2 * sp.eye_array(N), False),
    "barely indefinite, Hermitian": (PHASES @ (0.2 * sp.eye_array(N) - GRID) @ PHASES.conj(), False),
    "scaled rows": (SCALES @ GRID, True),
    "nearly symmetric": (changed(GRID, 3, 4, -1 + 1e-11), True),
    "unsymmetric in a faint block": (sp.block_diag([poisson(72), 1e-20 * changed(poisson(72), 3, 4, 0.5)]), True),
    "unsymmetric beside a penalty": (changed(GRID + sp.diags_array(FIXED * 1e30), 1, 0, 0.5), True),
    "indefinite": (GRID - 0.7 * sp.eye_array(N), True),
    "a tiny diagonal": (GRID - (4 - 1e-9) * sp.eye_array(N) + sp.eye_array(N, k=2) + sp.eye_array(N, k=-2), True),
    "saddle point": (sp.block_array([[poisson(100), sp.eye_array(100, 44)], [sp.eye_array(44, 100), None]]), True),
    "complex symmetric": (GRID + 0.1j * (sp.triu(GRID, 1) + sp.tril(GRID, -1)), True),
    "a complex diagonal": (GRID + 1e-9j * sp.eye_array(N), True),
}


@pytest.fixture(autouse=True)
def split_small_matrices_too(monkeypatch):
    monkeypatch.setattr(_tuning, "LEAST_SPLIT", N)


def outcome(call):
    """What a program can see of a call."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            return type(error), None
    kind = getattr(result, "format", "dense"), isinstance(result, sp.spmatrix | np.matrix)
    seen = kind, result.shape, result.dtype, {(each.category, str(each.message)) for each in caught}
    return seen, result.toarray() if sp.issparse(result) else np.asarray(result)


def check_as_scipy(call, rtol=1e-9):
    (seen, found), (expected_seen, expected) = (outcome(lambda la=la: call(la)) for la in (ours, theirs))
    assert seen == expected_seen
    if expected is not None:
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=rtol * np.nanmax(abs(expected), initial=0))


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_choice_of_method_costs_no_accuracy(kind, format, threads):
    A, needs_superlu = KINDS[kind]
    A = A.asformat(format)
    assert (_choice.special_inverse(_systems.system_of(A, "test"), False) is None) == needs_superlu
    b = A @ np.cos(np.arange(N))
    limit = max(2 * backward_error(A, theirs.spsolve(A, b), b), 1e-15)
    assert backward_error(A, ours.spsolve(A, b), b) <= limit


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if not {"scaled", "penalty", "faint"} & set(kind.split())])
def test_factors_solve_transposed_systems_and_complex_sides(kind, format):
    A = KINDS[kind][0].asformat(format, copy=True)
    D, factors, B = A.toarray(), ours.factorize(A), np.exp(1j * np.arange(5.0 * N)).reshape(N, 5)
    A.data[:] = 0
    for trans, matrix in ("N", D), ("T", D.T), ("H", D.conj().T):
        for side in B, B[:, 0], B.real[:, ::2]:
            np.testing.assert_allclose(matrix @ factors.solve(side, trans), side, atol=1e-11)


@pytest.mark.parametrize("A", [GRID, GRID[:9, :9], sp.tril(GRID), KINDS["indefinite"][0]], ids=range(4))
@pytest.mark.parametrize("cls", [sp.csr_array, sp.csc_matrix, sp.coo_array, sp.lil_matrix, lambda A: A.toarray()])
def test_shapes_dtypes_classes_and_warnings_are_scipys(A, cls):
    n = A.shape[0]
    B = np.cos(np.arange(3.0 * n)).reshape(n, 3)
    sides = B, B[:, 0], B[:, :1], B[:, :0], B[:, 0].tolist(), B * 1j, B[:-1], np.ones(n, int), B[:, :, None]
    for b in *sides, sp.csc_array(B), sp.csr_matrix(B), sp.csc_array(B[:, :1]), sp.coo_array(B[:, 0]):
        check_as_scipy(lambda la, b=b: la.spsolve(cls(A), b))
    for left, right in "ff", "fd", "Ff", "fD", "lf", "bf", "gd":
        b = B[:, 0].astype(right)
        check_as_scipy(lambda la, b=b, left=left: la.spsolve(cls(A.ceil().astype(left)), b), 1e-2)
    for b in B, B[:, :1], B[:-1], np.ones(n, int), B.view(np.matrix):
        check_as_scipy(lambda la, b=b: la.factorized(cls(A))(b))
        check_as_scipy(lambda la, b=b: la.splu(cls(A)).solve(b, "T"))
    check_as_scipy(lambda la: la.inv(cls(A)))
    check_as_scipy(lambda la: la.spsolve(cls(A), B, permc_spec="unknown"))
    for name in "inv", "splu", "spilu", "factorized":
        check_as_scipy(lambda la, name=name: getattr(la, name)(cls(A.tocsr()[:-1])))


SINGULAR = {
    "free ends": laplacian(*grid_edges(N)[:2], 1.0, N),
    "two free parts": sp.block_diag([laplacian(*grid_edges(72)[:2], 1.0, 72)] * 2),
    "ones": sp.csr_array(np.ones((N, N))),
    "a zero in a triangle": changed(sp.tril(GRID), 5, 5, 0),
    "stored zeros": GRID * 0.0,
    "NaN": changed(GRID, 5, 5, np.nan),
    "NaN in a triangle": changed(sp.tril(GRID), 5, 4, np.nan),
    "infinity": changed(GRID, 5, 5, np.inf),
}


@pytest.mark.parametrize("kind", SINGULAR)
def test_singular_and_nonfinite_matrices_end_as_in_scipy(kind):
    A, b = SINGULAR[kind].tocsc(), np.cos(np.arange(N))
    check_as_scipy(lambda la: la.spsolve(A, b))
    check_as_scipy(lambda la: la.factorized(A)(b))


@pytest.mark.parametrize("n", [1, 30, N])
def test_an_all_zero_matrix_is_singular(n):
    with pytest.warns(ours.MatrixRankWarning) as caught:
        assert np.isnan(ours.spsolve(spx.csc_array((n, n)), np.ones(n))).all()
    assert caught[0].filename == __file__
    for call in ours.inv, ours.splu, ours.spilu, ours.factorized:
        with pytest.raises(RuntimeError, match="singular"):
            call(spx.csc_array((n, n)))


@pytest.mark.parametrize("n", [0, 1])
def test_the_smallest_matrices(n):
    A, b = spx.csc_array(np.full((n, n), 4.0)), np.full(n, 2.0)
    for x in ours.spsolve(A, b), ours.factorized(A)(b), ours.splu(A).solve(b), ours.spilu(A).solve(b):
        check(x, b / 4)
    check(ours.inv(A), np.full((n, n), 0.25))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64])
def test_exact_matrices_are_solved_in_double_precision(dtype):
    D, b = np.eye(8) + np.eye(8, k=2) + np.eye(8, k=-3), np.arange(8, dtype=np.int8)
    A = spx.csc_array(D.astype(dtype))
    for x in ours.spsolve(A, b), ours.splu(A).solve(b), ours.factorized(A)(b), ours.inv(A) @ b:
        np.testing.assert_allclose(x, np.linalg.solve(D, b), atol=1e-13)


@pytest.mark.parametrize("kind", ["definite", "indefinite", "lower"])
def test_strided_and_read_only_buffers_and_damaged_ones(kind):
    A = spx.csc_array(KINDS[kind][0])
    A.data, A.indices, A.indptr = (np.repeat(buffer, 2)[::2] for buffer in (A.data, A.indices, A.indptr))
    b = np.broadcast_to(1.0, N)
    calls = lambda: ours.spsolve(A, b), lambda: ours.splu(A).solve(b), lambda: ours.factorized(A)(b)
    for call in calls:
        assert backward_error(A, call(), b) < 1e-14
    A.indices[7] = N
    for call in *calls, lambda: ours.spilu(A), lambda: ours.inv(A):
        with pytest.raises(ValueError, match=str(N)):
            call()


def test_a_diagonal_matrix_divides_exactly():
    values = np.arange(1.0, N)
    check(ours.spsolve(sp.diags_array(values, format="csr"), values), np.ones(N - 1))


@pytest.mark.parametrize("kind", ["definite", "indefinite", "lower"])
def test_an_object_that_holds_a_solver_can_be_deep_copied(kind):
    solve = ours.factorized(KINDS[kind][0].tocsc())
    check(copy.deepcopy({"solve": solve})["solve"](np.ones(N)), solve(np.ones(N)))


def test_lu_factors_pass_for_scipys():
    A = KINDS["indefinite"][0].tocsc()
    found, expected = ours.splu(A, "NATURAL", 0.1), theirs.splu(A, "NATURAL", 0.1)
    assert isinstance(found, theirs.SuperLU) and (found.nnz, found.shape) == (expected.nnz, expected.shape)
    assert (found.L != expected.L).nnz == 0 and np.array_equal(found.perm_r, expected.perm_r)
    check(found.solve(np.full(N, 1j)), 1j * expected.solve(np.ones(N)), rtol=1e-12)
    check_as_scipy(lambda la: la.spilu(A, 1e-2, 3).solve(np.ones(N)))


def test_superlu_survives_missing_pivots_and_tight_fill():
    run_python("""
        import contextlib, warnings, numpy as np, spx
        warnings.simplefilter("ignore")
        for seed in range(300):
            rng = np.random.default_rng(seed)
            D = (rng.random((30, 30)) < 0.08) * rng.integers(1, 4, (30, 30)) * 1.0
            with contextlib.suppress(RuntimeError):
                spx.linalg.spilu(spx.csc_array(D + np.eye(30)[rng.permutation(30)]), fill_factor=[0.1, 1][seed % 2])
            D[rng.integers(30)] = 0
            [np.full(n, 10**9, np.int32) for n in range(8, 2000, 8)]
            assert np.isnan(spx.linalg.spsolve(spx.csc_array(D), np.ones(30))).all()
    """)


@pytest.mark.capped
@pytest.mark.parametrize("above", [-1.0, -2.0])
def test_a_lack_of_memory_is_a_memory_error(above):
    run_capped(f"""
        n = 1_000_000
        A, b = spx.diags_array([-1.0, 4.0, {above}], offsets=[-1, 0, 1], shape=(n, n), format="csc"), np.ones(n)
        spx.linalg.spsolve(A[:99, :99], b[:99])
        for megabytes in 20, 50, 90, 150, 250, 400:
            spx.set_spare_memory(0)
            cap(megabytes)
            try:
                x = spx.linalg.spsolve(A, b)
            except MemoryError:
                continue
            cap(1000)
            assert abs(A @ x - b).max() < 1e-12
    """)
