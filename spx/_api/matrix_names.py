"""The names that exist only while scipy has its `*_matrix` classes."""

import scipy.sparse

from .creation import returning_spx

__all__: list[str] = []

if hasattr(scipy.sparse, "csr_matrix"):
    from scipy.sparse import (
        isspmatrix,
        isspmatrix_bsr,
        isspmatrix_coo,
        isspmatrix_csc,
        isspmatrix_csr,
        isspmatrix_dia,
        isspmatrix_dok,
        isspmatrix_lil,
        spmatrix,
    )

    from .._arrays.matrices import bsr_matrix, coo_matrix, csc_matrix, csr_matrix, dia_matrix, dok_matrix, lil_matrix

    diags = returning_spx(scipy.sparse.diags)
    eye = returning_spx(scipy.sparse.eye)
    identity = returning_spx(scipy.sparse.identity)
    spdiags = returning_spx(scipy.sparse.spdiags)
    rand = returning_spx(scipy.sparse.rand, convert_here=True)
    random = returning_spx(scipy.sparse.random, convert_here=True)

    __all__ += [
        "bsr_matrix", "coo_matrix", "csc_matrix", "csr_matrix", "dia_matrix", "diags", "dok_matrix", "eye", "identity",
        "isspmatrix", "isspmatrix_bsr", "isspmatrix_coo", "isspmatrix_csc", "isspmatrix_csr", "isspmatrix_dia",
        "isspmatrix_dok", "isspmatrix_lil", "lil_matrix", "rand", "random", "spdiags", "spmatrix",
    ]  # fmt: skip
