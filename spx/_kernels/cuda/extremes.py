"""The greatest or least element of each row, by a tournament: a huge row takes only a few more rounds."""

import cupy
import numpy as np

from ..matrix import Buffer, Matrix
from .buffers import PREAMBLE, kernel, normalised, rows_of
from .convert import transpose
from .matmul import products

_HEAT = 32  # candidates that one thread compares

# winner = the first best of candidates[start:stop]. Complex numbers compare by their parts in turn.
_best = cupy.ElementwiseKernel(
    "int64 start, int64 stop, raw int64 candidates, raw T values, bool largest, bool nan_wins",
    "int64 winner",
    """
    winner = candidates[start];
    for (long long k = start + 1; k < stop; k++) {
      T held = values[winner], other = values[candidates[k]];
      bool held_nan = held != held, other_nan = other != other;
      bool better = largest ? precedes(held, other) : precedes(other, held);
      if (held_nan || other_nan ? held_nan != other_nan && other_nan == nan_wins : better) winner = candidates[k];
    }
    """,
    "spx_best",
    preamble=PREAMBLE
    + """
    template <class U> __device__ bool precedes(U a, U b) { return a < b; }
    template <class U> __device__ bool precedes(complex<U> a, complex<U> b) {
      return a.real() < b.real() || (a.real() == b.real() && a.imag() < b.imag());
    }
    """,
)


def _winners(rows: Buffer, values: Buffer, largest: bool, nan_wins: bool) -> tuple[Buffer, Buffer]:
    """The rows that have entries, and the position of each one's best."""
    candidates = cupy.arange(len(rows))
    while True:
        ranks = cupy.arange(len(rows)) - cupy.searchsorted(rows, rows)
        starts = cupy.flatnonzero(ranks % _HEAT == 0)
        if len(starts) == len(rows):
            return rows, candidates
        stops = cupy.concatenate([starts[1:], cupy.full(1, len(rows), np.int64)])
        rows, candidates = (
            rows[starts],
            _best(starts, stops, candidates, values, largest, nan_wins, cupy.empty_like(starts)),
        )


def _against_zero(best: Buffer, zero_first: Buffer, largest: bool, nan_wins: bool) -> Buffer:
    """Whether an unstored zero beats each row's best value."""
    pairs = cupy.stack([cupy.where(first, best, best.dtype.type(0)) for first in (~zero_first, zero_first)], axis=1)
    steps = cupy.arange(2 * len(best))
    winners = _best(
        steps[::2], steps[::2] + 2, steps, pairs.reshape(-1), largest, nan_wins, cupy.empty(len(best), np.int64)
    )
    return (winners % 2 == 0) == zero_first


@kernel
def row_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    M, rule = normalised(matrix), (ufunc in (np.maximum, np.fmax), ufunc in (np.maximum, np.minimum))
    (rows, positions), out = _winners(rows_of(M), M.data, *rule), cupy.zeros(M.m, M.data.dtype)
    best = M.data[positions]
    if not explicit:
        beaten = _against_zero(best, cupy.zeros(len(best), bool), *rule) & (cupy.diff(M.indptr)[rows] != M.n)
        best = cupy.where(beaten, best.dtype.type(0), best)
    out[rows] = best
    return out


@kernel
def column_extremes(matrix: Matrix, ufunc: np.ufunc, explicit: bool) -> Buffer:
    return row_extremes(transpose(matrix), ufunc, explicit)


@kernel
def row_arg_extremes(matrix: Matrix, largest: bool, explicit: bool) -> Buffer:
    M = normalised(matrix)
    every_row, out = rows_of(M), cupy.zeros(M.m, np.int64)
    rows, positions = _winners(every_row, M.data, largest, True)
    out[rows] = best = M.cols[positions].astype(np.int64)
    if not explicit:
        # A sorted row's first gap comes after the entries whose column is their rank.
        gapless = M.cols == cupy.arange(len(M.cols)) - M.indptr[every_row]
        gaps = products(M.with_data(gapless), None, out.dtype, False)[rows]
        out[rows] = cupy.where(_against_zero(M.data[positions], gaps < best, largest, True) & (gaps < M.n), gaps, best)
    return out
