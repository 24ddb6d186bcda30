"""What kernels share: checked buffers, tiles and reductions along rows."""
