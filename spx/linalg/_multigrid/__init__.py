"""Algebraic multigrid."""

__all__: list[str] = []
