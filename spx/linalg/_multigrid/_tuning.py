"""Constants of the multigrid method, chosen by iterations and time on the systems of benchmarks/problems.py."""

STRONG = 0.3  # of a row's strongest coupling. Bilinear elements couple across an anisotropy by just over 0.25
BALANCE = 0.45  # of a neighbour's strongest coupling, below which an unknown's own is too weak to take it in
FINE_DAMPING = 2 / 3  # of the step that smooths the interpolation: 4/3 over a bound of 2 on the spectrum,
COARSE_DAMPING = 0.8  # which on coarse levels is lower
COARSEST = 40  # unknowns, which are solved for by a dense matrix. More would wake BLAS's threads, which then spin
NEARLY_SYMMETRIC = 1e-6  # asymmetry up to which the restriction is the transpose of the interpolation
SLOWEST_COARSENING = 0.8  # of the unknowns, at most, that a coarser level may keep
MOST_GROWTH = 2.5  # entries of A @ P for each of A, beyond which the interpolation is not smoothed
SAMPLED_ROWS = 256  # from which that is estimated
LEAST_RENUMBERED = 20_000  # unknowns
SCATTERED = 0.2  # of the entries, at least, that lie far from the diagonal of a matrix that is renumbered
CHEAP_LEVEL = 0.3  # of a level's entries, at most, that the next may have to be visited twice
