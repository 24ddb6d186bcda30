"""The action of a matrix exponential, by Taylor series over short steps (Al-Mohy and Higham, 2011).

They choose the steps from norms of powers of the matrix. Here a few products with a fixed random vector give a first
length, and a step whose terms cancel too much is taken again at half of it.
"""

import cmath
import itertools
import math
import warnings

import numpy as np
import scipy.sparse.linalg
from numpy.typing import ArrayLike
from scipy.sparse import sparray

from .._kernels import Buffer
from .._kernels.groups.solvers import solvers
from .._ops.core.dispatch import overridable
from ._borrowed import guarded, has_long_doubles
from ._products import MatrixLike, Operator, as_array, as_operator, as_sparse
from ._vectors import RandomVectors, epsilon, new_basis, new_vector, norm, unit_scale, working_dtype

_POWERS = 8  # products that estimate the spectral radius
_RING = 4  # terms that are added up in one pass
_LOST_DIGITS = 0.25  # the share of the digits that a step may lose to cancellation
_CAUTION = 0.9  # as the estimate of the radius is a little low
_MOST_STEPS = 1e9

_scipys_expm_multiply = guarded(scipy.sparse.linalg.expm_multiply, inexact=True)


def _radius(A: Operator, shift: complex, v: Buffer) -> float:
    """An estimate of the spectral radius of A - shift I, by the power method from v, which it spoils."""
    w, lengths = new_vector(len(v), v), [norm(v)]
    while len(lengths) <= _POWERS and 0 < lengths[-1] < math.inf:
        lengths.append(math.sqrt(A.combine(w, 1 / lengths[-1], v, -shift / lengths[-1], v).real))
        v, w = w, v
    if len(lengths) <= _POWERS and lengths[-1] == 0:
        return 0
    # A matrix far from normal may stretch and shrink by turns, so growth is averaged over two products, and over all.
    return max(math.sqrt(lengths[-1] * lengths[-2]), math.prod(x ** (1 / _POWERS) for x in lengths[1:]))


class _Propagator:
    """exp(t A) B is exp(t shift) * 2 ** exponent * x. The shift shortens the series, and the power keeps x in range."""

    def __init__(self, A: Operator, shift: complex, B: Buffer, dtype: np.dtype) -> None:
        self.A, self.shift, self.kernels, self.eps = A, shift, solvers(B), epsilon(dtype)
        self.shape = B.shape if B.size != len(B) else B.shape[:1]
        like = B.reshape(-1)[:0].astype(dtype)
        radius = _radius(A, shift, RandomVectors(len(B), like).draw())
        if not math.isfinite(radius):
            raise ValueError("the matrix holds NaN or infinity, or is too large to exponentiate")
        self.most_cancellation = self.eps**-_LOST_DIGITS
        self.longest_step = _CAUTION * math.log(self.most_cancellation) / radius if radius else math.inf
        self.terms, self.x, self.sum = new_basis(_RING, B.size, like), *new_basis(2, B.size, like)
        self.sum[...], self.t, self.exponent = B.reshape(-1), 0.0, 0
        self._accept(unit_scale(self.sum))

    def _accept(self, scale: float) -> None:
        self.x_norm = math.sqrt(self.kernels.combine(self.x, scale, self.sum).real)
        self.exponent -= round(math.log2(scale))

    def _restore_scale(self, out: Buffer, x: Buffer, t: float) -> None:
        doublings = round((t * self.shift).real / math.log(2))
        factor = cmath.exp(t * self.shift - doublings * math.log(2))
        size = float(np.ldexp(1.0, max(min(doublings + self.exponent, 2000), -2000)))
        self.kernels.combine(out, size * (factor if factor.imag else factor.real), x)

    def _sum_series(self, h: float, fractions: Buffer, out: Buffer) -> float:
        """sum = exp(h (A - shift I)) x, and out[i] is that for fractions[i] * h. Returns |sum|, or 0 if unsound."""
        terms = [row.reshape(self.shape) for row in self.terms]
        terms[0][...] = self.x.reshape(self.shape)
        sum_norm = largest = latest = self.x_norm
        for j in itertools.count(1):
            term, source, before = terms[j % _RING], terms[(j - 1) % _RING], latest
            latest = math.sqrt(self.A.combine(term, h / j, source, -h / j * self.shift, source).real)
            largest, done = max(largest, latest), not before + latest > self.eps / 2 * sum_norm or latest == math.inf
            if done or (j + 1) % _RING == 0:
                powers = np.arange(j - j % _RING, j + 1)
                ring, accumulate = self.terms[: len(powers)], j >= _RING
                sum_norm = math.sqrt(self.kernels.mix(self.sum[None], np.ones((1, len(powers))), ring, accumulate))
                if len(fractions):
                    self.kernels.mix(out, fractions[:, None] ** powers, ring, accumulate)
            if done:
                break
        return sum_norm if largest <= self.most_cancellation * sum_norm < math.inf else 0

    def advance(self, times: Buffer, out: Buffer) -> None:
        """out[i] = exp(times[i] A) B, for times that lead away from the present one."""
        end, done = float(times[-1]), 0
        while self.t != end and self.x_norm:
            if not (steps := abs(end - self.t) / self.longest_step) < _MOST_STEPS:
                raise ValueError(f"the exponential would need about {steps:.1e} steps: its argument is too large")
            h = (end - self.t) / max(math.ceil(steps), 1)
            fractions = (times[done:-1] - self.t) / h
            within = slice(done, done + int((fractions <= 1).sum()))
            if not (sum_norm := self._sum_series(h, fractions[: within.stop - done], out[within])):
                self.longest_step = abs(h) / 2
                continue
            for row, t in zip(out[within], times[within], strict=True):
                self._restore_scale(row, row, t)
            self._accept(math.ldexp(1.0, -math.frexp(sum_norm)[1]))
            self.t, done = end if steps <= 1 else self.t + h, within.stop
        for row in out[done:]:
            self._restore_scale(row, self.x, end)


def _mean_eigenvalue(A: MatrixLike, operator: Operator, trace: complex | None, like: Buffer) -> complex:
    sparse, n = as_sparse(A), operator.shape[0]
    if trace is None and (sparse is not None or isinstance(A, np.ndarray)):
        trace = (A if sparse is None else sparse).diagonal().astype(like.dtype).sum().item()
    if trace is None:
        message = "Trace of LinearOperator not available, it will be estimated. Provide `traceA` to ensure performance."
        warnings.warn(message, stacklevel=4)
        v = RandomVectors(n, like).draw()
        trace = n * operator.combine(new_vector(n, like), 1, v, against=v) / norm(v) ** 2
    return complex(trace) / n if like.dtype.kind == "c" else complex(trace).real / n


@overridable
def expm_multiply(
    A: MatrixLike,
    B: ArrayLike | sparray,
    start: float | None = None,
    stop: float | None = None,
    num: int | None = None,
    endpoint: bool | None = None,
    traceA: complex | None = None,
) -> Buffer | sparray:
    """Compute ``expm(A) @ B``, or ``expm(t * A) @ B`` at evenly spaced times, without forming the exponential.

    Parameters
    ----------
    A : sparse array, ndarray or LinearOperator of shape (n, n)
    B : ndarray or sparse array of shape (n,) or (n, k)
    start, stop, num, endpoint : optional
        The times, as `numpy.linspace` takes them.
    traceA : scalar, optional
        The trace of `A`, which affects only the speed. For an operator it is otherwise estimated, with a warning.

    Returns
    -------
    ndarray or sparse array
        Of the shape of `B`, and sparse if that is. With times it is dense, and has a first axis for them.

    Examples
    --------
    >>> import numpy as np, spx
    >>> rotation = spx.csr_array([[0, -1.0], [1, 0]])
    >>> spx.linalg.expm_multiply(rotation, np.array([1.0, 0]), start=0, stop=1, num=2)
    array([[1.        , 0.        ],
           [0.54030231, 0.84147098]])
    """
    timed, sparse_B = any(x is not None for x in (start, stop, num, endpoint)), as_sparse(B)
    if len(A.shape) != 2 or A.shape[0] != A.shape[1]:
        raise ValueError("expected A to be like a square matrix")
    if sparse_B is not None and not timed:
        return sparse_B.copy() if A.shape[0] == 0 == sparse_B.shape[0] else _scipys_expm_multiply(A, B, traceA=traceA)
    operator = as_operator(A)
    X = as_array(B if sparse_B is None else sparse_B.toarray(), operator)
    if X.ndim not in (1, 2) or len(X) != A.shape[0]:
        raise ValueError(f"shapes of matrices A {A.shape} and B {X.shape} are incompatible")
    if has_long_doubles(A, X) or not np.isfinite(X).all():
        return _scipys_expm_multiply(A, B, start, stop, num, endpoint, traceA)
    times = np.ones(1)
    if timed:
        times = np.linspace(start, stop, 50 if num is None else num, endpoint is None or endpoint)  # type: ignore[arg-type]
        if len(times) < 2:
            raise ValueError("at least two time points are required")
    dtype = working_dtype(np.result_type(working_dtype(operator.dtype), X.dtype, float if timed else np.float32))
    out = np.empty((len(times), X.size), dtype, like=X)
    if X.size:
        propagator = _Propagator(operator, _mean_eigenvalue(A, operator, traceA, out[0]), X, dtype)
        propagator.advance(times[:1], out[:1])
        if timed:
            propagator.advance(times[1:], out[1:])
    if timed:
        return out.reshape(len(times), *X.shape)
    return out.reshape(X.shape).view(np.matrix) if isinstance(B, np.matrix) else out.reshape(X.shape)
