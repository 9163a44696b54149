"""From eigenpairs in a solver's frame to scikit-learn's fitted attributes."""

from typing import Any

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import zero_level
from hebbpca._pca.standardization import Standardization


def fitted_attributes(
    values: Array,
    vectors: Array,
    standardization: Standardization,
    dtype: np.dtype[Any],
    unexplained: float | None = None,
) -> dict[str, Any]:
    """`unexplained` is the trace less the values, if it is known better than by subtracting."""
    n, k = vectors.shape
    vectors = standardization.widened(vectors)
    trace, unit = standardization.trace, standardization.variance_unit
    if unexplained is None:
        rest = trace - values.sum()
        unexplained = rest if k < n and rest > (1 + k**0.5) * zero_level(trace) else 0.0
    variances = values * unit
    mean = rounded(standardization.mean, dtype)
    return {
        "components_": np.ascontiguousarray(vectors.T, dtype),
        "explained_variance_": rounded(variances, dtype),
        "explained_variance_ratio_": (values / trace if trace * unit else 0 * values).astype(dtype),
        "singular_values_": rounded(
            np.sqrt(variances * max(standardization.degrees_of_freedom, 0)), dtype
        ),
        "noise_variance_": rounded(np.array(unexplained * unit / max(n - k, 1)), dtype)[()],
        "mean_": mean,
        "scale_": rounded(standardization.scale, dtype),
        "n_components_": k,
        # The centre less mean_: what clipping moved it by, and what float32 cannot hold of it.
        "_mean_remainder": standardization.centre - mean,
        "_fill": standardization.fill,
        "_column_variances": standardization.diagonal * unit
        if standardization.decoding.has_gaps
        else None,
    }


def usual_signs(V: Array) -> Array:
    """Those that make each column's largest entry positive, as in scikit-learn and the solvers."""
    signs: Array = np.sign(V[np.abs(V).argmax(axis=0), np.arange(V.shape[1])])
    return signs


def with_signs_fixed(V: Array) -> Array:
    return np.asarray(V * usual_signs(V))


def rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    """The values in `dtype`, unless they are out of its range."""
    if values.dtype == dtype:
        return values.copy()
    sizes, limits = np.abs(values[values != 0]), np.finfo(dtype)
    fits = not sizes.size or float(limits.tiny) <= sizes.min() <= sizes.max() <= float(limits.max)
    return values.astype(dtype) if fits else values
