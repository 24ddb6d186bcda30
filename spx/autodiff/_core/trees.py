"""Nested tuples, lists and dicts of dense and sparse arrays, as flat lists."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._rules import plans
from .frameworks import Spec, fit_tangent
from .traced import TracedArray, is_any_sparse

Rebuild = Callable[[Sequence[Any]], Any]


def _keys(tree: Any) -> Sequence[Any] | None:
    if isinstance(tree, dict):
        return sorted(tree)
    return () if tree is None else range(len(tree)) if isinstance(tree, tuple | list) else None


def leaves(tree: Any) -> list[Any]:
    keys = _keys(tree)
    return [tree] if keys is None else [leaf for key in keys for leaf in leaves(tree[key])]


def rebuilt(tree: Any, new: Iterator[Any]) -> Any:
    """A tree of the same structure, with its leaves taken in turn from `new`."""
    keys = _keys(tree)
    if keys is None or tree is None:
        return next(new) if keys is None else None
    children = {key: rebuilt(tree[key], new) for key in keys}
    if isinstance(tree, dict):
        return {key: children[key] for key in tree}
    return tree._make(children.values()) if hasattr(tree, "_make") else type(tree)(children.values())


def matching(tree: Any, other: Any, name: str, prefix: bool = False) -> list[Any]:
    """The part of `other` that stands at each leaf of `tree`. A `prefix` may give one part for a whole branch."""
    keys = _keys(tree)
    if keys is None or (prefix and (other is None or _keys(other) is None)):
        return [other] * len(leaves(tree))
    if _keys(other) != keys:
        raise ValueError(f"{name} must be nested as the values are: {other!r} does not match")
    return [part for key in keys for part in matching(tree[key], other[key], name, prefix)]


def values_of(leaf: Any) -> Any:
    """A leaf as a dense array: for a sparse one, a value for each entry of each batch element."""
    if not is_any_sparse(leaf):
        return leaf if hasattr(leaf, "shape") else np.asarray(leaf)
    A = TracedArray.of(leaf)
    return fit_tangent(A.data, Spec(plans.slots(A.pattern), A.dtype))


def like(leaf: Any, values: Any) -> Any:
    """The inverse of `values_of`."""
    return TracedArray.of(leaf).with_data(values) if is_any_sparse(leaf) else values
