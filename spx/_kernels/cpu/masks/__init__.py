"""The kernels of the group `masks`."""

from .restrict import restricted

__all__ = ["restricted"]
