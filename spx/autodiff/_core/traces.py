"""spx's own tracing: forward mode, a tape of linear operations that runs backwards, and batching."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ..._kernels import Buffer
from .frameworks import Array, Framework, Params, Spec, concrete, spec_of
from .primitive import Primitive
from .snapshots import snapshot, snapshot_of_params
from .traced import register
from .tracers import Tracer

_levels = itertools.count()


class Trace:
    """One running transformation. One that starts later is nested within it, so its level is higher."""

    def __init__(self) -> None:
        self.level, self.running = next(_levels), True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.running = False

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        raise NotImplementedError


class Dual(Tracer):
    """A value and its tangent."""

    def __init__(self, trace: Forward, primal: Array, tangent: Array) -> None:
        super().__init__(trace, spec_of(primal))
        self.primal, self.tangent = primal, tangent

    def concrete(self) -> Buffer:
        return concrete(self.primal)


class Forward(Trace):
    def split(self, x: Array) -> tuple[Array, Array | None]:
        """The value and the tangent of `x`. That of a constant is None."""
        return (x.primal, x.tangent) if isinstance(x, Dual) and x.trace is self else (x, None)

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        primals, tangents = zip(*map(self.split, args), strict=True)
        out = primitive(*primals, **params)
        tangent = primitive._tangent(tangents, out, primals, params) if out.dtype.kind in "fc" else None
        return out if tangent is None else Dual(self, out, tangent)


class Unknown(Tracer):
    """A tangent that is never computed: only its place on a tape."""

    def __init__(self, trace: Tape, spec: Spec) -> None:
        super().__init__(trace, spec)
        self.number = next(trace.numbers)


class Step(NamedTuple):
    """One call on a tape. Each tangent is a `Spec` in `args`, and `sources` gives its number."""

    number: int
    primitive: Primitive
    sources: dict[int, int]
    args: list[Array | Spec]
    params: Params


class Tape(Trace):
    """The linear part of a forward pass. Run backwards with each step transposed, it gives cotangents."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers = itertools.count()
        self.steps: list[Step] = []

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        sources = {k: x.number for k, x in enumerate(args) if isinstance(x, Unknown) and x.trace is self}
        kept = [spec_of(x) if k in sources else snapshot(x) for k, x in enumerate(args)]
        out = Unknown(self, primitive._spec(kept, params))
        self.steps.append(Step(out.number, primitive, sources, kept, snapshot_of_params(params)))
        return out

    def pull_back(self, seeds: Sequence[tuple[Array | None, Array]]) -> dict[int, Array]:
        """The inputs' cotangents by number, given some tangents and their cotangents."""
        found: dict[int, Array] = {}

        def add(number: int, cotangent: Array) -> None:
            found[number] = found[number] + cotangent if number in found else cotangent

        for tangent, cotangent in seeds:
            if isinstance(tangent, Unknown) and tangent.trace is self:
                add(tangent.number, cotangent)
        for number, primitive, sources, args, params in reversed(self.steps):
            if number in found:
                cotangent = found.pop(number)
                for k, source in sources.items():
                    add(source, primitive._cotangent(k, cotangent, args, params))
        return found


class Batched(Tracer):
    """One element of a batch, all of which is in `value` along its first axis."""

    def __init__(self, trace: Batching, value: Array) -> None:
        super().__init__(trace, Spec(tuple(value.shape[1:]), value.dtype))
        self.value = value


class Batching(Trace):
    def whole(self, x: object) -> Array | None:
        """The batch of which `x` is an element, or None if it is the same for all."""
        return x.value if isinstance(x, Batched) and x.trace is self else None

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        batches = [self.whole(x) for x in args]
        values = [x if batch is None else batch for x, batch in zip(args, batches, strict=True)]
        return Batched(self, primitive._batched([batch is not None for batch in batches], values, params))


@snapshot.register
def _snapshot_of_tracer(x: Tracer) -> Tracer:
    kept = x.detached()
    kept.__dict__.update(
        {name: snapshot(held) for name, held in vars(x).items() if name in ("primal", "tangent", "value")}
    )
    return kept


class _BuiltIn(Framework):
    kind = Tracer

    def apply(self, primitive: Primitive, args: Sequence[Array], params: Params) -> Array:
        trace = max((x.trace for x in args if isinstance(x, Tracer)), key=lambda trace: trace.level)
        if not trace.running:
            raise RuntimeError("a traced value was kept and used after its transformation had returned")
        return trace.apply(primitive, args, params)

    def concrete(self, x: Any) -> Buffer:
        return x.concrete()

    def as_matrix(self, x: Any) -> Array:
        x.is_matrix = x.ndim == 2
        return x


register(_BuiltIn())
