"""The kernels of `groups.formats`."""

# ruff: noqa: E402

from ..runtime import builds

builds.load("formats.block_gemm")
builds.load("formats.bsr_spmm")

from .bsr_convert import bsr_from_csr, bsr_to_csr, count_blocks
from .bsr_spgemm import bsr_spgemm
from .bsr_spmm import bsr_spmm
from .bsr_take import bsr_diagonal, take_blocks
from .bsr_union import bsr_merge
from .dia_arithmetic import dia_merge, dia_spgemm, dia_spmm, dia_sums, dia_transpose
from .dia_convert import dia_to_csr

__all__ = [
    "bsr_diagonal", "bsr_from_csr", "bsr_merge", "bsr_spgemm", "bsr_spmm", "bsr_to_csr", "count_blocks", "dia_merge",
    "dia_spgemm", "dia_spmm", "dia_sums", "dia_to_csr", "dia_transpose", "take_blocks",
]  # fmt: skip
