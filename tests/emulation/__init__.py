"""A stand-in for CuPy that needs no GPU.

Kernels are the text that real CuPy generates. Each is compiled by NVRTC for sm_90, then by g++, and
run on the host. Arrays are NumPy's behind a wall that refuses what CuPy refuses. This cannot show a
missing atomic, a stream error, a fault in CuPy itself, or speed.
"""

import sys

from . import arrays, kernels


def install():
    sys.modules["cupy"] = arrays.module(ElementwiseKernel=kernels.ElementwiseKernel, RawModule=kernels.RawModule)
