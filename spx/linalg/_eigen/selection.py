"""Which part of a spectrum is wanted: scipy's `which`."""

import math

import numpy as np

from ..._kernels import Buffer

WHICH = ("LM", "SM", "LA", "SA", "BE")


def best_first(values: Buffer, which: str) -> Buffer:
    """The places of the values, from the most wanted to the least. "BE" takes the two ends in turn, from the top."""
    if which == "BE":
        order = np.argsort(values, kind="stable")
        return np.column_stack([order[::-1], order]).ravel()[: len(values)]
    size = abs(values) if which[1] == "M" else values
    return np.argsort(-size if which[0] == "L" else size, kind="stable")


def merits(values: Buffer, which: str, k: int) -> Buffer:
    """The k best values, in a form that is equal for equally good choices."""
    best = values[best_first(values, which)[:k]]
    return abs(best) if which[1] == "M" else best


def limits(wanted: Buffer, which: str, margin: float, reach: float, random_start: bool) -> list[tuple[float, int]]:
    """For `probe.is_clear`: beyond where would another eigenvalue displace one of those wanted? Not for "SM".

    Values within `margin` are tied. A limit close to a tie takes long to clear, so it moves out towards the next
    value found: half way after a random start, which can miss only copies, and otherwise by a relative `reach`.
    """
    if which == "LM":
        edges = {1: abs(wanted[-1]), -1: abs(wanted[-1])}
    elif which == "BE":
        edges = {1: wanted[::2][-1]} | ({-1: -wanted[1::2][-1]} if len(wanted) > 1 else {})
    else:
        edges = {1: wanted[-1]} if which == "LA" else {-1: -wanted[-1]}
    found = []
    for side, edge in edges.items():
        values = side * wanted
        next_value = values[values > edge + 2 * margin].min(initial=math.inf)
        farthest = math.inf if random_start and edge in values else edge + margin + reach * abs(edge)
        if (limit := min((edge + next_value) / 2, farthest)) < math.inf:
            found.append((side * float(limit), side))
    return found
