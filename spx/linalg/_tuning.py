"""Numbers that choose how the solvers run, and never what they find. The `solvers` benchmark suite measured them."""

PATIENCE = 8
"""Plain products before a matrix is laid out, which costs about as much as this many."""

NEAR = 2048
"""The median distance of entries from the diagonal, within which a product's vector stays in the first-level cache."""

LEAST_GATHERING = 8
"""The factor by which renumbering must shorten that distance, to repay a copy of the matrix."""

LEAST_RENUMBERED = 50
"""The `maxiter` below which a linear solve could not repay that."""

EXTRA_BASIS = 16
"""Vectors in Lanczos's basis beyond ARPACK's number. scipy allocates as many again for its result."""

STEPS_PER_VECTOR = 8
"""A search grows its basis towards a large `ncv` by one vector for so many steps."""

KEPT_SHARE = 0.35
"""Of the Ritz vectors that are not wanted, the share that a restart keeps."""

OPAQUE_ENTRIES = 100
"""For each row: what a product is taken to cost when its operator is not a sparse matrix."""


def steps_to_next_check(basis: int, n: int, entries: int | None, digits: float) -> int:
    """How many of Lanczos's steps to make before another look at the Ritz values, which lack so many digits.

    They cost several times as much as the look, and more when the end is far. Costs are in entries of a product.
    """
    check = 200_000 + 300 * basis * basis
    step = 50_000 + (OPAQUE_ENTRIES * n if entries is None else entries) + 10 * n
    return int((1 + 3 * check / step) * min(max(digits / 2, 1), 6))
