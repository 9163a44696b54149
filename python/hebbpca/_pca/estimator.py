"""PCA of data that can be read more than once."""

from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.history import History
from hebbpca._common.parameters import check_flag
from hebbpca._common.threads import thread_count_for_fit
from hebbpca._common.warn import warn
from hebbpca._core import Solver
from hebbpca._pca.fitting import fit
from hebbpca._pca.framing import Framing
from hebbpca._pca.gaps import checks as gap_checks
from hebbpca._pca.options import Options, with_progress_bar
from hebbpca._pca.projection import Projection
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._rows import open_rows
from hebbpca._storage import Record, Stored, stored_as

_HISTORY = Record(History, "iterations", "passes", "eigenvalues", "residuals")


@stored_as("HebbianPCA")
class HebbianPCA(Projection):
    """Principal component analysis to a tolerance, with the error reported.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        A count, a share of the variance in (0, 1), or None for all that the solver can find.
        "mle" finds all, and keeps as many as Minka's (2000) evidence favours. With 0, the model
        is a mean and `noise_variance_`.
    solver : {"auto", "lanczos", "exact", "sanger", "oja", "hebb"}
        "auto" takes the cheaper of block Lanczos and the exact solver. The learning rules are
        for study; Hebb's and Oja's find one component.
    tol : float, optional
        The residual to reach: 1e-4 for float32 results and 1e-8 for float64 by default.
        0 runs exactly `max_iter` iterations, with no warning.
    max_iter : int, optional
        The most Hebbian products: 20,000 for the rules and 2,000 for Lanczos by default.
    step : {"adaptive", "normalized", "plain"}
        How far a rule moves along its direction.
    learning_rate : float, optional
        The step's η: 0.1, 0.01 and 1/(2 tr C) by default.
    init : array of shape (n_components, n_features), optional
        Starting components.
    whiten : bool
        Whether `transform` divides the scores by their standard deviations.
    center : bool
        Whether to subtract each column's mean.
    scale : bool or array of shape (n_features,)
        Whether to divide each column by its deviation (ddof = 1); or divisors of your own.
    clip : float, optional
        A bound on the standardized values, (X − mean_) / scale_. Those past ±clip count as
        ±clip, here and in new rows, and the clipped columns are centred again.
    missing : {"raise", "mean", "model"}
        What to do with gaps: NaN, masked entries and nulls. "mean" puts the column's mean in
        them, which shrinks the variances. "model" fits probabilistic PCA to the observed entries
        alone; `solver` then finds its start, and `solver_` is "em". See `impute`.
    gap_rank : int, optional
        The rank of the model that fills gaps, for missing="model". By default that is
        `n_components`, unless such a model fills them badly; a higher rank is then chosen.
    n_threads : int, optional
        By default, the cores that the process may use, or fewer if `threadpool_limits`,
        OMP_NUM_THREADS or OPENBLAS_NUM_THREADS says so.
    random_state : int, RandomState, Generator or None
        Seeds the starting vectors.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_
        As in scikit-learn's `PCA`, with its signs.
    n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn's `PCA`.
    noise_variance_ : float
        (tr C − Σλ) / (n_features − n_components).
    scale_ : ndarray of shape (n_features,)
        What each column is divided by: 1 for a constant one, and for all unless `scale`.
    residuals_ : ndarray of shape (n_components,)
        ‖Cv − λv‖ / λ. A true eigenvalue lies within this share of each reported one.
    converged_ : bool
        Whether the components met `tol`. If not, `fit` warns.
    solver_ : str
        The solver that gave the answer.
    gap_rank_ : int or None
        The rank of the model that fills gaps, for missing="model".
    n_iter_, n_passes_ : int
        The iterations (1 for "exact"), and the reads of the data.
    history_ : named tuple of arrays
        `iterations`, `passes`, `eigenvalues` and `residuals`, a row for each record.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca import HebbianPCA
    >>> pca = HebbianPCA(2).fit(load_iris().data)
    >>> pca.explained_variance_.round(3)
    array([4.228, 0.243])
    >>> pca.converged_
    True
    """

    _stored_fields = (
        Stored("history", "history_", _HISTORY.export, _HISTORY.restore),
        Stored("bounds", "_bounds"),
    )

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        step: str = "adaptive",
        learning_rate: float | None = None,
        init: Any = None,
        whiten: bool = False,
        center: bool = True,
        scale: Any = False,
        clip: float | None = None,
        missing: str = "raise",
        gap_rank: int | None = None,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.step = step
        self.learning_rate = learning_rate
        self.init = init
        self.whiten = whiten
        self.center = center
        self.scale = scale
        self.clip = clip
        self.missing = missing
        self.gap_rank = gap_rank
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X.

        Parameters
        ----------
        X : rows of real numbers
            An array, a DataFrame, a sparse matrix, a Dask or GPU array, anything with a shape
            and row slices, or a function that returns a fresh iterator of batches. A batch may
            be `Weighted(X, weights)`.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            How many times each row counts.
        """
        options = Options.of(self)
        may_take_many_passes = options.solver != Solver.auto or self.missing == "model"
        n_threads = thread_count_for_fit(None if may_take_many_passes else X, self.n_threads)
        check_flag("whiten", self.whiten)
        with self._all_or_nothing():
            rows = open_rows(X, sample_weight, n_threads=n_threads, gaps=self._takes_gaps)
            self._check_columns(rows, reset=True)
            options.check_width(rows.n_features)
            framing = Framing.of(self, rows)
            moments = rows.moments(framing.decoding)
            check_sample_size(moments.rows, moments.weight, rows.n_features)
            with with_progress_bar(options, shown=bool(self.verbose)) as options:
                found = fit(rows, moments, framing, options, n_threads)

            seen, report = found.seen, found.report
            self.__dict__.update(found.attributes(rows.dtype))
            iterations, passes, values, residuals = report.history
            self.history_ = History(
                iterations, passes + framing.n_passes, values * seen.variance_unit, residuals
            )
            self.n_passes_ = report.passes + framing.n_passes
            self._bounds = seen.bounds
            self.n_iter_ = report.iterations
            self.n_samples_ = moments.rows
            self.solver_ = report.solver
            self.residuals_ = report.residuals
            self.converged_ = report.converged
            names = vars(self).get("feature_names_in_")
            if framing.takes_gaps:
                count = min(self.n_components_, found.gap_rank)
                gap_checks.warn_of_thin_columns(seen, count, framing.missing, names)
            self._gap_model = found.gap_model
            self.gap_rank_ = found.gap_rank if framing.missing == "model" else None
            if found.misfit is not None:
                warn(found.misfit.message(names))
            if message := found.warning(names):
                warn(message, ConvergenceWarning)
        return self
