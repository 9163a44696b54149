"""A small residual is not enough: the values must be the leading ones."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from hebbpca import HebbianPCA
from oracles import decaying


def one_hot(counts, dtype):
    columns = np.repeat(np.arange(len(counts)), counts)
    return scipy.sparse.csr_array(
        (np.ones(len(columns), dtype), columns, np.arange(len(columns) + 1))
    )


def with_spectrum(values):
    """Uncentred sparse rows whose scatter has these eigenvalues, on the axes."""
    return scipy.sparse.diags_array(np.sqrt(values * (len(values) - 1))).tocsr()


@pytest.mark.parametrize(
    ("solver", "k"), [("auto", 2), ("lanczos", 2), ("sanger", 2), ("oja", 1), ("hebb", 1)]
)
@pytest.mark.parametrize(
    ("n", "count", "dtype", "tol"), [(100_000, 1, "f8", 1e-2), (5_000, 200, "f4", None)]
)
def test_one_column_stands_out_of_a_flat_spectrum(solver, k, n, count, dtype, tol):
    X = one_hot(np.r_[np.full(n, count), count + 1], dtype)
    model = HebbianPCA(k, solver=solver, tol=tol).fit(X)
    assert_allclose(
        model.explained_variance_ * (X.shape[0] - 1), [count + 1, count][:k], rtol=tol or 1e-4
    )
    assert model.converged_


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("height", [3, 30, 300])
@pytest.mark.parametrize("width", [0, 1, 30])
@pytest.mark.parametrize("n", [300, 30_000])
def test_a_spike_of_a_few_tolerances_is_found(tol, height, width, n):
    values = np.r_[1 + height * tol, 1 - np.linspace(0, width * tol, n)]
    for seed in range(2):
        model = HebbianPCA(3, solver="lanczos", tol=tol, center=False, random_state=seed)
        assert_allclose(model.fit(with_spectrum(values)).explained_variance_, values[:3], rtol=tol)


def test_a_spike_below_clear_components_is_found():
    values = np.r_[50, 9, 1.002, np.ones(50_000)]
    model = HebbianPCA(4, tol=1e-4, center=False).fit(with_spectrum(values))
    assert_allclose(model.explained_variance_, values[:4], rtol=1e-4)


@pytest.mark.unsanitized
@pytest.mark.parametrize("solver", ["lanczos", "sanger"])
def test_a_start_that_passes_over_a_close_value(solver):
    values = np.r_[1.01, np.linspace(1, 0, 20_000 if solver == "sanger" else 2_000)]
    model = HebbianPCA(3, solver=solver, init=np.eye(3, len(values), 1), center=False, tol=1e-4)
    assert_allclose(model.fit(with_spectrum(values)).explained_variance_, values[:3], rtol=1e-4)


def test_running_out_before_the_search_ends_is_said():
    X = with_spectrum(np.r_[2, np.ones(100_000)])
    with pytest.warns(ConvergenceWarning, match="may not be the leading"):
        assert (
            not HebbianPCA(2, tol=1e-2, max_iter=1, center=False, solver="lanczos")
            .fit(X)
            .converged_
        )


def test_a_share_that_is_not_reached_is_not_converged():
    model = HebbianPCA(0.9, solver="sanger", tol=0, max_iter=600).fit(load_digits().data)
    assert model.explained_variance_ratio_.sum() < 0.9
    assert not model.converged_


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
def test_a_decaying_spectrum_takes_no_step_after_its_residuals_are_met(tol):
    model = HebbianPCA(10, solver="lanczos", tol=tol).fit(decaying(600, 500, 0.97))
    assert model.history_.residuals[-2].max() > tol / 2
