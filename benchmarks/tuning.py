"""Fits the constants of cpp/solvers/planning/tuning.hpp on this machine, and prints them.

Only their ratios matter. Some are small differences of two timings, so on a shared machine run it
several times, and keep no value that changes sign or size. After changing any, run
`python -m benchmarks.sweep`, which shows whether `auto` still chooses well.
"""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.optimize import nnls

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca import _core
from hebbpca._core import Frame, Precision
from hebbpca._rows import open_rows


def seconds(function: Any, *arguments: Any) -> float:
    return race({"it": partial(function, *arguments)}, 5, 0)["it"].seconds


def operator(X: Any) -> Any:
    return open_rows(X, n_threads=1).operator(Frame(np.zeros(X.shape[1]), np.ones(X.shape[1])))


def pass_seconds(X: Any, p: int) -> float:
    return seconds(operator(X).hebbian, np.ones((X.shape[1], p)), Precision.float64)


def scatter_seconds(X: Any) -> float:
    return seconds(operator(X).scatter, Precision.float64)


def fit_terms(terms: list[list[float]], measured: list[float]) -> Any:
    """The nonnegative coefficients with the least relative error."""
    return nnls(np.array(terms) / np.array(measured)[:, None], np.ones(len(measured)))[0]


def dense_constants(rate: float) -> dict[str, float]:
    X = workloads.decaying(20_000, 1_000, 1, np.float64)
    widths = [100, 300, 1_000]
    scatter, framing = fit_terms(
        [[n * n, n] for n in widths],
        [scatter_seconds(X[:, :n].copy()) * rate / len(X) for n in widths],
    )
    plain = pass_seconds(X, 16)
    # Thin products read column-major data where they lie, but the scatter turns them.
    narrow = X[:, :100]
    turning = scatter_seconds(narrow.copy("F")) - scatter_seconds(narrow.copy("C"))
    return {
        "core_bytes_per_second": X.nbytes / pass_seconds(X, 1),
        "dense_column_flops": plain * rate / X.size / 16,
        "dense_scatter_flops": scatter,
        "framing_flops": framing,
        "casting_flops": (pass_seconds(X.astype(np.int32), 16) - plain) * rate / X.size,
        "transposing_flops": turning * rate / narrow.size,
    }


def sparse_constants(rate: float) -> dict[str, float]:
    X, widths = workloads.zipf_counts(50_000, 20_000, 0.002), [4, 8, 16]
    entry, column = fit_terms(
        [[1, p] for p in widths], [pass_seconds(X, p) * rate / X.nnz for p in widths]
    )
    # No column is common, so the scatter takes all their entries in pairs.
    shapes = [(10_000, 0.002), (200_000, 0.002), (100_000, 0.012)]
    samples = [
        scipy.sparse.random_array((n_rows, 2_000), density=density, format="csr", rng=0)
        for n_rows, density in shapes
    ]
    pair, listing, element = fit_terms(
        [
            [np.square(np.diff(X.indptr), dtype=float).sum(), X.nnz, X.shape[1] ** 2]
            for X in samples
        ],
        [scatter_seconds(X) * rate for X in samples],
    )
    return {
        "sparse_entry_flops": entry,
        "sparse_column_flops": column,
        "sparse_pair_flops": pair,
        "sparse_listing_flops": listing,
        "sparse_element_flops": element,
    }


def eigensolver_constants(rate: float) -> dict[str, float]:
    terms, flops = [], []
    for side in (200, 500, 1_200):
        X, request = workloads.decaying(side, side, 1, np.float64), _core.Request()
        request.count = side
        for n_threads in (1, 2):
            terms.append([side**3, side**3 / n_threads, side**2])
            flops.append(
                rate * seconds(_core.solve_matrix, X.T @ X / np.square(X).sum(), request, n_threads)
            )
    names = "eigen_serial_flops", "eigen_parallel_flops", "eigen_overhead_flops"
    return dict(zip(names, fit_terms(terms, flops), strict=True))


def lanczos_steps(decay: float, k: int, p: int, digits: int) -> int:
    """From p random vectors, on the spectrum i^−decay."""
    values = np.arange(1, 5_001) ** -float(decay)
    request = _core.Request()
    request.count, request.tol, request.trace = k, 10.0**-digits, values.sum()
    start = np.random.default_rng(0).standard_normal((len(values), p))
    rows = operator(scipy.sparse.diags_array(np.sqrt(values)).tocsr())
    return _core.solve(rows, _core.Solver.lanczos, request, start, 1)["iterations"]


def lanczos_constants() -> dict[str, float]:
    runs = [(k, p, digits) for k in (16, 32, 64) for p in (4, 8, 16) for digits in (4, 8)]
    ratios = [(k + 2) / p for k, p, _ in runs]
    terms = [
        [r, digits, digits * r / (1 + r)] for r, (_, _, digits) in zip(ratios, runs, strict=True)
    ]
    per_block, per_digit, narrow = fit_terms(terms, [lanczos_steps(1, *run) for run in runs])

    decays = np.array([0.03, 0.1, 0.2])
    slowdowns = [lanczos_steps(decay, 32, 8, 4) / lanczos_steps(1, 32, 8, 4) for decay in decays]
    slope, intercept = np.polyfit(np.log(decays), np.log(slowdowns), 1)
    return {
        "steps_per_block": per_block,
        "steps_per_digit": per_digit,
        "narrow_steps_per_digit": narrow,
        "ample_decay": np.exp(-intercept / slope),
        "flatness_power": -slope,
    }


def main() -> None:
    square = np.ones((1_500, 1_500))
    rate = 2 * len(square) ** 3 / seconds(_core.Perceptron64(square).forward, square)
    name = "flops_avx512" if _core.best_isa() == _core.Isa.avx512 else "flops_otherwise"
    print_header("The cost model's constants", "name", "fitted here")
    constants = {name: rate} | dense_constants(rate) | sparse_constants(rate)
    for name, value in (constants | eigensolver_constants(rate) | lanczos_constants()).items():
        print_row([name, float(value)])


if __name__ == "__main__":
    main()
