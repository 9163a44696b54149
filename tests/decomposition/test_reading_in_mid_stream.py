"""An `IncrementalPCA` that is read after each batch must not pay for a full solve each time."""

import pickle

import numpy as np
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import _core
from hebbpca.decomposition import IncrementalPCA
from oracles import decaying, reference

X = decaying(900, 400, 0.85)
BATCHES = np.split(X, 9)


def test_reading_after_each_batch_solves_no_covariance_and_beats_scikit_learn(monkeypatch):
    monkeypatch.setattr(_core.Covariance, "findings", None, raising=False)
    ours, theirs = IncrementalPCA(20), sklearn.decomposition.IncrementalPCA(20)
    for count, batch in enumerate(BATCHES, 1):
        truth = reference(X[: 100 * count]).values[:20]
        our_error, their_error = (
            np.abs(model.partial_fit(batch).explained_variance_ / truth - 1).max()
            for model in (ours, theirs)
        )
        assert our_error < (1e-10 if count == 1 else their_error)

    stored = pickle.loads(pickle.dumps(ours))
    assert_array_equal(stored.partial_fit(X).components_, ours.partial_fit(X).components_)


def test_an_unread_model_stays_exact():
    model = IncrementalPCA(20)
    for batch in BATCHES:
        model.partial_fit(batch)
    assert_allclose(model.explained_variance_, reference(X).values[:20], rtol=1e-10)
