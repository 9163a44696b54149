"""Data that a model of rank k with equal noise misfits, and the richer model that takes over."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import hebbpca
from gap_oracles import (
    expected_moments,
    factor_rows,
    fill_error,
    gap_pattern,
    log_likelihoods,
    with_gaps,
)
from hebbpca import HebbianPCA, analysis
from routes import in_batches, on_device, to_numpy

COMPLETE = factor_rows(90, 12, 5) * np.geomspace(1, 300, 12)
X = with_gaps(COMPLETE, np.linspace(0, 0.6, 90)[:, None])


def fit(rows, k, weights=None, **options):
    return HebbianPCA(k, missing="model", **options).fit(rows, sample_weight=weights)


def variances_of(complete, k):
    return HebbianPCA(k).fit(complete).explained_variance_


@pytest.fixture(scope="module")
def block():
    """Ten columns that go missing together, and that the other fifty say nothing of."""
    rng = np.random.default_rng(0)
    complete = 0.5 * rng.standard_normal((1500, 60))
    complete[:, :10] += 3.2 * rng.standard_normal((1500, 1))
    basis = np.linalg.qr(rng.standard_normal((50, 15)))[0]
    complete[:, 10:] += 3 * rng.standard_normal((1500, 15)) @ basis.T
    return complete, np.where(gap_pattern("block", complete.shape, rng), np.nan, complete)


@pytest.fixture(scope="module")
def richer():
    return fit(X, 2, gap_rank=6)


def test_a_block_of_gaps_does_not_inflate_its_component(block):
    complete, rows = block
    model = fit(rows, 10, tol=1e-3)
    assert model.gap_rank_ > 15
    assert_allclose(model.explained_variance_, variances_of(complete, 10), 0.05)
    assert fill_error(model, rows, complete) < 1.05


def test_a_rank_that_is_given_and_misfits_is_kept_with_a_warning(block):
    table = pd.DataFrame(block[1]).add_prefix("x")
    with pytest.warns(UserWarning, match=r"misfits X.*column 'x\d'.*gap_rank=None"):
        model = fit(table, 10, gap_rank=10, tol=1e-3)
    assert model.gap_rank_ == 10


def test_columns_in_unlike_units_keep_their_variances():
    complete = load_breast_cancer().data
    rows = with_gaps(complete)
    model = fit(rows, 3, tol=1e-3)
    assert_allclose(model.explained_variance_, variances_of(complete, 3), 0.15)
    assert fill_error(model, rows, complete) < 0.2


@pytest.mark.parametrize(("shape", "share"), [((30, 60), 0.3), ((300, 20), 0.5)])
def test_rank_k_is_kept_where_it_fits(shape, share):
    rows = with_gaps(factor_rows(*shape, 3, noise=1), share)
    chosen, given = fit(rows, 3), fit(rows, 3, gap_rank=3)
    assert chosen.gap_rank_ == 3
    assert_array_equal(chosen.components_, given.components_)
    assert chosen.n_passes_ == given.n_passes_


@pytest.mark.parametrize("rank", [3, 6, 11])
def test_the_components_are_those_of_the_expected_covariance(isa, rank):
    model = fit(X, 2, gap_rank=rank, tol=1e-6)
    filled, mean, C = expected_moments(X, model.mean_, model.get_covariance())
    V, variances = model.components_.T, model.explained_variance_
    assert model.converged_
    assert model.gap_rank_ == rank
    assert_allclose(variances, np.linalg.eigvalsh(C)[:-3:-1], 1e-6)
    assert (np.linalg.norm(C @ V - V * variances, axis=0) < 1e-6 * variances).all()
    assert_allclose(model.explained_variance_ratio_, variances / C.trace(), 1e-6)
    assert_allclose(model.noise_variance_, (C.trace() - variances.sum()) / 10, 1e-6)
    assert_allclose(model.mean_, mean, atol=1e-3)
    assert_allclose(model.impute(X), filled, atol=1e-7)


def test_scores_errors_and_likelihoods_use_the_richer_model(richer):
    scores = (richer.impute(X) - richer.mean_) @ richer.components_.T
    assert_allclose(richer.transform(X), scores, atol=1e-8)
    errors = np.nansum((X - richer.inverse_transform(scores)) ** 2, axis=1)
    assert_allclose(richer.reconstruction_error(X), errors)
    covariance = richer.get_covariance()
    assert_allclose(richer.score_samples(X), log_likelihoods(X, richer.mean_, covariance))
    assert_allclose(richer.get_precision() @ covariance, np.eye(12), atol=1e-8)


def test_a_device_is_scored_by_the_richer_model(richer):
    scores = (richer.impute(X) - richer.mean_) @ richer.components_.T
    assert_allclose(to_numpy(richer.transform(on_device(X))), scores, atol=1e-8)


def test_without_centring_the_components_are_those_of_the_second_moments(richer):
    C = expected_moments(X, richer.mean_, richer.get_covariance())[2]
    moments = C + np.outer(richer.mean_, richer.mean_) * 90 / 89
    model = fit(X, 2, gap_rank=6, center=False)
    assert_allclose(model.explained_variance_, np.linalg.eigvalsh(moments)[:-3:-1], 1e-6)
    assert_allclose(model.transform(X), richer.impute(X) @ model.components_.T, atol=1e-5)


@pytest.mark.parametrize(
    "hold", [lambda X: in_batches(X, 40), scipy.sparse.csr_array, np.asfortranarray, da.from_array]
)
def test_the_richer_model_is_the_same_from_any_source(richer, hold):
    model = fit(hold(X), 2, gap_rank=6, tol=1e-5)
    assert_allclose(model.explained_variance_, richer.explained_variance_, 1e-4)
    assert_allclose(to_numpy(model.transform(hold(X))), richer.transform(X), atol=0.05)


@pytest.mark.parametrize("options", [{}, {"scale": True, "clip": 1.5}])
def test_weights_count_rows_and_empty_and_constant_columns_take_no_part(options):
    counts = np.arange(90) % 3
    rows = np.insert(X, [0, 4], [np.nan, 7], axis=1)
    rows[::5, 5] = np.nan
    model = fit(rows, 2, counts, gap_rank=6, **options)
    repeated = fit(X.repeat(counts, axis=0), 2, gap_rank=6, **options)
    assert_array_equal(model.components_[:, [0, 5]], 0)
    assert_allclose(np.delete(model.components_, [0, 5], axis=1), repeated.components_, atol=1e-5)
    assert_allclose(model.noise_variance_, repeated.noise_variance_, 1e-5)
    expected = np.insert(repeated.impute(X), [0, 4], [np.nan, 7], axis=1)
    assert_allclose(model.impute(rows), expected, 1e-4, 1e-3)


def test_the_richer_model_is_stored_and_a_second_fit_drops_it(richer, tmp_path):
    hebbpca.save(richer, tmp_path / "model")
    for restored in (hebbpca.load(tmp_path / "model"), pickle.loads(pickle.dumps(richer))):
        assert_array_equal(restored.impute(X), richer.impute(X))
        assert_array_equal(restored.transform(X), richer.transform(X))
    restored.set_params(gap_rank=None).fit(COMPLETE)
    assert_array_equal(restored.impute(X), fit(COMPLETE, 2).impute(X))


def test_complete_rows_can_teach_a_richer_model_for_new_ones():
    model = fit(COMPLETE, 2, gap_rank=5)
    assert_allclose(model.explained_variance_, variances_of(COMPLETE, 2), 1e-8)
    assert fill_error(model, X, COMPLETE) < 0.6 * fill_error(fit(COMPLETE, 2), X, COMPLETE)


def test_a_share_is_that_of_the_expected_covariance(richer):
    first = richer.explained_variance_ratio_[0]
    assert fit(X, first - 0.01, gap_rank=6).n_components_ == 1
    assert fit(X, first + 0.01, gap_rank=6).n_components_ == 2


@pytest.mark.parametrize(
    ("rank", "cause"),
    [(0, "gap_rank"), (2.5, "gap_rank"), (1, "less than n_components=2"), (13, "n_features=12")],
)
def test_a_bad_rank_is_refused(rank, cause):
    with pytest.raises(ValueError, match=cause):
        fit(X, 2, gap_rank=rank)


@pytest.mark.parametrize("seed", range(4))
def test_staggered_windows_reach_the_best_maximum(seed):
    rng = np.random.default_rng(seed)
    complete = rng.standard_normal((600, 3)) @ rng.standard_normal((3, 40))
    complete += rng.normal(0, 0.3, (600, 40))
    first = rng.integers(0, 31, (600, 1))
    rows = np.where((np.arange(40) >= first) & (np.arange(40) < first + 10), complete, np.nan)
    model = fit(rows, 3, tol=1e-3)
    assert model.gap_rank_ == 3
    assert model.score(rows) > fit(complete, 3).score(rows)


@pytest.mark.parametrize("k", [3, 20])
def test_constant_columns_take_no_part(k):
    wines = load_wine().data
    rows = with_gaps((wines - wines.mean(axis=0)) / wines.std(axis=0), 0.5 if k == 3 else 0.05)
    padded = np.column_stack([rows, with_gaps(np.full((178, 13), 0.1))])
    model, without = fit(padded, k), fit(rows, min(k, 13))
    assert_allclose(model.explained_variance_[:13], without.explained_variance_, 1e-6)
    assert_array_equal(model.explained_variance_[13:], 0)
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-12)
    assert_allclose(model.impute(padded)[:, :13], without.impute(rows), atol=1e-5)
    assert_allclose(model.impute(padded)[:, 13:], 0.1)


@pytest.mark.parametrize("span", [1e5, 1e7, 3e9, 1e14])
@pytest.mark.parametrize(("share", "rtol"), [(0.002, 0.01), (0.1, 0.1)])
def test_a_column_of_times_hides_no_variance(span, share, rtol):
    times = 1.7e12 + span * np.random.default_rng(2).random(500)
    complete = np.column_stack([times, factor_rows(500, 5, 2)])
    rows = with_gaps(complete, share)
    model, expected = fit(rows, 3), HebbianPCA(3).fit(complete)
    assert_allclose(model.explained_variance_, expected.explained_variance_, rtol)
    assert_allclose(model.noise_variance_, expected.noise_variance_, 2 * rtol)
    whole = ~np.isnan(rows).any(axis=1)
    assert_allclose(
        model.transform(rows)[whole, 1:], expected.transform(complete)[whole, 1:], atol=0.5
    )


@pytest.mark.parametrize(("missing", "gap_rank"), [("mean", None), ("model", 3), ("model", 5)])
def test_loadings_are_correlations(missing, gap_rank):
    rows = with_gaps(factor_rows(40, 8, 3), 0.4)
    model = HebbianPCA(3, missing=missing, gap_rank=gap_rank, scale=True).fit(rows)
    if missing == "mean":
        C = np.cov(model.impute(rows).T)
    else:
        C = expected_moments(rows, model.mean_, model.get_covariance())[2]
    with_scores = C @ (model.components_ / model.scale_).T
    correlations = with_scores / np.sqrt(np.outer(C.diagonal(), model.explained_variance_))
    assert_allclose(analysis.loadings(model), correlations, atol=1e-6)


@pytest.mark.unsanitized
@pytest.mark.parametrize(("n_rows", "most_error"), [(30, 1), (400, 0.85)])
def test_all_components_of_columns_that_are_rarely_lit(n_rows, most_error):
    complete = load_digits().data[:n_rows, :40]
    rows = with_gaps(complete, 0.1)
    model = fit(rows, None, tol=1e-4)
    assert model.n_passes_ < 300
    assert model.n_components_ == min(n_rows, 40)
    assert_allclose(model.explained_variance_[:3], variances_of(complete, 3), 0.1)
    assert fill_error(model, rows, complete) < most_error
