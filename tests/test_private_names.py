"""The private names of other libraries: each library's are in one file, and one that has gone is named."""

import re
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import spx
from spx._accelerate.routes import METHODS
from spx._arrays import scipy_internals

PACKAGE = Path(spx.__file__).parent
PLACES = {
    "scipy": "_arrays/scipy_internals.py",
    "torch": "autodiff/_torch_internals.py",
    "dask": "interop/dask.py",
    "anndata": "interop/anndata.py",
}
NAMESAKES = {"_comparison"}  # spx's own, which override nothing that it relies on


def sources(folder=""):
    return {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in (PACKAGE / folder).rglob("*.py")}


@pytest.mark.parametrize("library", PLACES)
def test_a_librarys_private_modules_are_named_in_one_file(library):
    private = re.compile(rf"^(?!.*<class).*(?<![.\w]){library}(\.\w+)*(\.| import (.*, )?)_[A-Za-z]", re.MULTILINE)
    naming = {file for file, text in sources().items() if library in text and private.search(text)}
    assert naming | {PLACES[library]} == {PLACES[library]}
    assert private.search(f"from {library}.public import one, _two") and private.search(f"x = {library}._C.y")


def test_the_list_of_scipys_attributes_is_whole():
    theirs = {name for format in scipy_internals.ATTRIBUTES for name in dir(getattr(scipy.sparse, f"{format}_array"))}
    listed = {name for names in scipy_internals.ATTRIBUTES.values() for name in names} | set(METHODS) | NAMESAKES
    for file, text in (sources("_arrays") | sources("_accelerate")).items():
        unlisted = set(re.findall(r"[.\"](_[a-z]\w*)", text)) & theirs - listed
        assert not unlisted, f"{file} uses scipy's {unlisted}"


def test_scipy_still_has_what_spx_leans_on():
    assert not list(scipy_internals.missing_attributes())
    for name in scipy_internals.HOMES:
        assert callable(getattr(scipy_internals, name))


def test_what_scipy_has_dropped_is_named(monkeypatch):
    monkeypatch.delattr("scipy.sparse.linalg._dsolve._superlu.gstrf")
    with pytest.raises(ImportError, match=r"has no scipy\.sparse\.linalg\._dsolve\._superlu\.gstrf"):
        _ = scipy_internals.gstrf
    monkeypatch.delattr("scipy.sparse._base._spbase._real")
    assert "dok_array._real" in scipy_internals.missing_attributes()


def test_what_torch_has_dropped_is_named(monkeypatch):
    torch = pytest.importorskip("torch")
    internals = import_module("spx.autodiff._torch_internals")  # it fails if a name has gone
    monkeypatch.delattr(torch.autograd.forward_ad, "_current_level")
    monkeypatch.delitem(sys.modules, internals.__name__)
    with pytest.raises(ImportError, match=r"cannot be used with torch.*_current_level"):
        import_module(internals.__name__)


def test_what_anndata_has_dropped_is_named(monkeypatch):
    """test_dask.py has the same for Dask."""
    pytest.importorskip("anndata")
    monkeypatch.delattr("anndata._io.specs.registry._REGISTRY")
    monkeypatch.delitem(sys.modules, "spx.interop.anndata")
    with pytest.warns(RuntimeWarning, match="_REGISTRY"):
        spx.interop._adapt("anndata")


def deprecations(cls):
    with warnings.catch_warnings(record=True, action="always") as caught:
        cls(np.eye(2))
    return [(warning.category, str(warning.message).partition(".")[0], warning.filename) for warning in caught]


@pytest.mark.skipif(not hasattr(spx, "csr_matrix"), reason="needs the matrix classes")
@pytest.mark.parametrize("format", scipy_internals.ATTRIBUTES)
def test_a_matrix_class_warns_if_scipys_does(format):
    theirs = getattr(scipy.sparse, f"{format}_matrix")
    expected = deprecations(theirs)[:1]  # scipy may warn again, of the matrices that it makes on the way
    assert bool(expected) == scipy_internals.MATRICES_WARN
    assert deprecations(getattr(spx, f"{format}_matrix"))[:1] == expected
    with spx.accelerate() as acceleration:
        assert acceleration.active and deprecations(theirs)[:1] == expected
