import inspect

import numpy as np
import pytest

import spx

from support import check

jax = pytest.importorskip("jax")
theirs = pytest.importorskip("jax.experimental.sparse")
Numbers = jax.lax.GatherDimensionNumbers


def sample(shape, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.integers(1, 9, shape) * (rng.random(shape) < 0.4)).astype(np.float32)


def test_the_signatures_are_jaxs():
    names = [name for name in dir(theirs) if name.startswith("bcoo_") and not name.endswith("_p")]
    assert len(names) == 21
    for name in names:
        ours, expected = (inspect.signature(getattr(module, name)).parameters.values() for module in (spx, theirs))
        assert [(p.name, p.kind) for p in ours] == [(p.name, p.kind) for p in expected]


@pytest.mark.parametrize(("n_batch", "n_dense"), [(0, 0), (1, 0), (1, 1), (2, 0)])
def test_storage_and_layouts_are_jaxs(n_batch, n_dense):
    D = sample((2, 3, 4, 2))
    A, J = (module.bcoo_fromdense(D, n_batch=n_batch, n_dense=n_dense) for module in (spx, theirs))
    check(A.data, J.data)
    check(A.indices, J.indices)
    check(spx.bcoo_array(J), D)
    check(A.to_jax().todense(), D)
    for name, options in [
        ("reduce_sum", {"axes": (0, 2)}),
        ("slice", {"start_indices": (0, 1, 1, 0), "limit_indices": (1, 3, 4, 2)}),
        ("broadcast_in_dim", {"shape": (5, 2, 3, 4, 2), "broadcast_dimensions": (1, 2, 3, 4)}),
        ("sum_duplicates", {}),
    ]:
        ours, expected = getattr(spx, f"bcoo_{name}")(A, **options), getattr(theirs, f"bcoo_{name}")(J, **options)
        check(ours, expected.todense())
        assert (name, ours.n_batch, ours.n_dense) == (name, expected.n_batch, expected.n_dense)


@pytest.mark.parametrize("mode", ["clip", "fill"])
@pytest.mark.parametrize(
    ("numbers", "sizes", "shape"),
    [
        (Numbers((1, 2), (0,), (0,)), (1, 5, 3), (6, 1)),
        (Numbers((0, 2), (1,), (2, 1)), (2, 1, 2), (3, 2, 2)),
        (Numbers((), (0, 1, 2), (0, 1, 2)), (1, 1, 1), (7, 3)),
        (Numbers((1,), (1,), (1,), (0,), (0,)), (1, 1, 2), (4, 1)),
    ],
)
def test_gather(numbers, sizes, shape, mode):
    D, starts = sample((4, 5, 3)), np.random.default_rng(0).integers(0, 5, shape)
    result = spx.bcoo_gather(spx.bcoo_array(D, n_batch=1), starts, numbers, sizes, mode=mode, fill_value=0)
    check(result, jax.lax.gather(D, starts, numbers, sizes, mode=mode, fill_value=0))


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (((1, 1, 9), (1, 1, 3)), {"window_strides": (1,), "padding": "SAME"}),
        (((2, 4, 9), (6, 2, 2)), {"window_strides": (2,), "padding": "SAME_LOWER", "feature_group_count": 2}),
        (((2, 3, 7), (2, 3, 3)), {"window_strides": (2,), "padding": [(2, -1)], "lhs_dilation": (2,)}),
        (
            ((2, 6, 5, 3), (2, 3, 3, 4)),
            {
                "window_strides": (1, 2),
                "padding": "VALID",
                "rhs_dilation": (2, 1),
                "dimension_numbers": ("NHWC", "HWIO", "NCHW"),
            },
        ),
    ],
)
def test_convolution(shapes, options):
    X, W = sample(shapes[0]), sample(shapes[1], 1)
    check(spx.bcoo_conv_general_dilated(spx.bcoo_array(X), W, **options), jax.lax.conv_general_dilated(X, W, **options))
