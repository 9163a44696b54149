"""What `PCA`, `TruncatedSVD` and `IncrementalPCA` share once they are fitted."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.inputs import FLOAT32
from hebbpca._common.parameters import check_flag
from hebbpca._common.types import AnyArray, Array
from hebbpca._common.warn import warn
from hebbpca._core import Frame
from hebbpca._pca.projection import Projection
from hebbpca._rows import Rows
from hebbpca._storage import Stored
from hebbpca.decomposition._dtypes import promoted


class DropIn(Projection):
    """A projection that needs only scikit-learn's attributes, since its users may set those.

    No method takes `sample_weight`, so a pipeline that routes it passes these steps by.
    """

    _stored_fields = (Stored("centre", "_centre"),)

    n_threads = None
    _centre: Array | None = None  # the fit's mean, of which a float32 `mean_` is the rounding

    def fit_transform(self, X: Any, y: Any = None) -> AnyArray:  # type: ignore[override]
        """Fit to X, and return its scores. X is read again, so it cannot be a generator."""
        return self._fit_and_score(X)

    @cached_property
    def n_features_in_(self) -> int:
        """The number of columns. A model that was put together by hand has its components'."""
        return int(self.components_.shape[1])

    @property
    def scale_(self) -> Array:  # type: ignore[override]
        """Ones: no column is scaled."""
        return np.ones(self.components_.shape[1], self.components_.dtype)

    def _open(self, X: Any) -> Rows:
        return self._promoted(super()._open(X))

    def _open_scores(self, X: Any) -> Rows:
        return self._promoted(super()._open_scores(X))

    def _promoted(self, rows: Rows) -> Rows:
        return promoted(rows, self.components_.dtype)  # type: ignore[no-any-return]

    def _frame(self) -> Frame:
        mean, (k, n) = np.ravel(self.mean_), self.components_.shape
        if not len(mean) == n == self.n_features_in_:
            raise ValueError(
                f"components_ has {n} columns, mean_ has {len(mean)} entries, and n_features_in_ "
                f"is {self.n_features_in_}. Set all three alike."
            )
        if self.whiten and len(self.explained_variance_) != k:
            raise ValueError(
                f"components_ has {k} rows, and explained_variance_ has "
                f"{len(self.explained_variance_)} entries. To whiten, cut both alike."
            )
        return Frame(np.ravel(self._exact_mean()), np.ones(n))

    def _exact_mean(self) -> Array:
        """The fit's own, unless the user has changed `mean_`."""
        mean, centre = np.asarray(self.mean_), self._centre
        if centre is None or mean.dtype == centre.dtype:
            return mean
        return centre if centre.astype(mean.dtype).tobytes() == mean.tobytes() else mean

    def _affine_parts(self) -> tuple[Array, Array, None]:
        return self.components_, self._exact_mean(), None

    def _gives_float32(self, of_rows: np.dtype[Any], of_model: np.dtype[Any]) -> bool:
        return bool(of_rows == of_model == FLOAT32)

    def _gaussian(self, *, invertible: bool) -> tuple[Array, Array, float]:
        check_is_fitted(self)
        V, noise = self.components_.T.astype(np.float64), float(self.noise_variance_)
        values = np.asarray(self.explained_variance_, np.float64)
        signal = np.maximum(values - noise, 0)
        # With `whiten`, scikit-learn's covariance has each component stretched by its deviation.
        variances = noise + (signal * values if check_flag("whiten", self.whiten) else signal)
        if not invertible or noise > 0 or np.count_nonzero(variances) == len(V):
            return V, variances, noise
        # scikit-learn inverts whatever rounding has left, so a search over k must not stop here.
        warn(
            f"The model's covariance is singular: it varies in only {np.count_nonzero(variances)} "
            f"of {len(V)} directions. The others are given a tiny variance, which makes the "
            "precision and the likelihoods arbitrarily large. Ask for fewer components.",
            RuntimeWarning,
        )
        tiny = 2.0**-52 * float(variances[variances > 0].min() if variances.any() else 1)
        return V, np.maximum(variances, tiny), tiny


def as_in_scikit_learn(attributes: dict[str, Any], n_samples: float) -> dict[str, Any]:
    """From the attributes of `HebbianPCA` to those of `PCA`."""
    k, n = attributes["components_"].shape
    same = ("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_")
    # The noise is spread over the directions that so many rows can span, not over all n.
    n_left = min(n_samples, n) - k
    return {name: attributes[name] for name in (*same, "mean_", "n_components_")} | {
        "noise_variance_": attributes["noise_variance_"] * ((n - k) / n_left if n_left > 0 else 0),
        "_centre": attributes["mean_"] + attributes["_mean_remainder"],
    }
