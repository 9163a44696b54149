import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gap_oracles import with_gaps
from hebbpca import Weighted
from hebbpca.analysis import cross_validation
from routes import in_batches

pytestmark = pytest.mark.unsanitized


def factors(n_rows, n, rank, noise, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((n_rows, rank)) @ rng.standard_normal((rank, n))
    return signal + noise * rng.standard_normal((n_rows, n))


X = factors(60, 6, 2, 0.3)
QUICK = {"max_components": 3, "n_folds": 3}


@pytest.mark.parametrize(
    ("n_rows", "n", "share_missing"), [(500, 20, 0), (500, 20, 0.3), (40, 100, 0), (3000, 8, 0)]
)
def test_the_rank_is_found_under_unequal_noise(n_rows, n, share_missing):
    rows = with_gaps(factors(n_rows, n, 3, np.geomspace(0.1, 3, n)), share_missing)
    assert cross_validation(rows).n_components == 3


@pytest.mark.parametrize(("rank", "noise"), [(0, 1), (2, 0), (10, 0.5)])
def test_noise_alone_no_noise_and_many_factors(rank, noise):
    assert cross_validation(factors(200, 30, rank, noise), n_folds=3).n_components == rank


def test_the_errors_are_those_of_the_true_regression():
    """With correlations of ρ, a column errs by (1 − ρ)(1 + mρ)/(1 + (m − 1)ρ), given m others."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2000, 1)) + rng.standard_normal((2000, 11))
    count, errors = cross_validation(rows, max_components=2)
    assert count == 1
    assert_allclose(errors[:2], [1, 0.5 * 5 / 4.5], 0.03)


@pytest.mark.parametrize(
    "hold",
    [
        lambda X: X * np.geomspace(1e-40, 1e40, 6) + [0, 0, 0, 1e14, 0, 0],
        lambda X: np.insert(X, [0, 3], [7, np.nan], axis=1),
        lambda X: pd.DataFrame(X.astype(np.float32)),
        lambda X: in_batches(X, 25)(),
        scipy.sparse.csc_array,
        da.from_array,
    ],
)
def test_units_idle_columns_and_containers_change_nothing(hold):
    assert_allclose(
        cross_validation(hold(X), **QUICK).errors, cross_validation(X, **QUICK)[1], 0.01
    )


def test_a_column_with_one_odd_value_and_a_row_with_none():
    rows = np.column_stack([X, np.arange(60) == 7])
    rows[3] = np.nan
    before = rows.copy()
    assert cross_validation(rows, **QUICK).n_components == 2
    assert_array_equal(rows, before)


def test_a_limit_that_is_reached_is_warned_of():
    with pytest.warns(UserWarning, match="still falls at max_components=1"):
        assert len(cross_validation(X, max_components=1).errors) == 2


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (X[:, :1], {}, "two columns that vary"),
        (X[:3], {}, r"5 values or more.*\(3, 6\)"),
        (X[:0], {}, r"0 sample|\(0, 6\)"),
        (np.ones((9, 4)), {}, "two columns that vary"),
        (np.where(X[4, 2] == X, np.inf, X), {}, "row 4, column 2"),
        (Weighted(X, np.ones(60)), {}, "no weights"),
        (X, {"n_folds": 1}, "n_folds"),
        (X, {"max_components": 0}, "max_components"),
    ],
)
def test_bad_input_is_refused_by_its_cause(rows, options, cause):
    with pytest.raises(ValueError, match=cause):
        cross_validation(rows, **options)


def test_a_table_too_large_to_make_dense_is_refused():
    with pytest.raises(MemoryError, match="sample of its rows"):
        cross_validation(scipy.sparse.eye_array(300_000, format="csr"))
