"""Imports of optional dependencies."""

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
