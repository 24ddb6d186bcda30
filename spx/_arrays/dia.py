"""DIA."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from .._kernels import Buffer
from .._ops.core.format import Format
from .._ops.core.operand import Result, Sparse, native
from .._ops.formats import dia
from .base import own
from .mixins.conversions import Conversions, Order
from .mixins.inherited import documented_as, is_any_sparse
from .mixins.operators import ArraySemantics
from .mixins.structured import Structured


class Diagonal(Structured):
    _form = Format(
        "dia",
        ("data", "offsets"),
        dia.check,
        through="csr",
        times_dense=dia.times_dense,
        sums=dia.sums,
        values=dia.values,
    )
    _with_data = dia.with_diagonals
    _transposed = dia.transpose
    _combined = dia.combine
    _times_sparse = dia.times_diagonals
    _scaled = dia.scaled

    def __init__(self, arg1: object, *args: object, **options: object) -> None:
        super().__init__(arg1, *args, **options)
        given = arg1[1] if isinstance(arg1, tuple) else None
        if not isinstance(given, np.ndarray) or given.dtype == self.offsets.dtype:
            return
        if given.ndim and given.tolist() != self.offsets.tolist():
            raise ValueError(f"offsets must be integers that fit {self.offsets.dtype}, not {given}")

    def _narrow_indices(self) -> None:
        """Offsets are narrow in the arrays too."""

    def _is_partner(self, other: Result) -> bool:
        return other.format == "dia"

    @documented_as(Conversions.tocsr)
    def tocsr(self, copy: bool = False) -> Sparse:
        return dia.to_csr(self)

    @documented_as(Conversions.toarray)
    def toarray(self, order: Order | None = None, out: Buffer | None = None) -> Buffer:
        return self.tocsr().toarray(order, out)

    @documented_as(Conversions.resize)
    def resize(self, *shape: int | Sequence[int]) -> None:
        self._become(dia.cropped(self))  # or scipy would let the padding into a larger array
        self._scipy_class.resize(self, *shape)

    def __add__(self, other: Result) -> Result:
        if not is_any_sparse(other) or other.format == "dia" or other.shape != self._shape:
            return super().__add__(other)
        partner = own(other)  # scipy lets it choose the format and the kind
        return (partner if partner.format == "bsr" else native(partner)) + self


class dia_array(ArraySemantics, Diagonal, scipy.sparse.dia_array):
    """An array stored by diagonals: `scipy.sparse.dia_array` with spx's results. `diags_array` builds one more easily.

    Parameters
    ----------
    arg1 : array_like, sparse array or tuple
        A dense array; a sparse array of any format; a shape; or ``(data, offsets)``, where ``data[k, j]`` is the
        element of diagonal ``offsets[k]`` in column ``j``.
    shape : tuple of int, optional
        Needed with ``(data, offsets)``.
    dtype : dtype, optional
        That of the values by default.
    copy : bool, default False
        Whether to copy buffers that could be shared.
    maxprint : int, optional
        How many entries ``str`` shows.

    Examples
    --------
    >>> import spx
    >>> spx.dia_array(([[1, 2], [3, 4]], [0, 1]), shape=(2, 2)).toarray()
    array([[1, 4],
           [0, 2]])
    """
