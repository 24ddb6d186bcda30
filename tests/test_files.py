import contextlib
import importlib
import io
import os
import pickle
import shutil
import tempfile
import textwrap
import zipfile
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse

import spx

from support import ROOT, check, run_python, threaded

DENSE = np.array([[1.5, 0, 2], [0, 0, -3]])
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]
STORED = ROOT / "tests" / "stored"
LARGER = spx.random_array((40, 40), density=0.3, format="csr", rng=0)
MODULES = spx, scipy.sparse
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def archive(A, sp=spx):
    sp.save_npz(stream := io.BytesIO(), A)
    return stream.getvalue()


def foreign(**changes):
    """An npz file of [[1.0, 0]] as another program might write it. None leaves a field out."""
    fields = {"format": "csr", "shape": (1, 2), "data": [1.0], "indices": [0], "indptr": [0, 1]} | changes
    np.savez(stream := io.BytesIO(), **{name: value for name, value in fields.items() if value is not None})
    return io.BytesIO(stream.getvalue())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia"])
def test_npz_files_are_interchangeable_with_scipys(format, kind, tmp_path):
    name = f"{format}_{kind}"
    for writer, reader in (spx, scipy.sparse), (scipy.sparse, spx):
        writer.save_npz(tmp_path / "A", getattr(writer, name)(DENSE))
        loaded = reader.load_npz(tmp_path / "A.npz")
        assert type(loaded) is getattr(reader, name)
        check(loaded.toarray(), DENSE)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_a_large_file_is_the_same_on_any_threads_and_no_larger_than_scipys(format):
    A = spx.random_array((900, 900), density=0.1, format=format, rng=0).astype(np.float32).astype(float)
    files = []
    for threads in 1, 3:
        with threaded(threads):
            files.append(archive(A))
            check(spx.load_npz(io.BytesIO(files[-1])), A.toarray())
    check(scipy.sparse.load_npz(io.BytesIO(files[0])).toarray(), A.toarray())
    assert len(files[0]) == len(files[1]) < 1.01 * len(archive(A.to_scipy(), scipy.sparse))
    damaged = bytearray(files[0])
    damaged[len(damaged) // 2] ^= 1
    with threaded(3), pytest.raises((zipfile.BadZipFile, zlib.error)):
        spx.load_npz(io.BytesIO(damaged))


def test_a_large_file_is_saved_by_an_exit_handler_and_under_the_accelerator(tmp_path):
    code = f"""
        import atexit, scipy.sparse as sp, spx
        spx.accelerate(), spx.set_num_threads(2)
        A = sp.random_array((900, 900), density=0.1, format="csr", rng=0)
        @atexit.register
        def save():
            sp.save_npz({str(tmp_path / "A")!r}, A)
            B = sp.load_npz({str(tmp_path / "A.npz")!r})
            print(type(B) is sp.csr_array, (A != B).nnz)
    """
    assert run_python("-c", textwrap.dedent(code)).stdout.split() == ["True", "0"]


@pytest.mark.parametrize("shape", [(6,), (1, 2, 3)])
def test_npz_files_of_other_dimensions(shape):
    check(spx.load_npz(io.BytesIO(archive(spx.coo_array(DENSE.reshape(shape))))), DENSE.reshape(shape))


@pytest.mark.parametrize("format", ["csr", "coo", "bsr", "dia"])
def test_an_npz_file_has_scipys_fields(format):
    ours, theirs = (np.load(io.BytesIO(archive(getattr(sp, f"{format}_array")(DENSE), sp))) for sp in MODULES)
    assert list(ours) == list(theirs)
    for name in theirs:
        check(ours[name], theirs[name])


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_numpys_savers_point_to_save_npz(save, tmp_path):
    for A in spx.csr_array(DENSE), spx.bcoo_array(DENSE):
        with pytest.raises(TypeError, match="save_npz"):
            save(tmp_path / "A", A)
    assert not os.listdir(tmp_path)


@pytest.fixture(params=[False, True], ids=["staged in memory", "staged on disk"])
def earlier(request, monkeypatch):
    """A file that is about to be saved over, alone in a folder that any user can reach."""
    if request.param:
        monkeypatch.setattr(spx._api.io, "_MOST_STAGED_IN_MEMORY", 0)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        spx.save_npz(path := Path(folder, "A.npz"), spx.csr_array(DENSE))
        check(spx.load_npz(path), DENSE)
        yield path
        os.chmod(folder, 0o777)


@contextlib.contextmanager
def ordinary_user():
    """Give up root's right to ignore permissions."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("kind", [str, Path, os.fsencode])
@pytest.mark.parametrize("name", ["A", "A.npz"])
def test_a_name_of_any_kind_gets_its_suffix(kind, name, earlier):
    spx.save_npz(kind(earlier.with_name(name)), LARGER)
    check(spx.load_npz(kind(earlier)), LARGER.toarray())
    spx.save_npz(kind(earlier.with_name(name)), spx.csr_array(DENSE))
    assert earlier.stat().st_size == len(archive(spx.csr_array(DENSE))) and os.listdir(earlier.parent) == ["A.npz"]


@posix
def test_saving_keeps_the_file_itself(earlier):
    """With its inode go its owner, ACL and extended attributes."""
    os.link(earlier, hard := earlier.with_name("hard.npz"))
    os.symlink(earlier, soft := earlier.with_name("soft.npz"))
    earlier.chmod(0o666)
    before = earlier.stat()
    with earlier.open("rb") as handle:
        with ordinary_user():
            spx.save_npz(soft, LARGER)
        for file in earlier, hard, soft, handle:
            check(spx.load_npz(file), LARGER.toarray())
    assert soft.is_symlink() and earlier.stat()[:6] == before[:6]


@posix
def test_permissions_have_the_effects_that_they_have_in_scipy(earlier):
    earlier.chmod(0o444)
    with ordinary_user(), pytest.raises(PermissionError):
        spx.save_npz(earlier, LARGER)
    check(spx.load_npz(earlier), DENSE)
    earlier.parent.chmod(0o555)
    for scale, mode in enumerate([0o666, 0o222], 1):
        earlier.chmod(mode)
        with ordinary_user():
            spx.save_npz(earlier, LARGER * scale)
        earlier.chmod(0o444)
        check(spx.load_npz(earlier), LARGER.toarray() * scale)


@posix
def test_no_other_file_shows_the_data_while_it_is_saved(earlier, monkeypatch):
    seen, write = set(), np.lib.format.write_array

    def watched(*args, **options):
        seen.update(os.listdir(earlier.parent))
        write(*args, **options)

    monkeypatch.setattr(np.lib.format, "write_array", watched)
    spx.save_npz(earlier, LARGER)
    assert seen == {"A.npz"}


@posix
def test_a_fifo_is_written_to(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo.npz")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        spx.save_npz(fifo, spx.csr_array(DENSE))  # it fits the pipe's buffer
        check(spx.load_npz(io.BytesIO(reader.read())), DENSE)
    assert fifo.is_fifo()


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("stage", ["archiving", "copying"])
def test_a_failed_save_leaves_the_earlier_file_whole(stage, error, earlier, monkeypatch):
    before, copy, failures = earlier.read_bytes(), shutil.copyfileobj, [error]

    def copy_once_in_part(source, target):
        if getattr(target, "name", None) == str(earlier) and failures:
            target.write(source.read(len(before) + 100))
            raise failures.pop()
        copy(source, target)

    if stage == "archiving":
        monkeypatch.setattr(np.lib.format, "write_array", mock.Mock(side_effect=error))
    else:
        monkeypatch.setattr(shutil, "copyfileobj", copy_once_in_part)
    with pytest.raises(error):
        spx.save_npz(earlier, LARGER)
    assert earlier.read_bytes() == before and os.listdir(earlier.parent) == ["A.npz"]


@posix
def test_a_save_that_finds_no_room_changes_nothing(earlier):
    run_python(
        """
        import resource, sys, pytest, spx
        A = spx.random_array((100, 100), density=0.5, rng=0)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        for name in sys.argv[1:]:
            with pytest.raises(OSError, match="too large"):
                spx.save_npz(name, A)
        """,
        earlier,
        earlier.with_name("new"),
    )
    check(spx.load_npz(earlier), DENSE)
    assert os.listdir(earlier.parent) == ["A.npz"]


def test_a_format_that_cannot_be_saved_is_refused(earlier):
    with pytest.raises(NotImplementedError, match="tocsr"):
        spx.save_npz(earlier, spx.lil_array(DENSE))
    check(spx.load_npz(earlier), DENSE)


@pytest.mark.parametrize(
    "changes",
    [
        {"format": np.array([b"csr"])},
        {"format": b"csr", "_is_array": [1]},
        {"fill_value": 0.0, "title": "more fields", "extra": np.array([print], object)},
        {"data": np.array([1.0], ">f8"), "indices": np.array([0], ">i4"), "shape": np.array([1, 2], "u1")},
        {"indices": np.array([0], "u8"), "indptr": np.array([0, 1], "u2")},
        {"data": [1.0, 7.0], "indices": [0, 1]},
        {"format": "coo", "coords": np.zeros((2, 1), "u1"), "fill_value": False},
    ],
)
@pytest.mark.filterwarnings("ignore:.*non-integer dtype")
def test_what_scipy_loads_is_loaded(changes):
    ours, theirs = (sp.load_npz(foreign(**changes)) for sp in MODULES)
    assert type(ours).__name__ == type(theirs).__name__
    check(ours, np.array([[1.0, 0]]))


def test_a_file_of_three_dimensions_need_not_say_that_it_holds_an_array():
    check(spx.load_npz(foreign(format="coo", shape=(1, 1, 2), coords=[[0], [0], [1]])), np.array([[[0, 1.0]]]))


def test_other_kinds_of_file_are_refused():
    np.save(dense := io.BytesIO(), DENSE)
    for contents, message in (dense.getvalue(), "one dense array"), (b"%%MatrixMarket matrix", "as an npz file"):
        with pytest.raises(ValueError, match=message):
            spx.load_npz(io.BytesIO(contents))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"indices": [9]}, "index 9"),
        ({"data": np.array([print], object)}, "pickle"),
        ({"format": "lil"}, "Unknown format"),
        ({"indptr": None}, "does not contain a sparse"),
        ({"fill_value": 1.0}, "unstored elements are 1.0"),
        ({"fill_value": np.nan}, "unstored elements are nan"),
    ],
)
def test_bad_files_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        spx.load_npz(foreign(**changes))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_pickles(format, kind):
    A = getattr(spx, f"{format}_{kind}")(DENSE)
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        B = pickle.loads(pickle.dumps(A, protocol))
        assert type(B) is type(A)
        check(B, DENSE)


def test_protocol_5_sends_buffers_without_copying():
    A, sent = spx.csr_array(DENSE), []
    B = pickle.loads(pickle.dumps(A, 5, buffer_callback=sent.append), buffers=sent)
    assert np.shares_memory(A.data, B.data) and np.shares_memory(A.indices, B.indices)


class Weights(spx.csr_array):
    """A user's subclass. A stored pickle names it."""


def stored(name):
    return pickle.loads((STORED / f"{name}-v1.pickle").read_bytes())


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.name)
def test_npz_files_of_earlier_releases_open(path):
    check(spx.load_npz(path).toarray().reshape(DENSE.shape), DENSE)


@pytest.mark.parametrize("name", ["arrays", "matrices", "bcoo"])
def test_pickled_arrays_of_earlier_releases_open(name):
    for A in stored(name):
        check(A.toarray().reshape(DENSE.shape), DENSE)


def test_a_pickled_subclass_of_an_earlier_release_opens():
    A = stored("subclass")
    assert type(A) is type(A * 2) is Weights and A.unit == "kg"
    check(A, DENSE)


@pytest.mark.skipif(not scipy.__version__.startswith("1.17"), reason="it holds operators of scipy 1.17's own too")
def test_pickled_operators_of_an_earlier_release_open():
    centred = DENSE - DENSE.mean(axis=0)
    expected = {"plan": DENSE, "plan.T": DENSE.T, "centred": centred, "centred.T": centred.T, "wrapped": DENSE}
    operators = stored("operators")
    assert list(operators) == list(expected)
    for name, operator in operators.items():
        check(operator @ np.eye(operator.shape[1]), expected[name])
        check(operator.T @ np.eye(operator.shape[0]), expected[name].T)


def test_a_pickled_flow_of_an_earlier_release_opens():
    result = stored("flow")
    assert result.flow_value == 3
    check(result.flow, np.array([[0, 3], [-3, 0]], np.int32))


def test_pickled_functions_of_an_earlier_release_open():
    """A stored scikit-learn pipeline holds one for each `FunctionTransformer`."""
    for name, function in stored("functions").items():
        module, _, attribute = name.rpartition(".")
        assert function is getattr(importlib.import_module(module), attribute)
