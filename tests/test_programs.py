"""A program that is right on scipy is right on spx: random programs, with all that they can observe compared."""

import contextlib
import os

import numpy as np
import programs
import pytest
import scipy.sparse

import spx
from spx._accelerate.wrappers import Switch

from support import threaded

PROGRAMS = int(os.environ.get("SPX_EXAMPLES", 250))


def excuse(line, A, B, name, theirs, ours):
    """The differences that doc/differences.md lists, and the places where scipy is wrong."""
    in_place = line.startswith(("A *=", "A /=", "A +=", "A -="))
    narrower = {value for key, value in ours.items() if key.endswith("index dtype")} == {np.dtype(np.int32)}
    empty = not (A.nnz and B.nnz) or any(key.endswith("data") and not value for key, value in theirs.items())
    is_line = A.ndim != 2 or 1 in A.shape
    return any([
        name == "index dtype" and (narrower or empty or line in programs.UNORDERED or in_place or "format=" in line),
        name == "layout" and line.startswith("A + ") and A.format not in ("csr", "csc"),
        name == "flag" and (empty or is_line),
        name == "dtype" and "kron" in line and empty,
        name == "dtype" and any(word in line for word in ("nonzero", "find")),  # of counts and coordinates
        name == "dtype" and A.format in ("lil", "dok") and (in_place or line == "A / 2"),
        name == "type" and theirs.get("shape") in ((0,), (1, 0)) and line.startswith("A["),  # no cell is picked
        name == "type" and line in ("A == B", "A != B") and theirs["type"] == "scalar",  # the shapes broadcast
        name == "type" and line == "np.max(A)" and A.format in ("dia", "dok", "lil"),  # scipy returns A
        name in ("data", "indices", "coords") and "dok" in (A.format, B.format),  # scipy calls its order sorted
        name == "data" and A.format == "dia" and line.startswith(("A.multiply(", "A.resize")),  # the padding
        name == "data" and A.format == "dia" and not all(-A.shape[0] < k < A.shape[1] for k in A.offsets),
        name in ("data", "type") and line in programs.UNORDERED and (A.shape != B.shape or "B[" in line),  # broadcast
        name == "type" and line == "A[[1, 0], ::-1]",  # scipy picks two cells, not two rows
        name == "error" and max(A.ndim, B.ndim) > 2 and "stack" in line,  # scipy drops an axis
        name == "elements" and line == "str(A)" and A.dtype.kind == "c",  # the sign of a zero
        name in ("type", "index dtype") and "expand_dims" in line,  # scipy gives a matrix of three axes
        # scipy's 1-D COO shares its buffers with a CSR array, which it then merges in place.
        A.ndim == 1 and A.format == "coo" and name in ("elements", "data", "coords", "error"),
        is_line and ("@" in line or line in programs.UNORDERED or in_place or "_matrix(A" in line),
    ])  # fmt: skip


@pytest.mark.parametrize("batch", range(4))
def test_random_programs_run_as_on_scipy(batch):
    with threaded(1 + batch % 2):
        for seed in range(batch * PROGRAMS, (batch + 1) * PROGRAMS):
            programs.run(seed, programs.Side(spx), excuse)


def accelerated_excuse(line, A, B, name, theirs, ours):
    """The accelerator leaves every other difference to scipy."""
    through_dok = name in ("data", "indices", "coords") and "dok" in (A.format, B.format)
    return through_dok or (name in ("index dtype", "flag", "layout") and excuse(line, A, B, name, theirs, ours))


@pytest.mark.parametrize("batch", range(2))
def test_random_programs_run_the_same_under_the_accelerator(batch, monkeypatch):
    @contextlib.contextmanager
    def switched_on():
        monkeypatch.setattr(Switch, "on", True)
        try:
            yield
        finally:
            monkeypatch.setattr(Switch, "on", False)

    with threaded(1 + batch), spx.accelerate():
        monkeypatch.setattr(Switch, "on", False)  # much quicker than patching for each step
        for seed in range(batch * PROGRAMS, (batch + 1) * PROGRAMS):
            programs.run(seed, programs.Side(scipy.sparse, switched_on), accelerated_excuse)
        monkeypatch.undo()
