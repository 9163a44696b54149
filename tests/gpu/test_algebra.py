"""The block algebra on a device, under the one Lanczos."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA
from hebbpca._gpu import costs
from hebbpca._gpu.algebra import DeviceAlgebra
from hebbpca._gpu.libraries import device_of
from hebbpca._rows.opening import to_host
from oracles import assert_matches, assert_orthonormal, gaussian, reference


@pytest.fixture
def factor(as_tensor):
    def of(W, V):
        Q = as_tensor(np.zeros_like(W))
        found = DeviceAlgebra(device_of(Q), len(W), None).factor(as_tensor(W), as_tensor(V), Q)
        return found, to_host(Q)

    return of


V = np.linalg.qr(gaussian(50, 6))[0]


def test_factors_of_a_graded_block_that_lies_almost_in_the_basis(factor):
    W = 1e6 * V[:, :4] + gaussian(50, 4, 1) * np.logspace(0, -5, 4) @ gaussian(4, 4, 2)
    (C, B), Q = factor(W, V)
    assert_orthonormal(np.hstack([V, Q]).T, 1e-14)
    assert_allclose(V @ C + Q @ B, W, atol=1e-9)


@pytest.mark.parametrize("last", [0, np.nan])
def test_a_block_with_no_factors_is_declined(factor, last):
    found, Q = factor(gaussian(50, 3, 1) * [1, 1, last], V)
    assert found is None
    assert not Q.any()


def test_restarts_and_ritz_pairs_on_the_device(as_tensor, monkeypatch):
    sides, eigenpairs = [], DeviceAlgebra.eigenpairs
    monkeypatch.setattr(costs, "EIGEN_SECONDS_PER_ROW", 0)
    monkeypatch.setattr(costs, "FLOAT64_FLOPS", 1)  # narrow blocks, which fill the basis
    monkeypatch.setattr(
        DeviceAlgebra, "eigenpairs", lambda a, T: sides.append(len(T)) or eigenpairs(a, T)
    )
    X = gaussian(350, 300)
    assert_matches(HebbianPCA(2, solver="lanczos").fit(as_tensor(X)), reference(X), 1e-6)
    assert (np.diff(sides) < 0).any()
