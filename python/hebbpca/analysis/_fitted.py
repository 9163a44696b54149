"""What the analyses read from a fitted model, whichever of the PCA classes it belongs to."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.stored_names import STORED_NAMES
from hebbpca._common.types import Array
from hebbpca._pca.projection import Projection


def check_model(model: Any) -> None:
    if not (isinstance(model, Projection) or _is_a(model, "cells.CountPCA") or of_genotypes(model)):
        raise TypeError(
            "model must be a HebbianPCA, StreamingPCA, RobustPCA, CountPCA or GenotypePCA, or a "
            f"linear PCA of hebbpca.decomposition; got a {type(model).__name__}. From a pipeline, "
            "pass its PCA step."
        )
    check_is_fitted(model)


def of_genotypes(model: Any) -> bool:
    return _is_a(model, "genotypes.GenotypePCA")


def is_centred(model: Any) -> bool:
    return bool(getattr(model, "center", True) and getattr(model, "zero_center", True))


def column_names(model: Any) -> Array | None:
    """A name for each entry of a component, if there are any."""
    return getattr(model, "variant_ids_" if of_genotypes(model) else "feature_names_in_", None)


def component_variances(model: Any) -> Array:
    """The variance of the standardized rows along each component."""
    if of_genotypes(model):  # its eigenvalues are those of ZZᵀ/M, for M variants
        return np.asarray(model.eigenvalues_ * model.components_.shape[1] / (model.n_samples_ - 1))
    return np.asarray(model.explained_variance_, np.float64)


def unwhitened(model: Any) -> Any:
    """The model, or a twin of it whose scores are the plain projections t = zV."""
    return model._with(whiten=False) if getattr(model, "whiten", False) else model


def score_variances(model: Any) -> Array:
    """λ: the mean square of each component's plain scores, over the rows of the fit."""
    if of_genotypes(model):  # its scores are eigenvectors, of length 1
        return np.asarray((model.eigenvalues_ > 0) / (model.n_samples_ - 1))
    if _reports_second_moments(model):
        return np.asarray(model.explained_variance_, np.float64)
    return np.asarray(model.singular_values_, np.float64) ** 2 / max(int(model.n_samples_) - 1, 1)


def sample_size(model: Any) -> float:
    """N: how many rows the variances rest on. A row of weight 3 counts three times."""
    if of_genotypes(model):
        return float(model.n_samples_)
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
    """TruncatedSVD and CountPCA centre `explained_variance_`, even where the scores are not."""
    return is_centred(model) or "center" in model.get_params()


def _is_a(model: Any, stored_name: str) -> bool:
    return any(STORED_NAMES.get(cls) == stored_name for cls in type(model).__mro__)
