"""What is particular to arrays on a GPU. Run with --device cuda, or --device emulated."""

import math
import pickle
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_every_operation import TaggedCSR

import spx
from benchmarks import operations
from benchmarks.gpu import OnDevice
from spx._kernels import cpu
from spx.autodiff import grad

from differentiable import CASES, inputs, loss_of, on_values
from operations import applicable
from support import FORMATS, Place, buffers, check, fetch, messy, put, run_python

pytestmark = pytest.mark.device
DENSE = np.array([[1.0, 0, 2], [0, 3, 0]])
SIZE_THRESHOLDS = (
    ("support.tiles", "FEW_TILES"),
    ("support.tiles", "FEW_COUNTS"),
    ("matmul.spmm_transposed", "TRANSPOSED_ENTRIES"),
)


@pytest.fixture
def cuda():
    if Place.device == "cpu":
        pytest.skip("needs --device")
    from spx._kernels import cuda

    return cuda


def on_a_real_gpu():
    return hasattr(sys.modules["cupy"], "__file__")


@pytest.fixture
def real_cupy(cuda):
    if not on_a_real_gpu():
        pytest.skip("needs a real GPU")


def test_a_missing_cupy_says_what_to_install():
    script = "import sys, spx\nsys.modules['cupy'] = None\nspx.eye_array(2, format='csr').to_device('cuda')"
    assert "install cupy-cuda13x" in run_python(script, check=False).stderr


def test_a_missing_driver_says_what_to_do(cuda):
    script = "import spx\nspx.eye_array(2, format='csr').to_device('cuda')"
    assert "CuPy finds no GPU" in run_python(script, check=False, CUDA_VISIBLE_DEVICES="").stderr


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", "?bHlLfdFD")
def test_every_kernel_in_every_dtype_family(cuda, dtype, index_dtype):
    A = messy("csr", dtype)
    A.indices, A.indptr = A.indices.astype(index_dtype), A.indptr.astype(index_dtype)
    X, B = np.arange(18).reshape(6, 3).astype(dtype), A.to_device("cuda")
    for call in (
        lambda A, X: A @ X[:, 0],
        lambda A, X: A @ X,
        lambda A, X: A.sum(axis=0),
        lambda A, X: A.max(axis=1).toarray(),
        lambda A, X: A.min(axis=0).toarray(),
        lambda A, X: A.toarray(),
        lambda A, X: (A @ A.T + A).toarray(),
        lambda A, X: A.diagonal(),
        lambda A, X: spx.sddmm(A, X, X.T).toarray(),
    ):
        check(call(B, put(X)), call(A, X))
    C = A.tocoo().tocsr()
    M, N = (spx._ops.core.operand.stored(x) for x in (C, C.to_device("cuda")))
    check(cuda.sampled_spgemm(N, N, N, C.dtype), cpu.sampled_spgemm(M, M, M, C.dtype))


@pytest.mark.parametrize("format", [*FORMATS, "bcoo"])
def test_moving_keeps_the_class_and_the_values(cuda, format):
    A = spx.bcoo_array(DENSE) if format == "bcoo" else spx.asarray(DENSE, format=format)
    B = A.to_device("cuda")
    assert (type(B), A.device, B.device) == (type(A), "cpu", "cuda") and B.to_device(B.device) is B
    assert "cuda" in B._repr_html_() and "(2, 3)" in str(B)
    check(pickle.loads(pickle.dumps(B)), DENSE)


def test_construction_from_device_buffers_and_subclasses(cuda):
    data, indices, indptr = map(put, buffers(spx.csr_array(DENSE)))
    A = TaggedCSR((data, indices, indptr), shape=(2, 3))
    A.tag = "kept"
    assert np.may_share_memory(A.data, data) and np.may_share_memory(A.indices, indices)
    assert (A.T @ A).to_device("cpu").tag == "kept"
    check(spx.asarray(DENSE, device="cuda") @ [1.0, 1, 1], [3.0, 3])
    with pytest.raises(ValueError, match="entry 1 has index 2"):
        spx.csr_array((data, indices, indptr), shape=(2, 2))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_every_operation_agrees_with_the_cpu(cuda, format):
    A = messy(format)
    for operation in applicable(B := A.to_device("cuda")).values():
        expected = operation(spx, A)
        check(operation(spx, B), expected.toarray() if spx.issparse(expected) else expected, rtol=1e-12)


@pytest.mark.parametrize("format", FORMATS)
def test_every_operation_refuses_a_dense_operand_on_the_host(cuda, format, monkeypatch):
    monkeypatch.setattr("operations.beside", lambda A, dense: dense)
    A = messy(format).to_device("cuda")
    mixed = {name: call for name, call in applicable(A).items() if {"beside", "ones"} & set(call.__code__.co_names)}
    del mixed["from dense"]  # it has no sparse operand
    assert 5 < len(mixed) < 16
    for operation in mixed.values():
        with pytest.raises(ValueError, match="spx moves nothing by itself"):
            operation(spx, A)


def test_nothing_moves_or_reaches_scipy_silently(cuda, tmp_path):
    A = spx.csr_array(DENSE)
    B = A.to_device("cuda")
    for mixed in (lambda: A + B, lambda: A @ put(np.ones(3)), lambda: spx.vstack([A, B]), lambda: A.with_data(B.data)):
        with pytest.raises(ValueError, match="operands are on"):
            mixed()
    for unsupported in (
        B.tolil,
        B.check_format,
        B.to_scipy,
        lambda: spx.plan(B),
        lambda: spx.save_npz(tmp_path / "A", B),
    ):
        with pytest.raises(TypeError, match=r"no GPU kernel.*to_device\('cpu'\)"):
            unsupported()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("wild", [-1, 77])
def test_damage_is_reported(cuda, format, wild):
    for place in 1, 2:
        A = messy(format).to_device("cuda")
        buffers(A)[place][2] = wild
        for call in (lambda A: A @ put(np.ones(6)), lambda A: A.T @ put(np.ones((6, 2))), lambda A: A @ A, abs):
            with pytest.raises(ValueError, match="ind"):
                call(A)


def test_one_huge_row_is_summed_accurately(cuda):
    A = spx.csr_array(np.full((1, 20_000), 0.1)).to_device("cuda")
    assert abs(float(A.sum()) - math.fsum([0.1] * 20_000)) <= 3 * np.spacing(2000.0)
    assert abs(float(A.T.tocsr().sum(axis=0)[0]) - 2000) <= 16 * np.spacing(2000.0)
    A[0, 12_345] = 1
    assert (A.argmax(), float(A.max())) == (12_345, 1)


@pytest.mark.parametrize("family", ["stencil", "graph", "text", "hub", "hollow", "tall"])
def test_matrices_of_many_tiles(cuda, family, monkeypatch):
    """A real GPU gets enough entries to race. The stand-in gets few, and the paths meant for many."""
    for module, name in () if on_a_real_gpu() else SIZE_THRESHOLDS:
        monkeypatch.setattr(sys.modules[f"spx._kernels.cuda.{module}"], name, 2)
    monkeypatch.setattr(operations, "PRODUCTS", entries := 2_500_000 if on_a_real_gpu() else 8_000)
    monkeypatch.setattr(operations, "CELLS", entries)
    given = operations.Inputs(f"{family}-{entries}", Namespace(kind="csr_array", index_dtype="i", dtype=None))
    on_device = operations.scipy_like(spx, OnDevice(given, lambda A: spx.asarray(A, device="cuda"), put))
    for name, call in operations.scipy_like(spx, given).items():
        found, expected = fetch(on_device[name]()), call()
        assert (name, found.shape, found.dtype) == (name, expected.shape, expected.dtype)
        error, size = (abs(x.astype(float)).max() for x in (found.astype(float) - expected, expected))
        assert error <= size * (1e-4 if "float32" in name else 1e-12), name


def test_a_product_in_several_slabs(cuda, monkeypatch):
    monkeypatch.setattr(sys.modules["spx._kernels.cuda.matmul.spgemm"], "SLAB_SLOTS", 7)
    A = messy("csr")
    B = A.to_device("cuda")
    check(B @ B, (A @ A).toarray())
    check(spx.gram(B), spx.gram(A))


@pytest.mark.parametrize("format", ["csr", "bcoo"])
@pytest.mark.parametrize("name", CASES)
def test_autodiff(cuda, name, format):
    P, Q, args = inputs(format)
    expected = grad(loss_of(on_values(name, P, Q)[0]), (0, 1, 2))(*args)
    gradient = grad(loss_of(on_values(name, P.to_device("cuda"), Q.to_device("cuda"))[0]), (0, 1, 2))
    if name == "spsolve":
        with pytest.raises(NotImplementedError, match="only on the CPU"):
            gradient(*map(put, args))
        return
    for found, wanted in zip(gradient(*map(put, args)), expected, strict=True):
        assert type(found) is type(put(wanted))
        check(found, wanted, rtol=1e-10)


@pytest.mark.parametrize("format", FORMATS)
def test_cupyx_shares_buffers(real_cupy, format):
    A = spx.asarray(DENSE, format=format, device="cuda")
    B = spx.asarray(A.to_cupyx())
    assert [x.data.ptr for x in buffers(A)] == [x.data.ptr for x in buffers(B)]
    check(B, DENSE)


def test_threads_on_streams_of_their_own(real_cupy):
    """Each thread must hear only of its own sizes and damage."""
    cupy = sys.modules["cupy"]

    def work(seed):
        A = messy("csr", n=300, count=20_000 + seed, seed=seed)
        with cupy.cuda.Stream(non_blocking=True):
            B, broken = A.to_device("cuda"), A.to_device("cuda")
            broken.indices[7] = -1
            for _ in range(20):
                check((B @ B.T + B)[::2].tocsc(), (A @ A.T + A)[::2].toarray())
                with pytest.raises(ValueError, match="index -1"):
                    broken @ cupy.ones(300)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_cuda_tensors(real_cupy):
    torch = pytest.importorskip("torch")
    pytest.importorskip("spx.autodiff.torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA build of torch")
    A, values = spx.asarray(DENSE, device="cuda"), torch.ones(3, device="cuda", requires_grad=True)
    (A.with_data(values) @ torch.arange(3.0, device="cuda")).sum().backward()
    check(values.grad.cpu(), fetch(A.indices).astype(np.float32))
