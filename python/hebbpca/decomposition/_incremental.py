"""scikit-learn's `IncrementalPCA`."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from hebbpca._common.parameters import check_flag, check_integer
from hebbpca._common.threads import thread_count_for_fit
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._rows import Rows, open_rows
from hebbpca._storage import Stored, stored_as
from hebbpca._streaming.plan import LEAST_ROWS
from hebbpca.decomposition._base import DropIn, as_in_scikit_learn
from hebbpca.decomposition._method import Method
from hebbpca.decomposition._running import Running


class _Solved:
    """A fitted attribute that is computed when it is read, so that a batch costs no solve.

    Once the user has set one, the attributes are all there is, and later batches go on from them.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        model._solve()
        if self._name not in vars(model):
            raise AttributeError(f"This {owner.__name__} has no {self._name} until it is fitted.")
        return vars(model)[self._name]

    def __set__(self, model: Any, value: Any) -> None:
        model._solve()
        vars(model).pop("_running", None)
        vars(model)[self._name] = value


@stored_as("decomposition.IncrementalPCA")
class IncrementalPCA(DropIn):
    """PCA a batch at a time, in place of `sklearn.decomposition.IncrementalPCA`.

    It keeps more than scikit-learn's does between batches (see `StreamingPCA`), so it is
    usually nearer to `PCA`, and for up to 256 columns it is the same.

    Parameters
    ----------
    n_components : int or None
        None is as many as the first batch has rows, or columns if they are fewer.
    whiten : bool
        Whether `transform` divides the scores by their standard deviations.
    batch_size : int or None
        The rows in a batch of `fit`: five times the columns by default. If one batch holds all of
        X, it is solved as `PCA` solves it. Otherwise X is read once, in parts of our own choice.
    copy : bool
        Checked, and not needed. X is never written to.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_, var_
        As in scikit-learn.
    n_components_, n_samples_seen_, batch_size_, n_features_in_, feature_names_in_
        As in scikit-learn.
    noise_variance_ : float
        As in `PCA`: the mean variance of the components that were left out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> IncrementalPCA(2).partial_fit(X[:70]).partial_fit(X[70:]).explained_variance_.round(3)
    array([4.228, 0.243])
    """

    __metadata_request__partial_fit = {"check_input": UNUSED}  # noqa: RUF012
    _stored_fields = (Stored("running", "_running", Running.export, Running.restore),)

    components_: Any = _Solved()
    explained_variance_: Any = _Solved()
    explained_variance_ratio_: Any = _Solved()
    singular_values_: Any = _Solved()
    noise_variance_: Any = _Solved()
    mean_: Any = _Solved()
    var_: Any = _Solved()

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh with X, which may be any input of `StreamingPCA.fit`."""
        self._check_parameters()
        with self._all_or_nothing():
            n_threads = thread_count_for_fit(X, None)
            rows = open_rows(X, n_threads=n_threads, single_pass=True)
            self._check_columns(rows, reset=True)
            self.batch_size_ = self.batch_size or 5 * rows.n_features
            N, count = rows.known_length, self._count(rows, self.batch_size_)
            # A last batch of fewer rows than components belongs to the one before.
            if N is not None and self.batch_size_ + (self.n_components or 1) > N:
                self._fit_one_batch(rows, count, n_threads)
            else:
                empty = Running.empty(count, rows.n_features, n_threads)
                self._adopt(empty.with_rows(rows, n_threads))
                check_sample_size(int(self.n_samples_seen_), 2, rows.n_features)
                self._solve()
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Go on with more rows. They are checked whatever `check_input` is: that costs no pass."""
        if self._took_plain_rows(X):
            return self
        with self._all_or_nothing():
            n_threads = thread_count_for_fit(X, None, LEAST_ROWS)
            rows = open_rows(X, n_threads=n_threads, single_pass=True)
            running = self._so_far(n_threads)
            self._check_columns(rows, reset=running is None)
            if running is None:
                self._check_parameters()
                count = self._count(rows, rows.n_features)
                running = Running.empty(count, rows.n_features, n_threads)
            running = running.with_rows(rows, n_threads)
            if not running.n_rows:
                raise ValueError("X has 0 samples, and the first batch needs at least one.")
            self._adopt(running)
        return self

    def _took_plain_rows(self, X: Any) -> bool:
        """Try the stream's shortcut, since opening X would take far longer than storing a row."""
        running: Running | None = vars(self).get("_running")
        if running is None or type(X) is not np.ndarray or "feature_names_in_" in vars(self):
            return False
        if running.n_rows != self.n_samples_seen_ or self.n_components not in (None, running.count):
            return False
        if running := running.with_plain_rows(X):
            self._adopt(running)
        return running is not None

    def _check_parameters(self) -> None:
        check_flag("whiten", self.whiten)
        check_flag("copy", self.copy)
        for name in ("n_components", "batch_size"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 1, 2**63 - 1)

    def _count(self, rows: Rows, most: int) -> int:
        return self.n_components or min(rows.known_length or most, most, rows.n_features)

    def _fit_one_batch(self, rows: Rows, count: int, n_threads: int) -> None:
        """A stream is approximate on wide rows, where scikit-learn's one SVD is not."""
        moments = rows.moments()
        check_sample_size(moments.rows, moments.weight, rows.n_features)
        solved = Method("auto").solve(rows, moments, count, n_threads)
        self.__dict__.pop("_running", None)
        self.__dict__.update(
            as_in_scikit_learn(solved.attributes, moments.rows),
            var_=moments.scatter / moments.weight,
            n_samples_seen_=moments.rows,
        )

    def _so_far(self, n_threads: int) -> Running | None:
        if not vars(self).get("n_samples_seen_"):
            return None
        running: Running | None = vars(self).get("_running")
        if running is None or running.n_rows != self.n_samples_seen_:
            running = Running.resumed(self, n_threads)
        if self.n_components not in (None, running.count):
            raise ValueError(
                f"n_components is {self.n_components!r}, and the model so far has {running.count} "
                "components. Set it back, or call fit to start afresh."
            )
        return running

    def _adopt(self, running: Running) -> None:
        state = self.__dict__
        if "components_" in state:
            for name in _SOLVED_NAMES:
                state.pop(name, None)
        state.update(_running=running, n_samples_seen_=running.n_rows, n_components_=running.count)

    def _solve(self) -> None:
        if "_running" in vars(self) and "components_" not in vars(self):
            running = vars(self)["_running"].for_reading()
            self.__dict__.update(running.attributes(), _running=running)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


_SOLVED_NAMES = [name for name, item in vars(IncrementalPCA).items() if isinstance(item, _Solved)]
