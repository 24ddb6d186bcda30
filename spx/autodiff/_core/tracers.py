"""spx's own tracing: forward mode, a tape of linear operations that runs backwards, and batching."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from .frameworks import Framework, Spec, spec_of
from .primitive import Primitive
from .traced import apply_ufunc, is_any_sparse, register

_levels = itertools.count()


class Trace:
    """One running transformation. One that starts later is nested within it, so its level is higher."""

    def __init__(self) -> None:
        self.level, self.running = next(_levels), True

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        self.running = False

    def owns(self, x: Any) -> bool:
        return isinstance(x, Tracer) and x.trace is self

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        raise NotImplementedError


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tracer, *other: Any) -> Any:
        return self.__array_ufunc__(ufunc, "__call__", *((*other, self) if reflected else (self, *other)))

    return method


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **options: function(self, *args, **options)


class Tracer:
    """A dense array under a transformation. It knows the NumPy functions in `known`, and refuses any other."""

    known: ClassVar[dict[str, Callable[..., Any]]] = {}
    __array_priority__ = 2000
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, trace: Trace, spec: Spec) -> None:
        self.trace, self.shape, self.dtype, self.ndim = trace, spec.shape, spec.dtype, spec.ndim

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of dtype {self.dtype} and shape {self.shape}>"

    def concrete(self) -> Any:
        raise TypeError("this needs one concrete value, but the array is batched by vmap or is a tangent")

    def __array__(self, *args: Any, **options: Any) -> Any:
        raise TypeError(
            "a traced array cannot become a plain one, which would lose its derivative: use spx's arrays, "
            "A.with_data(values), and the NumPy functions that spx.autodiff knows"
        )

    __float__ = __complex__ = __int__ = __array__

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[k] for k in range(len(self)))

    def _rule(self, name: str) -> Callable[..., Any]:
        if name not in self.known:
            raise NotImplementedError(f"spx.autodiff has no rule for {name}: define a Primitive, or use torch or JAX")
        return self.known[name]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(map(is_any_sparse, inputs)):
            return apply_ufunc(ufunc, method, inputs, options)
        if method != "__call__" or options:
            raise NotImplementedError(f"spx.autodiff has no rule for {ufunc.__name__}.{method} with {list(options)}")
        return self._rule(ufunc.__name__)(*(np.asarray(x) if isinstance(x, list | tuple) else x for x in inputs))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._rule(function.__name__)(*args, **options)

    def __getitem__(self, key: Any) -> Any:
        return self.known["indexing"](self, key)

    def reshape(self, *shape: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: Any) -> Any:
        return self.known["astype"](self, dtype)

    def toarray(self) -> Any:
        return self.known["toarray"](self)

    todense = toarray
    T, real, imag, size = property(np.transpose), property(np.real), property(np.imag), property(np.size)
    mT = property(lambda self: self.swapaxes(-1, -2))
    sum, mean, max, min, dot, clip = map(_method, (np.sum, np.mean, np.max, np.min, np.dot, np.clip))
    ravel, squeeze, swapaxes, conj, var = map(_method, (np.ravel, np.squeeze, np.swapaxes, np.conjugate, np.var))
    __neg__, __abs__ = _operator(np.negative), _operator(np.absolute)
    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __matmul__, __rmatmul__ = _operator(np.matmul), _operator(np.matmul, True)
    __eq__, __ne__, __lt__, __le__ = map(_operator, (np.equal, np.not_equal, np.less, np.less_equal))
    __gt__, __ge__ = map(_operator, (np.greater, np.greater_equal))


class Dual(Tracer):
    """A value and its tangent."""

    def __init__(self, trace: Trace, primal: Any, tangent: Any) -> None:
        super().__init__(trace, spec_of(primal))
        self.primal, self.tangent = primal, tangent

    def concrete(self) -> Any:
        return self.primal.concrete() if isinstance(self.primal, Tracer) else self.primal


class Forward(Trace):
    def split(self, x: Any) -> tuple[Any, Any]:
        return (x.primal, x.tangent) if self.owns(x) else (x, None)

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        primals, tangents = zip(*map(self.split, args), strict=True)
        out = primitive(*primals, **params)
        tangent = primitive._tangent(tangents, out, primals, params) if out.dtype.kind in "fc" else None
        return out if tangent is None else Dual(self, out, tangent)


class Unknown(Tracer):
    """A tangent that is never computed: only its place on a tape."""

    def __init__(self, trace: Tape, spec: Spec) -> None:
        super().__init__(trace, spec)
        self.number = next(trace.numbers)


class Tape(Trace):
    """The linear part of a forward pass. Run backwards with each step transposed, it gives cotangents."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers = itertools.count()
        self.steps: list[tuple[int, Primitive, dict[int, int], list[Any], dict[str, Any]]] = []

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        sources = {k: x.number for k, x in enumerate(args) if self.owns(x)}
        args = [spec_of(x) if k in sources else x for k, x in enumerate(args)]
        out = Unknown(self, primitive._spec(args, params))
        self.steps.append((out.number, primitive, sources, args, params))
        return out

    def pull_back(self, seeds: Sequence[tuple[Any, Any]]) -> dict[int, Any]:
        """The inputs' cotangents by number, given some tangents and their cotangents."""
        found: dict[int, Any] = {}

        def add(number: int, cotangent: Any) -> None:
            found[number] = found[number] + cotangent if number in found else cotangent

        for tangent, cotangent in seeds:
            if self.owns(tangent):
                add(tangent.number, cotangent)
        for number, primitive, sources, args, params in reversed(self.steps):
            if number in found:
                cotangent = found.pop(number)
                for k, source in sources.items():
                    add(source, primitive._cotangent(k, cotangent, args, params))
        return found


class Batched(Tracer):
    """One element of a batch, all of which is in `value` along its first axis."""

    def __init__(self, trace: Trace, value: Any) -> None:
        super().__init__(trace, Spec(tuple(value.shape[1:]), value.dtype))
        self.value = value


class Batching(Trace):
    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        values = [x.value if self.owns(x) else x for x in args]
        return Batched(self, primitive._batched([self.owns(x) for x in args], values, params))


class _BuiltIn(Framework):
    kind = Tracer

    def apply(self, primitive: Primitive, args: Sequence[Any], params: dict[str, Any]) -> Any:
        trace = max((x.trace for x in args if isinstance(x, Tracer)), key=lambda trace: trace.level)
        if not trace.running:
            raise RuntimeError("a traced value was kept and used after its transformation had returned")
        return trace.apply(primitive, args, params)

    def concrete(self, x: Any) -> Any:
        return x.concrete()


register(_BuiltIn())
