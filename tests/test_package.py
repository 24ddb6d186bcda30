import ast
import inspect
import operator
import re
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import spx

from support import run_python

LAYERS = [
    {"_effects", "_kernels", "_config"},
    {"_ops"},
    {"_arrays"},
    {"_api"},
    {"linalg", "csgraph"},
    {"autodiff", "interop", "_accelerate"},
]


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


def imports_in(source, module, package):
    """The absolute name of all that some Python source imports. "?" stands for a part that is not written out."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            known = {"{__name__}": module, "{__package__}": package}
            parts = getattr(node.args[0], "values", node.args[:1])
            texts = [
                part.value if isinstance(part, ast.Constant) else known.get(ast.unparse(part), "?") for part in parts
            ]
            yield resolve_name("".join(texts), package)


def layer_of(name):
    """The public names of `spx` itself count as the top layer."""
    return next((k for k, layer in enumerate(LAYERS) if [*name.split("."), ""][1] in layer), len(LAYERS) - 1)


def upward_imports(source, module, package):
    """A name that is worked out as the program runs may be anything.

    Two places below the top need one: the kernels load their builds by name, and a pickle names the class to find.
    """
    for name in imports_in(source, module, package):
        unknown = (
            name.startswith("?") and layer_of(module) not in (0, len(LAYERS) - 1) and module != "spx._arrays.layout"
        )
        if unknown or (name.partition(".")[0] == "spx" and layer_of(name) > layer_of(module)):
            yield name


def test_imports_point_one_way():
    package, found = Path(spx.__file__).parent, {}
    for path in package.glob("*/**/*.*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            parts, source = ("spx", *path.relative_to(package).with_suffix("").parts), path.read_text(encoding="utf-8")
            module = ".".join(parts).removesuffix(".__init__")
            assert any(parts[1] in layer for layer in LAYERS), f"{module} is in no layer"
            if path.suffix != ".py":  # Cython, as the Python that imports the same modules
                origins = re.findall(r"^ *from (\S+) c?import", source, re.MULTILINE)
                source = "\n".join(f"from {origin} import _" for origin in origins)
            found |= dict.fromkeys(upward_imports(source, module, ".".join(parts[:-1])), module)
    assert not found


@pytest.mark.parametrize(
    "source",
    [
        "from ..._api import io",
        "from ... import linalg",
        "import spx",
        "def f():\n    import spx.autodiff.jax",
        "import_module('spx.interop.dask')",
        "importlib.import_module('...csgraph', __package__)",
        "import_module(f'spx.{name}')",
        "__import__(name)",
    ],
)
def test_the_test_of_layers_sees_every_kind_of_import(source):
    assert list(upward_imports(source, "spx._arrays.mixins.operators", "spx._arrays.mixins"))


def is_ours(value):
    """Some public names are scipy's own objects, which spx does not document again."""
    return value.__module__.partition(".")[0] == "spx"


def public_members(cls):
    """The methods and properties of a class, but for those of a built-in base, which have no source."""
    for name in dir(cls):
        member = getattr(cls, name, None)
        is_routine = inspect.isfunction(member) or inspect.ismethod(member)
        if not name.startswith("_") and (is_routine or isinstance(member, property)):
            yield name, member


def has_source(value):
    if isinstance(value, property) and isinstance(value.fget, operator.attrgetter):  # it only reads an attribute
        return True
    try:
        return bool(inspect.getsource(value.fget if isinstance(value, property) else value))
    except (OSError, TypeError):
        return False


@pytest.mark.parametrize("module", ["spx", "spx.linalg", "spx.csgraph"])
def test_public_names_have_docstrings_examples_and_source(module):
    """test_docs.py runs the examples."""
    module, lacking = import_module(module), []
    for name in module.__all__:
        value = getattr(module, name)
        assert inspect.getdoc(value), name
        if not is_ours(value):
            continue
        if not has_source(value):
            lacking.append(f"{name}: source")
        if ">>>" not in inspect.getdoc(value):
            lacking.append(f"{name}: example")
        for key, member in public_members(value) if isinstance(value, type) else ():
            if not inspect.getdoc(member):
                lacking.append(f"{name}.{key}: docstring")
            if not has_source(member):
                lacking.append(f"{name}.{key}: source")
    assert not lacking
