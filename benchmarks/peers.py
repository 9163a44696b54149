"""Each way to find k components, as a function that returns (components, variances)."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import faiss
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


def intelex(X: Any, k: int) -> Answer:
    from sklearnex.decomposition import PCA

    model = PCA(k, copy=False).fit(X)  # it writes nothing to X, but would copy it
    return model.components_, model.explained_variance_


def covariance(X: Any) -> LinearOperator:
    """As an operator, with no validation and no copy."""
    mean = np.asarray(X.mean(axis=0, dtype=np.float64), X.dtype).ravel()

    def product(v: Any) -> Any:
        outputs = X @ v - mean @ v
        return (X.T @ outputs - np.multiply.outer(mean, outputs.sum(axis=0))) / (X.shape[0] - 1)

    return LinearOperator((len(mean), len(mean)), product, matmat=product, dtype=X.dtype)


def scipy_eigsh(X: Any, k: int) -> Answer:
    start = np.random.default_rng(0).standard_normal(X.shape[1], X.dtype)
    values, vectors = eigsh(covariance(X), k, tol=TARGET, v0=start)
    return vectors.T, values


def primme_eigsh(X: Any, k: int) -> Answer:
    """With the fastest settings of those tried. Its own `tol` is a share of the largest value."""
    import primme

    def has_converged(value: float, _: Any, error: float) -> bool:
        return bool(error <= TARGET / 4 * value)  # at TARGET itself, it ends 2 or 3 times above

    options = {"maxBlockSize": 8, "locking": 0, "ncv": min(max(3 * k, k + 64), X.shape[1])}
    values, vectors = primme.eigsh(covariance(X), k, which="LA", convtest=has_converged, **options)
    return vectors.T, values


def faiss_pca(X: Any, k: int) -> Answer:
    """It takes float32, and would fit a sample of the rows unless told otherwise."""
    model = faiss.PCAMatrix(X.shape[1], k)
    model.max_points_per_d = len(X)
    model.train(np.asarray(X, np.float32))
    values = faiss.vector_to_array(model.eigenvalues)[:k] / (len(X) - 1)
    return faiss.vector_to_array(model.A).reshape(k, -1), values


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
    if find_spec("primme"):  # it has no wheels, so `make benchmark` does not install it
        peers["PRIMME"] = partial(primme_eigsh, X, k)
    if X.shape[1] <= 2500:
        peers["scikit-learn, covariance"] = partial(
            scikit_learn, X, k, svd_solver="covariance_eigh"
        )
    # It is built only for x86-64. It hands sparse or wide data on to scikit-learn.
    if find_spec("sklearnex") and not scipy.sparse.issparse(X) and X.shape[1] <= 2500:
        peers["scikit-learn-intelex"] = partial(intelex, X, k)
    if not scipy.sparse.issparse(X) and X.shape[0] <= 2500:
        peers["scikit-learn, full"] = partial(scikit_learn, X, k, svd_solver="full")
    return peers
