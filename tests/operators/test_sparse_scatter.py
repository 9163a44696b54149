"""The scatter by pairs, which wide and very sparse rows take."""

import numpy as np
import pytest
import scipy.sparse

from hebbpca._core import Frame, Precision
from hebbpca._rows.host import HostBatch


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_unsorted_repeated_and_full_columns_over_several_slabs(n_threads, weighted):
    rng, N, n = np.random.default_rng(0), 90_000, 400
    starts = np.concatenate([[0], rng.integers(0, 13, N).cumsum()])
    columns = np.where(rng.random(starts[-1]) < 0.2, 7, rng.integers(0, n, starts[-1]))
    X = scipy.sparse.csr_array((rng.standard_normal(starts[-1]) + 1, columns, starts), (N, n))
    weights = rng.integers(0, 3, N).astype(float) if weighted else None
    w = np.ones(N) if weights is None else weights
    centre, gain = X.T @ w / w.sum(), rng.uniform(1, 2, n)

    operator = HostBatch(X, weights, n_threads).operator(Frame(centre, gain, 0))
    S = operator.scatter(Precision.float64)
    squares = (X.T @ scipy.sparse.diags_array(w) @ X).toarray()
    expected = (squares - w.sum() * np.outer(centre, centre)) * np.outer(gain, gain)
    np.testing.assert_allclose(S, expected, atol=1e-12 * expected.max())
    np.testing.assert_array_equal(S, S.T)
    np.testing.assert_array_equal(S, operator.scatter(Precision.float64))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(("n_threads", "rare"), [(1, 0.005), (3, 0.005), (2, 0.02)])
def test_common_columns_beside_rare_ones_with_weights_and_empty_rows(n_threads, rare):
    rng, N, n = np.random.default_rng(0), 6000, 320
    densities = rng.permutation(np.where(np.arange(n) < 40, np.linspace(0.9, 0, n) ** 9, rare))
    dense = (rng.random((N, n)) < densities) * (rng.standard_normal((N, n)) + 1)
    dense[1000:2000], w = 0, rng.integers(0, 3, N).astype(float)
    X = scipy.sparse.csr_array(dense)
    X = scipy.sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), (N, n))
    centre, gain = w @ dense / w.sum(), rng.uniform(1, 2, n)

    S = HostBatch(X, w, n_threads).operator(Frame(centre, gain, 0)).scatter(Precision.float64)
    Z = (dense - centre) * gain * np.sqrt(w)[:, None]
    np.testing.assert_allclose(S, Z.T @ Z, atol=1e-13 * S.max())
