"""The tests' list of every kind of call, beside scipy's. Most of them are not in the `operations` suite."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse

from tests.operations import applicable

from . import measure
from .measure import Calls
from .operations import CELLS, Inputs

INPUTS = ["square-500", "square-50k", "graph-1M"]
BASELINE, TOLERANCE, PEAK = "scipy", 1e-6, None
DENSE = "A + X", "X - A", "A / X", "A / A", "toarray"


def fingerprint(result: Any) -> float:
    """NaN, as from A / A or the logarithm of a negative value, counts as zero."""
    if scipy.sparse.issparse(result):
        result = result.copy()
        np.nan_to_num(result.data, copy=False, neginf=0)
    return measure.fingerprint(np.nan_to_num(result) if isinstance(result, np.ndarray) else result)


def calls_of(sp: Any, given: Inputs) -> Calls:
    side = min(given.A.shape)
    A = getattr(sp, given.kind)(given.A[:side, :side])
    too_large = list(DENSE) if side**2 > CELLS else []
    if A.nnz**2 > CELLS:  # scipy indexes COO by comparing every entry with every index
        too_large += ["kron", "A[mask]"] if A.format == "coo" else ["kron"]
    return {name: partial(call, sp, A) for name, call in applicable(A, False).items() if name not in too_large}


LIBRARIES = {"spx": lambda given: calls_of(import_module("spx"), given), "scipy": partial(calls_of, scipy.sparse)}
