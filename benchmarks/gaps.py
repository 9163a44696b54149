"""Rows of tall with a fifth of their entries removed: the peers, mean filling, and more rows.

`python -m benchmarks.gaps 1000` takes that many rows in place of 10,000.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA

from benchmarks import workloads
from benchmarks.memory import extra_peak, in_fresh_process
from benchmarks.timing import print_header, print_row, race
from hebbpca import HebbianPCA

K, TOL, SHARE_MISSING = 20, 1e-4, 0.2
PPCA_ITERATIONS = 10  # its default; it has no tolerance

# The variances, and a function that gives the filled rows, which is not timed
Answer = tuple[Any, Callable[[], Any]]


def with_gaps(X: Any) -> Any:
    return np.where(np.random.default_rng(0).random(X.shape) < SHARE_MISSING, np.nan, X)


def fit(X: Any, missing: str, **options: Any) -> HebbianPCA:
    return HebbianPCA(K, missing=missing, **{"tol": TOL} | options).fit(X)


def ours(X: Any, missing: str, **options: Any) -> Answer:
    model = fit(X, missing, **options)
    return model.explained_variance_, lambda: model.impute(X)


def ours_with_fills(X: Any) -> Answer:
    variances, fill = ours(X, "model")
    filled = fill()
    return variances, lambda: filled


def statsmodels(X: Any, method: str) -> Answer:
    pca = StatsmodelsPCA(X, K, standardize=False, missing="fill-em", tol_em=TOL, method=method)
    return pca.eigenvals[:K] / (len(X) - 1), lambda: pca.projection


def ppca(X: Any) -> Answer:
    import ppca_rs

    rows = ppca_rs.Dataset(X)
    model = ppca_rs.PPCATrainer(rows).train(state_size=K, n_iters=PPCA_ITERATIONS, quiet=True)
    signal = np.linalg.svd(model.transform, compute_uv=False) ** 2
    return signal + model.isotropic_noise**2, lambda: model.extrapolate(rows).numpy()


def against_the_peers(complete: Any) -> None:
    X, truth = with_gaps(complete), HebbianPCA(K).fit(complete).explained_variance_
    results = race(
        {
            '"model"': partial(ours, X, "model"),
            '"model", and impute': partial(ours_with_fills, X),
            '"model", tol=1e-8': partial(ours, X, "model", tol=None),
            f'"model", gap_rank={2 * K + 10}': partial(ours, X, "model", gap_rank=2 * K + 10),
            '"mean"': partial(ours, X, "mean"),
        }
    )
    peers = {
        "statsmodels fill-em": partial(statsmodels, X, "svd"),
        'statsmodels fill-em, method="eig"': partial(statsmodels, X, "eig"),
    }
    if find_spec("ppca_rs"):
        peers[f"ppca-rs, {PPCA_ITERATIONS} iterations"] = partial(ppca, X)
    results |= race(peers, rounds=1)

    columns = "seconds", '÷ "model"', "worst error of a variance", "RMS error of the fills"
    print_header(f"{len(X):,} × {X.shape[1]}, a fifth missing, k = {K}", "method", *columns)
    for name, (seconds, (variances, fill)) in results.items():
        error = np.sqrt(np.mean(np.square(fill() - complete)[np.isnan(X)]))
        worst, ratio = np.abs(variances / truth - 1).max(), seconds / results['"model"'].seconds
        print_row([name, seconds, ratio, f"{worst:.1%}", f"{error:.5f}"])


def mean_filling(tall: Any) -> None:
    print_header('"mean" against a fit of the complete rows', "rows", "complete", '"mean"', "ratio")
    wide = workloads.wide(len(tall) // 12)
    for complete in (tall[: len(tall) // 6], tall, tall.astype(np.float32), wide):
        X = with_gaps(complete)
        fits = {"complete": partial(fit, complete, "raise"), "mean": partial(fit, X, "mean")}
        plain, filled = (result.seconds for result in race(fits, rounds=5).values())
        print_row([f"{len(X):,} × {X.shape[1]}, {X.dtype}", plain, filled, filled / plain])


def peak_of_a_fit(n_rows: int) -> float:
    X = with_gaps(workloads.tall()[:n_rows])
    return extra_peak(partial(fit, X, "model"))


def more_rows(tall: Any) -> None:
    columns = "seconds", "iterations", "extra peak, MB", "N×k in float64, MB"
    print_header('"model" on ten times the rows', "rows", *columns)
    for n_rows in (len(tall) // 10, len(tall)):
        seconds, model = race({"": partial(fit, with_gaps(tall[:n_rows]), "model")})[""]
        peak = in_fresh_process(peak_of_a_fit, n_rows)
        print_row([f"{n_rows:,}", seconds, model.n_iter_, peak, n_rows * K * 8e-6])


def main(n_rows: int = 10_000) -> None:
    tall = workloads.tall()[: 6 * n_rows]
    against_the_peers(tall[:n_rows])
    mean_filling(tall)
    more_rows(tall)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
