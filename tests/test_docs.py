"""The examples in the manual and in the docstrings."""

import ast
import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import spx

from support import ROOT

PAGES = [path for path in (ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))) if ">>>" in path.read_text()]
PACKAGE = Path(spx.__file__).parent
OPTIONAL = r">>> (?:import|from) .*?\b(torch|jax|dask|anndata|cupy)\b"


def written_docstrings():
    """Those in the source, private ones too. No module is imported for this, since some need optional libraries."""
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and (text := ast.get_docstring(node)):
                yield f"{path.stem}.{getattr(node, 'name', '')}", text


def public_docstrings():
    """Those that `help` shows, of which some are put together on import. scipy's own are left out."""
    for module in map(importlib.import_module, ["spx", "spx.linalg", "spx.csgraph", "spx.autodiff"]):
        for name in module.__all__:
            value = getattr(module, name)
            members = inspect.getmembers_static(value) if isinstance(value, type) else []
            for label, member in [(name, value), *((f"{name}.{key}", member) for key, member in members)]:
                if isinstance(member.__doc__, str) and "spx" in member.__doc__:
                    yield label, inspect.cleandoc(member.__doc__)


DOCSTRINGS = {text: name for name, text in [*written_docstrings(), *public_docstrings()] if ">>>" in text}


def run_examples(text, name, names):
    for module in re.findall(OPTIONAL, text):
        pytest.importorskip(module)
    examples = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_of_a_page(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(path.read_text().replace("```", "\n"), path.name, {})


@pytest.mark.parametrize("text", DOCSTRINGS, ids=DOCSTRINGS.values())
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # scipy's, of the matrix classes
def test_the_examples_of_a_docstring(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(text, DOCSTRINGS[text], {"np": np, "spx": spx})
