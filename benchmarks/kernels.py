"""One dense pass against its floor, by instruction set."""

from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca import _core
from hebbpca._common.threads import thread_count
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import open_rows


def main() -> None:
    """The floor is the larger of reading X and of 4·N·n·p flops at the GEMM rate."""
    X, square = workloads.wide(), np.ones((2500, 2500), np.float32)
    source = open_rows(X, n_threads=thread_count(None))
    frame = Standardization.of(source.moments(), len(X) - 1, center=True, scale=False).frame
    print_header("One pass over wide", "kernels", "columns", "ms", "floor, ms", "÷ floor")
    for isa in reversed(list(_core.Isa.__members__.values())[: _core.best_isa().value + 1]):
        _core.limit_isa(isa)
        for p in (4, 8, 32):
            W = np.random.default_rng(0).standard_normal((X.shape[1], p))
            runs = {
                "pass": partial(source.operator(frame).hebbian, W, _core.Precision.float32),
                "read": partial(np.matmul, X, X[0]),
                "gemm": partial(np.matmul, square, square),
            }
            ours, read, gemm = (1e3 * result.seconds for result in race(runs, 5).values())
            floor = max(read, 4 * X.size * p * gemm / (2 * len(square) ** 3))
            print_row([isa.name, p, ours, floor, f"{ours / floor:.2f}"])
    _core.limit_isa(_core.best_isa())


if __name__ == "__main__":
    main()
