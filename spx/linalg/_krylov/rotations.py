"""Plane rotations, from which the Krylov methods build QR factorisations a column at a time."""

import math


def rotation(a: float, b: float) -> tuple[float, float, float]:
    """The c, s and r >= 0 for which c a + s b = r and c b - s a = 0."""
    r = math.hypot(a, b)
    return (a / r, b / r, r) if r else (1.0, 0.0, 0.0)
