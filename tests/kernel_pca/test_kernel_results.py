"""`KernelPCA` beside scikit-learn's, on each route to its matrix."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.preprocessing import KernelCenterer

from hebbpca import load, save
from hebbpca._core.similarity import Centred, Function
from hebbpca.decomposition import KernelPCA
from hebbpca.decomposition._kernel_pca import preimages, spectrum
from hebbpca.decomposition._kernel_pca.kernels import ByFormula

KERNELS = {
    "linear": {},
    "cosine": {"kernel": "cosine"},
    "rbf": {"kernel": "rbf"},
    "narrow rbf": {"kernel": "rbf", "gamma": 2},
    "poly": {"kernel": "poly"},
    "poly with no offset": {"kernel": "poly", "degree": 2, "coef0": 0},
    "fractional poly": {"kernel": "poly", "degree": 2.5, "coef0": 9},
    "high poly": {"kernel": "poly", "degree": 40, "gamma": 1e-3},
    "sigmoid": {"kernel": "sigmoid", "gamma": 0.03},
    "negative sigmoid": {"kernel": "sigmoid", "coef0": -2},
}


def rows(n_rows, n_features=7, seed=0):
    X = np.random.default_rng(seed).standard_normal((n_rows, n_features))
    return X * np.linspace(1.5, 0.5, n_features) + 0.3


def sparse_rows(n_rows, seed=0):
    """With a column that is full, and so is shifted, and a row that is empty."""
    X = rows(n_rows, 90, seed) * (np.random.default_rng(seed).random((n_rows, 90)) < 0.06)
    X[:, 4] = rows(n_rows, 1, seed)[:, 0] + 2
    X[3] = 0
    return scipy.sparse.csr_array(X)


def assert_as_in_scikit_learn(X, new, k=4, **options):
    ours = KernelPCA(k, eigen_solver="dense", **options).fit(X)
    theirs = decomposition.KernelPCA(k, eigen_solver="dense", **options).fit(X)
    assert ours.converged_
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, 1e-9)
    assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-8)
    scores = theirs.transform(new)
    assert_allclose(ours.transform(new), scores, atol=1e-8 * np.abs(scores).max())
    return ours, theirs


@pytest.mark.parametrize("n_rows", [30, 230], ids=["exact", "lanczos"])
@pytest.mark.parametrize("name", KERNELS)
def test_dense_rows(name, n_rows, isa):
    assert_as_in_scikit_learn(rows(n_rows), rows(5, seed=1), **KERNELS[name])


@pytest.mark.parametrize("name", ["linear", "cosine", "rbf", "poly", "sigmoid"])
def test_sparse_rows_and_new_rows_of_either_kind(name):
    new = sparse_rows(9, seed=1)
    ours, _ = assert_as_in_scikit_learn(sparse_rows(210), new, **KERNELS[name])
    assert scipy.sparse.issparse(ours.X_fit_)
    assert_allclose(ours.transform(new.toarray()), ours.transform(new), atol=1e-12)
    of_dense = KernelPCA(4, **KERNELS[name]).fit(sparse_rows(210).toarray())
    assert_allclose(of_dense.transform(new), ours.transform(new), atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "cosine"])
@pytest.mark.parametrize("shape", [(20, 300), (40, 6)], ids=["by K", "by PCA"])
def test_all_components_of_a_linear_kernel(kernel, shape):
    ours, _ = assert_as_in_scikit_learn(rows(*shape), rows(3, shape[1], 1), None, kernel=kernel)
    assert len(ours.eigenvalues_) == min(shape[0] - 1, shape[1])
    assert (ours._components is None) == (shape[0] < shape[1])


def test_components_past_the_rank_are_orthonormal_and_score_nothing():
    model = KernelPCA(9).fit(X := rows(40, 3))
    assert_allclose(model.eigenvectors_.T @ model.eigenvectors_, np.eye(9), atol=1e-12)
    assert_array_equal(model.eigenvalues_ > 0, np.arange(9) < 3)
    assert not model.transform(X)[:, 3:].any()


def test_a_precomputed_kernel_dense_or_sparse():
    X, new = rows(200), rows(4, seed=1)
    K, K_new = rbf_kernel(X), rbf_kernel(new, X)
    ours, _ = assert_as_in_scikit_learn(K, K_new, kernel="precomputed")
    assert_array_equal(K, rbf_kernel(X))
    of_sparse = KernelPCA(4, kernel="precomputed").fit(scipy.sparse.csr_array(K))
    scores = of_sparse.transform(scipy.sparse.csr_array(K_new))
    assert_allclose(scores, ours.transform(K_new), atol=1e-6)


def test_a_function_is_called_once_for_each_pair():
    calls = []

    def laplacian(x, y, width):
        calls.append(None)
        return np.exp(-np.abs(x - y).sum() / width)

    options = {"kernel": laplacian, "kernel_params": {"width": 9}}
    KernelPCA(2, **options).fit(rows(165))
    assert len(calls) == 165 * 166 / 2
    assert_as_in_scikit_learn(rows(20), rows(3, seed=1), **options)


@pytest.mark.parametrize("memory", [0, 1e9], ids=["recomputed", "kept"])
@pytest.mark.parametrize(("n_rows", "n_threads"), [(1, 1), (97, 1), (800, 1), (620, 3)])
def test_products_over_many_tiles(n_rows, n_threads, memory):
    X = rows(n_rows)
    kernel = ByFormula(X, Function.exp, 0.1, 0, 0)
    operator = Centred(kernel.among(), memory, n_threads)
    K = rbf_kernel(X, gamma=0.1) - kernel.constant
    for width in (1, 9, 40):
        W = rows(n_rows, width)
        assert_allclose(operator.uncentred_times(W), K @ W, atol=1e-11)
    assert_allclose(operator.uncentred_matrix(), K, atol=1e-14)
    assert_allclose(kernel.to(X[:200]).times(W, n_threads), K[:200] @ W, atol=1e-11)
    assert operator.passes_made() == 4


@pytest.mark.parametrize("kept_share", [0, 0.4])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_residuals_are_true(kernel, kept_share, monkeypatch):
    monkeypatch.setattr(spectrum, "_KEPT_SHARE", kept_share)
    X = rows(400, 30)
    model = KernelPCA(6, kernel=kernel, tol=1e-5).fit(X)
    K = KernelCenterer().fit_transform(pairwise_kernels(X, metric=kernel))
    V, values = model.eigenvectors_, model.eigenvalues_
    assert_allclose(values, np.linalg.eigvalsh(K)[:-7:-1], 1e-8)
    true = np.linalg.norm(K @ V - V * values, axis=0) / values
    assert (true <= 1.01 * model.residuals_).all()
    assert model.residuals_.max() <= min(1e-5, 2 * true.max())


@pytest.mark.parametrize("name", ["linear", "cosine", "rbf", "poly"])
def test_the_way_back(name, monkeypatch):
    monkeypatch.setattr(preimages, "_PANEL", 32)
    options = KERNELS[name] | {"fit_inverse_transform": True, "alpha": 0.3}
    ours, theirs = assert_as_in_scikit_learn(rows(75), new := rows(5, seed=1), **options)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-7)
    assert_allclose(ours.X_transformed_fit_, theirs.X_transformed_fit_, atol=1e-7)
    scores = theirs.transform(new)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)
    assert not hasattr(ours.set_params(fit_inverse_transform=False).fit(new), "dual_coef_")


@pytest.mark.parametrize("kernel", ["linear", "cosine", "rbf"])
@pytest.mark.parametrize("new_dtype", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_types_are_scikit_learns(kernel, dtype, new_dtype):
    X, new = (3 * rows(30)).astype(dtype), rows(3).astype(new_dtype)
    ours, theirs = (
        kind(2, kernel=kernel, fit_inverse_transform=True).fit(X)
        for kind in (KernelPCA, decomposition.KernelPCA)
    )
    for name in ("eigenvalues_", "eigenvectors_", "dual_coef_"):
        assert getattr(ours, name).dtype == getattr(theirs, name).dtype
    assert ours.transform(new).dtype == theirs.transform(new).dtype
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_model_can_be_cut(kernel):
    model = KernelPCA(4, kernel=kernel).fit(X := rows(30))
    scores = model.transform(X)
    model.eigenvalues_, model.eigenvectors_ = model.eigenvalues_[:2], model.eigenvectors_[:, :2]
    assert_allclose(model.transform(X), scores[:, :2], atol=1e-12)


@pytest.mark.parametrize("X", [rows(30), sparse_rows(30)], ids=["dense", "sparse"])
@pytest.mark.parametrize("kernel", ["cosine", "rbf"])
def test_storing(kernel, X, tmp_path):
    is_dense = isinstance(X, np.ndarray)
    model = KernelPCA(3, kernel=kernel, fit_inverse_transform=is_dense).fit(X)
    assert not any(name.startswith("_") for name in model.__getstate__()["state"])
    save(model, tmp_path / "model")
    for opened in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(scores := opened.transform(X), model.transform(X))
        if is_dense:
            assert_array_equal(opened.inverse_transform(scores), model.inverse_transform(scores))
