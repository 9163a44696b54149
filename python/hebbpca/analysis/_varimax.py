"""The rotation that makes each loading either large or near zero (Kaiser 1958)."""

from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.parameters import check_flag
from hebbpca._common.types import AnyArray, Array
from hebbpca._common.warn import warn
from hebbpca._rows.tables import as_table
from hebbpca.analysis._fitted import column_names, component_variances
from hebbpca.analysis._loadings import labelled, loading_matrix

_MOST_STEPS = 1000
_MOST_SWEEPS = 500
_STEP_TOL = 1e-11  # on the rotation's entries
_SWEEP_TOL = 1e-7  # on what a rotation gains, as a share of its plane's Σ length⁴
_NEGLIGIBLE = 1e-12  # a share of the largest loading, below which only rounding is left
_LARGEST_RESIDUAL = 1e-4  # the loosest default tol; past it, real loadings would be set aside


class Varimax(NamedTuple):
    loadings: AnyArray  # n×k: the unrotated loadings times `rotation`
    rotation: Array  # k×k, orthogonal


def varimax(model: Any, *, normalize: bool = True) -> Varimax:
    """Rotate the loadings so that each component rests on few columns.

    Parameters
    ----------
    model : a fitted PCA, or its loadings, of shape (n_features, n_components)
    normalize : bool
        Whether all columns have equal weight, however little of them the components explain.
        This is Kaiser's normalization, which is R's default too.

    Returns
    -------
    loadings : array of shape (n_features, n_components)
        Where there are names, a pandas DataFrame with the columns RC1, RC2, …
    rotation : ndarray of shape (n_components, n_components)
        The orthogonal matrix that the loadings were multiplied by.
    """
    normalize = check_flag("normalize", normalize)
    given = Unrotated.of(model)
    rotation = given.widened(varimax_rotation(given.core, normalize=normalize))
    return Varimax(labelled(given.loadings @ rotation, given.names, "RC"), rotation)


class Unrotated(NamedTuple):
    """Loadings to rotate. Constant columns, and components with no variance, take no part."""

    loadings: Array
    names: Any
    takes_part: Array  # for each component
    core: Array  # the loadings that take part, over the largest of them

    @classmethod
    def of(cls, model: Any) -> Self:
        if hasattr(model, "fit"):
            loadings, names = loading_matrix(model), column_names(model)
            errors = _error_bounds(model)
        else:
            table = as_table(model, "loadings", np.float64)
            loadings = table if isinstance(table, np.ndarray) else table.toarray()
            names = model.index if hasattr(model, "iloc") else None
            errors = np.zeros(loadings.shape[1])
        largest = np.abs(loadings).max(initial=0)
        counts = np.abs(loadings) > _NEGLIGIBLE * largest + errors
        rows, columns = counts.any(axis=1), counts.any(axis=0)
        return cls(loadings, names, columns, loadings[np.ix_(rows, columns)] / (largest or 1))

    def widened(self, matrix: Array) -> Array:
        """A square matrix over the core's components, with the identity for the others."""
        whole = np.eye(len(self.takes_part))
        whole[np.ix_(self.takes_part, self.takes_part)] = matrix
        return whole


def varimax_rotation(L: Array, *, normalize: bool) -> Array:
    if L.shape[1] < 2:
        return np.eye(L.shape[1])
    if normalize:
        L = L / np.linalg.norm(L, axis=1, keepdims=True)
    return _planar_rotations(L, _gradient_ascent(L))


def _error_bounds(model: Any) -> Array:
    """The loadings that an iterative solver may leave on a constant column.

    Normalizing would magnify them. There Cv is 0, so the entry of v is at most the residual.
    """
    residual = min(np.max(getattr(model, "residuals_", 0), initial=0), _LARGEST_RESIDUAL)
    bounds: Array = residual * np.sqrt(component_variances(model))
    return bounds


def _gradient_ascent(L: Array) -> Array:
    """Step to the rotation nearest the gradient of Σⱼ var(column j of LR, squared)."""
    R = np.eye(L.shape[1])
    for _ in range(_MOST_STEPS):
        rotated = L @ R
        squares = rotated * rotated
        U, _, Vt = np.linalg.svd(L.T @ (rotated * (squares - squares.mean(axis=0))))
        R, before = U @ Vt, R
        if np.abs(R - before).max() < _STEP_TOL:
            break
    return R


def _planar_rotations(L: Array, R: Array) -> Array:
    """Kaiser's method: rotate each pair of components by its best angle, until nothing gains.

    Gradient ascent is quicker, but on symmetric loadings it can stop at a minimum, or cycle.
    """
    rotated, R = np.asfortranarray(L @ R), R.copy()
    for _ in range(_MOST_SWEEPS):
        has_moved = False
        for i, j in combinations(range(len(R)), 2):
            # A rotation by φ changes the criterion as Re(w·e^(−4iφ)) changes.
            z = (rotated[:, i] + 1j * rotated[:, j]) ** 2
            w = z @ z - z.sum() ** 2 / len(z)
            if abs(w) - w.real > _SWEEP_TOL * np.vdot(z, z).real:
                cos, sin = np.cos(np.angle(w) / 4), np.sin(np.angle(w) / 4)
                for matrix in (rotated, R):
                    matrix[:, [i, j]] = matrix[:, [i, j]] @ [[cos, -sin], [sin, cos]]
                has_moved = True
        if not has_moved:
            return R
    message = "varimax did not settle: many rotations are about as good. Rotate fewer components."
    warn(message, ConvergenceWarning)
    return R
