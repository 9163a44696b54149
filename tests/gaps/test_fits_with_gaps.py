"""The two ways of fitting rows with gaps, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from gap_oracles import dense_em, expected_moments, factor_rows, log_likelihoods, with_gaps
from hebbpca import HebbianPCA

COMPLETE = factor_rows(80, 9, 3)
X = with_gaps(COMPLETE)
both_ways = pytest.mark.parametrize("missing", ["mean", "model"])


def assert_same_fit(model, other, tol=1e-6):
    for name in ("components_", "explained_variance_", "explained_variance_ratio_", "mean_"):
        assert_allclose(getattr(model, name), getattr(other, name), tol, tol, err_msg=name)
    assert_allclose(model.noise_variance_, other.noise_variance_, tol)


@pytest.mark.parametrize(
    ("rows", "k", "center"),
    [
        (X, 3, True),
        (X, 1, True),
        (X, 3, False),
        (with_gaps(factor_rows(40, 14, 2), 0.55), 2, True),
        (with_gaps(factor_rows(16, 40, 2), 0.15), 2, True),
        (with_gaps(factor_rows(60, 4, 2), 0.1), 4, True),
    ],
    ids=["narrow", "one", "uncentred", "mostly gaps", "wide", "all components"],
)
def test_the_model_is_that_of_a_dense_em(rows, k, center):
    expected = dense_em(rows, k, center)
    model = HebbianPCA(k, missing="model", center=center).fit(rows)
    assert model.converged_
    assert model.solver_ == "em"
    assert_allclose(model.explained_variance_, expected.variances, 1e-6)
    assert_allclose(model.noise_variance_, expected.noise, 1e-6)
    assert_allclose(model.mean_, expected.mean, atol=1e-6)
    assert_allclose(model.get_covariance(), expected.covariance, atol=1e-6)
    assert_allclose(model.impute(rows), expected.filled, atol=1e-6)
    ratios = expected.variances / expected.covariance.trace()
    assert_allclose(model.explained_variance_ratio_, ratios, 1e-6)


@pytest.mark.parametrize("k", [1, 5, 13, 27])
def test_residuals_are_those_of_the_expected_covariance(isa, k):
    rng = np.random.default_rng(0)
    rows = with_gaps(factor_rows(130, 45, k), rng.uniform(0, 0.7, (130, 1)))
    model = HebbianPCA(k, missing="model", tol=0, max_iter=3).fit(rows)
    filled, mean, C = expected_moments(rows, model.mean_, model.get_covariance())
    C += np.outer(mean - model.mean_, mean - model.mean_) * 130 / 129  # about the model's mean
    V, variances = model.components_.T, model.explained_variance_
    residuals = np.linalg.norm(C @ V - V * variances, axis=0) / variances
    assert residuals.min() > 1e-6
    assert_allclose(model.residuals_, residuals, 1e-6)
    assert_allclose(model.impute(rows), filled, atol=1e-8)
    assert model.n_iter_ == 3


@pytest.mark.unsanitized
def test_direct_optimisation_cannot_raise_the_likelihood():
    rows = with_gaps(factor_rows(25, 4, 1))
    model = HebbianPCA(1, missing="model").fit(rows)

    def loss(parameters):
        w, mean, log_noise = np.split(parameters, [4, 8])
        covariance = np.outer(w, w) + np.exp(log_noise) * np.eye(4)
        # The second term is what makes the variances' divisor N − 1.
        return -log_likelihoods(rows, mean, covariance).sum() - np.linalg.slogdet(covariance)[1] / 2

    w = model.components_[0] * np.sqrt(model.explained_variance_ - model.noise_variance_)
    ours = np.concatenate([w, model.mean_, [np.log(model.noise_variance_)]])
    assert -1e-9 < minimize(loss, ours + 0.1).fun - loss(ours) < 1e-6


@pytest.mark.parametrize("solver", ["exact", "lanczos"])
@pytest.mark.parametrize("center", [True, False])
def test_mean_filling_is_pca_of_the_filled_matrix(solver, center):
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    model = HebbianPCA(3, missing="mean", solver=solver, center=center).fit(X)
    plain = HebbianPCA(3, center=center).fit(filled)
    assert_same_fit(model, plain)
    assert_allclose(model.transform(X), plain.transform(filled), atol=1e-6)
    assert_allclose(model.impute(X), filled)


@both_ways
def test_without_gaps_it_is_the_ordinary_fit(missing):
    model = HebbianPCA(3, missing=missing, scale=True).fit(COMPLETE)
    plain = HebbianPCA(3, scale=True).fit(COMPLETE)
    assert_same_fit(model, plain, 1e-12)
    assert model.solver_ == plain.solver_
    for method in ("transform", "score_samples", "reconstruction_error"):
        assert_allclose(getattr(model, method)(COMPLETE), getattr(plain, method)(COMPLETE), 1e-9)


@pytest.mark.parametrize(("shape", "k"), [((120, 20), 3), ((40, 150), 3), ((120, 20), 5)])
def test_data_of_exactly_low_rank_are_recovered(shape, k):
    complete = factor_rows(*shape, 3, noise=0)
    rows = with_gaps(complete, 0.3)
    model = HebbianPCA(k, missing="model").fit(rows)
    assert_allclose(model.impute(rows), complete, atol=1e-5)
    assert_allclose(
        model.explained_variance_[:3], HebbianPCA(3).fit(complete).explained_variance_, 1e-6
    )
    assert_array_equal(model.explained_variance_[3:], 0)
    assert model.noise_variance_ == 0
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-12)


@both_ways
@pytest.mark.parametrize("options", [{}, {"scale": True, "clip": 1.5}])
def test_weights_count_rows(missing, options):
    counts = np.arange(len(X)) % 4
    model = HebbianPCA(3, missing=missing, **options)
    repeated = HebbianPCA(3, missing=missing, **options).fit(X.repeat(counts, axis=0))
    assert_same_fit(model.fit(X, sample_weight=counts), repeated)


@both_ways
@pytest.mark.parametrize("clip", [None, 1.5])
def test_scales_and_bounds_are_those_of_the_observed_entries(missing, clip):
    deviations = np.nanstd(X, axis=0, ddof=1)
    Z = ((X - np.nanmean(X, axis=0)) / deviations).clip(-(clip or 99), clip or 99)
    model = HebbianPCA(3, missing=missing, scale=True, clip=clip, whiten=True).fit(X)
    by_hand = HebbianPCA(3, missing=missing).fit(Z)
    assert_allclose(model.scale_, deviations)
    assert_allclose(model.explained_variance_, by_hand.explained_variance_, 1e-6)
    whitened = by_hand.transform(Z) / np.sqrt(by_hand.explained_variance_)
    assert_allclose(model.transform(X), whitened, atol=1e-6)


@both_ways
@pytest.mark.parametrize("options", [{}, {"scale": True, "clip": 1.5}, {"init": np.eye(3, 11, 1)}])
def test_a_column_with_no_values_takes_no_part(missing, options):
    land, sea = [0, 5], np.delete(np.arange(11), [0, 5])
    rows = np.insert(X, [0, 4], np.nan, axis=1)
    model = HebbianPCA(3, missing=missing, **options).fit(rows)
    without = HebbianPCA(3, missing=missing, **options | {"init": None}).fit(X)
    assert_array_equal(model.components_[:, land], 0)
    assert_allclose(model.components_[:, sea], without.components_, atol=1e-6)
    assert_allclose(model.noise_variance_, without.noise_variance_, 1e-6)

    rows[0, 0] = 7  # a value that the model knows nothing about
    for method in ("transform", "score_samples", "reconstruction_error"):
        assert_allclose(getattr(model, method)(rows), getattr(without, method)(X), 1e-6, 1e-6)
    imputed = model.impute(rows)
    assert_array_equal(imputed[:, land], rows[:, land])
    assert_allclose(imputed[:, sea], without.impute(X), atol=1e-6)
    assert np.isnan(model.inverse_transform(model.transform(rows))[:, land]).all()


def test_a_share_takes_the_fewest_components_whose_own_model_explains_it():
    shares = [
        HebbianPCA(k, missing="model").fit(X).explained_variance_ratio_.sum() for k in (1, 2, 3)
    ]
    for k, share in enumerate(shares, 1):
        assert HebbianPCA(share - 0.005, missing="model").fit(X).n_components_ == k
        assert HebbianPCA(share + 0.002, missing="model").fit(X).n_components_ == k + 1


def test_a_fit_that_stops_short_warns_with_the_remedy():
    with pytest.warns(ConvergenceWarning, match="in 2 iterations.*Raise max_iter"):
        model = HebbianPCA(3, missing="model", max_iter=2).fit(X)
    assert not model.converged_
    assert model.residuals_.max() > 1e-8


def test_progress_is_shown_and_recorded(capsys):
    model = HebbianPCA(3, missing="model", verbose=True).fit(X)
    assert "residual" in capsys.readouterr().err
    history = model.history_
    assert history.eigenvalues.shape == history.residuals.shape == (model.n_iter_, 3)
    assert_allclose(history.eigenvalues[-1], model.explained_variance_)
    assert history.passes[-1] == model.n_passes_


@both_ways
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_column_with_too_few_values_is_named(missing):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(X, columns=list("abcdefghi"))
    table["e"] = np.where(np.arange(len(X)) < 3, COMPLETE[:, 4], np.nan)
    with pytest.warns(UserWarning, match="too few values.*column 'e' has 3.*Drop"):
        HebbianPCA(3, missing=missing).fit(table)
