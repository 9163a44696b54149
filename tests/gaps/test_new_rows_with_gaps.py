"""What a fitted model makes of new rows with gaps."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

import hebbpca
from gap_oracles import conditional, factor_rows, log_likelihoods, with_gaps
from hebbpca import HebbianPCA

ROWS = factor_rows(150, 9, 3) * np.arange(1, 10)
X = with_gaps(ROWS[:120])
NEW = with_gaps(ROWS[120:], np.linspace(0, 1, 30)[:, None])  # from complete to empty


@pytest.fixture(scope="module", params=["mean", "model"])
def model(request):
    return HebbianPCA(3, missing=request.param, scale=True).fit(X)


def filled_by(model):
    if model.missing == "mean":
        return np.where(np.isnan(NEW), model.mean_, NEW)
    return np.array([conditional(row, model.mean_, model.get_covariance())[0] for row in NEW])


def test_scores_are_those_of_the_filled_rows(model):
    expected = (filled_by(model) - model.mean_) / model.scale_ @ model.components_.T
    assert_allclose(model.transform(NEW), expected, atol=1e-10)
    assert_allclose(model.transform(NEW)[-1], 0, atol=1e-14)
    assert_allclose(np.vstack(list(model.transform_batches(NEW))), expected, atol=1e-10)
    assert_allclose(model.transform(NEW, out=np.empty((30, 3))), expected, atol=1e-10)


def test_impute_fills_the_gaps_and_keeps_the_rest(model):
    imputed, seen = model.impute(NEW), ~np.isnan(NEW)
    assert_allclose(imputed, filled_by(model), atol=1e-10)
    assert_array_equal(imputed[seen], NEW[seen])


def test_errors_and_likelihoods_use_the_observed_entries(model):
    errors = np.nansum((NEW - model.inverse_transform(model.transform(NEW))) ** 2, axis=1)
    assert_allclose(model.reconstruction_error(NEW), errors, atol=1e-9)
    expected = log_likelihoods(NEW, model.mean_, model.get_covariance())
    assert_allclose(model.score_samples(NEW), expected, atol=1e-9)
    assert_allclose(model.score(NEW), expected.mean())


def test_impute_writes_to_out_and_never_to_its_input(model, tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "filled.npy", "w+", np.float64, NEW.shape)
    assert model.impute(NEW, out=out) is out
    assert_array_equal(out, model.impute(NEW))
    with pytest.raises(ValueError, match="shares memory"):
        model.impute(NEW, out=NEW)
    with pytest.raises(ValueError, match=r"shape \(30, 9\)"):
        model.impute(NEW, out=np.empty((30, 3)))


@pytest.mark.parametrize("method", ["transform", "impute", "score", "reconstruction_error"])
def test_infinity_is_no_gap(model, method):
    rows = NEW.copy()
    rows[20, 4] = np.inf
    with pytest.raises(ValueError, match="infinity, first at row 20, column 4"):
        getattr(model, method)(rows)


def test_a_stored_model_fills_as_before(model, tmp_path):
    hebbpca.save(model, tmp_path / "model")
    for restored in (hebbpca.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(restored.impute(NEW), model.impute(NEW))


def test_the_default_refuses_gaps_and_names_the_options():
    with pytest.raises(ValueError, match="missing='mean' or missing='model'"):
        HebbianPCA(3).fit(X)
    plain = HebbianPCA(3).fit(ROWS)
    for method in (plain.transform, plain.impute):
        with pytest.raises(ValueError, match="missing='mean' or missing='model'"):
            method(NEW)
    filled = plain.set_params(missing="model").impute(NEW)
    assert_allclose(filled, filled_by(plain), atol=1e-9)


@pytest.mark.unsanitized
def test_held_out_likelihood_finds_the_rank():
    rows = with_gaps(factor_rows(150, 16, 3))
    search = GridSearchCV(HebbianPCA(missing="model", tol=1e-3), {"n_components": [2, 3, 5]}, cv=3)
    assert search.fit(rows).best_params_ == {"n_components": 3}


def test_mean_filling_with_no_components_is_a_mean_and_noise():
    model = HebbianPCA(0, missing="mean").fit(X)
    assert model.transform(NEW).shape == (30, 0)
    assert_allclose(model.impute(NEW), filled_by(model))
    expected = log_likelihoods(NEW, model.mean_, model.noise_variance_ * np.eye(9))
    assert_allclose(model.score_samples(NEW), expected, atol=1e-9)
    assert_allclose(model.reconstruction_error(NEW), np.nansum((NEW - model.mean_) ** 2, axis=1))
