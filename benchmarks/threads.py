"""What predicts the speed on many cores, measured on however few there are.

With T threads, the calling thread does the serial work and a T-th of the rest. So its processor
time is the time that a fit would take on T cores, if memory kept up and waking cost nothing.
"""

import statistics
import time
from functools import partial
from typing import Any

from benchmarks import workloads
from benchmarks.memory import extra_peak, in_fresh_process
from benchmarks.peers import TARGET
from benchmarks.timing import print_header, print_row
from hebbpca import HebbianPCA

THREADS = (1, 2, 16, 64)


def processor_times(X: Any, k: int, n_threads: int) -> tuple[float, float]:
    """Those of the calling thread, and of all."""
    own, total = time.thread_time(), time.process_time()
    HebbianPCA(k, tol=TARGET, n_threads=n_threads).fit(X)
    return time.thread_time() - own, time.process_time() - total


def measure(name: str) -> list[Any]:
    load, k = workloads.MAIN[name]
    X = load()
    peaks = [round(extra_peak(partial(processor_times, X, k, n))) for n in THREADS[1:]]
    rounds = [[processor_times(X, k, n) for n in THREADS] for _ in range(3)]
    own, total = (
        [statistics.median(each[i][which] for each in rounds) for i in range(len(THREADS))]
        for which in (0, 1)
    )
    serial = (THREADS[-1] * own[-1] - total[-1]) / (THREADS[-1] - 1)
    return [
        name,
        total[0],
        f"{serial / total[0]:.1%}",
        ", ".join(f"{each / total[0]:.2f}" for each in total[1:]),
        ", ".join(map(str, peaks)),
        ", ".join(f"{own[0] / each:.1f}×" for each in own[1:]),
    ]


def main() -> None:
    columns = "one thread, s", "serial share", "work ÷ one's", "extra MB", "estimated gain"
    print_header(f"Threads: {THREADS[1:]}", "data", *columns)
    for name in workloads.MAIN:
        print_row(in_fresh_process(measure, name))


if __name__ == "__main__":
    main()
