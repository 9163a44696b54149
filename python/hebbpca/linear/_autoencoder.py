"""The linear network that reproduces its input, and so finds the principal subspace."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.dataframes import column_labels
from hebbpca._common.features import check_features
from hebbpca._common.parameters import check_integer
from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._core import Frame
from hebbpca._pca.attributes import with_signs_fixed
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._pca.row_functions import Affine
from hebbpca._rows.base import BATCH_ELEMENTS, identity_frame
from hebbpca._rows.host import HostBatch
from hebbpca._rows.tables import as_rows, as_weights
from hebbpca._storage import stored_as
from hebbpca.linear._base import LinearNetwork, TrainingParameters
from hebbpca.linear._compression import compress
from hebbpca.linear._graded import completed, graded_svd
from hebbpca.linear._loss import CompressedLoss

# Past this share of the variance, tr C − Σλ has lost too many digits to serve as the loss.
_NEARLY_ALL = 1 - 1e-4


@stored_as("linear.LinearAutoencoder")
class LinearAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearNetwork):  # type: ignore[misc]
    """The network x̂ = (x − μ)ED + μ, trained to the least squared error.

    Its minimum is PCA's, but training finds only the subspace: a code is the principal scores
    times some invertible matrix. `components_` recovers the axes. The other parameters and
    attributes are `ReducedRankRegression`'s, without `rank`, `coef_` and `intercept_`.

    Parameters
    ----------
    n_components : int, optional
        The width k of the code. None takes the most: the fewer of the rows and the features.
    solver : {"exact", "alternating", "gradient"}, default="exact"
        "exact" takes the weights from `HebbianPCA`, with this `tol`, and suits any width.
    n_threads : int, optional
        For that, and for the forward pass.

    Attributes
    ----------
    components_ : ndarray of shape (k, n)
        The principal axes within the decoder's subspace, in PCA's order and with its signs.
    mean_ : ndarray of shape (n,)
    n_components_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca import HebbianPCA
    >>> from hebbpca.linear import LinearAutoencoder
    >>> X = load_iris().data
    >>> model = LinearAutoencoder(2, solver="gradient").fit(X)
    >>> np.allclose(model.components_, HebbianPCA(2).fit(X).components_, atol=1e-6)
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str = "exact",
        init: tuple[Any, Any] | None = None,
        learning_rate: float | None = None,
        tol: float = 1e-8,
        max_iter: int = 10_000,
        n_threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.init = init
        self.learning_rate = learning_rate
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train to reproduce X. Weights count rows, and y is ignored."""
        with self._all_or_nothing():
            batch = self._open(X)
            check_features(self, batch.n_features, column_labels(X), reset=True)
            n, most = batch.n_features, min(batch.X.shape)
            k = most if self.n_components is None else self.n_components
            name = f"For n_samples={batch.n_rows} and n_features={n}, n_components"
            self.n_components_ = check_integer(name, k, 1, most)
            parameters = self._training_parameters(n, self.n_components_, n)
            weights = as_weights(sample_weight, batch.n_rows)
            if parameters.solver == "exact":
                self._fit_exactly(batch, weights, parameters)
            else:
                compressed = compress(batch.X, None, weights)
                self._descend(compressed, parameters)
                self.mean_, self.components_ = compressed.x_mean, _axes(compressed, self.decoder_)
        return self

    def transform(self, X: Any) -> Array:
        """Return the codes (x − μ)E."""
        return np.asarray(self._open_like_fitted(X).project(_frame(self.mean_), self.encoder_))

    def inverse_transform(self, X: Any) -> Array:
        """Return the rows hD + μ that these codes h stand for."""
        check_is_fitted(self)
        codes, k = self._open(X), self.n_components_
        if codes.n_features != k:
            raise ValueError(f"A code has {k} columns; got {codes.n_features}.")
        return np.asarray(Affine(identity_frame(k), self.decoder_, self.mean_)(codes))

    def reconstruction_error(self, X: Any) -> Array:
        """Return each row's squared distance from its reconstruction."""
        batch, errors = self._open_like_fitted(X), []
        for part in batch.split(max(BATCH_ELEMENTS // batch.n_features, 1)):
            Z = part.framed(_frame(self.mean_))
            errors.append(np.square(Z - Z @ self.encoder_ @ self.decoder_).sum(axis=1))
        return np.concatenate(errors)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the mean reconstruction error, so that higher is better."""
        errors = self.reconstruction_error(X)
        return -float(np.average(errors, weights=as_weights(sample_weight, len(errors))))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _open(self, X: Any) -> HostBatch:
        return HostBatch(as_rows(X), None, thread_count(self.n_threads))

    def _open_like_fitted(self, X: Any) -> HostBatch:
        check_is_fitted(self)
        batch = self._open(X)
        check_features(self, batch.n_features, column_labels(X), reset=False)
        return batch

    def _fit_exactly(
        self, batch: HostBatch, weights: Array | None, parameters: TrainingParameters
    ) -> None:
        k, tol = parameters.width, parameters.tol or None
        pca = HebbianPCA(k, tol=tol, n_threads=batch.n_threads, random_state=parameters.seed)
        # PCA counts its weights as rows, and needs more than one. The loss only scales with them.
        mean_weight = 1.0 if weights is None else float(weights.mean())
        pca.fit(batch.X, sample_weight=None if weights is None else weights / mean_weight)
        self.mean_, self.components_ = np.array(pca._frame().centre), pca.components_.astype(float)
        loss = (
            float(pca.noise_variance_) * (batch.n_features - k) * (batch.n_rows - 1) * mean_weight
        )
        if k < batch.n_features and pca.explained_variance_ratio_.sum() > _NEARLY_ALL:
            errors = pca.reconstruction_error(batch.X).astype(np.float64)
            loss = float(errors.sum() if weights is None else errors @ weights)
        self._keep(self.components_.T.copy(), self.components_.copy(), [loss])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _frame(centre: Array) -> Frame:
    return Frame(centre, np.ones(len(centre)), 0)


def _axes(compressed: CompressedLoss, D: Array) -> Array:
    """Orthonormalise D's rows, and find the scatter's eigenvectors within their span."""
    basis = compressed.decoder_basis(D)
    within = graded_svd(compressed.A @ basis.T, compressed.noise)[2]
    axes = completed(within, len(D)) @ basis
    return with_signs_fixed(axes.T).T
