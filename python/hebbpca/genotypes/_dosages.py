"""Genotypes in an array or a table, with a row for each person."""

from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import check_rows
from hebbpca._common.memory import memory_limit, require_memory
from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca.genotypes._dataset import Dataset, People, Reads, Variants


class DosageArray(Dataset):
    def __init__(self, X: Any) -> None:
        self.X = _as_array(X)
        n_people, self.n_variants = self.X.shape
        if n_people == 0:
            raise ValueError(f"X has no people; its shape is {self.X.shape}.")
        is_pandas = hasattr(X, "iloc")
        labels = X.index if is_pandas else range(1, n_people + 1)
        self.people = People(
            np.full(n_people, "0", object),
            np.array([str(label) for label in labels], object),
            np.ones(n_people, bool),
        )
        names = list(getattr(X, "column_names", getattr(X, "columns", [None])))
        has_names = all(isinstance(name, str) for name in names)
        self.variants = Variants(np.array(names, object) if has_names else None)

    def usable_variants(self, n_autosomes: int | None) -> Array:
        return np.ones(self.n_variants, bool)

    def read(self, variants: Array, people: Array, n_threads: int, reads: Reads) -> calls.Genotypes:
        dosages = calls.Dosages(self.X.T, variants, people)
        reads.watch(dosages)
        sums = dosages.sums(np.ones(len(people), bool), n_threads)
        if sums["misfits"].any():
            self._reject(variants[np.flatnonzero(sums["misfits"])[0]], people)
        if sums["fractions"].any() or len(variants) * len(people) / 4 > memory_limit() / 8:
            return dosages
        packed = dosages.as_calls(n_threads)
        reads.watch(packed)
        return packed

    def check_unchanged(self) -> None:
        """An array does not record its changes."""

    def _reject(self, variant: int, people: Array) -> None:
        values = self.X[people, variant].astype(np.float64)
        worst = np.nanargmax(np.where(values == -127, 0, np.abs(values - 1)))
        raise ValueError(
            f"X has {values[worst]:.7g} at row {people[worst]}, column {variant}. A dosage lies "
            "between 0 and 2, and NaN or -127 marks a missing one."
        )


def _as_array(X: Any) -> Array:
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.promote_types(X.dtype, np.int8), copy=False), -127)
    rows = check_rows(X)
    if scipy.sparse.issparse(rows):
        size = rows.shape[0] * rows.shape[1] * rows.dtype.itemsize
        require_memory(size, "A dense copy of the dosages", "Write them to a .bed file.")
        rows = rows.toarray()
    return np.asarray(rows)
