"""The estimators as members of scikit-learn's family."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hebbpca import HebbianPCA, StreamingPCA
from oracles import B, decaying
from routes import CONTAINERS, to_numpy

ESTIMATORS = [HebbianPCA, StreamingPCA]


@parametrize_with_checks(
    [
        HebbianPCA(2),
        HebbianPCA(2, solver="lanczos"),
        StreamingPCA(2),
        StreamingPCA(2, solver="block"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("k", [10, 0.8])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_same_numbers_and_signs(estimator, k, whiten):
    X = load_digits().data
    ours, theirs = (
        estimator(k, whiten=whiten).fit(X),
        PCA(k, whiten=whiten, svd_solver="full").fit(X),
    )
    for name in (name for name in vars(theirs) if name.endswith("_") and name != "n_samples_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-7)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)
    theirs.set_params(whiten=False)  # whitening does not change our model of the input
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-7)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))
    assert_allclose(ours.score(X), theirs.score(X))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pipeline_with_pandas_output(estimator):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X.index += 100
    ours, theirs = (
        make_pipeline(StandardScaler(), pca, RidgeClassifier())
        .set_output(transform="pandas")
        .fit(X, y)
        for pca in (estimator(2), PCA(2))
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-10)
    scores = ours[:2].transform(X)
    assert list(scores) == [f"{estimator.__name__.lower()}{i}" for i in range(2)]
    assert_array_equal(scores.index, X.index)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names_are_checked(estimator):
    X = pd.DataFrame(B, columns=list("abc"))
    model = estimator(2).fit(X)
    with pytest.raises(ValueError, match="same order"):
        model.transform(X[list("cba")])
    assert not hasattr(model.fit(B), "feature_names_in_")


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("k", [2, 5])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_errors_and_likelihoods_are_in_the_inputs_units(container, k, offset):
    X, hold = decaying(90, 5) * [1, 10, 100, 0.1, 5] + offset, CONTAINERS[container]
    model = HebbianPCA(k, scale=True, whiten=True).fit(X)
    restored = to_numpy(model.inverse_transform(hold(model.transform(X))))
    errors = to_numpy(model.reconstruction_error(hold(X)))
    assert_allclose(errors, ((X - restored) ** 2).sum(axis=1), rtol=1e-7, atol=1e-18)
    covariance = model.get_covariance()
    assert_allclose(model.get_precision() @ covariance, np.eye(5), atol=1e-10)
    expected = scipy.stats.multivariate_normal(model.mean_, covariance).logpdf(X)
    assert_allclose(to_numpy(model.score_samples(hold(X))), expected)
    assert_allclose(model.score(hold(X)), expected.mean())
    if k == 5:
        assert_allclose(covariance, np.cov(X.T))


def test_a_singular_model_has_no_likelihood():
    X = np.column_stack([B, B[:, 0]])
    with pytest.raises(ValueError, match=r"singular.*only 3 of 4"):
        HebbianPCA(3).fit(X).score(X)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_second_fit_starts_afresh(estimator):
    model = estimator(2)
    parameters = model.get_params()
    model.fit(decaying(30, 9)).fit(B)
    assert model.get_params() == parameters
    assert_array_equal(model.components_, estimator(2).fit(B).components_)


@pytest.mark.parametrize(
    ("model", "shown"),
    [(HebbianPCA(2, solver="sanger"), "residual"), (StreamingPCA(2), "2000/2000")],
)
def test_the_progress_bar(capsys, model, shown):
    model.fit(B)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=True).fit(B)
    assert shown in capsys.readouterr().err
