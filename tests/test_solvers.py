"""Linear systems, least squares and the exponential."""

import pickle
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg
from scipy.sparse.linalg import LinearOperator

import spx
from spx import linalg
from spx._kernels.groups.solvers import solvers
from spx.autodiff import check_grads, grad
from spx.linalg._products import as_operator

from support import Place, check, fetch, from_entries, property_test, put

NATIVE = ["cg", "minres", "bicgstab", "gmres"]
ALL = [*NATIVE, "bicg", "cgs", "gcrotmk", "lgmres", "qmr", "tfqmr"]


def poisson(side, dtype=float):
    line = spx.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return spx.kronsum(line, line, "csr").astype(dtype)


def residual(A, x, b):
    return np.linalg.norm(A @ fetch(x) - b) / np.linalg.norm(b)


def accuracy(dtype):
    return float(np.finfo(dtype).eps) ** 0.6


def vectors(draw, shape, dtype):
    return draw.values(shape, dtype).copy()


def scattered(draw, D):
    """D with each entry in two pieces, in no order, on the device under test."""
    coords = np.tile(D.nonzero(), 2)[:, draw.rng.permutation(2 * np.count_nonzero(D))]
    format, index = draw.one_of(["csr", "csc", "coo"]), draw.one_of([np.int32, np.int64])
    return from_entries(format, D.shape, coords, D[*coords] / 2, index).to_device(Place.device)


def dominant(draw, hermitian):
    """A well-conditioned matrix with a positive diagonal."""
    n = draw.one_of([17, 1, 2, 70])
    D = vectors(draw, (n, n), draw.dtype("dfDF")) * (draw.rng.random((n, n)) < 0.2)
    D = D + D.conj().T if hermitian else D
    return D + np.diag(1 + 2 * abs(D).sum(axis=1))


@property_test
def test_vector_kernels(draw):
    dtype, n = draw.dtype("dfDF"), draw.one_of([0, 1, 7, 16, 203])
    x, y, z, w = vectors(draw, (4, n), dtype)
    a, b, c = vectors(draw, 3, draw.one_of([dtype, "d"])).tolist()
    out, expected = put(y.copy()), a * x + b * y + c * z
    kernels = solvers(out)
    assert kernels.combine(out, a, put(x), b, out, c, put(z), put(w)) == np.vdot(w, expected)
    check(out, expected)
    assert kernels.combine(out, 2, out, 0, put(x * np.nan)) == 4 * np.vdot(expected, expected).real
    assert kernels.dot(put(x), put(y)) == np.vdot(x, y)


@property_test
def test_basis_kernels(draw):
    dtype, n, p, q = draw.dtype("dfDF"), draw.one_of([1, 7, 203, 2500]), draw.integer(0, 10), draw.integer(0, 7)
    V, W, accumulate = vectors(draw, (p, n), dtype), vectors(draw, (q, n + 3), dtype), draw.flag()
    weights, out = vectors(draw, (q, p), draw.one_of([dtype, "d"])), put(W.copy())[:, :n]
    kernels, expected = solvers(out), weights @ V + accumulate * W[:, :n]
    check(kernels.inner(put(V), out), V.conj() @ W[:, :n].T, dtype=False)
    assert kernels.mix(out, weights, put(V), accumulate) == pytest.approx((abs(expected) ** 2).sum(), 1e-5)
    check(out, expected, dtype=False)
    kernels.mix(out[: q // 2], np.ones((q // 2, q)), out)
    check(out[: q // 2], np.ones((q // 2, q)) @ expected, dtype=False)


@pytest.mark.parametrize("name", NATIVE)
@property_test
def test_systems_are_solved(draw, name):
    D = dominant(draw, hermitian=name in ("cg", "minres"))
    b = vectors(draw, len(D), draw.one_of([D.dtype, "D"])) + 7
    dtype, jacobi = np.result_type(D, b), np.diag(1 / D.diagonal())
    M = draw.one_of([None, scattered(draw, jacobi), LinearOperator(D.shape, lambda x: put(jacobi) @ x, dtype=D.dtype)])
    x0 = draw.one_of([None, "Mb", put(np.ones(len(D)))])
    x, info = result = getattr(linalg, name)(scattered(draw, D), put(b), x0, rtol=accuracy(dtype), M=M)
    assert info == 0 and x.dtype == dtype and residual(D, x, b) <= 1.01 * accuracy(dtype)
    assert result.residual_norm == pytest.approx(np.linalg.norm(D @ fetch(x) - b), abs=accuracy(dtype) * 20)


@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.parametrize("dtype", ["f", "d"])
def test_long_solves_on_a_layout(name, dtype, threads):
    A, b, seen = poisson(30, dtype).tocsc(), np.ones(900, dtype), []
    options = {"callback_type": "pr_norm"} if name == "gmres" else {}
    result = getattr(linalg, name)(A, b, rtol=1e-4, callback=seen.append, **options)
    assert result.info == 0 and residual(A, result.x, b) <= 1.01e-4
    assert result.iterations - len(seen) in (0, name == "bicgstab")
    check(getattr(linalg, name)(A, b, rtol=1e-4).x, result.x)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "minres"])
def test_iterates_are_scipys(name):
    A, b, ours, theirs = poisson(8), np.arange(64.0), [], []
    getattr(linalg, name)(A, b, maxiter=6, callback=lambda x: ours.append(x.copy()))
    getattr(scipy.sparse.linalg, name)(A.to_scipy(), b, maxiter=6, callback=lambda x: theirs.append(x.copy()))
    check(np.array(ours), theirs, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ALL)
def test_success_means_a_small_residual(name):
    solve, b = getattr(linalg, name), np.ones(40)
    for A, rtol in [
        (spx.diags_array(np.logspace(-6, 0, 40)), 1e-5),
        (spx.diags_array(np.logspace(-13, 0, 40)), 1e-8),
        (spx.diags_array(np.arange(40.0)), 1e-5),
        (spx.csr_array((40, 40)), 1e-5),
        (spx.csr_array(scipy.linalg.hilbert(40)), 1e-14),
    ]:
        x, info = solve(A, b, rtol=rtol, maxiter=60 if name in ("gcrotmk", "lgmres") else 600)
        assert info or residual(A, x, b) <= 1.01 * rtol
    assert solve(spx.eye_array(40), b, maxiter=0)[1] > 0
    assert solve(spx.eye_array(40) * np.nan, b, maxiter=10**9)[1] > 0


@pytest.mark.parametrize("name", ALL)
def test_odd_systems(name):
    solve, b = getattr(linalg, name), np.zeros(3)
    x, info = solve(spx.eye_array(3), b)
    assert info == 0 and not x.any() and not np.shares_memory(x, b)
    assert solve(spx.csr_array((0, 0)), np.zeros(0))[0].shape == (0,)
    check(solve(spx.csr_array([[4]]), np.array([[2]]))[0], [0.5], rtol=1e-12)
    twice = from_entries("csr", (2, 2), ([0, 0, 1], [0, 0, 1]), np.ones(3, bool))
    check(solve(twice, np.arange(1.0, 5)[::2])[0], [1.0, 3], rtol=1e-12)


@pytest.mark.parametrize("name", [*NATIVE, "lsqr", "lsmr"])
@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_right_sides_whose_squares_leave_the_range(name, scale):
    check(getattr(linalg, name)(spx.diags_array([1.0, 2, 4]), np.full(3, scale))[0] / scale, [1, 0.5, 0.25], rtol=1e-9)


def test_a_tolerance_below_rounding_is_given_up_soon():
    A, b = poisson(30, "f"), np.ones(900, "f")
    for name in NATIVE:
        result = getattr(linalg, name)(A, b, rtol=1e-9)
        assert result.info > 0 and result.iterations < 4000 and residual(A, result.x, b) < 1e-3


@pytest.mark.parametrize("side", [5, 20, 60])
def test_minres_finds_a_least_squares_solution_where_there_is_no_other(side):
    A = poisson(side)
    A = A - spx.diags_array(A.sum(axis=1))
    b = np.random.default_rng(side).random(side**2)
    x, info = linalg.minres(A, b, rtol=1e-12)
    assert info > 0
    check(A @ x, b - b.mean(), rtol=1e-5)


def test_gmres_keeps_a_long_basis_orthogonal():
    D = np.diag(np.logspace(0, 8, 150)) + np.eye(150, k=1)
    result = linalg.gmres(spx.csr_array(D), np.ones(150), rtol=1e-8, restart=150, maxiter=2)
    assert result.info == 0


def test_cg_takes_several_right_sides():
    A, B = poisson(6), np.random.default_rng(0).random((36, 3)) * [1, 0, 1e6]
    X, info = result = pickle.loads(pickle.dumps(linalg.cg(A, B, np.ones((36, 3)), rtol=1e-12)))
    check(A @ X, B, rtol=1e-5)
    assert info == 0 and result.iterations.shape == (3,) and result.iterations[1] == 0
    assert linalg.cg(A, B, maxiter=2).info == 2


def test_cg_has_gradients():
    A, b = poisson(2), np.arange(4.0)
    check_grads(lambda A, b: linalg.cg(A + A.T, b, rtol=1e-13)[0], (A, b))
    with pytest.raises(np.linalg.LinAlgError, match="did not reach"):
        grad(lambda b: linalg.cg(A, b, maxiter=1)[0].sum())(b)


def test_an_operator_over_dask_chunks():
    da = pytest.importorskip("dask.array")
    A, b = poisson(4), np.ones(16)
    chunks = da.from_array(A.toarray(), (8, 16)).map_blocks(spx.csr_array)
    operator = LinearOperator(A.shape, lambda x: chunks @ x, lambda y: chunks.T @ y, dtype=float)
    assert residual(A, linalg.cg(operator, b).x, b) < 1e-5
    check(linalg.svds(operator, 1)[1], [np.linalg.norm(A.toarray(), 2)], rtol=1e-12)


def test_memory_does_not_grow_with_the_iterations():
    A, b, peaks = poisson(150), np.ones(22500), []
    for maxiter in 20, 200:
        tracemalloc.start()
        linalg.cg(A, b, maxiter=maxiter)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + b.nbytes


def test_ctrl_c_stops_a_solve(request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    A, b = spx.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(10**5, 10**5)), np.ones(10**5)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        linalg.cg(A, b, rtol=0)
        time.sleep(1)


@pytest.mark.parametrize("name", ["lsqr", "lsmr"])
@property_test
def test_least_squares(draw, name):
    square = dominant(draw, hermitian=False)
    D = square[:, : len(square) // 2 + 1] if draw.flag() else square[: len(square) // 2 + 1]
    b, damp = vectors(draw, len(D), D.dtype) + 7, draw.one_of([0, 3.0])
    x0 = vectors(draw, D.shape[1], D.dtype) if draw.flag() else None
    start = np.zeros(D.shape[1]) if x0 is None else x0
    stacked = np.vstack([D, damp * np.eye(D.shape[1])])
    expected = start + np.linalg.lstsq(stacked, np.append(b - D @ start, 0 * start))[0]
    tolerance = 10 * np.finfo(D.dtype).eps
    x, istop, *_ = getattr(linalg, name)(scattered(draw, D), put(b), damp, tolerance, tolerance, 0, 999, x0=put(x0))
    assert istop in (0, 1, 2, 4, 5)
    check(x, expected, dtype=False, rtol=1e4 * tolerance)


@pytest.mark.filterwarnings("ignore:overflow")  # in scipy
@pytest.mark.parametrize("name", ["lsqr", "lsmr"])
@pytest.mark.parametrize("options", [{}, {"damp": 0.7}, {"x0": np.full(30, 1j)}, {"conlim": 2}, {"atol": 0.01}])
@pytest.mark.parametrize("dtype", ["f", "d", "D"])
def test_least_squares_report_what_scipys_do(name, options, dtype):
    A, b = spx.random_array((90, 30), density=0.2, rng=1, dtype=dtype), np.arange(90).astype(dtype)
    options = options | ({"iter_lim": 6, "calc_var": True} if name == "lsqr" else {"maxiter": 6})
    ours, theirs = (
        getattr(linalg, name)(A, b, **options),
        getattr(scipy.sparse.linalg, name)(A.to_scipy(), b, **options),
    )
    assert ours[0].dtype == theirs[0].dtype
    for found, expected in zip(ours, theirs, strict=True):  # with damping, scipy's r1norm rests on an earlier x
        check(found, expected, dtype=False, rtol=1e-2 if dtype == "f" or "damp" in options else 1e-8)


@pytest.mark.parametrize("name", ["lsqr", "lsmr"])
def test_a_wrong_adjoint_is_no_success(name):
    D = np.random.default_rng(0).random((20, 20)) + 5 * np.eye(20)
    operator = LinearOperator(D.shape, D.dot, (D + 0.1 * np.eye(20)).T.dot)
    x, istop, *_ = getattr(linalg, name)(operator, np.ones(20), 0, 1e-10, 1e-10, 0, 999)
    assert istop == 7 or residual(D, x, np.ones(20)) < 1e-7


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@property_test
def test_triangular_systems(draw):
    D, lower, unit = dominant(draw, hermitian=False), draw.flag(), draw.flag()
    D = D / abs(D).max() / 2 if unit else D
    b = draw.dense((len(D), *draw.one_of([(), (1,), (3,), (70,) if Place.device == "cpu" else (2,)])), "dfD")
    x = linalg.spsolve_triangular(scattered(draw, D), put(b), lower, unit_diagonal=unit)
    check(x, scipy.linalg.solve_triangular(D, b, lower=lower, unit_diagonal=unit), rtol=1e-4)


@pytest.mark.device
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_triangular_faults_and_long_chains(format):
    A = spx.diags_array([1.0, -1.0], offsets=[0, -1], shape=(300, 300), format=format)
    check(linalg.spsolve_triangular(A.to_device(Place.device), put(np.ones(300))), np.arange(1.0, 301))
    A.data[-1] = 0
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        linalg.spsolve_triangular(A.to_device(Place.device), put(np.ones(300)))
    A.indices[1] = 300
    with pytest.raises(ValueError, match="300"):
        linalg.spsolve_triangular(A.to_device(Place.device), put(np.ones(300)))


@property_test
def test_the_exponential(draw):
    n, dtype = draw.one_of([9, 1, 30]), draw.dtype("dfDF")
    D = vectors(draw, (n, n), dtype) * (draw.rng.random((n, n)) < 0.2) * draw.one_of([0.25, 0.001, 0])
    D = 8 * (D - D.conj().T) if draw.flag() else D - 3 * np.eye(n, dtype=dtype)
    A, B = scattered(draw, D), draw.dense((n, *draw.one_of([(), (1,), (3,)])), [dtype])
    check(
        linalg.expm_multiply(A, put(B)), (scipy.linalg.expm(D.astype("D")) @ B), dtype=False, rtol=accuracy(dtype) * 9
    )
    times = draw.one_of([(0, 1, 9), (2, -0.5, 3), (1, 1, 2)])
    expected = [scipy.linalg.expm(t * D.astype("D")) @ B for t in np.linspace(*times)]
    check(linalg.expm_multiply(A, put(B), *times), expected, dtype=False, rtol=1e-9)


def test_exponentials_that_are_hard_to_scale():
    check(
        linalg.expm_multiply(spx.csr_array([[0, -1.0], [1, 0]]), np.eye(2)[0], 200, 201, 2)[0],
        [np.cos(200), np.sin(200)],
        rtol=1e-10,
    )
    check(
        linalg.expm_multiply(spx.csr_array([[1, 1e12], [0, -1]]), np.eye(2)[1]),
        [1e12 * np.sinh(1), 1 / np.e],
        rtol=1e-12,
    )
    check(np.log(linalg.expm_multiply(spx.diags_array([-2000.0, 600]), np.eye(2)[1])[1]), 600.0, rtol=1e-12)
    check(np.log(linalg.expm_multiply(spx.diags_array([-50.0, 0]), np.eye(2)[0])[0]), -50.0, rtol=1e-12)
    assert linalg.expm_multiply(spx.csr_array((0, 0)), np.ones(0)).shape == (0,)
    assert linalg.expm_multiply(poisson(2, "f"), np.ones(4, "f")).dtype == "f"
    with pytest.raises(ValueError, match="too large"):
        linalg.expm_multiply(spx.diags_array([1e30, -1e30]), np.ones(2))


@pytest.mark.parametrize("values", [[2.0], [0.0, 0, 0], [1.0, 2, 1, 2], np.linspace(-30, 0, 70)])
def test_a_function_of_a_matrix_whose_krylov_space_may_end(values):
    found = linalg.funm_multiply_krylov(scipy.linalg.expm, spx.diags_array(values), np.ones(len(values)), rtol=1e-12)
    check(found, np.exp(values), rtol=1e-11)


def test_a_function_of_a_matrix_warns_if_it_falls_short():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        linalg.funm_multiply_krylov(scipy.linalg.expm, poisson(6), np.ones(36), restart_every_m=2, max_restarts=1)


@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_shuffled_system_is_renumbered(name, format):
    n, above = 60_000, -1.0 if name in ("cg", "minres") else -0.5
    shuffle, b = np.random.default_rng(0).permutation(n), np.arange(float(n))
    A = spx.diags_array([-1.0, 3.0, above], offsets=[-1, 0, 1], shape=(n, n), format="csr")
    A = A[shuffle][:, shuffle].asformat(format)
    assert as_operator(A).renumbered is not None
    x, info = getattr(linalg, name)(A, b, b / 2, rtol=1e-10)
    assert info == 0 and residual(A, x, b) <= 1.01e-10
