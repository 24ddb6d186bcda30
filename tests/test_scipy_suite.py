import re

import pytest

from support import ROOT, run_python

# In pieces that pytest-xdist can spread. Threads are forced on where that reaches most kernels for the least time.
PIECES = {
    "serial, compressed": (1, "CSR or CSC"),
    "serial, the rest": (1, "not (CSR or CSC)"),
    "threaded": (2, "NonCanonical and not (Matrix or BSR) or test_construct or test_coo or Arithmetic"),
}


@pytest.mark.parametrize("piece", PIECES)
def test_scipys_own_tests_pass(piece):
    threads, chosen = PIECES[piece]
    output = run_python(ROOT / "tests" / "scipy_suite.py", threads, "-k", chosen).stdout
    assert int(re.search(r"(\d+) passed", output)[1]) > 500
