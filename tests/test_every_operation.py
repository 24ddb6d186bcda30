"""Claims that hold for every operation, in every format."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import spx

from operations import applicable
from support import FORMATS, buffers, check, meaning, messy, threaded

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]


def as_dense(result):
    return meaning(result) if spx.issparse(result) else result


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_results_are_like_scipys(format, dtype, kind):
    A = getattr(spx, f"{format}_{kind}")(messy(format, dtype))
    A.sum_duplicates()
    for name, operation in applicable(A, beyond_scipy=False).items():
        ours, theirs = operation(spx, A), operation(scipy.sparse, A.to_scipy(copy=True))
        assert (name, type(ours).__name__) == (name, type(theirs).__name__) or np.ndim(ours) == 0
        if spx.issparse(theirs):
            widened = format == "coo" and name.endswith("= c")  # by scipy's assignment, needlessly
            assert (name, buffers(ours)[1].dtype) == (name, buffers(theirs)[1].dtype) or widened
            theirs = theirs.toarray()
        check(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", FORMATS)
def test_scipys_compiled_routines_are_never_called(format, kind, monkeypatch):
    def refuse(*args):
        raise AssertionError("scipy's compiled code was called")

    compiled = {id(value) for value in vars(scipy.sparse._sparsetools).values() if callable(value)}
    for module in [module for name, module in sys.modules.items() if name.startswith("scipy.sparse._")]:
        for name in [name for name, value in vars(module).items() if id(value) in compiled]:
            monkeypatch.setattr(module, name, refuse)
    A = getattr(spx, f"{format}_{kind}")(messy(format))
    with pytest.raises(AssertionError, match="compiled"):
        A.to_scipy() @ np.ones(6)
    for operation in applicable(A).values():
        operation(spx, A)


class Tagged:
    tag = None

    def __sparse_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


class TaggedCSR(Tagged, spx.csr_array): ...


class TaggedCSC(Tagged, spx.csc_array, sibling=TaggedCSR): ...


class TaggedCOO(Tagged, spx.coo_array, sibling=TaggedCSR): ...


@pytest.mark.parametrize("cls", [TaggedCSR, TaggedCSC, TaggedCOO])
def test_a_subclass_and_its_attribute_survive(cls):
    A = cls(messy("coo"))
    A.tag = "kept"
    for name, operation in applicable(A).items():
        if spx.issparse(result := operation(spx, A)) and not name.startswith("from "):
            assert (name, isinstance(result, Tagged), result.tag) == (name, True, "kept")


def test_a_subclass_without_siblings_keeps_its_own_format():
    class Lonely(spx.csr_array): ...

    A = Lonely(np.eye(2))
    assert (type(A + A), type(A.T), type(spx.csr_array(A).T.T)) == (Lonely, spx.csc_array, spx.csr_array)
    with pytest.raises(TypeError, match="sibling"):
        type("Odd", (spx.csc_array,), {}, sibling=spx.csr_array)


@pytest.mark.parametrize("format", FORMATS)
def test_eight_threads_read_one_array(format):
    A = messy(format, n=20, count=300)
    calls = list(applicable(A).values())
    expected = [as_dense(operation(spx, A)) for operation in calls]
    with threaded(2), ThreadPoolExecutor(8) as pool:
        for result, wanted in zip(pool.map(lambda f: f(spx, A), calls * 4), expected * 4, strict=True):
            check(result, wanted, rtol=1e-12)
