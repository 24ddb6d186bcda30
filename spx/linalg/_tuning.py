"""Numbers that choose how the solvers run, and never what they find. The `solvers` benchmark suite measured them."""

PATIENCE = 8
"""Plain products before a matrix is laid out, which costs about as much as this many."""
