"""What predicts the speed on many cores, measured on however few there are.

The work is cut up as for T threads, but one thread does the parts in turn and times each. So no
time goes to waking threads that have no core. What lies outside the loops is the serial work.
"""

import statistics
import time
from functools import partial
from typing import Any

from benchmarks import workloads
from benchmarks.memory import extra_peak, in_fresh_process
from benchmarks.peers import TARGET
from benchmarks.timing import print_header, print_row
from hebbpca import HebbianPCA, _core

THREADS = (1, 16, 64)


def fit(X: Any, k: int, n_threads: int) -> None:
    HebbianPCA(k, tol=TARGET, n_threads=n_threads).fit(X)


def times_of(X: Any, k: int, n_threads: int) -> tuple[float, float, float]:
    """The seconds in all, outside the loops, and with a core for each thread."""
    start = time.perf_counter()
    in_loops, with_cores = _core.time_loops(partial(fit, X, k, n_threads))
    total = time.perf_counter() - start
    return total, total - in_loops, total - in_loops + with_cores


def extra_megabytes(name: str, n_threads: int) -> int:
    load, k = workloads.MAIN[name]
    return round(extra_peak(partial(fit, load(), k, n_threads)))


def measure(name: str) -> list[Any]:
    load, k = workloads.MAIN[name]
    X = load()
    peak = in_fresh_process(extra_megabytes, name, THREADS[-1])
    rounds = [[times_of(X, k, n) for n in THREADS] for _ in range(3)]
    total, serial, estimated = (
        [statistics.median(each[i][which] for each in rounds) for i in range(len(THREADS))]
        for which in range(3)
    )
    return [
        name,
        total[0],
        f"{serial[-1] / total[0]:.1%}",
        ", ".join(f"{each / total[0]:.2f}" for each in total[1:]),
        peak,
        ", ".join(f"{total[0] / each:.1f}×" for each in estimated[1:]),
    ]


def main() -> None:
    columns = (
        "one thread, s",
        "serial share",
        "work ÷ one's",
        f"extra MB at {THREADS[-1]}",
        "estimated gain",
    )
    print_header(f"Threads: {THREADS[1:]}", "data", *columns)
    for name in workloads.MAIN:
        print_row(measure(name))


if __name__ == "__main__":
    main()
