"""Reductions over axes, for every format."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import DTypeLike

from ..._ops.core.axes import Axis
from ..._ops.core.operand import Result, Sparse
from ..._ops.reduce import extremes, statistics, sums

_AXES = """axis : int or tuple of int, optional
            The axes to reduce; all by default."""
_SHAPE = """keepdims : bool, default False
            Keep the reduced axes, with length 1.
        exclude : bool, default False
            Reduce the axes that `axis` does not list."""
_EXPLICIT = """out : None
            Not supported; accepted for NumPy's sake.
        explicit : bool, default False
            Consider only stored entries, not the unstored zeros."""


_EXAMPLE = """Examples
        --------
        >>> import spx
        >>> A = spx.csr_array([[1, 0, 5], [0, 0, 3]])
        >>> A.{}
        {}"""
_SUM_WITH_DTYPE_SORTS = np.lib.NumpyVersion(scipy.__version__) >= "1.18.0.dev0"


def _covers_all(A: Sparse, axis: Axis) -> bool:
    return axis is None or len(A._shape) == (len(axis) if isinstance(axis, tuple) else 1)


def _follows_pointers(A: Sparse, axis: Axis) -> bool:
    """Whether each element of a reduction is of one compressed row or column."""
    return A._form.compressed and axis in ((0, -2, (0,), (-2,)) if A._form.transposed else (1, -1, (1,), (-1,)))


def _sum_sorts(A: Sparse, axis: Axis, dtype: DTypeLike | None) -> bool:
    """Whether scipy's `sum` leaves its operand sorted and merged."""
    return _covers_all(A, axis) or (dtype is not None and _SUM_WITH_DTYPE_SORTS and not _follows_pointers(A, axis))


def _total(name: str, function: Callable[..., Result], example: str) -> Callable[..., Result]:
    def method(
        self: Sparse,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: np.ndarray | None = None,
        *,
        keepdims: bool = False,
        exclude: bool = False,
        accumulate: bool = False,
    ) -> Result:
        A = self._read(tidy=name == "sum" and _sum_sorts(self, axis, dtype))
        return function(A, axis, dtype, out, keepdims, exclude, accumulate)

    method.__name__ = name
    method.__doc__ = f"""Return the {name} of the elements over the given axes.

        float32 accumulates in float64; float64 sums are pairwise or in stages.

        Parameters
        ----------
        {_AXES}
        dtype : dtype, optional
            The dtype of the result; NumPy's choice by default.
        out : ndarray, optional
            Where to put the result. It is returned.
        {_SHAPE}
        accumulate : bool, default False
            Add the result to `out`.

        Returns
        -------
        ndarray or scalar

        {_EXAMPLE.format(f"{name}(axis=1)", example)}
        """
    return method


def _extreme(name: str, ufunc: np.ufunc, summary: str, example: str) -> Callable[..., Result]:
    def method(
        self: Sparse,
        axis: Axis = None,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
        exclude: bool = False,
    ) -> Result:
        A = self._read(tidy=_covers_all(self, axis) or _follows_pointers(self, axis))
        return extremes.extreme(ufunc, A, axis, out, explicit, keepdims, exclude)

    method.__name__ = name
    method.__doc__ = f"""Return the {summary}.

        Parameters
        ----------
        {_AXES}
        {_EXPLICIT}
        {_SHAPE}

        Returns
        -------
        coo_array or scalar

        {_EXAMPLE.format(f"{name}(axis=1).toarray()", example)}
        """
    return method


def _arg_extreme(name: str, adjective: str, example: str) -> Callable[..., Result]:
    def method(
        self: Sparse, axis: Axis = None, out: None = None, *, explicit: bool = False, keepdims: bool = False
    ) -> Result:
        A = self._read(tidy=self._format == "coo" if _covers_all(self, axis) else _follows_pointers(self, axis))
        return extremes.arg_extreme(name, A, axis, out, explicit, keepdims)

    method.__name__ = name
    method.__doc__ = f"""Return the first index of the {adjective} element over the given axes.

        Parameters
        ----------
        {_AXES}
        {_EXPLICIT}
        keepdims : bool, default False
            Keep the reduced axes, with length 1.

        Returns
        -------
        ndarray or int

        {_EXAMPLE.format(f"{name}(axis=1)", example)}
        """
    return method


def _spread(name: str, noun: str, example: str) -> Callable[..., Result]:
    def method(
        self: Sparse,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: np.ndarray | None = None,
        ddof: float = 0,
        *,
        keepdims: bool = False,
        exclude: bool = False,
    ) -> Result:
        return statistics.variance(
            self._read(tidy=False), axis, dtype, out, ddof, keepdims, exclude, root=name == "std"
        )

    method.__name__ = name
    method.__doc__ = f"""Return the {noun} over the given axes, in two passes: a large mean costs no accuracy.

        Parameters
        ----------
        {_AXES}
        dtype : dtype, optional
            The dtype of the result; NumPy's choice by default.
        out : ndarray, optional
            Where to put the result. It is returned.
        ddof : float, default 0
            The divisor is the number of elements less this.
        {_SHAPE}

        Returns
        -------
        ndarray or scalar

        {_EXAMPLE.format(f"{name}(axis=1)", example)}
        """
    return method


def _summary(name: str, function: Callable[..., Result], summary: str, example: str) -> Callable[..., Result]:
    def method(
        self: Sparse, axis: Axis = None, out: np.ndarray | None = None, *, keepdims: bool = False, exclude: bool = False
    ) -> Result:
        return sums.summarise(function, self._read(tidy=False), axis, out, keepdims, exclude)

    method.__name__ = name
    method.__doc__ = f"""Return {summary} over the given axes.

        Parameters
        ----------
        {_AXES}
        out : ndarray, optional
            Where to put the result. It is returned.
        {_SHAPE}

        Returns
        -------
        ndarray or scalar

        {_EXAMPLE.format(f"{name}(axis=1)", example)}
        """
    return method


class Reductions:
    sum = _total("sum", sums.total, "array([6, 3])")
    mean = _total("mean", sums.mean, "array([2., 1.])")
    max = _extreme("max", np.maximum, "greatest element over the given axes", "array([5, 3])")
    min = _extreme("min", np.minimum, "least element over the given axes", "array([0, 0])")
    nanmax = _extreme("nanmax", np.fmax, "greatest element over the given axes, ignoring NaN", "array([5, 3])")
    nanmin = _extreme("nanmin", np.fmin, "least element over the given axes, ignoring NaN", "array([0, 0])")
    argmax = _arg_extreme("argmax", "greatest", "array([2, 2])")
    argmin = _arg_extreme("argmin", "least", "array([1, 0])")

    var = _spread("var", "variance", "array([4.66666667, 2.        ])")
    std = _spread("std", "standard deviation", "array([2.1602469 , 1.41421356])")
    any = _summary("any", statistics.any_nonzero, "whether any element is non-zero", "array([ True,  True])")
    all = _summary("all", statistics.all_nonzero, "whether every element is non-zero", "array([False, False])")
    median = _summary("median", statistics.median, "the median, unstored zeros included,", "array([1., 0.])")

    def _read(self: Sparse, tidy: bool) -> Sparse:
        """The operand for a reduction. With `tidy`, scipy's would leave this array sorted and merged."""
        return self

    def count_nonzero(self: Sparse, axis: Axis = None) -> Result:
        """Count the non-zero elements over the given axes, after duplicates have added up.

        Parameters
        ----------
        axis : int or tuple of int, optional
            The axes to count over; all by default.

        Returns
        -------
        ndarray or int

        Examples
        --------
        >>> import spx
        >>> spx.csr_array([[1, 0, 5], [0, 0, 3]]).count_nonzero(axis=1)
        array([2, 1])
        """
        return sums.count_nonzero(self._read(tidy=True), axis)
