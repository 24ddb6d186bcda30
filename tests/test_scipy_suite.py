import re

import pytest

from support import ROOT, run_python


@pytest.mark.parametrize("count", [1, 3])
def test_scipys_own_tests_pass(count):
    output = run_python(ROOT / "tests" / "scipy_suite.py", count).stdout
    assert int(re.search(r"(\d+) passed", output)[1]) > 4000
