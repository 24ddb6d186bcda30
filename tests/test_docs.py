import doctest
import re

import pytest

from support import ROOT

PAGES = [path for path in (ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))) if ">>>" in path.read_text()]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_examples(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = path.read_text()
    for module in re.findall(r">>> import (torch|jax|dask|anndata)", text):
        pytest.importorskip(module)
    examples = doctest.DocTestParser().get_doctest(text.replace("```", "\n"), {}, path.name, str(path), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0
