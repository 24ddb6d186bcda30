"""The instruction sets that this processor and its operating system can run, best first."""

cdef extern from "platform.h":
    bint RUNS_AVX2, RUNS_AVX512

SUPPORTED = [level for level, runs in [("avx512", RUNS_AVX2 and RUNS_AVX512), ("avx2", RUNS_AVX2)] if runs]
SUPPORTED.append("baseline")
