"""Numbers that choose how the solvers run, and never what they find. The `solvers` benchmark suite measured them."""

PATIENCE = 8
"""Plain products before a matrix is laid out, which costs about as much as this many."""

EXTRA_BASIS = 20
"""Vectors in Lanczos's basis beyond ARPACK's number. scipy allocates as many again for its result."""

KEPT_SHARE = 0.4
"""Of the Ritz vectors that are not wanted, the share that a restart keeps."""

OPAQUE_ENTRIES = 100
"""For each row: what a product is taken to cost when its operator is not a sparse matrix."""


def steps_between_checks(basis: int, n: int, entries: int | None) -> int:
    """How many of Lanczos's steps cost several times as much as a look at the Ritz values. Costs are in entries."""
    check = 200_000 + 200 * basis * basis
    step = 30_000 + (OPAQUE_ENTRIES * n if entries is None else entries) + basis * n
    return 1 + 8 * check // step
