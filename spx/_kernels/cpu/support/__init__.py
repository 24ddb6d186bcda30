"""The pieces that kernels share."""
