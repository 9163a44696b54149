"""What the analyses read from a fitted model, whichever of the PCA classes it belongs to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.types import Array


def check_model(model: Any) -> None:
    if not hasattr(model, "transform_batches"):
        raise TypeError(
            "model must be a HebbianPCA, a StreamingPCA or a class of hebbpca.decomposition; got a "
            f"{type(model).__name__}. From a pipeline, pass its PCA step."
        )
    check_is_fitted(model)


def unwhitened(model: Any) -> Any:
    """The model, or a twin of it whose scores are the plain projections t = zV."""
    if not getattr(model, "whiten", False):
        return model
    twin = object.__new__(type(model))  # copy.copy would store and restore the whole model
    vars(twin).update(vars(model), whiten=False)
    return twin


def score_variances(model: Any) -> Array:
    """λ: the mean square of each component's plain scores, over the rows of the fit."""
    if _reports_second_moments(model):
        return np.asarray(model.explained_variance_, np.float64)
    return np.asarray(model.singular_values_, np.float64) ** 2 / max(int(model.n_samples_) - 1, 1)


def sample_size(model: Any) -> float:
    """N: how many rows the variances rest on. A row of weight 3 counts three times."""
    # A singular value is √((N − 1)λ), whatever the weights were.
    freedom = float(model.singular_values_[0]) ** 2 / float(score_variances(model)[0])
    if (half_life := getattr(model, "half_life", None)) is not None:
        # Rows that have faded by d leave Σd − r degrees of freedom, where r = Σd²/Σd, and are
        # worth Σd/r whole rows (Kish's effective sample size).
        r = (1 + 0.5 ** (model.n_samples_seen_ / half_life)) / (1 + 0.5 ** (1 / half_life))
        return float(freedom / r + 1)
    is_whole = abs(freedom - round(freedom)) < 1e-6 * freedom  # to float32's rounding
    return (round(freedom) if is_whole else freedom) + 1


def _reports_second_moments(model: Any) -> bool:
    """TruncatedSVD alone centres its `explained_variance_` and not its scores."""
    return getattr(model, "center", True) or "center" in model.get_params()
