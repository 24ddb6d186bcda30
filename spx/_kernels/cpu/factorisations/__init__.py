"""The kernels of `groups.factorisations`."""

# ruff: noqa: E402
from ..runtime import builds

builds.load("factorisations.supernodal_factor")

from .aggregation import aggregate, strong_weights
from .dissection import dissect
from .elimination_tree import elimination_tree
from .galerkin import galerkin
from .gauss_seidel import gauss_seidel
from .incomplete_lu import incomplete_lu
from .ordering_graph import adjacency, merge_twins
from .structure_survey import survey
from .supernodal_factor import factorise
from .supernodal_read import factor_columns, factor_diagonal, inverse_entries
from .supernodal_solve import substitute, substitute_blocks
from .supernodes import supernodes
