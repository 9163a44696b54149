import sqlite3
import sys
import threading

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import zarr
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA, StreamingPCA, Weighted
from hebbpca._rows import host, open_rows
from oracles import B, assert_matches, decaying, reference
from routes import CONTAINERS, Sliceable, in_batches

X = np.maximum(decaying(600, 12, 0.6) - 1, 0)
TRUTH = reference(X)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("hebbpca.") and "BATCH_ELEMENTS" in vars(module):
            monkeypatch.setattr(module, "BATCH_ELEMENTS", 2000)


@pytest.fixture(params=["h5py", "zarr", "anndata dense", "anndata csr", "parquet"])
def on_disk(request, tmp_path):
    path = tmp_path / "rows.h5ad"
    if request.param == "h5py":
        with h5py.File(path, "w") as file:
            yield file.create_dataset("X", data=X, chunks=(70, 5), compression="gzip")
    elif request.param == "zarr":
        yield zarr.create_array(path, data=X, chunks=(70, 5))
    elif request.param == "parquet":
        pq.write_table(pa.table({f"x{j}": column for j, column in enumerate(X.T)}), path)
        with pq.ParquetFile(path) as file:
            yield lambda: file.iter_batches(250)
    else:
        anndata.AnnData(scipy.sparse.csr_matrix(X) if "csr" in request.param else X).write_h5ad(
            path
        )
        backed = anndata.read_h5ad(path, backed="r")
        yield backed.X
        backed.file.close()


@pytest.mark.parametrize("model", [HebbianPCA(3), HebbianPCA(3, solver="lanczos"), StreamingPCA(3)])
def test_real_storage(on_disk, model):
    assert_matches(model.fit(on_disk), TRUTH)
    assert_allclose(model.transform(on_disk), TRUTH.scores(3), atol=1e-7)


def test_slices_are_bounded_follow_the_chunks_and_are_counted():
    rows = Sliceable(X, chunks=(70, 12))
    model = HebbianPCA(3, solver="lanczos").fit(rows)
    assert rows.reads == [slice(0, 210), slice(210, 420), slice(420, 600)] * model.n_passes_


def test_an_array_beyond_memory_gets_fewer_passes(monkeypatch):
    rows = np.random.default_rng(0).standard_normal((2500, 2000)) / np.arange(1, 2001)
    in_memory = HebbianPCA(10, solver="lanczos").fit(rows)
    monkeypatch.setattr(host, "memory_limit", lambda: rows.nbytes / 4)
    mapped = HebbianPCA(10, solver="lanczos").fit(rows)
    assert mapped.n_passes_ < in_memory.n_passes_
    assert_allclose(mapped.components_, in_memory.components_, atol=1e-7)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", ["memmap", "h5py", "zarr"])
def test_scores_go_straight_to_disk(tmp_path, container, kind):
    model = HebbianPCA(3).fit(X)
    with h5py.File(tmp_path / "h5", "w") as file:
        out = {
            "memmap": lambda: np.memmap(tmp_path / "map", "f4", "w+", shape=(600, 3)),
            "h5py": lambda: file.create_dataset("scores", (600, 3), "f4"),
            "zarr": lambda: zarr.create_array(tmp_path / "z", shape=(600, 3), dtype="f4"),
        }[kind]()
        assert model.transform(CONTAINERS[container](X), out=out) is out
        assert_allclose(out[:], TRUTH.scores(3), atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "out", "message"),
    [
        (X, np.empty((600, 2)), r"shape \(600, 3\); got \(600, 2\)"),
        (X, np.empty((600, 3), int), "floating"),
        (X, X[:, :3], "shares memory"),
        (in_batches(X, 100), np.empty((500, 3)), "X has more"),
        (in_batches(X, 100), np.empty((700, 3)), "X has 600"),
    ],
)
def test_a_wrong_out(rows, out, message):
    with pytest.raises(ValueError, match=message):
        HebbianPCA(3).fit(X).transform(rows, out=out)


def test_out_cannot_be_the_dataset_itself(tmp_path):
    with h5py.File(tmp_path / "h5", "w") as file:
        file["X"] = X
        with pytest.raises(ValueError, match="shares memory"):
            HebbianPCA().fit(X).transform(file["X"], out=file["X"])


@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
def test_rows_in_memory_are_scored_and_checked_in_parts(hold):
    model = HebbianPCA(3).fit(X)
    errors = np.square(X - model.inverse_transform(TRUTH.scores(3))).sum(axis=1)
    assert_allclose(model.reconstruction_error(hold(np.tile(X, (3, 1)))), np.tile(errors, 3))
    holed = X.copy()
    holed[590, 3] = np.nan
    with pytest.raises(ValueError, match="row 590, column 3"):
        model.transform(hold(holed))


def test_transform_batches_is_lazy():
    rows = Sliceable(X)
    scores = HebbianPCA(3).fit(X).transform_batches(rows)
    first = next(scores)
    assert len(rows.reads) == 2
    assert_allclose(np.vstack([first, *scores]), TRUTH.scores(3), atol=1e-7)


def test_the_next_batch_is_read_while_this_one_is_used():
    second_is_read = threading.Event()

    def read():
        yield X
        second_is_read.set()
        yield X

    source = open_rows(read, n_threads=1)
    assert source.total(lambda _: int(second_is_read.wait(30))) == 2


def test_batches_may_be_shuffled_mixed_empty_and_weighted():
    rng, weights = np.random.default_rng(0), 1 + np.arange(600) % 3

    def read():
        yield X[:0]
        for i, rows in enumerate(np.array_split(rng.permutation(600), rng.integers(2, 6))):
            batch = scipy.sparse.csc_array(X[rows]) if i % 2 else X[rows].tolist()
            yield Weighted(batch, weights[rows])

    assert_matches(HebbianPCA(3, solver="lanczos").fit(read), reference(X, weights))


def test_a_reader_that_refills_one_buffer():
    def read():
        buffer = np.empty((100, 12))
        for buffer[:] in in_batches(X, 100)():
            yield buffer

    assert_allclose(HebbianPCA(3).fit_transform(read), TRUTH.scores(3), atol=1e-7)


def test_a_reader_that_is_bound_to_its_thread():
    database = sqlite3.connect(":memory:")
    database.execute("create table rows (a, b, c)").executemany(
        "insert into rows values (?, ?, ?)", B
    )

    def read():
        cursor = database.execute("select * from rows")
        return iter(lambda: cursor.fetchmany(300), [])

    assert_matches(HebbianPCA(2).fit(read), reference(B))
    database.close()


def passes(*each):
    remaining = iter(each)
    return lambda: next(remaining)


def failing():
    yield X
    raise OSError("the disk went away")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (in_batches(X, 100), ValueError, "only once.*StreamingPCA"),
        (lambda: passes(*[iter([X])] * 2), ValueError, "0 rows, not 600.*StreamingPCA"),
        (lambda: passes([X], [X[1:]]), ValueError, "599 rows, not 600"),
        (lambda: passes([X], [X * 1.000001]), ValueError, "other values"),
        (lambda: passes([X, X[:, :5]]), ValueError, "row 600 has 5 features"),
        (lambda: passes([pd.DataFrame(X), pd.DataFrame(X).iloc[:, ::-1]]), ValueError, "columns"),
        (lambda: passes([]), ValueError, "no batches"),
        (lambda: passes([X[:0]]), ValueError, "0 samples"),
        (lambda: passes([X], failing()), OSError, "the disk went away"),
        (lambda: anndata.AnnData(X), ValueError, r"X\.X"),
        (lambda: Sliceable(X[0]), ValueError, "2-D"),
    ],
)
def test_bad_batches_leave_the_model(make, error, message):
    model = HebbianPCA(3).fit(X)
    with pytest.raises(error, match=message):
        model.fit(make())
    assert_matches(model, TRUTH)
