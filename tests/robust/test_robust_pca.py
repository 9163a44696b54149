import json
import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.utils.estimator_checks import check_estimator

from hebbpca import HebbianPCA, RobustPCA, Weighted, _core, load, save
from hebbpca._robust.mcd import trimming_factor
from hebbpca.analysis import outliers
from robust.data.record import FOLDER, tables
from routes import CONTAINERS, to_numpy

R_ANSWERS = json.loads((FOLDER / "r.json").read_text())
TABLES = tables()


def clean(n_rows, n, seed=0):
    """Three components, along the first three columns."""
    return np.random.default_rng(seed).standard_normal((n_rows, n)) * [5, 4, 3, *[1] * (n - 3)]


def contaminated(n_rows=300, n=20, column=5, distance=60):
    """The first fifth of the rows are a tight cluster, far out along one column."""
    X = clean(n_rows, n)
    X[: n_rows // 5] *= 0.01
    X[: n_rows // 5, column] += distance
    return X


def degrees_between(components, others):
    return np.degrees(subspace_angles(np.transpose(components), np.transpose(others)).max())


X = contaminated()
MODEL = RobustPCA(3).fit(X)


@pytest.mark.parametrize("columns", [3, 4])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_it_finds_the_fourteen_outliers_of_hbk_and_no_others(columns, k):
    hbk = TABLES["hbk"][0][:, :columns]
    model = RobustPCA(k).fit(hbk)
    assert_array_equal(np.flatnonzero(~model.support_), np.arange(14))
    assert_array_equal(np.flatnonzero(outliers(model, hbk).flagged), np.arange(14))
    truth = HebbianPCA(k).fit(hbk[14:])
    assert_allclose(model.explained_variance_, truth.explained_variance_, rtol=0.01)


@pytest.mark.parametrize("k", [2, 3])
def test_it_leaves_out_the_four_planted_rows_of_twenty_woods(k):
    model = RobustPCA(k).fit(np.loadtxt(FOLDER / "wood.csv", delimiter=","))
    assert_array_equal(np.flatnonzero(~model.support_) + 1, [4, 6, 8, 19])


@pytest.mark.parametrize("name", TABLES)
def test_it_agrees_with_rrcov(name):
    (table, k), theirs = TABLES[name], R_ANSWERS[name]
    model = RobustPCA(k).fit(table)
    assert degrees_between(model.components_, theirs["components"]) < 8
    # That release of rrcov makes up for each dropped row as if it were of a Gaussian's tail.
    ratios = model.explained_variance_ / theirs["variances"]
    assert ((ratios > 1 / trimming_factor(model.support_.mean(), k)) & (ratios < 1.1)).all()
    flagged = outliers(model, table, level=0.975).flagged
    assert flagged[np.array(theirs["flagged"], int)].mean() > 0.95
    assert flagged.sum() - len(theirs["flagged"]) < 0.05 * len(table)


@pytest.mark.parametrize(("n_rows", "n"), [(1000, 6), (3000, 30), (100, 400)])
@pytest.mark.parametrize("column", [0, 5], ids=["along", "off"])
@pytest.mark.parametrize("distance", [150, 1e15])
def test_a_tight_cluster_of_a_fifth_of_the_rows_turns_nothing(n_rows, n, column, distance):
    rows, n_bad = contaminated(n_rows, n, column, distance), n_rows // 5
    model, truth = RobustPCA(3).fit(rows), HebbianPCA(3).fit(rows[n_bad:])
    assert not model.support_[:n_bad].any()
    assert outliers(model, rows).flagged[:n_bad].all()
    # The rows that are cut off turn the components by less than sampling has.
    sampling = degrees_between(truth.components_, np.eye(3, n))
    assert degrees_between(model.components_, truth.components_) < 0.6 * sampling
    standard_error = (2 / (n_rows - n_bad)) ** 0.5  # of the clean rows' own variances
    assert_allclose(model.explained_variance_, truth.explained_variance_, rtol=standard_error)


@pytest.mark.parametrize(("n", "column", "distance"), [(8, 0, 50), (50, 0, 30), (200, 5, 15)])
def test_a_nearer_cluster_that_lowers_the_determinant_or_hides_among_many_columns(
    n, column, distance
):
    assert not RobustPCA(3).fit(contaminated(1000, n, column, distance)).support_[:200].any()


def test_with_many_more_columns_than_rows_those_left_out_at_first_are_not_taken_for_outliers():
    rows = clean(700, 2000) * [10, 10, 10, *[1] * 1997]
    models = [RobustPCA(3).fit(sample) for sample in np.split(rows[:400], 4)]
    assert np.mean([model.support_ for model in models]) > 0.88
    assert np.mean([outliers(model, rows[400:]).flagged for model in models]) < 0.06


@pytest.mark.parametrize("n", [5, 30])
def test_on_gaussian_rows_its_variances_and_its_limits_are_right(n):
    rows = clean(8000, n)
    model, plain = RobustPCA(3).fit(rows), HebbianPCA(3).fit(rows)
    assert_allclose(model.explained_variance_, plain.explained_variance_, rtol=0.025)
    assert_allclose(model.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=0.025)
    assert_allclose(model.noise_variance_, plain.noise_variance_, rtol=0.025)
    found = outliers(model, clean(20_000, n, seed=1))
    assert 0.007 < np.mean(found.t2 > found.t2_limit) < 0.013
    assert 0.007 < np.mean(found.q > found.q_limit) < 0.013


@pytest.mark.parametrize("scale", [False, True, np.linspace(1, 2, 20)], ids=["no", "yes", "given"])
def test_it_is_the_pca_of_its_support(scale):
    model = RobustPCA(3, scale=scale, whiten=True).fit(X)
    plain = HebbianPCA(3, scale=scale).fit(X[model.support_])
    for name in ("components_", "mean_", "scale_"):
        assert_allclose(getattr(model, name), getattr(plain, name), atol=1e-7)
    assert_allclose(
        model.transform(X), plain.transform(X) / model.explained_variance_**0.5, atol=1e-6
    )
    assert not model.support_[:60].any()


def test_with_scale_the_units_of_the_columns_do_not_matter():
    units = np.geomspace(1e-6, 1e6, 20)
    plain, scaled = (RobustPCA(3, scale=True).fit(rows) for rows in (X, X * units))
    assert_array_equal(plain.support_, scaled.support_)


HOLDERS = CONTAINERS | {
    "fortran": np.asfortranarray,
    "list": np.ndarray.tolist,
    "table": pd.DataFrame,
    "dask table": lambda rows: dd.from_pandas(pd.DataFrame(rows), npartitions=2),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_input(hold):
    rows = X.copy()
    rows.flags.writeable = False
    model = RobustPCA(3)
    scores = to_numpy(model.fit_transform(hold(rows)))
    assert_array_equal(model.support_, MODEL.support_)
    assert_allclose(scores, MODEL.transform(X), atol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "size", "offset"),
    [
        ("f4", 1, 1e4),
        ("f4", 1e-15, 0),
        ("f4", 1e15, 0),
        ("f8", 1e-100, 0),
        ("f8", 1e100, 0),
        ("f8", 1, 1e8),
    ],
)
def test_extreme_units_and_means(dtype, size, offset):
    rows = (X * size + offset).astype(dtype)
    model = RobustPCA(3).fit(rows)
    assert model.components_.dtype == dtype
    assert_array_equal(model.support_, MODEL.support_)
    assert_allclose(model.explained_variance_, MODEL.explained_variance_ * size**2, rtol=1e-3)
    assert_array_equal(outliers(model, rows).flagged, outliers(MODEL, X).flagged)


@pytest.mark.parametrize(("dtype", "code"), [("f4", 9.97e36), ("f4", -9999), ("f8", 1e100)])
@pytest.mark.parametrize("n", [6, 30])
def test_codes_for_missing_values_are_outliers(dtype, code, n):
    rows = clean(400, n).astype(dtype)
    rows[np.arange(40), np.arange(40) % n] = code
    model = RobustPCA(3).fit(rows)
    assert not model.support_[:40].any()
    assert outliers(model, rows).flagged[:40].all()
    truth = HebbianPCA(3).fit(rows[40:])
    assert_allclose(model.explained_variance_, truth.explained_variance_, rtol=0.1)


def test_a_column_of_times_hides_neither_the_outliers_nor_the_small_variances():
    rows = np.column_stack([1.7e12 + np.random.default_rng(1).uniform(0, 3e10, 300), X])
    model = RobustPCA(4).fit(rows)
    assert not model.support_[:60].any()
    exact = np.linalg.svd(rows[model.support_] - model.mean_, compute_uv=False)[:4] ** 2
    assert_allclose(
        model.explained_variance_ / model.explained_variance_[0], exact / exact[0], 1e-4
    )


@pytest.mark.parametrize("n", [6, 30])
@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_of_rank_two_beside_a_constant_column(n, k, dtype):
    rows = (clean(300, 3)[:, :2] @ clean(2, n, seed=1)).astype(dtype)
    rows[:, 0] = 7
    rows[0, 0], rows[1, 1] = 7.1, rows[1, 1] + 0.1
    model = RobustPCA(k).fit(rows)
    assert not model.support_[:2].any()
    assert model.support_.mean() > 0.85  # float32's rounding has heavy tails, which are cut off
    assert (model.explained_variance_[2:] < 1e-12 * model.explained_variance_[0]).all()
    found = outliers(model, rows)
    assert list(np.flatnonzero(found.q > found.q_limit)) == [0, 1]


@pytest.mark.parametrize("n_others", [0, 5])
def test_where_most_rows_are_the_same_those_are_the_support(n_others):
    rows = np.vstack([clean(n_others, 4), np.ones((40, 4))])
    model = RobustPCA(2).fit(rows)
    assert_array_equal(model.support_, np.arange(len(rows)) >= n_others)
    assert not model.explained_variance_.any()
    assert_array_equal(outliers(model, rows).flagged, ~model.support_)


@pytest.mark.parametrize(
    ("n_rows", "n", "k"), [(2, 3, 1), (2, 3, 2), (4, 9, 3), (9, 1, 1), (5, 4, 4)]
)
def test_tiny_tables(n_rows, n, k):
    model = RobustPCA(k).fit(clean(9, 9)[:n_rows, :n])
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-9)
    assert model.support_.sum() >= min(k + 1, n_rows)


def test_support_fraction_sets_how_many_outliers_it_withstands():
    rows = clean(500, 20)
    rows[:200, 5] += 60
    assert not RobustPCA(3, support_fraction=0.5).fit(rows).support_[:200].any()
    assert RobustPCA(3, support_fraction=1).fit(rows).support_.all()


def test_a_reference_with_outliers_sets_a_robust_limit():
    own, given = (outliers(MODEL, X[:3], reference=rows).q_limit for rows in (None, X))
    assert 0.95 * own < given < own  # the fit allows for its own rows' lying closer
    assert outliers(MODEL, X[:3], reference=2 * X).q_limit > 3 * outliers(MODEL, X).q_limit
    with pytest.raises(ValueError, match="takes no weights"):
        outliers(MODEL, X, sample_weight=np.arange(300))


@pytest.mark.unsanitized
def test_x_is_not_copied():
    rows = clean(20_000, 200)
    tracemalloc.start()
    RobustPCA(3).fit(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_it_is_stored_whole(tmp_path):
    save(MODEL, tmp_path / "model")
    for model in (load(tmp_path / "model"), pickle.loads(pickle.dumps(MODEL))):
        assert_array_equal(model.support_, MODEL.support_)
        for mine, theirs in zip(outliers(model, X), outliers(MODEL, X), strict=True):
            assert_array_equal(mine, theirs)


def shuffled_batches():
    rng = np.random.default_rng(0)
    return lambda: iter(np.split(rng.permutation(X), 3))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X, {"n_components": 0.9}, "n_components must be an integer"),
        (X, {"n_components": 21}, "more than n_features=20"),
        (X[:2], {"n_components": 3}, "more than n_samples=2"),
        (X, {"support_fraction": 0.4}, "support_fraction must be"),
        (X[:1], {}, "1 sample"),
        (np.where(np.arange(20) == 3, np.nan, X), {}, "NaN, first at row 0, column 3"),
        (Weighted(X, np.arange(300) % 3), {}, "takes no weights"),
        (lambda: iter([Weighted(X, np.arange(300))]), {}, "takes no weights"),
        (iter([X]), {}, "read only once"),
        (shuffled_batches(), {}, "another order"),
    ],
)
def test_a_refusal_leaves_the_model_as_it_was(rows, options, message):
    model = RobustPCA(1).fit(X[:, :4]).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(rows)
    assert model.n_features_in_ == model.components_.shape[1] == 4


@pytest.mark.unsanitized
def test_scikit_learns_checks():
    check_estimator(RobustPCA(1), on_skip=None)


def test_the_univariate_mcd_is_the_tightest_run_whatever_lies_outside():
    values = np.random.default_rng(0).exponential(size=41)
    runs = np.lib.stride_tricks.sliding_window_view(np.sort(values), 25)
    best = runs[runs.var(axis=1).argmin()]
    found = _core.column_mcds(np.r_[-1e100, values, 1e100][:, None], 25, 1)
    assert_allclose(np.ravel(found), [best.mean(), best.std(ddof=1)])


def test_concentration_ends_at_rows_that_are_nearest_to_their_own_ellipsoid():
    T = contaminated(1200, 4, 3) / 3
    log_determinant, centre, covariance, distances = _core.concentrate(
        T, 900, np.ones(4), np.eye(4)
    )
    nearest = T[np.argsort(distances)[:900]]
    assert_allclose(centre, nearest.mean(axis=0))
    assert_allclose(covariance, np.cov(nearest.T, ddof=0))
    assert_allclose(log_determinant, np.linalg.slogdet(covariance)[1])
    assert_allclose(
        distances, ((T - centre) @ np.linalg.inv(covariance) * (T - centre)).sum(axis=1)
    )
