"""Primitives, tracers and the transformations that are built on them."""
