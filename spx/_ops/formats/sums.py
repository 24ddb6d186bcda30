"""Sums over axes as products with a vector of ones, for formats that have a product of their own."""

from collections.abc import Callable

import numpy as np

from ..._kernels import Buffer
from ..._kernels.tuning import SERIAL_SUM_TERMS
from ..core.axes import Shape
from ..core.dtypes import accumulator_dtype
from ..core.operand import Sparse


def sums_by_product(A: Sparse, axes: Shape, dtype: np.dtype, most_terms: Callable[[bool], int]) -> Buffer | None:
    """A's flat sums, or None where a product would be less accurate than the kernels that add up.

    `most_terms` bounds the additions that the product makes in turn for one row, or with True for one column.
    """
    by_columns, working = axes == (0,), accumulator_dtype(dtype)
    if dtype.kind == "c":  # an infinity times 1 + 0j has a part that is NaN
        return None
    if dtype.kind == "f" and most_terms(by_columns) > SERIAL_SUM_TERMS:
        return None
    sums = A._form.times_dense(A, np.ones(A._shape[not by_columns], working), by_columns)
    return (np.add.reduce(sums, keepdims=True) if len(axes) == 2 else sums).astype(dtype, copy=False)
