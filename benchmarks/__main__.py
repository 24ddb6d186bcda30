"""Time spx beside its peers, check that their results agree, and print the ratios."""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .measure import Measurement, measure

SUITES = ["operations", "catalogue", "formats", "plans", "fits", "batches", "gradients", "analysis"]
SUITES += ["solvers", "systems", "graphs", "programs"]
BEHIND = 0.9  # a ratio under this is a loss, and not noise


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {', '.join(SUITES)}, gpu")
    parser.add_argument("-i", "--inputs", nargs="+", help="names such as text-5M, .npz or .mtx files, or folders")
    parser.add_argument("-k", "--only", default="", help="a regular expression that picks calls")
    parser.add_argument("-l", "--libraries", nargs="+", help="peers to time; all that are installed by default")
    parser.add_argument("--kind", default="csr_array", help="the class under test, such as csc_array or csr_matrix")
    parser.add_argument("--dtype", help="of the values; a matrix's own by default")
    parser.add_argument("--index-dtype", default="int32")
    parser.add_argument("--rounds", type=int, default=1, help="time the libraries in turn so often, and keep the best")
    parser.add_argument("--no-spare", action="store_true", help="let spx keep no freed memory, as on a first call")
    parser.add_argument("--numpy-first", action="store_true", help="import spx after NumPy has loaded its BLAS")
    parser.add_argument("--inside", action="store_true", help="for programs: time only their sparse calls")
    parser.add_argument("--chart", type=Path, help="draw the ratios here, as SVG or PNG")
    parser.add_argument("--json", type=Path, help="write every cell here")
    return parser.parse_args()


def expand(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    return sorted(str(path) for path in Path(name).iterdir() if path.name.endswith((".npz", ".mtx", ".mtx.gz")))


def in_own_process(function: Any, *arguments: Any, first_import: str = "numpy") -> Any:
    """One library's idle threads would disturb the next one's timing."""
    with multiprocessing.get_context("spawn").Pool(1, import_module, (first_import,)) as pool:
        return pool.apply(function, arguments)


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:7.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:7.2f} ms"


def compare(call: str, found: dict[str, dict[str, Measurement]], suite: Any, read: int, limit: float) -> dict[str, Any]:
    """Print one row, and return it."""
    baseline, tolerance = suite.BASELINE, suite.TOLERANCE
    ours, peers = found["spx"][call], {name: m[call] for name, m in found.items() if call in m and name != "spx"}
    wrong = [name for name, m in peers.items() if not math.isclose(m.fingerprint, ours.fingerprint, rel_tol=tolerance)]
    cell: dict[str, Any] = {"call": call, "disagree": wrong}
    cell["seconds"] = {"spx": ours.seconds} | {name: m.seconds for name, m in peers.items()}
    row = f"  {call:28}{duration(ours.seconds)}"
    if baseline in peers:
        cell["baseline"] = peers[baseline].seconds / ours.seconds
        row += f"{cell['baseline']:8.2f}x {baseline}"
    if peers:
        best = min(peers, key=lambda name: peers[name].seconds)
        cell["best"] = peers[best].seconds / ours.seconds
        row += f"{cell['best']:8.2f}x {best:10}"
    if limit:
        cell["bandwidth"] = (read + ours.result_bytes) / ours.seconds / limit
        row += f"{cell['bandwidth']:5.0%} of bandwidth  "
    cell["peak_bytes"] = {name: m.peak_bytes for name, m in ({"spx": ours} | peers).items() if m.peak_bytes}
    row += " ".join(f"{name} {peak / 1e6:.1f} MB" for name, peak in cell["peak_bytes"].items())
    print(row + "".join(f"  {name.upper()} DISAGREES" for name in wrong), flush=True)
    return cell


def summary(cells: list[dict[str, Any]], key: str) -> str:
    """A mean hides losses behind a few large gains, so the median comes first, and the worst cell is named."""
    ratios, worst = [cell[key] for cell in cells], min(cells, key=lambda cell: cell[key])
    return (
        f"median {statistics.median(ratios):.2f}x, mean {statistics.geometric_mean(ratios):.2f}x; "
        f"{sum(ratio < BEHIND for ratio in ratios)} of {len(ratios)} cells under {BEHIND}x; "
        f"least {worst[key]:.2f}x ({worst['call']}, {worst['input']})"
    )


def run_suite(name: str, options: argparse.Namespace) -> list[dict[str, Any]]:
    suite, cells = import_module(f"benchmarks.{name}"), []
    if hasattr(suite, "run"):  # whole programs are timed from outside
        return suite.run(options)
    libraries = [x for x in suite.LIBRARIES if x == "spx" or x in (options.libraries or suite.LIBRARIES)]
    if limit := in_own_process(suite.bandwidth) if hasattr(suite, "bandwidth") else 0:
        print(f"{name}: memory moves {limit / 1e9:.0f} GB/s")
    for label in [path for given in options.inputs or suite.INPUTS for path in expand(given)]:
        inputs = suite.Inputs(label, options)
        print(f"{name}, {Path(label).name}: {inputs}", flush=True)
        found: dict[str, dict[str, Measurement]] = {library: {} for library in libraries}
        for library in libraries * options.rounds:
            first = "spx" if library == "spx" and not options.numpy_first else "numpy"
            for call, latest in in_own_process(measure, name, library, inputs, options, first_import=first).items():
                found[library][call] = min(found[library].get(call, latest), latest)
        rows = [compare(call, found, suite, limit and suite.bytes_read(inputs, call), limit) for call in found["spx"]]
        if hasattr(suite, "remark"):
            print("  " + suite.remark({row["call"]: row for row in rows}))
        cells += [row | {"suite": name, "input": Path(label).name} for row in rows]
    for key, title in ("baseline", suite.BASELINE), ("best", "the best peer"):
        if rated := [cell for cell in cells if key in cell]:
            print(f"{name}, against {title}: {summary(rated, key)}")
    return cells


def main() -> int:
    options = parse()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would hold BLAS below what users get
        os.environ.pop(name, None)
    cells = [cell for suite in options.suites for cell in run_suite(suite, options)]
    if options.json:
        options.json.write_text(json.dumps(cells, indent=1))
    if options.chart:
        import_module("benchmarks.chart").draw(cells, options.chart)
    return int(any(cell["disagree"] for cell in cells))


if __name__ == "__main__":
    sys.exit(main())
