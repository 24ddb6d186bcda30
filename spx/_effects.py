"""Every effect that spx has on the rest of the process, and its switch. `spx.show_config` reports them.

The switches are environment variables, so that worker processes inherit them. They are read once, at import.
"""

import os
import sys
import threading


def _is_on(name: str) -> bool:
    value = os.environ.get(name) or "1"
    if value not in ("0", "1"):
        raise ImportError(f"{name} must be 0 or 1, not {value!r}")
    return value == "1"


# Idle workers soon sleep. Each pool would otherwise spin for milliseconds, on the cores that the other needs next.
_SHORT_SPIN = _is_on("SPX_SHORT_SPIN")

# openmp.py sets these while it loads OpenMP.
SPIN_SETTINGS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}
if not _SHORT_SPIN or any(name in os.environ for name in ("OMP_WAIT_POLICY", *SPIN_SETTINGS)):
    SPIN_SETTINGS = {}


def shorten_blas_spin() -> None:
    """Have OpenBLAS's workers sleep after 2**18 clock ticks, and not 2**28. Call it before NumPy is imported.

    NumPy and scipy each bring a copy of OpenBLAS, which reads the variable as it loads. So it must stay set.
    """
    if _SHORT_SPIN and "OPENBLAS_THREAD_TIMEOUT" not in os.environ:
        os.environ["OPENBLAS_THREAD_TIMEOUT"] = "18"
        if "numpy" in sys.modules and os.name == "posix" and threading.active_count() == 1:
            _restart_openblas()


def _restart_openblas() -> None:
    """Have the copies that are loaded read the variable, and start their workers again as they do after a fork.

    No other thread may be inside BLAS. Some builds do not export these functions, and keep their long spin.
    """
    from threadpoolctl import ThreadpoolController

    steps = "openblas_read_env", "blas_thread_shutdown_", "blas_thread_init"
    for library in ThreadpoolController().select(internal_api="openblas").lib_controllers:
        if library.threading_layer == "pthreads" and all(hasattr(library.dynlib, step) for step in steps):
            for step in steps:
                getattr(library.dynlib, step)()


def allow_other_libomps() -> None:
    """openmp.py: LLVM's runtime ends the process on meeting a second copy of itself, as each macOS wheel brings.

    Whichever copy starts later reads the variable, so it must stay set. threadpoolctl and scikit-learn set it too.
    """
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")


# affinity.pyx: while other threads hold the cores, spx's workers are moved among them.
STEERING = _is_on("SPX_STEERING")

# blas.py: BLAS runs on one thread during a sparse solve.
SERIAL_BLAS = _is_on("SPX_SERIAL_BLAS")

# allocator.pyx: so many bytes of freed arrays are kept for later results.
SPARE_MEMORY = 256 << 20 if _is_on("SPX_REUSE_MEMORY") else 0
