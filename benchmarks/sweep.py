"""Other shapes, spectra and layouts: `auto` against our best solver and the best peer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.peers import TARGET
from benchmarks.timing import Judge, print_header, print_row, race
from benchmarks.workloads import decaying, zipf_counts

# rows, columns, k, the spectrum's decay, dtype, order
DENSE = [
    (1_000_000, 30, 5, 1, "f4", "C"),
    (200_000, 200, 10, 1, "f8", "F"),
    (100_000, 384, 64, 0.5, "f4", "C"),
    (50_000, 768, 2, 1, "f4", "C"),
    (50_000, 768, 128, 0.5, "f4", "C"),
    (50_000, 768, 10, 0, "f4", "C"),
    (30_000, 1536, 10, 2, "f8", "C"),
    (30_000, 1536, 50, 0.5, "f4", "C"),
    (30_000, 1536, 256, 1, "f4", "C"),
    (20_000, 2000, 5, 0, "f4", "C"),
    (20_000, 2000, 20, 1, "f4", "F"),
    (10_000, 4096, 20, 1, "f8", "C"),
    (10_000, 4096, 20, 0.2, "f4", "C"),
    (10_000, 4096, 100, 1, "f4", "C"),
    (10_000, 4096, 10, 1, "f4", "F"),
    (2_000, 1_000, 900, 1, "f8", "C"),
    (2_000, 20_000, 10, 1, "f4", "C"),
    (2_000, 20_000, 50, 0, "f4", "C"),
    (300, 100_000, 10, 1, "f8", "C"),
]
# rows, columns, k, density
SPARSE = [
    (200_000, 1_000, 20, 0.01),
    (30_000, 2_000, 50, 0.1),
    (50_000, 20_000, 10, 0.002),
    (50_000, 20_000, 100, 0.002),
    (20_000, 300_000, 20, 0.0002),
    (1_000, 50_000, 20, 0.01),
]


def cells() -> Iterator[tuple[str, Any, int]]:
    for n_rows, n_cols, k, decay, dtype, order in DENSE:
        X = np.asarray(decaying(n_rows, n_cols, decay, dtype), order=order)
        yield f"{X.dtype} {order}, decay {decay}", X, k
    for n_rows, n_cols, k, density in SPARSE:
        yield f"CSR, density {density}", zipf_counts(n_rows, n_cols, density), k


def main() -> None:
    columns = "data", "shape", "k", "auto, s", "auto ÷ our best", "fastest peer", "speed-up"
    print_header("Sweep", *columns)
    for name, X, k in cells():
        solvers = ["auto", "lanczos", *["exact"] * (min(X.shape) <= 5000)]
        ours = race({s: partial(peers.hebbpca, X, k, solver=s, tol=TARGET) for s in solvers}, 5, 0)
        rivals = peers.at_the_target(X, k)
        direct = {who: run for who, run in rivals.items() if who.endswith(("covariance", "full"))}
        if k > 100 and direct:  # the others take minutes for so many
            rivals = direct
        judge = Judge(X)
        assert judge.residual(*ours["auto"].value) <= TARGET
        reached = {
            who: result.seconds
            for who, result in race(rivals, 1).items()
            if judge.residual(*result.value) <= TARGET
        }
        auto, best = ours["auto"].seconds, min(result.seconds for result in ours.values())
        peer = min(reached, key=reached.__getitem__, default="none reaches it")
        speed_up = f"{reached[peer] / auto:.1f}×" if reached else ""
        print_row(
            [
                name,
                f"{X.shape[0]:,} × {X.shape[1]:,}",
                k,
                auto,
                f"{auto / best:.2f}",
                peer,
                speed_up,
            ]
        )


if __name__ == "__main__":
    main()
