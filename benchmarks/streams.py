"""One pass in batches of 1,000 rows, and in small ones, against IncrementalPCA."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import IncrementalPCA

from benchmarks import workloads
from benchmarks.timing import Judge, print_header, print_row, race
from hebbpca import HebbianPCA, StreamingPCA, decomposition

ESTIMATORS = {"ours": StreamingPCA, "theirs": IncrementalPCA}


def one_pass(estimator: Any, k: int, batches: list[Any]) -> Any:
    model = estimator(k)
    for batch in batches:
        model.partial_fit(batch)
    return model.components_


def read_after_each(estimator: Any, k: int, batches: list[Any]) -> Any:
    model = estimator(k)
    return [model.partial_fit(batch).explained_variance_ for batch in batches]


def main() -> None:
    columns = "hebbpca, s", "IncrementalPCA, s", "speed-up", "hebbpca misses", "it misses"
    print_header("One pass", "data", "rows", *columns)
    for name in ("wide", "tall"):
        load, k = workloads.MAIN[name]
        X = load()
        judge, best = Judge(X), HebbianPCA(k, tol=1e-7).fit(X)
        most = judge.variance_kept(best.components_)
        shuffled = np.random.default_rng(0).permutation(len(X))
        for how, order in {
            "shuffled": shuffled,
            "sorted": best.transform(X)[:, 0].argsort(),
        }.items():
            batches = np.split(X[order], len(X) // 1000)
            runs = {who: partial(one_pass, each, k, batches) for who, each in ESTIMATORS.items()}
            ours, theirs = race(runs).values()
            missed = [f"{1 - judge.variance_kept(r.value) / most:.1e}" for r in (ours, theirs)]
            speed_up = f"{theirs.seconds / ours.seconds:.0f}×"
            print_row([name, how, ours.seconds, theirs.seconds, speed_up, *missed])

    print_header("Small batches of 256 columns, k = 8", "rows", *columns[:3])
    X = workloads.decaying(4096, 256, 1, np.float64)
    for size in (1, 8, 64, 512):
        batches = [X[:8], *np.split(X[8:], range(size, len(X) - 8, size))]
        runs = {who: partial(one_pass, each, 8, batches) for who, each in ESTIMATORS.items()}
        ours, theirs = (result.seconds for result in race(runs).values())
        print_row([str(size), ours, theirs, f"{theirs / ours:.1f}×"])

    batches = np.split(workloads.decaying(4000, 3000, 1, np.float64), 8)
    classes = {"ours": decomposition.IncrementalPCA, "theirs": IncrementalPCA}
    runs = {who: partial(read_after_each, each, 200, batches) for who, each in classes.items()}
    ours, theirs = (result.seconds for result in race(runs).values())
    print(f"\nRead after each batch (n = 3,000, k = 200): {ours:.2f} s and {theirs:.2f} s.")


if __name__ == "__main__":
    main()
