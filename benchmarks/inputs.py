"""What it costs to hold the same rows in other ways, as a ratio to a plainer way.

An argument below 1 takes that share of the rows, for a quick look.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.decomposition import PCA

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca import HebbianPCA


def in_batches(X: Any, size: int) -> Callable[[], Iterator[Any]]:
    return lambda: (X[first : first + size] for first in range(0, len(X), size))


def cases(share: float) -> Iterator[dict[str, Any]]:
    """Each holds one matrix in several ways. The first is the yardstick."""
    for n_rows, n_cols, dtype in ((200_000, 100, np.float64), (20_000, 2_000, np.float32)):
        X = workloads.decaying(int(n_rows * share), n_cols, 1, dtype)
        columns = {f"x{j}": column.copy() for j, column in enumerate(X.T)}
        yield {
            "array by columns": np.asfortranarray(X),
            "pandas, a block a column": pd.DataFrame(columns, copy=False),
            "polars": pl.DataFrame(columns),
            "Arrow": pa.table(columns),
        }
    X = workloads.decaying(int(20_000 * share), 1_000, 1, np.float64)
    yield {"array": X} | {f"batches of {size}": in_batches(X, size) for size in (400, 4)}


def fit(X: Any) -> HebbianPCA:
    return HebbianPCA(10).fit(X)


def awkward_frames(share: float) -> Iterator[tuple[str, str, dict[str, Callable[[], Any]]]]:
    """A frame and a call, with the call on the frame and then on a yardstick."""
    X = workloads.decaying(int(100_000 * share), 40, 1, np.float64)
    table = pa.table({f"x{j}": column for j, column in enumerate(X.T)})
    table = pa.Table.from_batches(table.to_batches(10))
    runs = {"frame": partial(fit, table), "scikit-learn": partial(PCA(10).fit, table)}
    yield "Arrow, 100,000 × 40 in 10,000 chunks", "fit", runs

    X = workloads.decaying(int(5_000 * share), 2_000, 1, np.float64)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    model = HebbianPCA(10, missing="mean")
    for dtype in ("Float64", "object"):
        runs = {"frame": partial(model.fit, pd.DataFrame(X).astype(dtype))}
        yield f"{dtype} with gaps, 5,000 × 2,000", "fit", runs | {"array": partial(model.fit, X)}

    X = workloads.decaying(int(1_000 * share), 16_000, 1, np.float32).astype(np.float64)
    X[::7, ::11] = np.nan
    frame = pd.DataFrame(X).astype(dict.fromkeys(range(0, 16_000, 2), np.float32))
    model.fit(X)
    for call in (model.impute, model.score_samples):
        runs = {"frame": partial(call, frame), "array": partial(call, X)}
        yield "two dtypes, 1,000 × 16,000", call.__name__, runs


def measure_awkward_frames(share: float) -> None:
    print_header("Awkward dataframes", "frame", "call", "seconds", "yardstick", "ratio")
    for name, call, runs in awkward_frames(share):
        (_, ours), (yardstick, theirs) = race(runs).items()
        print_row([name, call, ours.seconds, yardstick, ours.seconds / theirs.seconds])


def main(share: float = 1) -> None:
    print_header("Ways to hold rows", "held as", "shape", "solver", "passes", "seconds", "ratio")
    for case in cases(share):
        results = race({name: partial(fit, X) for name, X in case.items()})
        yardstick = next(iter(results.values())).seconds
        for name, (seconds, model) in results.items():
            shape = f"{model.n_samples_} × {model.n_features_in_}"
            print_row([name, shape, model.solver_, model.n_passes_, seconds, seconds / yardstick])
    measure_awkward_frames(share)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
