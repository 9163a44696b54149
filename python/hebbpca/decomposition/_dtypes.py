"""scikit-learn's rule for types: a result is float32 only if all that went into it is.

The other estimators also give float32 for 8-bit, boolean and float16 rows.
"""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.types import AnyArray
from hebbpca._rows import Batch, Rows
from hebbpca._rows.base import RowFunction


def model_dtype(rows: Rows) -> np.dtype[Any]:
    return rows.dtype if rows.stored_dtype == FLOAT32 else FLOAT64


def promoted(rows: Rows, dtype: np.dtype[Any]) -> Any:
    """The rows, giving results of the right type for a model of this `dtype`."""
    return rows if dtype == model_dtype(rows) == rows.dtype else _Float64Results(rows)


class _Float64Results:
    """Stands for the rows. They are still read as they are stored, with no converted copy."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rows, name)

    def map(self, function: RowFunction) -> AnyArray:
        return self._rows.map(partial(_in_float64, function))

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        return self._rows.map_batches(partial(_in_float64, function))


def _in_float64(function: RowFunction, batch: Batch) -> AnyArray:
    if batch.is_on_host:  # a device keeps its own type, since it may have no float64
        batch = copy.copy(batch)
        batch.dtype = FLOAT64
    return function(batch)
