"""Genotypes in an array or a table, with a row for each person."""

from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.axis import Axis
from hebbpca._common.dataframes import column_names
from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca._rows.opening import host_array
from hebbpca.genotypes._dataset import Dataset, People, Variants


class DosageArray(Dataset):
    def __init__(self, X: Any) -> None:
        self.X = _as_array(X)
        n_people, n_variants = self.X.shape
        if n_people == 0:
            raise ValueError(f"X has no people; its shape is {self.X.shape}.")
        is_pandas = hasattr(X, "iloc")
        people = (
            Axis("people", n_people, X.index) if is_pandas else Axis.numbered("people", n_people)
        )
        super().__init__(people, Axis("variants", n_variants, column_names(X)))
        assert people.names is not None
        self.people = People(np.full(n_people, "0", object), people.names, np.ones(n_people, bool))
        self.variants = Variants(self.columns.names)

    def open(self, variants: Array, people: Array) -> calls.Dosages:
        return calls.Dosages(self.X.T, variants, people)

    def reject(self, variant: int, people: Array) -> None:
        values = self.X[people, variant].astype(np.float64)
        worst = np.nanargmax(np.where(values == -127, 0, np.abs(values - 1)))
        raise ValueError(
            f"X has {values[worst]:.7g} at row {people[worst]}, column {variant}. A dosage lies "
            "between 0 and 2, and NaN or -127 marks a missing one."
        )


def _as_array(X: Any) -> Array:
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.promote_types(X.dtype, np.int8), copy=False), -127)
    rows = host_array(X)
    if scipy.sparse.issparse(rows):
        size = rows.shape[0] * rows.shape[1] * rows.dtype.itemsize
        require_memory(size, "A dense copy of the dosages", "Write them to a .bed file.")
        rows = rows.toarray()
    return np.asarray(rows)
