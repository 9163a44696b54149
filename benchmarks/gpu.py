"""A fit on a GPU against PyTorch's and CuPy's ways. It needs both, and 24 GB on the device.

`python -m benchmarks.gpu cpu 4000 500` rehearses the script on small data, without CuPy.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks import peers
from benchmarks.peers import TARGET
from benchmarks.timing import print_header, print_row, race
from hebbpca import _core
from hebbpca._gpu.array_api import DeviceBatch
from hebbpca._pca.standardization import Standardization

K, TILE_ROWS = 32, 8192


def low_rank(X: torch.Tensor, **options: Any) -> peers.Answer:
    _, singular, V = torch.pca_lowrank(X, **options)
    return V[:, :K].T, singular[:K] ** 2 / (len(X) - 1)


def covariance(X: torch.Tensor) -> peers.Answer:
    mean = X.mean(0)
    values, V = torch.linalg.eigh((X.T @ X - len(X) * torch.outer(mean, mean)) / (len(X) - 1))
    return V[:, -K:].T, values[-K:]


def cupy_eigsh(tensor: torch.Tensor) -> peers.Answer:
    import cupy
    from cupyx.scipy.sparse.linalg import LinearOperator, eigsh

    X = cupy.from_dlpack(tensor)
    mean = X.mean(0)

    def product(v: Any) -> Any:
        return X.T @ (X @ v - mean @ v) / (len(X) - 1)

    operator = LinearOperator((len(mean), len(mean)), product, dtype=X.dtype)
    values, V = eigsh(operator, K, tol=TARGET / K)  # its tolerance is absolute, and λk = 1/K
    return V.T.get(), values.get()


def residual(X: torch.Tensor, answer: peers.Answer) -> float:
    components, values = (torch.as_tensor(a, device=X.device).double() for a in answer)
    V, tiles = components.T, X.split(TILE_ROWS)
    mean = sum(tile.double().sum(0) for tile in tiles) / len(X)
    product = sum(Z.T @ (Z @ V) for Z in (tile.double() - mean for tile in tiles)) / (len(X) - 1)
    return float(((product - V * values).norm(dim=0) / values).max())


def timed(runs: dict[str, Callable[[], Any]], X: torch.Tensor) -> dict[str, Any]:
    def finish(run: Callable[[], Any]) -> Any:
        value = run()
        torch.get_device_module(X.device).synchronize()
        return value

    waited = {who: partial(finish, run) for who, run in runs.items()}
    race(waited, 1, 0)  # the libraries load their kernels
    return race(waited)


def main(device: str = "cuda", n_rows: str = "250000", n_cols: str = "16384") -> None:
    torch.manual_seed(0)
    X = torch.randn(int(n_rows), int(n_cols), device=device)
    X *= torch.arange(1, X.shape[1] + 1, device=device) ** -0.5
    runs = {
        "hebbpca": partial(peers.hebbpca, X, K),
        "torch.pca_lowrank, default": partial(low_rank, X, q=K),
        "torch.pca_lowrank, q=2k, niter=14": partial(low_rank, X, q=2 * K, niter=14),
        "covariance and torch.linalg.eigh": partial(covariance, X),
    } | ({"CuPy eigsh": partial(cupy_eigsh, X)} if X.is_cuda else {})
    results = timed(runs, X)
    name = torch.cuda.get_device_name() if X.is_cuda else device
    print_header(f"{name}, {tuple(X.shape)}, k = {K}", "contender", "seconds", "residual", "× ours")
    for who, (seconds, answer) in results.items():
        print_row(
            [who, seconds, f"{residual(X, answer):.1e}", seconds / results["hebbpca"].seconds]
        )

    source = DeviceBatch(X, None, 1)
    frame = Standardization.of(source.moments(), len(X) - 1, center=True, scale=False).frame
    one_pass = partial(source.hebbian, frame, np.ones((X.shape[1], 16)), _core.Precision.float32)
    ours, read = timed({"pass": one_pass, "read": X.sum}, X).values()
    print(f"\nOne pass of 16 columns: {ours.seconds / read.seconds:.1f}× the time to read X.")


if __name__ == "__main__":
    main(*sys.argv[1:])
