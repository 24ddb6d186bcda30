import random

import numpy as np
import pytest

import spx

from support import check, property_test, put


def draw_index(draw, length, kinds=("slice", "all", "int", "array", "mask")):
    kind = draw.one_of(kind for kind in kinds if length or kind not in ("int", "array"))
    if kind == "int":
        return draw.integer(-length, length - 1)
    if kind == "array":
        return draw.rng.integers(-length, length, draw.integer(0, min(2 * length, 50)))
    if kind == "mask":
        return draw.rng.random(length) < 0.5
    ends = [draw.one_of([None, draw.integer(-length - 1, length + 1)]) for _ in range(2)]
    return slice(None) if kind == "all" else slice(*ends, draw.one_of([1, 2, -1, -3]))


def draw_key(draw, shape):
    kind = draw.one_of(["axes", "axes", "points", "outer", "mask"]) if all(shape) else "axes"
    if kind == "mask":
        return draw.rng.random(shape) < 0.3
    if kind == "points":
        return tuple(draw.rng.integers(-length, length, 9) for length in shape)
    if kind == "outer":
        return np.ix_(*(draw.rng.integers(0, length, 4) for length in shape))
    fancy = draw.integer(0, len(shape) - 1)
    key = [
        draw_index(draw, n) if k == fancy else draw_index(draw, n, ("slice", "all", "int")) for k, n in enumerate(shape)
    ]
    return tuple(key[: draw.one_of([len(shape), 1])])


@property_test
def test_getitem(draw):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3)), special=True)
    for _ in range(4):
        key = draw_key(draw, D.shape)
        check(A[key], D[key])


@property_test
def test_setitem(draw):
    A, D = draw.sparse(draw.shape((2, 2, 1, 3)), "dlf?F", writable=True)
    for _ in range(3):
        key = draw_key(draw, D.shape)
        shape, kind = np.shape(D[key]), draw.one_of(["scalar", "zero", "dense", "row", "sparse"])
        if kind == "sparse" and shape:
            value, dense = draw.sparse(shape, [D.dtype])
        else:
            value = dense = draw.values({"dense": shape, "row": shape[-1:]}.get(kind, ()), D.dtype) * (kind != "zero")
        A[key] = put(value)
        D[key] = dense
        check(A, D)


@property_test
def test_setdiag(draw):
    A, D = draw.sparse(draw.shape(least=1), writable=True)
    k = draw.integer(1 - D.shape[0], D.shape[1] - 1)
    rows, cols = np.eye(*D.shape, k, dtype=bool).nonzero()
    values = draw.values(draw.one_of([(), len(rows)]), D.dtype)
    A.setdiag(put(values), k)
    D[rows, cols] = values
    check(A, D)


@property_test
def test_iteration(draw):
    A, D = draw.sparse(draw.one_of([(4, 3), (5,), (2, 3, 2)]))
    for row, expected in zip(A, D, strict=True):
        check(row, expected)


@pytest.mark.parametrize("key", [3, (0, -4), [0, 3], (0, 0, 0), np.ones(2, bool)])
def test_bad_keys(key):
    with pytest.raises(IndexError):
        spx.eye_array(3, format="csr")[key]


@pytest.mark.parametrize("key", [1, (1, 1)])
def test_an_integer_index_into_damaged_coordinates(key):
    A = spx.coo_array(np.eye(3))
    A.coords[0][2] = 77
    with pytest.raises(ValueError, match="77"):
        A[key]


@pytest.mark.parametrize("n", [100, 2**31 - 1, 2**63 - 2])
def test_slices_of_any_step_along_the_longest_axes(n):
    rng = random.Random(n)
    for _ in range(300):
        step = rng.choice([1, -1]) * min(rng.randrange(1, 40) << rng.randrange(n.bit_length()), n)
        key = slice(rng.randrange(n), rng.choice([None, rng.randrange(n)]), step)
        wanted = range(n)[key]
        columns = sorted(
            {0, n - 1, *((wanted.start + k * step + d) % n for k in range(-2, 6) for d in (0, 1, step // 2))}
        )
        A = spx.csr_array((np.ones(len(columns)), columns, [0, len(columns)]), shape=(1, n))
        assert A[:, key].indices.tolist() == [wanted.index(j) for j in columns if j in wanted]
