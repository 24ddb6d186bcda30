"""Write classes.pyi, functions.pyi and methods.pyi in spx/_stubs. A test checks that they are up to date.

Python's types cannot say "the class that `format` names, with the dtype that `dtype` names". So each such signature
is spelt out for every format and kind of dtype, from the tables here. The methods come from methods.pyi in this folder.
"""

import ast
import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "spx" / "_stubs"
FORMATS = "csr", "csc", "coo", "bsr", "dia", "dok", "lil"
NOTICE = """# Written by tools/write_stubs.py. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="assignment, misc, overload-overlap, overload-cannot-match, override, type-var"
"""
IMPORTS = """from collections.abc import Iterable, Sequence
from typing import Any, Generic, Literal, SupportsIndex, overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from typing_extensions import TypeVar

from .operands import *
"""
# Python's numbers as elements and as dtypes, the narrowest first.
BUILTINS = ("bool", "BoolDType", "np.bool_"), ("int", "IntDType", "np.int64"), ("float", "FloatDType", "np.float64")


def has_shape(format: str, kind: str) -> bool:
    """Whether the class may have other than two axes, and so takes a second type parameter."""
    return kind == "array" and format in ("csr", "coo", "dok")


def class_name(format: str, kind: str, element: str, shape: str = "TwoAxes") -> str:
    return f"{format}_{kind}[{element}, {shape}]" if has_shape(format, kind) else f"{format}_{kind}[{element}]"


def overloads(name: str, signatures: list[tuple[str, str]], indent: str = "") -> Iterator[str]:
    for parameters, result in signatures:
        yield f"{indent}@overload\n{indent}def {name}({parameters}) -> {result}: ..."


# Classes.

BUFFERS = {
    "csr": "Triplets[{0}] | Pointers[{0}]",
    "csc": "Triplets[{0}] | Pointers[{0}]",
    "bsr": "Triplets[{0}] | Pointers[{0}]",
    "coo": "Triplets[{0}]",
    "dia": "Diagonals[{0}]",
}


def constructors(format: str, kind: str) -> list[tuple[str, str]]:
    def buffers(values: str) -> str:
        return f" | {BUFFERS[format].format(values)}" if format in BUFFERS else ""

    def signature(source: str, element: str, dtype: str, shape: str = "TwoAxes") -> tuple[str, str]:
        blocksize = ", blocksize: TwoAxes | None = None" if format == "bsr" else ""
        rest = f"dtype: {dtype}, copy: bool = False{blocksize}"
        rest = f"{rest}, *" if "=" in dtype else f"*, {rest}"
        own = class_name(format, kind, element, shape)
        return f"self: {own}, arg1: {source}, shape: Shape | None = None, {rest}, maxprint: int | None = None", "None"

    two_axes = f"Sparse[Any, TwoAxes] | MatrixShape | Rows[Scalar]{buffers('DenseLike')}"
    anything = f"Source{buffers('DenseLike')}" + (" | Coordinates[DenseLike]" if format == "coo" else "")
    shaped = has_shape(format, kind)
    shaped_sources = [(two_axes, "TwoAxes"), (anything, "AnyAxes")] if shaped else [(anything, "TwoAxes")]
    signatures = [
        signature("Sparse[E, S] | np.ndarray[S, np.dtype[E]]", "E", "None = None", "S")
        if shaped
        else signature("Typed[E]", "E", "None = None"),
        signature("MatrixShape", "np.float64", "None = None"),
        signature(f"Rows[E]{buffers('Dense[E]')}", "E", "None = None"),
    ]
    for builtin, _, element in BUILTINS:
        sources = f"Rows[{builtin}]", buffers(f"Sequence[{builtin}]").removeprefix(" | ")
        # Each has an overload to itself, because pyright misreads a list of lists against their union.
        signatures += [signature(source, element, "None = None") for source in sources if source]
    for source, shape in shaped_sources:
        signatures.append(signature(source, "E", "DTypeOf[E]", shape))
        signatures += [signature(source, element, dtype, shape) for _, dtype, element in BUILTINS]
    return [*signatures, signature(anything, "Any", "DTypeLike | None = None", "AnyAxes")]


def mixins(format: str, kind: str, shape: str) -> list[str]:
    loose = class_name(format, kind, "Any", shape)
    candidates = {
        f"Array[E_co, {shape}, {loose}]": kind == "array",
        f"Matrix[E_co, {loose}]": kind == "matrix",
        "Compressed": format in ("csr", "csc", "bsr"),
        "Coordinate": format == "coo",
        f"Native[{loose}]": format in ("csr", "csc", "coo"),
        f"Mapped[{loose}]": format not in ("dok", "lil"),
        "Indexable[E_co]": kind == "array" and format not in ("bsr", "dia"),
        "Assignable": kind == "matrix" and format not in ("bsr", "dia", "coo"),
    }
    return [f"{kind.title()}Conversions[E_co, {shape}]", *(name for name, applies in candidates.items() if applies)]


def class_lines(format: str, kind: str) -> Iterator[str]:
    shape = {"csr": "Csr_co", "coo": "S_co", "dok": "S_co"}[format] if has_shape(format, kind) else "TwoAxes"
    own, cast = class_name(format, kind, "E_co", shape), 'casting: Casting = "unsafe", copy: bool = True'
    yield f"\nclass {format}_{kind}({', '.join(mixins(format, kind, shape))}, sp.{own}, Generic[{own.split('[')[1]}):"
    yield from overloads("__init__", constructors(format, kind), "    ")
    dtypes = [("DTypeOf[E]", "E"), *(names[1:] for names in BUILTINS), ("DTypeLike", "Any")]
    casts = [(f"self, dtype: {dtype}, {cast}", class_name(format, kind, element, shape)) for dtype, element in dtypes]
    yield from overloads("astype", casts, "    ")
    yield f"    def to_scipy(self, *, copy: bool = False) -> sp.{own}: ..."
    if (format, kind) == ("lil", "array"):
        yield "    def getrow(self, i: Integer) -> csr_array[E_co]: ..."
    if flipped := {"csr": "csc", "csc": "csr"}.get(format):
        transpose = class_name(flipped, kind, "E_co")
        yield f"    def transpose(self, axes: Shape | None = None, copy: bool = False) -> {transpose}: ..."
        yield from (f"    @property\n    def {name}(self) -> {transpose}: ..." for name in ("T", "mT"))
    elif format == "coo":
        yield f"    def transpose(self, axes: Shape | None = None, copy: bool = False) -> {own}: ..."


def conversion_lines(kind: str) -> Iterator[str]:
    yield f"\nclass {kind.title()}Conversions(Generic[E_co, S_co]):"
    results = {format: class_name(format, kind, "E_co", "S_co") for format in FORMATS}
    for format, result in results.items():
        blocksize = "blocksize: TwoAxes | None = None, " if format == "bsr" else ""
        yield f"    def to{format}(self, {blocksize}copy: bool = ...) -> {result}: ..."
    choices = [*((f'Literal["{format}"]', result) for format, result in results.items()), ("Format | None", "Any")]
    signatures = [(f"self, format: {format}, copy: bool = False", result) for format, result in choices]
    yield from overloads("asformat", signatures, "    ")


def classes() -> Iterator[str]:
    yield (
        IMPORTS + "from .methods import Array, Assignable, Compressed, Coordinate, Indexable, Mapped, Matrix, Native\n"
    )
    yield 'S = TypeVar("S", bound=tuple[int, ...], default=AnyAxes)'
    yield 'Csr_co = TypeVar("Csr_co", bound=tuple[int, ...], default=TwoAxes, covariant=True)'
    for kind in "array", "matrix":
        yield from conversion_lines(kind)
        for format in FORMATS:
            yield from class_lines(format, kind)


# Functions.


class Function(NamedTuple):
    names: str
    parameters: str
    """With {format} and {dtype} for those parameters, and {source} for the type of the one that holds the values."""
    default: str
    """The format of the result where none is asked for. "same" is that of the operands, if it is compressed."""
    kinds: tuple[str, ...]
    source: str = ""
    """The type of {source}, with {} for that of one block. Without it the dtype is float64 by default."""
    shape: str = "TwoAxes"


ARRAY, MATRIX, BOTH = ("array",), ("matrix",), ("matrix", "array")
SIZE = "m: SupportsIndex, n: SupportsIndex | None = None"
RANDOM = "m: SupportsIndex, n: SupportsIndex, density: float = 0.01, {format}, {dtype}, rng: Seed = None"
OFFSETS = "offsets: Integer | Indices = 0, shape: Shape | None = None, {format}, {dtype}"
DIAGONALS = "{} | Sequence[{}]"
BLOCKS = "Sequence[Sequence[{} | None]]"
FUNCTIONS = [
    Function("eye_array", SIZE + ", *, k: int = 0, {dtype}, {format}", "dia", ARRAY),
    Function("eye", SIZE + ", k: int = 0, {dtype}, {format}", "dia", MATRIX),
    Function("identity", "n: SupportsIndex, {dtype}, {format}", "dia", MATRIX),
    Function(
        "random_array",
        "shape: Shape, *, density: float = 0.01, {format}, {dtype}, rng: Seed = None, "
        "data_sampler: Sampler | None = None, random_state: Seed = None",
        "coo",
        ARRAY,
        shape="AnyAxes",
    ),
    Function("random", RANDOM + ", data_rvs: Sampler | None = None, *, random_state: Seed = None", "coo", MATRIX),
    Function("rand", RANDOM + ", *, random_state: Seed = None", "coo", MATRIX),
    Function("diags_array", "diagonals: {source}, /, *, " + OFFSETS, "dia", ARRAY, DIAGONALS),
    Function("diags", "diagonals: {source}, " + OFFSETS, "dia", MATRIX, DIAGONALS),
    Function(
        "spdiags",
        "data: {source}, diags: Integer | Indices, m: SupportsIndex | Shape | None = None, "
        "n: SupportsIndex | None = None, {format}",
        "dia",
        MATRIX,
        DIAGONALS,
    ),
    Function(
        "asarray",
        "x: {source}, /, *, {format}, {dtype}, copy: bool | None = None, device: str | None = None",
        "same",
        ARRAY,
        "{}",
        "AnyAxes",
    ),
    Function("hstack vstack", "blocks: {source}, {format}, {dtype}", "same", BOTH, "Sequence[{}]"),
    Function("bmat", "blocks: {source}, {format}, {dtype}", "same", BOTH, BLOCKS),
    Function("block_array", "blocks: {source}, *, {format}, {dtype}", "same", ARRAY, BLOCKS),
    Function("block_diag", "mats: {source}, {format}, {dtype}", "coo", BOTH, "Iterable[{}]"),
    Function("kron", "A: {source}, B: {source}, {format}", "bsr", BOTH, "{}"),
    Function("kronsum", "A: {source}, B: {source}, {format}", "csr", BOTH, "{}"),
    Function("tril triu", "A: {source}, k: int = 0, {format}", "coo", BOTH, "{}"),
]


def fill(function: Function, block: str, format: str, dtype: str) -> str:
    """The parameters of one overload. One that must be given becomes a keyword if it follows one that need not be."""
    source = function.source.replace("{}", block)
    parameters = function.parameters.format(source="{source}", format=f"format: {format}", dtype=f"dtype: {dtype}")
    parts = parameters.split(", ")
    optional = [" = " in part or part == "*" for part in parts]
    late = next((k for k in range(len(parts)) if not optional[k] and any(optional[:k])), None)
    if late is not None and "*" not in parts[:late]:
        parts = [*parts[:late], "*", *(part for part in parts[late:] if part != "*")]
    return ", ".join(parts).replace("{source}", source)


def dtype_cases(function: Function, kind: str) -> Iterator[tuple[str, str, str]]:
    """The type of a block and of `dtype`, and the element type that they give."""
    only_matrices = kind == "matrix" and function.kinds == BOTH
    block = "SparseMatrix | DenseLike | Scalar" if only_matrices else "Operand | Scalar"
    if function.source:
        yield "SparseMatrix[E] | Dense[E]" if only_matrices else "Typed[E]", "None = None", "E"
    else:
        yield block, "None = None", "np.float64"
    if "{dtype}" in function.parameters:
        yield block, "DTypeOf[E]", "E"
    yield block, "DTypeLike | None = None", "Any"


def function_signatures(function: Function) -> Iterator[tuple[str, str]]:
    for format in ("csr", "csc") if function.default == "same" else ():
        for operands in "array", "matrix":
            kind = operands if operands in function.kinds else "array"
            block = class_name(format, operands, "E")
            yield fill(function, block, "None = None", "None = None"), class_name(format, kind, "E")
    for kind in function.kinds:
        for format in FORMATS:
            asked = f'Literal["{format}"]' + (" | None = ..." if format == function.default else "")
            for block, dtype, element in dtype_cases(function, kind):
                yield fill(function, block, asked, dtype), class_name(format, kind, element, function.shape)
    if function.default == "same":
        yield fill(function, "Operand", "None = None", "DTypeLike | None = None"), "Any"
    general = fill(function, "Operand | Scalar", "Format | None = ...", "DTypeLike | None = None")
    before, _, after = general.partition("format: Format | None = ...")
    if " = " in before and "*" not in before:  # the overloads above take `format` only by keyword
        yield re.sub(r" = [^,]*", "", before) + "format: Format | None, /" + after, "Any"


def functions() -> Iterator[str]:
    yield IMPORTS + "from .classes import *"
    for function in FUNCTIONS:
        name, *others = function.names.split()
        yield ""
        yield from overloads(name, list(function_signatures(function)))
        yield from (f"{other} = {name}" for other in others)


# Methods.


def spelt_out(members: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A class body with a method copied for each of its other names. pyright would prefer scipy's to an alias."""
    for member in members:
        if not isinstance(member, ast.Assign):
            yield member
            continue
        originals = [other for other in members if getattr(other, "name", None) == ast.unparse(member.value)]
        for target in member.targets:
            for twin in map(copy.copy, originals):
                twin.name = ast.unparse(target)
                yield twin


def methods() -> Iterator[str]:
    for node in ast.parse(Path(__file__).with_name("methods.pyi").read_text()).body[1:]:
        if isinstance(node, ast.ClassDef):
            node.body = list(spelt_out(node.body))
            yield ""
        yield re.sub(r":\n +\.\.\.", ": ...", ast.unparse(node)).replace("\n\n", "\n")


def texts() -> dict[Path, str]:
    writers = classes, functions, methods
    return {FOLDER / f"{lines.__name__}.pyi": "\n".join([NOTICE, *lines(), ""]) for lines in writers}


if __name__ == "__main__":
    for path, text in texts().items():
        path.write_text(text)
