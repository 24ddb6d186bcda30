"""Algebraic multigrid by smoothed aggregation."""

from ._cycle import amg

__all__ = ["amg"]

amg.__module__ = "spx.linalg"  # pickles name it so
