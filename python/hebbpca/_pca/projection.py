"""What a fitted PCA does, however it was fitted."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.features import check_features
from hebbpca._common.inputs import FLOAT32, result_dtype
from hebbpca._common.memory import require_memory
from hebbpca._common.parameters import check_choice, check_flag
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._common.warn import warn
from hebbpca._core import Decoding, Frame
from hebbpca._pca.direct import mapped_directly
from hebbpca._pca.gaps import tables
from hebbpca._pca.gaps.gap_model import STORED_GAP_MODEL, GapModel
from hebbpca._pca.gaps.inference import GapReader
from hebbpca._pca.out import for_set_output, write_results
from hebbpca._pca.row_functions import Affine, Quadratic
from hebbpca._rows import Rows, open_rows, unwrapped
from hebbpca._rows.base import RowFunction, identity_frame
from hebbpca._rows.opening import to_host
from hebbpca._storage import Stored
from hebbpca._storage.model import Model


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    __metadata_request__transform = {"out": UNUSED}  # noqa: RUF012
    _stored_fields: ClassVar[tuple[Stored, ...]] = (
        Stored("mean_remainder", "_mean_remainder"),
        Stored("fill", "_fill"),
        Stored("column_variances", "_column_variances"),
        STORED_GAP_MODEL,
    )

    whiten: bool
    n_threads: int | None
    components_: Array
    explained_variance_: Array
    noise_variance_: float
    mean_: Array
    scale_: Array
    n_components_: int
    _mean_remainder: Array
    _bounds: tuple[Array, Array] | None = None  # on each column's values, if they are clipped
    _fill: Array | None = None  # each column's observed mean, or NaN if it had no values
    _column_variances: Array | None = None  # in standardized units, if the fit took gaps
    _gap_model: GapModel | None = None  # what fills gaps, if the components and the noise do not

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> AnyArray:
        """Fit to X, and return its scores. X is read again, so it cannot be a generator."""
        return self._fit_and_score(X, sample_weight=sample_weight)

    def _fit_and_score(self, X: Any, **weights: Any) -> AnyArray:
        if isinstance(X, Iterator):
            raise ValueError(
                f"X is a {type(X).__name__}, which can be read only once, and fit_transform reads "
                "it again. Pass a function that returns a fresh iterator, or use StreamingPCA.fit."
            )
        with self._all_or_nothing():
            return for_set_output(self, self.fit(X, **weights)._scores(X))

    def transform(self, X: Any, *, out: Any = None) -> AnyArray:
        """The rows' scores on the components.

        Parameters
        ----------
        X : any input that `fit` takes, or an iterator of batches
        out : array of shape (n_samples, n_components), optional
            Where to write the scores, a batch at a time: a memmap, or an h5py or Zarr array.

        Returns
        -------
        `out` if it was given. Otherwise a lazy Dask array for Dask input, an array on the same
        device for a tensor or a GPU array, and a NumPy array for all else.
        """
        if out is None:
            return for_set_output(self, self._scores(X))
        write_results(out, X, self._open(X), self._scoring(), len(self.components_))
        return for_set_output(self, out)

    def transform_batches(self, X: Any) -> Iterator[AnyArray]:
        """The scores a batch at a time, each computed when it is asked for."""
        return self._open(X).map_batches(self._scoring())

    @available_if(lambda self: hasattr(self, "missing"))  # type: ignore[untyped-decorator]
    def impute(self, X: Any, *, out: Any = None) -> Any:
        """X with each gap filled as `missing` says, and its other values as they are.

        Parameters
        ----------
        X : any input that `transform` takes
        out : array of shape (n_samples, n_features), optional
            Where to write the rows, a batch at a time: a memmap, or an h5py or Zarr array.

        Returns
        -------
        `out` if it was given. Otherwise a table, masked array or sparse matrix of X's kind, with
        its labels, or else the kind of array that `transform` gives. A column that had no values
        in the fit keeps its gaps, as NaN.
        """
        if not self._takes_gaps:
            raise ValueError("impute needs missing='mean' or missing='model'; got missing='raise'.")
        X, _ = unwrapped(X)
        rows = self._open(X)
        imputed = self._gap_reader().imputed
        if out is not None:
            write_results(out, X, rows, imputed, rows.n_features)
            return out
        if tables.is_dask_table(X):
            return X.map_partitions(self.impute, meta=dict.fromkeys(X.columns, rows.dtype))
        return tables.imputed_like(X, rows, imputed)

    def inverse_transform(self, X: Any) -> AnyArray:
        """The rows that have the scores X, in the input's units."""
        if (restored := mapped_directly(self, X, inverse=True)) is not None:
            return restored
        rows, k = self._open_scores(X), len(self.components_)
        if (restored := mapped_directly(self, rows.as_array(), inverse=True)) is not None:
            return restored
        if rows.n_features != k:
            raise ValueError(f"X has {rows.n_features} columns, and there are {k} components.")
        W = self.components_ * self.scale_.astype(np.float64)
        if check_flag("whiten", self.whiten):
            W *= np.sqrt(self.explained_variance_, dtype=np.float64)[:, None]
        centre = np.where(self._has_values(), self._frame().centre, np.nan)
        return rows.map(Affine(identity_frame(k), W, centre))

    def reconstruction_error(self, X: Any) -> AnyArray:
        """Each row's squared distance from its reconstruction, in the input's units.

        A row with gaps is judged by its observed entries, here and in `score_samples`.
        """
        return self._errors(self._open(X), self.scale_.astype(np.float64))

    def score_samples(self, X: Any) -> AnyArray:
        """Each row's log-likelihood under probabilistic PCA (Tipping and Bishop 1999)."""
        rows = self._open(X)
        if self._richer_model is not None:
            return rows.map(self._gap_reader().log_likelihoods)
        V, variances, noise = self._gaussian(invertible=True)
        n, k = np.count_nonzero(self._has_values()), V.shape[1]
        log_determinant = np.log(variances).sum() + 2 * np.log(self.scale_, dtype=np.float64).sum()
        log_determinant += (n - k) * math.log(noise) if k < n else 0
        constant = -0.5 * float(log_determinant + n * math.log(2 * math.pi))
        outside = np.full(len(V), noise**-0.5 if k < n else 0)
        complete = Quadratic(self._frame(), V, outside, variances**-0.5, -0.5, constant)
        if not self._takes_gaps:
            return rows.map(complete)
        reader = self._gap_reader()
        return rows.map(reader.unless_complete(complete, reader.log_likelihoods))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(np.asarray(to_host(self.score_samples(X))).mean(dtype=np.float64))

    def get_covariance(self) -> Array:
        """The model's n×n covariance, in the input's units."""
        V, variances, noise, divisors = self._distribution(invertible=False)
        return self._square_matrix(V, variances, noise, divisors)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance()`."""
        V, variances, noise, divisors = self._distribution(invertible=True)
        return self._square_matrix(V, 1 / variances, 1 / noise if noise else 0, 1 / divisors)

    @property
    def _missing(self) -> str:
        return check_choice(
            "missing", getattr(self, "missing", "raise"), ("raise", "mean", "model")
        )

    @property
    def _takes_gaps(self) -> bool:
        return self._missing != "raise"

    @property
    def _richer_model(self) -> GapModel | None:
        return self._gap_model if self._missing == "model" else None

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) in ("mean", "model")
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _open(self, X: Any) -> Rows:
        if "components_" not in vars(self):  # the full check is a fifth of a small transform
            check_is_fitted(self)
        rows = open_rows(
            X,
            n_threads=thread_count(self.n_threads),
            single_pass=True,
            gaps=self._takes_gaps,
            weighted=False,
        )
        self._check_columns(rows, reset=False)
        return rows

    def _open_scores(self, X: Any) -> Rows:
        check_is_fitted(self)
        return open_rows(
            X, n_threads=thread_count(self.n_threads), single_pass=True, weighted=False
        )

    def _check_columns(self, rows: Rows, *, reset: bool) -> None:
        check_features(self, rows.n_features, rows.column_labels, reset=reset)

    def _scores(self, X: Any) -> AnyArray:
        has_names = "feature_names_in_" in vars(self)  # which `_open` compares
        if not has_names and (scores := mapped_directly(self, X, inverse=False)) is not None:
            return scores
        rows = self._open(X)
        if rows.known_length == 0:
            raise ValueError(f"X has 0 samples (shape=(0, {rows.n_features})).")
        if (scores := mapped_directly(self, rows.as_array(), inverse=False)) is not None:
            return scores
        return rows.map(self._scoring())

    def _standardized_errors(self, X: Any) -> AnyArray:
        return self._errors(self._open(X), np.ones(self.n_features_in_))

    def _errors(self, rows: Rows, units: Array) -> AnyArray:
        V = self.components_.T.astype(np.float64)
        complete = Quadratic(self._frame(), V, units, np.zeros(V.shape[1]))
        if not self._takes_gaps:
            return rows.map(complete)
        reader = self._gap_reader()
        return rows.map(reader.unless_complete(complete, partial(reader.squared_errors, units)))

    def _has_values(self) -> Array:
        """Which columns had any in the fit."""
        return np.ones(len(self.mean_), bool) if self._fill is None else ~np.isnan(self._fill)

    def _gap_reader(self) -> GapReader:
        if self._fill is None:
            raise ValueError("This model was fitted by a release that took no gaps. Fit it again.")
        V, variances, noise = self._gaussian(invertible=False)
        return GapReader.of(
            self._frame(),
            self._fill,
            V,
            variances,
            noise,
            self._richer_model,
            fills_by_model=self._missing == "model",
        )

    def _affine_parts(self) -> tuple[Array, Array, Array | None]:
        """The components, the centre, and the scale if there is one. They are only to be read."""
        return self.components_, self.mean_ + self._mean_remainder, self.scale_

    def _gives_float32(self, of_rows: np.dtype[Any], of_model: np.dtype[Any]) -> bool:
        return result_dtype(of_rows) is FLOAT32

    def _frame(self) -> Frame:
        lowest, highest = self._bounds or ((), ())
        centre, gain = self.mean_ + self._mean_remainder, 1 / self.scale_.astype(np.float64)
        return Frame(centre, gain, 0, Decoding(lowest=lowest, highest=highest))

    def _scoring(self) -> RowFunction:
        divisors = self._score_divisors()
        frame, V = self._frame(), np.asarray(self.components_, np.float64).T
        complete = Affine(frame, V / divisors if self.whiten else V)
        if not self._takes_gaps:
            return complete
        reader = self._gap_reader()
        if reader.fills_by_model:
            return reader.unless_complete(complete, partial(reader.scores, divisors))
        return Affine(reader.mean_filling, complete.W)

    def _score_divisors(self) -> Array:
        if not check_flag("whiten", self.whiten):
            return np.ones(len(self.components_))
        deviations = np.sqrt(self.explained_variance_, dtype=np.float64)
        if n_null := np.count_nonzero(deviations == 0):
            warn(
                f"{n_null} of the {len(deviations)} components have no variance, so their "
                "whitened scores are 0. Ask for fewer components.",
                RuntimeWarning,
            )
        return np.where(deviations > 0, deviations, np.inf)

    def _distribution(self, *, invertible: bool) -> tuple[Array, Array, float, Array]:
        """`_gaussian`, or the richer model that fills gaps; and the divisors of its columns."""
        if (richer := self._richer_model) is not None:
            return richer.over_all_columns(self._has_values())
        return *self._gaussian(invertible=invertible), self.scale_

    def _gaussian(self, *, invertible: bool) -> tuple[Array, Array, float]:
        """The components as columns, the variances along them, and the variance elsewhere."""
        check_is_fitted(self)
        V, noise = self.components_.T.astype(np.float64), float(self.noise_variance_)
        variances = np.maximum(self.explained_variance_, noise, dtype=np.float64)
        n = np.count_nonzero(self._has_values())
        if invertible and (not variances.all() or (noise == 0 and V.shape[1] < n)):
            raise ValueError(
                "The model's covariance is singular, so it has no precision or likelihood: the "
                f"data vary in only {np.count_nonzero(variances)} of {n} directions. Ask "
                "for fewer components than that."
            )
        return V, variances, noise

    def _square_matrix(self, V: Array, along: Array, elsewhere: float, units: Array) -> Array:
        """diag(units) (V diag(along − elsewhere) Vᵀ + elsewhere·I) diag(units)"""
        require_memory(12.0 * len(V) ** 2, "The n×n matrix", "Work with components_ instead.")
        units = units.astype(np.float64) * self._has_values()
        V = V * units[:, None]
        matrix: Array = (V * (along - elsewhere)) @ V.T
        matrix[np.diag_indices_from(matrix)] += elsewhere * units**2
        fits = self.explained_variance_.dtype == self.components_.dtype
        return matrix.astype(self.components_.dtype, copy=False) if fits else matrix
