"""`spx.plan` beside MKL's optimised handle, and what it costs to make."""

from functools import cache
from importlib import import_module
from typing import Any

from . import mkl, operations
from .measure import Calls

Inputs, INPUTS = operations.Inputs, operations.INPUTS
BASELINE, TOLERANCE = "MKL", 1e-4


def products(given: Inputs, prepare: Any, with_cost: bool = False) -> Calls:
    """`prepare(transposed)` gives a function of a vector."""
    kept, x, y = cache(prepare), given.dense(given.n), given.dense(given.m)
    calls = {"A @ x": lambda: kept(False)(x), "A.T @ y": lambda: kept(True)(y)}
    first = {"plan, then A @ x": lambda: prepare(False)(x), "plan, then A.T @ y": lambda: prepare(True)(y)}
    return calls | first if with_cost else calls


def with_spx(given: Inputs, planned: bool) -> Calls:
    spx = import_module("spx")
    A = getattr(spx, given.kind)(given.A)

    def prepare(transposed: bool) -> Any:
        P = spx.plan(A) if planned else A
        return (P.T if transposed else P).__matmul__

    return products(given, prepare, planned)


def with_mkl(given: Inputs) -> Calls:
    mkl.runtime()
    return products(given, lambda transposed: mkl.Plan(given.A.astype(given.dtype, copy=False), 1, transposed))


def remark(cells: dict[str, dict[str, Any]]) -> str:
    """After how many products a plan has repaid its cost, against spx's plain product."""
    counts = []
    for call in filter(lambda call: f"plan, then {call}" in cells and "unplanned" in cells[call]["seconds"], cells):
        times, first = cells[call]["seconds"], cells[f"plan, then {call}"]["seconds"]["spx"]
        saved = times["unplanned"] - times["spx"]
        counts.append(f"{call} " + (f"after {(first - times['spx']) / saved:.0f} products" if saved > 0 else "never"))
    return "repaid: " + ", ".join(counts)


LIBRARIES = {
    "spx": lambda given: with_spx(given, True),
    "unplanned": lambda given: with_spx(given, False),
    "MKL": with_mkl,
}
