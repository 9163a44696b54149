"""Tridiagonal matrices that are known to be hard for divide and conquer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hebbpca.linalg import eigh
from oracles import gaussian

N = 231  # past the size where small matrices have a solver of their own
ROWS, NOISE = np.arange(N), gaussian(2, N)
MATRICES = {
    "random": (NOISE[0], NOISE[1]),
    "second differences": (np.full(N, 2), np.full(N, -1)),
    "Wilkinson's": (np.abs(ROWS - N // 2), np.ones(N)),
    "Wilkinson's, glued": (np.abs(ROWS % 21 - 10), np.where(ROWS % 21 == 20, 1e-8, 1)),
    "Clement's": (np.zeros(N), np.sqrt((ROWS + 1) * (N - 1 - ROWS))),
    "diagonal, with copies": (ROWS % 3, np.zeros(N)),
    "one cluster": (1 + 1e-14 * NOISE[0], 1e-14 * NOISE[1]),
    "weakly coupled": (ROWS, 10.0 ** (-ROWS % 17 - 16)),
    "falling": (0.5**ROWS, 0.5**ROWS * NOISE[1]),
    "rising": (0.8 ** ROWS[::-1], 0.8 ** ROWS[::-1] * NOISE[1]),
}


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize(("k", "n_threads"), [(N, 1), (N // 3, 7)])
@pytest.mark.usefixtures("isa")
def test_the_pairs_are_right_to_rounding(name, k, n_threads):
    diagonal, beside = MATRICES[name]
    T = np.diag(diagonal) + np.diag(beside[:-1], 1) + np.diag(beside[:-1], -1)
    truth = np.linalg.eigvalsh(T)[::-1]
    rounding = 2e-14 * np.linalg.norm(truth)
    values, V = eigh(T, k, n_threads=n_threads)
    assert_allclose(values, truth[:k], rtol=0, atol=rounding)
    assert_allclose(T @ V, V * values, rtol=0, atol=rounding)
    assert_allclose(V.T @ V, np.eye(k), rtol=0, atol=1e-14)
