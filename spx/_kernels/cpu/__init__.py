"""The CPU back end. Its names are the list of kernels that a back end offers."""

from . import runtime  # first: it must load OpenMP before any kernel does

# isort: split
from . import tuned
from .buffers import normalised, widened
from .columns import column_deviations, column_extremes, sum_columns
from .convert import compress, expand, transpose
from .copies import copy, copy_into
from .extremes import row_arg_extremes, row_extremes
from .filling import group_deviations, mirror, spgemm_dense
from .index import look_up, row_span, take_columns, take_rows
from .loops import has_loop
from .memory import new_array
from .ranking import spgemm_topk
from .sample import sample
from .spgemm import spgemm
from .spread import spread, to_dense
from .stack import stack
from .ufuncs import apply, outer

drop_zeros = tuned.load("select").drop_zeros
fold_slots = tuned.load("batches").fold_slots
from_dense = tuned.load("select").from_dense
pad_rows = tuned.load("batches").pad_rows
matmul = tuned.load("gather").matmul
matmul_transposed = tuned.load("scatter").matmul_transposed
merge = tuned.load("merge").merge
order = tuned.load("order").order
reshape_coords = tuned.load("ravel").reshape_coords
row_distances = tuned.load("norms").row_distances
sampled_spgemm = tuned.load("sddmm").sampled_spgemm
sddmm = tuned.load("sddmm").sddmm
select_diagonals = tuned.load("select").select_diagonals
select_range = tuned.load("select").select_range
select_where = tuned.load("select").select_where
sum_rows = tuned.load("sums").sum_rows
sort_rows = tuned.load("order").sort_rows
