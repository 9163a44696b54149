"""PyTorch's and CuPy's ways to find k components of rows on a GPU.

A peer with a setting comes as a ladder of runs, the cheapest first. The first to reach the target
is the one that is timed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from benchmarks.peers import TARGET, Answer

Ladder = dict[str, Callable[[], Answer]]


def low_rank(X: torch.Tensor, k: int) -> Ladder:
    def run(niter: int) -> Answer:
        _, singular, V = torch.pca_lowrank(X, q=2 * k, niter=niter)
        return V[:, :k].T, singular[:k] ** 2 / (len(X) - 1)

    steps = (4, 6, 8, 10, 12, 14, 17, 20, 25, 32, 48)
    return {f"torch.pca_lowrank, q=2k, niter={niter}": partial(run, niter) for niter in steps}


def covariance(X: torch.Tensor, k: int) -> Ladder:
    def run() -> Answer:
        Z = X - X.mean(0)
        return _leading(Z.T @ Z / (len(X) - 1), k)

    return {"centre, Z.T @ Z, torch.linalg.eigh": run}


def running_covariance(batches: tuple[torch.Tensor, ...], k: int) -> Ladder:
    def run() -> Answer:
        origin, n_rows = batches[0].mean(0), sum(map(len, batches))
        sums, scatter = torch.zeros_like(origin), origin.new_zeros(len(origin), len(origin))
        for batch in batches:
            Z = batch - origin
            sums += Z.sum(0)
            scatter.addmm_(Z.T, Z)
        return _leading(scatter.addr_(sums, sums, alpha=-1 / n_rows) / (n_rows - 1), k)

    return {"a running Z.T @ Z, torch.linalg.eigh": run}


def cupy_eigsh(tensor: torch.Tensor, k: int, last_value: float) -> Ladder:
    """Lanczos on the implicit covariance. A sparse matrix is transposed once in each run."""
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import LinearOperator, eigsh

    n_rows, n = tensor.shape
    if tensor.is_sparse_csr:
        parts = tensor.values(), tensor.col_indices(), tensor.crow_indices()
        X = csr_matrix(tuple(map(cupy.from_dlpack, parts)), shape=(n_rows, n))
    else:
        X = cupy.from_dlpack(tensor)

    def run(tol: float) -> Answer:
        transposed = X.T.tocsr() if tensor.is_sparse_csr else X.T
        mean = transposed @ cupy.full(n_rows, 1 / n_rows, X.dtype)

        def product(v: Any) -> Any:
            return transposed @ (X @ v - mean @ v) / (n_rows - 1)

        values, V = eigsh(LinearOperator((n, n), product, dtype=X.dtype), k, tol=tol, which="LA")
        return V.T.get(), values.get()

    # Its tolerance is absolute in some releases, and relative in others.
    tolerances = sorted({TARGET, TARGET / 10, TARGET * last_value}, reverse=True)
    return {f"CuPy eigsh, tol={tol:.0e}": partial(run, tol) for tol in tolerances}


def _leading(C: torch.Tensor, k: int) -> Answer:
    values, V = torch.linalg.eigh(C)
    return V[:, -k:].T, values[-k:]
