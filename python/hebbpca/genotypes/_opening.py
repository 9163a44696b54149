"""From the user's input to a dataset."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hebbpca._common.extras import is_a
from hebbpca.genotypes._bed import BedFiles
from hebbpca.genotypes._dataset import Dataset
from hebbpca.genotypes._dosages import DosageArray
from hebbpca.genotypes._pgen import PgenFiles

_SUFFIXES = (".bed", ".pgen")  # in the order in which a prefix is tried
_TABLE_SUFFIXES = (".bim", ".fam", ".pvar", ".psam")


def open_dataset(X: Any) -> Dataset:
    if _is_file(X):
        return _open_files([X])
    if isinstance(X, Iterator):  # such as Path.glob gives
        X = list(X)
    if isinstance(X, list | tuple):
        if not X:
            raise ValueError("X is empty: it lists no files, and no people.")
        if all(map(_is_file, X)):
            return _open_files(list(X))
    return DosageArray(X)


def _is_file(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or is_a(X, "bed_reader", "open_bed")


def _open_files(given: list[Any]) -> Dataset:
    sources = [_with_suffix(Path(s)) if isinstance(s, str | os.PathLike) else s for s in given]
    pgens = [source for source in sources if getattr(source, "suffix", "") == ".pgen"]
    if not pgens:
        return BedFiles(sources)
    if len(pgens) < len(sources):
        raise ValueError(
            f"X lists both .bed files and .pgen files, such as {pgens[0]}. Pass files of one kind, "
            "with their suffix."
        )
    return PgenFiles(pgens)


def _with_suffix(path: Path) -> Path:
    """The file that a PLINK prefix stands for, or else the path itself."""
    if path.suffix in _SUFFIXES:
        return path
    if path.suffix in _TABLE_SUFFIXES and path.is_file():
        raise ValueError(f"{path} holds no genotypes. Pass its prefix, {path.with_suffix('')}.")
    for candidate in (*(Path(f"{path}{suffix}") for suffix in _SUFFIXES), path):
        if candidate.is_file():
            return candidate
    raise FileNotFoundError(f"There is no file {path}, {path}.bed or {path}.pgen.")
