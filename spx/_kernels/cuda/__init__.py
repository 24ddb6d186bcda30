"""The CUDA back end: the CPU back end's kernels, under the same names and contracts.

Work that needs no cooperation between threads is left to CuPy's sort, scan and indexing.
"""

from .batches import fold_slots, pad_rows, reshape_coords
from .buffers import new_array, normalised, widened
from .convert import compress, expand, from_dense, order, sort_rows, stack, to_dense, transpose
from .dense import apply, copy, copy_into, has_loop, merge, mirror, outer, sample, spread
from .extremes import column_extremes, row_arg_extremes, row_extremes
from .index import drop_zeros, look_up, row_span, select_diagonals, select_range, select_where, take_columns, take_rows
from .matmul import matmul, matmul_transposed, sampled_spgemm, sddmm
from .reduce import column_deviations, row_distances, sum_columns, sum_rows
from .spgemm import group_deviations, spgemm, spgemm_dense, spgemm_topk
