"""The CPU back end, which implements `api.Backend`."""

# ruff: noqa: E402

from .runtime import builds  # first: it refuses a processor that cannot run the kernels

# isort: split
from .runtime import openmp  # it must load OpenMP before any kernel does

builds.load("elementwise.union")
builds.load("matmul.sddmm")
builds.load("matmul.spmm")
builds.load("matmul.spmm_transposed")
builds.load("reduce.row_norms")
builds.load("reduce.row_sums")
builds.load("structure.bcoo_slots")
builds.load("structure.filter")
builds.load("structure.ravel")
builds.load("structure.sort")

from .elementwise.copies import copy, copy_into
from .elementwise.gather_dense import sample
from .elementwise.scatter_dense import spread, to_dense
from .elementwise.ufuncs import apply, outer
from .elementwise.union import merge
from .matmul.sddmm import sampled_spgemm, sddmm
from .matmul.spgemm import spgemm
from .matmul.spgemm_dense import group_deviations, mirror, spgemm_dense
from .matmul.spgemm_topk import spgemm_topk
from .matmul.spmm import spmm
from .matmul.spmm_transposed import spmm_transposed
from .reduce.columns import column_deviations, column_extremes, sum_columns
from .reduce.row_extremes import row_arg_extremes, row_extremes
from .reduce.row_norms import row_distances
from .reduce.row_sums import sum_rows
from .runtime.allocator import new_array
from .structure.bcoo_slots import fold_slots, pad_rows
from .structure.convert import compress, expand, transpose
from .structure.diagonal import diagonal
from .structure.filter import drop_zeros, from_dense, select_diagonals, select_range, select_where
from .structure.ravel import reshape_coords
from .structure.sort import order, sort_rows
from .structure.stack import stack
from .structure.take import look_up, row_span, take_columns, take_rows
from .support.buffers import normalised, widened
from .support.numpy_loops import has_loop
