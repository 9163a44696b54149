"""What readers yield, and what a pass over it costs."""

import anndata
import dask.array as da
import numpy as np
import pytest
import scipy.sparse
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.utils.data import DataLoader, TensorDataset

from hebbpca import HebbianPCA, StreamingPCA, Weighted, _core
from hebbpca._rows import open_rows, readers
from hebbpca._rows.host import HostBatch
from oracles import assert_matches, decaying, gaussian, reference
from routes import CONTAINERS, Sliceable, in_batches

X = decaying(600, 12, 0.6)
TRUTH = reference(X)
COUNTS = np.arange(600) % 4
ESTIMATORS = [HebbianPCA, StreamingPCA]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "rows",
    [
        lambda: [(X[:250], COUNTS[:250] * 1.0), (X[250:], COUNTS[250:] * 1.0)],
        lambda: [Weighted(X[:250], COUNTS[:250]), Weighted(X[250:], COUNTS[250:])],
        lambda: [Weighted(scipy.sparse.csr_array(X), COUNTS)],
        Weighted(X, COUNTS),
    ],
    ids=["pairs", "Weighted", "sparse", "alone"],
)
def test_weights_count_in_the_fit_and_never_touch_scores(estimator, rows):
    model = estimator(3)
    scores = model.fit_transform(rows)
    assert_matches(model, reference(X, COUNTS))
    assert_allclose(scores, (X - model.mean_) @ model.components_.T, atol=1e-12)
    assert_allclose(model.transform(rows, out=np.empty((600, 3))), scores, atol=1e-12)
    for method in (model.reconstruction_error, model.score_samples):
        assert_allclose(method(rows), method(X), rtol=1e-8)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("labels", [COUNTS, COUNTS > 1, COUNTS.tolist(), torch.tensor(COUNTS)])
def test_a_bare_pair_that_may_hold_labels_warns_once(estimator, labels):
    with pytest.warns(UserWarning, match=r"as labels do.*hebbpca\.Weighted") as caught:
        model = estimator(3).fit(lambda: [(X[:9], labels[:9]), (X[9:], labels[9:])])
    assert len(caught) == 1
    assert_matches(model, reference(X, np.asarray(labels).astype(int)))


def test_labels_that_cannot_be_weights():
    model = HebbianPCA(3).fit(X)
    for labels in (-COUNTS, ["cat"] * 600):
        assert_allclose(model.transform(iter([(X, labels)])), TRUTH.scores(3), atol=1e-7)
    with pytest.raises(ValueError, match=r"text.*yield X alone"):
        model.fit(lambda: [(X, ["cat"] * 600)])
    with pytest.raises(ValueError, match="not both"):
        model.fit(Weighted(X, COUNTS), sample_weight=COUNTS)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("others", [[], [COUNTS], [X], [COUNTS, X[:, :2]]], ids=len)
def test_a_data_loader(estimator, others):
    data = TensorDataset(*map(torch.tensor, [X, *others]))
    model = estimator(3).fit(DataLoader(data, 128, shuffle=True))
    assert_matches(model, TRUTH)
    assert_allclose(model.transform(DataLoader(data, 128)).numpy(), TRUTH.scores(3), atol=1e-7)


def test_a_data_loader_of_weighted_rows():
    loader = DataLoader(list(map(Weighted, X, COUNTS)), 128)
    assert_matches(HebbianPCA(3).fit(loader), reference(X, COUNTS))


def test_a_list_of_batches_is_not_taken_for_its_first():
    with pytest.raises(ValueError, match="2-D"):
        HebbianPCA(3).fit(lambda: [np.split(X, 2)])


@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
def test_tiny_batches_are_gathered(hold):
    rows = open_rows(in_batches(hold(X), 4), COUNTS, n_threads=1)
    assert rows.total(lambda batch: [batch.n_rows]) == [600]
    assert len(list(rows.map_batches(lambda batch: batch.X))) == 150
    model = HebbianPCA(3).fit(in_batches(hold(X), 4), sample_weight=COUNTS)
    assert_matches(model, reference(X, COUNTS))


def test_gathering_is_bounded():
    batch = np.ones((4, 1000), np.uint8)
    sizes = open_rows(lambda: [batch] * 500, n_threads=1).total(lambda batch: [batch.n_rows])
    assert sum(sizes) == 2000
    assert 256 <= sizes[0] == max(sizes) < 1000


@pytest.mark.parametrize("container", ["batches", "slices", "dask", "packed"])
def test_wide_batches_are_solved_by_their_gram_matrix(container):
    wide, weights = gaussian(6, 60_000).astype("f4"), 1 + COUNTS[:6]  # the scatter takes 29 GB
    model = HebbianPCA(3, solver="exact").fit(CONTAINERS[container](wide), sample_weight=weights)
    assert_matches(model, reference(wide, weights), 1e-4)


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_moments_are_taken_once_if_the_bytes_repeat(monkeypatch, hold):
    taken, moments = [], HostBatch.moments
    monkeypatch.setattr(HostBatch, "moments", lambda *given: taken.append(1) or moments(*given))
    model = HebbianPCA(1, solver="sanger").fit(lambda: [hold(X)])
    assert model.n_passes_ > 10
    assert len(taken) == 1


def two_kinds_of_pass(first, later):
    """Batches of different types are not gathered."""
    passes = iter([first])
    return lambda: next(passes, later)


HALVES = [X[:300].astype("f4"), X[300:]]
ONE_VALUE = X[300:].copy()
ONE_VALUE[123, 7] += 1e-3


@pytest.mark.parametrize(
    "later",
    [
        [HALVES[0], ONE_VALUE],
        [HALVES[0], -HALVES[1]],
        [HALVES[0], HALVES[1][:, ::-1]],
        [HALVES[0], Weighted(HALVES[1], np.full(300, 2))],
        [HALVES[0], X[:0], HALVES[0]],
    ],
    ids=["one value", "signs", "columns", "weights", "a batch twice"],
)
def test_a_change_in_one_batch_is_noticed(later):
    with pytest.raises(ValueError, match=r"changed between passes.*other values"):
        HebbianPCA(3).fit(two_kinds_of_pass(HALVES, later))


@pytest.mark.parametrize("later", [HALVES[::-1], [HALVES[0], HALVES[1][::-1] * (1 + 3e-16)]])
def test_another_order_or_rounding_is_no_change(later):
    model = HebbianPCA(3, solver="lanczos").fit(two_kinds_of_pass(HALVES, later))
    assert_matches(model, reference(np.vstack(HALVES)))


def test_a_fingerprint_sees_every_byte_and_not_the_threads():
    data = np.zeros(2**23 + 77, np.uint8)
    seen = {_core.fingerprint(data, 1), _core.fingerprint(data, 3)}
    places = [0, 7, 63, 64, 2**16, 2**22, -14, -1]
    for place in places:
        data[place] = 128
        seen.add(_core.fingerprint(data, 2))
        data[place] = 0
    assert len(seen) == 1 + len(places)


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(readers, "BATCH_ELEMENTS", 75)  # a slice holds 100 rows at most


def test_tall_chunks_are_read_a_few_times_in_bounded_slices(small_slices):
    rows = Sliceable(X, chunks=(250, 3))
    assert_matches(StreamingPCA(3).fit(rows), TRUTH)
    assert [read.stop for read in rows.reads] == [84, 168, 250, 334, 418, 500, 584, 600]


def test_chunks_that_are_too_tall_warn(small_slices):
    with pytest.warns(RuntimeWarning, match="reads it 6 times.*at most 100 rows"):
        assert_matches(HebbianPCA(3).fit(Sliceable(X, chunks=(600, 1))), TRUTH)


@pytest.mark.parametrize(("share", "reads"), [(0.1, 3), (1, 24)])
def test_a_backed_csc_matrix(tmp_path, monkeypatch, small_slices, share, reads):
    dense = X * (np.random.default_rng(0).random(X.shape) < share)
    anndata.AnnData(scipy.sparse.csc_matrix(dense)).write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    parts, read = [], type(backed.X).__getitem__
    monkeypatch.setattr(
        type(backed.X), "__getitem__", lambda *given: parts.append(read(*given)) or parts[-1]
    )
    if reads > 4:
        with pytest.warns(RuntimeWarning, match="CSC.*reads it 24 times.*Store it as CSR"):
            open_rows(backed.X, n_threads=1)
    else:
        assert_matches(StreamingPCA(3).fit(backed.X), reference(dense))
        assert sum(part.nnz for part in parts) == reads * np.count_nonzero(dense)
    assert max(part.shape[1] for part in parts) <= 2
    backed.file.close()


def test_scores_of_dask_rows_as_a_polars_frame():
    model = HebbianPCA(3).set_output(transform="polars")
    for scores in (model.fit_transform(da.from_array(X, 200)), model.transform(torch.tensor(X))):
        assert_array_equal(scores.columns, model.get_feature_names_out())
        assert_allclose(scores.to_numpy(), TRUTH.scores(3), atol=1e-7)
