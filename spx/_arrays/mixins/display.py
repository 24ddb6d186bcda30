"""How an array looks in a notebook."""

import html
import math

import numpy as np

from ..._kernels import Buffer, to_host
from ..._ops.core.operand import Sparse

_CELLS = 60  # along the longer side of the picture
_PIXELS = 180
_SAMPLES = 100_000
_SHADES = (0.35, 0.55, 0.78, 1.0)


def _sample(count: int, like: Buffer) -> Buffer:
    """All of some positions, or an even but seeded-random choice of them."""
    positions = (
        np.arange(count) if count <= _SAMPLES else np.sort(np.random.default_rng(0).integers(0, count, _SAMPLES))
    )
    return np.asarray(positions, like=like)


def _places(A: Sparse) -> tuple[list[np.ndarray], tuple[int, ...]]:
    """The coordinates of a sample of the entries, at a cost that does not grow with the array, and their bounds."""
    if A.format == "bcoo":
        shape, slots = A.shape[: A.ndim - A.n_dense], (*A.shape[: A.n_batch], A.nse)
        places = np.unravel_index(_sample(math.prod(slots), A.data), [max(n, 1) for n in slots])
        coords = [*places[:-1], *np.broadcast_to(A.indices, (*slots, A.n_sparse))[tuple(places)].T]
    elif A.format == "coo":
        shape, chosen = A.shape, _sample(A.nnz, A.data)
        coords = [indices[chosen] for indices in A.coords]
    else:
        shape, chosen = A.shape, _sample(A.nnz, A.data)
        coords = [A.indptr.searchsorted(chosen.astype(A.indptr.dtype), "right") - 1, A.indices[chosen]]
        coords = coords[::-1] if A.format == "csc" else coords[-A.ndim :]
    return [to_host(indices) for indices in coords], shape


def _picture(A: Sparse) -> str:
    """An SVG in which darker cells hold more entries. Leading axes are stacked downwards."""
    coords, shape = _places(A)
    if not shape or 0 in shape:
        return ""
    down, live = np.zeros(len(coords[0])), np.all([c < n for c, n in zip(coords, shape, strict=True)], axis=0)
    for indices, length in zip(coords[:-1], shape, strict=False):
        down = down * length + indices
    m, n = math.prod(shape[:-1]), shape[-1]
    sides = [max(_PIXELS * length // max(m, n), _PIXELS // 6) for length in (m, n)]
    height, width = (min(length, _CELLS * side // _PIXELS) for length, side in zip((m, n), sides, strict=True))
    counts = np.histogram2d(down[live], coords[-1][live], (height, width), ((-0.5, m - 0.5), (-0.5, n - 0.5)))[0]
    levels = np.ceil(len(_SHADES) * counts / max(counts.max(), 1))
    paths = "".join(
        f'<path opacity="{shade}" d="{"".join(f"M{j} {i}h1v1h-1z" for i, j in np.argwhere(levels == level))}"/>'
        for level, shade in enumerate(_SHADES, 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="pattern of the stored entries" '
        f'width="{sides[1]}" height="{sides[0]}" viewBox="0 0 {width} {height}" preserveAspectRatio="none" '
        f'shape-rendering="crispEdges" fill="#2f7ed8" style="border:1px solid #8888">{paths}</svg>'
    )


def _size(count: float) -> str:
    unit = min(int(math.log10(max(count, 1))) // 3, 4)
    return f"{count / 1000**unit:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[unit]}"


def as_html(A: Sparse) -> str | None:
    if A.format not in ("csr", "csc", "coo", "bcoo"):
        return None
    batched, cells = A.format == "bcoo", math.prod(A.shape)
    stored = math.prod((*A.shape[: A.n_batch], *A.data.shape[A.n_batch :])) if batched else A.nnz
    buffers = [A.data, *(A.coords if A.format == "coo" else [A.indices] if batched else [A.indices, A.indptr])]
    facts = {
        "shape": A.shape,
        "dtype": A.dtype,
        "stored": f"{stored:,}" + (f" (nse={A.nse}, n_batch={A.n_batch}, n_dense={A.n_dense})" if batched else ""),
        "density": f"{100 * stored / cells:.3g}%" if cells else "no elements",
        "memory": _size(sum(buffer.nbytes for buffer in buffers)),
        "device": A.device,
    }
    cell = 'style="text-align:left;padding:1px 8px"'
    rows = "".join(f"<tr><th {cell}>{name}</th><td {cell}>{value}</td></tr>" for name, value in facts.items())
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:16px;align-items:center">'
        f'<table style="margin:0"><tr><th colspan="2" {cell}>{html.escape(type(A).__name__)}</th></tr>{rows}</table>'
        f"{_picture(A)}</div>"
    )
