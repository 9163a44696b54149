"""A model of ordinary rows, with stored limits, that watches new ones."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import stats
from sklearn.base import OutlierMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from hebbpca._common.features import check_features
from hebbpca._common.parameters import check_choice, check_integer, check_real
from hebbpca._common.stored_names import STORED_NAMES, class_named
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.projection import Projection
from hebbpca._robust.estimator import RobustPCA
from hebbpca._rows import open_rows, unwrapped
from hebbpca._storage import Record, Stored, stored_as
from hebbpca._storage.model import Model, restored
from hebbpca.analysis._contributions import contributions
from hebbpca.analysis._distances import Distances
from hebbpca.analysis._limits import QLaw, robust_q_limit, rounding_of_q, t2_limit
from hebbpca.analysis._outliers import Outliers, flag_rows
from hebbpca.analysis._reading import copy_into_memory, measure_rows

# A limit is replaced if chance would take so many or so few held-out rows past it this seldom.
_IMPLAUSIBLE = 0.05

_Q_LAW = Record(QLaw, "noise", "size", "spread", "noise_spread", "common_gaps", "common_moments")


def _export_model(model: Any) -> Any:
    """One of our classes goes by its stored name. A user's own is left to pickle."""
    name = STORED_NAMES.get(type(model))
    return model if name is None else {"class": name, "stored": model.__getstate__()}


def _restore_model(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    return restored(class_named(stored["class"]), stored["stored"])


@stored_as("analysis.Monitor")
class Monitor(OutlierMixin, Model):  # type: ignore[misc]
    """An outlier detector for new rows: a PCA of ordinary ones, with limits on T² and Q.

    Parameters
    ----------
    model : an unfitted PCA
        A `HebbianPCA`, `StreamingPCA` or `RobustPCA`, or a linear PCA of `hebbpca.decomposition`.
        It is cloned. Its `missing` says whether rows may have gaps.
    level : float
        The share of new ordinary rows that stay within both limits, so 1 − level is the rate of
        false alarms. Each limit is set at √level.
    n_folds : int
        The rows are cut into this many consecutive blocks. Each is held out in turn, and measured
        by a model of the others.

    Attributes
    ----------
    model_ : the PCA, fitted to all the rows
    t2_limit_, q_limit_ : float
    offset_ : float
        −1: `score_samples` is below this for an outlier.
    n_features_in_, feature_names_in_
        As in the model.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from hebbpca import HebbianPCA
    >>> X = load_wine().data[:59]
    >>> monitor = Monitor(HebbianPCA(3, scale=True)).fit(X)
    >>> new = X[:2].copy()
    >>> new[1, 4] += 80
    >>> monitor.predict(new), int(monitor.contributions(new)[1].argmax())
    (array([ 1, -1]), 4)
    """

    _stored_fields = (
        Stored("model", "model", _export_model, _restore_model),
        Stored("fitted_model", "model_", _export_model, _restore_model),
        Stored("q_law", "_q_law", _Q_LAW.export, _Q_LAW.restore),
        Stored("level_of_each", "_level_of_each"),
    )

    def __init__(self, model: Any, *, level: float = 0.99, n_folds: int = 10) -> None:
        self.model = model
        self.level = level
        self.n_folds = n_folds

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model to ordinary rows, and set the limits.

        Parameters
        ----------
        X : any input that the model's `fit` takes
            It is copied into memory, for the folds. A sparse matrix stays sparse.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            How many times each row counts, if the model takes weights.
        """
        if not isinstance(self.model, Projection):
            raise TypeError(
                "model must be a HebbianPCA, StreamingPCA or RobustPCA, or a linear PCA of "
                f"hebbpca.decomposition; got {self.model!r}. In a pipeline, make the Monitor the "
                "last step."
            )
        level = check_real("level", self.level, high=1) ** 0.5
        n_folds, gaps = check_integer("n_folds", self.n_folds, 2), self.model._takes_gaps
        X, sample_weight = unwrapped(X, sample_weight)
        opened = open_rows(
            X, sample_weight, n_threads=thread_count(self.model.n_threads), gaps=gaps
        )
        rows, weights = copy_into_memory(opened, "Holding out rows of X", gaps=gaps)
        model = _fitted(clone(self.model), X, sample_weight)

        held_out = _held_out_distances(model, rows, weights, n_folds)
        law = QLaw.of(model, held_out)
        t2 = t2_limit(model, level, of_fitted_rows=False)
        q, q_limit = law.scaled_q_and_limit(model, held_out, level)
        if isinstance(model, RobustPCA):  # some of its rows are meant to be past the limits
            q_limit = robust_q_limit(model, level, held_out)
        else:
            t2 = _calibrated(t2, held_out.t2, held_out.weights, level)
            if q_limit > (rounding := rounding_of_q(model)):
                q_limit = max(_calibrated(q_limit, q, held_out.weights, level), rounding)

        with self._all_or_nothing():
            check_features(self, opened.n_features, opened.column_labels, reset=True)
            self.model_, self._q_law, self._level_of_each = model, law, level
            self.t2_limit_, self.q_limit_, self.offset_ = t2, q_limit, -1.0
        return self

    def distances(self, X: Any) -> Outliers:
        """Each row's T² and Q, the stored limits, and the flags, as `outliers` gives them."""
        check_is_fitted(self)
        rows = Distances.of(self.model_, unwrapped(X)[0])
        q, _ = self._q_law.scaled_q_and_limit(self.model_, rows, self._level_of_each)
        return flag_rows(rows.t2, q, self.t2_limit_, self.q_limit_, rows.index)

    def predict(self, X: Any) -> Array:
        """−1 for a row that is past either limit, and 1 for an ordinary one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> Array:
        """Minus the larger of T² and Q, each over its limit."""
        t2, q, *_ = self.distances(X)
        return -np.asarray(np.maximum(_over(t2, self.t2_limit_), _over(q, self.q_limit_)))

    def contributions(self, X: Any, *, distance: str = "both") -> AnyArray:
        """How much a row's distance would fall if one column were set right (Alcala and Qin 2009).

        If one column of a complete row has a large fault, it has the largest contribution.

        Parameters
        ----------
        X : any input that the model's `transform` takes
        distance : {"both", "t2", "q"}
            "both" is T²/`t2_limit_` + Q/`q_limit_`.

        Returns
        -------
        array of shape (n_samples, n_features)
            0 in a gap. For a pandas DataFrame, a DataFrame with its labels.
        """
        check_is_fitted(self)
        units = {"both": (self.t2_limit_, self.q_limit_), "t2": (1, 0), "q": (0, 1)}
        t2_unit, q_unit = units[check_choice("distance", distance, units)]
        if distance == "both" and q_unit == t2_unit == 0:  # the fitted rows were all the same
            q_unit = 1
        measure = partial(contributions, self.model_, t2_unit, q_unit)
        values, index = measure_rows(self.model_, unwrapped(X)[0], measure)
        if index is None:
            return values
        from pandas import DataFrame

        return DataFrame(
            values, index, getattr(X, "columns", getattr(self, "feature_names_in_", None))
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.model, Projection):
            tags.input_tags = get_tags(self.model).input_tags
        return tags


def _fitted(model: Any, X: Any, weights: Any) -> Any:
    if weights is None:
        return model.fit(X)
    if not has_fit_parameter(model, "sample_weight"):
        raise ValueError(f"A {type(model).__name__} takes no weights. Use a HebbianPCA.")
    return model.fit(X, sample_weight=weights)


def _held_out_distances(model: Any, X: AnyArray, weights: Array | None, n_folds: int) -> Distances:
    """Blocks are consecutive, since rows that are close in time often share their noise."""
    if weights is not None:
        X, weights = X[weights > 0], weights[weights > 0]
    N, k = X.shape[0], len(model.components_)
    n_folds = min(n_folds, N)
    if N - -(-N // n_folds) <= k:
        raise ValueError(
            f"With one of {n_folds} folds held out, X's {N} samples are too few for {k} "
            "components. Give more rows, or fit fewer components."
        )
    parts = []
    for block in np.array_split(np.arange(N), n_folds):
        rest = np.delete(np.arange(N), block)
        other = clone(model).set_params(n_components=k)
        _fitted(other, X[rest], None if weights is None else weights[rest])
        parts.append(Distances.of(other, X[block], None if weights is None else weights[block]))
    return Distances.joined(parts)


def _calibrated(limit: float, held_out: Array, weights: Array, level: float) -> float:
    """A limit for Gaussian rows; or the held-out rows' quantile, if a binomial test rejects it."""
    count, n_past = round(weights.sum()), round(weights[held_out > limit].sum())
    as_few, as_many = (
        stats.binom.cdf(n_past, count, 1 - level),
        stats.binom.sf(n_past - 1, count, 1 - level),
    )
    if 2 * min(as_few, as_many) > _IMPLAUSIBLE:
        return limit
    # A new row is as likely to fall in any of the count + 1 spaces between the held-out ones.
    order = np.argsort(held_out)
    place = np.searchsorted(weights[order].cumsum(), min(level * (count + 1), weights.sum() - 1e-9))
    return float(held_out[order[min(place, len(order) - 1)]])


def _over(distances: AnyArray, limit: float) -> Array:
    """Past a limit of 0, any distance is infinitely far."""
    distances = np.asarray(distances)
    return distances / limit if limit > 0 else np.where(distances > 0, np.inf, 0)
