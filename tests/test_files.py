import io
import pickle

import numpy as np
import pytest
import scipy.sparse

import spx

from support import ROOT, check

DENSE = np.array([[1.5, 0, 2], [0, 0, -3]])
KINDS = ["array", "matrix"] if hasattr(spx, "csr_matrix") else ["array"]
STORED = ROOT / "tests" / "stored"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia"])
def test_npz_files_are_interchangeable_with_scipys(format, kind, tmp_path):
    name = f"{format}_{kind}"
    for writer, reader in (spx, scipy.sparse), (scipy.sparse, spx):
        writer.save_npz(tmp_path / "A", getattr(writer, name)(DENSE))
        loaded = reader.load_npz(tmp_path / "A.npz")
        assert type(loaded) is getattr(reader, name)
        check(loaded.toarray(), DENSE)


@pytest.mark.parametrize("shape", [(6,), (1, 2, 3)])
def test_npz_files_of_other_dimensions(shape):
    spx.save_npz(stream := io.BytesIO(), spx.coo_array(DENSE.reshape(shape)))
    check(spx.load_npz(io.BytesIO(stream.getvalue())), DENSE.reshape(shape))


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path):
    spx.save_npz(tmp_path / "A.npz", spx.csr_array(DENSE))
    with pytest.raises(NotImplementedError):
        spx.save_npz(tmp_path / "A.npz", spx.lil_array(DENSE))
    check(spx.load_npz(tmp_path / "A.npz"), DENSE)
    assert [path.name for path in tmp_path.iterdir()] == ["A.npz"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"indices": [9]}, "index 9"),
        ({"data": np.array([print], object)}, "pickle"),
        ({"format": "lil"}, "Unknown format"),
        ({"indptr": None}, "does not contain a sparse"),
    ],
)
def test_bad_files_are_refused(changes, message, tmp_path):
    fields = {"format": "csr", "shape": (1, 2), "data": [1.0], "indices": [0], "indptr": [0, 1]} | changes
    np.savez(tmp_path / "A.npz", **{name: value for name, value in fields.items() if value is not None})
    with pytest.raises(ValueError, match=message):
        spx.load_npz(tmp_path / "A.npz")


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


@pytest.mark.parametrize("path", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_what_earlier_releases_stored_still_opens(path):
    arrays = [spx.load_npz(path)] if path.suffix == ".npz" else pickle.loads(path.read_bytes())
    for A in arrays:
        check(A.toarray().reshape(DENSE.shape), DENSE)
