"""CuPy's array API on NumPy. Names and signatures are checked against the installed CuPy's."""

import contextlib
import ctypes
import inspect
import operator
from functools import partial
from types import ModuleType, SimpleNamespace

import cupy as real
import numpy as np

TAKE_HOST_ARRAYS = ("array", "asarray")
# Methods are compiled, so their signatures cannot be read: these are the keywords that CuPy refuses.
REFUSED_KEYWORDS = {"astype": {"casting", "subok"}, "take": {"mode"}}


class Device(contextlib.nullcontext):
    def __init__(self, number=None):
        super().__init__()
        self.id = number or 0


def wrap(result):
    if isinstance(result, np.ndarray | np.generic):
        if result.dtype.char in "gGO":
            raise ValueError(f"Unsupported dtype {result.dtype}")
        return ndarray(np.asarray(result))
    return type(result)(map(wrap, result)) if type(result) in (tuple, list) else result


def unwrap(value, host=False):
    if isinstance(value, np.ndarray) and not host:
        raise TypeError(f"Unsupported type {type(value)}")
    if type(value) in (tuple, list):
        return type(value)(unwrap(item, host) for item in value)
    if isinstance(value, slice) and any(isinstance(x, ndarray) for x in (value.start, value.stop, value.step)):
        raise TypeError("slice indices must be integers")
    return value.host if isinstance(value, ndarray) else value


def call(function, args, options, host=False):
    with np.errstate(all="ignore"):  # a GPU reports no floating-point errors
        result = function(*unwrap(args, host), **{name: unwrap(x, host) for name, x in options.items()})
    return options["out"] if options.get("out") is not None else wrap(result)


def function(name):
    if not callable(theirs := getattr(real, name)):
        raise AttributeError(f"the stand-in for CuPy has no {name}")

    def checked(*args, **options):
        if inspect.isfunction(theirs):
            inspect.signature(theirs).bind(*args, **options)
        elif isinstance(theirs, real.ufunc):
            assert set(options) <= {"out", "dtype", "casting"} and not any(type(x) in (list, tuple) for x in args)
        if name in ("concatenate", "stack", "searchsorted", "isin"):
            operands = args[0] if name in ("concatenate", "stack") else args[:2]
            assert all(isinstance(x, ndarray) for x in operands), f"{name} takes only CuPy arrays"
        if name in ("arange", "zeros", "ones", "empty", "full"):
            assert not any(isinstance(x, ndarray) for x in args[:1] + args[:3] * (name == "arange"))
        if name == "asarray" and isinstance(args[0], ndarray) and len(args) + len(options) == 1:
            return args[0]
        if name in TAKE_HOST_ARRAYS and not isinstance(args[0], ndarray):
            return call(np.array, args, options, host=True)  # a copy, in the same order
        return call(getattr(np, name), args, options)

    return checked


class ndarray:
    __cuda_array_interface__ = None
    __array_priority__ = 100
    __hash__ = None
    device = Device()

    def __init__(self, host):
        self.host = host

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(real.ndarray, name):
            raise AttributeError(f"'cupy.ndarray' object has no attribute {name!r}")
        if not callable(value := getattr(self.host, name)):
            return wrap(value)

        def method(*args, **options):
            assert not REFUSED_KEYWORDS.get(name, set()) & set(options)
            assert name != "searchsorted" or isinstance(args[0], ndarray)
            result = call(value, args, options)
            return self if isinstance(result, ndarray) and result.host is self.host else result

        return method

    @property
    def flags(self):
        return SimpleNamespace(**{name: getattr(self.host.flags, name) for name in ("c_contiguous", "f_contiguous")})

    @property
    def data(self):
        return SimpleNamespace(ptr=(ptr := self.host.ctypes.data), memset_async=partial(ctypes.memset, ptr), mem=self)

    def get(self):
        return self.host.copy()

    def __reduce__(self):
        return ndarray, (self.host,)

    def __repr__(self):
        return f"device {self.host!r}"

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __array_function__(self, numpys, types, args, options):
        if not hasattr(real, numpys.__name__) or not set(types) <= {ndarray, np.ndarray}:
            return NotImplemented
        return function(numpys.__name__)(*args, **options)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if not hasattr(real, ufunc.__name__) or not all(
            isinstance(x, ndarray | np.ndarray) or np.isscalar(x) for x in inputs
        ):
            return NotImplemented
        options |= {"out": options["out"][0]} if "out" in options else {}
        if method == "__call__":
            return function(ufunc.__name__)(*inputs, **options)
        assert method == "outer" or ufunc in (np.add, np.multiply, np.maximum, np.minimum)
        return call(getattr(ufunc, method), inputs, options)

    def __getitem__(self, key):
        return wrap(self.host[unwrap(key, host=True)])

    def __setitem__(self, key, value):
        key, value = unwrap(key, host=True), unwrap(value)
        if isinstance(key, np.ndarray) and key.dtype.kind == "i" and np.shape(value) == key.shape:
            key, value = key[::-1], value[::-1]  # which of several writes to one place lasts is not defined
        self.host[key] = value

    def __iter__(self):
        return map(wrap, self.host)


def _binary(ufunc, how):
    def method(self, other):
        if getattr(other, "__array_ufunc__", True) is None or (how == "r" and not np.isscalar(other)):
            return NotImplemented
        return ufunc(other, self) if how == "r" else ufunc(self, other, **({"out": self} if how == "i" else {}))

    return method


_UFUNCS = "add:add sub:subtract mul:multiply truediv:divide floordiv:floor_divide mod:remainder pow:power matmul:matmul"
_UFUNCS += " and:bitwise_and or:bitwise_or eq:equal ne:not_equal lt:less le:less_equal gt:greater ge:greater_equal"
for _name, _ufunc in (pair.split(":") for pair in _UFUNCS.split()):
    for _how in ("", "r", "i") if hasattr(real.ndarray, f"__r{_name}__") else ("",):
        setattr(ndarray, f"__{_how}{_name}__", _binary(getattr(np, _ufunc), _how))
for _name in "neg", "abs", "invert":
    setattr(ndarray, f"__{_name}__", lambda self, name=_name: wrap(getattr(operator, name)(self.host)))
for _type in len, bool, int, float, complex:
    setattr(ndarray, f"__{_type.__name__}__", lambda self, convert=_type: convert(self.host))


def module(**kernels):
    cupy = ModuleType("cupy")
    runtime = SimpleNamespace(
        getDevice=lambda: 0, getDeviceCount=lambda: 1, CUDARuntimeError=real.cuda.runtime.CUDARuntimeError
    )
    stream = SimpleNamespace(synchronize=lambda: None)
    cuda = SimpleNamespace(
        Device=Device,
        runtime=runtime,
        alloc=lambda size: ndarray(np.empty(size, np.uint8)).data,
        alloc_pinned_memory=bytearray,
        get_current_stream=lambda: stream,
    )
    vars(cupy).update(kernels, ndarray=ndarray, cuda=cuda, __getattr__=function)
    return cupy
