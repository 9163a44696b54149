"""Each way to find k components, as a function that returns (components, variances)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.decomposition import PCA

from hebbpca import HebbianPCA

Answer = tuple[Any, Any]
TARGET = 1e-4  # the residual at which speeds are compared


def hebbpca(X: Any, k: int, **options: Any) -> Answer:
    model = HebbianPCA(k, **options).fit(X)
    return model.components_, model.explained_variance_


def scikit_learn(X: Any, k: int, **options: Any) -> Answer:
    model = PCA(k, random_state=0, **options).fit(X)
    return model.components_, model.explained_variance_


def scipy_eigsh(X: Any, k: int, tol: float = TARGET) -> Answer:
    """ARPACK on the implicit covariance, with no validation and no copy."""
    mean = np.asarray(X.mean(axis=0, dtype=np.float64), X.dtype).ravel()

    def product(v: Any) -> Any:
        outputs = X @ v - mean @ v
        return (X.T @ outputs - mean * outputs.sum()) / (X.shape[0] - 1)

    operator = LinearOperator((len(mean), len(mean)), product, dtype=X.dtype)
    start = np.random.default_rng(0).standard_normal(len(mean), X.dtype)
    values, vectors = eigsh(operator, k, tol=tol, v0=start)
    return vectors.T, values


def pytorch(X: Any, k: int, **options: Any) -> Answer:
    torch.manual_seed(0)
    _, singular, V = torch.pca_lowrank(torch.from_numpy(X), **({"q": k} | options))
    return V[:, :k].T.numpy(), singular[:k].numpy() ** 2 / (len(X) - 1)


def at_the_target(X: Any, k: int) -> dict[str, Callable[[], Answer]]:
    """The peers that suit X's shape, set to stop near the target."""
    peers = {
        "scikit-learn, ARPACK": partial(scikit_learn, X, k, svd_solver="arpack", tol=TARGET**0.5),
        "SciPy eigsh": partial(scipy_eigsh, X, k),
    }
    if X.shape[1] <= 2500:
        peers["scikit-learn, covariance"] = partial(
            scikit_learn, X, k, svd_solver="covariance_eigh"
        )
    if not scipy.sparse.issparse(X) and X.shape[0] <= 2500:
        peers["scikit-learn, full"] = partial(scikit_learn, X, k, svd_solver="full")
    return peers
