"""Every effect that spx has on the rest of the process, and its switch. `spx.show_config` reports them.

The switches are environment variables, so that worker processes inherit them. They are read once, at import.
"""

import os


def _is_on(name: str) -> bool:
    value = os.environ.get(name) or "1"
    if value not in ("0", "1"):
        raise ImportError(f"{name} must be 0 or 1, not {value!r}")
    return value == "1"


# openmp.py: idle workers soon sleep. They would otherwise spin for milliseconds, on the cores that BLAS needs next.
SPIN_SETTINGS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}
if not _is_on("SPX_SHORT_SPIN") or any(name in os.environ for name in ("OMP_WAIT_POLICY", *SPIN_SETTINGS)):
    SPIN_SETTINGS = {}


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
