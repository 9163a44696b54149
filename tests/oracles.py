"""Plain NumPy versions of what the package computes, and the data that many tests use."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse


def gaussian(n_rows, n_cols, seed=0):
    return np.random.default_rng(seed).standard_normal((n_rows, n_cols))


@lru_cache(maxsize=16)
def _orthonormal_columns(n_rows, n_cols, seed):
    return np.linalg.qr(gaussian(n_rows, n_cols, seed))[0]


def decaying(n_rows, n_cols, ratio=0.8, seed=0):
    """Rotated rows about a mean, whose deviations fall by `ratio` a component."""
    rotation = _orthonormal_columns(n_cols, min(n_rows, n_cols), seed + 1).T
    return gaussian(n_rows, len(rotation), seed) * ratio ** np.arange(len(rotation)) @ rotation + 1


def with_singular_values(n_rows, n_cols, values, seed=0):
    """A matrix with these singular values, and random singular vectors."""
    U, V = (_orthonormal_columns(n, len(values), seed + n) for n in (n_rows, n_cols))
    return U * values @ V.T


def random_sparse(n_rows, n_cols, density):
    # Given a plain seed, SciPy shuffles all the places, filled or not.
    return scipy.sparse.random(
        n_rows, n_cols, density, "csr", random_state=np.random.default_rng(0)
    )


B = gaussian(2000, 3) * [3, 2, 1]


def dense(X):
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, np.float64)


class Reference(NamedTuple):
    values: np.ndarray
    components: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    standardized: np.ndarray
    weighted: np.ndarray  # its Gram matrix is the covariance

    def scores(self, k):
        return self.standardized @ self.components[:k].T

    def residuals(self, model, tol):
        """‖Cv − λv‖ / λ for a model's components, with the floor that float64 sets."""
        V, values = model.components_.T.astype(np.float64), model.explained_variance_.astype(float)
        error = np.linalg.norm(self.weighted.T @ (self.weighted @ V) - V * values, axis=0)
        return error / np.maximum(values, 16 * 2.0**-52 * self.values.sum() / tol)


def reference(X, weights=None, center=True, scale=False):
    """A float64 SVD of the stored values, with scikit-learn's signs."""
    X = dense(X)
    w = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    origin = X[w.argmax()]
    offset = np.average(X - origin, axis=0, weights=w)
    centred = X - origin - offset
    deviation = np.sqrt(w @ centred**2 / (w.sum() - 1))
    deviation = np.where(scale & (deviation > 0), deviation, 1)
    standardized = (centred if center else X) / deviation
    weighted = standardized * np.sqrt(w / (w.sum() - 1))[:, None]
    # LAPACK's faster driver fails to converge on some of the property tests' matrices.
    driver = "gesvd" if min(X.shape) < 200 else "gesdd"
    _, singular, Vt = scipy.linalg.svd(weighted, full_matrices=False, lapack_driver=driver)
    Vt *= np.sign(Vt[np.arange(len(Vt)), np.abs(Vt).argmax(axis=1)])[:, None]
    mean = origin + offset if center else np.zeros(X.shape[1])
    return Reference(singular**2, Vt, mean, deviation, standardized, weighted)


def graded_values(X):
    """The eigenvalues, each accurate relative to itself whatever the columns' units.

    LAPACK's preconditioned Jacobi SVD promises that (Drmač and Veselić 2008).
    """
    centred = dense(X) - dense(X)[0]
    centred -= centred.mean(axis=0)
    tall = centred if len(centred) >= centred.shape[1] else centred.T
    singular, _, _, factors, _, info = scipy.linalg.lapack.dgejsv(tall, joba=2, jobu=3, jobv=3)
    assert info == 0
    return (singular * factors[0] / factors[1]) ** 2 / (len(centred) - 1)


def assert_matches(model, truth, accuracy=1e-6):
    k = model.n_components_
    np.testing.assert_allclose(model.explained_variance_, truth.values[:k], rtol=accuracy)
    np.testing.assert_allclose(model.components_, truth.components[:k], atol=10 * accuracy)
    shares = truth.values[:k] / truth.values.sum()
    np.testing.assert_allclose(model.explained_variance_ratio_, shares, rtol=accuracy)


def assert_orthonormal(components, atol=1e-7):
    np.testing.assert_allclose(components @ components.T, np.eye(len(components)), atol=atol)


def direction(rule, X, W):
    outputs = X @ W
    products = outputs.T @ outputs
    decay = {"hebb": 0 * products, "oja": np.diag(np.diag(products)), "sanger": np.triu(products)}
    return X.T @ outputs - W @ decay[rule]


def step(rule, kind, X, W, rate):
    G = direction(rule, X, W)
    lengths = np.linalg.norm(G, axis=0)
    if kind == "plain":
        return W + rate * G / (len(X) - 1)
    if kind == "normalized":
        return W + rate * G / lengths
    return W + G / np.maximum(2 * ((X @ W) ** 2).sum(axis=0), lengths / rate)
