"""The two linear networks, against a float64 SVD and NumPy's least squares."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbpca
from hebbpca.linear import LinearAutoencoder, LossLandscape, ReducedRankRegression

every_solver = pytest.mark.parametrize("solver", ["exact", "alternating", "gradient"])
both_models = pytest.mark.parametrize("Model", [LinearAutoencoder, ReducedRankRegression])


def centred(X):
    return X - X.mean(0)


def least_squares(X, Y):
    return np.linalg.lstsq(centred(X), centred(Y), rcond=1e-12)[0]


def outputs_of(model, X):
    if hasattr(model, "predict"):
        return model.predict(X)
    return model.inverse_transform(model.transform(X))


@parametrize_with_checks(
    [
        LinearAutoencoder(2),
        LinearAutoencoder(1, solver="alternating"),
        ReducedRankRegression(),
        ReducedRankRegression(1, solver="gradient"),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@every_solver
@pytest.mark.parametrize("n_rows", [80, 5])
def test_the_autoencoder_reaches_pca(solver, n_rows, XY):
    X, new = XY[0][:n_rows], XY[0][::-1] ** 2
    model, pca = LinearAutoencoder(3, solver=solver).fit(X), PCA(3, svd_solver="full").fit(X)
    least = np.sum(np.linalg.svd(centred(X), compute_uv=False)[3:] ** 2)
    assert model.loss_ == pytest.approx(least, rel=1e-11)
    assert -n_rows * model.score(X) == pytest.approx(least, rel=1e-11)
    assert_allclose(model.components_, pca.components_, atol=1e-6)
    assert_allclose(outputs_of(model, new), outputs_of(pca, new), atol=1e-4)
    errors = np.sum((new - outputs_of(model, new)) ** 2, axis=1)
    assert_allclose(model.reconstruction_error(new), errors)
    assert_allclose(model.transform(new), (new - X.mean(0)) @ model.encoder_, atol=1e-12)


@every_solver
@pytest.mark.parametrize("rank", [2, None])
@pytest.mark.parametrize("kind", ["regular", "one-hot", "few rows"])
def test_regression_reaches_the_closed_form(solver, rank, kind, XY):
    X, Y = (data[:4] if kind == "few rows" else data for data in XY)
    if kind == "one-hot":
        X = np.c_[X, np.eye(4)[np.arange(80) % 4], np.full(80, 0.1)]
    M = least_squares(X, Y)
    U = np.linalg.svd(centred(X) @ M)[2][:rank].T
    model = ReducedRankRegression(rank, solver=solver).fit(X, Y)
    assert model.encoder_.shape == (X.shape[1], rank or 5)
    assert_allclose(model.coef_.T, M @ U @ U.T, atol=1e-6)
    assert_allclose(model.intercept_, Y.mean(0) - X.mean(0) @ model.coef_.T, atol=1e-12)
    least = np.sum((centred(Y) - centred(X) @ M @ U @ U.T) ** 2)
    assert model.loss_ == pytest.approx(least, rel=1e-12, abs=1e-12)
    assert np.all(np.diff(model.loss_curve_) <= 1e-12 * model.loss_curve_[0])
    assert LossLandscape(X, Y).classify(model.encoder_, model.decoder_) == "minimum"


def test_ill_conditioned_least_squares_keeps_its_digits():
    X = np.vander(np.linspace(1, 2, 200), 9)[:, :-1] * np.logspace(
        -8, 8, 8
    )  # condition 10⁹, scaled
    truth = np.logspace(8, -8, 8)
    model = ReducedRankRegression().fit(X, X @ truth + 7)
    assert_allclose(model.coef_, truth, rtol=1e-4)
    assert model.intercept_ == pytest.approx(7, rel=1e-4)
    assert np.ndim(model.intercept_) == 0


def test_rows_in_many_batches_and_the_place_of_a_bad_one(rng):
    X, Y = rng.standard_normal((60_000, 20)), rng.standard_normal((60_000, 2))
    assert_allclose(ReducedRankRegression().fit(X, Y).coef_.T, least_squares(X, Y), atol=1e-14)
    X[59_000, 3] = np.nan
    with pytest.raises(ValueError, match="row 59000, column 3"):
        ReducedRankRegression().fit(X, Y)


@every_solver
def test_columns_in_very_different_units(solver):
    X = load_breast_cancer().data
    least = np.sum(np.linalg.svd(centred(X), compute_uv=False)[4:] ** 2)
    assert LinearAutoencoder(4, solver=solver).fit(X).loss_ == pytest.approx(least, rel=1e-6)


@every_solver
@both_models
@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e8)])
def test_scale_and_offset_change_nothing(Model, solver, scale, offset, XY):
    (X, Y), model = XY, Model(2, solver=solver)
    expected = model.fit(X, Y).loss_
    assert model.fit(X * scale + offset, Y * scale).loss_ / scale**2 == pytest.approx(
        expected, rel=1e-7
    )


@every_solver
def test_degenerate_data(solver, rng):
    flat = LinearAutoencoder(2, solver=solver).fit(np.full((6, 3), 0.1))
    assert flat.loss_ == 0
    assert_array_equal(outputs_of(flat, np.full((1, 3), 0.1)), 0.1)
    X = rng.standard_normal((30, 2)) @ rng.standard_normal((2, 5))
    spare = LinearAutoencoder(4, solver=solver).fit(X)
    assert_allclose(outputs_of(spare, X), X, atol=1e-6)
    assert_allclose(spare.components_ @ spare.components_.T, np.eye(4), atol=1e-12)
    assert_allclose(ReducedRankRegression(solver=solver).fit(X, np.full(30, 3)).predict(X), 3)


@pytest.mark.parametrize("solver", ["exact", "alternating"])
def test_wide_data_makes_no_square_array(solver, rng):
    X = rng.standard_normal((4, 100_000)) * np.c_[[100, 1, 1, 1]]  # its scatter would take 80 GB
    least = np.sum(np.linalg.svd(centred(X), compute_uv=False)[1:] ** 2)
    assert LinearAutoencoder(1, solver=solver).fit(X).loss_ == pytest.approx(least)


def test_alternation_shrinks_the_error_by_the_eigenvalue_ratio(XY):
    landscape = LossLandscape(*XY)
    fits = [
        ReducedRankRegression(2, solver="alternating", tol=0, max_iter=n).fit(*XY) for n in (12, 13)
    ]
    before, after = (
        subspace_angles(f.decoder_.T, landscape.critical_point([0, 1])[1].T)[0] for f in fits
    )
    assert after / before == pytest.approx(
        landscape.eigenvalues[2] / landscape.eigenvalues[1], rel=1e-3
    )


@pytest.mark.parametrize("seed", range(6))
def test_one_weight_a_layer_passes_the_saddle_at_zero(seed):
    model = ReducedRankRegression(solver="gradient", random_state=seed)
    assert model.fit([[0], [1], [2]], [1, 3, 5]).coef_ == pytest.approx([2])


def test_a_fixed_rate_is_plain_gradient_descent(XY, rng):
    landscape, (E, D) = LossLandscape(*XY), (rng.random((6, 2)), rng.random((2, 5)))
    model = ReducedRankRegression(2, solver="gradient", init=(E, D), learning_rate=0.01)
    assert model.fit(*XY).loss_ == pytest.approx(ReducedRankRegression(2).fit(*XY).loss_, rel=1e-12)
    dE, dD = landscape.gradients(E, D)
    assert model.loss_curve_[0] == pytest.approx(landscape.loss(E - dE / 8000, D - dD / 8000))
    before = pickle.dumps(model.set_params(learning_rate=10))
    with pytest.raises(ValueError, match=r"diverged.*Lower learning_rate from 10"):
        model.fit(*XY)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("solver", ["alternating", "gradient"])
def test_stopping_short_or_at_a_saddle_warns(solver, XY):
    landscape = LossLandscape(*XY)
    saddle, model = landscape.critical_point([0, 2]), ReducedRankRegression(2, solver=solver)
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        clone(model).set_params(max_iter=2).fit(*XY)
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning, match="saddle"):
        model.set_params(init=saddle).fit(*XY)
    model.set_params(init=landscape.escape(*saddle)).fit(*XY)
    assert model.loss_ == pytest.approx(landscape.loss(*landscape.critical_point([0, 1])))


@every_solver
@both_models
def test_weights_count_rows(Model, solver, XY, rng):
    (X, Y), counts = XY, rng.integers(0, 4, 80)
    weighted = Model(2, solver=solver).fit(X, Y, counts / 1000)
    repeated = Model(2, solver=solver).fit(X.repeat(counts, 0), Y.repeat(counts, 0))
    assert 1000 * weighted.loss_ == pytest.approx(repeated.loss_)
    assert_allclose(outputs_of(weighted, X), outputs_of(repeated, X), atol=1e-5)


@pytest.mark.parametrize("solver", ["exact", "alternating"])
@both_models
@pytest.mark.parametrize(
    "container",
    [np.asfortranarray, np.int8, np.float16, np.ndarray.tolist, pd.DataFrame, sparse.csc_matrix],
)
def test_any_container_equals_the_clean_array(Model, solver, container, XY):
    X, Y = (np.round(data) for data in XY)
    found = outputs_of(Model(2, solver=solver).fit(container(X), container(Y)), container(X))
    expected = outputs_of(Model(2, solver=solver).fit(X, Y), X)
    assert_allclose(found, expected, atol=100 * np.finfo(found.dtype).eps * np.abs(expected).max())


@both_models
def test_save_and_pickle(Model, XY, rng, tmp_path):
    X, Y = pd.DataFrame(XY[0], columns=list("abcdef")), XY[0][:, ::-1]
    model = Model(
        1, solver="gradient", init=(rng.random((6, 1)), rng.random((1, 6))), tol=0, max_iter=5
    )
    hebbpca.save(model.fit(X, Y), tmp_path / "model")
    for restored in hebbpca.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(outputs_of(restored, X), outputs_of(model, X))
        assert restored.loss_curve_ == restored.fit(X, Y).loss_curve_
    assert b"hebbpca.linear._" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ReducedRankRegression(6), "rank must be an integer from 1 to 5; got 6"),
        (LinearAutoencoder(7), "n_features=6, n_components must be an integer from 1 to 6; got 7"),
        (LinearAutoencoder(solver="svd"), "got 'svd'"),
        (LinearAutoencoder(init="pca"), "init must be a pair"),
        (LinearAutoencoder(1, init=(np.ones((6, 2)),) * 2), r"encoder must have shape \(6, 1\)"),
        (LinearAutoencoder(learning_rate=-1), "learning_rate must be"),
    ],
)
def test_bad_parameters_are_quoted(model, message, XY):
    with pytest.raises(ValueError, match=message):
        model.fit(*XY)
    assert not hasattr(model, "n_features_in_")


def test_data_past_the_limits_is_refused(XY):
    with pytest.raises(MemoryError, match=r"GB.*Reduce the columns"):
        ReducedRankRegression().fit(sparse.eye(10**6, format="csr"), np.zeros(10**6))
    with pytest.raises(ValueError, match="Y's spread"):
        ReducedRankRegression().fit(XY[0], XY[1] * 1e200)
