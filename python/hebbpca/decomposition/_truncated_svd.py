"""scikit-learn's `TruncatedSVD`."""

from typing import Any, Self

import numpy as np

from hebbpca._common.parameters import check_choice, check_integer
from hebbpca._common.threads import thread_count_for_fit
from hebbpca._common.types import Array
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._pca.uncentred import variances_of_scores
from hebbpca._rows import open_rows
from hebbpca._storage import stored_as
from hebbpca.decomposition._base import DropIn
from hebbpca.decomposition._method import Method


@stored_as("decomposition.TruncatedSVD")
class TruncatedSVD(DropIn):
    """The leading singular vectors of X, in place of `sklearn.decomposition.TruncatedSVD`.

    X is not centred.

    Parameters
    ----------
    n_components : int
        "randomized" gives no more than there are rows.
    algorithm : {"randomized", "arpack"}
        Sets the accuracy alone, as `svd_solver` does in `PCA`.
    tol, random_state
        As in `PCA`.
    n_iter, n_oversamples, power_iteration_normalizer
        Checked, and not needed.

    Attributes
    ----------
    components_, singular_values_, n_features_in_, feature_names_in_
        As in scikit-learn.
    explained_variance_, explained_variance_ratio_
        The variance of each score about its mean (ddof = 0), and its share of that of X.
    n_samples_, residuals_, converged_
        As in `HebbianPCA`.

    Examples
    --------
    >>> TruncatedSVD(1).fit([[3, 4], [6, 8], [0, 0]]).components_
    array([[0.6, 0.8]])
    """

    center = whiten = False
    # It is no model of a distribution, so these are absent.
    score = score_samples = get_covariance = get_precision = property()

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which may be any input of `HebbianPCA.fit`."""
        count = check_integer("n_components", self.n_components, 1)
        check_integer("n_iter", self.n_iter, 0)
        name = check_choice("algorithm", self.algorithm, ("randomized", "arpack"))
        method = Method.of(self, name)
        with self._all_or_nothing():
            n_threads = thread_count_for_fit(X, None)
            rows = open_rows(X, n_threads=n_threads)
            self._check_columns(rows, reset=True)
            moments = rows.moments()
            if not moments.rows == moments.weight == 1:  # one row has a singular vector too
                check_sample_size(moments.rows, moments.weight, rows.n_features)
            if name == "randomized" and count <= rows.n_features:
                count = min(count, moments.rows)
            method.check_count(count, min(moments.rows, rows.n_features))
            solved = method.solve(rows, moments, count, n_threads, center=False)

            found = solved.attributes
            variances, shares = variances_of_scores(rows, moments, solved.vectors, solved.variances)
            self.__dict__.update(
                solved.quality,
                components_=found["components_"],
                singular_values_=found["singular_values_"],
                explained_variance_=variances.astype(found["explained_variance_"].dtype),
                explained_variance_ratio_=shares.astype(found["mean_"].dtype),
                n_samples_=moments.rows,
            )
        return self

    @property
    def mean_(self) -> Array:  # type: ignore[override]
        """Zeros: no column is centred."""
        return np.zeros(self.components_.shape[1], self.components_.dtype)
