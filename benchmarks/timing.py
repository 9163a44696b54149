"""The method that every benchmark shares."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

PAUSE = 0.3  # idle BLAS pools spin for about 0.1 s, and would slow the next contender


class Result(NamedTuple):
    seconds: float
    value: Any


def race(
    contenders: dict[str, Callable[[], Any]],
    rounds: int = 3,
    pause: float = PAUSE,
    prepare: Callable[[], Any] = lambda: None,
    slow: float = 5,
) -> dict[str, Result]:
    """Median times, with the contenders taking turns. One of over `slow` seconds runs once."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    values = {}
    for _ in range(rounds):
        for name, run in contenders.items():
            if seconds[name] and seconds[name][0] > slow:
                continue
            prepare()
            time.sleep(pause)
            start = time.perf_counter()
            values[name] = run()
            seconds[name].append(time.perf_counter() - start)
    return {name: Result(statistics.median(seconds[name]), values[name]) for name in contenders}


class Judge:
    """Measures answers in float64, with NumPy and SciPy alone."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.mean = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()

    def covariance_times(self, V: Any) -> Any:
        X, shift = self.X, self.mean @ V
        tiles = [X] if scipy.sparse.issparse(X) else np.array_split(X, 1 + X.size // 2**23)
        product = np.zeros(V.shape)
        for tile in tiles:
            tile = tile.astype(np.float64, copy=False)
            product += tile.T @ (tile @ V - shift)
        return product / (X.shape[0] - 1)

    def residual(self, components: Any, variances: Any) -> float:
        """The worst ‖Cv − λv‖ / λ."""
        V = np.asarray(components, np.float64).T
        errors = np.linalg.norm(self.covariance_times(V) - V * variances, axis=0)
        return float((errors / variances).max())

    def variance_kept(self, components: Any) -> float:
        V = np.linalg.qr(np.asarray(components, np.float64).T)[0]
        return float((V * self.covariance_times(V)).sum())


def print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(columns)
    print("|---" * len(columns) + "|")


def print_row(cells: Iterable[object]) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )
