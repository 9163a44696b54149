"""The oblique rotation that lets the factors correlate (Hendrickson and White 1964)."""

from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.parameters import check_real
from hebbpca._common.types import AnyArray, Array
from hebbpca.analysis._loadings import labelled
from hebbpca.analysis._varimax import Unrotated, varimax_rotation

_LARGEST_CONDITION = 1e12  # past this, the factors' correlations keep under four digits


class Promax(NamedTuple):
    loadings: AnyArray  # n×k: the unrotated loadings times `rotation`
    rotation: Array  # k×k, not orthogonal
    correlations: AnyArray  # k×k


def promax(model: Any, *, power: float = 4) -> Promax:
    """Rotate as `varimax` does, and then let the factors correlate, to shrink small loadings.

    Parameters
    ----------
    model : a fitted PCA, or its loadings, of shape (n_features, n_components)
    power : float
        The target is varimax's loadings to this power, with their signs. A higher power gives
        simpler loadings, and factors that correlate more. It is `m` in R's `promax`.

    Returns
    -------
    loadings : array of shape (n_features, n_components)
        Each column's coefficients on the factors, which is called the pattern. Where there are
        names, a pandas DataFrame with the columns RC1, RC2, …
    rotation : ndarray of shape (n_components, n_components)
        What the loadings were multiplied by.
    correlations : array of shape (n_components, n_components)
        Those of the factors. `loadings @ correlations` gives the columns' covariances with the
        factors, which is called the structure.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from hebbpca import HebbianPCA
    >>> promax(HebbianPCA(3, scale=True).fit(load_wine().data)).correlations.shape
    (3, 3)
    """
    power = check_real("power", power, low=1, include_low=True)
    given = Unrotated.of(model)
    orthogonal = varimax_rotation(given.core, normalize=True)
    oblique, correlations = _oblique_rotation(given.core @ orthogonal, power)
    rotation = given.widened(orthogonal @ oblique)
    loadings = labelled(given.loadings @ rotation, given.names, "RC")
    factors = None if given.names is None else loadings.columns
    return Promax(loadings, rotation, labelled(given.widened(correlations), factors, "RC"))


def _oblique_rotation(L: Array, power: float) -> tuple[Array, Array]:
    """The U for which LU is nearest the target, scaled so that (UᵀU)⁻¹ has a diagonal of 1."""
    if L.shape[1] < 2:
        return np.eye(L.shape[1]), np.eye(L.shape[1])
    # The scale of a target's column drops out in the end, so each peaks at 1 and cannot underflow.
    target = np.sign(L) * (np.abs(L) / np.abs(L).max(axis=0)) ** power
    U = np.linalg.lstsq(L, target, rcond=None)[0]
    U /= np.maximum(np.linalg.norm(U, axis=0), np.finfo(np.float64).tiny)
    if np.linalg.cond(U) > _LARGEST_CONDITION:
        raise ValueError(
            f"At power={power:g}, two of the {L.shape[1]} factors coincide. Rotate fewer "
            "components, or lower the power. If one column dwarfs the others, fit with scale=True."
        )
    inverse = np.linalg.inv(U)
    lengths = np.linalg.norm(inverse, axis=1)
    inverse /= lengths[:, None]
    return U * lengths, inverse @ inverse.T
