"""The temperature of a processor under a finned heat sink: at rest, while it warms up, and what would cool it most.

    python examples/heat_sink.py [cells along each side]

Finite volumes turn the heat equation into `capacity * dT/dt + K @ T = power`. The conductivities span four decades.
"""

import sys
import time

import numpy as np

import spx
from spx.linalg import amg, cg, cholesky

WIDTH, WATTS = 0.04, 15.0  # metres along each side of the box; the processor's power
NAMES = "air", "silicon", "paste", "aluminium"
CONDUCTIVITY = np.array([0.026, 150.0, 4.0, 205.0])  # W / (m K)
CAPACITY = np.array([1.2e3, 1.6e6, 2.0e6, 2.4e6])  # J / (m^3 K)
FAN = 4e5  # W / (m^3 K) that the draught takes from the air between the fins


def materials(side: int) -> np.ndarray:
    """The number in NAMES of what fills each cell: a die, paste on it, then a plate with five fins."""
    x, y, z = (np.indices((side,) * 3) + 0.5) / side
    over_die = (abs(x - 0.5) < 0.2) & (abs(y - 0.5) < 0.2)
    in_sink = (z > 0.15) & ((z < 0.3) | (x % 0.2 < 0.1))
    return np.select([over_die & (z < 0.1), over_die & (z <= 0.15), in_sink], [1, 2, 3])


def differences(side: int) -> spx.csr_array:
    """The matrix that takes each face's difference between the two cells that it parts."""
    step, same = spx.eye_array(side - 1, side, k=1) - spx.eye_array(side - 1, side), spx.eye_array(side)
    axes = (step, same, same), (same, step, same), (same, same, step)
    return spx.vstack([spx.kron(spx.kron(first, second), third) for first, second, third in axes], format="csr")


def conduction(material: np.ndarray, conductivity: np.ndarray) -> spx.csr_array:
    """K, in watts for each kelvin. Across a face, the resistances of two half cells add up."""
    size, G = WIDTH / len(material), differences(len(material))
    conductance = 2 * size / (abs(G) @ (1 / conductivity[material.ravel()]))
    draught = spx.diags_array(FAN * size**3 * (material.ravel() == 0))
    return (G.T @ G.multiply(conductance[:, None]) + draught).tocsr()


def power(material: np.ndarray) -> np.ndarray:
    in_die = material.ravel() == 1
    return WATTS * in_die / in_die.sum()


def at_rest(material: np.ndarray) -> float:
    """One large system: conjugate gradients with multigrid."""
    K, heat = conduction(material, CONDUCTIVITY), power(material)
    start = time.perf_counter()
    M = amg(K)
    result = cg(K, heat, M=M, rtol=1e-8)
    print(f"{M!r}\n{result.iterations} iterations, {time.perf_counter() - start:.2f} s with the set-up")
    return result[0] @ heat / WATTS


def warming_up(material: np.ndarray, seconds: int) -> np.ndarray:
    """Many systems with one matrix: factorise it once. Each implicit step is a second long."""
    capacity, heat = CAPACITY[material.ravel()] * (WIDTH / len(material)) ** 3, power(material)
    factor = cholesky(conduction(material, CONDUCTIVITY) + spx.diags_array(capacity))
    temperature, history = np.zeros(material.size), []
    for _ in range(seconds):
        temperature = factor.solve(capacity * temperature + heat)
        history.append(temperature @ heat / WATTS)
    return np.array(history)


def sensitivities(material: np.ndarray) -> np.ndarray:
    """The change of the die's temperature if one material conducted 1% better, by differentiating the solve."""
    from spx.autodiff import grad

    heat = power(material)
    slopes = grad(lambda k: cholesky(conduction(material, k)).solve(heat) @ heat / WATTS)(CONDUCTIVITY)
    return slopes * CONDUCTIVITY / 100


def main(side: int = 80) -> None:
    print(f"At rest, on {side**3:,} cells, the die is {at_rest(materials(side)):.1f} K warmer than the room.")
    coarse = materials(20)
    history = warming_up(coarse, 900)
    print(f"On {coarse.size:,} cells it is {history[59]:.1f} K warmer after a minute, and {history[-1]:.1f} K at last.")
    for name, change in zip(NAMES, sensitivities(coarse), strict=True):
        print(f"If the {name} conducted 1% better, that would change by {change:.3f} K.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
