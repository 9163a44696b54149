"""The door to the C++ engine: layers, their weights as one flat array, and rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca._rows.tables import Table, as_table

ACTIVATIONS = ("identity", "logistic", "tanh", "relu")  # those that have a slope
UNITS = ("dot", "distance")

_SAMPLE_ROWS = 255
_ROWS_WORTH_A_SAMPLE = 4096
_DENSITY_WORTH_CSR = 0.15


class Stack:
    """Layers between the given widths, the inputs' first."""

    def __init__(
        self,
        widths: Sequence[int],
        activations: Sequence[str],
        units: Sequence[str],
        *,
        learns_biases: bool = True,
    ) -> None:
        self.shapes = list(pairwise(widths))
        self.activations, self.units = list(activations), list(units)
        self.layers = [
            core.Layer(*shape, getattr(core.Activation, g), getattr(core.Unit, unit), learns_biases)
            for shape, g, unit in zip(self.shapes, activations, units, strict=True)
        ]

    def require_memory(self, dtype: DTypeLike) -> None:
        n_weights = sum((n_inputs + 1) * n_units for n_inputs, n_units in self.shapes)
        copies = 8  # weights and two moments, in the engine and in the model; gradient; best
        needed = copies * n_weights * np.dtype(dtype).itemsize
        require_memory(needed, f"Training layers of shapes {self.shapes}", "Use narrower layers.")

    def zeros(self, dtype: DTypeLike) -> Array:
        return core.zeros(self.layers, np.dtype(dtype))

    def blocks(self, flat: Array) -> list[Array]:
        """A view for each layer: its weights, a row an input, and its biases as the last row."""
        return core.blocks(self.layers, flat)

    def pack(self, coefs: Sequence[Array], intercepts: Sequence[Array], dtype: DTypeLike) -> Array:
        found = [(np.shape(W), np.shape(b)) for W, b in zip(coefs, intercepts, strict=True)]
        if found != [(shape, shape[1:]) for shape in self.shapes]:
            raise ValueError(f"Weights and biases of shapes {found} do not fit {self.shapes}.")
        flat = self.zeros(dtype)
        for block, W, b in zip(self.blocks(flat), coefs, intercepts, strict=True):
            block[:-1], block[-1] = W, b
        return flat

    def unpack(self, flat: Array) -> tuple[list[Array], list[Array]]:
        blocks = self.blocks(flat)
        return [block[:-1].copy() for block in blocks], [block[-1].copy() for block in blocks]


def forward(
    X: Table,
    coefs: Sequence[Array],
    intercepts: Sequence[Array],
    activations: Sequence[str],
    units: Sequence[str],
    n_threads: int,
) -> Array:
    """The last layer's outputs, in the wider of X's and the weights' types."""
    dtype = np.result_type(X.dtype, coefs[0].dtype.type)
    stack = Stack([X.shape[1], *map(len, intercepts)], activations, units)
    rows = rows_of(X if X.dtype == dtype else as_table(X, dtype=dtype))
    n_bytes = X.shape[0] * len(intercepts[-1]) * dtype.itemsize
    require_memory(n_bytes, "The result", "Pass fewer rows at a time.")
    return core.predict(stack.layers, stack.pack(coefs, intercepts, dtype), rows, n_threads)


def rows_of(X: Table) -> core.Rows:
    if not sparse.issparse(X):
        return core.Rows(X)
    columns = X.indices.astype(np.int32, copy=False)
    return core.Rows(X.data, columns, X.indptr, X.shape[1])


def training_rows_of(X: Table, n_threads: int) -> core.Rows:
    """Rows to be read many times. A dense table whose columns mostly repeat one value each, as
    one-hot columns do even when standardised, becomes that row of values plus a sparse matrix."""
    if sparse.issparse(X) or len(X) < _ROWS_WORTH_A_SAMPLE:
        return rows_of(X)
    sample = np.sort(X[np.linspace(0, len(X) - 1, _SAMPLE_ROWS).astype(np.intp)], axis=0)
    median = sample[_SAMPLE_ROWS // 2]  # any value that fills over half a column
    if np.mean(sample != median) > _DENSITY_WORTH_CSR:
        return rows_of(X)
    background = median if median.any() else None
    return core.Rows(*core.departures(X, median, n_threads), X.shape[1], background)
