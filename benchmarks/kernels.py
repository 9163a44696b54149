"""One dense pass, beside the reading and the arithmetic that it needs, by instruction set."""

from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.timing import print_header, print_row, race
from hebbpca import _core
from hebbpca._common.threads import thread_count
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import open_rows

# The last two of each lie on either side of the change from the thin kernels to GEMM.
WIDTHS = {"avx512": (4, 8, 96, 100), "avx2": (4, 8, 36, 40), "portable": (8,)}


def main() -> None:
    """Reading is a matrix-vector product. Arithmetic is 4·N·n·p flops at NumPy's GEMM rate."""
    X, square = workloads.wide(), np.ones((2500, 2500), np.float32)
    source = open_rows(X, n_threads=thread_count(None))
    frame = Standardization.of(source.moments(), len(X) - 1, center=True, scale=False).frame
    columns = "ms", "reading, ms", "arithmetic, ms", "÷ the larger", "÷ their sum"
    print_header("One pass over wide", "kernels", "columns", *columns)
    for isa in reversed(list(_core.Isa.__members__.values())[: _core.best_isa().value + 1]):
        _core.limit_isa(isa)
        for p in WIDTHS[isa.name]:
            W = np.random.default_rng(0).standard_normal((X.shape[1], p))
            runs = {
                "pass": partial(source.operator(frame).hebbian, W, _core.Precision.float32),
                "read": partial(np.matmul, X, X[0]),
                "gemm": partial(np.matmul, square, square),
            }
            ours, read, gemm = (1e3 * result.seconds for result in race(runs).values())
            arithmetic = 4 * X.size * p * gemm / (2 * len(square) ** 3)
            ratios = ours / max(read, arithmetic), ours / (read + arithmetic)
            print_row([isa.name, p, ours, read, arithmetic, *ratios])
    _core.limit_isa(_core.best_isa())


if __name__ == "__main__":
    main()
