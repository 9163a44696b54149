"""How many threads a call may use, and the team that it passes down."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from hebbpca import _core
from hebbpca._common.parameters import check_integer

_MAX_THREADS = 1024
# One thread does half of this many multiplications in the time that starting another takes.
WORK_WORTH_A_TEAM = 10**7


class Team(int):
    """A number of threads that also owns them, so that all the steps of a call share one team.

    The core starts the threads when it first needs them, and they end with this object. So pass it
    down as `n_threads`, and keep it in no model. Another process receives the plain number.
    """

    workers: object

    def __new__(cls, size: int) -> Self:
        team = super().__new__(cls, size)
        team.workers = _core.workers(size)
        return team

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class _BlasHold:
    """Holds the other BLAS libraries at one thread, for one fit at a time.

    Some libraries have one limit for the process and some have one for each thread, and
    threadpoolctl lets only the thread that set a limit lift it. So a fit that overlaps the
    holder's changes nothing.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._own_counts: list[int] = []

    def thread_counts(self) -> list[int]:
        """Those that the libraries have when they are not held."""
        return self._own_counts or [blas.num_threads for blas in _others_blas().lib_controllers]

    @contextmanager
    def held(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            yield
            return
        try:
            self._own_counts = self.thread_counts()
            with _others_blas().limit(limits=1):
                yield
        finally:
            self._own_counts = []
            self._lock.release()


_hold = _BlasHold()
one_blas_thread = _hold.held


def thread_count(n_threads: int | None) -> int:
    """The team for one public call. None is the usable cores, or any lower limit of NumPy's."""
    if isinstance(n_threads, Team):
        return n_threads
    if n_threads is not None:
        return Team(check_integer("n_threads", n_threads, 1, _MAX_THREADS))
    affinity = frozenset(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    limits = [_usable_cores(affinity), *_hold.thread_counts()]
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        if (requested := os.environ.get(name, "").partition(",")[0].strip()).isdecimal():
            limits.append(int(requested))
    return Team(min(limit for limit in limits if limit))


def thread_count_for_fit(X: Any, n_threads: int | None, more_rows: int = 0) -> int:
    """As `thread_count`, but by default one thread fits an array that is too small for more.

    `more_rows` may be taken in with it.
    """
    if n_threads is None and type(X) is np.ndarray and X.ndim == 2:
        n_rows, n = len(X) + more_rows, X.shape[1]
        if n_rows * n * min(n_rows, n) <= WORK_WORTH_A_TEAM:
            return 1
    return thread_count(n_threads)


@cache  # reading a container's quota takes longer than a small fit
def _usable_cores(affinity: frozenset[int] | None) -> int:
    return min(len(affinity or ()) or _MAX_THREADS, int(cpu_count()))


@cache
def _others_blas() -> Any:
    """The libraries that `threadpool_limits` limits, less those that always have one thread.

    FlexiBLAS has no threading layer. It forwards calls to a library that is listed by itself.
    """
    libraries = ThreadpoolController().select(user_api="blas")
    paths = [
        blas["filepath"]
        for blas in libraries.info()
        if blas.get("threading_layer") not in (None, "disabled", "sequential")
        and not _is_ours(blas)
    ]
    return libraries.select(filepath=paths)


def _is_ours(blas: dict[str, Any]) -> bool:
    """It lies in the installed package, or for a developer in the build requirement."""
    folders = Path(blas["filepath"]).parts[-3:-1]
    is_in_our_folder = any(name.startswith(("hebbpca", "scipy_openblas32")) for name in folders)
    return is_in_our_folder and blas["prefix"] == "libscipy_openblas"
