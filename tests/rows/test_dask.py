"""On a real cluster of two worker processes."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse
from distributed import Client, LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._rows import cluster
from oracles import assert_matches, decaying, reference

X = np.maximum(decaying(900, 20, 0.6) - 1, 0)
TRUTH = reference(X)
FRAME = pd.DataFrame(X).add_prefix("x")

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, silence_logs=50, **options) as local, Client(local) as client:
        yield client


def of_unknown_length():
    padded = da.from_array(np.vstack([np.full((150, 20), -1), X]), (100, 20))
    return padded[padded[:, 0] >= 0]


CHUNKINGS = {
    "rows": lambda: da.from_array(X, (90, 20)).persist(),
    "columns": lambda: da.from_array(X, (900, 6)),
    "ragged and empty": lambda: da.from_array(X, ((0, 1, 500, 0, 399), (3, 17))),
    "unknown": of_unknown_length,
    "sparse": lambda: da.from_array(X, (400, 8)).map_blocks(scipy.sparse.csr_matrix),
    "frames in two orders": lambda: dd.from_map(
        lambda part: part,
        [FRAME[:400], FRAME.iloc[400:, ::-1]],
        meta=FRAME[:0],
        enforce_metadata=False,
    ),
    "frame": lambda: dd.from_pandas(FRAME, npartitions=3),
}


@pytest.mark.parametrize("chunking", CHUNKINGS)
@pytest.mark.parametrize("model", [HebbianPCA(3, solver="lanczos"), StreamingPCA(3)], ids=str)
def test_any_chunking(chunking, model):
    rows, weights = CHUNKINGS[chunking](), 1 + np.arange(900) % 3
    assert_matches(model.fit(rows, sample_weight=da.from_array(weights)), reference(X, weights))
    scores = model.fit_transform(rows)
    assert isinstance(scores, da.Array)
    assert_allclose(scores.compute(), TRUTH.scores(3), atol=1e-7)
    assert hasattr(model, "feature_names_in_") == chunking.startswith("frame")


def test_rows_are_used_on_the_workers_and_transform_is_lazy(tmp_path):
    class HomeBound(np.ndarray):
        def __reduce__(self):
            raise AssertionError("rows left their worker")

    def make(block_id):
        (tmp_path / str(os.getpid())).touch()
        return X[100 * block_id[0] :][:100].view(HomeBound)

    rows = da.map_blocks(make, chunks=((100,) * 9, (20,)), meta=X[:0])
    HebbianPCA(3).fit(X).transform(rows)
    assert not list(tmp_path.iterdir())
    assert_matches(HebbianPCA(3).fit(rows), TRUTH)
    assert not (tmp_path / str(os.getpid())).exists()


@pytest.mark.parametrize("options", [{"half_life": 200}, {"solver": "sanger"}], ids=str)
def test_a_stream_that_cannot_merge_takes_the_chunks_in_order(options):
    model = StreamingPCA(3, **options).fit(da.from_array(X, (300, 20)))
    local = StreamingPCA(3, **options).fit(iter(np.split(X, 3)))
    assert_allclose(model.components_, local.components_, atol=1e-10)


def test_a_bad_value_in_a_chunk_of_unknown_place():
    frame = FRAME.copy()
    frame.iloc[305, 4] = np.nan
    with pytest.raises(ValueError, match=r"chunk 1.*NaN, first at row 5, column 4"):
        HebbianPCA(3).fit(dd.from_pandas(frame, npartitions=3))


def test_a_worker_killed_in_mid_fit_changes_nothing(client, monkeypatch):
    rows = da.from_array(X, (90, 20)).map_blocks(np.copy).persist()
    wait(rows)
    undisturbed = HebbianPCA(3, solver="lanczos").fit(rows)
    victim, calls, total = max(client.run(os.getpid).values()), [], cluster.DaskRows.total

    def total_with_a_death(source, function):
        calls.append(function)

        def fatal(batch):
            if os.getpid() == victim:
                psutil.Process(victim).kill()
            return function(batch)

        return total(source, fatal if len(calls) == 2 else function)

    monkeypatch.setattr(cluster.DaskRows, "total", total_with_a_death)
    assert_array_equal(
        HebbianPCA(3, solver="lanczos").fit(rows).components_, undisturbed.components_
    )
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
