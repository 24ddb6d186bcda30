import ast
import inspect
import re

import pytest

import spx

from support import ROOT, run_python

LAYERS = ["_kernels", "_ops", "_arrays", "_api"]


def test_import_pulls_in_no_optional_library():
    run_python("""
        import sys, spx
        loaded = {"cupy", "torch", "jax", "sklearn", "dask", "anndata", "spx.autodiff", "scipy.sparse.linalg"}
        assert not loaded & set(sys.modules), loaded & set(sys.modules)
    """)


def test_spx_imports_once_scipy_drops_its_matrix_classes():
    run_python("""
        import scipy.sparse
        for name in scipy.sparse.__all__:
            if "matrix" in name or name in ("diags", "eye", "identity", "spdiags", "rand", "random"):
                vars(scipy.sparse).pop(name, None)
        import spx
        A = spx.eye_array(2, format="csr")
        assert spx.hstack([A, A]).sum() == 4 and not hasattr(spx, "csr_matrix")
    """)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (ROOT / "spx" / layer).rglob("*.py"):
        depth = len(path.relative_to(ROOT / "spx").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                assert (node.module or "").split(".")[0] in allowed, f"{path}:{node.lineno}"
        assert not re.search(r"^ *(from|import) spx", path.read_text(), re.MULTILINE), path


def test_public_names_have_docstrings():
    assert not [name for name in spx.__all__ if not inspect.getdoc(getattr(spx, name))]
