"""What scikit-learn's interface costs: each class beside our own estimator, at equal accuracy.

An argument below 1 takes that share of the rows, for a quick look.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca import HebbianPCA, StreamingPCA
from hebbpca.decomposition import PCA, IncrementalPCA, TruncatedSVD

Job = Callable[[Any], Any]


def fit(X: Any, model: Any) -> Any:
    return model.fit(X).singular_values_


def fit_and_score(X: Any, model: Any) -> Any:
    model.fit_transform(X)
    return model.singular_values_


def in_batches(X: Any, size: int, model: Any) -> Any:
    for first in range(0, len(X), size):
        model.partial_fit(X[first : first + size])
    return model.singular_values_


def cases(share: float) -> Iterator[tuple[str, Job, Callable[[], Any], Callable[[], Any]]]:
    """A title, a job, and how to make the two models that race at it."""
    wide, k = workloads.wide(int(10_000 * share)), 32
    pca, streams = (partial(PCA, k), partial(HebbianPCA, k)), (IncrementalPCA, StreamingPCA)
    svd = partial(TruncatedSVD, k), partial(HebbianPCA, k, center=False)
    yield "wide, fit_transform", partial(fit_and_score, wide), *pca
    yield "wide, fit", partial(fit, wide), *svd
    yield "wide, batches of 500", partial(in_batches, wide, 500), *(partial(s, k) for s in streams)

    tall = workloads.decaying(int(200_000 * share), 300, 1, np.float64)
    full = partial(PCA, k, svd_solver="full"), partial(HebbianPCA, k, tol=1e-12)
    yield "tall, fit_transform", partial(fit_and_score, tall), *pca
    yield "tall, fit as 'full'", partial(fit, tall), *full
    yield "tall, fit", partial(fit, tall), *(partial(s, k) for s in streams)
    few = tall[: int(20_000 * share)]
    yield "tall, single rows", partial(in_batches, few, 1), *(partial(s, k) for s in streams)

    sparse = workloads.zipf_counts(int(100_000 * share), 20_000, 0.002)
    yield "sparse, fit", partial(fit, sparse), *pca
    yield "sparse, fit_transform", partial(fit_and_score, sparse), *svd


def run(job: Job, make: Callable[[], Any]) -> Any:
    return job(make())


def main(share: float = 1) -> None:
    columns = "class, s", "estimator, s", "ratio", "singular values differ by"
    print_header("The scikit-learn classes", "class", "estimator", "job", *columns)
    for title, job, *makers in cases(share):
        results = race({type(make()).__name__: partial(run, job, make) for make in makers}, 5)
        drop_in, own = results.values()
        ratio, difference = drop_in.seconds / own.seconds, np.abs(drop_in.value / own.value - 1)
        times = drop_in.seconds, own.seconds
        print_row([*results, title, *times, f"{ratio:.2f}", f"{difference.max():.0e}"])


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
