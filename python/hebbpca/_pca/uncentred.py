"""What `TruncatedSVD` reports of rows that were not centred: their scores' variances."""

from dataclasses import replace

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Decoding, Moments, Precision
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows
from hebbpca._rows.base import AS_STORED

# A difference may lose this factor of its accuracy, which float32 can spare at a residual of 1e-4.
_MOST_CANCELLATION = 100


def variances_of_scores(
    rows: Rows,
    moments: Moments,
    V: Array,
    mean_squares: Array,
    scale: Array | None = None,
    decoding: Decoding = AS_STORED,
) -> tuple[Array, Array]:
    """The variance (ddof = 0) of each column of (X / scale)V, and its share of that of X / scale.

    It is the score's mean square less its squared mean. If that cancels, a pass measures it.
    `moments` are those of the rows under `decoding`.
    """
    divisors = 1 if scale is None else scale
    variances = mean_squares - np.einsum("i,ij->j", moments.mean / divisors, V) ** 2
    if (_MOST_CANCELLATION * variances < mean_squares).any():
        centred = Standardization.of(
            moments, moments.weight, center=True, scale=False if scale is None else scale
        )
        H = rows.operator(replace(centred, decoding=decoding).frame).hebbian(V, Precision.float64)
        variances = np.einsum("ij,ij->j", V, H) * centred.variance_unit
    variances = np.where(mean_squares > 0, np.maximum(variances, 0), 0)
    total = (moments.scatter / divisors**2).sum() / moments.weight
    return variances, variances / (total or 1)
