"""A chart of a suite's ratios."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

MARKERS = "osD^vP"
SERIES = {"baseline": ("scipy", "#b9c0c9"), "best": ("the best peer", "#0b63b6")}
TICKS = 0.5, 1, 2, 3, 5, 10, 30, 100


def draw(cells: list[dict[str, Any]], path: Path) -> None:
    """One row for each call, and one marker for each input and yardstick."""
    calls, inputs = (list(dict.fromkeys(cell[key] for cell in cells)) for key in ("call", "input"))
    figure = Figure(figsize=(8, 1.4 + 0.27 * len(calls)), layout="constrained")
    axes = figure.subplots()
    markers = {name: MARKERS[k % len(MARKERS)] for k, name in enumerate(inputs)}
    for key, (_, colour) in SERIES.items():
        for name, marker in markers.items():
            points = [(cell[key], calls.index(cell["call"])) for cell in cells if cell["input"] == name and key in cell]
            axes.plot(*zip(*points, strict=True), marker, color=colour, markersize=5, alpha=0.85)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="times faster than the other library", ylim=(len(calls) - 0.4, -0.6))
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_yticks(range(len(calls)), calls, family="monospace")
    axes.minorticks_off()
    axes.grid(color="#e8eaed")
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Line2D([], [], color=colour, linewidth=6, label=title) for title, colour in SERIES.values()]
    keys += [Line2D([], [], color="black", marker=marker, linestyle="", label=name) for name, marker in markers.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=6, frameon=False, fontsize="small")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "spx"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
