"""Reductions over axes, for every format."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._ops.core.axes import Axis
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


def _total(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def method(
        self: Any,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: np.ndarray | None = None,
        *,
        keepdims: bool = False,
        exclude: bool = False,
        accumulate: bool = False,
    ) -> Any:
        return function(self, axis, dtype, out, keepdims, exclude, accumulate)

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
        """
    return method


def _extreme(name: str, ufunc: np.ufunc, summary: str) -> Callable[..., Any]:
    def method(
        self: Any,
        axis: Axis = None,
        out: None = None,
        *,
        explicit: bool = False,
        keepdims: bool = False,
        exclude: bool = False,
    ) -> Any:
        return extremes.extreme(ufunc, self, axis, out, explicit, keepdims, exclude)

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
        """
    return method


def _arg_extreme(name: str, adjective: str) -> Callable[..., Any]:
    def method(
        self: Any, axis: Axis = None, out: None = None, *, explicit: bool = False, keepdims: bool = False
    ) -> Any:
        return extremes.arg_extreme(name, self, axis, out, explicit, keepdims)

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
        """
    return method


def _spread(name: str, noun: str) -> Callable[..., Any]:
    def method(
        self: Any,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: np.ndarray | None = None,
        ddof: float = 0,
        *,
        keepdims: bool = False,
        exclude: bool = False,
    ) -> Any:
        return statistics.variance(self, axis, dtype, out, ddof, keepdims, exclude, root=name == "std")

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
        """
    return method


def _summary(name: str, function: Callable[..., Any], summary: str) -> Callable[..., Any]:
    def method(
        self: Any, axis: Axis = None, out: np.ndarray | None = None, *, keepdims: bool = False, exclude: bool = False
    ) -> Any:
        return sums.summarise(function, self, axis, out, keepdims, exclude)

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
        """
    return method


class Reductions:
    sum = _total("sum", sums.total)
    mean = _total("mean", sums.mean)
    max = _extreme("max", np.maximum, "greatest element over the given axes")
    min = _extreme("min", np.minimum, "least element over the given axes")
    nanmax = _extreme("nanmax", np.fmax, "greatest element over the given axes, ignoring NaN")
    nanmin = _extreme("nanmin", np.fmin, "least element over the given axes, ignoring NaN")
    argmax = _arg_extreme("argmax", "greatest")
    argmin = _arg_extreme("argmin", "least")

    var = _spread("var", "variance")
    std = _spread("std", "standard deviation")
    any = _summary("any", statistics.any_nonzero, "whether any element is non-zero")
    all = _summary("all", statistics.all_nonzero, "whether every element is non-zero")
    median = _summary("median", statistics.median, "the median, unstored zeros included,")

    def count_nonzero(self: Any, axis: Axis = None) -> Any:
        """Count the non-zero elements over the given axes, after duplicates have added up."""
        return sums.count_nonzero(self, axis)
