"""The CPU back end. Its names are the list of kernels that a back end offers."""

from .runtime import openmp  # first: it must load OpenMP before any kernel does

# isort: split
from .elementwise.copies import copy, copy_into
from .elementwise.gather_dense import sample
from .elementwise.scatter_dense import spread, to_dense
from .elementwise.ufuncs import apply, outer
from .matmul.spgemm import spgemm
from .matmul.spgemm_dense import group_deviations, mirror, spgemm_dense
from .matmul.spgemm_topk import spgemm_topk
from .reduce.columns import column_deviations, column_extremes, sum_columns
from .reduce.row_extremes import row_arg_extremes, row_extremes
from .runtime import builds
from .runtime.allocator import new_array
from .structure.convert import compress, expand, transpose
from .structure.stack import stack
from .structure.take import look_up, row_span, take_columns, take_rows
from .support.buffers import normalised, widened
from .support.numpy_loops import has_loop

drop_zeros = builds.load("structure.filter").drop_zeros
fold_slots = builds.load("structure.bcoo_slots").fold_slots
from_dense = builds.load("structure.filter").from_dense
pad_rows = builds.load("structure.bcoo_slots").pad_rows
spmm = builds.load("matmul.spmm").spmm
spmm_transposed = builds.load("matmul.spmm_transposed").spmm_transposed
merge = builds.load("elementwise.union").merge
order = builds.load("structure.sort").order
reshape_coords = builds.load("structure.ravel").reshape_coords
row_distances = builds.load("reduce.row_norms").row_distances
sampled_spgemm = builds.load("matmul.sddmm").sampled_spgemm
sddmm = builds.load("matmul.sddmm").sddmm
select_diagonals = builds.load("structure.filter").select_diagonals
select_range = builds.load("structure.filter").select_range
select_where = builds.load("structure.filter").select_where
sum_rows = builds.load("reduce.row_sums").sum_rows
sort_rows = builds.load("structure.sort").sort_rows
