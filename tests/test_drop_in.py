"""What programs written for scipy rely on, one kind at a time. `test_programs.py` searches for the rest."""

import copy
import inspect
import operator
import pickle
import pickletools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import spx

from operations import applicable
from support import FORMATS, buffers, check, meaning, messy

ALL_FORMATS = [*FORMATS, "bsr", "dia", "dok", "lil"]
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]
CLASSES = [f"{format}_{kind}" for format in ALL_FORMATS for kind in KINDS]
DENSE = np.array([[1.0, 0, 2], [0, 3, 0], [4, 5, 6]])
SHUFFLED = DENSE[:, [2, 0, 1]]


def unsorted(format="csr"):
    """SHUFFLED, without duplicates and out of order."""
    A = (
        spx.csr_array(DENSE)[:, [2, 0, 1]]
        if format != "csc"
        else spx.csr_array(SHUFFLED.T[:, [1, 2, 0]])[:, [2, 0, 1]].T
    )
    return A.asformat(format).copy() if format != "bsr" else A.tobsr((1, 1))


def test_nmf_fits_the_same_model_on_unsorted_counts():
    """It pairs `X.data` with sorted values, after `X.min()` has sorted X."""
    from sklearn.decomposition import NMF

    rng = np.random.default_rng(0)
    theirs = scipy.sparse.csr_array(rng.poisson(0.7, (30, 20)) * 1.0)[:, rng.permutation(20)]
    model = NMF(3, solver="mu", beta_loss="kullback-leibler", init="random", random_state=0, max_iter=20, tol=0)
    check(model.fit_transform(spx.asarray(theirs)), model.fit_transform(theirs.toarray()), rtol=1e-6)


@pytest.mark.parametrize("format", [*FORMATS, "bsr"])
@pytest.mark.parametrize("read", [abs, np.sqrt, np.sum, np.max, lambda A: A.power(2), lambda A: A.count_nonzero()])
def test_a_read_sorts_by_swapping_in_new_buffers(format, read):
    A = unsorted(format)
    old = [A.data, *(A.coords if format == "coo" else (A.indices, A.indptr))]
    before = copy.deepcopy(old)
    for buffer in old:
        buffer.flags.writeable = False
    assert not A.has_canonical_format
    read(A)
    assert A.has_canonical_format
    check(A.data.ravel(), (SHUFFLED.T[SHUFFLED.T > 0] if format == "csc" else SHUFFLED[SHUFFLED > 0]))
    np.testing.assert_equal(old, before)


@pytest.mark.parametrize("format", [*FORMATS, "bsr"])
def test_values_fetched_before_a_read_still_line_up_after_it(format):
    A = unsorted(format)
    A.data /= A.max()
    check(A, SHUFFLED / 6)
    A = unsorted(format)
    held = A.coords if format == "coo" else A.indices, A.T  # noqa: F841
    A.data = A.data * A.sum()
    check(A, SHUFFLED * 21)
    if format != "coo":  # scipy's COO lets go of its values too
        A = unsorted(format)
        values = A.data
        values /= abs(A).max()
        check(A, SHUFFLED / 6)


@pytest.mark.parametrize("format", FORMATS)
def test_methods_that_scipy_lacks_and_lent_patterns_keep_their_order(format):
    A = unsorted(format)
    before = A.data.copy()
    A.var(), A.any(), A.median(axis=0), A.topk(1), spx.normalize(A)
    check(A.data, before)
    B = A.with_data(2 * before)
    A.max(), B.sum()
    check(abs(A).data, before), check(B.data, 2 * before)
    getattr(scipy.sparse, f"{format}_array")(B).max()  # sorts B's buffers in place
    check(A, SHUFFLED)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_no_operation_sees_half_of_another_threads_swap(format):
    """A swap is made to happen before each line in turn, which is wherever a thread switch could put one."""
    for name, operation in applicable(messy(format)).items():
        if name in ("deepcopy", "pickle", "nonzero"):
            continue
        expected = operation(spx, messy(format))
        for moment in range(0, 40, 3):
            A, calls = messy(format), iter(range(10**6))

            def interrupt(frame, event, _, A=A, calls=calls, moment=moment):
                if event == "call" and next(calls) == moment:
                    A.sum_duplicates()

            sys.setprofile(interrupt)
            try:
                found = operation(spx, A)
            finally:
                sys.setprofile(None)
            dense = [meaning(x) if spx.issparse(x) else x for x in (found, expected)]
            np.testing.assert_allclose(*dense, rtol=1e-12, err_msg=f"{name}, swapped at call {moment}")


def test_many_threads_may_sort_and_read_one_array():
    for seed in range(5):
        A = messy("csr", n=300, count=30_000, seed=seed)
        dense = meaning(A)
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda f, A=A: f(A), [abs, operator.neg, np.sqrt, copy.copy] * 2))
        for result, expected in zip([A, *results], [dense, *[dense, -dense, np.sqrt(dense), dense] * 2], strict=True):
            check(result, expected)


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok"])
def test_bools_subtract_to_where_they_differ(format):
    A = spx.csr_array(DENSE > 2).asformat(format)
    check(A - A.T, (DENSE > 2) ^ (DENSE.T > 2))


@pytest.mark.parametrize("name", CLASSES)
def test_augmented_assignment_writes_to_a_dense_operand_only_a_sum_that_fits(name):
    A = getattr(spx, name)(100 * DENSE.astype(int))
    narrow = alias = np.zeros((3, 3), np.int8)
    narrow += A
    check(narrow, 100 * DENSE, dtype=False), check(alias, np.zeros((3, 3), np.int8))
    wide = alias = np.ones((3, 3))
    wide -= A
    check(wide, 1 - 100 * DENSE)
    assert (wide is alias) == name.endswith("array")
    for augment in (operator.imul, operator.imatmul):
        ones = np.ones((3, 3))
        if name.endswith("array") or augment is operator.imul:
            augment(ones, A)
        assert (ones == 1).all()


def test_an_explicit_out_is_written_even_if_it_is_the_dense_operand():
    for ufunc, expected in (np.multiply, DENSE), (np.matmul, np.ones((3, 3)) @ DENSE), (np.add, DENSE + 1):
        X = np.ones((3, 3), np.float32)
        assert ufunc(X, spx.csr_array(DENSE), out=X) is X
        check(X, expected, dtype=False)


class Aloof:
    """An array that refuses to be made dense, as pydata/sparse's do."""

    shape, ndim, dtype = (3, 3), 2, np.dtype(float)

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("will not densify")

    def __array_ufunc__(self, *args, **options):
        return "handled"

    def __radd__(self, left):
        return "handled"

    __rsub__ = __rmul__ = __rmatmul__ = __rtruediv__ = __gt__ = __eq__ = __radd__


class Lazy(Aloof):
    """One that could be made dense, as Dask's can."""

    def __array__(self, dtype=None, copy=None):
        return np.ones((3, 3))


@pytest.mark.parametrize("name", CLASSES)
def test_another_librarys_array_gets_its_turn(name):
    A = getattr(spx, name)(DENSE)
    for call in (operator.add, operator.sub, operator.mul, operator.matmul, operator.truediv, operator.lt, operator.eq):
        assert call(A, Aloof()) == "handled"
    assert A + Lazy() == A - Lazy() == np.add(A, Lazy()) == "handled"
    check(A @ Lazy(), DENSE @ np.ones((3, 3)))


def test_a_comparison_keeps_a_dense_operands_mask():
    X = np.ma.masked_array(DENSE, DENSE > 4)
    check((spx.csr_array(DENSE) == X).mask, DENSE > 4), check(spx.csr_array(DENSE).maximum(X).mask, DENSE > 4)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("name", [name for name in CLASSES if name[:3] not in ("bsr", "dia") and name != "coo_matrix"])
@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_pandas_masks_index_every_format(name, dtype):
    pd = pytest.importorskip("pandas")
    A, chosen = getattr(spx, name)(DENSE), [True, False, True]
    for mask in pd.Series(chosen, [7, 8, 9], dtype), pd.Index(chosen, dtype), pd.array(chosen, dtype):
        check(A[mask], DENSE[chosen]), check(A[:, mask], DENSE[:, chosen])
    check(A + pd.DataFrame(DENSE), 2 * DENSE)
    A[mask] = 9
    check(A, np.where(np.array(chosen)[:, None], 9, DENSE))


@pytest.mark.parametrize("name", CLASSES)
def test_scipys_arrays_are_instances_of_the_class_of_the_same_name(name):
    ours, theirs = getattr(spx, name), getattr(scipy.sparse, name)
    Mine, Library = type("Mine", (ours,), {}), type("Library", (theirs,), {})
    assert issubclass(theirs, ours) and isinstance(Library(DENSE), ours) and isinstance(Mine(DENSE), ours)
    assert not isinstance(theirs(DENSE), Mine) and not isinstance(ours(DENSE), Mine) and not isinstance(DENSE, ours)
    assert [other for other in CLASSES if isinstance(theirs(DENSE), getattr(spx, other))] == [name]


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in CLASSES if name[:3] in FORMATS])
def test_a_subclass_with_its_own_init_has_its_attributes_wherever_scipy_gives_them(name):
    def subclass(sp):
        class Weights(getattr(sp, name)):
            def __init__(self, *args, **options):
                super().__init__(*args, **options)
                self.filled = self.count_nonzero()

        return Weights(DENSE)

    for call, operation in applicable(getattr(spx, name)(DENSE), beyond_scipy=False).items():
        if call not in ("pickle", "from triplets"):
            theirs, ours = (operation(sp, subclass(sp)) for sp in (scipy.sparse, spx))
            if hasattr(theirs, "filled"):
                assert (call, type(ours).__name__, ours.filled) == (call, "Weights", theirs.filled)
            assert hasattr(ours, "filled") == (type(ours).__name__ == "Weights"), call


def test_a_subclass_that_cannot_be_called_as_scipy_would_keeps_its_class():
    class Named(spx.csr_array):
        def __init__(self, values, *, name):
            super().__init__(values)

    assert type(Named(DENSE, name="a") * 2) is Named


@pytest.mark.parametrize("format", FORMATS)
def test_finalize_is_given_the_operand_itself(format):
    class Child(getattr(spx, f"{format}_array")):
        __slots__ = ("parent",)

        def __sparse_finalize__(self, source):
            self.parent = source

    A = Child(DENSE)
    assert (
        (2 * A).parent is A
        and A[1:].parent is A
        and set(vars(A.copy())) <= {*vars(A), "unique_indices", "indices_sorted"}
    )


@pytest.mark.parametrize("name", CLASSES)
def test_classes_have_source_and_are_pickled_by_their_public_names(name):
    cls = getattr(spx, name)
    assert inspect.getsource(cls).startswith(f"class {name}(")
    stored = pickle.dumps([cls, cls(DENSE)])
    modules = {text for _, text, _ in pickletools.genops(stored) if isinstance(text, str) and text.startswith("spx")}
    assert modules == {"spx", "spx._arrays.layout"}
    assert pickle.loads(stored)[0] is type(pickle.loads(stored)[1]) is cls


@pytest.mark.skipif(not hasattr(spx, "csr_matrix"), reason="this scipy has no matrix classes")
@pytest.mark.parametrize("library", [scipy.sparse, spx], ids=["accelerated", "spx"])
def test_a_matrix_shares_int32_indices_that_come_beside_wider_ones(library):
    data, indices = np.ones(2), np.int32([0, 1])
    with spx.accelerate():
        A, B = library.csr_matrix((data, indices, [0, 2])), library.coo_matrix((data, (np.int64([0, 0]), indices)))
        assert np.shares_memory(A.indices, indices) and A.indptr.dtype == np.int32
        assert np.shares_memory(B.col, indices) and B.row.dtype == np.int32
        with pytest.raises(ValueError):  # and not row 0, to which it would wrap
            library.coo_matrix((data, (np.int64([0, 2**32]), indices)), shape=(1, 2))


def test_a_constructor_lets_go_of_a_much_larger_buffer():
    room = np.ones(100)
    A = spx.csr_array((room[:2], [0, 1], [0, 2]))
    assert not any(np.shares_memory(room, buffer) for buffer in buffers(A))
