"""With a linear kernel, JKJ is ZZᵀ for the centred rows Z, so ordinary PCA finds its eigenpairs.

If ZᵀZv = λv, then the scores Zv are an eigenvector of ZZᵀ, with the same λ.
"""

from typing import NamedTuple

import numpy as np

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Frame
from hebbpca._pca.attributes import usual_signs
from hebbpca._rows.host import HostBatch
from hebbpca.decomposition._kernel_pca.points import unit_rows
from hebbpca.decomposition._kernel_pca.spectrum import Spectrum
from hebbpca.decomposition._method import Method


class Axes(NamedTuple):
    mean: Array
    components: Array  # one in each column

    def scores(self, X: AnyArray, n_threads: int) -> Array:
        if self.components.size == 0:
            return np.empty((X.shape[0], 0))
        rows = HostBatch(X, None, n_threads)
        rows.dtype = FLOAT64
        return np.asarray(rows.project(Frame(self.mean, np.ones(len(self.mean))), self.components))

    def cosine_scores(self, X: AnyArray, n_threads: int) -> Array:
        return self.scores(unit_rows(X), n_threads)


def is_cheaper_by_pca(n_rows: int, n_features: int, count: int) -> bool:
    """Whether the components are smaller than K."""
    return n_rows > 1 and count * n_features <= n_rows**2


def linear_spectrum(
    X: AnyArray, method: Method, count: int, n_threads: int
) -> tuple[Spectrum, Axes]:
    """Past the rank that X's shape allows, the eigenvalues are 0 and the vectors are arbitrary."""
    rows = HostBatch(X, None, n_threads)
    moments = rows.moments()
    solved = method.solve(rows, moments, min(count, rows.n_features), n_threads)
    values = solved.variances * (rows.n_rows - 1)

    rank = int(np.count_nonzero(values))
    scores = Axes(moments.mean, solved.vectors[:, :rank]).scores(X, n_threads)
    signs = usual_signs(scores)
    U = scores * (signs / np.sqrt(values[:rank]))
    if rank < count:
        others = np.random.default_rng(0).standard_normal((rows.n_rows, count - rank))
        U = np.hstack([U, np.linalg.qr(np.hstack([U, others]))[0][:, rank:]])
    missing = (0, count - len(values))
    residuals, converged = solved.quality["residuals_"], solved.quality["converged_"]
    spectrum = Spectrum(np.pad(values, missing), U, np.pad(residuals, missing), converged)
    V = np.pad(solved.vectors[:, :rank] * signs, [(0, 0), (0, count - rank)])
    return spectrum, Axes(moments.mean, V)
