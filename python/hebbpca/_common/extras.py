"""Optional dependencies: importing them, and knowing their objects."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs the '{extra}' extra, hebbpca[{extra}] ({error}). "
            f'In a checkout of hebbpca: pip install ".[{extra}]"'
        ) from error


def is_a(value: object, library: str, *kinds: str) -> bool:
    """A library that is not imported cannot have made the value, so none is imported to ask."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, k) for k in kinds))
