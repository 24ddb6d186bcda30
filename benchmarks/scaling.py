"""Time against size for each way to solve Poisson's equation: `python -m benchmarks.scaling FIGURE.svg`.

Times are kept in a JSON file beside the figure, and only those that it lacks are measured.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
import scipy.sparse.linalg
from matplotlib.figure import Figure

import spx
from spx.linalg import amg, cg, ichol, spsolve

from .measure import best_time
from .problems import poisson

SIDES = {2: (32, 100, 316, 1000, 2000), 3: (10, 22, 46, 100, 159)}
PATIENCE = 6  # seconds that a method may be expected to take
Times = dict[str, dict[str, dict[str, float]]]  # by dimensions, method and unknowns

METHODS: dict[str, tuple[str, Callable[[spx.csr_array, np.ndarray], np.ndarray]]] = {
    "scipy's spsolve": ("#9aa3ad", lambda A, b: scipy.sparse.linalg.spsolve(A.to_scipy(), b)),
    "spsolve": ("#0b63b6", spsolve),
    "cg": ("#d9a21b", lambda A, b: cg(A, b, rtol=1e-8)[0]),
    "cg with ichol": ("#2a9d6f", lambda A, b: cg(A, b, rtol=1e-8, M=ichol(A))[0]),
    "cg with amg": ("#c8372d", lambda A, b: cg(A, b, rtol=1e-8, M=amg(A))[0]),
}


def checked_time(method: str, A: spx.csr_array) -> float:
    b, solutions = np.random.default_rng(0).random(A.shape[0]), {}
    seconds = best_time(lambda: solutions.update(latest=METHODS[method][1](A, b)))
    if ((A @ solutions["latest"] - b) ** 2).sum() > 2e-8**2 * (b**2).sum():
        raise RuntimeError(f"{method} did not solve the system")
    return seconds


def next_time(times: dict[str, float]) -> float:
    """A guess, from how the last two sizes compare."""
    seconds = list(times.values())
    return seconds[-1] ** 2 / seconds[-2] if len(seconds) > 1 else 0


def measure(times: Times, file: Path) -> None:
    for dimensions, sides in SIDES.items():
        known = times.setdefault(str(dimensions), {method: {} for method in METHODS})
        for side in sides:
            size = str(side**dimensions)
            wanted = [name for name in METHODS if size not in known[name] and next_time(known[name]) < PATIENCE]
            A = spx.csr_array(poisson(side, dimensions)) if wanted else None
            for method in wanted:
                known[method][size] = checked_time(method, A)
                file.write_text(json.dumps(times, indent=1))


def draw(times: Times, path: Path) -> None:
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    for axes, (dimensions, found) in zip(figure.subplots(1, 2, sharey=True), times.items(), strict=True):
        for method, (colour, _) in METHODS.items():
            axes.loglog(list(map(int, found[method])), found[method].values(), "o-", color=colour, ms=4, label=method)
        axes.set(title=f"Poisson's equation in {dimensions}-D", xlabel="unknowns")
        axes.grid(color="#e8eaed")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("seconds, with the set-up")
    figure.legend(handles=axes.lines, loc="outside lower center", ncols=len(METHODS), frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "spx"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main(path: Path) -> None:
    file = path.with_suffix(".json")
    times = json.loads(file.read_text()) if file.exists() else {}
    measure(times, file)
    draw(times, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
