"""How much memory a call may use."""

import math
import sys
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

if sys.platform != "win32":
    import resource


def memory_limit() -> float:
    """The bytes that this process may hold."""
    return min([_machine_or_container_limit(), *_process_limits()])


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that cannot fit, before it starts."""
    if n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:.1f} GB, and the process can have {limit / 1e9:.1f} GB. "
            f"{remedy}"
        )


def container_limit(root: Path = Path("/")) -> float:
    """The least limit on this process's control group or one above it, in version 1 or 2.

    Docker, Kubernetes and Slurm set these. Only Linux has them.
    """
    limit = math.inf
    for line in _text_of(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = PurePosixPath(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for level in (group, *group.parents):
            text = _text_of(root / "sys/fs/cgroup" / controllers / level / name).strip()
            limit = min(limit, int(text)) if text.isdecimal() else limit
    return limit


@cache
def _machine_or_container_limit() -> float:
    return min(float(psutil.virtual_memory().total), container_limit())


def _process_limits() -> list[int]:
    """What `ulimit` has set, which may change at any time."""
    if sys.platform == "win32":
        return []
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
