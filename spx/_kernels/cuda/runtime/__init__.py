"""What kernels run on: compiling, launching and memory."""
