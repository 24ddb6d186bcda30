"""The CUDA back end: the CPU back end's kernels, under the same names and contracts.

Most kernels share a matrix among blocks as tiles.cuh does. Each .py file launches the .cu file of its name.
"""

from .batches import fold_slots, pad_rows, reshape_coords
from .buffers import expand, new_array, normalised, order, widened
from .dense import sample, spread, to_dense
from .extremes import column_extremes, row_arg_extremes, row_extremes
from .index import look_up, row_span, take_columns, take_rows
from .matmul import sampled_spgemm, sddmm, spmm, spmm_transposed
from .merge import has_loop, merge
from .reduce import column_deviations, row_distances, sum_columns, sum_rows
from .select import drop_zeros, from_dense, select_diagonals, select_range, select_where
from .sort import compress, sort_rows, transpose
from .spgemm import group_deviations, spgemm, spgemm_dense, spgemm_topk
from .stack import stack
from .ufuncs import apply, copy, copy_into, mirror, outer
