"""The kernels of the group `masks`."""

from .within import within_pattern

__all__ = ["within_pattern"]
