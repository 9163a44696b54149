"""The class: its parameters, its attributes and its methods."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.features import check_features
from hebbpca._common.parameters import check_choice, check_flag, check_integer, check_real
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._core.similarity import Function
from hebbpca._pca.attributes import rounded
from hebbpca._pca.options import Options
from hebbpca._pca.out import for_set_output
from hebbpca._rows import Batch, Rows, open_rows
from hebbpca._rows.base import BATCH_ELEMENTS
from hebbpca._storage import Stored, stored_as
from hebbpca._storage.model import Model
from hebbpca.decomposition._dtypes import promoted
from hebbpca.decomposition._kernel_pca import checks, kernels, linear, points, preimages
from hebbpca.decomposition._kernel_pca.spectrum import leading_spectrum
from hebbpca.decomposition._method import Method

_FUNCTIONS = {"rbf": Function.exp, "poly": Function.power, "sigmoid": Function.tanh}
_KERNELS = ("linear", "poly", "rbf", "sigmoid", "cosine", "precomputed")
_METHODS = {"auto": "auto", "dense": "full", "arpack": "arpack", "randomized": "randomized"}
_PASSES_PER_ITERATION = 10  # an iteration of ARPACK takes at least this many products
_FEWEST_ROWS_OF_A_PART = 1024  # of new rows, so that each thread has a few tiles of them

RowsToResults = Callable[[AnyArray, int], Array]  # of some rows, and the number of threads


@stored_as("decomposition.KernelPCA")
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    """PCA in a kernel's feature space, in place of `sklearn.decomposition.KernelPCA`.

    It needs no room for the N×N kernel matrix, if `n_components` is at most a tenth of N.

    Parameters
    ----------
    n_components : int, optional
        By default, all whose eigenvalue is not 0.
    kernel : {"linear", "poly", "rbf", "sigmoid", "cosine", "precomputed"} or a function
    gamma, degree, coef0, kernel_params, alpha, fit_inverse_transform, remove_zero_eig, copy_X
        As in scikit-learn.
    eigen_solver : {"auto", "dense", "arpack", "randomized"}
        Sets the accuracy alone, as `svd_solver` does in `PCA`. "dense" stands for its "full".
    tol, random_state
        As in `PCA`.
    max_iter : int, optional
        With "auto" or "arpack", the fit stops after ten times as many passes over the matrix.
    iterated_power
        Checked, and not needed.
    n_jobs : int, optional
        For a kernel that is a function. The others use all the threads that NumPy may.

    Attributes
    ----------
    eigenvalues_, eigenvectors_, X_fit_, gamma_, n_features_in_, feature_names_in_
        As in scikit-learn.
    dual_coef_, X_transformed_fit_
        The same, with `fit_inverse_transform`.
    residuals_ : ndarray of shape (n_components,)
        ‖Kv − λv‖ / λ, for the centred kernel matrix K. A true eigenvalue is within that share of λ.
    converged_ : bool

    Examples
    --------
    >>> KernelPCA(1, kernel="rbf").fit_transform([[0], [0], [9]]).round(3).ravel()
    array([-0.471, -0.471,  0.943])
    """

    _stored_fields = (
        Stored("kernel_means", "_kernel_means"),
        Stored("mean", "_mean"),
        Stored("components", "_components"),
    )

    _kernel_means: Array | None  # of the columns of K, less a constant
    _mean: Array | None  # these two stand in for it, if the fit ran ordinary PCA
    _components: Array | None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, any input of `HebbianPCA.fit` that memory can hold."""
        self._check_parameters()
        n_threads = thread_count(None)
        with self._all_or_nothing():
            rows = open_rows(X, n_threads=n_threads, single_pass=True)
            check_features(self, rows.n_features, rows.column_labels, reset=True)
            self.X_fit_ = X = points.gathered(rows, copy=self.copy_X)
            self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
            if self.fit_inverse_transform:
                preimages.check_rows(X)
            self._fit_components(X, n_threads)
            for name in ("dual_coef_", "X_transformed_fit_"):
                self.__dict__.pop(name, None)
            if self.fit_inverse_transform:
                self._fit_preimages(X, n_threads)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit to X, and return its scores, which need no further pass."""
        with self._all_or_nothing():
            return self.fit(X)._fitted_scores()

    def transform(self, X: Any) -> AnyArray:
        """The rows' scores. With a precomputed kernel, X has a column for each fitted row."""
        rows = self._open(X)
        check_features(self, rows.n_features, rows.column_labels, reset=False)
        scoring = partial(_by_parts, self._scoring(), points.is_best_sparse(self.X_fit_))
        return for_set_output(self, rows.map(scoring))

    def inverse_transform(self, X: Any) -> AnyArray:
        """Rows whose scores would be near X. It needs a fit with `fit_inverse_transform`."""
        if not self.fit_inverse_transform:
            raise NotFittedError(
                "The fit_inverse_transform parameter was not set to True, so inverse_transform is "
                "not available."
            )
        check_is_fitted(self, "dual_coef_")
        rows = self._open(X)
        if rows.n_features != (k := self.X_transformed_fit_.shape[1]):
            raise ValueError(f"X has {rows.n_features} columns, and there are {k} components.")
        kernel, C = self._kernel(self.X_transformed_fit_), self.dual_coef_.astype(np.float64)
        function = partial(kernel.weighted_sums, C, kernel.constant * C.sum(axis=0))
        return rows.map(partial(_by_parts, function, False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _check_parameters(self) -> None:
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, _KERNELS)
        check_choice("eigen_solver", self.eigen_solver, _METHODS)
        for name, least in (("n_components", 1), ("max_iter", 1), ("n_jobs", -(2**31))):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), least)
        if not (isinstance(self.iterated_power, str) and self.iterated_power == "auto"):
            check_integer("iterated_power", self.iterated_power, 0)
        for name in ("degree", "alpha", "tol", *["gamma"] * (self.gamma is not None)):
            check_real(name, getattr(self, name), include_low=True)
        check_real("coef0", self.coef0, -math.inf)
        for name in ("fit_inverse_transform", "remove_zero_eig", "copy_X"):
            check_flag(name, getattr(self, name))
        if not isinstance(self.kernel_params, dict | None):
            raise ValueError(f"kernel_params must be a dict or None; got {self.kernel_params!r}.")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel.")

    def _kernel(self, Y: AnyArray) -> kernels.Kernel:
        if callable(self.kernel):
            return kernels.ByFunction(Y, self.kernel, self.kernel_params or {}, self.n_jobs)
        if self.kernel == "precomputed":
            return kernels.Precomputed(Y)
        if self.kernel == "cosine":
            return kernels.Cosine(Y)
        if self.kernel == "linear":
            return kernels.ByFormula(Y, Function.power, gamma=1, coef0=0, degree=1)
        numbers = map(float, (self.gamma_, self.coef0, self.degree))
        return kernels.ByFormula(Y, _FUNCTIONS[self.kernel], *numbers)

    def _fit_components(self, X: AnyArray, n_threads: int) -> None:
        (n_rows, n_features), dtype = X.shape, X.dtype
        is_linear = self.kernel in ("linear", "cosine")
        drops_zeros = self.remove_zero_eig or self.n_components is None
        count = min(self.n_components or n_rows, n_rows)
        if is_linear and drops_zeros:
            count = min(count, n_features)
        method = Method(_METHODS[self.eigen_solver], self.tol, self.random_state)

        if is_linear and linear.is_cheaper_by_pca(n_rows, n_features, count):
            features = points.unit_rows(X) if self.kernel == "cosine" else X
            spectrum, axes = linear.linear_spectrum(features, method, count, n_threads)
            self._mean, self._components = axes
        else:
            options = Options(count, tol=method.residual(dtype), seed=method.seed())
            options = options.for_rows(n_rows, n_rows, dtype)
            if self.max_iter is not None and self.eigen_solver in ("auto", "arpack"):
                options = replace(options, max_iter=_PASSES_PER_ITERATION * self.max_iter)
            spectrum = leading_spectrum(self._kernel(X), options, n_threads)
            self._mean = self._components = None
            checks.warn_unless_converged(spectrum, options.tol)

        values = checks.nonnegative(spectrum.values, dtype)
        if self.kernel == "rbf":
            checks.warn_if_identity(values, self.gamma_)
        if not drops_zeros:
            checks.warn_of_zeros(values, min(n_rows - 1, n_features))
        kept = np.count_nonzero(values) if drops_zeros else count
        self.eigenvalues_ = rounded(values[:kept], dtype)
        self.eigenvectors_ = np.ascontiguousarray(spectrum.vectors[:, :kept], dtype)
        self.residuals_, self.converged_ = spectrum.residuals[:kept], spectrum.converged
        self._kernel_means = spectrum.means

    def _fit_preimages(self, X: Array, n_threads: int) -> None:
        scores = self._fitted_scores()
        if scores.shape[1] == 0:
            raise ValueError("fit_inverse_transform needs a component, and every eigenvalue is 0.")
        C = preimages.ridge_coefficients(self._kernel(scores), X, self.alpha, n_threads)
        self.X_transformed_fit_, self.dual_coef_ = scores, C.astype(scores.dtype, copy=False)

    def _fitted_scores(self) -> Array:
        V = self.eigenvectors_
        return checks.in_dtype(V * np.sqrt(self.eigenvalues_), V.dtype)

    def _open(self, X: Any) -> Rows:
        check_is_fitted(self, "eigenvalues_")
        rows = open_rows(X, n_threads=thread_count(None), single_pass=True, weighted=False)
        if rows.known_length == 0:
            raise ValueError(f"X has 0 samples (shape=(0, {rows.n_features})).")
        return promoted(rows, self.eigenvectors_.dtype)  # type: ignore[no-any-return]

    def _scoring(self) -> RowsToResults:
        lengths = np.sqrt(self.eigenvalues_, dtype=np.float64)
        if self._mean is not None and self._components is not None:
            axes = linear.Axes(self._mean, self._components[:, : len(lengths)] * (lengths > 0))
            return axes.cosine_scores if self.kernel == "cosine" else axes.scores
        # A row's centred kernel values are J(k − means), and J can be applied to the weights.
        A = self.eigenvectors_ * (1 / np.where(lengths > 0, lengths, np.inf))
        A -= A.mean(axis=0)
        offsets = -np.einsum("i,ij->j", np.asarray(self._kernel_means), A)
        return partial(self._kernel(self.X_fit_).weighted_sums, A, offsets)


def _by_parts(function: RowsToResults, stays_sparse: bool, batch: Batch) -> AnyArray:
    """The function of a batch's rows, which are copied only a few million entries at a time."""
    row_size = batch.n_entries // max(batch.n_rows, 1) + 1 if stays_sparse else batch.n_features
    parts = batch.split(max(BATCH_ELEMENTS // row_size, _FEWEST_ROWS_OF_A_PART))
    results = np.concatenate([function(part.host_copy(), batch.n_threads) for part in parts])
    return batch.nearby(checks.in_dtype(results, batch.dtype), batch.dtype)
