"""How many threads a call may use."""

import os
from functools import cache

from joblib import cpu_count

from hebbpca._common.parameters import check_integer

_MAX_THREADS = 1024


def thread_count(n_threads: int | None) -> int:
    """Resolve `n_threads`: None follows affinity, container quotas and OMP_NUM_THREADS."""
    if n_threads is not None:
        return check_integer("n_threads", n_threads, 1, _MAX_THREADS)
    usable = _usable_cores(frozenset(os.sched_getaffinity(0)))
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(usable, int(requested) or usable) if requested.isdecimal() else usable


@cache  # reading the quota takes longer than a small fit
def _usable_cores(affinity: frozenset[int]) -> int:
    return min(len(affinity), int(cpu_count()))
