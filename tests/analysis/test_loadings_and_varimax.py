import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from statsmodels.multivariate.factor_rotation import rotate_factors

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca.analysis import loadings, varimax

WINE = load_wine(as_frame=True).data
X = WINE.to_numpy()


@pytest.mark.parametrize("estimator", [HebbianPCA, StreamingPCA])
@pytest.mark.parametrize("whiten", [False, True])
def test_scaled_loadings_are_correlations_with_the_scores(estimator, whiten):
    weights = np.arange(len(X)) % 3
    model = estimator(4, scale=True, whiten=whiten).fit(WINE, sample_weight=weights)
    both = np.repeat(np.hstack([X, model.transform(WINE)]), weights, axis=0)
    found = loadings(model)
    assert_allclose(found, np.corrcoef(both.T)[:13, 13:], atol=1e-7)
    assert list(found.index) == list(WINE)
    assert list(found) == ["PC1", "PC2", "PC3", "PC4"]


def test_all_the_loadings_give_the_covariance():
    found = loadings(HebbianPCA().fit(X))
    assert isinstance(found, np.ndarray)
    assert_allclose(found @ found.T, np.cov(X.T), atol=1e-8)


@pytest.mark.parametrize("k", [2, 3, 6])
@pytest.mark.parametrize("normalize", [False, True])
def test_varimax_agrees_with_statsmodels(k, normalize):
    model = HebbianPCA(k, scale=True).fit(WINE)
    plain = loadings(model).to_numpy()
    lengths = np.linalg.norm(plain, axis=1, keepdims=True) if normalize else 1
    _, expected = rotate_factors(plain / lengths, "varimax", tol=1e-7, max_tries=5000)
    rotated, rotation = varimax(model, normalize=normalize)
    assert_allclose(rotation, expected, atol=1e-6)
    assert_allclose(rotated, plain @ expected, atol=1e-6)
    assert (list(rotated.index), rotated.columns[1]) == (list(WINE), "RC2")
    pd.testing.assert_frame_equal(varimax(loadings(model), normalize=normalize).loadings, rotated)


@pytest.mark.parametrize("size", [1e-120, 1, 1e120])
def test_varimax_recovers_a_planted_simple_structure(size):
    simple = np.kron(np.eye(4), [[0.9], [0.7], [-0.5]])
    mixed = size * simple @ special_ortho_group.rvs(4, random_state=0)
    rotated = np.abs(varimax(mixed).loadings) / size
    assert_allclose(rotated[:, rotated.argmax(axis=0).argsort()], np.abs(simple), atol=1e-8)


def test_varimax_leaves_the_worst_rotation_although_it_is_stationary():
    rotated = varimax([[1, 1], [1, -1]]).loadings
    assert_allclose(np.sort(np.abs(rotated)), [[0, 2**0.5]] * 2, atol=1e-8)


@pytest.mark.parametrize("solver", ["exact", "lanczos", "sanger"])
def test_constant_columns_do_not_sway_varimax(solver):
    rows = np.random.default_rng(0).standard_normal((300, 80)) * 0.3
    rows += np.repeat(np.random.default_rng(1).standard_normal((300, 3)), [40, 25, 15], axis=1)
    padded = np.hstack([rows, np.full((300, 20), 7)]).astype(np.float32)
    found = varimax(HebbianPCA(3, solver=solver).fit(padded)).loadings
    assert_allclose(found[:80], varimax(HebbianPCA(3).fit(rows)).loadings, atol=1e-3)


def test_varimax_leaves_alone_what_has_no_variance():
    rotated, rotation = varimax(HebbianPCA(4).fit(X[:, [0, 1, 0, 1]]))
    assert_array_equal(rotated[:, 2:], 0)
    assert_allclose(rotation.T @ rotation, np.eye(4), atol=1e-12)
    assert_array_equal(varimax(np.zeros((3, 2))).rotation, np.eye(2))
    assert_array_equal(varimax(X[:, :1]).loadings, X[:, :1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: loadings(HebbianPCA()), NotFittedError, "not fitted"),
        (lambda: loadings(X), TypeError, "got a ndarray"),
        (lambda: varimax(PCA().fit(X)), TypeError, "must be a HebbianPCA"),
        (lambda: varimax([[1, np.nan]]), ValueError, "loadings contains NaN"),
        (lambda: varimax([1, 2]), ValueError, "loadings must be 2-D"),
        (lambda: varimax(X, normalize="no"), ValueError, "normalize must be"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
