"""The type hints: that they accept right programs, catch mistakes, and tell the truth."""

import ast
import importlib
import inspect
import runpy
import typing
from collections import defaultdict

import numpy as np
import pytest

import spx

from support import ROOT, run_python

TYPED = ROOT / "tests" / "typed"
STUBS = ROOT / "spx" / "_stubs"
CLASSES = [getattr(spx, name) for name in spx.__all__ if name[3:] in ("_array", "_matrix") and name != "eye_array"]
pytestmark = [
    pytest.mark.skipif(not STUBS.exists() or not hasattr(spx, "csr_matrix"), reason="needs the source, and matrices"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


def every_public_name():
    """A program that mentions each public name, and each attribute that spx adds to a class of scipy's."""
    lines = ["import spx"]
    for module in spx, spx.linalg, spx.csgraph, spx.autodiff:
        lines += [f"{module.__name__}.{name}" for name in module.__all__]
    for cls in CLASSES:
        added = set(dir(cls)) - set(dir(cls((1, 1)).to_scipy()))
        lines += [f"spx.{cls.__name__}((1, 1)).{name}" for name in sorted(added) if not name.startswith("_")]
    return "\n".join(lines)


def test_mypy_accepts_the_programs_and_catches_their_mistakes(tmp_path):
    pytest.importorskip("mypy")
    pytest.importorskip("optype", reason="needs scipy-stubs")
    (tmp_path / "on_scipy.py").write_text((TYPED / "drop_in.py").read_text().replace("spx", "scipy.sparse"))
    (tmp_path / "names.py").write_text(every_public_name())
    options = "--config-file=", "--strict", "--allow-any-generics", "--no-warn-return-any", "--follow-imports=silent"
    programs = *TYPED.glob("*.py"), *tmp_path.glob("*.py")
    run_python("-m", "mypy", *options, f"--cache-dir={tmp_path / 'cache'}", *programs, MYPYPATH=str(ROOT))


def test_the_programs_run():
    assert len(runpy.run_path(TYPED / "drop_in.py")["main"]()) == 5


def test_the_types_of_results_are_true(monkeypatch):
    def assert_type(value, claim):
        cls, arguments = typing.get_origin(claim) or claim, typing.get_args(claim)
        cls = typing.get_origin(getattr(cls, "__value__", cls)) or cls  # NumPy 2.5's NDArray is a type alias
        assert type(value) is cls
        elements = [(*typing.get_args(argument), argument)[0] for argument in arguments]
        assert all(value.dtype == element for element in elements if element in np.ScalarType and element is not int)
        return value

    monkeypatch.setattr(typing, "assert_type", assert_type)
    runpy.run_path(TYPED / "results.py")


def test_the_generated_stubs_are_up_to_date():
    for path, text in runpy.run_path(ROOT / "tools" / "write_stubs.py")["texts"]().items():
        assert path.read_text() == text, "run python tools/write_stubs.py"


@pytest.mark.parametrize("path", sorted((ROOT / "spx").glob("**/__init__.pyi")), ids=lambda path: path.parent.name)
def test_a_stub_exports_what_its_package_does(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Assign) and node.targets[0].id == "__all__":
            package = importlib.import_module(".".join(path.parent.relative_to(ROOT).parts))
            assert set(ast.literal_eval(node.value)) == set(package.__all__)


def keywords_in(body):
    """The names that each function of a stub's module or class takes as keywords, in any of its overloads."""
    found = defaultdict(set)
    for node in body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] |= {parameter.arg for parameter in node.args.args + node.args.kwonlyargs} - {"self"}
            if node.args.kwarg:
                found[node.name] |= {"keepdims", "exclude"}
                found[node.name] |= {"accumulate"} if "Summing" in ast.unparse(node.args.kwarg) else set()
        elif isinstance(node, ast.Assign) and getattr(node.value, "id", None) in found:
            found[node.targets[0].id] = found[node.value.id]
    return found


def keywords_of(function):
    """None if it takes any."""
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)} - {"self"}


def read(name):
    return ast.parse((STUBS / f"{name}.pyi").read_text()).body


@pytest.mark.parametrize(
    ("stub", "module"),
    [("functions", "spx"), ("analysis", "spx"), ("solvers", "spx.linalg"), ("graphs", "spx.csgraph")],
)
def test_functions_take_the_keywords_of_their_stubs(stub, module):
    for name, keywords in keywords_in(read(stub)).items():
        assert (name, keywords) == (name, keywords_of(getattr(importlib.import_module(module), name)))


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_methods_exist_and_take_the_keywords_of_their_stubs(cls):
    stubs = {node.name: node for node in read("methods") + read("classes") if isinstance(node, ast.ClassDef)}

    def methods(name):
        bases = [ast.unparse(getattr(base, "value", base)) for base in stubs[name].bases]
        inherited = {key: value for base in bases[::-1] if base in stubs for key, value in methods(base).items()}
        return inherited | keywords_in(stubs[name].body)

    for name, keywords in methods(cls.__name__).items():
        member = getattr(cls, name)
        if callable(member) and (name == "__init__" or not name.startswith("__")):
            assert (name, keywords_of(member)) in [(name, keywords), (name, None)]
