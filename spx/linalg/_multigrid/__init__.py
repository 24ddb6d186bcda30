"""Algebraic multigrid by smoothed aggregation."""

from ._cycle import amg

__all__ = ["amg"]
