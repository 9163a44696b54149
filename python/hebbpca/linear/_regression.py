"""Least squares through a bottleneck."""

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.dataframes import column_labels
from hebbpca._common.features import check_features
from hebbpca._common.parameters import check_integer
from hebbpca._common.types import Array
from hebbpca._rows.tables import as_labels, as_rows, as_table, as_targets, as_weights
from hebbpca._storage import stored_as
from hebbpca.linear._base import LinearNetwork
from hebbpca.linear._compression import compress


@stored_as("linear.ReducedRankRegression")
class ReducedRankRegression(MultiOutputMixin, RegressorMixin, LinearNetwork):  # type: ignore[misc]
    """Least squares whose coefficients have a limited rank: ŷ = xED + intercept.

    Where the columns of X are dependent, it takes the shortest of the best coefficients.

    Parameters
    ----------
    rank : int, optional
        The width k of the hidden layer, at most the number of features and of targets. None
        takes that most, which is ordinary least squares.
    solver : {"exact", "alternating", "gradient"}, default="exact"
        The closed form; the best encoder and the best decoder in turn; or gradient descent.
    init : (E, D), optional
        Where the last two start, n × k and k × m. By default, at small random weights.
    learning_rate : float, optional
        For "gradient", a fixed step on the mean of the rows' squared errors. By default it
        needs none: gradients are made conjugate and free of units, and each step goes to the
        lowest point of its line.
    tol : float, default=1e-8
        Training stops at a critical point, as `LossLandscape.classify` judges with this `tol`.
        It warns if it finds none, or a saddle. 0 runs exactly `max_iter` iterations, silently.
    max_iter : int, default=10000
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    coef_, intercept_ : ndarray of shapes (m, n) and (m,)
        Or of shape (n,), and a number, if y was 1-D. All weights are float64.
    encoder_, decoder_ : ndarray of shapes (n, k) and (k, m)
    loss_curve_, loss_ : list of float, and float
        The sum of the squared errors after each iteration, and at the end.
    n_iter_ : int
        1 for "exact".
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_linnerud
    >>> from hebbpca.linear import ReducedRankRegression
    >>> model = ReducedRankRegression(1).fit(*load_linnerud(return_X_y=True))
    >>> model.coef_.shape, int(np.linalg.matrix_rank(model.coef_))
    ((3, 3), 1)
    """

    coef_: Array

    def __init__(
        self,
        rank: int | None = None,
        *,
        solver: str = "exact",
        init: tuple[Any, Any] | None = None,
        learning_rate: float | None = None,
        tol: float = 1e-8,
        max_iter: int = 10_000,
        random_state: Any = 0,
    ) -> None:
        self.rank = rank
        self.solver = solver
        self.init = init
        self.learning_rate = learning_rate
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X and y, which has one column or several. Weights count rows."""
        with self._all_or_nothing():
            rows = as_rows(X)
            check_features(self, rows.shape[1], column_labels(X), reset=True)
            Y = as_targets(y, rows.shape[0], np.float64)
            n, m = rows.shape[1], Y.shape[1]
            k = min(n, m) if self.rank is None else check_integer("rank", self.rank, 1, min(n, m))
            parameters = self._training_parameters(n, k, m)
            compressed = compress(rows, Y, as_weights(sample_weight, len(Y)))
            if parameters.solver == "exact":
                E, D = compressed.critical_point(np.arange(min(k, len(Y))))
                idle = k - len(D)  # too few rows to give every hidden unit work
                E, D = np.pad(E, [(0, 0), (0, idle)]), np.pad(D, [(0, idle), (0, 0)])
                self._keep(E, D, [compressed.loss(E, D)])
            else:
                self._descend(compressed, parameters)
            coef = (self.encoder_ @ self.decoder_).T
            intercept = compressed.y_mean - coef @ compressed.x_mean
            is_flat = as_labels(y, len(Y)).ndim == 1
            self.coef_, self.intercept_ = (coef[0], intercept[0]) if is_flat else (coef, intercept)
        return self

    def predict(self, X: Any) -> Array:
        """Return the predictions, in the shape that y had."""
        check_is_fitted(self)
        table = as_table(X)
        check_features(self, table.shape[1], column_labels(X), reset=False)
        return np.asarray(table @ self.coef_.T + self.intercept_)
