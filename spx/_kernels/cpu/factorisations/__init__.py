"""The kernels of `groups.factorisations`."""

from ..runtime import builds

builds.load("factorisations.supernodal_factor")

from .aggregation import aggregate, strong_weights  # noqa: E402
from .dissection import dissect  # noqa: E402
from .elimination_tree import elimination_tree  # noqa: E402
from .gauss_seidel import gauss_seidel  # noqa: E402
from .incomplete_lu import incomplete_lu  # noqa: E402
from .ordering_graph import adjacency, merge_twins  # noqa: E402
from .structure_survey import survey  # noqa: E402
from .supernodal_factor import factorise  # noqa: E402
from .supernodal_read import factor_columns, factor_diagonal, inverse_entries  # noqa: E402
from .supernodal_solve import substitute  # noqa: E402
from .supernodes import supernodes  # noqa: E402
