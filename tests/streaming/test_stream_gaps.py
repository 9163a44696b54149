import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from hebbpca import HebbianPCA, StreamingPCA
from oracles import assert_orthonormal, decaying
from routes import CONTAINERS

COMPLETE = decaying(1200, 6, 0.5) + 100 * np.arange(6)
X = np.where(np.random.default_rng(1).random(COMPLETE.shape) < 0.2, np.nan, COMPLETE)

summing_solvers = pytest.mark.parametrize("solver", ["exact", "block"])


def stream(batches, n_components=3, **options):
    model = StreamingPCA(n_components, missing="mean", **options)
    for batch in batches:
        model.partial_fit(batch)
    return model


@summing_solvers
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}], ids=str)
def test_one_batch_is_the_fit_of_the_filled_rows(solver, options):
    weights = 1 + np.arange(1200) % 3
    model = StreamingPCA(3, solver=solver, missing="mean", **options).fit(X, sample_weight=weights)
    truth = HebbianPCA(3, missing="mean", **options).fit(X, sample_weight=weights)
    for name in ("explained_variance_", "components_", "noise_variance_", "mean_", "scale_"):
        assert_allclose(getattr(model, name), getattr(truth, name), rtol=1e-7, atol=1e-8)
    for method in ("transform", "impute", "reconstruction_error", "score_samples"):
        assert_allclose(getattr(model, method)(X), getattr(truth, method)(X), rtol=1e-6, atol=1e-6)


@summing_solvers
def test_a_gap_stands_where_the_manual_says(solver):
    batches, scatter = np.split(X, 4), np.zeros((6, 6))
    before, mean = np.zeros(6), np.zeros(6)
    for rows in batches:
        own, after = np.nanmean(rows, axis=0), before + np.isfinite(rows).sum(axis=0)
        deviations = np.nan_to_num(rows - (own + np.sqrt(before / after) * (mean - own)))
        scatter += deviations.T @ deviations
        before, mean = after, own + before / after * (mean - own)
    model = stream(batches, 6, solver=solver)
    assert_allclose(model.get_covariance(), scatter / 1199, atol=1e-10)
    whole = HebbianPCA(6, missing="mean").fit(X)
    assert_allclose(model.mean_, whole.mean_)
    assert_allclose(model.get_covariance().diagonal(), whole.get_covariance().diagonal())
    assert_allclose(model.explained_variance_, whole.explained_variance_, rtol=0.01)


@pytest.mark.parametrize("container", ["csr", "slices", "batches", "dask", "device"])
def test_every_source(container):
    found = StreamingPCA(3, missing="mean").fit(CONTAINERS[container](X))
    truth = HebbianPCA(3, missing="mean").fit(X)
    assert_allclose(found.mean_, truth.mean_)
    assert_allclose(found.explained_variance_, truth.explained_variance_, rtol=0.01)


@pytest.mark.parametrize("solver", ["exact", "block", "sanger"])
def test_small_masked_batches_and_tables_survive_a_pickle(solver):
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    plain = stream(np.split(X, 12), solver=solver, half_life=500)
    model = stream(np.split(masked[:700], 7), solver=solver, half_life=500)
    model = pickle.loads(pickle.dumps(model))
    for rows in np.split(X[700:], 5):
        model.partial_fit(pd.DataFrame(rows).astype("Float64"))
    assert_array_equal(model.components_, plain.components_)


@summing_solvers
@pytest.mark.parametrize("center", [False, True])
def test_a_column_whose_values_begin_late(solver, center):
    late = COMPLETE.copy()
    late[:600, 5] = np.nan
    model = stream(np.split(late[:600], 2), None, solver=solver, center=center)
    assert model.n_components_ == 5
    assert_orthonormal(model.components_)
    assert not model.components_[:, 5].any()
    assert np.isnan(model.impute(late[:1])[0, 5])
    model.partial_fit(late[600:])
    truth = HebbianPCA(missing="mean", center=center).fit(late)
    assert_allclose(model.explained_variance_, truth.explained_variance_, rtol=0.01)


def test_a_column_whose_values_have_faded_away_drops_out():
    ending = COMPLETE * [1, 1, 1, 1, 1, 1e6]
    ending[900:, 5] = np.nan
    with pytest.warns(UserWarning, match="too few values"):
        values = stream(np.split(ending, 4), 6, scale=True, half_life=20).explained_variance_
    assert_allclose(values.sum(), 5)


def test_what_is_refused():
    with pytest.raises(ValueError, match=r"NaN.*missing='mean' to StreamingPCA"):
        StreamingPCA(2).partial_fit(X[:50])
    with pytest.raises(ValueError, match="needs HebbianPCA"):
        StreamingPCA(2, missing="model").fit(X)
    with pytest.raises(ValueError, match="center=True"):
        stream([X], solver="sanger", center=False)
    with pytest.raises(ValueError, match="infinity"):
        stream([[[np.nan, np.inf, 0]]])
    with pytest.raises(NotFittedError, match="no values"):
        stream([np.full((3, 6), np.nan)]).transform(X)
    with pytest.raises(ValueError, match="missing: mean and raise"):
        stream([X]).merge(StreamingPCA(3).fit(COMPLETE))
