"""The leading eigenpairs of the centred kernel matrix JKJ, where J = I − 11ᵀ/N."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import norm

from hebbpca._common.memory import memory_limit, require_memory
from hebbpca._common.progress import Progress
from hebbpca._common.types import Array
from hebbpca._core import Solver, zero_level
from hebbpca._core.similarity import Centred
from hebbpca._pca.options import Options
from hebbpca._pca.probes import frobenius_norm, probes, unit_for
from hebbpca._pca.solving import Known, solve
from hebbpca.decomposition._kernel_pca.kernels import Kernel, require_finite

_EPSILON = 2.0**-52
_KEPT_SHARE = 0.4  # of the process's memory, that the lower triangle of K may take
_SOLVERS_SHARE = 0.25  # the same for the solver, unless it needs more
_SPARE_VECTORS = 128  # that it needs for its blocks, however few the components are
_ROWS_PER_PAIR = 10  # `KernelPCA` promises to need no room for K, up to a tenth of its pairs
# With an RBF kernel and 2 pairs, the exact solver was the faster on 100 rows, and Lanczos on 150.
_FEWEST_ROWS_FOR_LANCZOS = 128
_MOST_ROWS_OF_A_BRIEF_FIT = 1000  # for which starting the bar's thread is a waste


@dataclass(frozen=True)
class Spectrum:
    values: Array  # 0 where rounding could account for them
    vectors: Array
    residuals: Array
    converged: bool
    means: Array | None = None  # of the columns of K, less the kernel's constant
    is_limited_by_rounding: bool = False


def leading_spectrum(kernel: Kernel, options: Options, n_threads: int) -> Spectrum:
    n_rows, k = kernel.Y.shape[0], options.count
    is_few = n_rows >= max(_FEWEST_ROWS_FOR_LANCZOS, _ROWS_PER_PAIR * k)
    # Lanczos's basis has at least 2k vectors. The exact solver holds four matrices of K's size.
    needed = 8.0 * n_rows * (3 * k if is_few else 4 * n_rows)
    remedy = f"Set n_components, to {'fewer' if is_few else 'under a tenth of the rows'}."
    require_memory(needed, f"Finding {k} components of {n_rows} rows", remedy)
    limit = memory_limit()
    room = _KEPT_SHARE * (limit - needed)
    # Under a tight cap, the interpreter and the rows take most of it, so Lanczos restarts sooner.
    workspace = min(limit, max(_SOLVERS_SHARE * limit, 3 * needed + 8.0 * n_rows * _SPARE_VECTORS))
    operator = Centred(kernel.among(), room, kernel.threads(n_threads))

    may_be_long = n_rows > _MOST_ROWS_OF_A_BRIEF_FIT or kernel.calls_the_user
    with Progress("KernelPCA", verbose=None if may_be_long else False) as progress:
        progress.watch(operator.passes_made)
        means, size, uncentred_size = _measure(operator, options.seed)
        operator.unit = unit = unit_for(size)
        rounding = _EPSILON * kernel.roundings * uncentred_size
        known = Known(
            trace=size / unit if size > rounding else 0,
            is_trace_known=False,
            is_definite=kernel.is_definite,
            roundoff=rounding / size if size > rounding else None,
        )
        # A tenth of the tolerance is left for the rounding of K, which the solver does not see.
        asked = replace(
            options,
            tol=0.9 * options.tol,
            solver=Solver.lanczos if is_few else Solver.exact,
            memory=workspace,
            progress=progress.note_residual,
        )
        report = solve(operator, asked, known, n_threads)

    values, zero = report.values * unit, zero_level(rounding / _EPSILON)
    errors = report.residuals * np.maximum(np.abs(values), zero / asked.tol) + rounding
    # A small eigenvalue is judged against the rounding of JKJ. What centring cancels is no excuse.
    excused = min(2 * zero, max(1e-11, options.tol / 1000) * size)
    residuals = errors / np.maximum(np.abs(values), max(excused / options.tol, 1e-300))
    is_accurate = bool((residuals <= options.tol).all())
    # The rounding of given entries is like a random matrix, of norm about ε·‖K‖/√N.
    given_rounding = 2 * kernel.given_epsilon * uncentred_size / math.sqrt(n_rows)
    return Spectrum(
        np.where(np.abs(values) > given_rounding, values, 0),
        report.vectors,
        residuals,
        converged=report.converged and is_accurate,
        means=means,
        is_limited_by_rounding=report.converged and not is_accurate,
    )


def _measure(operator: Centred, seed: int) -> tuple[Array, float, float]:
    """One pass gives the columns' means, and estimates the Frobenius norms of JKJ and of K."""
    n_rows = operator.n_features
    W = probes(n_rows, seed)
    W -= W.mean(axis=0)
    W[:, 0] = 1 / n_rows  # the first product is then the means
    H = require_finite(operator.uncentred_times(W))
    means, products = H[:, 0].copy(), H[:, 1:]
    uncentred_size = math.hypot(frobenius_norm(products), math.sqrt(n_rows) * norm(means))
    return means, frobenius_norm(products - products.mean(axis=0)), uncentred_size
