"""The kernels of `groups.plans`."""

from .runtime import builds

builds.load("matmul.sell_build")
builds.load("matmul.sell_spmv")

from .matmul.sell_build import slice_rows  # noqa: E402
from .matmul.sell_spmv import sliced_combine  # noqa: E402

__all__ = ["slice_rows", "sliced_combine"]
