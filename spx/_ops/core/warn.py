"""Warnings that point at the user's code."""

import os
import sys
import warnings
from pathlib import Path

from scipy.sparse import SparseEfficiencyWarning

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"


def warn_inefficient(message: str) -> None:
    """Warn at the line of the user's code that called into spx."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SparseEfficiencyWarning, stacklevel=level)
