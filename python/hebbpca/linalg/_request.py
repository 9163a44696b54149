"""The arguments that `svd` and `eigh` share, and their warning."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.parameters import check_integer, check_real, draw_seed
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._pca.options import Options


def checked_options(k: Any, tol: Any, max_iter: Any, random_state: Any) -> Options:
    options = Options(
        count=check_integer("k", k, 1),
        tol=0 if tol is None else check_real("tol", tol, high=1),
        seed=draw_seed(random_state),
        singular_values=True,
    )
    if max_iter is None:
        return options
    return replace(options, max_iter=check_integer("max_iter", max_iter, 1))


def for_shape(options: Options, shape: tuple[int, int], dtype: np.dtype[Any]) -> Options:
    if options.count > min(shape):
        raise ValueError(f"k={options.count} is more than the shorter side of A, of shape {shape}.")
    return options.for_rows(*shape, dtype)


def warn_unless_converged(residuals: Array, tol: float, *, are_leading: bool) -> None:
    worst = int(residuals.argmax())
    if residuals[worst] > tol:
        fault = f"value {worst} has a residual of {residuals[worst]:.2g}"
    elif not are_leading:
        fault = "the values found may not be the largest"
    else:
        return
    warn(
        f"The result did not reach tol={tol:g}: {fault}. Raise max_iter, or raise tol if the "
        "products with A are no more accurate than that.",
        ConvergenceWarning,
    )
