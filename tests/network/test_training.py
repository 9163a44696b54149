"""Optimisers, stopping, going on, and failing. scikit-learn's MLPs are the oracle."""

import multiprocessing
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from hebbpca.network import Autoencoder, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def weights_of(model):
    return np.concatenate([array.ravel() for array in model.coefs_ + model.intercepts_])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"activation": "logistic", "alpha": 0.5, "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3},
        {"activation": "tanh", "solver": "sgd"},
        {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.5, "n_iter_no_change": 1},
        {"tol": 0.02, "n_iter_no_change": 2},
        {"activation": "logistic", "hidden_layer_sizes": ()},
    ],
)
@pytest.mark.parametrize("n_classes", [None, 2, 4])
def test_training_retraces_scikit_learn(options, n_classes, Xy):
    X, y = Xy
    if n_classes:
        y = np.digitize(y, np.linspace(0, 2, n_classes - 1))
    ours = MLPClassifier if n_classes else MLPRegressor
    options = {"hidden_layer_sizes": (7, 4), "batch_size": 128, "shuffle": False} | options
    options |= {"max_iter": 20, "learning_rate_init": 0.01, "random_state": 3}
    found = ours(**options).fit(X, y)
    expected = getattr(neural_network, ours.__name__)(**options).fit(X, y)
    assert_allclose(found.loss_curve_, expected.loss_curve_, rtol=1e-10)
    assert_allclose(weights_of(found), weights_of(expected), rtol=0, atol=1e-10)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_"):
        assert getattr(found, name) == getattr(expected, name)
    if n_classes:
        assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-10)


def test_a_warm_start_retraces_scikit_learns_schedule(Xy):
    options = {"solver": "sgd", "learning_rate": "invscaling", "warm_start": True}
    options |= {"hidden_layer_sizes": (7,), "max_iter": 3, "shuffle": False, "random_state": 3}
    found, expected = (
        kind(**options).fit(*Xy).fit(*Xy).partial_fit(*Xy)
        for kind in (MLPRegressor, neural_network.MLPRegressor)
    )
    assert_allclose(found.loss_curve_, expected.loss_curve_, rtol=1e-10)
    assert_allclose(weights_of(found), weights_of(expected), rtol=0, atol=1e-10)


def test_sign_units_are_set_by_hand_and_never_trained():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    model = MLPClassifier((2,), activation="sign", max_iter=0).fit(X, y)
    model.coefs_ = [np.ones((2, 2)), np.array([[1.0], [-1.0]])]
    model.intercepts_ = [np.array([-0.5, -1.5]), np.array([-1.0])]
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == y
    for train in (
        lambda: model.partial_fit(X, y),
        lambda: model.set_params(max_iter=1).fit(X, y),
        lambda: Autoencoder(1, activation="sign", init="pca", max_iter=0).fit(X),
    ):
        with pytest.raises(ValueError, match="'sign' has no slope"):
            train()


def test_a_shuffled_epoch_visits_each_row_once_in_a_new_order():
    # With inputs of 0 and a rate of 1/2, the bias spells out the order of the last rows.
    X, y = np.zeros((6, 1)), 100.0 ** np.arange(6)
    model = MLPRegressor((), solver="sgd", momentum=0, learning_rate_init=0.5, batch_size=1)
    orders = set()
    for _ in range(20):
        before = model.partial_fit(X, y).intercepts_[0][0]
        total = 64 * model.partial_fit(X, y).intercepts_[0][0] - before
        digits = tuple(round(total) // 100**i % 100 for i in range(6))
        assert sorted(digits) == [1, 2, 4, 8, 16, 32]
        orders.add(digits)
    assert len(orders) > 15


def test_early_stopping_restores_the_best_weights(rng):
    X = rng.standard_normal((60, 20))
    y = X[:, 0] + rng.standard_normal(60)
    options = {"early_stopping": True, "validation_fraction": 0.4, "learning_rate_init": 0.01}
    model = MLPRegressor(**options).fit(X, y)
    best = int(np.argmax(model.validation_scores_))
    assert best + 1 < model.n_iter_ < 200
    assert model.best_validation_score_ == model.validation_scores_[best]
    assert model.t_ == 36 * model.n_iter_
    assert_array_equal(
        weights_of(model), weights_of(MLPRegressor(max_iter=best + 1, **options).fit(X, y))
    )


def test_curves_measure_what_they_say(Xy):
    X, y = Xy
    options = {"learning_rate_init": 1e-30, "alpha": 0, "max_iter": 1, "validation_fraction": 0.2}
    model = MLPRegressor(early_stopping=True, **options).fit(X, y)
    errors = y - model.predict(X)
    assert 0.8 * model.mae_curve_[0] + 0.2 * model.validation_mae_curve_[0] == pytest.approx(
        np.abs(errors).mean()
    )
    assert 0.8 * model.loss_curve_[0] + 0.2 * model.validation_loss_curve_[0] == pytest.approx(
        np.mean(errors**2) / 2
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_validation_holds_each_class_in_proportion(n_classes):
    y = np.r_[np.zeros(70), np.arange(30) % (n_classes - 1) + 1]
    for seed in range(5):
        model = MLPClassifier((), early_stopping=True, learning_rate_init=0.1, random_state=seed)
        assert model.fit(np.zeros((100, 1)), y).best_validation_score_ == pytest.approx(0.7)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fits_and_pickling_between_them_equal_one_fit(solver, Xy):
    options = {"solver": solver, "batch_size": 50, "learning_rate": "invscaling"}
    whole, stepped = MLPRegressor(max_iter=4, **options).fit(*Xy), MLPRegressor(**options)
    for _ in range(4):
        stepped = pickle.loads(pickle.dumps(stepped.partial_fit(*Xy)))
    assert_array_equal(weights_of(stepped), weights_of(whole))
    assert (stepped.loss_curve_, stepped.mae_curve_) == (whole.loss_curve_, whole.mae_curve_)


def test_warm_start_goes_on_and_a_plain_fit_starts_afresh(Xy):
    options = {"solver": "sgd", "momentum": 0, "max_iter": 3}
    model = MLPRegressor(warm_start=True, **options).fit(*Xy).fit(*Xy)
    assert model.loss_curve_ == MLPRegressor(**options | {"max_iter": 6}).fit(*Xy).loss_curve_
    model.set_params(early_stopping=True).fit(*Xy)
    assert_array_equal(np.isnan(model.validation_scores_), [True] * 6 + [False] * 3)
    with pytest.raises(ValueError, match="warm_start=False"):
        model.set_params(activation="tanh").fit(*Xy)
    model.set_params(activation="relu", warm_start=False, early_stopping=False).fit(*Xy)
    assert pickle.dumps(model.coefs_) == pickle.dumps(MLPRegressor(**options).fit(*Xy).coefs_)
    assert (len(model.loss_curve_), model.validation_scores_) == (3, None)


def test_weights_count_rows(Xy, rng):
    (X, y), counts = Xy, rng.integers(0, 4, 300)
    options = {"batch_size": 1000, "max_iter": 10, "alpha": 1}
    weighted = MLPRegressor(**options).fit(X, y, counts)
    repeated = MLPRegressor(**options).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weights_of(weighted), weights_of(repeated), atol=1e-12)
    assert_allclose(weighted.mae_curve_, repeated.mae_curve_)


def test_weights_still_count_in_batches_of_one():
    y = np.arange(200) % 2
    model = MLPRegressor((), solver="sgd", momentum=0, batch_size=1, max_iter=50, tol=0)
    model.fit(np.zeros((200, 1)), y, sample_weight=1 + 8 * y)
    assert model.predict([[0]])[0] == pytest.approx(0.9, abs=0.01)


def test_threads_repeat_to_the_bit_and_agree_with_one(rng):
    X, y = rng.standard_normal((401, 40)), rng.standard_normal(401)

    def fit(n_threads):
        return weights_of(MLPRegressor((64, 16), max_iter=3, n_threads=n_threads).fit(X, y))

    with ThreadPoolExecutor(3) as pool:
        first, second, single = pool.map(fit, [3, 3, 1])
    assert_array_equal(first, second)
    assert not np.array_equal(first, single)  # so the batches really were split
    assert_allclose(first, single, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "scale", "symptom"),
    [
        ({"solver": "sgd", "learning_rate_init": 10, "activation": "identity"}, 1, "overflowed"),
        ({"solver": "sgd", "learning_rate_init": 5, "max_iter": 1}, 1, "loss rose"),
        ({}, 1e100, "overflowed"),
    ],
)
def test_divergence_names_the_remedy_and_changes_nothing(options, scale, symptom, Xy):
    X, y = Xy
    model = MLPRegressor(max_iter=50).fit(X, y).set_params(**options)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=f"diverged.*{symptom}.*Lower learning_rate_init"):
        model.fit(X * scale, y)
    assert pickle.dumps(model) == before


def test_an_outlier_is_not_divergence(rng):
    X, y = rng.standard_normal((1000, 2)), rng.standard_normal(1000)
    y[1] = 1e6
    assert MLPRegressor(max_iter=2).fit(X, y).loss_ == pytest.approx(1e12 / 2000, rel=1e-3)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer signal")
def test_an_interrupt_lands_inside_an_epoch_and_changes_nothing(n_threads, rng):
    X = rng.standard_normal((200_000, 2))
    model = Autoencoder((1000, 1000), n_threads=n_threads).partial_fit(X[:2])
    before = weights_of(model)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.partial_fit(X)  # 10¹² flops
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert_array_equal(weights_of(model), before)
    assert np.float64(5e-324) * 2 > 0  # denormals are back


def test_running_out_of_epochs_warns(Xy):
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        MLPRegressor(max_iter=2).fit(*Xy)
    assert caught[0].filename == __file__


def test_only_verbose_shows_a_bar(Xy, capsys):
    MLPRegressor(max_iter=3).fit(*Xy)
    assert capsys.readouterr() == ("", "")
    MLPRegressor(max_iter=3, verbose=True, early_stopping=True).fit(*Xy)
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("3/3", "loss=", "score="))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="a forked pool is safe on Linux alone")
def test_fit_fork_fit(rng):
    X, model = rng.standard_normal((400, 40)), Autoencoder((64, 16), max_iter=2, n_threads=2)
    expected = weights_of(model.fit(X))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(weights_of(pool.apply_async(model.fit, (X,)).get(60)), expected)
