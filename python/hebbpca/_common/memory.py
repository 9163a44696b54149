"""How much memory a call may use."""

import os
import resource


def memory_limit() -> float:
    """The bytes that this process may hold."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that cannot fit, before it starts."""
    if n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:.1f} GB, and the process can have {limit / 1e9:.1f} GB. "
            f"{remedy}"
        )
