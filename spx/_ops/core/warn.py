"""Warnings that point at the user's code."""

import warnings

from scipy.sparse import SparseEfficiencyWarning

from .callers import SPX, first_frame_outside


def warn_inefficient(message: str) -> None:
    """Warn at the line of the user's code that called into spx."""
    _, level = first_frame_outside((SPX,))
    warnings.warn(message, SparseEfficiencyWarning, stacklevel=level)
