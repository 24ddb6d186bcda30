"""Nested tuples, lists and dicts of dense and sparse arrays, as flat lists."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._kernels import Buffer
from ..._ops.core.dense import is_writable, plain_view
from ..._ops.core.operand import is_sparse
from .._rules import plans
from .frameworks import Array, broadcast, spec_of
from .snapshots import is_buffer, is_snapshot, owner, snapshot_of_pattern, with_buffers
from .traced import TracedArray, is_any_sparse
from .tracers import Tracer, refuse_masked

Tree: TypeAlias = Any
"""A leaf, or tuples, lists and dicts of trees. No static type can say that two are nested alike."""
Leaf: TypeAlias = Any
"""A dense array, a sparse array or a scalar."""


def _keys(tree: Tree) -> Sequence[object] | None:
    if isinstance(tree, dict):
        return sorted(tree)
    return () if tree is None else range(len(tree)) if isinstance(tree, tuple | list) else None


def leaves(tree: Tree) -> list[Leaf]:
    keys = _keys(tree)
    return [tree] if keys is None else [leaf for key in keys for leaf in leaves(tree[key])]


def rebuilt(tree: Tree, new: Iterator[Leaf]) -> Tree:
    """A tree of the same structure, with its leaves taken in turn from `new`."""
    keys = _keys(tree)
    if keys is None or tree is None:
        return next(new) if keys is None else None
    children = {key: rebuilt(tree[key], new) for key in keys}
    if isinstance(tree, dict):
        return {key: children[key] for key in tree}
    return tree._make(children.values()) if hasattr(tree, "_make") else type(tree)(children.values())


def matching(tree: Tree, other: Tree, name: str, prefix: bool = False) -> list[Tree]:
    """The part of `other` that stands at each leaf of `tree`. A `prefix` may give one part for a whole branch."""
    keys = _keys(tree)
    if keys is None or (prefix and (other is None or _keys(other) is None)):
        return [other] * len(leaves(tree))
    if _keys(other) != keys:
        raise ValueError(f"{name} must be nested as the values are: {other!r} does not match")
    return [part for key in keys for part in matching(tree[key], other[key], name, prefix)]


def values_of(leaf: Leaf) -> Array:
    """A leaf as a dense array: for a sparse one, a value for each entry of each batch element."""
    if not is_any_sparse(leaf):
        refuse_masked(leaf)
        return plain_view(leaf) if hasattr(leaf, "shape") else np.asarray(leaf)
    A = TracedArray.of(leaf)
    return broadcast(A.data, plans.slots(A.pattern))


def _can_lend(A: Leaf) -> bool:
    return is_sparse(A) and (A._form.native or A._form.batched)


def like(leaf: Leaf, values: Array) -> Leaf:
    """The inverse of `values_of`. An array of spx's has lent its pattern after this, and so keeps its order."""
    if is_any_sparse(leaf):
        return (leaf if _can_lend(leaf) else TracedArray.of(leaf)).with_data(values)
    if isinstance(leaf, np.matrix) and isinstance(values, Tracer):
        values.is_matrix = True
    return values


def outline(leaf: Leaf) -> Leaf:
    """A leaf's shape, dtype and pattern as they are now, with a `Spec` for its values."""
    if is_any_sparse(leaf):
        A = TracedArray.of(leaf)
        P = leaf if _can_lend(leaf) and leaf.data.shape == A.data.shape else A.pattern  # a subclass stays one
        return TracedArray(snapshot_of_pattern(P), outline(A.data))
    return spec_of(values_of(leaf))


def unshared(results: Iterable[Leaf], given: Iterable[Leaf] = ()) -> Iterator[Leaf]:
    """Results that a user may edit: they share no memory with each other, with what was `given`, or with a tape."""
    taken: dict[int, Buffer] = {}

    def note(x: Buffer) -> Buffer:
        if is_buffer(x):
            taken[id(owner(x))] = x
        return x

    def separate(x: Array) -> Array:
        if is_buffer(x) and (id(owner(x)) in taken or is_snapshot(x) or not is_writable(x) or 0 in x.strides):
            return x.copy()
        return x.detached() if isinstance(x, Tracer) else note(x)

    def separate_leaf(leaf: Leaf) -> Leaf:
        if isinstance(leaf, TracedArray):
            return TracedArray(leaf.pattern, separate(leaf.data))
        return with_buffers(leaf, separate) if is_sparse(leaf) else separate(leaf)

    for leaf in given:
        if not is_any_sparse(leaf):
            note(leaf)
        else:
            with_buffers(TracedArray.of(leaf).pattern, note)
    return map(separate_leaf, results)
