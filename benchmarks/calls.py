"""Small calls, and each call of the drop-in classes from one row to many, beside scikit-learn's.

An argument chooses a part: `small`, or a call such as `transform`.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from timeit import repeat, timeit
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn.decomposition
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from threadpoolctl import threadpool_limits

import hebbpca.decomposition
from benchmarks.timing import PAUSE, print_header, print_row
from benchmarks.workloads import decaying, zipf_counts
from hebbpca import HebbianPCA, StreamingPCA

# columns, k, dtype
SHAPES = [(4, 2, "f8"), (30, 5, "f8"), (200, 20, "f8"), (768, 64, "f4"), (4096, 32, "f4")]
ROWS = [1, 30, 300, 3_000, 30_000]
CALLS = {
    "PCA": ["fit", "transform", "inverse_transform", "score"],
    "TruncatedSVD": ["fit", "transform", "inverse_transform"],
    "IncrementalPCA": ["fit", "partial_fit", "transform"],
    "KernelPCA": ["fit", "transform"],
}
SPARSE_JOBS = [("PCA", "transform"), ("TruncatedSVD", "fit"), ("TruncatedSVD", "transform")]
_SECONDS_A_ROUND = 0.003  # quick calls are repeated for this long
_MOST_ENTRIES = {"fit": 3e6, "partial_fit": 3e6, "score": 3e6}  # scikit-learn takes seconds beyond
_MOST_KERNEL_ROWS = {"fit": 300, "transform": 3_000}  # kernel_pca.py races more


def small_jobs() -> Iterator[tuple[str, list[Callable[[], Any]]]]:
    """Each by hebbpca's own estimator, by its drop-in class, and by scikit-learn."""
    kinds = HebbianPCA, hebbpca.decomposition.PCA, sklearn.decomposition.PCA
    for name, load, k in [
        ("iris", load_iris, 2),
        ("breast cancer", load_breast_cancer, 5),
        ("digits", load_digits, 10),
    ]:
        X = load().data
        yield f"`fit` of {name}, k = {k}", [partial(kind(k).fit, X) for kind in kinds]
    for n, k, dtype in [(30, 5, "f8"), (768, 20, "f8"), (768, 64, "f4")]:
        X = decaying(300, n, 1, dtype)
        title = f"`transform` of one row of {n} {X.dtype}, k = {k}"
        yield title, [partial(kind(k).fit(X).transform, X[:1]) for kind in kinds]


def in_turns(runs: list[Callable[[], Any]], count: int, rounds: int = 41) -> list[float]:
    """Median seconds a call. Turns are short, since a shared core's speed drifts within seconds."""
    turns = [[timeit(run, setup=run, number=count) / count for run in runs] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*turns, strict=True)]


def row_by_row(kind: Any, X: Any) -> Any:
    model = kind(10).partial_fit(X[:10])  # scikit-learn's first batch must have k rows
    for row in X[10:, None]:
        model.partial_fit(row)
    return model.components_


def measure_small() -> None:
    print_header("Small calls, µs", "call", "own estimator", "drop-in", "scikit-learn", "speed-ups")

    def report(title: str, times: Any) -> None:
        gains = ", ".join(f"{times[2] / ours:.1f}×" for ours in times[:2])
        print_row([title, *(f"{1e6 * seconds:.0f}" for seconds in times), gains])

    for title, runs in small_jobs():
        report(title, in_turns(runs, 20 if "fit" in title else 100))
    X = decaying(2010, 100, 1, np.float64)
    kinds = StreamingPCA, hebbpca.decomposition.IncrementalPCA, sklearn.decomposition.IncrementalPCA
    times = in_turns([partial(row_by_row, kind, X) for kind in kinds], 1, 3)
    report("`partial_fit` of one row of 100 float64, k = 10", np.divide(times, 2000))


def tables() -> Iterator[tuple[str, Any, int]]:
    """A title, the rows, and k."""
    for n, k, dtype in SHAPES:
        X = decaying(min(ROWS[-1], int(3e7 / n)), n, 1, dtype)
        yield f"{n} {X.dtype}", X, k
    yield "30 in pandas", pd.DataFrame(decaying(ROWS[-1], 30, 1, "f8")).rename(columns=str), 5
    yield "20,000 in CSR", zipf_counts(ROWS[-1], 20_000, 0.002), 20


def seconds_a_call(run: Callable[[], Any]) -> float:
    """The best of three rounds, after one call that finds how many fill a round, or is slow."""
    first = timeit(run, number=1)
    if first > 10 * _SECONDS_A_ROUND:
        return first
    count = 1 + int(_SECONDS_A_ROUND / first)
    return min(repeat(run, number=count, repeat=3)) / count


def times_of(kind: Any, call: str, k: int, X: Any) -> list[float]:
    """One for each of ROWS, or NaN where the call is impossible or too slow to be of interest."""
    is_kernel = kind.__name__ == "KernelPCA"
    model, times = (kind(k, kernel="rbf") if is_kernel else kind(k)).fit(X[:300]), []
    for n_rows in ROWS:
        rows = X[:n_rows]
        size = max(rows.size, rows.shape[1] ** 2) if call == "score" else rows.size
        is_too_large = n_rows > X.shape[0] or size > _MOST_ENTRIES.get(call, X.size)
        is_too_large |= is_kernel and n_rows > _MOST_KERNEL_ROWS[call]
        if is_too_large or (call == "fit" and n_rows <= k):
            times.append(np.nan)
        else:
            argument = model.transform(rows) if call == "inverse_transform" else rows
            times.append(seconds_a_call(partial(getattr(model, call), argument)))
    return times


def best_times(X: Any, k: int, jobs: list[tuple[str, str]]) -> Any:
    """Ours and scikit-learn's, by job and rows. Idle threads would slow the other's next call.

    So each runs all the jobs in one go. The best turn counts, and one has a single thread: at times
    the system leaves two threads on one core, which makes small products a hundred times slower.
    """
    turns = []
    for limit in (None, 1, None):
        for module in (hebbpca.decomposition, sklearn.decomposition):
            time.sleep(PAUSE)
            with threadpool_limits(limit):
                turns.append([times_of(getattr(module, name), call, k, X) for name, call in jobs])
    return np.min(turns[::2], axis=0), np.min(turns[1::2], axis=0)


def main(*chosen: str) -> None:
    warnings.simplefilter("ignore")  # a stream warns when it is given the same rows again and again
    if "small" in chosen or not chosen:
        measure_small()
    wanted = [
        (name, call) for name in CALLS for call in CALLS[name] if call in chosen or not chosen
    ]
    if not wanted:
        return
    print_header("Calls: speed-up by rows", "class", "call", "columns", "k", *map(str, ROWS))
    for title, X, k in tables():
        jobs = [job for job in wanted if job in SPARSE_JOBS or not scipy.sparse.issparse(X)]
        ours, theirs = best_times(X, k, jobs)
        for job, ratios in zip(jobs, theirs / ours, strict=True):
            print_row([*job, title, k, *("" if np.isnan(r) else f"{r:.1f}" for r in ratios)])


if __name__ == "__main__":
    main(*sys.argv[1:])
