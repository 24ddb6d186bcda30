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

    diags = returning_spx(
        scipy.sparse.diags,
        """As `diags_array`, but the result is a matrix.

        Examples
        --------
        >>> import spx
        >>> spx.diags([1.0, 2.0]).toarray()
        array([[1., 0.],
               [0., 2.]])
        """,
        convert_here=True,
    )
    eye = returning_spx(
        scipy.sparse.eye,
        """As `eye_array`, but the result is a matrix.

        Examples
        --------
        >>> import spx
        >>> spx.eye(1, 3, k=1).toarray()
        array([[0., 1., 0.]])
        """,
    )
    identity = returning_spx(
        scipy.sparse.identity,
        """Return the n x n identity: ``eye(n, dtype=dtype, format=format)``.

        Examples
        --------
        >>> import spx
        >>> spx.identity(2).toarray()
        array([[1., 0.],
               [0., 1.]])
        """,
    )
    spdiags = returning_spx(
        scipy.sparse.spdiags,
        """Build a sparse matrix from diagonals that are aligned by column, as DIA format stores them.

        Parameters
        ----------
        data : array_like
            ``data[k, j]`` goes to column j of diagonal ``diags[k]``.
        diags : int or sequence of int
            Where each diagonal lies; positive above the main one.
        m, n : int, optional
            The shape, which `m` may give as a pair. By default it is square, and as wide as `data`.
        format : str, optional
            DIA by default.

        Returns
        -------
        sparse matrix

        Examples
        --------
        >>> import spx
        >>> spx.spdiags([[1, 2, 3]], [1], 2, 3).toarray()
        array([[0, 2, 0],
               [0, 0, 3]])
        """,
        convert_here=True,
    )
    rand = returning_spx(
        scipy.sparse.rand,
        """As ``random_array((m, n), ...)`` with uniform values, but the result is a matrix.

        Examples
        --------
        >>> import spx
        >>> spx.rand(10, 20, density=0.1, rng=0).nnz
        20
        """,
        convert_here=True,
    )
    random = returning_spx(
        scipy.sparse.random,
        """As ``random_array((m, n), ...)``, but the result is a matrix, and ``data_rvs(n)`` gives its n values.

        Examples
        --------
        >>> import numpy as np, spx
        >>> print(spx.random(10, 20, density=0.1, rng=0, data_rvs=np.ones).sum())
        20.0
        """,
        convert_here=True,
    )

    __all__ += [
        "bsr_matrix", "coo_matrix", "csc_matrix", "csr_matrix", "dia_matrix", "diags", "dok_matrix", "eye", "identity",
        "isspmatrix", "isspmatrix_bsr", "isspmatrix_coo", "isspmatrix_csc", "isspmatrix_csr", "isspmatrix_dia",
        "isspmatrix_dok", "isspmatrix_lil", "lil_matrix", "rand", "random", "spdiags", "spmatrix",
    ]  # fmt: skip
