"""`transform` and its inverse for an array, in one call of the core.

To open rows and bind them to a frame takes ten times as long as one row's scores. This route
reads the model's attributes anew at each call, since users may change them. It gives None for
anything unusual, and the general route then gives the answer or the error.
"""

from typing import Any

import numpy as np

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.threads import WORK_WORTH_A_TEAM, thread_count
from hebbpca._common.types import Array

# Reading or writing a value takes about as long as this many multiplications.
_WORK_A_VALUE = 16
# More rows than this repay the general route, whose kernels read long rows and column-major arrays
# where they lie. They need this many columns: `narrowest_for_thin_kernels` in tuning.hpp.
_MANY_ROWS, _LONG_ROW = 1024, 48
_PLAIN_TYPES = "?bBhHiIlLqQefd"  # NumPy's own booleans, integers and floats of up to 64 bits


def mapped_directly(model: Any, X: Any, *, inverse: bool) -> Array | None:
    """X's scores under a `Projection`, or with `inverse` the rows whose scores are X."""
    if type(X) is not np.ndarray:
        return None
    try:
        (components, centre, scale), whiten = model._affine_parts(), model.whiten
    except AttributeError:  # it is not fitted
        return None
    if not isinstance(components, np.ndarray) or type(whiten) is not bool:
        return None
    if X.ndim != 2 or components.ndim != 2 or X.dtype.char not in _PLAIN_TYPES or not X.size:
        return None
    if not components.size or components.shape[1] != model.n_features_in_:
        return None
    if model._bounds is not None or getattr(model, "missing", "raise") != "raise":
        return None

    is_single, n_rows, n_threads = model._gives_float32(X.dtype, components.dtype), len(X), 1
    is_by_columns = X.strides[0] < X.strides[1]
    if n_rows > _MANY_ROWS and not inverse and (is_by_columns or X.shape[1] >= _LONG_ROW):
        return None
    is_large = (
        n_rows * (components.size + _WORK_A_VALUE * sum(components.shape)) > WORK_WORTH_A_TEAM
    )
    if is_large:
        require_memory(
            n_rows * components.shape[inverse] * (4 if is_single else 8),
            "The result",
            "Write it to disk with out=, or take it in parts with transform_batches.",
        )
    if is_large or model.n_threads is not None:
        n_threads = thread_count(model.n_threads)
    if inverse and (fill := model._fill) is not None:
        centre = np.where(np.isnan(fill), np.nan, centre)
    deviations = np.sqrt(model.explained_variance_, dtype=np.float64) if whiten else None
    return _core.affine_map(X, components, inverse, centre, scale, deviations, is_single, n_threads)
