"""Checking derivatives against finite differences."""

from collections.abc import Callable, Sequence

import numpy as np

from .frameworks import Array
from .traced import is_any_sparse
from .transforms import jvp, vjp
from .trees import Tree, leaves, like, rebuilt, values_of


def _pairing(left: Sequence[Array], right: Sequence[Array]) -> float:
    return sum(np.sum(a * b).real for a, b in zip(left, right, strict=True))


def _check(
    f: Callable[..., list[Array]], args: list[Array], order: int, modes: Sequence[str], eps: float, tolerance: float
) -> None:
    """`f` maps dense arrays to a list of them."""
    rng = np.random.default_rng(order)

    def direction(x: Array) -> Array:
        real, imaginary = rng.standard_normal((2, *x.shape))
        return np.asarray(real + 1j * imaginary if x.dtype.kind == "c" else real, x.dtype)

    def compare(found: Array | float, expected: Array | float, mode: str) -> None:
        message = f"the {mode} derivative differs from finite differences"
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=message)

    tangents = [direction(x) for x in args]
    ahead, behind = (f(*(x + step * t for x, t in zip(args, tangents, strict=True))) for step in (eps, -eps))
    slopes = [(a - b) / (2 * eps) for a, b in zip(ahead, behind, strict=True)]
    cotangents = [direction(y) for y in slopes]
    derivatives = {"fwd": lambda *x: jvp(f, x, tangents)[1], "rev": lambda *x: list(vjp(f, *x)[1](cotangents))}
    for mode in modes:
        found = derivatives[mode](*args)
        if mode == "fwd":
            for pair in zip(found, slopes, strict=True):
                compare(*pair, "forward")
        else:
            compare(_pairing(found, tangents), _pairing(cotangents, slopes), "reverse")
        if order > 1:
            _check(derivatives[mode], args, order - 1, modes, eps, tolerance)


def check_grads(
    f: Callable[..., Tree],
    args: Sequence[Tree],
    order: int = 2,
    modes: Sequence[str] = ("fwd", "rev"),
    *,
    eps: float | None = None,
    tolerance: float | None = None,
) -> None:
    """Compare a function's derivatives with central differences, along seeded random directions.

    Parameters
    ----------
    f : callable
        Sparse results are compared as dense arrays.
    args : tuple
        The point to check at: arrays and sparse arrays, nested as `f` takes them.
    order : int, default 2
        Derivatives of derivatives are checked up to this order, in every mix of the modes.
    modes : sequence of {"fwd", "rev"}, default both
    eps, tolerance : float, optional
        The step, and the error allowed: 1e-6 and 1e-5, or 1e-2 and 1e-2 if an argument is single precision.

    Raises
    ------
    AssertionError
        If a derivative differs.

    Examples
    --------
    >>> import numpy as np, spx
    >>> from spx.autodiff import check_grads
    >>> A = spx.csr_array([[1.0, 0], [2, 3]])
    >>> check_grads(lambda A, x: np.tanh(A @ x), (A, np.ones(2)))
    """
    if order < 1 or not modes or not set(modes) <= {"fwd", "rev"}:
        raise ValueError(f"order must be at least 1 and modes among 'fwd' and 'rev', not {order} and {modes}")

    def flat(*values: Array) -> list[Array]:
        out = f(*rebuilt(args, map(like, leaves(args), values)))
        return [y.toarray() if is_any_sparse(y) else values_of(y) for y in leaves(out)]

    values = [values_of(leaf) for leaf in leaves(args)]
    single = any(x.dtype.char in "fF" for x in values)
    _check(flat, values, order, modes, eps or (1e-2 if single else 1e-6), tolerance or (1e-2 if single else 1e-5))
