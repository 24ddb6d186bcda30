"""A quick slice of scipy's and scikit-learn's own tests under the accelerator. `make test-clients` runs the rest."""

import pytest

from client_suites import NOT_SLOW, SPARSE, Suite, verdicts_of

SLICES = {
    # Unsorted and duplicated arrays, and the matrix classes, are where the two libraries are likeliest to part.
    "scipy": Suite(
        "scipy",
        ("sparse/tests/test_base.py", "sparse/tests/test_construct.py", "sparse/csgraph/tests/test_traversal.py"),
        (*NOT_SLOW, "-k", "TestCSRNonCanonical or TestCOONonCanonical or TestCSCMatrix or not test_base"),
    ),
    # These edit buffers in place, and rely on which results share them and on what a read does to their order.
    "sklearn": Suite(
        "sklearn",
        (
            "utils/tests/test_sparsefuncs.py",
            "utils/tests/test_validation.py",
            "preprocessing/tests/test_data.py",
            "feature_extraction/tests/test_text.py",
        ),
        ("-k", f"{SPARSE} or tfidf"),
    ),
}


@pytest.mark.parametrize("name", SLICES)
def test_a_slice_of_a_librarys_own_tests_passes_under_the_accelerator(name):
    pytest.importorskip(name)
    verdicts = verdicts_of(SLICES[name])
    assert [test for test, verdict in verdicts.items() if verdict == "failed"] == []
    assert list(verdicts.values()).count("passed") > 300


def test_only_what_fails_on_spx_alone_counts(tmp_path):
    (tmp_path / "test_client.py").write_text(
        "import sys\n"
        "def test_right(): pass\n"
        "def test_wrong(): assert False\n"
        "def test_different(): assert 'spx' not in sys.modules\n"
    )
    assert verdicts_of(Suite("client", ("test_*.py",), locate=lambda package: tmp_path)) == {
        "test_client.py::test_right": "passed",
        "test_client.py::test_wrong": "failed without spx too",
        "test_client.py::test_different": "failed",
    }
