"""The estimator around a stream."""

import warnings
from functools import partial
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from hebbpca._common.parameters import check_flag
from hebbpca._common.threads import thread_count
from hebbpca._pca.attributes import fitted_attributes
from hebbpca._pca.projection import Projection
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._rows import Rows, open_rows
from hebbpca._storage import Stored, stored_as
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.stored import export_stream, restore_stream
from hebbpca._streaming.stream import Stream


def _solved(name: str) -> Any:
    """A fitted attribute that is computed when it is first read."""
    return property(lambda model: model._attributes()[name])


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
    whiten, center, scale, n_threads, random_state, verbose
        As in `HebbianPCA`. The means and deviations are running ones.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_
        As in `HebbianPCA`, but each sign follows the component's earlier one. Until enough rows
        are in, the missing components have variance 0.
    mean_, scale_, n_components_, n_features_in_, feature_names_in_, solver_
        As in `HebbianPCA`.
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
    _mean_remainder = _solved("_mean_remainder")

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
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start afresh, and make one pass over X: any input of `HebbianPCA.fit`, or a generator."""
        with self._all_or_nothing():
            n_threads = thread_count(self.n_threads)
            stream = self._take_in(X, sample_weight, None, n_threads, verbose=bool(self.verbose))
            check_sample_size(stream.n_rows, 2, stream.plan.n_features)
            self._adopt(stream, n_threads)
            if stream.plan.half_life is None:
                weight = stream.answer(n_threads).moments.weight
                check_sample_size(stream.n_rows, weight, stream.plan.n_features)
            self._attributes()
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Go on with more rows, as few or as many as there are."""
        with self._all_or_nothing():
            so_far, n_threads = self._stream_so_far(), thread_count(self.n_threads)
            stream = self._take_in(X, sample_weight, so_far, n_threads, verbose=False)
            if stream.n_rows:
                self._adopt(stream, n_threads)
            else:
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
                self._adopt(theirs.under(plan), n_threads)
            else:
                self._adopt(mine.joined(theirs, n_threads), n_threads)
        return self

    def _take_in(
        self, X: Any, sample_weight: Any, stream: Stream | None, n_threads: int, *, verbose: bool
    ) -> Stream:
        rows = open_rows(X, sample_weight, n_threads=n_threads, single_pass=True)
        self._check_columns(rows, reset=stream is None)
        if stream is None:
            check_flag("whiten", self.whiten)
            stream = Stream.empty(Plan.of(self, rows.n_features), n_threads)
        if verbose and not rows.is_distributed:
            return _fold_with_progress(rows, stream)
        shards = partial(Stream.empty, stream.plan, 1), partial(Stream.joined, n_threads=1)
        return rows.fold(Stream.with_batch, stream, shards if stream.plan.can_merge else None)

    def _stream_so_far(self) -> Stream | None:
        stream: Stream | None = vars(self).get("_stream")
        for name, value in stream.plan.parameters.items() if stream else ():
            if getattr(self, name) != value:
                raise ValueError(
                    f"{name} changed from {value!r} to {getattr(self, name)!r} in mid-stream. "
                    "Set it back, or call fit to start afresh."
                )
        return stream

    def _adopt(self, stream: Stream, n_threads: int) -> None:
        rows_before = vars(self).get("n_samples_seen_", 0)
        self._stream = stream.settled(rows_before, n_threads)
        self.n_samples_seen_ = stream.n_rows
        self.solver_ = stream.plan.solver

    def _attributes(self) -> dict[str, Any]:
        if "_stream" not in vars(self):
            check_is_fitted(self)
        stream = self._stream
        if "attributes" not in stream.cache:
            values, vectors, seen, moments = stream.answer(thread_count(self.n_threads))
            if seen.degrees_of_freedom == 0 and moments.scatter.any():
                faded = ", faded by half_life," if stream.plan.half_life else ""
                raise NotFittedError(
                    f"So far sample_weight{faded} sums to {moments.weight:g}, too little for a "
                    "variance. Weights count rows: multiply them up, or add more rows."
                )
            if len(values) < len(vectors) and 0 < values.sum() <= stream.plan.share * seen.trace:
                warnings.warn(
                    f"The {len(values)} components that are tracked explain "
                    f"{values.sum() / seen.trace:.3g} of the variance, short of "
                    f"{stream.plan.share}. Give n_components as a count, or use solver='exact'.",
                    ConvergenceWarning,
                    stacklevel=3,
                )
            stream.cache["attributes"] = fitted_attributes(values, vectors, seen, stream.dtype)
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
        "feature names": list(getattr(model, "feature_names_in_", [])),
    }


def _fold_with_progress(rows: Rows, start: Stream) -> Stream:
    with tqdm(total=rows.known_length, desc="PCA", unit=" rows") as bar:
        return rows.fold(partial(Stream.with_batch, report=bar.update), start, None)
