"""Files are replaced together or not at all, and a failed temporary file names TMPDIR."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from hebbpca._common.files import TemporaryArray, replacing


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_three(folder, then=lambda: None):
    with replacing(folder / "a", folder / "b", folder / "c") as files:
        for file in files:
            file.write(b"new")
        then()


def test_files_are_replaced_together(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError):
        write_three(tmp_path, lambda: 1 / 0)
    assert contents(tmp_path) == {"a": b"old"}

    def replace(source, target, move=Path.replace):
        if target.name == "c":
            raise PermissionError("c is open in another program")
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(PermissionError):
            write_three(tmp_path)
    assert contents(tmp_path) == {"a": b"old"}
    write_three(tmp_path)
    assert contents(tmp_path) == dict.fromkeys("abc", b"new")


def test_a_temporary_array():
    with TemporaryArray(np.dtype(np.int32)) as growing:
        assert growing.array().size == 0
        for values in (np.arange(3), np.arange(0), np.arange(6)[::-2]):
            growing.append(values)
        array = growing.array()
    assert array.tolist() == [0, 1, 2, 5, 3, 1]


def test_a_missing_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(FileNotFoundError, match=r"absent.*TMPDIR"):
        TemporaryArray(np.dtype(float))


def test_a_temporary_file_that_cannot_grow():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with TemporaryArray(np.dtype(float)) as growing:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(OSError, match="TMPDIR"):
                growing.append(np.zeros(200))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
