"""From counts to the matrix that is fitted or scored: normalized, logged, and of chosen genes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.parameters import check_flag, check_real
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.sources import ChunkedSource
from hebbpca.cells._staging import stage, staged_dtype

_TARGETS = 1e-30, 1e30  # so that normalized counts fit in float32


@dataclass(frozen=True)
class Preprocessing:
    normalizes: bool
    target: float | None  # each cell's total. For the median, it is None until that is known.
    takes_log: bool

    @classmethod
    def of(cls, normalize: Any, log1p: Any) -> Self:
        takes_log = check_flag("log1p", log1p)
        if isinstance(normalize, bool | np.bool_):
            return cls(bool(normalize), None, takes_log)
        return cls(
            True, check_real("normalize, unless True or False,", normalize, *_TARGETS), takes_log
        )

    @property
    def takes_counts(self) -> bool:
        return self.normalizes or self.takes_log

    def fitted(self, totals: Array) -> Self:
        """With the median of the nonzero totals for a target, if it awaits one."""
        if not self.normalizes or self.target is not None:
            return self
        return replace(self, target=float(np.median(totals[totals > 0])) if totals.any() else 1.0)

    def apply(self, counts: ChunkedSource, columns: Array) -> tuple[AnyArray, Self]:
        """The matrix of these stored columns, in this order, and the steps as they were taken."""
        if not self.takes_counts and (ready := _as_stored(counts, columns)) is not None:
            return ready, self
        places = np.full(counts.columns.size, -1, np.int32)
        places[columns] = np.arange(len(columns))
        X, totals = stage(counts, places, are_counts=self.takes_counts)
        taken = self.fitted(totals)
        if self.takes_counts:
            divisors = divisors_of(totals, taken.target) if taken.target else np.ones(len(totals))
            _core.normalize_counts(X.indptr, X.data, divisors, self.takes_log, counts.n_threads)
        return X, taken


def divisors_of(totals: Array, target: float) -> Array:
    """An empty cell stays empty."""
    return np.where(totals > 0, totals / target, 1)


def _as_stored(counts: ChunkedSource, columns: Array) -> AnyArray | None:
    """Values in memory that need no work are not staged, and a dense array stays dense."""
    X = counts.in_memory
    if X is None or X.dtype != staged_dtype(counts):
        return None
    is_dense = isinstance(X, np.ndarray)
    takes_all = np.array_equal(columns, np.arange(counts.columns.size))
    if not (takes_all or (is_dense and X.flags.c_contiguous)):
        return None
    with np.errstate(all="ignore"):
        if not np.isfinite((X if is_dense else X.data).sum()):
            return None  # staging says where the fault is
    return X if takes_all else X.take(columns, axis=1)
