"""Print the seconds that a program spends in sparse arrays' methods and constructors, and in linalg and csgraph.

    python _time_in_arrays.py (scipy | spx) program.py folder

Only outermost calls count, so a solver's products are the solver's on both libraries.
"""

import runpy
import sys
from collections import Counter

import scipy.sparse.csgraph
import scipy.sparse.linalg  # noqa: F401 - imported now, so that they are timed with spx switched off too

import spx
from spx._accelerate.report import Report
from spx._accelerate.wrappers import Switch


class Outermost(Report):
    seconds: Counter[str] = Counter()  # noqa: RUF012

    def _record(self, label: str, call: object, seconds: float, caller: object) -> None:
        if caller is None and "_npz" not in label:
            self.seconds["algorithms" if label.startswith(("linalg", "csgraph")) else "arrays"] += seconds


library, sys.argv = sys.argv[1], sys.argv[2:]
report = Outermost()
spx.accelerate()
report.watch_the_rest()
Switch.on = library == "spx"
runpy.run_path(sys.argv[0], run_name="__main__")
print(report.seconds["arrays"], report.seconds["algorithms"])
