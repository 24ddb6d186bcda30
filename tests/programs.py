"""Random short programs, run step by step on scipy and on a rival, with everything observable compared after each.

A step is a line of Python. `A` and `B` are arrays that the program has made, `X` is a dense array of A's shape,
`x` and `y` are vectors as long as its rows and its columns, and `sp` is the library.
"""

import contextlib
import copy
import functools
import itertools
import pickle
import warnings

import numpy as np
import scipy.sparse

FORMATS = ["csr", "csc", "coo", "csr", "csc", "coo", "bsr", "dia", "dok", "lil"]
KINDS = ["array", "matrix"] if hasattr(scipy.sparse, "csr_matrix") else ["array"]
SCIPYS_ATTRIBUTES = {"_shape", "maxprint", "data", "indices", "indptr", "coords", "offsets", "rows", "_dict", "dtype"}
SCIPYS_ATTRIBUTES |= {"has_canonical_format", "_has_canonical_format", "_has_sorted_indices"}

READS = """
A.T; A.transpose(copy=True); A.copy(); copy.copy(A); copy.deepcopy(A); pickle.loads(pickle.dumps(A)); A.conj()
A.conjugate(copy=False); A.real; A.imag; -A; abs(A); round(A); A.sign(); A.ceil(); np.abs(A); np.rint(A); A.power(2)
A.power(2, dtype=float); A * 2; 2.5 * A; A * 1j; A * np.float32(2); A * np.array(2); A / 2; A + 0; 0 - A; A.dot(3)
np.float64(2) * A; np.negative(A); np.multiply(A, 2); A.multiply(np.array([[2]]))
A.multiply(2); A.multiply(X); A.multiply(x); A.multiply(y[:, None]); A.multiply(x[None])
A / (X * 0 + 2); A / (y[:, None] * 0 + 4); A + X; X + A; A - X; X - A; A + x; A.maximum(X); A.minimum(0); A.maximum(0)
A.maximum(1); A.minimum(-1); A > 1; A < 0; A == 2; A != 0; A == 0; A >= 0; A < 2; A == X; X < A
A + X.T.copy().T; A @ X.T.copy(); A - X.T.copy().T; A == np.asmatrix(X)
A @ x; y @ A; A @ X.T; X.T @ A; A.dot(x); A @ np.asmatrix(X).T; np.asmatrix(X).T @ A; A @ x.tolist(); A @ x[:, None]
A.astype(float); A.astype(np.float32); A.astype(complex); A.astype(A.dtype); A.astype(A.dtype, copy=False)
A.astype(float, copy=False); A.toarray(); A.todense(); A.toarray(order="F"); A.diagonal(); A.diagonal(1); A.trace()
A.tocsr(); A.tocsc(); A.tocoo(); A.tobsr(); A.todia(); A.todok(); A.tolil(); A.tobsr((1, 1), copy=False)
A.tocsr(copy=True); A.tocsc(copy=True); A.tocoo(copy=True); A.tocoo(copy=False); A.asformat("coo"); A.asformat("bsr")
A.tobsr((2, 2)); A.asformat("csr", copy=True)
A.sorted_indices(); A.reshape(A.shape); A.reshape(A.shape, copy=True); A.reshape(2, -1)
A.reshape(-1, 1, order="F"); A.reshape(1, -1, copy=True); A.reshape(-1); A.reshape(2, 1, -1); A.nonzero(); A.nnz; A.size
A.sum(); A.sum(0); A.sum(axis=1); A.sum(-1); A.sum(dtype=complex); A.sum(0, dtype=complex); A.sum(1, dtype=complex)
A.mean(); A.mean(0); A.mean(-1); np.sum(A); np.mean(A, axis=0); A.max(); A.min(0); A.max(axis=1); A.nanmax()
A.nanmin(-1)
A.max(axis=0, explicit=True); np.max(A); A.argmax(); A.argmin(0); A.argmax(axis=-1); A.count_nonzero()
A.count_nonzero(axis=0); A.count_nonzero(axis=1); A.getnnz(0); A.getnnz(1); A.getH()
A.asfptype(); A.has_sorted_indices; str(A); repr(A); list(A); A[1]; A[-1, :]; A[:, 1]; A[1, 1]; A[:]; A[:, :]; A[...]
A[1:]; A[:, 1:]; A[::2]; A[::-1]; A[:, ::-1]; A[1:, ::2]; A[1, ::-1]; A[1, 1:]; A[::2, 1]; A[[1, 0, 1]]; A[:, [1, 0]]
A[[1, 0], 1:]; A[[1, 0], ::-1]; A[1:, [1, 0]]; A[1, [1, 0]]; A[[1, 0], 1]; A[[0, 1], [1, 0]]; A[[[1], [0]], [1, 0]]
A[[[0, 1]], [[1, 1]]]; A[y > 0]; A[:, x > 0]; A[X > 0]; A[A > 0]; A[[]]; A[:, []]; A[[], []]; A[None, 1]; A[0:0]
type(A)(A); type(A)(A, copy=True); type(A)(A, dtype=complex); sp.csr_array(A); sp.csr_matrix(A); sp.csc_array(A)
sp.coo_array(A); sp.coo_matrix(A); sp.coo_array(A, copy=True); sp.csr_array(A, dtype=complex); sp.lil_array(A)
sp.coo_array(A, dtype=complex); sp.bsr_array(A); sp.dia_matrix(A); sp.dok_array(A); sp.csr_matrix(A, copy=True)
type(A)(X); type(A)(X, dtype=complex); type(A)(X.tolist()); type(A)(A.shape); type(A)(A.shape, dtype=int)
type(A)((A.data, A.indices, A.indptr), shape=A.shape); type(A)((A.data, A.indices, A.indptr), A.shape, copy=True)
type(A)((A.data, A.coords), shape=A.shape); sp.csr_array((A.data, A.coords), shape=A.shape)
sp.csc_matrix((A.data, A.coords)); sp.tril(A); sp.triu(A, 1, format="csr"); sp.tril(A, format="csc"); sp.find(A)
sp.hstack([A]); sp.vstack([A]); sp.hstack([A, B]); sp.vstack([A, B]); sp.hstack([A, X]); sp.vstack([A, B], format="csr")
sp.hstack([A, B], format="csc"); sp.vstack([A, B], dtype=complex); sp.bmat([[A, None], [B, A]])
sp.block_array([[A, B], [B, A]], format="csr"); sp.block_diag([A, B]); sp.block_diag([A, X]); sp.kron(A, B)
sp.block_diag([A, B], format="csr"); sp.kron(A, B, format="csr"); sp.kron(A, X); sp.kron(X, A, format="coo")
sp.kronsum(A, B); sp.permute_dims(A, copy=True); sp.swapaxes(A, 0, -1); sp.expand_dims(A, axis=1)
"""
# scipy leaves the order of these results to chance.
UNORDERED = """
A + B; A - B; A.multiply(B); A.maximum(B); A.minimum(B); A != B; A < B; A >= B; A == B; A @ B.T; A.T @ B; A * B; A ** 2
A.multiply(B[[0]]); A.multiply(B[:, [1]]); sum([A, B])
A.getrow(1); A.getcol(-1); A @ sp.diags_array(x * 1.0); sp.diags(y * 1.0) @ A
"""
WRITES = """
A.data *= 2; A.data[:] = A.data[::-1].copy(); A.data[::2] = 0; A.data = A.data + 1; A *= 2; A /= 2; A += B; A -= B
A.sort_indices(); A.sum_duplicates(); A.eliminate_zeros(); A.prune()
A[1, 1] = 3; A[0, 1] = 0; A[[0, 1], [1, 0]] = [4, 0]; A[1] = x * 0 + 2; A[:, 1] = 3; A[:2, :2] = B[:2, :2]; A[y > 0] = 1
A[X > 0] = 5; A.setdiag(3); A.setdiag([0, 2], 1); A.resize(2, 2); A.resize(6, 6); A.shape = A.shape[::-1]
X *= A; X += A * 0.5; X = X.astype(np.int8); X -= A
"""


def _lines(text):
    return [line.strip() for row in text.strip().splitlines() for line in row.split(";")]


READS, UNORDERED, WRITES = _lines(READS), _lines(UNORDERED), _lines(WRITES)
# Where cells are added to an unsorted array, their places are scipy's accident too.
INSERTS = [line for line in WRITES if line.startswith(("A[", "A.setdiag", "A +=", "A -=", "A.shape"))]


class Difference(AssertionError):
    pass


def make(sp, seed, shape):
    """A seeded array of any format and kind, perhaps unsorted, with duplicates and stored zeros."""
    rng = np.random.default_rng(seed)
    format, kind, dtype = (str(rng.choice(options)) for options in (FORMATS, KINDS, list("dddflD?")))
    cells = np.flatnonzero(rng.random(np.prod(shape)) < rng.choice([0.5, 0.5, 0.9, 0]))
    if dtype != "?" and rng.random() < 0.3:  # scipy casts duplicates before it adds them, which is wrong for bools
        cells = np.sort(np.r_[cells, cells[::3]])
    if rng.random() < 0.6:
        rng.shuffle(cells)
    index_dtype = rng.choice([np.int32, np.int32, np.int64])
    coords = [indices.astype(index_dtype) for indices in np.unravel_index(cells, shape)]
    data, cls = rng.integers(-2, 5, len(cells)).astype(dtype), getattr(sp, f"{format}_{kind}")
    if format not in ("csr", "csc", "bsr"):
        return cls(getattr(sp, f"coo_{kind}")((data, coords), shape=shape))
    major = int(format == "csc")
    order = np.argsort(coords[major], kind="stable")
    indptr = np.searchsorted(coords[major][order], np.arange(shape[major] + 1)).astype(index_dtype)
    data = data[order].reshape(-1, 1, 1) if format == "bsr" else data[order]
    return cls((data, coords[1 - major][order], indptr), shape=shape)


def buffers(A):
    if A.format == "dok":
        return {"items": sorted((np.ravel(key).tolist(), complex(value)) for key, value in A.items())}
    if A.format == "lil":
        return {"rows": A.rows.tolist(), "data": A.data.tolist()}
    if A.format == "dia":  # without the padding, which means nothing
        rows = np.arange(A.data.shape[1]) - A.offsets[:, None]
        return {"data": np.where((rows >= 0) & (rows < A.shape[0]), A.data, 0).tolist(), "offsets": A.offsets.tolist()}
    names = [name for name in ("data", "indices", "indptr", "coords") if hasattr(A, name)]
    return {name: np.asarray(getattr(A, name)).tolist() for name in names}


def elements(A):
    """The dense array, found in a way that cannot disturb A."""
    twin = copy.deepcopy(A)
    return (twin.to_scipy() if hasattr(twin, "to_scipy") else twin).toarray()


def observe(value):
    """Everything that a program can see of a value, without changing it."""
    if isinstance(value, tuple | list):
        return {f"{k}: {name}": seen for k, item in enumerate(value) for name, seen in observe(item).items()}
    if not scipy.sparse.issparse(value):
        dense = np.asarray(value)
        kind = type(value).__name__ if dense.ndim else "scalar"
        layout = dense.flags.c_contiguous, dense.flags.f_contiguous
        rounded = dense.round(4) if dense.dtype.kind in "fc" else dense
        return {
            "type": kind,
            "dtype": dense.dtype,
            "shape": dense.shape,
            "elements": rounded.tolist(),
            "layout": layout,
        }
    seen = {"type": type(value).__name__, "dtype": value.dtype, "shape": value.shape}
    seen |= {"elements": elements(value).tolist()} | buffers(value)
    if type(value).__module__.startswith("scipy"):
        assert vars(value).keys() <= SCIPYS_ATTRIBUTES, vars(value)
    if value.format == "coo":
        seen |= {"flag": value.has_canonical_format, "index dtype": value.coords[0].dtype}
    elif hasattr(value, "indices"):
        seen["index dtype"] = value.indices.dtype
    return seen


def sharing(values):
    """Which pairs of values are one object, or would see each other's edits."""

    def shared(first, second):
        if first is second:
            return "same"
        if not (scipy.sparse.issparse(first) and scipy.sparse.issparse(second)):
            first, second = (x.data if scipy.sparse.issparse(x) and x.format != "dok" else x for x in (first, second))
            return isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and np.shares_memory(first, second)
        if "dok" in (first.format, second.format):
            return first.format == second.format and first._dict is second._dict
        return np.shares_memory(first.data, second.data)

    return {(i, j): shared(values[i], values[j]) for i, j in itertools.combinations(range(len(values)), 2)}


def _memory(A):
    names = [name for name in ("data", "indices", "indptr", "coords") if hasattr(A, name)]
    return [buffer for name in names for buffer in (A.coords if name == "coords" else [getattr(A, name)])]


def _overlap(A, B):
    return any(np.shares_memory(first, second) for first in _memory(A) for second in _memory(B))


def _in_order(value):
    """A result whose order was arbitrary, sorted."""
    if not scipy.sparse.issparse(value) or value.format in ("dia", "dok", "lil"):
        return value
    value = value.copy()
    value.sum_duplicates()
    return value


class Side:
    """One library's run of a program. `context` is entered around each of its steps."""

    def __init__(self, sp, context=contextlib.nullcontext):
        self.sp, self.context, self.arrays = sp, context, []

    def add(self, seed, shape):
        with self.context():
            self.arrays.append(make(self.sp, seed, shape))

    def step(self, line, first, second, dense):
        A = self.arrays[first]
        names = {"A": A, "B": self.arrays[second], "sp": self.sp, "np": np, "copy": copy, "pickle": pickle}
        names |= {
            "X": dense.copy(),
            "x": dense.reshape(-1, dense.shape[-1])[0],
            "y": dense.reshape(len(dense), -1)[:, 0],
        }
        alias = names["X"]
        with self.context():
            if line not in WRITES:
                return eval(line, names)
            exec(line, names)
        if line.startswith("X"):  # spx adds in place where the sum fits, which an alias of X would see
            return names["X"], alias if "*=" in line else None
        return names["A"]


def run(seed, rival, excuse, steps=6):
    """Run one program on scipy and on a `Side`. `excuse` says whether a difference in a named thing is a listed one."""
    rng, sides = np.random.default_rng(seed), (Side(scipy.sparse), rival)
    shape, history = [(4, 4), (4, 6), (2, 4)][seed % 3], []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for side, k in itertools.product(sides, range(2)):
            side.add([seed, k], shape)
        for _ in range(steps):
            group = [READS, READS, READS, UNORDERED, WRITES, WRITES][rng.integers(6)]
            line, (first, second) = str(rng.choice(group)), rng.integers(len(rival.arrays), size=2)
            first = len(rival.arrays) - 1 if rng.random() < 0.4 else first
            A, B = sides[0].arrays[first], sides[0].arrays[second]
            if A.format == "lil" and "A.data" in line:  # that is a list of lists
                continue
            history.append(f"{line}  # A: {first}, {type(A).__name__} {A.dtype}; B: {second}, {type(B).__name__}")
            try:
                if not _step(sides, line, first, second, rng.integers(-2, 4, A.shape), excuse):
                    return
            except Difference as difference:
                raise Difference("\n".join([f"program {seed}:", *history, str(difference)])) from None


def _step(sides, line, first, second, dense, excuse):
    """Run and compare one line. Returns whether the program can go on."""
    reference, rival = sides
    A, B = reference.arrays[first], reference.arrays[second]
    excuse = functools.partial(excuse, line, A, B)
    before = [observe(array) for array in reference.arrays]
    relatives = [k for k, other in enumerate(reference.arrays) if other is not A and _overlap(A, other)]
    was_sorted = all(buffers(_in_order(X)) == buffers(X) for X in (A, B))
    try:
        expected = reference.step(line, first, second, dense)
        assert not scipy.sparse.isspmatrix(expected) or expected.ndim == 2
        observe(expected)
    except Exception:  # spx may accept what scipy refuses
        return before == [observe(array) for array in reference.arrays]
    try:
        found = rival.step(line, first, second, dense)
    except Exception as error:
        if excuse("error", {}, {}):
            return False
        raise Difference(f"error: {error!r}") from None
    after = observe(A)
    # scipy sorts, merges and prunes in place, which reorders or ruins the arrays that share those buffers.
    if relatives and any(before[first].get(name) != after.get(name) for name in ("indices", "indptr", "shape")):
        return False
    if line in INSERTS and not was_sorted:
        _compare(excuse, "result", elements(expected), elements(found))
        return False
    if line in UNORDERED:
        expected, found = _in_order(expected), _in_order(found)
    if not _compare(excuse, "result", expected, found):
        return False
    for k, pair in enumerate(zip(reference.arrays, rival.arrays, strict=True)):
        if not _compare(excuse, "operand" if k == first else "bystander", *pair):
            return False
    shared = sharing([*reference.arrays, expected]), sharing([*rival.arrays, found])
    if shared[0] != shared[1]:
        if excuse("sharing", {}, {}):
            return False
        raise Difference(f"sharing: {[(pair, how) for pair, how in shared[0].items() if how != shared[1][pair]]}")
    if scipy.sparse.issparse(expected) and 0 not in expected.shape and expected is not A:
        reference.arrays.append(expected)
        rival.arrays.append(found)
    return True


def _compare(excuse, role, expected, found):
    expected, found = observe(expected), observe(found)
    for name in [*expected, *found]:
        if str(expected.get(name)) != str(found.get(name)) and expected.get(name) != found.get(name):
            if excuse(name.rpartition(": ")[2], expected, found):
                return False
            raise Difference(f"{role} {name}:\nscipy: {expected.get(name)}\nrival: {found.get(name)}")
    return True
