"""Fits on a GPU beside PyTorch's and CuPy's, at a residual of 1e-4. It needs 60 GB on the device.

python -m benchmarks.gpu [wide activations embeddings sparse stream]
python -m benchmarks.gpu --device cpu --shrink 20     # a rehearsal, without CuPy
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from benchmarks import gpu_peers, workloads
from benchmarks.peers import TARGET, Answer
from benchmarks.timing import Result, print_header, print_row, race
from hebbpca import HebbianPCA, StreamingPCA

TILE_ROWS = 8192
BATCH_ROWS = 2048


def rotated(n_rows: int, n: int, decay: float, device: str) -> torch.Tensor:
    """Gaussian rows about a mean of 0.1, whose j-th eigenvalue is near j^−decay."""
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(n, n, device=device)).Q
    mixing *= torch.arange(1, n + 1, device=device)[:, None] ** (-decay / 2)
    X = torch.empty(n_rows, n, device=device)
    for tile in X.split(TILE_ROWS):
        torch.matmul(torch.randn_like(tile), mixing, out=tile)
    return X.add_(0.1)


def workload(name: str, device: str, shrink: int) -> tuple[torch.Tensor, int]:
    """The rows, and the number of components asked of them."""
    if name == "wide":
        patches = workloads.wide(30_000 // shrink, round(96 / shrink**0.5))
        return torch.from_numpy(patches).to(device), 32
    if name == "sparse":
        X = workloads.zipf_counts(200_000 // shrink, 50_000 // shrink, 4e-4 * shrink).astype("f4")
        parts = (torch.from_numpy(part) for part in (X.indptr, X.indices, X.data))
        return torch.sparse_csr_tensor(*parts, X.shape, device=device, check_invariants=True), 50
    n_rows, n, decay, k = {
        "activations": (250_000, 16_384, 1, 32),
        "embeddings": (4_000_000, 1024, 0.5, 64),
        "stream": (200_000, 4096, 1, 32),
    }[name]
    return rotated(n_rows // shrink**2, max(n // shrink, 4 * k), decay, device), k


def residual(X: torch.Tensor, answer: Answer) -> float:
    """The worst ‖Cv − λv‖ / λ, in float64."""
    components, values = (torch.as_tensor(a, device=X.device).double() for a in answer)
    V = components.T
    if X.is_sparse_csr:
        X = X.double()
        outputs = X @ V
        product = X.t() @ (outputs - outputs.mean(0))
    else:
        tiles = X.split(TILE_ROWS)
        mean = sum(tile.double().sum(0) for tile in tiles) / len(X)
        product = sum(Z.T @ (Z @ V) for Z in (tile.double() - mean for tile in tiles))
    return float(((product / (len(X) - 1) - V * values).norm(dim=0) / values).max())


def timed(runs: dict[str, Callable[[], Any]], X: torch.Tensor) -> dict[str, Result]:
    def finish(run: Callable[[], Any]) -> Any:
        value = run()
        torch.get_device_module(X.device).synchronize()
        return value

    waited = {who: partial(finish, run) for who, run in runs.items()}
    race(waited, rounds=1, pause=0)  # the libraries compile or load their kernels
    return race(waited, rounds=5, pause=0)  # a GPU that idles lowers its clock


def extra_gigabytes(run: Callable[[], Any]) -> float:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return (torch.cuda.max_memory_allocated() - before) / 1e9


def streamed(X: torch.Tensor, k: int) -> StreamingPCA:
    model = StreamingPCA(k)
    for batch in X.split(BATCH_ROWS):
        model.partial_fit(batch)
    return model


def ladders(name: str, X: torch.Tensor, k: int, last_value: float) -> list[gpu_peers.Ladder]:
    if name == "stream":
        return [gpu_peers.running_covariance(X.split(BATCH_ROWS), k)]
    # PyTorch's `pca_lowrank` refuses CSR, and makes a dense matrix of means for COO.
    found = [] if name == "sparse" else [gpu_peers.low_rank(X, k), gpu_peers.covariance(X, k)]
    return [*found, gpu_peers.cupy_eigsh(X, k, last_value)] if X.is_cuda else found


def compare(name: str, X: torch.Tensor, k: int) -> None:
    fit = partial(streamed, X, k) if name == "stream" else lambda: HebbianPCA(k).fit(X)

    def ours() -> Answer:
        model = fit()
        return model.components_, model.explained_variance_

    model, runs = fit(), {"hebbpca": ours}
    for ladder in ladders(name, X, k, float(model.explained_variance_[-1])):
        reaching = (who for who, run in ladder.items() if residual(X, run()) <= TARGET)
        who = next(reaching, list(ladder)[-1])
        runs[who] = ladder[who]
    results = timed(runs, X)

    card = torch.cuda.get_device_name(X.device) if X.is_cuda else X.device
    title = f"{name}, {len(X):,} × {X.shape[1]:,}, k = {k}, on {card}"
    print_header(title, "contender", "seconds", "residual", "× ours")
    our_seconds = results["hebbpca"].seconds
    for who, (seconds, answer) in results.items():
        print_row([who, seconds, f"{residual(X, answer):.1e}", seconds / our_seconds])

    values = X.values() if X.is_sparse_csr else X
    read, transform = timed({"read": values.sum, "": partial(model.transform, X)}, X).values()
    how = "" if name == "stream" else f" ({model.solver_}, {model.n_passes_} passes)"
    print(
        f"\nOne read takes {read.seconds:.2g} s. The fit{how} takes "
        f"{our_seconds / read.seconds:.1f} reads, and transform "
        f"{transform.seconds / read.seconds:.1f}."
    )
    if X.is_cuda:
        print(f"The fit takes {extra_gigabytes(ours):.2f} GB beyond the input.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["wide", "activations", "embeddings", "sparse", "stream"]
    parser.add_argument("names", nargs="*", default=names)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shrink", type=int, default=1)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse .* tensor support is in beta")
    for name in options.names:
        compare(name, *workload(name, options.device, options.shrink))
        if options.device != "cpu":
            torch.cuda.empty_cache()  # CuPy has its own pool


if __name__ == "__main__":
    main()
