"""The instruction sets that this processor and its operating system can run, best first."""

cdef extern from "platform.h":
    bint RUNS_BASELINE, RUNS_AVX2, RUNS_AVX512

_RUNS = {"avx512": RUNS_AVX2 and RUNS_AVX512, "avx2": RUNS_AVX2, "baseline": RUNS_BASELINE}
SUPPORTED = [level for level, runs in _RUNS.items() if runs]
