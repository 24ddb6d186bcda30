"""Times spx beside its peers: ``python -m benchmarks --help``."""
