"""Whole programs written against plain scipy, each run in a fresh interpreter: as it is, and accelerated.

A time is the wall time of the process, start-up and imports included. `--inputs` may name a folder of the real
matrices; without one the programs read seeded stand-ins.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from . import _inputs

NEEDS = {
    "fem": ["skfem"],
    "graphs": ["networkx", "sklearn"],
    "multigrid": ["pyamg"],
    "recommender": ["implicit"],
    "segmentation": ["skimage"],
    "single_cell": ["scanpy"],
    "text": ["sklearn"],
}
_RUN_PATCHED = "import fastscipy, runpy, sys; fastscipy.patch(); del sys.argv[0]; runpy.run_path(sys.argv[0])"
LAUNCHERS = {"scipy": [], "spx": ["-m", "spx"], "fastscipy": ["-c", _RUN_PATCHED]}
TOLERANCE = 2e-3  # iterative fits stop at slightly different points


def _timed(library: str, program: str, folder: str) -> tuple[float, list[float]]:
    """The seconds that a run took, and the numbers that it printed."""
    command = [sys.executable, "-P", *LAUNCHERS[library], str(Path(__file__).with_name(f"{program}.py")), folder]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{program} failed on {library}:\n{done.stderr[-2000:]}")
    return seconds, [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", done.stdout)]


def _agree(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and all(map(lambda a, b: math.isclose(a, b, rel_tol=TOLERANCE), first, second))


def _compare(program: str, libraries: list[str], folder: str, rounds: int) -> dict[str, object]:
    seconds, answers = dict.fromkeys(libraries, math.inf), {}
    for library in libraries * rounds:
        latest, answers[library] = _timed(library, program, folder)
        seconds[library] = min(seconds[library], latest)
    wrong = [library for library in libraries if not _agree(answers[library], answers["scipy"])]
    gains = "".join(f"{seconds['scipy'] / seconds[library]:7.2f}x {library}" for library in libraries[1:])
    print(
        f"  {program:14}{seconds['scipy']:7.2f} s on scipy{gains}",
        *(f"{x.upper()} DISAGREES" for x in wrong),
        flush=True,
    )
    return {"suite": "programs", "call": program, "input": "", "seconds": seconds, "disagree": wrong}


def _inside(program: str, folder: str) -> tuple[float, float]:
    """The seconds that a program spends in sparse arrays on scipy, and on spx."""
    script, seconds = Path(__file__).with_name("_time_in_arrays.py"), {}
    for library in "scipy", "spx":
        command = [sys.executable, "-P", str(script), library, str(script.with_name(f"{program}.py")), folder]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds[library] = [float(number) for number in printed.split()[-2:]]
    (slow, slow_algorithms), (fast, fast_algorithms) = seconds.values()
    algorithms = f"algorithms {slow_algorithms:.2f} s to {fast_algorithms:.2f} s"
    print(f"  {program:14}arrays {slow:.2f} s to {fast:.2f} s; {algorithms}", flush=True)
    return slow, fast


def run(options: argparse.Namespace) -> list[dict[str, object]]:
    libraries = ["scipy", "spx"]
    if find_spec("fastscipy") and "fastscipy" in (options.libraries or LAUNCHERS):
        libraries.append("fastscipy")
    programs = [name for name, needs in NEEDS.items() if re.search(options.only, name) and all(map(find_spec, needs))]
    with tempfile.TemporaryDirectory() as scratch:
        if not options.inputs:
            _inputs.write(Path(scratch))
        folder = (options.inputs or [scratch])[0]
        if options.inside:
            gains = [slow / fast for slow, fast in (_inside(name, folder) for name in programs)]
            print(f"programs: the time in arrays falls {statistics.geometric_mean(gains):.2f}x")
            return []
        cells = [_compare(name, libraries, folder, options.rounds) for name in programs]
    for library in libraries[1:] if cells else ():
        gains = [cell["seconds"]["scipy"] / cell["seconds"][library] for cell in cells]
        mean = statistics.geometric_mean(gains)
        print(f"programs: {library} gains {mean:.2f}x over {len(gains)} programs; least {min(gains):.2f}x")
    return cells
