import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_wine

from hebbpca import HebbianPCA, RobustPCA, StreamingPCA, Weighted
from hebbpca.analysis import outliers
from hebbpca.decomposition import PCA, IncrementalPCA, TruncatedSVD
from routes import CONTAINERS, in_batches

ESTIMATORS = [HebbianPCA, StreamingPCA]
MIXING = np.random.default_rng(0).standard_normal((3, 10))
UNITS = np.geomspace(0.1, 10, 10)


def gaussian(n_rows, seed):
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((n_rows, 3)) @ MIXING
    return (signal + 0.3 * rng.standard_normal((n_rows, 10))) * UNITS + 5


TRAIN, NEW = gaussian(60, 1), gaussian(40, 2)


def by_the_book(k, center=True, scale=False, level=0.99):
    """(T², Q, their limits) of NEW, from an SVD of TRAIN."""
    N = len(TRAIN)
    mean, deviation = TRAIN.mean(axis=0) * center, TRAIN.std(axis=0, ddof=1) if scale else 1
    _, singular, Vt = np.linalg.svd((TRAIN - mean) / deviation, full_matrices=False)
    new, train = ((rows - mean) / deviation @ Vt.T for rows in (NEW, TRAIN))
    reference = (train[:, k:] ** 2).sum(axis=1)
    m, v = reference.mean(), reference.var(ddof=1)
    return (
        (new[:, :k] ** 2 / singular[:k] ** 2).sum(axis=1) * (N - 1),
        (new[:, k:] ** 2).sum(axis=1),
        k * (N**2 - 1) / (N * (N - k)) * stats.f.ppf(level, k, N - k),
        stats.gamma.ppf(level, m * m / v, scale=v / m),  # the gamma with that mean and variance
    )


def assert_same(found, expected, rtol=1e-6):
    for mine, theirs in zip(found[:4], expected[:4], strict=True):
        assert_allclose(mine, theirs, rtol=rtol)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}], ids=str)
@pytest.mark.parametrize("whiten", [False, True])
def test_against_an_svd(estimator, options, whiten):
    model = estimator(3, whiten=whiten, **options).fit(TRAIN)
    found = outliers(model, NEW, reference=TRAIN, level=0.8)
    t2, q, t2_limit, q_limit = expected = by_the_book(3, level=0.8, **options)
    assert_same(found, expected)
    assert_array_equal(found.flagged, (t2 > t2_limit) | (q > q_limit))
    assert model.whiten is whiten


def test_a_model_that_clips_measures_the_clipped_rows():
    mean, deviation = TRAIN.mean(axis=0), TRAIN.std(axis=0, ddof=1)
    train, new = (((rows - mean) / deviation).clip(-1.5, 1.5) for rows in (TRAIN, NEW))
    assert_same(
        outliers(HebbianPCA(3, scale=True, clip=1.5).fit(TRAIN), NEW, reference=TRAIN),
        outliers(HebbianPCA(3).fit(train), new, reference=train),
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("scale", [False, True])
def test_each_limit_flags_one_fresh_gaussian_row_in_a_hundred(estimator, scale):
    train = gaussian(5000, 3)
    # Q's limit matches two moments, so it is close, not exact, where the residuals differ in size.
    found = outliers(estimator(3, scale=scale).fit(train), gaussian(50_000, 4), reference=train)
    assert 0.008 < np.mean(found.t2 > found.t2_limit) < 0.012
    assert 0.007 < np.mean(found.q > found.q_limit) < 0.015


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("model", "n_rows"),
    [(HebbianPCA(3), 12), (StreamingPCA(3, half_life=10), 150)],
    ids=["few rows", "half-life"],
)
def test_the_limit_of_t2_allows_for_a_small_sample(model, n_rows):
    rng, shares = np.random.default_rng(0), []
    for _ in range(400):
        model.fit(rng.standard_normal((n_rows, 3)))
        found = outliers(model, rng.standard_normal((500, 3)))
        shares.append(found.flagged.mean())
    assert 0.007 < np.mean(shares) < 0.013


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_weights_count_rows(estimator):
    weights = np.arange(len(TRAIN)) % 4
    repeated = np.repeat(TRAIN, weights, axis=0)
    model = estimator(3, scale=True).fit(TRAIN, sample_weight=weights)
    assert_same(
        outliers(model, NEW, reference=TRAIN, sample_weight=weights),
        outliers(estimator(3, scale=True).fit(repeated), NEW, reference=repeated),
    )


def test_a_weighted_table_gives_its_weights_and_its_index():
    weights, table = np.arange(len(TRAIN)) % 4, pd.DataFrame(TRAIN, np.arange(len(TRAIN)) + 100)
    model = HebbianPCA(3).fit(Weighted(table, weights))
    found = outliers(model, Weighted(table, weights))
    assert_same(found, outliers(model, TRAIN, sample_weight=weights))
    assert found.q.index.equals(table.index)
    assert outliers(model, NEW, reference=Weighted(table, weights)).q_limit == found.q_limit


def reshuffled_each_pass(X):
    orders = iter([X, X[::-1]])
    return lambda: iter([next(orders)])


def in_one_buffer(X):
    buffer = np.empty((10, X.shape[1]))
    for part in np.split(X, len(X) // 10):
        buffer[:] = part
        yield buffer


HOLDERS = CONTAINERS | {
    "list": np.ndarray.tolist,
    "generator": lambda X: iter([X[:0], X[:7], X[7:]]),
    "reshuffled": reshuffled_each_pass,
    "one buffer": in_one_buffer,
    "dask table": lambda X: dd.from_pandas(pd.DataFrame(X), npartitions=2),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_input(hold):
    model = HebbianPCA(3, scale=True).fit(TRAIN).set_output(transform="pandas")
    assert_same(outliers(model, hold(NEW), reference=hold(TRAIN)), by_the_book(3, scale=True))


def test_a_table_keeps_its_index():
    table = pd.DataFrame(NEW, [f"lot {i}" for i in range(40)], list("abcdefghij"))
    model = HebbianPCA(3).fit(table)
    for X in (table, in_batches(table, 15)):
        found = outliers(model, X)
        for column in (found.t2, found.q, found.flagged):
            assert list(column.index) == list(table.index)


def test_with_every_component_t2_is_the_mahalanobis_distance():
    found = outliers(HebbianPCA().fit(TRAIN), NEW)
    offsets = NEW - TRAIN.mean(axis=0)
    assert_allclose(found.t2, (offsets @ np.linalg.inv(np.cov(TRAIN.T)) * offsets).sum(axis=1))
    assert (found.q.max(), found.q_limit) == (0, 0)
    assert_array_equal(found.flagged, found.t2 > found.t2_limit)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("k", [3, 5, 10])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_on_data_of_rank_three_q_flags_a_broken_tie_and_no_rounding(estimator, k, dtype):
    rows = (np.random.default_rng(0).standard_normal((1000, 3)) @ MIXING).astype(dtype)
    model, new = estimator(k, whiten=True).fit(rows), rows.copy()
    new[17, 4] += 0.01
    found = outliers(model, new, reference=rows)
    assert list(np.flatnonzero(found.q > found.q_limit)) == [17]
    assert_allclose(found.t2_limit, outliers(estimator(3).fit(rows), rows).t2_limit)


def test_a_model_of_constant_rows_flags_any_other():
    rows = np.ones((5, 3))
    found = outliers(HebbianPCA(2).fit(rows), [[1, 1, 1], [1, 2, 1]], reference=rows)
    assert list(found.flagged) == [False, True]


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_extreme_units(size):
    t2, q, t2_limit, q_limit = by_the_book(3)
    found = outliers(HebbianPCA(3).fit(size * TRAIN), size * NEW, reference=size * TRAIN)
    assert_same(found, (t2, q * size**2, t2_limit, q_limit * size**2))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (NEW, {"level": 99}, r"level must be a number in \(0, 1\)"),
        (NEW[:1], {}, "more than one reference row"),
        (NEW[:0], {}, "0 samples"),
        (lambda: iter([]), {}, "0 samples"),
        (NEW[:, :4], {}, "4 features"),
        (lambda: iter([NEW, NEW * np.nan]), {}, "starts at row 40: X contains NaN"),
        (NEW, {"reference": TRAIN, "sample_weight": np.ones(40)}, "each of the 60 rows"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        outliers(HebbianPCA(3).fit(TRAIN), X, **options)


def test_too_little_weight_has_no_limit():
    with pytest.raises(ValueError, match="more rows than components"):
        outliers(HebbianPCA(3).fit(TRAIN, sample_weight=np.full(60, 0.05)), NEW)


FITS = {
    "plain": HebbianPCA(3),
    "scaled, whitened and clipped": HebbianPCA(3, scale=True, whiten=True, clip=2),
    "every component": HebbianPCA(),
    "stream": StreamingPCA(3),
    "block stream": StreamingPCA(3, solver="block"),
    "PCA": PCA(3),
    "IncrementalPCA": IncrementalPCA(3, batch_size=20),
}


@pytest.mark.parametrize("model", FITS.values(), ids=FITS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fitted_rows_have_the_beta_limit_in_any_order(model, dtype):
    rows = (TRAIN + 1000).astype(dtype)
    N, k = len(rows), model.fit(rows).n_components_
    expected = (N - 1) ** 2 / N * stats.beta.ppf(0.99, k / 2, (N - k - 1) / 2)
    assert_allclose(outliers(model, rows[::-1]).t2_limit, expected)
    assert_allclose(outliers(model, rows, reference=NEW + 1000).t2_limit, expected)


def test_a_wild_value_among_twenty_wines_is_flagged():
    wines = load_wine().data[:20]
    wines[3, 4] *= 100
    found = outliers(HebbianPCA(3).fit(wines), wines)
    assert_allclose([found.t2[3], found.t2_limit], [18.05, 8.99], atol=0.005)
    assert found.flagged[3]


@pytest.mark.unsanitized
@pytest.mark.parametrize("model", [HebbianPCA(3), HebbianPCA(3, center=False), TruncatedSVD(3)])
def test_the_limit_of_t2_flags_its_share_of_a_small_samples_own_rows(model):
    samples = np.random.default_rng(0).standard_normal((200, 12, 3))
    shares = [outliers(model.fit(X), X, level=0.9).flagged.mean() for X in samples]
    assert 0.085 < np.mean(shares) < 0.115


def test_rows_that_each_have_a_component_to_themselves_are_not_flagged():
    assert not outliers(HebbianPCA(3).fit(TRAIN[:4]), TRAIN[:4]).flagged.any()


def off_the_components(rows):
    V = HebbianPCA(3).fit(TRAIN).components_
    return rows - rows @ V.T @ V


@pytest.mark.parametrize(
    "X",
    [
        NEW + 5 * UNITS,
        gaussian(60, 3),
        2 * TRAIN - TRAIN.mean(axis=0),
        TRAIN + off_the_components(UNITS),
    ],
    ids=["faulty", "as many", "the same mean", "the same scores"],
)
def test_other_rows_are_warned_of_unless_they_have_a_reference(X):
    model = HebbianPCA(3).fit(TRAIN)
    with pytest.warns(UserWarning, match="not the data of the fit.*reference="):
        alone = outliers(model, X)
    assert alone.t2_limit == outliers(model, X, reference=TRAIN).t2_limit
    assert_allclose(alone.t2_limit, by_the_book(3)[2])


def twenty_columns(n_rows, seed, noise=0.5):
    mixing, rng = np.random.default_rng(0).standard_normal((3, 20)), np.random.default_rng(seed)
    return rng.standard_normal((n_rows, 3)) @ mixing + noise * rng.standard_normal((n_rows, 20))


def with_gaps(X, kind):
    rng, columns = np.random.default_rng(5), np.arange(X.shape[1])
    is_gap = {
        "none": False,
        "block": (rng.random((len(X), 1)) < 0.9) & (columns >= 10),
        "scattered": rng.random(X.shape) < 0.4,
    }
    return np.where(is_gap[kind], np.nan, X)


@pytest.mark.parametrize("noise", [0.5, np.geomspace(0.2, 1.5, 20)], ids=["equal", "unequal"])
@pytest.mark.parametrize("in_reference", ["none", "block", "scattered"])
def test_the_limit_of_q_follows_each_rows_observed_entries(noise, in_reference):
    train = with_gaps(twenty_columns(3000, 1, noise), in_reference)
    model = HebbianPCA(3, missing="model", tol=1e-4).fit(train)
    for kind in ("none", "block", "scattered"):
        new = with_gaps(twenty_columns(4000, 2, noise), kind)
        found = outliers(model, new, reference=train)
        assert 0.004 < np.mean(found.q > found.q_limit) < 0.022
        assert 0.01 < found.flagged.mean() < 0.033
    assert 0.01 < outliers(model, train).flagged.mean() < 0.033


@pytest.mark.parametrize("missing", ["mean", "model"])
def test_a_fault_in_a_row_with_few_values_is_seen(missing):
    train, new = twenty_columns(500, 1), twenty_columns(3, 2)
    new[0, 6:], new[1, 3:], new[2] = np.nan, np.nan, np.nan
    model = HebbianPCA(3, missing=missing).fit(train)
    assert not outliers(model, new, reference=train).flagged.any()
    new[0, :6] += 3 * np.linalg.svd(model.components_[:, :6])[2][-1]
    found = outliers(model, new, reference=train)
    assert found.q[0] > found.q_limit
    assert list(found.q[1:]) == [0, 0]  # three values or fewer leave no residual


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_gaps_in_every_input(hold):
    train, new = with_gaps(TRAIN, "scattered"), with_gaps(NEW, "scattered")
    model = HebbianPCA(2, missing="mean", scale=True).fit(train)
    expected = outliers(model, new, reference=train)
    assert_same(outliers(model, hold(new), reference=hold(train)), expected)


def test_weights_count_rows_with_gaps():
    train, weights = with_gaps(TRAIN, "scattered"), np.arange(len(TRAIN)) % 4
    model = HebbianPCA(2, missing="mean").fit(train)
    assert_same(
        outliers(model, train[:9], reference=in_batches(train, 7), sample_weight=weights),
        outliers(model, train[:9], reference=np.repeat(train, weights, axis=0)),
    )


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [3, 10])
def test_taking_gaps_changes_nothing_for_complete_rows(hold, k):
    found = outliers(HebbianPCA(k, missing="mean").fit(TRAIN), hold(NEW), reference=hold(TRAIN))
    assert_same(found, outliers(HebbianPCA(k).fit(TRAIN), NEW, reference=TRAIN))


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_gaps_in_extreme_units_beside_a_constant_column(size):
    train = with_gaps(np.column_stack([TRAIN, np.ones(60)]), "scattered")
    t2, q, t2_limit, q_limit, _ = outliers(HebbianPCA(2, missing="mean").fit(train), train)
    found = outliers(HebbianPCA(2, missing="mean").fit(size * train), size * train)
    assert_same(found, (t2, q * size**2, t2_limit, q_limit * size**2))


@pytest.mark.parametrize("estimator", [*ESTIMATORS, RobustPCA])
def test_a_column_of_times_does_not_hide_a_fault_in_the_others(estimator):
    rng = np.random.default_rng(0)
    rows = np.column_stack([1.7e12 + rng.uniform(0, 3e10, 500), twenty_columns(500, 1)])
    new = rows.copy()
    new[17, 4] += 6
    found = outliers(estimator(4).fit(rows), new, reference=rows)
    assert found.q[17] > found.q_limit
    assert found.flagged.mean() < 0.04
