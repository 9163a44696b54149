"""`KernelPCA` against each of scikit-learn's solvers, and past the size where those stop.

Arguments choose among the parts "race", "others" and "large".
"""

import resource
import sys
import time
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.metrics.pairwise import pairwise_kernels

from benchmarks import workloads
from benchmarks.memory import in_fresh_process, megabytes
from benchmarks.timing import print_header, print_row, race
from hebbpca.decomposition import KernelPCA

K, CAP = 20, 1e9  # the cap is on private memory, the interpreter's and its libraries' included


def patches(n_rows: int) -> Any:
    """Standardized 8 × 8 patches of photographs."""
    X = workloads.wide(n_rows, 8).astype(np.float64)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def worst_residuals(X: Any, kernel: str, models: list[Any]) -> Any:
    """Each model's worst ‖JKJv − λv‖ / λ, in float64, by scikit-learn's kernel and NumPy."""
    X = X.astype(np.float64)
    V = np.hstack([model.eigenvectors_ for model in models]).astype(np.float64)
    values = np.hstack([model.eigenvalues_ for model in models])
    W, starts = V - V.mean(axis=0), range(0, len(V), 200)
    H = np.vstack([pairwise_kernels(X[i : i + 200], X, kernel) @ W for i in starts])
    residuals = np.linalg.norm(H - H.mean(axis=0) - V * values, axis=0) / values
    return residuals.reshape(len(models), -1).max(axis=1)


def fit(kind: Any, X: Any, kernel: str, **options: Any) -> Any:
    return kind(K, kernel=kernel, random_state=0, **options).fit(X)


def race_solvers(title: str, X: Any, kernel: str = "rbf", rounds: int = 1) -> None:
    """ARPACK is asked for our residual. The randomized solver takes no tolerance."""
    theirs = partial(fit, decomposition.KernelPCA, X, kernel)
    tol = 1e-4 if X.dtype == np.float32 else 1e-8
    contenders = {
        "ours": partial(fit, KernelPCA, X, kernel),
        "arpack": partial(theirs, eigen_solver="arpack", tol=tol),
        "randomized": partial(theirs, eigen_solver="randomized"),
    }
    if kernel == "sigmoid":  # it would find the values that are largest in size
        del contenders["randomized"]
    # A virtual machine can take seconds to hand over fresh pages, and the peers need twice as many.
    results = race(contenders, rounds, prepare=lambda: np.ones(X.shape[0] ** 2, X.dtype))
    residuals = worst_residuals(X, kernel, [result.value for result in results.values()])
    for (name, result), residual in zip(results.items(), residuals, strict=True):
        ratio = result.seconds / results["ours"].seconds
        print_row([title, name, result.seconds, f"{ratio:.1f}", f"{residual:.0e}"])


def main_race() -> None:
    print_header(f"RBF, k = {K}", "data", "solver", "seconds", "÷ ours", "residual")
    race_solvers("patches, 20,000 × 64", patches(20_000), rounds=3)
    race_solvers(
        "power law, 20,000 × 64", 3 * workloads.decaying(20_000, 64, 1, np.float64), rounds=3
    )


def other_kinds() -> None:
    print_header(f"Other kinds, k = {K}", "data", "solver", "seconds", "÷ ours", "residual")
    X = patches(8_000)
    race_solvers("patches, 8,000 × 64, float32", X.astype(np.float32))
    for kernel in ("poly", "sigmoid", "cosine"):
        race_solvers(f"patches, 8,000 × 64, {kernel}", X, kernel)
    race_solvers("Gaussian, 8,000 × 64", workloads.decaying(8_000, 64, 0, np.float64))
    race_solvers("Fashion-MNIST, 8,000 × 784", workloads.tall()[:8_000])
    race_solvers("sparse, 8,000 × 20,000", workloads.zipf_counts(8_000, 20_000, 0.002))


def fit_under_cap(n_rows: int) -> list[object]:
    resource.setrlimit(resource.RLIMIT_DATA, (int(CAP), int(CAP)))
    X, start, work = patches(n_rows), time.perf_counter(), time.process_time()
    with warnings.catch_warnings(action="error"):
        model = fit(KernelPCA, X, "rbf")
    times = time.perf_counter() - start, time.process_time() - work
    return [*times, round(megabytes("VmHWM")), f"{model.residuals_.max():.0e}"]


def large() -> None:
    columns = "data", "seconds", "processor seconds", "peak, MB", "residual"
    print_header(f"Under a cap of {CAP / 1e9:g} GB", *columns)
    print_row(["patches, 100,000 × 64", *in_fresh_process(fit_under_cap, 100_000)])


if __name__ == "__main__":
    parts = {"race": main_race, "others": other_kinds, "large": large}
    for name in sys.argv[1:] or parts:
        parts[name]()
