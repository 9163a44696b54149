"""A stack of linear layers as one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hebbpca._common.types import Array
from hebbpca.linear._weights import as_matrix


def collapse(layers: Iterable[tuple[Any, Any]]) -> tuple[Array, Array]:
    """Fold the layers x → xW + b into one affine map.

    Parameters
    ----------
    layers : iterable of (W, b)
        The input's layer first. W is inputs × units, and b has a value a unit or is None. For
        a network with identity activations, pass ``zip(model.coefs_, model.intercepts_)``.

    Returns
    -------
    A, b : ndarray
        The stack computes xA + b. A's rank is at most the narrowest width.

    Examples
    --------
    >>> from hebbpca.linear import collapse
    >>> A, b = collapse([([[1], [2]], [1]), ([[3, 4]], None)])
    >>> A.tolist(), b.tolist()
    ([[3.0, 4.0], [6.0, 8.0]], [3.0, 4.0])
    """
    folded = None
    for depth, layer in enumerate(layers):
        if not isinstance(layer, tuple | list) or len(layer) != 2:
            raise ValueError(f"Layer {depth} must be a pair (W, b); got a {type(layer).__name__}.")
        W = as_matrix(layer[0], f"Layer {depth}'s W", None if folded is None else len(folded[1]))
        b = _as_bias(layer[1], f"Layer {depth}'s b", W.shape[1])
        folded = (W, b) if folded is None else (folded[0] @ W, folded[1] @ W + b)
    if folded is None:
        raise ValueError("layers is empty; there must be at least one (W, b).")
    return folded


def _as_bias(bias: Any, name: str, n_units: int) -> Array:
    if bias is None:
        return np.zeros(n_units)
    if np.shape(bias) != (n_units,):
        raise ValueError(f"{name} must have shape ({n_units},); got {np.shape(bias)}.")
    return as_matrix(np.asanyarray(bias)[None], name).ravel()
