"""The estimator around a stream."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from hebbpca._common.parameters import check_flag
from hebbpca._common.threads import thread_count, thread_count_for_fit
from hebbpca._common.types import Array
from hebbpca._pca.projection import Projection
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._rows import Rows, open_rows
from hebbpca._storage import Stored, stored_as
from hebbpca._streaming.attributes import stream_attributes
from hebbpca._streaming.plan import LEAST_ROWS, Plan
from hebbpca._streaming.stored import export_stream, restore_stream
from hebbpca._streaming.stream import Stream


def _solved(name: str) -> Any:
    """A fitted attribute that is computed when it is first read. Each reader gets a copy."""
    return property(lambda model: copy.copy(model._attributes()[name]))


@stored_as("StreamingPCA")
class StreamingPCA(Projection):
    """Principal component analysis in one pass, with no learning rate to choose.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance in (0, 1), or None for all.
    solver : {"auto", "exact", "block", "sanger"}
        "exact" keeps the n×n covariance. "block" keeps twice as many directions as are asked
        for, and is approximate. "auto" takes "exact" where it costs no more. "sanger" is the
        classic rule, a row at a time (Oja's, for one component), and is for study.
    half_life : float, optional
        The number of rows after which a row's weight has halved. By default nothing fades.
    missing : {"raise", "mean"}
        What to do with gaps: NaN, masked entries and nulls. With "mean", a gap counts as its
        column's running mean. See `impute`.
    whiten, center, scale, n_threads, random_state, verbose
        As in `HebbianPCA`. The means and deviations are running ones.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_
        As in `HebbianPCA`, but each sign follows the component's earlier one. Until enough rows
        are in, the missing components have variance 0. Each reading gives a copy.
    mean_, scale_, n_components_, n_features_in_, feature_names_in_, solver_
        As in `HebbianPCA`.
    shortfall_ : float
        No true variance is more than this above its entry of `explained_variance_`. It is 0 for
        "exact". For "block" it is all the variance that was discarded, which is seldom near the
        true error; reading the model warns if the discards may have hidden a component.
    n_samples_seen_ : int
        The rows so far, whatever their weights and ages.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca import StreamingPCA
    >>> pca = StreamingPCA(2)
    >>> for row in load_iris().data:
    ...     pca = pca.partial_fit([row])
    >>> pca.explained_variance_.round(3)
    array([4.228, 0.243])
    """

    components_ = _solved("components_")
    explained_variance_ = _solved("explained_variance_")
    explained_variance_ratio_ = _solved("explained_variance_ratio_")
    singular_values_ = _solved("singular_values_")
    noise_variance_ = _solved("noise_variance_")
    mean_ = _solved("mean_")
    scale_ = _solved("scale_")
    n_components_ = _solved("n_components_")
    shortfall_ = _solved("shortfall_")
    _mean_remainder = _solved("_mean_remainder")
    _fill = _solved("_fill")

    _stream: Stream
    n_samples_seen_: int
    solver_: str

    _stored_fields = (Stored("stream", "_stream", export_stream, restore_stream),)

    def __init__(
        self,
        n_components: int | float | None,
        *,
        solver: str = "auto",
        half_life: float | None = None,
        whiten: bool = False,
        center: bool = True,
        scale: bool = False,
        missing: str = "raise",
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.half_life = half_life
        self.whiten = whiten
        self.center = center
        self.scale = scale
        self.missing = missing
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start afresh, and make one pass over X: any input of `HebbianPCA.fit`, or a generator."""
        with self._all_or_nothing():
            n_threads = thread_count(self.n_threads)
            stream = self._take_in(X, sample_weight, None, n_threads, verbose=bool(self.verbose))
            check_sample_size(stream.n_rows, 2, stream.plan.n_features)
            self._adopt(stream)
            seen = stream.answer(n_threads).standardization
            if stream.plan.half_life is None and seen.degrees_of_freedom == 0:
                check_sample_size(stream.n_rows, seen.weight, stream.plan.n_features)
            self._attributes()
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Go on with more rows, as few or as many as there are."""
        if sample_weight is None and self._took_plain_rows(X):
            return self
        with self._all_or_nothing():
            so_far = self._stream_so_far()
            n_threads = thread_count_for_fit(X, self.n_threads, LEAST_ROWS)
            start = so_far and so_far.settled(n_threads)
            stream = self._take_in(X, sample_weight, start, n_threads, verbose=False)
            if stream is not start and stream.n_rows:
                self._adopt(stream)
            elif so_far is None:
                for name in ("n_features_in_", "feature_names_in_"):
                    self.__dict__.pop(name, None)
        return self

    def merge(self, other: "StreamingPCA") -> Self:
        """Take in the rows that `other` has seen, and return self. `other` is not changed."""
        if not isinstance(other, StreamingPCA):
            raise TypeError(f"Only a StreamingPCA can be merged; got {type(other).__name__}.")
        if self.half_life is not None or other.half_life is not None:
            raise ValueError("Models with a half_life cannot be merged: their rows have no order.")
        if "sanger" in (self.solver, other.solver):
            raise ValueError("solver='sanger' cannot merge. Use 'block' or 'exact'.")
        mine, theirs = self._stream_so_far(), other._stream_so_far()
        if theirs is None:
            return self
        plan = mine.plan if mine else Plan.of(self, theirs.plan.n_features)
        terms = _merge_terms(self if mine else other, plan), _merge_terms(other, theirs.plan)
        for name, value in terms[0].items():
            if value != terms[1][name]:
                raise ValueError(f"The models differ in {name}: {value} and {terms[1][name]}.")
        n_threads = thread_count(self.n_threads)
        with self._all_or_nothing():
            if mine is None:
                columns = {"n_features_in_", "feature_names_in_"} & set(vars(other))
                self.__dict__.update({name: getattr(other, name) for name in columns})
                self._adopt(theirs.under(plan))
            else:
                self._adopt(mine.settled(n_threads).joined(theirs, n_threads))
        return self

    def _took_plain_rows(self, X: Any) -> bool:
        """Try the stream's shortcut, since opening X would take far longer than storing a row."""
        if type(X) is not np.ndarray or "feature_names_in_" in vars(self):
            return False
        so_far = self._stream_so_far()
        if self.n_threads is not None:
            thread_count(self.n_threads)  # only to check it
        stream = so_far.with_plain_rows(X) if so_far and so_far.is_settled else None
        if stream is not None:
            self._stream, self.n_samples_seen_ = stream, stream.n_rows
        return stream is not None

    def _take_in(
        self, X: Any, sample_weight: Any, stream: Stream | None, n_threads: int, *, verbose: bool
    ) -> Stream:
        gaps = stream.plan.takes_gaps if stream else self._takes_gaps
        rows = open_rows(X, sample_weight, n_threads=n_threads, single_pass=True, gaps=gaps)
        self._check_columns(rows, reset=stream is None)
        if stream is None:
            check_flag("whiten", self.whiten)
            stream = Stream.empty(Plan.of(self, rows.n_features), n_threads)
        if verbose and not rows.is_distributed:
            return _fold_with_progress(rows, stream)
        return stream.with_rows(rows)

    def _stream_so_far(self) -> Stream | None:
        stream: Stream | None = vars(self).get("_stream")
        if stream is None or (fixed := stream.plan.parameters.items()) <= vars(self).items():
            return stream
        for name, value in fixed:
            if getattr(self, name) != value:
                raise ValueError(
                    f"{name} changed from {value!r} to {getattr(self, name)!r} in mid-stream. "
                    "Set it back, or call fit to start afresh."
                )
        return stream

    def _adopt(self, stream: Stream) -> None:
        state = self.__dict__
        state.update(_stream=stream, n_samples_seen_=stream.n_rows, solver_=stream.plan.solver)

    def _affine_parts(self) -> tuple[Array, Array, Array]:
        found = self._attributes()  # with no copies
        return found["components_"], found["mean_"] + found["_mean_remainder"], found["scale_"]

    def _attributes(self) -> dict[str, Any]:
        if "_stream" not in vars(self):
            check_is_fitted(self)
        stream = self._stream
        if "attributes" not in stream.cache:
            names, n_threads = vars(self).get("feature_names_in_"), thread_count(self.n_threads)
            stream.cache["attributes"] = stream_attributes(stream, names, n_threads)
        return stream.cache["attributes"]  # type: ignore[no-any-return]

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)


def _merge_terms(model: StreamingPCA, plan: Plan) -> dict[str, Any]:
    return {
        "n_features": plan.n_features,
        "n_components": plan.share or plan.count,
        "solver": plan.solver,
        "center": plan.center,
        "scale": plan.scale,
        "missing": "mean" if plan.takes_gaps else "raise",
        "feature names": list(getattr(model, "feature_names_in_", [])),
    }


def _fold_with_progress(rows: Rows, start: Stream) -> Stream:
    with tqdm(total=rows.known_length, desc="PCA", unit=" rows") as bar:
        return rows.fold(partial(Stream.with_batch, report=bar.update), start, None)
