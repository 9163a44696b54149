"""Kernel matrices that rounding would spoil. Each gives the right answer, or a warning."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning, PositiveSpectrumWarning
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel

from hebbpca.decomposition import KernelPCA


@pytest.fixture(params=[40, 200], ids=["exact", "lanczos"])
def X(request):
    """Multiples of 1/64, to which a large number can be added exactly."""
    X = np.random.default_rng(0).standard_normal((request.param, 5)) * [2, 1.6, 1.3, 1, 0.5]
    return np.round(64 * X) / 64


def centred_values(K, k):
    K = K - K.mean(axis=0)
    return np.linalg.eigvalsh(K - K.mean(axis=1, keepdims=True))[::-1][:k]


def padded(X):
    """Sparse enough to stay so."""
    return scipy.sparse.csr_array(np.pad(X, [(0, 0), (0, 60)]))


@pytest.mark.parametrize("gamma", [1e-12, 1e-20, 1e-200])
@pytest.mark.parametrize(
    ("kernel", "slope"), [("rbf", 2), ("poly", 3), ("sigmoid", 1 - np.tanh(1) ** 2)]
)
def test_a_tiny_gamma_gives_ordinary_pca(X, kernel, slope, gamma):
    model, linear = KernelPCA(3, kernel=kernel, gamma=gamma).fit(X), KernelPCA(3).fit(X)
    assert_allclose(model.eigenvalues_, slope * gamma * linear.eigenvalues_, 1e-8)
    scores = model.transform(X + 1) / np.sqrt(slope * gamma)
    assert_allclose(scores, linear.transform(X + 1), atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_a_constant_kernel_has_no_components(X, kernel):
    with pytest.warns(PositiveSpectrumWarning, match="Only 0 of the 3"):
        model = KernelPCA(3, kernel=kernel, gamma=0).fit(X)
    assert not model.transform(X).any()


@pytest.mark.parametrize(("dtype", "gamma"), [(np.float64, 1e-18), (np.float32, 1e-9)])
def test_a_precomputed_kernel_that_is_constant_to_rounding(X, dtype, gamma):
    squared_distances = np.square(X[:, None] - X).sum(axis=2)
    K = (1 - gamma * squared_distances).astype(dtype)  # some builds of exp round all of these to 1
    assert np.ptp(K) > 0
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        KernelPCA(3, kernel="precomputed").fit(K)
    assert "nearly constant" in str(caught[-1].message)


@pytest.mark.parametrize("gamma", [1e4, 1e30, 1e300])
@pytest.mark.parametrize("hold", [np.asarray, padded])
def test_a_huge_gamma_gives_the_identity_and_a_warning(X, hold, gamma):
    X[1] = X[2] = X[0]
    with pytest.warns(UserWarning, match="2 of the components have the eigenvalue 1"):
        model = KernelPCA(3, kernel="rbf", gamma=gamma).fit(hold(X))
    assert_allclose(model.eigenvalues_, centred_values(1.0 * (cdist(X, X) == 0), 3), 1e-9)
    expected = model.eigenvectors_ * np.sqrt(model.eigenvalues_)
    assert_allclose(model.transform(hold(X)), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_duplicate_rows(X, kernel):
    few = X[:4]
    with pytest.warns(PositiveSpectrumWarning, match="Only 3 of the 5"):
        model = KernelPCA(5, kernel=kernel).fit(np.tile(few, (len(X) // 4, 1)))
    once = KernelPCA(3, kernel=kernel).fit(few)
    assert_allclose(model.eigenvalues_[:3], once.eigenvalues_ * len(X) / 4, 1e-9)
    assert_allclose(np.abs(model.transform(X)[:, :3]), np.abs(once.transform(X)), 1e-6, 1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("hold", [np.asarray, padded])
def test_a_huge_mean_changes_nothing(X, hold, kernel):
    near, far = (KernelPCA(3, kernel=kernel, gamma=0.1).fit(hold(X + m)) for m in (0, 2.0**27))
    assert_allclose(far.eigenvalues_, near.eigenvalues_, 1e-9)
    assert_allclose(far.transform(hold(X + 2.0**27)), near.transform(hold(X)), atol=1e-6)


@pytest.mark.parametrize("distance", [30, 1e4, 1e12])
@pytest.mark.parametrize("hold", [np.asarray, padded])
@pytest.mark.parametrize("n_far", [1, 25])
def test_distant_rows_blur_no_distance(X, n_far, hold, distance):
    X = X / 3 * (np.abs(X) > 0.3)
    X[:n_far] += distance
    model = KernelPCA(3, kernel="rbf", gamma=0.5, eigen_solver="dense").fit(hold(X))
    expected = centred_values(np.exp(-0.5 * cdist(X, X, "sqeuclidean")), 3)
    assert_allclose(model.eigenvalues_, expected, 1e-12)


def exact_values(X, mean, k):
    """Of the kernel (x·y + 1)², centred in integers."""
    Z = (64 * (X + mean)).astype(np.int64).astype(object)
    K, n = (Z @ Z.T + 64**2) ** 2, len(X)
    K = n * K - K.sum(axis=0)
    K = n * K - K.sum(axis=1)[:, None]
    return np.linalg.eigvalsh(K.astype(float) / (n * 64**2) ** 2)[::-1][:k]


def test_a_polynomial_of_rows_with_a_huge_mean(X):
    model = KernelPCA(3, kernel="poly", degree=2, gamma=1)
    assert_allclose(model.fit(X + 1e5).eigenvalues_, exact_values(X, 1e5, 3), 1e-9)
    with pytest.warns(ConvergenceWarning, match="rounding limits it"):
        model.fit(X + 1e11)
    assert not model.converged_
    errors = np.abs(model.eigenvalues_ / exact_values(X, 1e11, 3) - 1)
    assert (errors < model.residuals_).all()
    assert model.residuals_.max() < 0.01


@pytest.mark.parametrize("coef0", [30, -30])
def test_a_saturated_sigmoid(X, coef0):
    """There tanh t is ±(1 − 2 exp(−2|t|)), and the 1 hides the rest from a plain computation."""
    sign = np.sign(coef0)
    expected = centred_values(-2 * sign * np.exp(-2 * np.abs(0.02 * X @ X.T + coef0)), 3)
    model = KernelPCA(3, kernel="sigmoid", gamma=0.02, coef0=coef0).fit(X)
    assert_allclose(model.eigenvalues_, expected, 1e-9)


def test_an_indefinite_kernel_gives_its_largest_values_or_an_error(X):
    K = sigmoid_kernel(X, gamma=0.2) - 3 * np.outer(X[:, 0], X[:, 0])
    values = centred_values(K, len(X))
    assert -values[-1] > 10 * values[0]
    assert_allclose(KernelPCA(4, kernel="precomputed").fit(K).eigenvalues_, values[:4], 1e-9)
    with pytest.raises(ValueError, match=r"significant negative eigenvalues.*at most"):
        KernelPCA(kernel="sigmoid").fit(X)


def test_distances_in_place_of_a_kernel(X):
    with pytest.warns(PositiveSpectrumWarning, match="Only 0 of the 2"):
        KernelPCA(2, kernel="precomputed").fit(cdist(X, X, "sqeuclidean"))
    with pytest.raises(ValueError, match="significant negative eigenvalues"):
        KernelPCA(2, kernel="precomputed").fit(cdist(X, X))


def test_repeated_eigenvalues_are_all_found():
    X = np.repeat(100 * np.eye(20), 12, axis=0) + np.tile(np.arange(12) / 9, 20)[:, None]
    expected = centred_values(rbf_kernel(X), 22)
    assert_allclose(KernelPCA(22, kernel="rbf").fit(X).eigenvalues_, expected, 1e-8)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_huge_column_is_named_as_a_cause(X, kernel):
    with pytest.warns(PositiveSpectrumWarning, match="far larger than the rest"):
        KernelPCA(4, kernel=kernel).fit(X * [1e9, 1, 1, 1, 1])


@pytest.mark.parametrize("unit", [1e-200, 1e120])
@pytest.mark.parametrize("hold", [np.asarray, padded])
def test_cosines_ignore_the_rows_sizes(X, hold, unit):
    model = KernelPCA(3, kernel="cosine")
    assert_allclose(model.fit_transform(hold(X * unit)), model.fit_transform(X), atol=1e-7)
