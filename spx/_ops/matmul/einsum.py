"""Einstein summation, as a sequence of `dot_general` steps."""

import math
import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.operand import AnyArray
from .algebra import ACCURATE, Algebra
from .axes import contraction
from .contract import dot_general


class Term(NamedTuple):
    array: AnyArray
    labels: str


def parse(subscripts: str, ndims: Sequence[int]) -> tuple[list[str], str]:
    """A label for each axis of each operand, and for each of the result."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    inputs, spare = left.split(","), [letter for letter in string.ascii_letters if letter not in subscripts]
    characters = set(subscripts.replace("...", "").replace("->", "", 1))
    if len(inputs) != len(ndims) or not characters <= set(string.ascii_letters + ", "):
        raise ValueError(
            f"subscripts {subscripts!r} must be letters, in one group for each of the {len(ndims)} operands"
        )
    hidden = [ndim - len(labels) + 3 if "..." in labels else 0 for labels, ndim in zip(inputs, ndims, strict=True)]
    batch = "".join(spare[: max(hidden)])
    inputs = [
        labels.replace("...", batch[len(batch) - count :], 1) for labels, count in zip(inputs, hidden, strict=True)
    ]
    once = "".join(sorted(label for label in left if label.isalpha() and left.count(label) == 1))
    output = right.replace("...", batch, 1) if arrow else batch + once
    if list(map(len, inputs)) != list(ndims) or "." in "".join(inputs):
        raise ValueError(f"subscripts {subscripts!r} do not fit operands of {list(ndims)} axes")
    if len(set(output)) < len(output) or not set(batch) <= set(output) <= set("".join(inputs)):
        raise ValueError(
            f"the result of {subscripts!r} must name labels of the operands, each once, and keep any '...'"
        )
    return inputs, output


def _prepared(algebra: Algebra, term: Term, sizes: dict[str, int]) -> Term:
    """A term without repeated labels, or axes of length 1 that broadcast."""
    array, labels = term
    if len(distinct := "".join(dict.fromkeys(labels))) < len(labels):
        if any(array.shape[labels.index(label)] != n for label, n in zip(labels, array.shape, strict=True)):
            raise ValueError(f"the axes that share a label in {labels!r} must have one length, not {array.shape}")
        if algebra.is_sparse(array):
            array = algebra.diagonal(array, labels, distinct)
        else:
            grid = np.indices([array.shape[labels.index(label)] for label in distinct], sparse=True)
            array = array[tuple(grid[distinct.index(label)] for label in labels)]
    kept = "".join(label for label, n in zip(distinct, array.shape, strict=True) if n == sizes[label])
    if kept != distinct:
        array = (array.toarray() if algebra.is_sparse(array) and not kept else array).reshape([sizes[k] for k in kept])
    return Term(array, kept)


def _step(algebra: Algebra, left: Term, right: Term, needed: str) -> Term:
    shared = [label for label in left.labels if label in right.labels]
    summed, paired = ([label for label in shared if (label in needed) == keep] for keep in (False, True))
    labels = "".join([*paired, *(label for label in left.labels + right.labels if label not in shared)])
    axes = ([[term.labels.index(label) for label in group] for term in (left, right)] for group in (summed, paired))
    plan = contraction(tuple(left.array.shape), tuple(right.array.shape), *axes)
    return Term(dot_general(left.array, right.array, plan, algebra), labels)


def _summed(algebra: Algebra, term: Term, needed: str) -> Term:
    """A term without the labels that nothing else has."""
    if not (axes := tuple(axis for axis, label in enumerate(term.labels) if label not in needed)):
        return term
    return Term(algebra.sum(term.array, axes), "".join(label for label in term.labels if label in needed))


def _sizes(inputs: Sequence[str], operands: Sequence[AnyArray]) -> dict[str, int]:
    """The length that each label stands for. An axis of length 1 broadcasts."""
    sizes: dict[str, int] = {}
    for labels, x in zip(inputs, operands, strict=True):
        for label, length in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            if length != known and 1 not in (length, known):
                raise ValueError(f"label {label!r} stands for axes of lengths {known} and {length}")
            sizes[label] = known if length == 1 else length
    return sizes


def einsum(subscripts: str, operands: Sequence[AnyArray], algebra: Algebra = ACCURATE) -> AnyArray:
    inputs, output = parse(subscripts, [x.ndim for x in operands])
    sizes = _sizes(inputs, operands)
    sparse = [labels for labels, x in zip(inputs, operands, strict=True) if algebra.is_sparse(x)]
    if not sparse:
        raise TypeError("spx.einsum needs a sparse operand; for dense ones use numpy.einsum")
    stays_sparse = len(sparse) == len(operands) or any(set(labels) <= set(output) for labels in sparse)
    template = next(filter(algebra.is_sparse, operands))
    terms = sorted(map(Term, operands, inputs), key=lambda term: not algebra.is_sparse(term.array))
    current, *rest = (_prepared(algebra, term, sizes) for term in terms)
    while rest:
        shared = [len(set(other.labels) & set(current.labels)) for other in rest]
        term = rest.pop(shared.index(max(shared)))
        needed = output + "".join(other.labels for other in rest)
        current, term = (
            _summed(algebra, current, needed + term.labels),
            _summed(algebra, term, needed + current.labels),
        )
        if algebra.is_sparse(current.array) and term.labels and not algebra.is_sparse(term.array):
            # A dense operand gives a dense result, unless the last one is sparse or this one would be the larger.
            cells = math.prod(sizes[label] for label in set(current.labels + term.labels) & set(needed))
            repeats = math.prod(sizes[label] for label in set(term.labels) - set(current.labels))
            entries = math.prod(current.array.data.shape) * repeats
            if stays_sparse or (rest and cells > entries):
                term = Term(algebra.sparsify(template, term.array), term.labels)
        scalar = next((t.array for t in (term, current) if not t.labels), None)
        other = current if not term.labels else term
        current = _step(algebra, current, term, needed) if scalar is None else Term(other.array * scalar, other.labels)
    result, labels = _summed(algebra, current, output)
    if not labels:
        return result[()]
    result = algebra.permute(result, [labels.index(label) for label in output])
    if algebra.is_sparse(result) == stays_sparse:
        return result
    return algebra.sparsify(template, result) if stays_sparse else result.toarray()
