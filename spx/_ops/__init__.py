"""Operations: each settles shapes, dtypes and the result's format, then calls kernels.

An operation builds its result through its operand (see `operand.Sparse`), so none imports a class.
"""
