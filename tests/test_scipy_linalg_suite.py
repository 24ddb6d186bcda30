"""scipy's own tests of linalg, in pieces that pytest-xdist can spread."""

import re

import pytest

from support import ROOT, run_python

# What is left out tests only scipy's own code, or compares arrays with pydata's.
PIECES = {
    "_isolve/tests/test_*.py": (850, ""),
    "_eigen/**/test_*.py": (1200, "not propack and not b_orthonormalize"),
    "_dsolve/tests/test_*.py": (50, ""),
    "tests/test_*.py": (300, "not Algorithm_2_2 and not (pydata and _array)"),
}


@pytest.mark.parametrize("files", PIECES)
def test_scipys_own_tests_of_linalg_pass(files):
    least, chosen = PIECES[files]
    output = run_python(ROOT / "tests" / "scipy_linalg_suite.py", files, "-k", chosen, OPENBLAS_NUM_THREADS="1").stdout
    assert int(re.search(r"(\d+) passed", output)[1]) > least
