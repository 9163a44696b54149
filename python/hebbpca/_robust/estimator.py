"""PCA of the ordinary rows, which it finds for itself."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.parameters import check_flag, check_integer, check_real, draw_seed
from hebbpca._common.threads import one_blas_thread, thread_count
from hebbpca._common.types import AnyArray
from hebbpca._common.warn import warn
from hebbpca._pca.attributes import fitted_attributes
from hebbpca._pca.fitting import Fit
from hebbpca._pca.framing import Framing, check_scale
from hebbpca._pca.options import Options
from hebbpca._pca.projection import Projection
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._robust import mcd
from hebbpca._robust.support import Support, find_support, held_out_distances
from hebbpca._robust.table import Table
from hebbpca._rows import Batch, Rows, open_rows
from hebbpca._storage import Stored, stored_as


@stored_as("RobustPCA")
class RobustPCA(Projection):
    """Principal components that outliers cannot turn: ROBPCA (Hubert and others 2005).

    It finds the ordinary rows, and gives their PCA. `analysis.outliers` then shows how far each
    row strays, and `plot.outliers` draws the outlier map.

    Parameters
    ----------
    n_components : int
    support_fraction : float in [0.5, 1]
        The share of the rows that are sure to be ordinary. The others may lie anywhere. It is
        `alpha` in the paper and in R's rrcov.
    scale : bool or array of shape (n_features,)
        Whether to divide each column by its deviation over the ordinary rows; or your own divisors.
    whiten, tol, n_threads
        As in `HebbianPCA`.
    random_state : int, RandomState, Generator or None
        Seeds the directions along which outliers are sought.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_samples,)
        The rows that the components rest on. About 5% of Gaussian rows fall outside it too.
    components_, mean_, scale_, residuals_, converged_
        Those of a `HebbianPCA` of those rows.
    explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_
        The same, made larger by what the cut-off takes from the tails of a Gaussian.
    n_components_, n_samples_, n_features_in_, feature_names_in_
        As in `HebbianPCA`.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((500, 3)) * [3, 1, 1]
    >>> X[:100, 2] += 50
    >>> pca = RobustPCA(1).fit(X)
    >>> abs(pca.components_[0]).round(1), bool(pca.support_[:100].any())
    (array([1., 0., 0.]), False)
    """

    _stored_fields = (Stored("q_moments", "_q_moments"),)

    def __init__(
        self,
        n_components: int = 2,
        *,
        support_fraction: float = 0.75,
        scale: Any = False,
        whiten: bool = False,
        tol: float | None = None,
        n_threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.support_fraction = support_fraction
        self.scale = scale
        self.whiten = whiten
        self.tol = tol
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the ordinary rows, and their components.

        Parameters
        ----------
        X : any input that `HebbianPCA.fit` takes, with no gaps and no weights
            Batches must come in the same order in each pass.
        y : ignored
        """
        options = Options(
            count=check_integer("n_components", self.n_components, 1),
            tol=0 if self.tol is None else check_real("tol", self.tol, high=1),
            seed=draw_seed(self.random_state),
        )
        fraction, n_threads = self._fraction, thread_count(self.n_threads)
        check_flag("whiten", self.whiten)
        # NumPy's idle threads spin after each small product, on the cores that ours then need.
        with self._all_or_nothing(), one_blas_thread():
            rows = open_rows(X, n_threads=n_threads)
            self._check_columns(rows, reset=True)
            options.check_width(rows.n_features)
            framing = Framing(scale=check_scale(self.scale, rows))
            table = Table(X, _count_rows(rows), rows.n_features, rows.dtype, framing, n_threads)
            options = options.for_rows(table.n_rows, rows.n_features, rows.dtype)

            support = find_support(table, options, fraction)
            found = table.fit(support.mask, options)
            self.__dict__.update(_untrimmed_attributes(found, support, rows.dtype))
            self.support_, self.n_samples_ = support.mask, table.n_rows
            self.residuals_, self.converged_ = found.report.residuals, found.report.converged
            q = np.ldexp(held_out_distances(table, found, support.mask), 2 * found.seen.exponent)
            self._q_moments = mcd.cube_root_moments(q, fraction)
            if message := found.warning(vars(self).get("feature_names_in_")):
                warn(message, ConvergenceWarning)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> AnyArray:  # type: ignore[override]
        """Fit to X, and return the scores of all its rows."""
        return self._fit_and_score(X)

    def _q_limit(self, level: float, reference_q: Any = None) -> float:
        """The Q that this share of ordinary rows stay within, by the fitted rows or by others."""
        if reference_q is None:
            return mcd.q_cutoff(self._q_moments, level)
        return mcd.q_cutoff(mcd.cube_root_moments(reference_q, self._fraction), level)

    @property
    def _fraction(self) -> float:
        return check_real(
            "support_fraction", self.support_fraction, 0.5, 1, include_low=True, include_high=True
        )


def _count_rows(rows: Rows) -> int:
    """This pass also finds any value that cannot be used."""
    moments = rows.moments()
    if rows.total(_count_weighted):
        raise ValueError("RobustPCA takes no weights, since it marks whole rows. Repeat the rows.")
    check_sample_size(moments.rows, moments.weight, rows.n_features)
    return moments.rows


def _count_weighted(batch: Batch) -> int:
    return int(batch.weights is not None)


def _untrimmed_attributes(found: Fit, support: Support, dtype: np.dtype[Any]) -> dict[str, Any]:
    """The fitted attributes, with the variance given back that the cut-off took from the tails."""
    report, factor = found.report, support.variance_factor
    values = factor * report.values
    unexplained = report.unexplained * (factor if support.n_trimmed > len(values) else 1)
    shares = values / (values.sum() + unexplained or 1)
    attributes = fitted_attributes(values, report.vectors, found.seen, dtype, unexplained)
    return attributes | {"explained_variance_ratio_": shares.astype(dtype)}
