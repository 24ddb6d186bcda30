"""What kernels run on: threads, memory and instruction sets."""
