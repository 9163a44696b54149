"""n_components=0 and "mle"."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from hebbpca import HebbianPCA, compare
from oracles import B, decaying, gaussian
from routes import CONTAINERS, to_numpy


def planted(n_rows, n_cols, rank, seed=0):
    return gaussian(n_rows, rank, seed) @ gaussian(rank, n_cols, 1) + gaussian(n_rows, n_cols, 99)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("n_rows", "ratio"), [(16, 0.8), (40, 0.93), (200, 0.96)])
def test_mle_makes_scikit_learns_choice_where_it_is_close(seed, n_rows, ratio):
    X = decaying(n_rows, 14, ratio, seed)
    ours, theirs = HebbianPCA("mle").fit(X), PCA("mle").fit(X)
    assert ours.n_components_ == theirs.n_components_ == len(ours.residuals_)
    assert_allclose(ours.components_, theirs.components_, atol=1e-8)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_mle_finds_a_planted_rank_in_any_units(container, size):
    model = HebbianPCA("mle").fit(CONTAINERS[container](size * planted(300, 12, 4)))
    assert model.n_components_ == model.history_.eigenvalues.shape[1] == 4


def test_mle_counts_weights_as_rows():
    X = decaying(40, 14, 0.93)
    weighted = HebbianPCA("mle").fit(X, sample_weight=np.full(40, 5)).n_components_
    assert weighted == PCA("mle").fit(np.repeat(X, 5, axis=0)).n_components_
    assert weighted > HebbianPCA("mle").fit(X).n_components_


@pytest.mark.parametrize(
    ("X", "count"),
    [(B[:, [0, 1, 0, 1, 1]], 2), (np.ones((5, 3)), 1), (B[:, :1], 1), (B[:, :2], 1)],
    ids=["rank 2", "constant", "one column", "two columns"],
)
def test_mle_with_little_to_choose(X, count):
    assert HebbianPCA("mle").fit(X).n_components_ == count


def test_mle_with_equal_variances():
    assert 1 <= HebbianPCA("mle").fit(np.vstack([np.eye(4), -np.eye(4)])).n_components_ <= 3


def test_mle_needs_every_eigenvalue():
    with pytest.raises(ValueError, match="5 rows and 9 columns"):
        HebbianPCA("mle").fit(gaussian(5, 9))
    with pytest.raises(ValueError, match="finds one component"):
        HebbianPCA("mle", solver="oja").fit(B)


@pytest.mark.parametrize("count", [0, "mle"])
def test_gaps_can_be_filled_by_means_but_not_by_the_model(count):
    X = planted(300, 12, 4)
    X[::7, 2] = np.nan
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    model, plain = HebbianPCA(count, missing="mean").fit(X), HebbianPCA(count).fit(filled)
    assert_allclose(model.transform(X), plain.transform(filled), atol=1e-9)
    assert_allclose(model.impute(X), filled)
    assert np.isfinite(model.score(X))
    with pytest.raises(ValueError, match="needs complete rows"):
        HebbianPCA(count, missing="model").fit(X)


@pytest.mark.parametrize("container", CONTAINERS)
def test_no_components_leave_a_mean_and_noise(container):
    X, hold = decaying(50, 4), CONTAINERS[container]
    model = HebbianPCA(0, whiten=True).fit(hold(X))
    assert to_numpy(model.transform(hold(X))).shape == (50, 0)
    noise = X.var(axis=0, ddof=1).mean()
    assert_allclose(model.get_covariance(), noise * np.eye(4))
    expected = scipy.stats.norm(X.mean(axis=0), noise**0.5).logpdf(X).sum(axis=1)
    assert_allclose(to_numpy(model.score_samples(hold(X))), expected)
    with pytest.raises(ValueError, match="NaN"):
        to_numpy(model.transform(hold(X * np.nan)))


def test_no_components_cannot_be_compared():
    with pytest.raises(ValueError, match="anything to compare"):
        compare(B, 0)
