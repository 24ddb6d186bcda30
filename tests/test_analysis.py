import numpy as np
import pytest
from test_reduce import draw_axis

import spx

from support import (
    DTYPES,
    FLOATS,
    FORMATS,
    REALS,
    check,
    fetch,
    from_entries,
    meaning,
    property_test,
    put,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("name", ["var", "std", "any", "all", "median"])
@property_test
def test_statistics(draw, name):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3), least=1), REALS if name == "median" else DTYPES, special=True)
    options = {"axis": draw_axis(draw, A.ndim), "keepdims": draw.flag()}
    options |= {"ddof": draw.one_of([0, 1])} if name in ("var", "std") else {}
    check(getattr(A, name)(**options), getattr(np, name)(D, **options), rtol=1e-4 * (name not in ("any", "all")))


@pytest.mark.parametrize("format", FORMATS)
def test_variances_are_stable_when_the_mean_is_large(format):
    D = 1e9 + np.random.default_rng(0).integers(0, 3, (1000, 2))
    A = spx.asarray(D, format=format)
    for axis in 0, 1, None:
        check(A.var(axis), (D - 1e9).var(axis), rtol=1e-9)
    check(spx.group_reduce(A, np.zeros(1000, int), "var")[0], (D - 1e9).var(0), rtol=1e-9)


@pytest.mark.parametrize("how", ["sum", "mean", "var", "count"])
@property_test
def test_group_reduce(draw, how):
    A, D = draw.sparse()
    groups, reduce = draw.rng.integers(-1, 3, len(D)), np.count_nonzero if how == "count" else getattr(np, how)
    check(
        spx.group_reduce(A, put(groups), how, n_groups=4), [reduce(D[groups == g], axis=0) for g in range(4)], rtol=1e-4
    )


@pytest.mark.parametrize("how", ["mean", "var"])
@property_test
def test_group_reduce_to_mostly_zeros(draw, how):
    (A, D), ddof = draw.sparse((draw.integer(0, 9), 5), special=True), draw.one_of([0, 1, 2])
    groups, options = draw.rng.integers(-1, 3, len(D)), {"ddof": ddof} if how == "var" else {}
    A = spx.hstack([A, spx.csr_array((len(D), 9995), dtype=A.dtype).to_device(A.device)])
    expected = [getattr(np, how)(np.pad(D[groups == g], [(0, 0), (0, 9995)]), axis=0, **options) for g in range(4)]
    check(spx.group_reduce(A, put(groups), how, n_groups=4, **options), expected, rtol=1e-4)


@property_test
def test_normalize(draw):
    (A, D), axis, (name, order) = draw.sparse(draw.shape(least=1)), draw.one_of([0, 1]), draw.one_of(NORMS.items())
    D = D if D.dtype.kind in "fc" else D.astype(float)
    norms = np.linalg.norm(D, order, axis, keepdims=True)
    B = spx.normalize(A, name, axis)
    assert B.format == A.format and not np.may_share_memory(B.data, A.data)
    check(B, D / np.where(norms == 0, 1, norms), rtol=1e-5)


NORMS = {"l1": 1, "l2": 2, "max": np.inf}


@pytest.mark.parametrize("scale", [1e200, 1e-200, np.float32(1e30)])
def test_normalize_values_that_cannot_be_squared(scale):
    A = spx.csr_array(np.array([[3, 4], [0, 0]], np.float32) * np.asarray(scale))
    check(spx.normalize(A), [[0.6, 0.8], [0, 0]], dtype=False, rtol=1e-6)


@property_test
def test_scaling_in_place(draw):
    A, D = draw.sparse(dtypes=[*FLOATS, "D"], writable=True)
    rows, columns, data = draw.dense(D.shape[:1], REALS), draw.dense(D.shape[1:], "df"), A.data
    A.scale_rows(put(rows))
    A.scale_columns(put(columns))
    assert A.data is data
    check(A, (D * rows[:, None] * columns).astype(D.dtype), rtol=1e-6)


@property_test
def test_sddmm(draw):
    (P, _), width = draw.sparse(), draw.one_of([3, 0, 8, 21])
    U, V = draw.dense((P.shape[0], width)), draw.dense((width, P.shape[1]))
    check(spx.sddmm(P, put(U), put(V)), U @ V * meaning(P.with_data(put(np.ones(P.nnz, bool)))))


def greatest(D, k, explicit=False, threshold=None):
    ranked = np.where(np.isnan(D), np.inf, np.nan_to_num(D.astype(np.longdouble), posinf=1e99))
    order = np.argsort(-np.where(explicit & (D == 0), -np.inf, ranked), axis=-1, kind="stable")
    keep = order.argsort(axis=-1) < k
    return np.where(keep if threshold is None else keep & (threshold < D), D, D.dtype.type(0))


@property_test
def test_topk(draw):
    (A, D), k, explicit = draw.sparse(None, REALS, special=True), draw.one_of([2, 1, 0, 5, 10**6]), draw.flag()
    assert A.topk(k).format == A.format
    check(A.topk(k, explicit=explicit), greatest(D, k, explicit))
    check(A.topk(k, axis=0, explicit=explicit), greatest(D.T, k, explicit).T)


@property_test
def test_matmul_topk(draw):
    A, D = draw.sparse(dtypes=["d", "f", "int64"])
    B, E = draw.sparse((D.shape[1], draw.one_of([6, 1, 50])), ["d", "f", "int64"])
    options = {"explicit": draw.flag(), "threshold": draw.one_of([None, 2.5, -3, 0])}
    k = draw.one_of([2, 1, 5, 99])
    check(spx.matmul_topk(A, B, k, **options), greatest(D @ E, k, **options))


@property_test
def test_gram_and_dense_products(draw):
    (A, D), accumulate = draw.sparse(draw.one_of([(5, 4), (0, 3), (3, 0), (300, 40), (70, 90)])), draw.flag()
    weights = draw.dense(D.shape[:1], "dlD")
    check(spx.gram(A), D.T @ D)
    if D.dtype != np.uint32 or weights.dtype.kind == "i":  # else the sums are rounded, each in its own order
        check(spx.gram(A, put(weights)), D.T * weights @ D.astype((D.T * weights).dtype))
    B, E = draw.sparse((D.shape[1], 7))
    out = np.array(draw.dense((len(D), 7), [(D @ E).dtype, "G"]))
    expected = D @ E + out if accumulate else D @ E
    check(spx.matmul(A, B, out=put(out), accumulate=accumulate), expected, dtype=False)


SUMMATIONS = [
    "ij->ji", "ij->", "ii", "iij->j", "ij,jk", "ij,ij->ij", "ij,k->kij", "ij,ik,jk->ij", "ijk,jr,kr->ir", "i,i",
    "ij,kl->il", "...ij,...j->...i", "bij,bjk->bki", "ij,jj,j->i", "ij,,kj->ik",
]  # fmt: skip


@pytest.mark.parametrize("subscripts", SUMMATIONS)
@property_test
def test_einsum(draw, subscripts):
    sizes, pairs = {label: draw.one_of([3, 2, 4]) for label in "ijklrb"}, []
    for labels in subscripts.partition("->")[0].replace("...", "b").split(","):
        stretchable = len(set(labels)) == len(labels)
        shape = tuple(1 if stretchable and draw.integer(0, 7) == 0 else sizes[label] for label in labels)
        dense = draw.dense(shape, "dlF")
        pairs.append(draw.sparse(shape, "dlb") if shape and (not pairs or draw.flag()) else (put(dense), dense))
    check(spx.einsum(subscripts, *(x for x, _ in pairs)), np.einsum(subscripts, *(x for _, x in pairs)))


def test_einsum_makes_no_dense_intermediate():
    A, U = spx.coo_array(([2.0], ([5], [7])), shape=(10**5, 10**5)), np.ones((10**5, 3))
    assert spx.einsum("ij,ik,jk->ij", A, U, U).data.tolist() == [6]
    assert spx.einsum("ij,ik,jk->k", A, U, U).tolist() == [2, 2, 2]
    check(spx.tensordot(U, A, (0, 1))[:, 5], [2.0, 2, 2])


def test_the_centered_operator_gives_principal_components():
    A = spx.random_array((50, 8), density=0.3, dtype=complex, rng=0, format="csr")
    centered, operator = A.toarray() - A.toarray().mean(axis=0), spx.linalg.CenteredOperator(A)
    check(operator @ np.eye(8), centered, rtol=1e-12)
    check(operator.H @ np.ones(50), centered.conj().T @ np.ones(50), rtol=1e-12)
    found = spx.linalg.svds(operator, 3, return_singular_vectors=False, rng=0)
    check(np.sort(found)[::-1], np.linalg.svd(centered)[1][:3], rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda A: spx.group_reduce(A, ["a", "b"]), "np.unique"),
        (lambda A: spx.group_reduce(A, [0, 1], "mode"), "'mode'"),
        (lambda A: spx.sddmm(A, np.ones((2, 3)), np.ones((2, 3))), "pattern's shape"),
        (lambda A: A.scale_rows([0.5, 2]), "astype"),
        (lambda A: A.scale_columns([1, 2, 3]), "2 factors"),
        (lambda A: (A * 1j).topk(1), "no order"),
        (lambda A: spx.einsum("ij,jk->il", A, A), "labels of the operands"),
        (lambda A: spx.einsum("ij,jk", A, np.ones((3, 3))), "lengths 2 and 3"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(spx.csr_array([[1, 0], [2, 3]]))


def test_scaling_by_infinity_keeps_a_canonical_array_s_flags():
    A = spx.coo_array(np.eye(2))
    A.scale_rows([np.inf, 2])
    assert A.unique_indices and A.indices_sorted
    check(A, np.diag([np.inf, 2]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.float64])
def test_sums_by_other_names_are_accurate(format, dtype):
    n = 300_000
    column, units = np.full((n, 2), 0.1, dtype), np.ones(n, dtype)
    A, one = spx.asarray(column, format=format), spx.csr_array(np.ones((1, 1), dtype))
    sums = [
        spx.einsum("ij->j", A).toarray(),
        spx.einsum("ji->j", A.T).toarray(),
        spx.einsum("ij->", A) / 2,
        np.add.reduce(A, 0),
    ]
    if dtype != np.float64:  # a product adds up float64 in turn
        sums += [
            spx.einsum("ij,i->j", A, units),
            spx.einsum("kl,ij->j", one, column),
            spx.einsum("k,i,ij->j", one[0], units, column),
            spx.tensordot(units, A, 1),
            spx.tensordot(A, spx.coo_array(units), (0, 0)).toarray(),
            A.tocoo().tensordot(np.ones_like(column)) / 2,
            spx.group_reduce(A, np.zeros(n, int)),
        ]
    for found in sums:
        assert found.dtype == dtype
        np.testing.assert_allclose(found, n * column[0, 0].item(), rtol=20 * np.finfo(dtype).eps)


@property_test
def test_empty_lines_of_a_long_axis_change_nothing(draw):
    small, D = draw.sparse((draw.integer(1, 4), draw.integer(1, 5)), ["d", "int64"])
    n, entries = 20_000, fetch(small).tocoo()
    places = np.sort(draw.rng.choice(n, D.shape[1], replace=False))
    wide = np.zeros((len(D), n), D.dtype)
    wide[:, places] = D
    coords, index_dtype = (entries.row, places[entries.col]), draw.one_of([np.int32, np.int64])
    A = from_entries(draw.one_of(["csr", "coo"]), wide.shape, coords, entries.data, index_dtype).to_device(small.device)

    def widened(result):
        expected = np.zeros(wide.shape, result.dtype)
        expected[:, places] = meaning(result)
        return expected

    norm, weights = draw.one_of(["l1", "l2", "max"]), draw.values(n, float)
    for B, axis, back in (A, 0, lambda X: X), (A.T, 1, lambda X: X.T):
        check(back(spx.normalize(B, norm, axis)), widened(spx.normalize(small, norm, 0)), rtol=1e-14)
        check(back(B.topk(2, axis)), widened(small.topk(2, 0)))
        for order in 1, -1, np.inf, -np.inf:
            check(spx.linalg.norm(B, order), np.linalg.norm(back(wide), order), dtype=False)
    check(spx.gram(A.T), wide @ wide.T)
    check(spx.gram(A.T, put(weights)), (wide * weights) @ wide.T)
    check(spx.matmul(A, A.T, out=put(np.ones((len(D),) * 2, D.dtype)), accumulate=True), wide @ wide.T + 1)
    check(spx.matmul_topk(A, A.T, 2), meaning(spx.matmul_topk(small, small.T, 2)))
    check(spx.einsum("ij->j", A), wide.sum(axis=0))
    check(A.T @ small[:, 0], wide.T @ D[:, 0])
