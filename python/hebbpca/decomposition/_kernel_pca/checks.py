"""What is done about results that are negative, too small, too large or inaccurate."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, PositiveSpectrumWarning

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.decomposition._kernel_pca.spectrum import Spectrum

# Shares of the largest eigenvalue. They are scikit-learn's, so that as many components are kept.
_TAKEN_FOR_ZERO = {FLOAT32: 2e-7, FLOAT64: 1e-12}
_TRULY_NEGATIVE = {FLOAT32: 5e-3, FLOAT64: 1e-5}


def nonnegative(values: Array, dtype: np.dtype[Any]) -> Array:
    """The eigenvalues, with 0 for the negligible ones. A negative one has no real scores."""
    largest = max(values[0], 0)
    if values[-1] < -_TRULY_NEGATIVE[dtype] * largest:
        raise ValueError(
            f"There are significant negative eigenvalues (down to {values[-1]:.3g}, where the "
            f"largest is {values[0]:.3g}), so the kernel is not positive semi-definite on these "
            f"rows. Set n_components to at most {np.count_nonzero(values > 0)}, the number of "
            "positive ones, or use another kernel."
        )
    return np.where(values >= _TAKEN_FOR_ZERO[dtype] * largest, values, 0)


def in_dtype(results: Array, dtype: np.dtype[Any]) -> Array:
    if results.dtype != dtype and np.abs(results).max(initial=0) > float(np.finfo(dtype).max):
        raise ValueError(f"The results overflow {dtype}. Rescale X, or pass it as float64.")
    return results.astype(dtype, copy=False)


def warn_of_zeros(values: Array, least_rank: int) -> None:
    """`least_rank` is the rank that ordinary data of this shape would have."""
    if (rank := np.count_nonzero(values)) < min(len(values), least_rank):
        warn(
            f"Only {rank} of the {len(values)} eigenvalues can be told from 0, so the scores on "
            "the other components are 0. Rows may repeat, a column may be constant or far larger "
            "than the rest, or the kernel may be nearly constant. Scale X, change gamma, or ask "
            "for fewer components.",
            PositiveSpectrumWarning,
        )


def warn_if_identity(values: Array, gamma: float) -> None:
    """Under an RBF kernel, each row that is near no other gives an eigenvalue of 1."""
    if (n_ones := np.count_nonzero(np.abs(values - 1) < 1e-6)) > (len(values) > 1):
        warn(
            f"gamma={gamma:g} is so large that many rows are similar only to themselves. "
            f"{n_ones} of the components have the eigenvalue 1 of an identity matrix, and their "
            "directions are arbitrary. Lower gamma, or scale X."
        )


def warn_unless_converged(spectrum: Spectrum, tol: float) -> None:
    if spectrum.converged:
        return
    if spectrum.is_limited_by_rounding:
        cause = (
            "The kernel's values vary so little, beside their size, that rounding limits it. "
            "Centre and scale X, or raise gamma."
        )
    else:
        cause = "The solver ran out of iterations. Raise max_iter or tol."
    warn(
        f"Not every component is certain to a residual of {tol:g}; see residuals_. {cause}",
        ConvergenceWarning,
    )
