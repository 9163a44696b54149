import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from sklearn.decomposition import PCA as ScikitLearnPCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from hebbpca import HebbianPCA, RobustPCA, StreamingPCA, Weighted, load, save
from hebbpca.analysis import Monitor, outliers
from hebbpca.decomposition import PCA, IncrementalPCA, TruncatedSVD
from routes import CONTAINERS


def ordinary(n_rows, seed, n=12):
    mixing, rng = np.random.default_rng(0).standard_normal((3, n)), np.random.default_rng(seed)
    noise = np.geomspace(0.3, 0.8, n) * rng.standard_normal((n_rows, n))
    return rng.standard_normal((n_rows, 3)) @ mixing + noise


def with_gaps(X, share):
    return np.where(np.random.default_rng(len(X)).random(X.shape) < share, np.nan, X)


def alarms(monitor, X):
    return np.mean(monitor.predict(X) == -1)


TRAIN, NEW = ordinary(200, 1), ordinary(24, 2)
FAULTY = NEW + 8 * np.tile(np.eye(12), (2, 1))  # row i has a fault in column i mod 12
MONITOR = Monitor(HebbianPCA(3, scale=True)).fit(TRAIN)
MODELS = [
    HebbianPCA(0.85),
    StreamingPCA(3),
    RobustPCA(3),
    PCA(3, whiten=True),
    IncrementalPCA(3),
    TruncatedSVD(3),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_false_alarms_are_near_the_level_and_faults_are_caught_and_stored(model, tmp_path):
    monitor = Monitor(model, level=0.95, n_folds=4).fit(ordinary(1500, 1))
    assert 0.035 < alarms(monitor, ordinary(10_000, 2)) < 0.07
    assert alarms(monitor, FAULTY) == 1
    assert not hasattr(model, "components_")
    save(monitor, tmp_path / "monitor")
    for stored in (load(tmp_path / "monitor"), pickle.loads(pickle.dumps(monitor))):
        assert_array_equal(stored.score_samples(FAULTY), monitor.score_samples(FAULTY))
        assert repr(stored) == repr(monitor)


@pytest.mark.unsanitized
def test_with_more_columns_than_rows_only_held_out_rows_give_the_right_limit():
    new, trains = ordinary(1000, 0, 400), [ordinary(40, seed, 400) for seed in range(1, 11)]
    monitors = [Monitor(HebbianPCA(3), level=0.95).fit(train) for train in trains]
    assert 0.03 < np.mean([alarms(monitor, new) for monitor in monitors]) < 0.08
    assert outliers(monitors[0].model_, new, reference=trains[0]).flagged.mean() > 0.2


@pytest.mark.parametrize(("missing", "in_the_fit"), [("model", 0), ("model", 0.2), ("mean", 0)])
def test_false_alarms_with_gaps(missing, in_the_fit, tmp_path):
    model = HebbianPCA(3, missing=missing, tol=1e-4)
    monitor = Monitor(model, level=0.95, n_folds=4).fit(with_gaps(ordinary(1500, 1), in_the_fit))
    save(monitor, tmp_path / "monitor")
    for share in (0, 0.1, 0.4):
        new = with_gaps(ordinary(4000, 2), share)
        assert 0.02 < alarms(monitor, new) < 0.075
        assert_array_equal(
            load(tmp_path / "monitor").predict(new[:300]), monitor.predict(new[:300])
        )


def test_heavy_tails_get_the_held_out_rows_own_quantiles():
    def heavy(n_rows, seed):
        return ordinary(n_rows, seed) / np.random.default_rng(9).gamma(2, 0.5, (n_rows, 1)) ** 0.5

    train, new = heavy(4000, 1), heavy(20_000, 2)
    monitor = Monitor(HebbianPCA(3)).fit(train)
    assert 0.005 < alarms(monitor, new) < 0.015
    assert outliers(monitor.model_, new, reference=train).flagged.mean() > 0.03


def test_a_robust_model_learns_its_limits_from_rows_with_faults():
    train = ordinary(1000, 1)
    train[::10, 4] += 8
    monitor = Monitor(RobustPCA(3), n_folds=3).fit(train)
    assert alarms(monitor, train[::10]) == 1
    assert 0.003 < alarms(monitor, ordinary(5000, 2)) < 0.025


def test_one_row_is_judged_as_in_a_batch():
    rows = np.vstack([NEW, FAULTY])
    found = MONITOR.distances(rows)
    assert_array_equal(MONITOR.predict(rows), np.where(found.flagged, -1, 1))
    assert_allclose(found.t2, outliers(MONITOR.model_, rows, reference=TRAIN).t2)
    assert_allclose([MONITOR.score_samples([row])[0] for row in rows], MONITOR.score_samples(rows))


@pytest.mark.parametrize("distance", ["both", "t2", "q"])
def test_a_contribution_is_the_most_that_changing_its_column_can_take_off(distance):
    def measure(change, column):
        t2, q, t2_limit, q_limit, _ = MONITOR.distances(FAULTY[:1] + change * np.eye(12)[column])
        return {"both": t2 / t2_limit + q / q_limit, "t2": t2, "q": q}[distance][0]

    found = MONITOR.contributions(FAULTY[:1], distance=distance)[0]
    for column in (0, 7):
        least = minimize_scalar(measure, args=(column,)).fun
        assert_allclose(found[column], measure(0, column) - least, rtol=1e-6)


@pytest.mark.parametrize("share", [0, 0.2])
def test_the_faulty_column_contributes_most(share):
    names = [f"sensor {j}" for j in range(12)]
    monitor = Monitor(HebbianPCA(3, missing="model")).fit(pd.DataFrame(TRAIN, columns=names))
    rows = np.where(FAULTY != NEW, FAULTY, with_gaps(FAULTY, share))
    table = pd.DataFrame(rows, np.arange(24) + 100, names)
    found = monitor.contributions(table)
    assert list(found.idxmax(axis=1)) == 2 * names
    assert not found.to_numpy()[np.isnan(rows)].any()
    assert found.index.equals(table.index)
    assert monitor.distances(table).flagged.index.equals(table.index)
    with pytest.raises(ValueError, match="same order"):
        monitor.predict(table[names[::-1]])


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_input(container):
    hold = CONTAINERS[container]
    monitor = Monitor(HebbianPCA(3, scale=True)).fit(hold(TRAIN))
    assert_allclose(monitor.score_samples(hold(FAULTY)), MONITOR.score_samples(FAULTY), rtol=1e-6)
    assert_allclose(monitor.contributions(hold(FAULTY)), MONITOR.contributions(FAULTY), atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "size"), [("f4", 1e-15), ("f4", 1e15), ("f8", 1e-100), ("f8", 1e100)]
)
def test_extreme_units(dtype, size):
    plain, monitor = Monitor(HebbianPCA(3)).fit(TRAIN), Monitor(HebbianPCA(3))
    rows = (size * FAULTY).astype(dtype)
    monitor.fit((size * TRAIN).astype(dtype))
    assert_allclose(monitor.score_samples(rows), plain.score_samples(FAULTY), rtol=1e-3)
    assert_allclose(monitor.contributions(rows), plain.contributions(FAULTY), atol=1e-2)


def test_a_sensor_that_never_moved_is_named_when_it_does():
    monitor = Monitor(HebbianPCA(4)).fit(np.column_stack([TRAIN[:, :3], np.ones(200)]))
    assert list(monitor.predict([[0, 0, 0, 1], [0, 0, 0, 1.01]])) == [1, -1]
    assert monitor.contributions([[1, 1, 1, 1.01]]).argmax() == 3
    constant = Monitor(HebbianPCA(1)).fit(np.ones((9, 2)))
    assert list(constant.predict([[1, 1], [1, 2]])) == [1, -1]
    assert_array_equal(constant.contributions([[1, 3]]), [[0, 4]])


def test_rows_of_weight_zero_count_for_nothing():
    rows, weights = np.vstack([100 * FAULTY, TRAIN]), np.arange(224) >= 24
    monitor = Monitor(HebbianPCA(3, scale=True)).fit(Weighted(rows, weights))
    assert_allclose(monitor.score_samples(NEW), MONITOR.score_samples(NEW))


def test_it_ends_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), Monitor(HebbianPCA(3))).fit(TRAIN)
    assert_allclose(pipeline.score_samples(NEW), MONITOR.score_samples(NEW), rtol=0.05)


@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        (TRAIN, {"level": 99}, ValueError, "level must be"),
        (TRAIN, {"n_folds": 1}, ValueError, "n_folds must be"),
        (TRAIN, {"model": ScikitLearnPCA(3)}, TypeError, "model must be a HebbianPCA"),
        (TRAIN[:4], {}, ValueError, "too few for 3 components"),
        (with_gaps(TRAIN, 0.1), {}, ValueError, "missing="),
        (iter([TRAIN]), {}, ValueError, "read only once"),
        (Weighted(TRAIN, np.ones(200)), {"model": PCA(3)}, ValueError, "takes no weights"),
    ],
)
def test_a_refusal_leaves_the_monitor_as_it_was(rows, options, error, message):
    monitor = Monitor(HebbianPCA(3), n_folds=2).fit(TRAIN[:, :5])
    before = monitor.score_samples(NEW[:, :5])
    with pytest.raises(error, match=message):
        monitor.set_params(**options).fit(rows)
    assert_array_equal(monitor.score_samples(NEW[:, :5]), before)


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        Monitor(HebbianPCA(3)).contributions(NEW)


@pytest.mark.unsanitized
def test_scikit_learns_checks():
    differs = "a weighted row is held out whole, and its repeats may fall in two folds"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    monitor = Monitor(HebbianPCA(1), level=0.9, n_folds=3)
    check_estimator(monitor, on_skip=None, expected_failed_checks=dict.fromkeys(names, differs))
