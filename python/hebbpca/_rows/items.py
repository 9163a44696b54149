"""What a reader may yield: rows alone, rows with weights, or rows with labels."""

from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.dataframes import is_dataframe
from hebbpca._common.extras import is_a
from hebbpca._common.warn import warn


class Weighted(NamedTuple):
    """A batch of rows, and how many times each of them counts.

    Examples
    --------
    >>> from hebbpca import HebbianPCA, Weighted
    >>> def read():
    ...     yield Weighted([[0, 0], [1, 0]], [1, 2])
    ...     yield Weighted([[0, 2]], [3])
    >>> HebbianPCA().fit(read).explained_variance_.round(3)
    array([1.348, 0.119])
    """

    X: Any
    weights: Any


def unwrapped(X: Any, sample_weight: Any = None) -> tuple[Any, Any]:
    """A whole input and its weights, whether they came beside it or in `Weighted`."""
    if not isinstance(X, Weighted):
        return X, sample_weight
    if sample_weight is not None:
        raise ValueError("Give weights in sample_weight or in Weighted, not both.")
    return X.X, X.weights


def rows_and_weights(item: Any) -> tuple[Any, Any]:
    """The item's rows, and their weights or None."""
    if not isinstance(item, list | tuple) or not item:
        return item, None
    if isinstance(item, Weighted) or is_bare_pair(item):
        return item[0], item[1]
    return item[0] if _is_from_data_loader(item) else item, None


def is_bare_pair(item: Any) -> bool:
    if not isinstance(item, tuple) or isinstance(item, Weighted) or len(item) != 2:
        return False
    return len(np.shape(item[0])) == 2 or is_dataframe(item[0])


def warn_if_labels(second: Any) -> None:
    """The second of a bare pair is taken as weights, but many readers put labels there."""
    values = np.asarray(second)
    remedy = "For weights, yield hebbpca.Weighted(X, weights). For labels, yield X alone."
    if values.dtype.kind in "SU" or (values.size and isinstance(values.flat[0], str)):
        raise ValueError(f"A batch is a pair, whose second part is text. {remedy}")
    if values.dtype.kind in "biu":
        warn(
            f"A batch is a pair, whose second part is taken as the rows' weights, but holds "
            f"{values.dtype}, as labels do. {remedy}"
        )


def _is_from_data_loader(item: list[Any] | tuple[Any, ...]) -> bool:
    """Whether this is [x], [x, y] or the like, as opposed to a list of rows."""
    first, others = item[0], item[1:]
    if getattr(first, "ndim", 0) < 2:
        return False
    alike = [getattr(other, "shape", None) == first.shape for other in others]
    # An autoencoder's loader gives [x, x]. Any other run of like arrays is a list of batches.
    return not any(alike) or (is_a(first, "torch", "Tensor") and sum(alike) == 1)
