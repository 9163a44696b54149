"""Weights that users supply, checked."""

from typing import Any

import numpy as np
from scipy import sparse

from hebbpca._common.types import Array
from hebbpca._rows.tables import as_table


def as_matrix(data: Any, name: str, n_rows: int | None = None, n_cols: int | None = None) -> Array:
    """A finite float64 matrix, of the sizes that are given."""
    if np.ndim(data) != 2:
        raise ValueError(f"{name} must be a matrix; got shape {np.shape(data)}.")
    matrix = as_table(data, name, np.float64)
    wanted = n_rows or matrix.shape[0], n_cols or matrix.shape[1]
    if matrix.shape != wanted:
        raise ValueError(f"{name} must have shape {wanted}; got {matrix.shape}.")
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix)


def as_pair(
    encoder: Any, decoder: Any, n_inputs: int, n_outputs: int, width: int | None = None
) -> tuple[Array, Array]:
    E = as_matrix(encoder, "The encoder", n_inputs, width)
    return E, as_matrix(decoder, "The decoder", E.shape[1], n_outputs)
