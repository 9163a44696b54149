"""Files that are watched while they are read, replaced whole, or temporary."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.types import Array


class WatchedFiles:
    """Files, or folders of them, as they were when this was made."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._states = {path: _state_of(path) for path in map(os.path.abspath, paths)}

    @classmethod
    def behind(cls, X: Any) -> Self:
        """The files of an HDF5 or Zarr array, or of AnnData's sparse matrix on one.

        An HDF5 file that is open for writing is left out, since its owner may flush it.
        """
        stored, paths = getattr(X, "group", X), []
        if is_a(stored, "h5py", "Dataset", "Group") and stored.file.mode == "r":
            paths = [Path(stored.file.filename)]
        elif is_a(stored, "zarr", "Array", "Group") and hasattr(stored.store, "root"):
            paths = [Path(stored.store.root, stored.path)]
        return cls(filter(os.path.exists, paths))

    def __bool__(self) -> bool:
        return bool(self._states)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """A context for reading. A change is reported in place of any error that it caused."""
        try:
            yield
        except Exception:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        for path, state in self._states.items():
            if not os.path.exists(path):
                raise ValueError(f"{path} was deleted or moved while it was being read.")
            if not state.items() <= _state_of(path).items():  # a new file changes no other
                raise ValueError(f"{path} changed while it was being read.")


def _state_of(path: str) -> dict[str, tuple[int, int, int]]:
    files = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    statuses = {file: os.stat(file) for file in files or [path]}
    return {file: (s.st_ino, s.st_size, s.st_mtime_ns) for file, s in statuses.items()}


@contextmanager
def replacing(*paths: str | os.PathLike[str]) -> Iterator[list[BinaryIO]]:
    """A file to write for each path. They take the paths' places once all are written whole.

    After any failure, what was at the paths is still there. A replaced file keeps its permissions.
    """
    targets = [Path(path).resolve() for path in paths]
    for target in targets:
        target.parent.stat()  # so that a missing folder is reported by its own name
        if target.is_dir():
            raise IsADirectoryError(f"{target} is a folder.")
    drafts = [_beside(target) for target in targets]
    try:
        with ExitStack() as stack:
            for draft, target in zip(drafts, targets, strict=True):
                draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            files: list[BinaryIO] = [stack.enter_context(draft.open("wb")) for draft in drafts]
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())
        for draft, target in zip(drafts, targets, strict=True):
            if target.exists():
                shutil.copymode(target, draft)
        _move_all(drafts, targets)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _move_all(drafts: list[Path], targets: list[Path]) -> None:
    """One move is atomic. Those before the last set the old file aside, so they can be undone."""
    old_files = [_beside(target) for target in targets[:-1]]
    with ExitStack() as undo:
        for draft, target, old in zip(drafts, targets, old_files, strict=False):
            if target.exists():
                target.replace(old)
                undo.callback(old.replace, target)
            else:
                undo.callback(target.unlink, missing_ok=True)
            draft.replace(target)
        drafts[-1].replace(targets[-1])
        undo.pop_all()
    for old in old_files:
        old.unlink(missing_ok=True)


def _beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.partial")


class TemporaryArray:
    """A 1-D array in a temporary file, which grows at its end. Use it as a context."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        with _naming_tmpdir():
            # It has no buffer, so a full disk shows in `append`, and not as the file is closed.
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def append(self, values: Array) -> None:
        unwritten = np.ascontiguousarray(values, self._dtype).reshape(-1).view(np.uint8).data
        with _naming_tmpdir():
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]

    def array(self) -> Array:
        """The values, mapped into memory. The mapping outlives the context."""
        if self._file.tell() == 0:
            return np.empty(0, self._dtype)
        return np.asarray(np.memmap(self._file, self._dtype, "r+"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()


@contextmanager
def _naming_tmpdir() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(
            error.errno,
            f"A temporary file cannot be written in {tempfile.tempdir}: {error.strerror}. Set the "
            "environment variable TMPDIR to a folder with room, before Python starts.",
        ) from error
