"""scikit-learn's `PCA`."""

from typing import Any, Self

from hebbpca._common.parameters import check_choice, check_flag, check_integer
from hebbpca._common.threads import thread_count_for_fit
from hebbpca._pca.options import check_wanted
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._rows import open_rows
from hebbpca._storage import stored_as
from hebbpca.decomposition._base import DropIn, as_in_scikit_learn
from hebbpca.decomposition._method import Method

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


@stored_as("decomposition.PCA")
class PCA(DropIn):
    """Principal component analysis, in place of `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        A count from 0, a share of the variance in (0, 1), Minka's choice, or None for all (one
        fewer with "arpack", which is also what "auto" means for sparse rows).
    whiten : bool
        Whether `transform` divides the scores by their standard deviations.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}
        Sets the accuracy alone; the fastest solver that reaches it runs. "auto" and "randomized"
        ask for a residual of 1e-8 (1e-4 in float32), and the others for 1e-12 (1e-5).
    tol : float
        If above 0, the residual to reach instead, up to 1e-3. "full" and "covariance_eigh"
        ignore it.
    random_state : int, RandomState, Generator or None
        Seeds the starting vectors. None is the seed 0.
    copy, iterated_power, n_oversamples, power_iteration_normalizer
        Checked, and not needed. X is never copied or written to.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_
        As in scikit-learn.
    noise_variance_, n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    residuals_, converged_
        As in `HebbianPCA`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> PCA(0.95, svd_solver="full").fit(load_iris().data).explained_variance_.round(3)
    array([4.228, 0.243])
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which may be any input of `HebbianPCA.fit`."""
        method = self._checked_method()
        with self._all_or_nothing():
            n_threads = thread_count_for_fit(X, None)
            rows = open_rows(X, n_threads=n_threads)
            self._check_columns(rows, reset=True)
            moments = rows.moments()
            check_sample_size(moments.rows, moments.weight, rows.n_features)

            count, most = self.n_components, min(moments.rows, rows.n_features)
            if count is None:
                is_arpack = method.name == "arpack" or (method.name == "auto" and rows.is_sparse)
                count = max(most - is_arpack, 1)
            method.check_count(count, most)
            solved = method.solve(rows, moments, count, n_threads)
            self.__dict__.update(
                as_in_scikit_learn(solved.attributes, moments.rows), **solved.quality
            )
            self.n_samples_ = moments.rows
        return self

    def _checked_method(self) -> Method:
        check_wanted(self.n_components)
        check_flag("copy", self.copy)
        check_flag("whiten", self.whiten)
        if self.iterated_power != "auto":
            check_integer("iterated_power", self.iterated_power, 0)
        return Method.of(self, check_choice("svd_solver", self.svd_solver, _SOLVERS))
