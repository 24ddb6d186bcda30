import numpy as np
import pytest

import spx

from support import check, property_test, put


@property_test
def test_as_numpy(draw):
    shape = draw.one_of([(7,), (5, 1, 9), (2**20, 2**11 - 1), (2**31, 3, 2**29), (46340, 46340)])
    order, size = draw.one_of("CF"), draw.one_of([(3000,), (50, 60), (4,), ()])
    flat = draw.rng.integers(0, np.prod(shape), size)
    coords = spx.unravel_index(put(np.asarray(flat)), shape, order)
    check(np.stack(coords), np.array(np.unravel_index(flat, shape, order)))
    check(spx.ravel_multi_index(np.stack(coords), shape, order=order), flat)
    wild = [draw.rng.integers(-99, 99, size).astype(draw.one_of("bil")) for _ in shape[1:]] + [3]
    mode = draw.one_of(["wrap", "clip", tuple(draw.one_of(["wrap", "clip"]) for _ in shape)])
    check(
        spx.ravel_multi_index([put(np.asarray(x)) for x in wild], shape, mode, order),
        np.ravel_multi_index(wild, shape, mode, order),
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("unravel_index", (np.arange(3000), (5, 5))),
        ("unravel_index", (np.arange(3000.0), (99, 99))),
        ("unravel_index", (np.arange(3000), (2**40, 2**40))),
        ("ravel_multi_index", ([np.arange(3000)] * 2, (5, 5))),
        ("ravel_multi_index", ([np.arange(3000)] * 2, (2**40, 2**40))),
        ("ravel_multi_index", ([np.arange(3000)] * 2, (9999,))),
        ("ravel_multi_index", ([np.arange(3000)], (9999,), "bounce")),
    ],
)
def test_errors_are_numpys(name, arguments):
    with pytest.raises((ValueError, TypeError)) as expected:
        getattr(np, name)(*arguments)
    with pytest.raises(expected.type) as ours:
        getattr(spx, name)(*arguments)
    assert str(ours.value) == str(expected.value)
