"""The public functions. Each reads its arguments and calls an operation."""
