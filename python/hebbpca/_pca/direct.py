"""`transform` and its inverse for an array or a few CSR rows, in one call of the core.

To open rows and bind them to a frame takes ten times as long as one row's scores. This route
reads the model's attributes anew at each call, since users may change them. It gives None for
anything unusual, and the general route then gives the answer or the error.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from hebbpca import _core
from hebbpca._common.inputs import compressed_arrays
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
    is_dense = type(X) is np.ndarray
    if not is_dense and (inverse or type(X) not in (csr_array, csr_matrix)):
        return None
    try:
        (components, centre, scale), whiten = model._affine_parts(), model.whiten
    except AttributeError:  # it is not fitted
        return None
    if not isinstance(components, np.ndarray) or type(whiten) is not bool:
        return None
    if X.ndim != 2 or components.ndim != 2 or X.dtype.char not in _PLAIN_TYPES or 0 in X.shape:
        return None
    if not components.size or components.shape[1] != model.n_features_in_:
        return None
    # The core declines rows with a gap. Only sparse ones are worth the try.
    missing = getattr(model, "missing", "raise")
    may_be_filled = not is_dense and missing == "mean" and model._fill is not None
    if model._bounds is not None or not (missing == "raise" or may_be_filled):
        return None

    n_rows, n_cols = X.shape
    if is_dense:
        has_long_runs = X.strides[0] < X.strides[1] or n_cols >= _LONG_ROW
        if n_rows > _MANY_ROWS and has_long_runs and not inverse:
            return None
        work = n_rows * (components.size + _WORK_A_VALUE * sum(components.shape))
    else:
        if len(X.data) + n_rows > n_cols:  # then they repay rearranging the components
            return None
        work = (len(X.data) + n_rows) * len(components)

    is_single, n_threads = model._gives_float32(X.dtype, components.dtype), 1
    if is_large := work > WORK_WORTH_A_TEAM:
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
    arguments = components, centre, scale, deviations, is_single, n_threads
    if is_dense:
        return _core.affine_map(X, inverse, *arguments)
    indptr, indices, data = compressed_arrays(X)
    return _core.sparse_scores(n_rows, n_cols, indptr, indices, data, *arguments)
